//! Keeps whoever fetches images told of the mirror rules: those of a file, and those of the cluster's two kinds.

mod cluster;
mod file;

use std::{
    path::PathBuf,
    sync::{Mutex, PoisonError},
};

pub use file::MirrorFileError;
use futures::future::OptionFuture;

use crate::boot::images::{MirrorKind, Mirrors};

struct Parts<F> {
    tell: F,
    /// By `Part`. `None` until it has been read once.
    known: Mutex<[Option<Mirrors>; 3]>,
}

/// In the order in which their mirrors are tried.
#[derive(Clone, Copy)]
enum Part {
    File,
    DigestSets,
    TagSets,
}

/// `tell` gets `None` at once, and all rules whenever they are known and change. The future finds them, and never ends.
pub async fn follow_mirrors<F: Fn(Option<Mirrors>) + Send + Sync>(
    client: &kube::Client,
    path: Option<PathBuf>,
    tell: F,
) -> Result<impl Future<Output = ()> + Send + use<F>, MirrorFileError> {
    let (client, parts) = (client.clone(), Parts { tell, known: Mutex::default() });
    let first = OptionFuture::from(path.as_deref().map(file::read)).await.transpose()?;
    parts.set(Part::File, first.unwrap_or_default());
    Ok(async move {
        tokio::join!(
            OptionFuture::from(path.map(|path| file::follow(path, |mirrors| parts.set(Part::File, mirrors)))),
            cluster::follow(&client, MirrorKind::Digests, |mirrors| parts.set(Part::DigestSets, mirrors)),
            cluster::follow(&client, MirrorKind::Tags, |mirrors| parts.set(Part::TagSets, mirrors)),
        );
    })
}

impl<F: Fn(Option<Mirrors>)> Parts<F> {
    fn set(&self, part: Part, mirrors: Mirrors) {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if known[part as usize].as_ref() == Some(&mirrors) {
            return;
        }
        known[part as usize] = Some(mirrors);
        let all: Option<Mirrors> = known.iter().map(Option::as_ref).collect();
        if let Some(all) = &all {
            tracing::info!(rules = all.len(), "following the mirror rules");
        }
        (self.tell)(all);
    }
}
