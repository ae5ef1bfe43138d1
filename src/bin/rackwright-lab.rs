//! Runs simulated servers with Redfish BMCs until it is told to stop.

use std::{error::Error, io::Write, net::SocketAddr, path::PathBuf, process::ExitCode, time::Duration};

use clap::{Parser, builder::BoolishValueParser};
use rackwright::lab::{
    Authority, Fleet, FleetSpec, QemuSpec, Route, Switch,
    replay::{Replay, Tree},
    stand_in_ramdisk,
};
use tokio::signal::unix::{SignalKind, signal};

/// Simulated servers on loopback, each with a Redfish BMC whose credentials are admin/password
#[derive(Parser)]
#[command(name = "rackwright-lab", version)]
struct Arguments {
    /// How many servers to start
    #[arg(long, env = "RACKWRIGHT_LAB_SERVERS", value_name = "N", required_unless_present = "replay")]
    servers: Option<u32>,
    /// Instead, start one BMC that serves this recorded Redfish tree, a JSON object from URI to body
    #[arg(long, env = "RACKWRIGHT_LAB_REPLAY", value_name = "FILE")]
    #[arg(conflicts_with_all = ["servers", "power_delay_ms", "files", "qemu", "write_ramdisk"])]
    replay: Option<PathBuf>,
    /// Loopback address of the first BMC. The others take the next ports, or any free ones if the port is 0
    #[arg(long, env = "RACKWRIGHT_LAB_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Serve HTTPS, with a certificate that no client trusts
    #[arg(long, env = "RACKWRIGHT_LAB_TLS", value_parser = BoolishValueParser::new())]
    tls: bool,
    /// How long a change of power takes
    #[arg(long, env = "RACKWRIGHT_LAB_POWER_DELAY_MS", value_name = "MS", default_value_t = 200)]
    power_delay_ms: u64,
    /// Also serve the files in this directory over HTTP
    #[arg(long, env = "RACKWRIGHT_LAB_FILES", value_name = "DIR")]
    files: Option<PathBuf>,
    /// Back every server with QEMU, keeping disks and logs in this directory
    #[arg(long, env = "RACKWRIGHT_LAB_QEMU", value_name = "DIR")]
    qemu: Option<PathBuf>,
    /// The memory of each QEMU server [default: 512]
    #[arg(long, env = "RACKWRIGHT_LAB_MEMORY_MIB", value_name = "MIB", requires = "qemu")]
    memory_mib: Option<u32>,
    /// The size of each QEMU server's disk, if it has none yet [default: 1024]
    #[arg(long, env = "RACKWRIGHT_LAB_DISK_MIB", value_name = "MIB", requires = "qemu")]
    disk_mib: Option<u64>,
    /// Let QEMU servers and their BMCs reach a loopback port, as in 10.0.2.100:8443=127.0.0.1:8443. May be repeated
    #[arg(long, env = "RACKWRIGHT_LAB_ROUTE", value_name = "SEEN=REAL", value_delimiter = ',', requires = "qemu")]
    route: Vec<Route>,
    /// First write a stand-in for the agent's ramdisk, which only simulated servers can boot, to this directory
    #[arg(long, env = "RACKWRIGHT_LAB_WRITE_RAMDISK", value_name = "DIR")]
    write_ramdisk: Option<PathBuf>,
}

#[tokio::main]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    match run(Arguments::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("rackwright-lab: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn run(arguments: Arguments) -> Result<(), Box<dyn Error>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let (replay, fleet);
    if let Some(file) = &arguments.replay {
        let ip = arguments.listen.ip().to_string();
        let tls = arguments.tls.then(|| Authority::new()?.issue(&[&ip, "localhost"])).transpose()?;
        replay = Replay::start(Tree::load(file)?, arguments.listen, tls)?;
        writeln!(std::io::stdout(), "replay\t{}\nready", replay.address())?;
    } else {
        fleet = start_fleet(arguments).await?;
        writeln!(std::io::stdout(), "{fleet}ready")?;
    }
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

async fn start_fleet(arguments: Arguments) -> rackwright::lab::Result<Fleet> {
    let Arguments { listen, tls, files, qemu, memory_mib, disk_mib, route, write_ramdisk, .. } = arguments;
    let (servers, power_delay) =
        (arguments.servers.unwrap_or_default(), Duration::from_millis(arguments.power_delay_ms));
    let qemu = qemu.map(QemuSpec::new).map(|default| QemuSpec {
        memory_mib: memory_mib.unwrap_or(default.memory_mib),
        disk_mib: disk_mib.unwrap_or(default.disk_mib),
        routes: route,
        switch: Some(Switch { name: "lab-switch".into(), vlan: 100 }),
        ..default
    });
    if let Some(dir) = write_ramdisk {
        stand_in_ramdisk(&dir)?;
    }
    Fleet::start(FleetSpec { servers, listen, tls, power_delay, files, qemu }).await
}
