//! How long a disk image takes to reach a disk, beside curl and qemu-img. Run it through `hack/bench image`.
//!
//! The baseline downloads to a file and converts that to a sparse raw file. It checks no checksum, and its result is
//! still in the page cache; "synced" adds the time to flush it. Rackwright's time is a user's, from setting
//! `spec.image` until the host shows the write complete. It includes the checksum, cleaning, TLS, the config drive,
//! syncing and reading all back. The origin, the API server, the controller and the agent
//! share this machine's processors and the disk under `TMPDIR`, which needs 8 GiB free. `ROUNDS` sets how often
//! each is timed.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod rack;
mod sample;
#[allow(dead_code, unused_imports, reason = "the tests use more of it")]
#[path = "../../tests/cluster/support/mod.rs"]
mod support;
mod usage;

use std::{
    env,
    fs::{self, File},
    io,
    num::NonZeroUsize,
    process::{Command, ExitCode},
    time::Instant,
};

use rack::Rack;
use sample::Sample;
use support::{World, disk::run};

const DEFAULT_ROUNDS: usize = 5;
const DISK_MIB: u64 = 8192;
const DATA_MIB: u64 = 1536;
const CROWD: usize = 20;
/// The crowd's image is this many times smaller, as all its disks are on one.
const CROWD_SCALE: u64 = 12;

#[derive(Clone, Copy)]
struct Timing {
    seconds: f64,
    /// Of the origin and of all that works on the image, but not of the API server or the kernel's own threads.
    cpu_seconds: f64,
}

struct Round {
    plain: Timing,
    synced: Timing,
    cold: Timing,
    warm: Timing,
    agent_mib: f64,
    controller_mib: f64,
}

/// Every timing starts with nothing left to write, and with the origin's file in memory.
fn settle(sample: &Sample) {
    let file = File::open(&sample.path).unwrap();
    rustix::fs::syncfs(&file).unwrap();
    io::copy(&mut io::BufReader::with_capacity(1 << 20, file), &mut io::sink()).unwrap();
}

/// Plain, and synced.
fn baseline(world: &World, sample: &Sample) -> [Timing; 2] {
    let [download, target] = ["download", "target"].map(|name| world.dir.path().join(name));
    settle(sample);
    let cpu_seconds = || usage::cpu_seconds(std::process::id());
    let (cpu_before, start) = (cpu_seconds(), Instant::now());
    let so_far = || Timing { seconds: start.elapsed().as_secs_f64(), cpu_seconds: cpu_seconds() - cpu_before };
    run(
        Command::new("curl").args(["-fsS", "--noproxy", "*", "-o"]).arg(&download).arg(world.files.url(&sample.name)),
        "",
    );
    run(Command::new("qemu-img").args(["convert", "-fqcow2", "-Oraw"]).arg(&download).arg(&target), "");
    let plain = so_far();
    File::open(&target).unwrap().sync_all().unwrap();
    let synced = so_far();
    [download, target].into_iter().for_each(|file| fs::remove_file(file).unwrap());
    [plain, synced]
}

async fn round(world: &mut World, sample: &Sample, reference: &Sample) -> Round {
    let [plain, synced] = baseline(world, sample);
    let fetches_before = world.files.fetches();
    let mut rack = Rack::start(world, 2).await;
    let cold = rack.provision(1, sample, reference).await;
    let warm = rack.provision(1, sample, reference).await;
    let (agent_mib, controller_mib) = (rack.lab_peak_mib(), rack.controller_peak_mib());
    drop(rack);
    assert_eq!(world.files.fetches() - fetches_before, 1, "the cache was not cold once and warm once");
    let seconds = [plain, synced, cold, warm].map(|timing| timing.seconds);
    eprintln!("{}: baseline, synced, cold and warm took {seconds:.1?} s", sample.name);
    Round { plain, synced, cold, warm, agent_mib, controller_mib }
}

/// The least, the median and the most.
fn summary(values: impl IntoIterator<Item = f64>) -> [f64; 3] {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    [0, values.len() / 2, values.len() - 1].map(|index| values[index])
}

struct Goal {
    what: String,
    measured: String,
    target: String,
    met: bool,
}

impl Goal {
    fn speed(what: String, baseline_seconds: f64, seconds: f64, least: f64) -> Self {
        let speed = baseline_seconds / seconds;
        Self { what, measured: format!("{speed:.2}×"), target: format!("{least}× or more"), met: speed >= least }
    }

    fn memory(what: &str, peaks: impl IntoIterator<Item = f64>, limit: f64) -> Self {
        let [.., mib] = summary(peaks);
        Self {
            what: what.into(),
            measured: format!("{mib:.0} MiB"),
            target: format!("under {limit} MiB"),
            met: mib < limit,
        }
    }
}

/// Prints a row for each way of writing, and gives the goals that follow from them.
fn report_times(image: &str, rounds: &[Round]) -> Vec<Goal> {
    let row = |way: &str, timing: fn(&Round) -> Timing| {
        let [least, median, most] = summary(rounds.iter().map(|round| timing(round).seconds));
        let [_, cpu, _] = summary(rounds.iter().map(|round| timing(round).cpu_seconds));
        println!("| {image} | {way} | {median:.1} s | {least:.1} to {most:.1} s | {cpu:.1} s |");
        median
    };
    let baseline = row("baseline: curl, qemu-img convert", |round| round.plain);
    row("baseline, synced", |round| round.synced);
    let cold = row("Rackwright, cold cache", |round| round.cold);
    let warm = row("Rackwright, warm cache", |round| round.warm);
    let goal = |cache, seconds, least| {
        Goal::speed(format!("{image}, {cache}: speed against the baseline"), baseline, seconds, least)
    };
    vec![goal("cold", cold, 1.0), goal("warm", warm, 2.0)]
}

async fn crowd(world: &mut World) -> [Goal; 2] {
    let (disk_mib, data_mib) = (DISK_MIB / CROWD_SCALE, DATA_MIB / CROWD_SCALE);
    let sample = Sample::qcow2(world.dir.path(), "small.qcow2", disk_mib, data_mib);
    let mut rack = Rack::start(world, CROWD).await;
    let Timing { seconds, cpu_seconds } = rack.provision(CROWD, &sample, &sample).await;
    let peak = rack.controller_peak_mib();
    drop(rack);
    println!(
        "| qcow2 with {data_mib} MiB of data | Rackwright, cold cache, {CROWD} hosts at once | {seconds:.1} s | one run \
         | {cpu_seconds:.1} s |"
    );
    let fetches = world.files.fetches_of(&sample.name);
    let what = format!("{CROWD} hosts: fetches from the origin");
    [
        Goal { what, measured: fetches.to_string(), target: "1".into(), met: fetches == 1 },
        Goal::memory(&format!("{CROWD} hosts: the controller's peak memory"), [peak], 100.0),
    ]
}

#[tokio::main]
async fn main() -> ExitCode {
    let round_count =
        env::var("ROUNDS").map_or(DEFAULT_ROUNDS, |text| text.parse::<NonZeroUsize>().expect("ROUNDS").get());
    let mut world = World::stopped().await;
    world.spoiled = true;
    let plain = Sample::qcow2(world.dir.path(), "plain.qcow2", DISK_MIB, DATA_MIB);
    let compressed = plain.compressed("compressed.qcow2");
    let (mut of_plain, mut of_compressed) = (Vec::new(), Vec::new());
    for _ in 0..round_count {
        of_plain.push(round(&mut world, &plain, &plain).await);
        of_compressed.push(round(&mut world, &compressed, &plain).await);
    }

    println!(
        "A disk of {DISK_MIB} MiB with {DATA_MIB} MiB of data: {} MiB as qcow2, {} MiB compressed. Rounds: {round_count}, \
         processors: {}.\n",
        plain.mib(),
        compressed.mib(),
        std::thread::available_parallelism().unwrap()
    );
    println!("| Image | Written by | Median | Range | Processor time |\n|---|---|---|---|---|");
    let mut goals = report_times("qcow2", &of_plain);
    goals.extend(report_times("compressed qcow2", &of_compressed));
    let rounds = || of_plain.iter().chain(&of_compressed);
    goals.push(Goal::memory("The agent's peak memory, with the lab's", rounds().map(|round| round.agent_mib), 64.0));
    goals.push(Goal::memory("The controller's peak memory", rounds().map(|round| round.controller_mib), 100.0));
    goals.extend(crowd(&mut world).await);

    println!("\n| Goal | Measured | Target | |\n|---|---|---|---|");
    for Goal { what, measured, target, met } in &goals {
        println!("| {what} | {measured} | {target} | {} |", if *met { "met" } else { "missed" });
    }
    if goals.iter().all(|goal| goal.met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
