//! Runs the ramdisk's programs. No shell ever sees an argument.

use std::{
    ffi::OsStr,
    io,
    process::{Command, Stdio},
};

use super::root::printable;

/// What the program printed. The error holds its complaint.
pub fn run(program: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> io::Result<String> {
    let output = Command::new(program).args(arguments).stdin(Stdio::null()).output();
    let output = output.map_err(|error| io::Error::new(error.kind(), format!("cannot run {program}: {error}")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = Some(printable(&output.stderr)).filter(|text| !text.is_empty());
    Err(io::Error::other(format!("{program} failed: {}", complaint.unwrap_or_else(|| output.status.to_string()))))
}

/// Gives udev time to finish what it has begun. Callers look at the outcome themselves.
pub fn let_udev_finish() {
    let _ = run("udevadm", ["settle", "--timeout=30"]);
}
