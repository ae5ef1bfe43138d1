//! Answers hosts from memory, and starts the work that is missing: one task for each lookup and each image.

use std::{
    collections::HashMap,
    hash::Hash,
    panic::AssertUnwindSafe,
    pin::pin,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use futures::FutureExt;
use jiff::Timestamp;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use super::{
    Status,
    attempt::Attempt,
    entry::Summary,
    error::{Error, Result, Retry},
    format::Format,
    lock,
    mirrors::Mirrors,
    oci::Artifact,
    prepare::{DOWNLOADING, Workshop, step_of},
    request::{Lookup, Request, Source, Target, Wanted},
    slot::{Asker, Failure, Slot},
    store::Name,
};

/// Longer than any write. A pinned manifest cannot change, and a write must not depend on the registry being up.
const PIN_FRESH_FOR: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Board {
    pub workshop: Arc<Workshop>,
    /// Told whenever work ends.
    pub changed: Notify,
    slots: Mutex<Slots>,
    closed: CancellationToken,
}

#[derive(Default)]
struct Slots {
    lookups: HashMap<Lookup, Slot<Source>>,
    /// By id.
    images: HashMap<String, Slot<Summary>>,
}

enum Answer {
    Working(Attempt),
    /// With its pin.
    Ready(Summary, String),
    Failed(Failure),
}

impl Board {
    pub fn new(workshop: Workshop) -> Self {
        let (changed, slots, closed) = Default::default();
        Self { workshop: Arc::new(workshop), changed, slots, closed }
    }

    pub fn ask(self: &Arc<Self>, wanted: &Wanted, asker: Asker) -> Status {
        let request = match Request::of(wanted) {
            Ok(request) => request,
            Err(invalid) => return Status::Failed { message: invalid.to_string(), retry_at: None },
        };
        let answer = match &request.target {
            Target::Known(source) => self.ask_for_image(&mut lock(&self.slots), source, asker),
            Target::Unknown(lookup) => self.ask_through_lookup(&mut lock(&self.slots), lookup, asker),
        };
        // Behind a sums file or a tag, another image can be published under the same spec.
        let may_change = matches!(request.target, Target::Unknown(_));
        let much_later = || may_change.then(|| Instant::now() + self.workshop.tuning.first_retry * 12);
        let (message, due) = match answer {
            Answer::Working(attempt) => return attempt.status(),
            Answer::Ready(Summary { image, format, .. }, digest) => match request.format {
                Some(named) if named != format => (wrong_format(named, format), None),
                _ => return Status::Ready { image, digest },
            },
            Answer::Failed(Failure { message, retry: Retry::Futile, .. }) => (message, much_later()),
            Answer::Failed(Failure { message, due, .. }) => (message, Some(due)),
        };
        Status::Failed { message, retry_at: due.map(wall_clock) }
    }

    pub fn discard(&self, id: String, error: Error) {
        let images = &mut lock(&self.slots).images;
        // Work that is running has already found the entry gone.
        if images.get(&id).is_some_and(|slot| slot.running.is_none()) {
            self.workshop.store.delete(&Name::packed(&id));
            self.end(images, &id, Err(error));
        }
    }

    pub fn set_mirrors(&self, mirrors: Option<Mirrors>) {
        // Held throughout, so that a host which is woken by the change finds the old failures gone.
        let mut slots = lock(&self.slots);
        if self.workshop.mirrors.borrow().as_deref() != mirrors.as_ref() {
            slots.lookups.values_mut().for_each(|slot| slot.forgive(|retry| retry != Retry::Futile));
            slots.images.values_mut().for_each(|slot| slot.forgive(|retry| retry != Retry::Futile));
            self.workshop.mirrors.send_replace(mirrors.map(Arc::new));
        }
    }

    fn ask_through_lookup(self: &Arc<Self>, slots: &mut Slots, lookup: &Lookup, asker: Asker) -> Answer {
        let now = Instant::now();
        let slot = asked(&mut slots.lookups, lookup, now);
        if let Some(failure) = slot.fresh_failure(asker, now) {
            return Answer::Failed(failure);
        }
        let pinned = matches!(lookup, Lookup::Artifact(artifact) if artifact.pin.is_some());
        let fresh_for = if pinned { PIN_FRESH_FOR } else { self.workshop.tuning.sums_fresh_for };
        let fresh = slot.fresh_value(asker, now, fresh_for).is_some();
        let source = slot.value().cloned();
        let image = source.as_ref().and_then(|source| slots.images.get_mut(&source.id()));
        if let Some(source) = source.filter(|_| fresh || image.as_ref().is_some_and(|slot| slot.running.is_some())) {
            return self.ask_for_image(slots, &source, asker);
        }
        let reading = slot.running.get_or_insert_with(|| self.look_up(lookup.clone())).clone();
        // An old digest must not make a host ready, but its failure stands until the new reading is in.
        image.and_then(|slot| slot.fresh_failure(asker, now)).map_or(Answer::Working(reading), Answer::Failed)
    }

    fn ask_for_image(self: &Arc<Self>, slots: &mut Slots, source: &Source, asker: Asker) -> Answer {
        let (now, id) = (Instant::now(), source.id());
        let slot = asked(&mut slots.images, &id, now);
        let cached = self.workshop.store.mark_wanted(&Name::packed(&id));
        if let Some(summary) = slot.value().filter(|_| cached && slot.running.is_none()) {
            return Answer::Ready(summary.clone(), source.pin());
        }
        let fresh = slot.fresh_failure(asker, now);
        match fresh.or_else(|| slot.failure().filter(|failure| failure.retry == Retry::Futile).cloned()) {
            Some(failure) => Answer::Failed(failure),
            None => Answer::Working(slot.running.get_or_insert_with(|| self.prepare(source.clone())).clone()),
        }
    }

    fn look_up(self: &Arc<Self>, lookup: Lookup) -> Attempt {
        let attempt = Attempt::new(step_of(&lookup), self.closed.child_token());
        let (board, workshop, running) = (Arc::downgrade(self), self.workshop.clone(), attempt.clone());
        tokio::spawn(async move {
            let outcome = guarded(&workshop, workshop.look_up(&lookup, &running)).await;
            let Some(board) = board.upgrade() else { return };
            let mut slots = lock(&board.slots);
            if let Ok(source) = &outcome {
                board.found(&mut slots, &lookup, source);
            }
            board.end(&mut slots.lookups, &lookup, outcome);
        });
        attempt
    }

    fn found(self: &Arc<Self>, slots: &mut Slots, lookup: &Lookup, source: &Source) {
        if let Some(blob) = source.blob() {
            // These logins have not been tried on the blob.
            let is_new = slots.lookups.get(lookup).is_some_and(|slot| slot.value().is_none());
            if let Some(image) = slots.images.get_mut(&source.id()).filter(|_| is_new) {
                image.forgive(|retry| retry == Retry::Cheap);
            }
            // What the host will ask once the image is ready.
            let pinned =
                Lookup::Artifact(Box::new(Artifact { pin: Some(blob.manifest.clone()), ..blob.artifact.clone() }));
            let now = Instant::now();
            asked(&mut slots.lookups, &pinned, now).end(Ok(source.clone()), now, Duration::ZERO);
        }
        // The host may not ask again for a while, and the download need not wait for that.
        self.ask_for_image(slots, source, Asker::Watcher);
    }

    fn prepare(self: &Arc<Self>, source: Source) -> Attempt {
        let attempt = Attempt::new(DOWNLOADING, self.closed.child_token());
        let (board, workshop, running) = (Arc::downgrade(self), self.workshop.clone(), attempt.clone());
        tokio::spawn(async move {
            // A runtime that shuts down drops this task, and then waits for its threads.
            let _stop_threads = running.stop.clone().drop_guard();
            let (id, wanted_for) = (source.id(), workshop.tuning.wanted_for);
            let mut work = pin!(guarded(&workshop, workshop.prepare(&source, &running)));
            let outcome = loop {
                if let Ok(outcome) = tokio::time::timeout(wanted_for / 4, &mut work).await {
                    break outcome;
                }
                let asked = board.upgrade().and_then(|board| Some(lock(&board.slots).images.get(&id)?.asked));
                if asked.is_none_or(|asked| asked.elapsed() > wanted_for) {
                    running.stop.cancel();
                }
            };
            if let Some(board) = board.upgrade() {
                board.end(&mut lock(&board.slots).images, &id, outcome);
            }
        });
        attempt
    }

    fn end<K: Hash + Eq, T: Clone>(&self, slots: &mut HashMap<K, Slot<T>>, key: &K, outcome: Result<T>) {
        let now = Instant::now();
        if let Some(slot) = slots.get_mut(key) {
            slot.end(outcome, now, self.workshop.tuning.first_retry);
        }
        slots.retain(|_, slot| !slot.is_forgotten(now));
        self.changed.notify_waiters();
    }
}

impl Drop for Board {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

fn asked<'a, K: Clone + Hash + Eq, T: Clone>(
    slots: &'a mut HashMap<K, Slot<T>>,
    key: &K,
    now: Instant,
) -> &'a mut Slot<T> {
    let slot = slots.entry(key.clone()).or_insert_with(|| Slot::new(now));
    slot.asked = now;
    slot
}

/// Work that panicked would otherwise be shown as running for ever, and a failure under outdated rules be waited out.
async fn guarded<T>(workshop: &Workshop, work: impl Future<Output = Result<T>>) -> Result<T> {
    let rules = workshop.mirrors.borrow().clone();
    match AssertUnwindSafe(work).catch_unwind().await.unwrap_or(Err(Error::Crashed)) {
        Err(error) if error.retry() != Retry::Futile && rules.is_some() && rules != *workshop.mirrors.borrow() => {
            Err(Error::Stopped)
        }
        outcome => outcome,
    }
}

fn wrong_format(named: Format, found: Format) -> String {
    format!("image.format is {named}, but the image is {found}; correct the field or remove it")
}

fn wall_clock(due: Instant) -> Timestamp {
    let wait = due.saturating_duration_since(Instant::now());
    Timestamp::now().checked_add(wait).unwrap_or(Timestamp::MAX)
}
