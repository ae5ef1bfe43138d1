//! How many requests of each sort are at the API server at once. More would not be served sooner, would each need a
//! connection, and would crowd out its other clients, our consumers among them.

use tokio::sync::{Semaphore, SemaphorePermit};

const REQUESTS_IN_A_LANE: usize = 8;
/// Few enough that all their intents are stored within a few seconds.
const TURNS_TO_ACT: usize = 32;

static LANES: [Semaphore; 6] = [const { Semaphore::const_new(REQUESTS_IN_A_LANE) }; 6];

#[derive(Clone, Copy)]
pub enum Lane {
    /// Writes to hosts, but for those of the next two lanes.
    Hosts,
    /// Writes to new hosts that are registering well. An error or a change of power never queues behind them.
    Newcomers,
    /// Writes to hosts that have a [`TurnToAct`], and their events.
    Intents,
    Secrets,
    Events,
    /// Objects that go with hosts.
    Companions,
}

impl Lane {
    pub async fn take<T>(self, request: impl Future<Output = T>) -> T {
        let _turn = LANES[self as usize].acquire().await;
        request.await
    }

    /// Work that can wait does not begin then: each pass that queues keeps its memory, and delays other hosts' errors.
    pub fn is_full(self) -> bool {
        LANES[self as usize].available_permits() == 0
    }
}

/// Held while a host stores what it is about to do to its server. Hosts queue for this and not in a lane, where the
/// proof of the machine would grow old each time.
pub struct TurnToAct {
    permit: Option<SemaphorePermit<'static>>,
}

impl TurnToAct {
    pub async fn wait() -> Self {
        static TURNS: Semaphore = Semaphore::const_new(TURNS_TO_ACT);
        Self { permit: TURNS.acquire().await.ok() }
    }

    /// Lets the next host go ahead, without sending this one to the back.
    pub fn step_aside(&mut self) {
        self.permit = None;
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn a_lane_is_full_from_its_last_request_until_one_ends_and_fills_no_other() {
        let mut under_way = Vec::new();
        for _ in 0..REQUESTS_IN_A_LANE {
            assert!(!Lane::Hosts.is_full());
            let mut request = Box::pin(Lane::Hosts.take(std::future::pending::<()>()));
            assert!(request.as_mut().now_or_never().is_none());
            under_way.push(request);
        }
        assert!(Lane::Hosts.is_full() && !Lane::Intents.is_full());
        under_way.pop();
        assert!(!Lane::Hosts.is_full());
    }

    #[test]
    fn a_host_that_steps_aside_lets_exactly_one_other_go_ahead() {
        let try_turn = || TurnToAct::wait().now_or_never();
        let mut turns: Vec<TurnToAct> = std::iter::from_fn(try_turn).collect();
        assert_eq!(turns.len(), TURNS_TO_ACT);

        let mut slow = turns.pop().unwrap();
        slow.step_aside();
        let next = try_turn();
        assert!(next.is_some());
        drop(slow);
        assert!(try_turn().is_none(), "its turn was given back once already");
    }
}
