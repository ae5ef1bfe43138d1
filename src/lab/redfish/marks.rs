//! What earlier requests have left behind in an odd BMC, for each server.

use std::{
    collections::{HashMap, HashSet},
    sync::Mutex,
};

use serde_json::Value;

use crate::lab::{Server, lock};

/// Something that the next request of some kind will run into.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark {
    BusyForReads,
    BusyForMedia,
    JustReset,
    JustStopped,
    InSelfTest,
    ShowsOldImage,
    StillEjecting,
    EtagJustRefused,
}

#[derive(Clone, Default)]
pub struct Leftovers {
    marks: HashSet<Mark>,
    pub last_image: Option<String>,
    /// Which of the slots that work holds the server's image.
    pub filled_slot: &'static str,
    /// What was written to a settings object that does nothing.
    pub idle_settings: Value,
    /// The override in force was set in the vendor's own way, and the standard properties do not show it.
    pub own_override: bool,
}

#[derive(Default)]
pub struct Marks(Mutex<HashMap<String, Leftovers>>);

impl Marks {
    pub fn with<T>(&self, server: &Server, change: impl FnOnce(&mut Leftovers) -> T) -> T {
        change(lock(&self.0).entry(server.id().to_owned()).or_default())
    }

    pub fn leave(&self, server: &Server, mark: Mark) {
        self.with(server, |left| left.marks.insert(mark));
    }

    /// Whether the mark was there. It is gone afterwards.
    pub fn take(&self, server: &Server, mark: Mark) -> bool {
        self.with(server, |left| left.marks.remove(&mark))
    }
}
