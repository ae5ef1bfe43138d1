//! How soon a new duplicate shows its error while a fleet registers. Duplicates add load, so this has its own runs.

use std::{cell::Cell, time::Duration};

use futures::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use tokio::time::{MissedTickBehavior, interval};

use crate::{
    MEDIUM, Options,
    board::Board,
    controller::Controller,
    hosts,
    report::{Report, Span, Target, figure, note},
    site::Site,
};

const SAMPLES: usize = 100;
const FIRST_PACE: Duration = Duration::from_millis(100);

pub async fn measure(size: u32, options: &Options, report: &mut Report) {
    let (mut waits, mut pace, mut rounds) = (Vec::new(), FIRST_PACE, 0);
    while waits.len() < SAMPLES {
        let (samples, registration) = round(size, pace, options).await;
        waits.extend(samples);
        rounds += 1;
        // With a fifth to spare, the next round should be the last.
        pace = pace.min(Duration::from_secs_f64(registration.seconds() / (1.2 * SAMPLES as f64)));
    }
    waits.sort_by(f64::total_cmp);
    let percentile = |share: usize| waits[(waits.len() * share).div_ceil(100) - 1];
    report.goal("Error shown, 99th percentile", percentile(99), " s", Target::AtMost(1.0).only_if(size == MEDIUM));
    report.fact("Median, slowest", format_args!("{} s, {} s", figure(percentile(50)), figure(percentile(100))));
    report.fact("Duplicates, registrations", format_args!("{}, {rounds}", waits.len()));
    report.print(&format!("A new duplicate while {size} hosts register"));
}

/// Gives each duplicate's wait in seconds.
async fn round(size: u32, pace: Duration, options: &Options) -> (Vec<f64>, Span) {
    let site = Site::start("duplicates", size, options).await;
    let mut controller = Controller::start(&options.binary, &site);
    controller.ready().await;
    note(format_args!("creating the hosts, and a duplicate every {} ms", pace.as_millis()));
    let (start, created) = (Timestamp::now(), Cell::new(0));
    let register = async {
        site.create_hosts().for_each(async |(n, _)| created.set(n)).await;
        site.all_available(|| controller.assert_running()).await
    };
    let (end, twins) = duplicate_during(register, &site, &created, pace).await;
    let all_refused = |board: &Board| board.refused.len() == twins.len();
    site.until("every duplicate's error", || controller.assert_running(), all_refused).await;
    let board = site.board.borrow();
    let waits = twins.iter().map(|(name, start)| Span { start: *start, end: board.refused[name] }.seconds());
    (waits.collect(), Span { start, end })
}

/// Keeps its pace however slow the answers are, or the slow moments would have too few samples.
async fn duplicate_during<T>(
    work: impl Future<Output = T>,
    site: &Site,
    created: &Cell<u32>,
    pace: Duration,
) -> (T, Vec<(String, Timestamp)>) {
    let (mut work, mut ticks) = (std::pin::pin!(work), interval(pace));
    ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
    let (mut twins, mut creations, mut random) = (Vec::new(), FuturesUnordered::new(), fastrand::Rng::with_seed(1));
    let result = loop {
        tokio::select! {
            result = &mut work => break result,
            Some(_) = creations.next() => {}
            _ = ticks.tick() => if created.get() > 0 {
                let (name, original) = (hosts::twin_name(twins.len().try_into().unwrap()), random.u32(1..=created.get()));
                twins.push((name.clone(), Timestamp::now()));
                creations.push(async move { site.create_host(&name, original).await });
            }
        }
    };
    creations.count().await;
    (result, twins)
}
