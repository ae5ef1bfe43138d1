//! The file. It appears whole or not at all, only its owner can read it, and it takes no other file's place.

use std::{
    io::{self, Write},
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use jiff::Timestamp;
use tar::{EntryType, Header};
use tempfile::NamedTempFile;

use super::redact::Redacted;
use crate::cli::output::cell;

/// File systems take 255 bytes, and a pod's name alone can have 253.
const MAX_NAME: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} exists already; name another file with --file")]
    Exists(String),
    #[error("cannot write {0}: {1}")]
    Write(String, io::Error),
}

pub struct Entry {
    path: String,
    content: Redacted,
}

impl Entry {
    /// Whatever the steps of its path are, it unpacks inside the archive's folder.
    pub fn new(steps: &[&str], content: Redacted) -> Self {
        Self { path: steps.iter().copied().map(file_name).collect::<Vec<_>>().join("/"), content }
    }

    pub fn path(&self) -> &str {
        &self.path
    }
}

fn file_name(step: &str) -> String {
    let is_plain = |at: usize, c: char| c.is_ascii_alphanumeric() || (at > 0 && "-.".contains(c));
    let name = step.char_indices().map(|(at, c)| if is_plain(at, c) { c } else { '_' });
    if step.is_empty() { "_".to_owned() } else { name.take(MAX_NAME).collect() }
}

pub struct Destination<'a>(&'a Path);

impl<'a> Destination<'a> {
    /// Fails at once where writing would fail after the whole cluster had been read.
    pub fn check(path: &'a Path) -> Result<Self, Error> {
        let destination = Self(path);
        if path.symlink_metadata().is_ok() {
            return Err(destination.failure(io::ErrorKind::AlreadyExists.into()));
        }
        tempfile::tempfile_in(destination.folder()).map_err(|error| destination.failure(error))?;
        Ok(destination)
    }

    /// Returns the file's size.
    pub fn write(&self, folder: &str, entries: &[Entry], now: Timestamp) -> Result<usize, Error> {
        // Packed in memory, which takes most of the time, so that an interrupt then leaves no temporary file.
        let written = pack(folder, entries, now).and_then(|bytes| self.put(&bytes).map(|()| bytes.len()));
        written.map_err(|error| self.failure(error))
    }

    fn put(&self, bytes: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.folder())?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist_noclobber(self.0).map(drop).map_err(|refusal| refusal.error)
    }

    fn folder(&self) -> &Path {
        self.0.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    fn failure(&self, error: io::Error) -> Error {
        let path = cell(&self.0.display().to_string());
        match error.kind() {
            io::ErrorKind::AlreadyExists => Error::Exists(path),
            _ => Error::Write(path, error),
        }
    }
}

fn pack(folder: &str, entries: &[Entry], now: Timestamp) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for Entry { path, content } in entries {
        let (mut header, bytes) = (Header::new_gnu(), content.as_str().as_bytes());
        header.set_entry_type(EntryType::Regular);
        header.set_size(bytes.len() as u64);
        header.set_mode(0o600);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(now.as_second().try_into().unwrap_or_default());
        archive.append_data(&mut header, format!("{folder}/{path}"), bytes)?;
    }
    archive.into_inner()?.finish()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::cli::gather::Redactor;

    #[test]
    fn no_name_leads_out_of_the_folder() {
        let entry = Entry::new(&["..", "/etc/passwd", "", "-rf", "a\n\\é.log"], Redactor::default().log(""));
        assert_eq!(entry.path(), "_./_etc_passwd/_/_rf/a___.log");
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_kept_and_nothing_is_left_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("report.tar.gz");
        let destination = Destination::check(&path).unwrap();
        fs::write(&path, "theirs").unwrap();
        assert!(matches!(destination.write("report", &[], Timestamp::UNIX_EPOCH), Err(Error::Exists(_))));
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
