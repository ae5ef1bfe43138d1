//! A whole fleet's registration, rest and restart. Run it through `hack/bench fleet`; docs/scale.md has the method.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod audit;
mod board;
mod cluster;
mod controller;
mod duplicates;
mod floor;
mod hosts;
mod ironic;
mod lab;
mod process;
mod registration;
mod report;
mod rest;
mod site;

use std::{collections::BTreeMap, path::PathBuf, process::ExitCode, time::Duration};

use clap::{Parser, ValueEnum};
use controller::Controller;
use registration::Cost;
use report::{Report, Target};
use site::Site;

/// The size at which the targets compare us with Ironic, which takes too long for more.
const SMALL: u32 = 100;
const MEDIUM: u32 = 1000;
const LARGE: u32 = 10_000;

#[derive(Parser)]
#[command(name = "hack/bench fleet", bin_name = "hack/bench fleet", about = "Measures a fleet of simulated servers")]
struct Options {
    /// How many hosts; each number gets a fresh API server
    #[arg(value_name = "N", default_values_t = [SMALL, MEDIUM, LARGE])]
    #[arg(value_parser = clap::value_parser!(u32).range(2..=i64::from(hosts::MOST)))]
    sizes: Vec<u32>,
    /// Also time Ironic, for each N up to 100
    #[arg(long)]
    peer: bool,
    /// Run only these phases, and the registration if they need it
    #[arg(long, value_name = "PHASES", value_delimiter = ',')]
    only: Vec<Phase>,
    /// Do not wait for the first baselines, which understates a host's cost
    #[arg(long)]
    quick: bool,
    /// How long to watch the idle fleet
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..))]
    idle: u64,
    /// How long to watch after the restart
    #[arg(long, value_name = "SECONDS", default_value_t = 90)]
    after_restart: u64,
    /// One Secret for all hosts
    #[arg(long)]
    shared_secret: bool,
    /// The floor is the fastest of one run with each of these limits on Kubernetes writes at once
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', default_values_t = [8, 32])]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    floor_writers: Vec<u16>,
    /// The controller to measure [default: the one built with the benchmark]
    #[arg(long, env = "RACKWRIGHT_BINARY", value_name = "FILE", hide_default_value = true)]
    #[arg(default_value = env!("CARGO_BIN_EXE_rackwright"))]
    binary: PathBuf,
    /// Be a child that serves the BMCs of these hosts.
    #[arg(long, hide = true, num_args = 2)]
    serve_bmcs: Vec<u32>,
    /// Cargo adds it.
    #[arg(long = "bench", hide = true)]
    _bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Phase {
    Register,
    Idle,
    Restart,
    Floor,
    Duplicates,
}

impl Options {
    fn wants(&self, phase: Phase) -> bool {
        self.only.is_empty() || self.only.contains(&phase)
    }
}

async fn measure(options: &Options, size: u32, report: &mut Report) -> Cost {
    let mut site = Site::start(&format!("hosts-{size}"), size, options).await;
    let mut controller = Controller::start(&options.binary, &site);
    controller.ready().await;
    let (span, cost) = registration::measure(&mut site, &mut controller, options, report).await;
    if options.wants(Phase::Idle) {
        rest::idle(&mut site, &mut controller, Duration::from_secs(options.idle), report).await;
    }
    if options.wants(Phase::Restart) {
        rest::restart(&mut site, controller, options, report).await;
    } else {
        drop(controller);
    }
    let script = (options.wants(Phase::Floor) && size <= MEDIUM).then(|| floor::Script::of(&mut site, span));
    drop(site);
    if let Some(script) = script {
        floor::measure(&script, span.seconds(), options, report).await;
    }
    if options.peer && size <= SMALL {
        ironic::measure(size, span.seconds(), report).await;
    }
    cost
}

async fn run(options: &Options) -> ExitCode {
    let (mut report, mut costs) = (Report::default(), BTreeMap::new());
    let registers = options.peer
        || [Phase::Register, Phase::Idle, Phase::Restart, Phase::Floor].into_iter().any(|phase| options.wants(phase));
    if registers {
        for &size in &options.sizes {
            costs.insert(size, measure(options, size, &mut report).await);
        }
    }
    if let Some((medium, large)) = costs.get(&MEDIUM).zip(costs.get(&LARGE)) {
        report.goal("Controller CPU", large.cpu / medium.cpu, "×", Target::AtMost(1.3));
        report.goal("Time to `available`", large.time / medium.time, "×", Target::AtMost(1.3));
        report.print(&format!("Cost a host at {LARGE} against {MEDIUM}"));
    }
    let crowd = options.sizes.iter().copied().filter(|size| *size <= MEDIUM).max();
    if let Some(size) = crowd.filter(|_| options.wants(Phase::Duplicates)) {
        duplicates::measure(size, options, &mut report).await;
    }
    report.verdict()
}

fn main() -> ExitCode {
    let options = Options::parse();
    rackwright::lab::install_crypto_provider();
    if let [first, last] = options.serve_bmcs[..] {
        lab::serve(first..=last);
        return ExitCode::SUCCESS;
    }
    tokio::runtime::Runtime::new().unwrap().block_on(run(&options))
}
