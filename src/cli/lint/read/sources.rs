//! Which files to read, and their bytes.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, IsTerminal, Read},
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{MAX_FILE_BYTES, MAX_FILE_MIB};
use crate::{cli::output, text};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("name the files or folders to check, or pipe manifests in")]
    NothingNamed,
    #[error("cannot read {}: {}", output::cell(.0), .1)]
    Unreadable(String, String),
    #[error("{} is larger than {} MiB; split it", output::cell(.0), MAX_FILE_MIB)]
    TooLarge(String),
}

#[derive(PartialEq, Eq, Hash)]
pub enum Source {
    StandardInput,
    File(PathBuf),
}

/// In the order named, and each once.
pub fn sources(named: &[PathBuf]) -> Result<Vec<Source>, Error> {
    if named.is_empty() {
        return if io::stdin().is_terminal() { Err(Error::NothingNamed) } else { Ok(vec![Source::StandardInput]) };
    }
    let mut sources = Vec::new();
    for path in named {
        if path.as_os_str() == "-" {
            sources.push(Source::StandardInput);
        } else if path.is_dir() {
            sources.extend(manifests_in(path)?);
        } else {
            sources.push(Source::File(path.clone()));
        }
    }
    let mut seen = HashSet::new();
    sources.retain(|source| seen.insert(source.without_links()));
    Ok(sources)
}

/// Like `kubectl apply -R`, it reads a link to a file and does not enter a link to a folder.
fn manifests_in(folder: &Path) -> Result<Vec<Source>, Error> {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let mut found = Vec::new();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !(entry.is_hidden() && entry.file_type().is_dir())) {
        let unreadable = |error: walkdir::Error| {
            Error::Unreadable(error.path().unwrap_or(folder).display().to_string(), text::root_cause(&error))
        };
        let path = entry.map_err(unreadable)?.into_path();
        let extension = path.extension().unwrap_or_default();
        if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) && path.is_file() {
            found.push(Source::File(path));
        }
    }
    Ok(found)
}

impl Source {
    pub fn name(&self) -> String {
        match self {
            Self::StandardInput => "<stdin>".to_owned(),
            Self::File(path) => path.display().to_string(),
        }
    }

    pub fn is_kustomization(&self) -> bool {
        matches!(self, Self::File(path) if path.file_stem().is_some_and(|stem| stem == "kustomization"))
    }

    pub fn bytes(&self) -> Result<Vec<u8>, Error> {
        let read = match self {
            Self::StandardInput => within_limit(io::stdin().lock()),
            Self::File(path) => File::open(path).and_then(within_limit),
        };
        read.map_err(|error| Error::Unreadable(self.name(), error.to_string()))?
            .ok_or_else(|| Error::TooLarge(self.name()))
    }

    fn without_links(&self) -> Self {
        match self {
            Self::StandardInput => Self::StandardInput,
            Self::File(path) => Self::File(fs::canonicalize(path).unwrap_or_else(|_| path.clone())),
        }
    }
}

fn within_limit(reader: impl Read) -> io::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    reader.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok((bytes.len() <= MAX_FILE_BYTES).then_some(bytes))
}
