//! Standard output as kubectl's users expect it: text or JSON, colour only where it is wanted, and quiet once the reader
//! has gone.

use std::{
    fmt::Display,
    io::{self, Write},
};

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};
use serde::Serialize;

use crate::text;

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

const MAX_CELL: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How to print the result
    #[arg(short, long, env = "RACKWRIGHT_OUTPUT", value_name = "FORMAT", default_value = "text")]
    pub output: Format,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output: {0}")]
pub struct Error(io::Error);

/// Whether anybody still reads what we print. After `| head` has had enough, nobody does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reader {
    Listening,
    Gone,
}

impl Arguments {
    /// `as_text` may use styles, and must pass other people's text through [`cell`] or [`table`].
    pub fn print<T: Serialize>(&self, report: &T, as_text: impl FnOnce(&T) -> String) -> Result<Reader, Error> {
        match self.output {
            Format::Text => print_styled(&as_text(report)),
            Format::Json => {
                let json = serde_json::to_string_pretty(report).map_err(|error| Error(error.into()))?;
                print(&format!("{json}\n"))
            }
        }
    }
}

/// Byte for byte.
pub fn print(text: &str) -> Result<Reader, Error> {
    write(io::stdout().lock(), text)
}

/// Styles are dropped for a pipe or a file, and under `NO_COLOR`.
pub fn print_styled(text: &str) -> Result<Reader, Error> {
    write(anstream::stdout().lock(), text)
}

/// One remark on standard error. Unlike `eprintln!`, it does not panic if that is closed.
pub fn remark(text: impl Display) {
    let _ = writeln!(io::stderr(), "{text}");
}

fn write(mut out: impl Write, text: &str) -> Result<Reader, Error> {
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Ok(()) => Ok(Reader::Listening),
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Reader::Gone),
        Err(error) => Err(Error(error)),
    }
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Other people's text, made unable to move the cursor or start a line of its own.
pub fn cell(text: &str) -> String {
    text::line(text, MAX_CELL)
}

/// Aligned columns with no rules, a line for each row. Cells can have no style, but a whole line can.
pub fn table(rows: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|text| cell(text)).collect::<Vec<_>>()));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_is_aligned_and_no_cell_escapes_its_line() {
        let rows = [["NAME", "ERROR"], ["worker-1", "a\n\u{1b}[2Jb"]];
        let lines = table(rows.map(|row| row.map(String::from).to_vec()));
        assert_eq!(lines, ["NAME       ERROR", "worker-1   a [2Jb"]);
    }
}
