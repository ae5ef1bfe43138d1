//! How many requests each operation costs a BMC. Run it through `hack/bench bmc`.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[path = "../tests/cluster/recordings/client.rs"]
mod client;

use std::{env, fs, path::PathBuf, process::ExitCode};

use rackwright::{
    lab::{
        Bmc, BmcSpec, ServerSpec,
        replay::{Replay, Tree},
    },
    lifecycle::Query,
};

/// Prints one row, with the operations in the order in which a new host meets them. Returns the cost of a poll.
async fn count(name: &str, address: &str, requests: impl Fn() -> usize) -> usize {
    let bmc = client::connect(address);
    let system = bmc.read(&Query::Locate).await.unwrap().system;
    let registered = requests();
    bmc.inventory(&system).await.unwrap();
    let inspected = requests();
    bmc.read(&Query::Identify(system.clone())).await.unwrap();
    let checked = requests();
    bmc.read(&Query::Glance(system)).await.unwrap();
    let poll = requests() - checked;
    println!("| {name} | {registered} | {} | {} | {poll} |", inspected - registered, checked - inspected);
    poll
}

fn recordings() -> Vec<PathBuf> {
    let Some(folder) = env::var_os("REDFISH_RECORDINGS").filter(|folder| !folder.is_empty()) else {
        eprintln!("Only the lab's BMC is counted: set REDFISH_RECORDINGS to a folder of recorded trees.");
        return Vec::new();
    };
    let files = fs::read_dir(&folder).expect("REDFISH_RECORDINGS is a folder").map(|entry| entry.unwrap().path());
    let mut files: Vec<PathBuf> = files.filter(|file| file.extension().is_some_and(|end| end == "json")).collect();
    assert!(!files.is_empty(), "{} has no .json file", folder.display());
    files.sort();
    files
}

#[tokio::main]
async fn main() -> ExitCode {
    let files = recordings();
    println!("| BMC | Register | Inventory | Check before a write | Power poll |\n|---|---|---|---|---|");
    let lab = Bmc::start(BmcSpec::new(vec![ServerSpec::numbered(1)])).await.unwrap();
    let mut polls = vec![count("the lab's", &lab.address(0), || lab.requests().len()).await];
    for file in files {
        let replay = Replay::start(Tree::load(&file).unwrap(), "127.0.0.1:0".parse().unwrap(), None).unwrap();
        let name = file.file_stem().unwrap().to_string_lossy();
        polls.push(count(&name, &replay.address(), || replay.requests().len()).await);
    }
    if polls.iter().all(|poll| *poll == 1) {
        return ExitCode::SUCCESS;
    }
    eprintln!("Missed: a power poll is one request.");
    ExitCode::FAILURE
}
