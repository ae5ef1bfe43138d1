//! From a file to a table. The first bytes tell the format, since a file's name often does not.

mod archive;
mod delimited;
mod limits;
mod workbook;
mod worksheet;

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

pub use limits::Exceeded;
use limits::MAX_FILE_MIB;

use super::{findings::Findings, refusal::Refusal, table::Table};

const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0";

/// No path means standard input.
pub fn read(path: Option<&Path>, sheet: Option<&str>, findings: &mut Findings) -> Result<Table, Refusal> {
    let bytes = match path {
        Some(path) => bounded(File::open(path)?)?,
        None => bounded(io::stdin().lock())?,
    };
    let sheet = sheet.filter(|name| !name.is_empty());
    if bytes.starts_with(archive::PART) {
        workbook::read(&bytes, sheet, findings)
    } else if bytes.starts_with(COMPOUND_FILE) {
        Err(Refusal::OldOrLocked)
    } else if sheet.is_some() {
        Err(Refusal::NoSheets)
    } else {
        delimited::read(&bytes, findings)
    }
}

fn bounded(source: impl Read) -> Result<Vec<u8>, Refusal> {
    let (limit, mut bytes) = (MAX_FILE_MIB << 20, Vec::new());
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit { Err(Exceeded::File.into()) } else { Ok(bytes) }
}
