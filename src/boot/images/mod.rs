//! The image cache: fetches an image once, checks it, and packs it into the stream that agents write.
//!
//! - An image is `Ready` only if it had the digest asked for, came from the URL asked for or a mirror of it,
//!   and can be installed.
//! - No file that an image names is ever opened.
//! - All files, finished or not, together stay under the size limit, and no other file is ever deleted.
//! - Memory does not grow with the image.
//!
//! `board` decides what to start, `prepare` is the work on one image from end to end, and `store` owns the directory.
//! Every request goes through `fetch`, which holds it to the rules of `mirrors`.

mod attempt;
mod board;
mod digest;
mod disk;
mod download;
mod entry;
mod error;
mod fetch;
mod format;
#[cfg(test)]
mod fuzz;
mod isos;
mod location;
mod mirrors;
mod oci;
mod origin;
mod pack;
mod prepare;
mod qemu;
mod request;
mod server;
mod slot;
mod store;
mod sums;
mod table;
mod unpack;

use std::{
    io,
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::Bytes;
use futures::stream::BoxStream;

pub(crate) use self::request::Request;
use self::{board::Board, prepare::Workshop, slot::Asker};
pub use self::{
    digest::Digest,
    isos::Isos,
    mirrors::{FileError, Kind as MirrorKind, Mirrors},
    oci::Keyring,
    request::Wanted,
};
use crate::egress::Egress;
pub use crate::lifecycle::ImageState as Status;

/// Work stops, and the directory is let go, once every clone and every stream is dropped.
#[derive(Clone)]
pub struct Images(Arc<Board>);

#[derive(Clone, Debug)]
pub struct CacheSettings {
    pub dir: PathBuf,
    pub limit_bytes: u64,
    pub egress: Egress,
}

/// What only tests have a reason to change.
#[derive(Clone, Debug)]
pub struct Tuning {
    pub qemu_img: PathBuf,
    /// How long hosts share one reading of a sums file, or of a tag.
    pub sums_fresh_for: Duration,
    /// For how long after a host last asked its work goes on and its image is spared from eviction.
    pub wanted_for: Duration,
    /// The first wait after a failure that cost little. All other waits are multiples of it.
    pub first_retry: Duration,
    /// How long an origin may send nothing.
    pub stall: Duration,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            qemu_img: "qemu-img".into(),
            sums_fresh_for: Duration::from_secs(10),
            wanted_for: Duration::from_secs(5 * 60),
            first_retry: Duration::from_secs(10),
            stall: Duration::from_secs(30),
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("another process uses the image cache in {}; give each its own directory", .0.display())]
    InUse(PathBuf),
    #[error("cannot use {} for the image cache: {source}", dir.display())]
    Directory { dir: PathBuf, source: io::Error },
    #[error("cannot set up TLS for image downloads; install CA certificates or set SSL_CERT_FILE: {0}")]
    Tls(#[source] reqwest::Error),
}

impl Images {
    /// Locks the directory, making it if need be, and takes over what an earlier run left there.
    /// The process must have a TLS crypto provider by now.
    pub fn open(settings: CacheSettings) -> Result<Self, OpenError> {
        Self::open_tuned(settings, Tuning::default())
    }

    pub fn open_tuned(settings: CacheSettings, tuning: Tuning) -> Result<Self, OpenError> {
        Ok(Self(Arc::new(Board::new(Workshop::open(&settings, tuning)?))))
    }

    /// Starts or joins the work in the background, on the current tokio runtime. Call it for as long as the image is
    /// needed: that keeps the work going and the image in the cache.
    pub fn want(&self, wanted: impl Into<Wanted>) -> Status {
        self.0.ask(&wanted.into(), Asker::Host)
    }

    /// Whether the image of an earlier `Ready` is still there, whatever has become of its source. Asking keeps it.
    pub fn keep(&self, id: &str) -> bool {
        self.0.workshop.store.mark_wanted(&store::Name::packed(id))
    }

    /// Resolves once [`Self::want`] would stop answering `Working`. Waiting counts as wanting.
    pub async fn settled(&self, wanted: impl Into<Wanted>) {
        let wanted = wanted.into();
        loop {
            let changed = self.0.changed.notified();
            if !matches!(self.0.ask(&wanted, Asker::Watcher), Status::Working { .. }) {
                return;
            }
            let _ = tokio::time::timeout(self.0.workshop.tuning.wanted_for / 4, changed).await;
        }
    }

    /// For all work that begins from now on. With `None` the rules are not known yet, and nothing is fetched.
    pub fn set_mirrors(&self, mirrors: Option<Mirrors>) {
        self.0.set_mirrors(mirrors);
    }

    /// Resolves once the rules have changed since this call. What had failed is then worth asking for again.
    pub fn mirrors_changed(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut known = self.0.workshop.mirrors.subscribe();
        async move {
            let _ = known.changed().await;
        }
    }

    /// The [`crate::protocol::extents`] that end after the disk offset `from`, or `None` if the image is not cached.
    /// Damage ends the stream with an error before a wrong byte leaves, and the next `want` fetches the image again.
    pub async fn stream(&self, id: &str, from: u64) -> io::Result<Option<BoxStream<'static, io::Result<Bytes>>>> {
        entry::stream(self.0.workshop.store.clone(), id.to_owned(), from).await
    }

    /// Drops an entry that its reader cannot use. [`Self::want`] gives that as a failure until the retry is due.
    pub fn discard(&self, id: &str, cause: io::Error) {
        self.0.discard(id.to_owned(), error::Error::Unreadable(cause));
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
