//! What was done to a server, by whom and when.

use std::{
    sync::{Arc, Mutex},
    time::Instant,
};

use super::{Boot, lock};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub at: Instant,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    /// The BMC has dealt with a write to the system or its manager. `at` is when it began to.
    Write {
        user: String,
        path: String,
        accepted: bool,
    },
    Started(Boot),
    /// What was running has ended, by a power-off or a restart.
    Stopped,
    /// A simulated server's agent has opened a drive for writing, or told it to erase itself.
    DiskTouched {
        serial: String,
    },
}

#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Vec<Entry>>>);

impl Journal {
    pub fn note(&self, event: Event) {
        self.note_at(Instant::now(), event);
    }

    pub fn note_at(&self, at: Instant, event: Event) {
        let mut entries = lock(&self.0);
        let place = entries.partition_point(|entry| entry.at <= at);
        entries.insert(place, Entry { at, event });
    }

    pub fn entries(&self) -> Vec<Entry> {
        lock(&self.0).clone()
    }
}
