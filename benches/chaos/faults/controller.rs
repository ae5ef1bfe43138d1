//! The leader's faults.

use std::time::{Duration, Instant};

use fastrand::Rng;
use rustix::process::Signal;

use super::Trouble;
use crate::{
    deployment::Deployment,
    run::{Run, seconds},
};

/// For a lease to run out, also while the API server restarts, and for a clean stop.
const PATIENCE: Duration = Duration::from_secs(45);

pub fn kinds(replicas: usize) -> &'static [Trouble] {
    const ALL: [Trouble; 3] = [Trouble::Kill, Trouble::CleanStop, Trouble::Freeze];
    if replicas > 1 { &ALL } else { &ALL[..2] }
}

pub async fn misbehave(run: &Run, deployment: &mut Deployment<'_>, mut rng: Rng) {
    for &kind in kinds(run.settings.replicas).iter().cycle() {
        // The pause counts from when there is a leader, so that work gets done.
        await_leader(run, deployment).await;
        deployment.tend_for(run.within_the_chaos(seconds(&mut rng, 5..35))).await;
        let Some(leader) = await_leader(run, deployment).await else { return };
        run.say(format!("{kind:?} replica-{leader}"));
        let struck = match kind {
            Trouble::Freeze => freeze(deployment, leader, seconds(&mut rng, 0..5)).await,
            _ => {
                let signal = if kind == Trouble::Kill { Signal::KILL } else { Signal::TERM };
                deployment.end(leader, signal, PATIENCE, seconds(&mut rng, 0..5)).await
            }
        };
        run.struck(kind, usize::from(struck));
    }
}

/// `None` once the faults are to stop.
async fn await_leader(run: &Run, deployment: &mut Deployment<'_>) -> Option<usize> {
    while run.is_chaotic() {
        match deployment.leader().await {
            None => deployment.tend().await,
            leader => return leader,
        }
    }
    None
}

/// Returns whether another took over meanwhile.
async fn freeze(deployment: &mut Deployment<'_>, leader: usize, linger: Duration) -> bool {
    let (deadline, mut replaced) = (Instant::now() + PATIENCE, false);
    let frozen = deployment.signal(leader, Signal::STOP);
    while frozen && !replaced && Instant::now() < deadline {
        deployment.tend().await;
        replaced = deployment.leader().await.is_some_and(|holder| holder != leader);
    }
    deployment.tend_for(linger).await;
    deployment.signal(leader, Signal::CONT);
    replaced
}
