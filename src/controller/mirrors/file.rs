//! The file of `--image-mirrors`. It is polled, which also works for a mounted ConfigMap.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use tokio::{fs::File, io::AsyncReadExt};

use crate::boot::images::{FileError, Mirrors};

const POLL: Duration = Duration::from_secs(1);
const MAX_BYTES: u64 = 4 << 20;

#[derive(Debug, thiserror::Error)]
pub enum MirrorFileError {
    #[error("{path} cannot be read: {1}", path = .0.display())]
    Unreadable(PathBuf, String),
    #[error("{path} {1}", path = .0.display())]
    Invalid(PathBuf, FileError),
}

pub async fn read(path: &Path) -> Result<Mirrors, MirrorFileError> {
    parse(path, &contents(path).await)
}

/// A file that cannot be used changes nothing, so that a mistake in it frees no source.
pub async fn follow(path: PathBuf, set: impl Fn(Mirrors)) {
    let (mut taken, mut previous) = (None, None);
    loop {
        tokio::time::sleep(POLL).await;
        let current = contents(&path).await;
        // Half a file can be valid YAML, so it must be seen twice.
        if previous.as_ref() == Some(&current) && taken != previous {
            match parse(&path, &current) {
                Ok(mirrors) => set(mirrors),
                Err(error) => tracing::error!(%error, "cannot use --image-mirrors; its earlier rules still hold"),
            }
            taken = previous;
        }
        previous = Some(current);
    }
}

async fn contents(path: &Path) -> Result<Vec<u8>, String> {
    let read = async {
        let mut bytes = Vec::new();
        File::open(path).await?.take(MAX_BYTES + 1).read_to_end(&mut bytes).await?;
        if bytes.len() as u64 > MAX_BYTES { Err(io::Error::other("it has over 4 MiB")) } else { Ok(bytes) }
    };
    read.await.map_err(|error| error.to_string())
}

fn parse(path: &Path, contents: &Result<Vec<u8>, String>) -> Result<Mirrors, MirrorFileError> {
    let bytes = contents.as_ref().map_err(|cause| MirrorFileError::Unreadable(path.to_owned(), cause.clone()))?;
    Mirrors::of_file(bytes).map_err(|fault| MirrorFileError::Invalid(path.to_owned(), fault))
}
