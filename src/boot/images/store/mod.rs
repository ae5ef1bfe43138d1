//! The cache's directory: which files are ours, how much room they take, and which may go.
//!
//! Room is reserved before it is written. A file is evicted only if nobody holds it and no host has wanted it lately.
//! Names change only under the ledger's lock, so the ledger and the directory agree.

mod held;
mod name;

use std::{
    collections::HashMap,
    fs::{self, File, Metadata, TryLockError},
    io,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use self::name::Kind;
pub use self::{held::Held, name::Name};
use super::{
    CacheSettings, OpenError,
    error::{Error, Result},
    lock,
};
use crate::metrics::{self, CacheUse};

const LOCK_FILE: &str = "rackwright-images.lock";

pub struct Store {
    dir: PathBuf,
    limit: u64,
    spared_for: Duration,
    ledger: Arc<Mutex<Ledger>>,
    lock_file: File,
}

type Ledger = HashMap<Name, Item>;

struct Item {
    bytes: u64,
    wanted: Instant,
    /// Each [`Held`] has a clone. It also tells this file from a later one of the same name.
    holders: Arc<()>,
}

impl Store {
    pub fn open(settings: &CacheSettings, spared_for: Duration) -> std::result::Result<Self, OpenError> {
        let unusable = |source| OpenError::Directory { dir: settings.dir.clone(), source };
        fs::create_dir_all(&settings.dir).map_err(unusable)?;
        // qemu-img would take a relative path for an option or a protocol.
        let dir = fs::canonicalize(&settings.dir).map_err(unusable)?;
        let lock_file = File::options().append(true).create(true).open(dir.join(LOCK_FILE)).map_err(unusable)?;
        lock_file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => OpenError::InUse(settings.dir.clone()),
            TryLockError::Error(source) => unusable(source),
        })?;
        let store = Self { dir, limit: settings.limit_bytes, spared_for, ledger: Arc::default(), lock_file };
        store.take_over().map_err(unusable)?;
        let (ledger, limit) = (Arc::downgrade(&store.ledger), store.limit);
        metrics::cache_opened(move || ledger.upgrade().map(|ledger| usage(&lock(&ledger), limit)));
        Ok(store)
    }

    fn take_over(&self) -> io::Result<()> {
        let mut ledger = lock(&self.ledger);
        for found in fs::read_dir(&self.dir)? {
            let found = found?;
            let Some(name) = found.file_name().to_str().and_then(Name::parse) else { continue };
            let metadata = found.metadata()?;
            if metadata.is_file() {
                let (now, age) = (Instant::now(), metadata.modified()?.elapsed().unwrap_or_default());
                let wanted = now.checked_sub(age).unwrap_or(now);
                ledger.insert(name, Item { bytes: room_taken(&metadata), wanted, holders: Arc::default() });
            }
        }
        // The limit may have been lowered.
        for name in eviction_order(&ledger, Duration::ZERO) {
            if name.kind == Kind::Scratch || used(&ledger) > self.limit {
                self.unlink(&mut ledger, &name);
            }
        }
        Ok(())
    }

    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Tells whether the file is there.
    pub fn mark_wanted(&self, name: &Name) -> bool {
        lock(&self.ledger).get_mut(name).map(|item| item.wanted = Instant::now()).is_some()
    }

    pub fn hold(self: &Arc<Self>, name: Name) -> io::Result<Option<Held>> {
        let mut ledger = lock(&self.ledger);
        let Some(item) = ledger.get_mut(&name) else { return Ok(None) };
        item.wanted = Instant::now();
        match File::options().read(true).write(name.kind != Kind::Packed).open(self.path(&name)) {
            Ok(file) => {
                let length = file.metadata()?.len();
                Ok(Some(Held::new(self.clone(), name, item.holders.clone(), file, length)))
            }
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                ledger.remove(&name);
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    pub fn hold_or_create(self: &Arc<Self>, name: Name) -> io::Result<Held> {
        if let Some(held) = self.hold(name.clone())? {
            return Ok(held);
        }
        let mut ledger = lock(&self.ledger);
        let file = File::options().read(true).write(true).create_new(true).mode(0o600).open(self.path(&name))?;
        let holders = Arc::<()>::default();
        ledger.insert(name.clone(), Item { bytes: 0, wanted: Instant::now(), holders: holders.clone() });
        Ok(Held::new(self.clone(), name, holders, file, 0))
    }

    pub fn scratch(self: &Arc<Self>) -> io::Result<Held> {
        self.hold_or_create(Name::scratch())
    }

    pub fn delete(&self, name: &Name) {
        let file = self.unlink(&mut lock(&self.ledger), name);
        close_in_background(file);
    }

    /// Evicts nothing unless that makes enough room.
    fn reserve(&self, name: &Name, bytes: u64) -> Result<()> {
        // Some file systems report no size at all.
        let volume = rustix::fs::fstatvfs(&self.lock_file).ok().filter(|volume| volume.f_blocks > 0);
        let free = volume.map_or(u64::MAX, |volume| volume.f_bavail.saturating_mul(volume.f_frsize));
        // Declared first, so that the files are closed after the lock is released.
        let mut evicted = Vec::new();
        let mut ledger = lock(&self.ledger);
        let allowed = self.limit.saturating_sub(used(&ledger));
        let mut missing = bytes.saturating_sub(allowed.min(free));
        if missing > 0 {
            let mut victims = Vec::new();
            let mut candidates = eviction_order(&ledger, self.spared_for).into_iter();
            while missing > 0 {
                let full = if free < allowed { Error::DiskFull } else { Error::CacheFull { limit: self.limit } };
                let victim = candidates.next().ok_or(full).inspect_err(|_| metrics::cache_full())?;
                missing = missing.saturating_sub(ledger.get(&victim).map_or(0, |item| item.bytes));
                victims.push(victim);
            }
            for victim in &victims {
                evicted.push(self.unlink(&mut ledger, victim));
                metrics::cache_evicted();
            }
        }
        if let Some(item) = ledger.get_mut(name) {
            item.bytes += bytes;
        }
        Ok(())
    }

    /// Freeing a large file is slow. It happens when the result is dropped, which should be outside the lock.
    fn unlink(&self, ledger: &mut Ledger, name: &Name) -> Option<File> {
        ledger.remove(name)?;
        let path = self.path(name);
        let file = File::open(&path).ok();
        if let Err(error) = fs::remove_file(&path) {
            tracing::warn!(file = %path.display(), %error, "cannot delete a file of the image cache");
        }
        file
    }

    fn path(&self, name: &Name) -> PathBuf {
        self.dir.join(name.to_string())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // Closing would not do: a child process that is just being started shares the descriptor.
        let _ = self.lock_file.unlock();
    }
}

fn used(ledger: &Ledger) -> u64 {
    ledger.values().map(|item| item.bytes).sum()
}

fn usage(ledger: &Ledger, limit_bytes: u64) -> CacheUse {
    let images = ledger.keys().filter(|name| name.kind == Kind::Packed).count() as u64;
    CacheUse { bytes: used(ledger), limit_bytes, images }
}

fn eviction_order(ledger: &Ledger, spared_for: Duration) -> Vec<Name> {
    let may_go = |(name, item): &(&Name, &Item)| {
        Arc::strong_count(&item.holders) == 1 && (name.kind != Kind::Packed || item.wanted.elapsed() >= spared_for)
    };
    let mut items: Vec<_> = ledger.iter().filter(may_go).collect();
    items.sort_by_key(|(name, item)| (name.kind, item.wanted));
    items.into_iter().map(|(name, _)| name.clone()).collect()
}

fn room_taken(metadata: &Metadata) -> u64 {
    metadata.len().min(metadata.blocks().saturating_mul(512))
}

fn close_in_background(file: Option<impl Send + 'static>) {
    if let Some(file) = file {
        // If no thread can be had, the file is closed here.
        let _ = std::thread::Builder::new().spawn(move || drop(file));
    }
}
