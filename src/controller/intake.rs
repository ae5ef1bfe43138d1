//! How many new hosts register at once. A fleet that is applied in one go is worked through in order, so that memory
//! does not grow with it and the API server stays free for the hosts that are already here.

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, FutureExt, OptionFuture};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, watch},
    time::{Instant, sleep_until},
};

const PLACES: usize = 96;
/// With more than this many registering, work that can wait does.
const CROWD: usize = 16;
/// A host whose BMC takes longer over one read gives up its place, and goes on without.
pub const PATIENCE: Duration = Duration::from_secs(3);
/// A shorter wait is not worth a write.
pub const SILENCE: Duration = Duration::from_secs(30);

pub struct Intake {
    places: Arc<Semaphore>,
    /// Hosts say that they wait one at a time, so that this does not become what they wait for.
    floor: Arc<Semaphore>,
    crowded: watch::Sender<bool>,
}

pub struct Place {
    permit: Option<OwnedSemaphorePermit>,
    intake: Arc<Intake>,
}

/// A position in the queue, which outlasts the host's passes.
pub struct Waiter {
    entry: BoxFuture<'static, Place>,
    intake: Arc<Intake>,
    silent_until: Option<Instant>,
}

pub enum Call {
    Enter(Place),
    /// Held until the status says so.
    ShowWait {
        _floor: OwnedSemaphorePermit,
    },
}

impl Waiter {
    pub async fn called(&mut self) -> Call {
        let intake = &self.intake;
        let show = self.silent_until.map(|time| intake.floor(time));
        tokio::select! {
            biased;
            place = &mut self.entry => Call::Enter(place),
            Some(Some(floor)) = OptionFuture::from(show) => {
                self.silent_until = None;
                Call::ShowWait { _floor: floor }
            }
        }
    }
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            places: Arc::new(Semaphore::new(PLACES)),
            floor: Arc::new(Semaphore::new(1)),
            crowded: watch::Sender::new(false),
        }
    }
}

impl Intake {
    /// Never ahead of a host that waits.
    pub fn try_enter(self: &Arc<Self>) -> Option<Place> {
        Some(self.place(Some(self.places.clone().try_acquire_owned().ok()?)))
    }

    pub fn queue(self: &Arc<Self>) -> Waiter {
        let intake = self.clone();
        let entry = async move { intake.place(intake.places.clone().acquire_owned().await.ok()) }.boxed();
        Waiter { entry, intake: self.clone(), silent_until: Some(Instant::now() + SILENCE) }
    }

    /// Leave to store that a host waits, once it has been silent for long enough.
    pub async fn floor(&self, silent_until: Instant) -> Option<OwnedSemaphorePermit> {
        sleep_until(silent_until).await;
        self.floor.clone().acquire_owned().await.ok()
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
    use super::*;

    #[tokio::test]
    async fn a_long_wait_is_shown_once_and_by_one_host_at_a_time() {
        let intake = Arc::new(Intake::default());
        let mut places: Vec<Place> = std::iter::from_fn(|| intake.try_enter()).collect();
        let [mut first, mut second] = [(); 2].map(|()| Waiter { silent_until: Some(Instant::now()), ..intake.queue() });
        let showing = first.called().await;
        assert!(matches!(showing, Call::ShowWait { .. }) && second.called().now_or_never().is_none());
        drop(showing);
        assert!(matches!(second.called().await, Call::ShowWait { .. }));
        assert!(first.called().now_or_never().is_none());

        places.pop();
        assert!(second.called().now_or_never().is_none(), "the first has kept its position");
        assert!(matches!(first.called().await, Call::Enter(_)));
    }

    #[tokio::test]
    async fn places_go_in_order_and_a_lull_comes_when_the_crowd_has_gone() {
        let intake = Arc::new(Intake::default());
        let mut places: Vec<Place> = std::iter::from_fn(|| intake.try_enter()).collect();
        assert_eq!(places.len(), PLACES);
        let (mut waiter, mut lull) = (intake.queue(), Box::pin(intake.lull()));
        assert!(waiter.called().now_or_never().is_none());

        places.pop();
        assert!(intake.try_enter().is_none(), "the place is the waiter's");
        let Call::Enter(place) = waiter.called().await else { unreachable!() };
        places.push(place);

        places.truncate(CROWD + 1);
        assert!(intake.is_crowded() && lull.as_mut().now_or_never().is_none());
        places.pop();
        assert!(!intake.is_crowded() && lull.now_or_never().is_some());
    }
}
