//! How many new hosts register at once. A fleet that is applied in one go is worked through in order, so that memory
//! does not grow with it and the API server stays free for the hosts that are already here.

use std::{sync::Arc, time::Duration};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

const PLACES: usize = 128;
/// With more than this many registering, work that can wait does.
const CROWD: usize = 16;
/// A host whose BMC takes longer over one read gives up its place, and goes on without.
pub const PATIENCE: Duration = Duration::from_secs(3);

pub struct Intake {
    places: Arc<Semaphore>,
    crowded: watch::Sender<bool>,
}

pub struct Place {
    permit: Option<OwnedSemaphorePermit>,
    intake: Arc<Intake>,
}

impl Default for Intake {
    fn default() -> Self {
        Self { places: Arc::new(Semaphore::new(PLACES)), crowded: watch::Sender::new(false) }
    }
}

impl Intake {
    /// Never ahead of a host that waits.
    pub fn try_enter(self: &Arc<Self>) -> Option<Place> {
        Some(self.place(Some(self.places.clone().try_acquire_owned().ok()?)))
    }

    pub async fn enter(self: &Arc<Self>) -> Place {
        self.place(self.places.clone().acquire_owned().await.ok())
    }

    pub fn is_crowded(&self) -> bool {
        *self.crowded.borrow()
    }

    pub async fn lull(&self) {
        let _ = self.crowded.subscribe().wait_for(|crowded| !crowded).await;
    }

    fn place(self: &Arc<Self>, permit: Option<OwnedSemaphorePermit>) -> Place {
        self.count();
        Place { permit, intake: self.clone() }
    }

    fn count(&self) {
        self.crowded.send_if_modified(|crowded| {
            let now = PLACES - self.places.available_permits() > CROWD;
            std::mem::replace(crowded, now) != now
        });
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.permit = None;
        self.intake.count();
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn places_go_in_order_and_a_lull_comes_when_the_crowd_has_gone() {
        let intake = Arc::new(Intake::default());
        let mut places: Vec<Place> = std::iter::from_fn(|| intake.try_enter()).collect();
        assert_eq!(places.len(), PLACES);
        let (mut waiter, mut lull) = (Box::pin(intake.enter()), Box::pin(intake.lull()));
        assert!(waiter.as_mut().now_or_never().is_none());

        places.pop();
        assert!(intake.try_enter().is_none(), "the place is the waiter's");
        places.push(waiter.now_or_never().unwrap());

        places.truncate(CROWD + 1);
        assert!(intake.is_crowded() && lull.as_mut().now_or_never().is_none());
        places.pop();
        assert!(!intake.is_crowded() && lull.now_or_never().is_some());
    }
}
