//! Running the binary where it can find no cluster.

use std::{
    io::{self, Write},
    process::{Command, Stdio},
    thread,
};

pub use crate::ran::Ran;

/// From the checkout's root.
pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    command.args(arguments).current_dir(env!("CARGO_MANIFEST_DIR")).env_clear().env("KUBECONFIG", "/nonexistent");
    command
}

pub fn run(arguments: &[&str]) -> Ran {
    command(arguments).output().unwrap().into()
}

pub fn run_on(input: &[u8], arguments: &[&str]) -> Ran {
    let mut child =
        command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        // Input past a limit is not read to its end.
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap().into()
    })
}

/// As after `| head` has exited.
pub fn run_unread(arguments: &[&str]) -> Ran {
    let (_, writer) = io::pipe().unwrap();
    command(arguments).stdout(writer).output().unwrap().into()
}
