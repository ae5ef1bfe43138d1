//! The real `decide`, stored hosts and fleet, among modelled users, storage and servers. See docs/simulation.md.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod controller;
mod executor;
mod faults;
mod history;
mod mutants;
mod pass;
mod promises;
mod rack;
mod rivals;
mod run;
mod settled;
mod storage;
mod store;
mod users;
mod worker;
mod world;

use std::collections::BTreeMap;

use run::Run;

const USUAL_STEPS: u64 = 12_000;
/// Any change to the source gives other runs, so a short sweep goes on for this long if it has missed something.
const STEPS_TO_REACH_ALL: u64 = 100_000;
const LINES_SHOWN: usize = 150;
/// Runs that never came to one of these would keep the promises too easily.
const MUST_BE_REACHED: [&str; 21] = [
    "provisioned from an ISO",
    "provisioned from a disk",
    "deprovisioned",
    "conflict",
    "wrong machine",
    "erasure",
    "reboot",
    "deletion",
    "takeover",
    "rest after a start",
    "queued newcomer",
    "late write of an old leader",
    "stale write",
    "relist",
    "lost answer of the API server",
    "lost answer of a BMC",
    "outage",
    "swap",
    "crash after a stored write",
    "crash after a BMC write",
    "crash after an order",
];

fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

fn assert_sound(run: &Run, lines: usize) {
    if let Some(failure) = &run.failure {
        let (seed, trail) = (run.seed, run.trail[run.trail.len().saturating_sub(lines)..].join("\n"));
        panic!("{trail}\n\nseed {seed}: {failure}\nFor the whole trail: hack/simulate --seed {seed}");
    }
}

#[test]
fn the_promises_hold_and_all_settles() {
    if let Some(seed) = setting("SIMULATION_SEED") {
        let run = Run::of(seed);
        println!("{}", run.trail.join("\n"));
        return assert_sound(&run, 0);
    }
    let (first, wanted) = (setting("SIMULATION_FIRST_SEED"), setting("SIMULATION_STEPS").unwrap_or(USUAL_STEPS));
    let (mut runs, mut steps, mut reached) = (0, 0, BTreeMap::<&str, u64>::new());
    let mut missed = MUST_BE_REACHED.to_vec();
    while steps < wanted || (!missed.is_empty() && steps < STEPS_TO_REACH_ALL) {
        let run = Run::of(first.unwrap_or_default().wrapping_add(runs));
        assert_sound(&run, LINES_SHOWN);
        (runs, steps) = (runs + 1, steps + run.steps);
        run.reached.iter().for_each(|(what, times)| *reached.entry(what).or_default() += times);
        missed.retain(|what| !reached.contains_key(what));
    }
    println!("{steps} steps in {runs} runs reached {reached:#?}");
    assert!(missed.is_empty(), "no run reached {missed:?}");
}

#[test]
fn a_seed_always_gives_the_same_run() {
    assert_eq!(Run::of(1).trail, Run::of(1).trail);
}
