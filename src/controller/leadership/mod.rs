//! When the hosts are ours: Metal3 has gone, and, if there is an election, we hold our own Lease.
//!
//! A process has one turn at most. Whoever has the hosts afterwards may change any of them, so nothing that it
//! remembers may be used again.

mod election;
mod term;

use std::time::Duration;

pub use election::{Candidate, Election};
pub use term::{Timing, TimingError};
use tokio_util::sync::CancellationToken;

use super::{Metal3Lease, Readiness, Stage};
use crate::gate;

/// A write that is still unanswered then is left to the next leader, as after a crash.
const DRAIN_PATIENCE: Duration = Duration::from_secs(1);

#[derive(PartialEq)]
enum End {
    Stopped,
    Metal3IsBack,
    LeaseLost,
}

pub struct Turn {
    pub metal3: Metal3Lease,
    pub election: Option<Election>,
    pub readiness: Readiness,
}

impl Turn {
    /// Holds the gate open for as long as the hosts are ours, and then cancels `halt`. Unless it is stopped, it ends
    /// when a new process could hope for a turn.
    pub async fn take(self, stop: CancellationToken, halt: CancellationToken) {
        let (Self { mut metal3, mut election, readiness }, halt) = (self, halt.drop_guard());
        if stop.run_until_cancelled(metal3.until_free(&readiness)).await.is_none() {
            return;
        }
        let end = tokio::select! {
            biased;
            () = stop.cancelled() => End::Stopped,
            () = metal3.until_held() => End::Metal3IsBack,
            () = lead(election.as_mut(), &readiness) => End::LeaseLost,
        };
        readiness.waits(Stage::Turn, "stopping");
        if end == End::Stopped {
            let _ = tokio::time::timeout(DRAIN_PATIENCE, gate::drain()).await;
        }
        gate::close();
        drop(halt);
        // Our Lease is left to run meanwhile, or a standby that has yet to hear of Metal3 would take over at once.
        if end == End::Metal3IsBack {
            stop.run_until_cancelled(metal3.until_free(&readiness)).await;
        }
        if let Some(election) = election {
            election.resign().await;
        }
    }
}

/// Ends when the Lease is lost.
async fn lead(election: Option<&mut Election>, readiness: &Readiness) {
    let Some(election) = election else {
        gate::open(None);
        readiness.leads();
        return std::future::pending().await;
    };
    let won = election.win(readiness).await;
    readiness.leads();
    let loss = election.hold(won).await;
    tracing::warn!("no longer leading, as {loss}; starting afresh");
}
