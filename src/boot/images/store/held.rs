//! An open file of the cache. It is not evicted while this exists, and grows only into room that it has reserved.

use std::{
    fs::{self, File},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::Arc,
    time::Instant,
};

use super::{Kind, Name, Store, close_in_background, room_taken};
use crate::boot::images::{
    disk::{self, non_zero},
    error::{Error, Result},
    lock,
};

const SMALLEST_HOLE: usize = 64 << 10;
/// File systems hand out room in blocks of about this size.
const BLOCK_BYTES: u64 = 4096;

pub struct Held {
    store: Arc<Store>,
    name: Name,
    holders: Arc<()>,
    file: Arc<File>,
    length: u64,
    /// Blocks before this offset are paid for, or are holes that stay so.
    reserved_to: u64,
}

impl Held {
    pub(super) fn new(store: Arc<Store>, name: Name, holders: Arc<()>, file: File, length: u64) -> Self {
        Self { store, name, holders, file: Arc::new(file), length, reserved_to: length }
    }

    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn path(&self) -> PathBuf {
        self.store.path(&self.name)
    }

    pub fn reader(&self) -> Arc<File> {
        self.file.clone()
    }

    pub fn append(&mut self, data: &[u8]) -> Result<()> {
        self.write(data, self.length)?;
        self.length += data.len() as u64;
        Ok(())
    }

    /// Leaves holes for zeros.
    pub fn append_sparse(&mut self, data: &[u8]) -> Result<()> {
        let end = self.length + data.len() as u64;
        if end > disk::MAX_BYTES {
            return Err(Error::TooLarge);
        }
        let mut written_to = 0;
        for range in non_zero(data, SMALLEST_HOLE) {
            written_to = range.end;
            self.write(&data[range.clone()], self.length + range.start as u64)?;
        }
        if written_to < data.len() {
            self.file.set_len(end)?;
        }
        self.length = end;
        Ok(())
    }

    fn write(&mut self, data: &[u8], offset: u64) -> Result<()> {
        let start = self.reserved_to.max(offset - offset % BLOCK_BYTES);
        let end = (offset + data.len() as u64).next_multiple_of(BLOCK_BYTES);
        if end > start {
            self.reserve(end - start)?;
            self.reserved_to = end;
        }
        Ok(self.file.write_all_at(data, offset)?)
    }

    /// Also for what another program is about to write.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        self.store.reserve(&self.name, bytes)
    }

    /// Takes length and room from the file itself, and so gives back what was reserved and not used.
    pub fn measure(&mut self) -> Result<()> {
        let metadata = self.file.metadata()?;
        (self.length, self.reserved_to) = (metadata.len(), metadata.len());
        if let Some(item) = lock(&self.store.ledger).get_mut(&self.name) {
            item.bytes = room_taken(&metadata);
        }
        Ok(())
    }

    pub fn empty(&mut self) -> Result<()> {
        self.file.set_len(0)?;
        self.measure()
    }

    /// Gives a finished file its lasting name, in one step.
    pub fn publish(mut self, name: Name) -> Result<()> {
        let mut ledger = lock(&self.store.ledger);
        fs::rename(self.path(), self.store.path(&name))?;
        if let Some(mut item) = ledger.remove(&self.name) {
            item.wanted = Instant::now();
            ledger.insert(name.clone(), item);
        }
        self.name = name;
        Ok(())
    }

    /// Others who hold the file can read on. A newer file of the same name is left alone.
    pub fn unlink(&self) {
        let mut ledger = lock(&self.store.ledger);
        if ledger.get(&self.name).is_some_and(|item| Arc::ptr_eq(&item.holders, &self.holders)) {
            self.store.unlink(&mut ledger, &self.name);
        }
    }

    pub fn delete(self) {
        self.unlink();
        let file = self.reader();
        drop(self);
        close_in_background(Some(file));
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.name.kind == Kind::Scratch || self.length == 0 {
            self.unlink();
        }
    }
}
