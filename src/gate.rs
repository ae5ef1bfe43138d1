//! Whether this process may change anything. Each write to an API server or a BMC goes through [`guard`], so that no
//! module has to remember a dry run, another operator or our Lease.
//!
//! A gate that is past its deadline holds writes; only a closed one refuses them. It opens at most once in a process's
//! life, so a refusal can never be stored as somebody's failure: that write would be refused too.

use std::{future::poll_fn, ops::Add, pin::pin, sync::LazyLock, task::Poll, time::Duration};

use rustix::time::{ClockId, clock_gettime};
use tokio::sync::watch;

static GATE: LazyLock<Gate> = LazyLock::new(|| Gate::new(State::open(None)));

#[derive(Debug, thiserror::Error)]
#[error("nothing is written in a dry run, while stopping, or while Metal3 or another replica has the hosts")]
pub struct Closed;

/// A monotonic time that, unlike an `Instant`, goes on while the machine is suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment(Duration);

impl Moment {
    pub fn now() -> Self {
        Self(clock_gettime(ClockId::Boottime).try_into().unwrap_or_default())
    }

    /// Zero once it has passed.
    pub fn remaining(self) -> Duration {
        self.0.saturating_sub(Self::now().0)
    }
}

impl Add<Duration> for Moment {
    type Output = Self;

    fn add(self, later: Duration) -> Self {
        Self(self.0.saturating_add(later))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Closed,
    Open { until: Option<Moment>, draining: bool },
}

impl State {
    fn open(until: Option<Moment>) -> Self {
        Self::Open { until, draining: false }
    }

    fn deadline(self) -> Option<Moment> {
        if let Self::Open { until, .. } = self { until } else { None }
    }

    fn lets_go_on(self) -> bool {
        matches!(self, Self::Open { until, .. } if until.is_none_or(|until| Moment::now() < until))
    }

    fn lets_begin(self) -> bool {
        matches!(self, Self::Open { draining: false, .. }) && self.lets_go_on()
    }
}

struct Gate {
    state: watch::Sender<State>,
    /// Has a receiver for each write that has begun.
    in_flight: watch::Sender<()>,
}

impl Gate {
    fn new(state: State) -> Self {
        Self { state: watch::Sender::new(state), in_flight: watch::Sender::new(()) }
    }

    fn state(&self) -> State {
        *self.state.borrow()
    }

    async fn guard<T>(&self, write: impl Future<Output = T>) -> Result<T, Closed> {
        let mut changes = self.state.subscribe();
        let _ = changes.wait_for(|state| *state == State::Closed || state.lets_begin()).await;
        let (_in_flight, mut write) = (self.in_flight.subscribe(), pin!(write));
        while self.state() != State::Closed {
            let step =
                poll_fn(|task| if self.state().lets_go_on() { write.as_mut().poll(task) } else { Poll::Pending });
            tokio::select! {
                done = step => return Ok(done),
                _ = changes.changed() => {}
            }
        }
        Err(Closed)
    }

    fn extend(&self, deadline: Moment) {
        self.state.send_modify(|state| {
            if let State::Open { until, .. } = state {
                *until = Some(deadline);
            }
        });
    }

    async fn drain(&self) {
        self.state.send_modify(|state| {
            if let State::Open { draining, .. } = state {
                *draining = true;
            }
        });
        self.in_flight.closed().await;
    }
}

/// Runs `write`, and looks at the clock each time before it lets it take a step. So a process that was frozen while
/// `write` was connecting, or waiting to try again, does not send it on waking. A closing gate drops it.
pub fn guard<T>(write: impl Future<Output = T>) -> impl Future<Output = Result<T, Closed>> {
    GATE.guard(write)
}

/// Whether this process has the hosts. Its writes may still have to wait for its Lease to be renewed.
pub fn is_open() -> bool {
    GATE.state() != State::Closed
}

/// Whether a write could begin this instant, which also means that no other replica has taken over.
pub fn is_clear() -> bool {
    GATE.state().lets_begin()
}

/// Until when writes may go on. `None` if there is no election, or the gate is closed.
pub fn deadline() -> Option<Moment> {
    GATE.state().deadline()
}

/// Waits until a renewal has moved the deadline past `known`.
pub async fn deadline_after(known: Moment) -> Moment {
    let mut changes = GATE.state.subscribe();
    let moved = changes.wait_for(|state| state.deadline() > Some(known)).await;
    moved.ok().and_then(|state| state.deadline()).unwrap_or(known)
}

pub fn open(until: Option<Moment>) {
    GATE.state.send_replace(State::open(until));
}

/// A closed gate stays closed.
pub fn extend(until: Moment) {
    GATE.extend(until);
}

/// Lets no more writes begin, and waits for those that have.
pub async fn drain() {
    GATE.drain().await;
}

pub fn close() {
    GATE.state.send_replace(State::Closed);
}

pub async fn opened() {
    let _ = GATE.state.subscribe().wait_for(|state| *state != State::Closed).await;
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::FutureExt;
    use tokio::sync::oneshot;

    use super::*;

    const LONG: Duration = Duration::from_secs(3600);

    #[tokio::test]
    async fn a_write_that_has_begun_takes_no_step_past_the_deadline() {
        for renewed in [true, false] {
            let gate = Gate::new(State::open(Some(Moment::now() + LONG)));
            let ((connect, connected), sent) = (oneshot::channel(), Cell::new(false));
            let mut write = pin!(gate.guard(connected.map(|_| sent.set(true))));
            assert!(write.as_mut().now_or_never().is_none());

            gate.extend(Moment::now());
            connect.send(()).unwrap();
            assert!(write.as_mut().now_or_never().is_none() && !sent.get());

            if !renewed {
                gate.state.send_replace(State::Closed);
            }
            gate.extend(Moment::now() + LONG);
            assert_eq!((write.await.is_ok(), sent.get()), (renewed, renewed));
        }
    }

    #[tokio::test]
    async fn draining_waits_for_the_writes_in_flight_and_lets_no_other_begin() {
        let gate = Gate::new(State::open(None));
        let (answer, answered) = oneshot::channel();
        let (mut first, mut drained) = (pin!(gate.guard(answered)), pin!(gate.drain()));
        assert!(first.as_mut().now_or_never().is_none() && drained.as_mut().now_or_never().is_none());
        let mut second = pin!(gate.guard(async {}));
        assert!(second.as_mut().now_or_never().is_none());

        answer.send(()).unwrap();
        assert!(first.await.is_ok() && drained.now_or_never().is_some());
        gate.state.send_replace(State::Closed);
        assert!(second.await.is_err());
    }
}
