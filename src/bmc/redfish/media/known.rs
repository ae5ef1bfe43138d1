//! Where each system's CD slots are, so that the steps of one boot do not each search for them.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::time::Instant;

/// A licence or new firmware brings other slots.
const LIFE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Drives {
    pub vendor: super::Vendor,
    pub paths: Vec<String>,
    pub last_insert: Option<Insert>,
    pub found_at: Instant,
}

/// Some BMCs show an image under a name of their own, which only whoever inserted it can recognise.
#[derive(Clone)]
pub struct Insert {
    pub url: String,
    pub path: String,
    pub shown_as: String,
}

/// By system. Only ever a short cut: nothing is taken to be in a slot without reading it.
#[derive(Default)]
pub struct KnownDrives {
    drives: Mutex<HashMap<String, Drives>>,
    /// These outlast a new login, as nothing else tells a renamed data image from a CD to boot.
    data: Mutex<HashMap<String, Insert>>,
}

impl KnownDrives {
    pub fn clear(&self) {
        self.lock().clear();
    }

    pub(super) fn of(&self, system: &str) -> Option<Drives> {
        self.lock().get(system).filter(|drives| drives.found_at.elapsed() < LIFE).cloned()
    }

    pub(super) fn keep(&self, system: &str, drives: Drives) {
        self.lock().insert(system.to_owned(), drives);
    }

    pub(super) fn note_insert(&self, system: &str, insert: Option<Insert>) {
        if let Some(drives) = self.lock().get_mut(system) {
            drives.last_insert = insert;
        }
    }

    pub(super) fn data_of(&self, system: &str) -> Option<Insert> {
        self.data.lock().unwrap_or_else(PoisonError::into_inner).get(system).cloned()
    }

    pub(super) fn note_data(&self, system: &str, insert: Option<Insert>) {
        let mut data = self.data.lock().unwrap_or_else(PoisonError::into_inner);
        match insert {
            Some(insert) => data.insert(system.to_owned(), insert),
            None => data.remove(system),
        };
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Drives>> {
        self.drives.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
