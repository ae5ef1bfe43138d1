//! Asking for a password at the terminal. Not on standard error, which has the report and may go to a file.

use std::{
    fs::File,
    io::{self, Read, Write},
};

use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, tcgetattr, tcsetattr};

/// The most that a terminal gives as one line.
const LINE_BYTES: usize = 4096;

pub fn password() -> io::Result<Vec<u8>> {
    let mut terminal = File::options().read(true).write(true).open("/dev/tty")?;
    let usual = tcgetattr(&terminal)?;
    let (mut hidden, interrupt) = (usual.clone(), usual.special_codes[SpecialCodeIndex::VINTR]);
    // As a signal, Ctrl-C would end the process with the echo still off. So it ends the line instead.
    hidden.local_modes.remove(LocalModes::ECHO | LocalModes::ISIG);
    hidden.special_codes[SpecialCodeIndex::VEOL] = interrupt;
    // What was typed or pasted before the prompt is no password, and a failed login can lock the account.
    tcsetattr(&terminal, OptionalActions::Flush, &hidden)?;

    let mut line = vec![0; LINE_BYTES];
    let length = terminal.write_all(b"Password: ").and_then(|()| terminal.read(&mut line));
    tcsetattr(&terminal, OptionalActions::Now, &usual)?;
    terminal.write_all(b"\n")?;
    line.truncate(length?);
    match line.pop() {
        Some(b'\n') => Ok(line),
        _ => Err(io::Error::new(io::ErrorKind::Interrupted, "the prompt was interrupted")),
    }
}
