//! Sets the ramdisk's network up, and goes on doing so as ports appear and get a carrier. Nothing here gives up.

mod dhcp;
mod lease;
mod plan;

use std::{
    fs, io,
    net::IpAddr,
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use self::{dhcp::Dhcp, plan::Step};
use super::{
    ports::{self, Port},
    program,
    root::Root,
};
use crate::{
    agent::Log,
    protocol::{BootConfig, network::NetworkData},
};

const POLL: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(5);
/// How long a port may take to appear or get a carrier before that is worth a line.
const GRACE: Duration = Duration::from_secs(20);
const REVERSE_DNS_TIMEOUT: Duration = Duration::from_secs(5);
/// Ports on one subnet each answer for their own address only, and a port that loses its carrier loses its routes.
const SYSCTLS: [(&str, &str); 5] = [
    ("ipv4/conf/all/arp_ignore", "1"),
    ("ipv4/conf/all/arp_announce", "2"),
    ("ipv4/conf/all/promote_secondaries", "1"),
    ("ipv4/conf/all/ignore_routes_with_linkdown", "1"),
    ("ipv6/conf/all/ignore_routes_with_linkdown", "1"),
];

pub struct Network {
    dhcp: Dhcp,
}

struct Keeper {
    root: Root,
    data: Option<NetworkData>,
    dhcp: Dhcp,
    log: Log,
    done: Vec<Step>,
    /// With the time of the last try.
    failed: Vec<(Step, Instant)>,
}

impl Network {
    pub fn start(root: &Root, config: &BootConfig, log: &Log) -> Self {
        let data = config.network.clone();
        let dhcp = Dhcp::new(data.as_ref(), log);
        let keeper =
            Keeper { root: root.clone(), data, dhcp: dhcp.clone(), log: log.clone(), done: vec![], failed: vec![] };
        thread::spawn(move || keeper.run());
        let (watcher, controller) = (dhcp.clone(), Vec::from_iter(config.urls().filter_map(|url| url.parse().ok())));
        thread::spawn(move || watcher.keep_in_reach(&controller));
        Self { dhcp }
    }

    /// From DHCP, else the name of the first of `addresses` that has one, else empty.
    pub fn hostname(&self, addresses: impl Iterator<Item = IpAddr>) -> String {
        self.dhcp.hostname().or_else(|| reverse_dns(addresses)).unwrap_or_default()
    }
}

fn reverse_dns(addresses: impl Iterator<Item = IpAddr>) -> Option<String> {
    let deadline = Instant::now() + REVERSE_DNS_TIMEOUT;
    // The resolver cannot be interrupted, so each lookup has a thread that is left to end by itself.
    let look_up = |address| {
        let (sender, answer) = mpsc::channel();
        thread::spawn(move || sender.send(dns_lookup::lookup_addr(&address)).is_ok());
        answer
    };
    let answers: Vec<_> = addresses.map(look_up).collect();
    answers.iter().find_map(|answer| {
        lease::hostname(&answer.recv_timeout(deadline.saturating_duration_since(Instant::now())).ok()?.ok()?)
    })
}

impl Keeper {
    fn run(mut self) -> ! {
        for error in SYSCTLS.iter().filter_map(|(name, value)| self.sysctl(name, value).err()) {
            self.log.say(format!("cannot prepare the network: {error}"));
        }
        let start = Instant::now();
        let mut said = None;
        loop {
            let ports = ports::list(&self.root);
            for step in plan::plan(self.data.as_ref(), &ports) {
                self.take(step);
            }
            let trouble = trouble(self.data.as_ref(), &ports).filter(|_| start.elapsed() > GRACE);
            if trouble != said {
                trouble.iter().for_each(|line| self.log.say(line));
                said = trouble;
            }
            thread::sleep(POLL);
        }
    }

    fn take(&mut self, step: Step) {
        let failure = self.failed.iter().position(|(failed, _)| *failed == step);
        let too_soon = failure.and_then(|index| self.failed.get(index)).is_some_and(|(_, at)| at.elapsed() < RETRY);
        if too_soon || self.done.contains(&step) {
            return;
        }
        let first_try = failure.map(|index| self.failed.swap_remove(index)).is_none();
        match self.perform(&step) {
            Ok(()) => self.done.push(step),
            Err(error) => {
                if first_try {
                    self.log.say(format!("cannot set the network up, and will try again: {error}"));
                }
                self.failed.push((step, Instant::now()));
            }
        }
    }

    fn perform(&self, step: &Step) -> io::Result<()> {
        match step {
            Step::Ip(arguments) => match program::run("ip", arguments) {
                Ok(_) => Ok(()),
                Err(error) => Err(io::Error::other(format!("{}: {error}", arguments.join(" ")))),
            },
            Step::Slaac { interface, on } => {
                self.sysctl(&format!("ipv6/conf/{interface}/accept_ra"), if *on { "1" } else { "0" })
            }
            Step::NoDefaultRouter { interface } => self.sysctl(&format!("ipv6/conf/{interface}/accept_ra_defrtr"), "0"),
            Step::Dhcp(asking) => {
                self.dhcp.start(asking.clone());
                Ok(())
            }
        }
    }

    fn sysctl(&self, name: &str, value: &str) -> io::Result<()> {
        let written = fs::write(self.root.at("proc/sys/net").at(name).path(), value);
        written.map_err(|error| io::Error::other(format!("{name}: {error}")))
    }
}

/// Why there may be no network, for whoever watches the console.
fn trouble(data: Option<&NetworkData>, ports: &[Port]) -> Option<String> {
    let describe = |port: &Port| Some(format!("{} ({})", port.mac?, port.name));
    let present = ports.iter().filter_map(describe).collect::<Vec<_>>().join(", ");
    let missing = data.map(|data| plan::missing(data, ports)).unwrap_or_default().join(", ");
    if ports.is_empty() {
        Some("found no NIC; the ramdisk may lack its driver or firmware".to_owned())
    } else if !missing.is_empty() {
        Some(format!("the network data names {missing}, but this server has only {present}"))
    } else {
        ports.iter().all(|port| !port.carrier).then(|| format!("no NIC has a carrier; check the cables of {present}"))
    }
}
