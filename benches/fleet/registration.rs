//! From the creation of the hosts until they are `available`, and on until the work that was put off is done.

use std::time::{Duration, Instant};

use futures::StreamExt;
use jiff::Timestamp;

use crate::{
    LARGE, MEDIUM, Options,
    audit::breakdown,
    board::Board,
    controller::Controller,
    hosts, process,
    report::{Report, Span, Target, figure, note},
    site::Site,
};

/// Longer than the time between two polls of a host, at which work that was put off may be taken up.
const QUIET: f64 = 70.0;
const QUICKLY_QUIET: f64 = 10.0;

/// In seconds a host.
pub struct Cost {
    pub cpu: f64,
    pub time: f64,
}

/// The processor seconds that each party had used at one moment.
pub struct Usage {
    pub at: Timestamp,
    controller: f64,
    others: [(&'static str, f64); 4],
}

impl Usage {
    pub fn of(site: &Site, controller: Option<&Controller>) -> Self {
        Self {
            controller: controller.map_or(0.0, Controller::cpu_seconds),
            others: [
                ("kube-apiserver", process::cpu_seconds(site.cluster.api_server)),
                ("etcd", process::cpu_seconds(site.cluster.etcd)),
                ("lab", site.lab.cpu_seconds()),
                ("benchmark", process::cpu_seconds(std::process::id())),
            ],
            at: Timestamp::now(),
        }
    }

    pub fn of_others_since(&self, before: &Self, size: u32) -> String {
        let each =
            self.others.iter().zip(before.others).map(|((name, now), (_, then))| {
                format!("{name} {} ms", figure((now - then) * 1000.0 / f64::from(size)))
            });
        each.collect::<Vec<_>>().join(", ")
    }
}

pub fn memory_target(size: u32) -> Target {
    Target::AtMost(if size <= MEDIUM { 100.0 } else { 400.0 }).only_if(size <= LARGE)
}

/// Also gives the time until the last healthy host was available.
pub async fn measure(
    site: &mut Site,
    controller: &mut Controller,
    options: &Options,
    report: &mut Report,
) -> (Span, Cost) {
    let (size, count) = (site.size, f64::from(site.size));
    note("creating the hosts");
    let start = Usage::of(site, Some(controller));
    site.create_hosts().count().await;
    let created = Span::since(start.at);
    let timed = Span { start: start.at, end: site.all_available(|| controller.assert_running()).await };
    let available = Usage::of(site, Some(controller));
    note(format_args!("available after {} s; settling", figure(timed.seconds())));
    let settled = settle(site, controller, start.at, options.quick).await;
    let whole = Span { start: start.at, end: settled.at };
    note(format_args!("settled after {} s", figure(whole.seconds())));

    let (healthy, cpu) = (hosts::healthy(size), |usage: &Usage| (usage.controller - start.controller) / count);
    report.fact(&format!("All {healthy} healthy hosts `available`"), format_args!("{} s", figure(timed.seconds())));
    report.fact("… of which creating them", format_args!("{} s", figure(created.seconds())));
    let until = if options.quick { "Settled, with no wait for baselines" } else { "Settled, with first baselines" };
    report.fact(until, format_args!("{} s", figure(whole.seconds())));
    let (unanswered, troubled) = {
        let board = site.board.borrow();
        (board.unanswered.len(), board.troubled.len())
    };
    report.goal("Hanging BMCs whose hosts say so", unanswered as f64, "", Target::AtLeast(count - healthy as f64));
    report.goal("Healthy hosts that ever showed an error", troubled as f64, "", Target::AtMost(0.0));
    report.goal("Controller CPU a host", cpu(&settled) * 1000.0, " ms", Target::AtMost(10.0));
    report.goal("… until `available`", cpu(&available) * 1000.0, " ms", Target::None);
    count_requests(site, timed, whole, report);
    report.goal("Peak memory", controller.peak_mib(), " MiB", memory_target(size));
    report.goal("Memory when settled", controller.resident_mib(), " MiB", Target::None);
    report.fact("Others' CPU a host", settled.of_others_since(&start, size));
    report.fact("… until `available`", available.of_others_since(&start, size));
    report.goal("The lab's peak memory", site.lab.peak_mib(), " MiB", Target::None);
    report.print(&format!("{size} hosts: registration"));
    (timed, Cost { cpu: cpu(&settled), time: timed.seconds() / count })
}

/// Gives the usage just after the last write for a healthy host, so that the wait to be sure of it is not counted.
async fn settle(site: &mut Site, controller: &mut Controller, start: Timestamp, quick: bool) -> Usage {
    let (healthy, began) = (hosts::healthy(site.size), Instant::now());
    if !quick {
        let done = |board: &Board| board.with_baseline.len() == healthy;
        site.until("the first baselines", || controller.assert_running(), done).await;
    }
    let mut usage = Usage::of(site, Some(controller));
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        controller.assert_running();
        let last_write = site.audit.calls(Span::since(start)).rfind(|call| call.is_ordinary_write());
        if last_write.expect("the audit log shows no write by the controller").answered > usage.at {
            usage = Usage::of(site, Some(controller));
        }
        let quiet = Span::since(usage.at).seconds();
        let all_said = site.board.borrow().unanswered.len() + healthy == site.size as usize;
        if quiet >= QUIET || (quick && all_said && quiet >= QUICKLY_QUIET) {
            return usage;
        }
        assert!(began.elapsed() < 2 * site.patience(), "the controller never stopped writing");
    }
}

fn count_requests(site: &mut Site, timed: Span, whole: Span, report: &mut Report) {
    let size = site.size;
    let each = |count: usize| count as f64 / f64::from(size);
    let calls = site.audit.calls(whole);
    let writes = calls.clone().filter(|call| call.is_write());
    let early = writes.clone().filter(|call| timed.contains(call.received));
    report.goal("Kubernetes writes a host", each(writes.clone().count()), "", Target::AtMost(10.0));
    report.fact("… by kind", breakdown(writes, size));
    report.goal("… until `available`", each(early.clone().count()), "", Target::None);
    report.fact("… those by kind", breakdown(early, size));
    report.fact("Kubernetes reads a host", breakdown(calls.filter(|call| !call.is_write()), size));

    let (mut all, mut early) = (0, 0);
    site.lab.requests(whole, |requests| {
        all += requests.len();
        early += requests.iter().filter(|request| timed.contains(request.received)).count();
    });
    report.goal("BMC requests a host", each(all), "", Target::None);
    report.goal("… until `available`", each(early), "", Target::None);
}
