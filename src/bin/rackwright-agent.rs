//! What the ramdisk runs.

use std::{error::Error, process::ExitCode, sync::Arc};

use clap::Parser;
use rackwright::agent::{self, Log, linux};

/// Inspects, cleans and installs the server that it runs on, as the controller orders. The ramdisk starts it, and the
/// boot media gives it its settings
#[derive(Parser)]
#[command(name = "rackwright-agent", version)]
struct Arguments {}

fn main() -> ExitCode {
    let Arguments {} = Arguments::parse();
    let log = Log::echoing();
    let Err(error) = run(&log);
    log.say(error.to_string());
    ExitCode::FAILURE
}

fn run(log: &Log) -> Result<std::convert::Infallible, Box<dyn Error>> {
    let config = linux::read_config()?;
    log.say(format!("version {} is looking for NICs and disks", env!("CARGO_PKG_VERSION")));
    let server = Arc::new(linux::Linux::start(&config, log));
    // A worker for each of a server's hundreds of processors would only cost memory.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let dismissal = runtime.block_on(agent::run(&config, server, log.clone()));
    // A disk that hangs must not keep the reason off the console.
    runtime.shutdown_background();
    Err(dismissal.into())
}
