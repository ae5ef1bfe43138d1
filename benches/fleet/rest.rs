//! A settled fleet: what it costs to keep, and to take up again after a kill.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::{
    LARGE, Options,
    audit::breakdown,
    controller::Controller,
    hosts,
    lab::Request,
    registration::memory_target,
    report::{Report, Span, Target, figure, note},
    site::Site,
};

/// Requests to one BMC that follow each other more closely than this are one visit.
const VISIT_GAP: SignedDuration = SignedDuration::from_secs(2);
/// Only the hourly readings of firmware and baseline ask an idle server for these.
const HOURLY_PATHS: [&str; 2] = ["/Bios", "/UpdateService"];
/// One a minute, and the tenth by which the controller varies the time between polls.
const POLLS_A_MINUTE: f64 = 1.1;

pub async fn idle(site: &mut Site, controller: &mut Controller, length: Duration, report: &mut Report) {
    note(format_args!("idle for {} s", length.as_secs()));
    let (before, start) = (controller.cpu_seconds(), Timestamp::now());
    tokio::time::sleep(length).await;
    controller.assert_running();
    let (cpu, span) = (controller.cpu_seconds() - before, Span::since(start));

    count_writes(site, span, report);
    let (mut polls, mut hourly, mut hourly_visits, mut hanging) = (0, 0, 0, 0);
    site.lab.requests(span, |requests| {
        for visit in requests.chunk_by(|a, b| b.received.duration_since(a.received) < VISIT_GAP) {
            if hosts::hangs(visit[0].host) {
                hanging += visit.len();
            } else if visit.iter().any(is_hourly) {
                (hourly, hourly_visits) = (hourly + visit.len(), hourly_visits + 1);
            } else {
                polls += visit.len();
            }
        }
    });
    let rate = |count: usize| count as f64 / hosts::healthy(site.size) as f64 / (span.seconds() / 60.0);
    report.goal("BMC requests a healthy host a minute", rate(polls), "", Target::AtMost(POLLS_A_MINUTE));
    let readings = format!("{}, in {} visits an hour", figure(rate(hourly)), figure(rate(hourly_visits) * 60.0));
    report.fact("… and for firmware and baselines", readings);
    report.fact("Requests to hanging BMCs", format_args!("{hanging} of {}", polls + hourly + hanging));
    let target = Target::AtMost(5.0).only_if(site.size <= LARGE);
    report.goal("Controller CPU, of one core", cpu / span.seconds() * 100.0, "%", target);
    report.goal("Peak memory so far", controller.peak_mib(), " MiB", memory_target(site.size));
    report.goal("Memory at the end", controller.resident_mib(), " MiB", Target::None);
    report.print(&format!("{} hosts: idle for {} s", site.size, length.as_secs()));
}

fn is_hourly(request: &Request) -> bool {
    HOURLY_PATHS.iter().any(|path| request.path.contains(path))
}

pub async fn restart(site: &mut Site, old: Controller, options: &Options, report: &mut Report) {
    note("killing the controller");
    drop(old);
    let (start, twin) = (Timestamp::now(), hosts::twin_name(1));
    let mut controller = Controller::start(&options.binary, site);
    site.create_host(&twin, 1).await;
    site.until("the duplicate's error", || controller.assert_running(), |board| board.refused.contains_key(&twin))
        .await;
    let deciding = Span { start, end: site.board.borrow().refused[&twin] }.seconds();
    note(format_args!("deciding after {} s; watching for {} s", figure(deciding), options.after_restart));
    tokio::time::sleep(Duration::from_secs(options.after_restart)).await;
    controller.assert_running();
    let (cpu, span, size) = (controller.cpu_seconds(), Span::since(start), site.size);

    report.goal("A new duplicate shows its error", deciding, " s", Target::AtMost(10.0).only_if(size <= LARGE));
    count_writes(site, span, report);
    report.fact("Kubernetes reads", breakdown(site.audit.calls(span).filter(|call| !call.is_write()), 1));
    let (mut logins, mut all) = (Vec::new(), 0);
    site.lab.requests(span, |requests| {
        all += requests.len();
        logins.extend(requests.iter().filter(|request| request.is_login()).map(|request| request.received));
    });
    logins.sort_unstable();
    let before =
        |time: Timestamp, seconds| logins.partition_point(|at| *at < time + SignedDuration::from_secs(seconds));
    let busiest = logins.iter().enumerate().map(|(index, at)| before(*at, 1) - index).max().unwrap_or(0);
    // Twice the rate of logins spread evenly over one poll, and room for chance in a small fleet.
    let no_burst = Target::AtMost(f64::from(2 * size / 60 + 10));
    report.goal("Most logins in one second", busiest as f64, "", no_burst);
    report.fact("Logins in the first 10 s", format_args!("{} of {}", before(start, 10), logins.len()));
    report.goal("BMC requests a host", all as f64 / f64::from(size), "", Target::None);
    report.goal("Controller CPU", cpu, " s", Target::None);
    report.goal("Peak memory", controller.peak_mib(), " MiB", memory_target(size));
    report.print(&format!("{size} hosts: a restart and the next {} s", options.after_restart));
}

fn count_writes(site: &mut Site, span: Span, report: &mut Report) {
    let calls = site.audit.calls(span);
    let ordinary = calls.clone().filter(|call| call.is_ordinary_write());
    report.goal("Kubernetes writes for healthy hosts", ordinary.clone().count() as f64, "", Target::AtMost(0.0));
    if ordinary.clone().next().is_some() {
        report.fact("… by kind", breakdown(ordinary, 1));
    }
    let hanging = calls.filter(|call| call.is_write() && call.is_for_a_hanging_host());
    report.fact("… and for those with a hanging BMC", breakdown(hanging, 1));
}
