//! Keeps one udhcpc running for each interface, and applies what they learn.
//!
//! Routes of an earlier lease win, so a later one disturbs no connection. That order is a guess: the first port to be
//! answered may be on a storage network. So while the controller is out of reach, each lease in turn is put before all
//! other routes.

use std::{
    fs,
    io::{self, BufRead, BufReader},
    net::{IpAddr, TcpStream},
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::Duration,
};

use url::Url;

use super::{
    lease::{self, Change, Event, Lease},
    plan::words,
};
use crate::{
    agent::{
        Log,
        linux::{RUN_DIRECTORY, program},
    },
    protocol::network::Route,
};

/// Above the metrics of static routes, and the numbers of the kernel's own tables.
const FIRST_RANK: u32 = 1000;
/// Before the rule for the main table.
const RULE: &str = "priority 100";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const RECHECK: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Dhcp {
    state: Arc<Mutex<State>>,
    log: Log,
}

#[derive(Default)]
struct State {
    fixed_dns: Vec<IpAddr>,
    /// By rank, which is the order in which they were first answered.
    clients: Vec<Client>,
    preferred: Option<u32>,
}

struct Client {
    interface: String,
    rank: u32,
    lease: Option<Lease>,
}

impl Dhcp {
    pub fn new(fixed_dns: Vec<IpAddr>, log: &Log) -> Self {
        let dhcp = Self { state: Arc::new(Mutex::new(State { fixed_dns, ..State::default() })), log: log.clone() };
        dhcp.write_resolv_conf(&dhcp.lock());
        if let Err(error) = write_hook() {
            log.say(format!("cannot write the DHCP hook: {error}"));
        }
        dhcp
    }

    pub fn start(&self, interface: String, routes: Vec<Route>) {
        self.log.say(format!("asking for an address on {interface}"));
        let this = self.clone();
        thread::spawn(move || {
            loop {
                let reason = this.run_client(&interface, &routes).unwrap_or_else(|error| error.to_string());
                this.log.say(format!("udhcpc on {interface} stopped and will be started again: {reason}"));
                thread::sleep(Duration::from_secs(10));
            }
        });
    }

    pub fn hostname(&self) -> Option<String> {
        self.lock().leases().iter().find_map(|lease| lease.hostname.clone())
    }

    pub fn keep_in_reach(&self, controller: &Url) -> ! {
        let answers = || {
            let addresses = controller.socket_addrs(|| None).unwrap_or_default();
            addresses.iter().any(|address| TcpStream::connect_timeout(address, CONNECT_TIMEOUT).is_ok())
        };
        loop {
            thread::sleep(Duration::from_secs(1));
            if self.lock().leases().len() < 2 {
                continue;
            }
            // Twice, so that one lost packet does not move a working connection.
            if answers() || answers() {
                thread::sleep(RECHECK);
            } else {
                self.prefer_next();
            }
        }
    }

    fn run_client(&self, interface: &str, routes: &[Route]) -> io::Result<String> {
        let mut child = Command::new("udhcpc")
            .args(["-f", "-i", interface, "-s", &hook_path(), "-t", "5", "-T", "2", "-A", "2"])
            .args(["-O", "staticroutes", "-O", "search", "-O", "mtu"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut fields = BufReader::new(output).split(0).map_while(Result::ok);
        let text = |field: Vec<u8>| String::from_utf8_lossy(&field).into_owned();
        while let Ok(event) = Event::try_from(fields.by_ref().take(lease::FIELDS).map(text).collect::<Vec<_>>()) {
            match lease::change(&event) {
                Some(Change::Bound(mut lease)) => {
                    lease.routes.extend(routes);
                    self.apply(interface, Some(lease));
                }
                Some(Change::Lost) => self.apply(interface, None),
                None => {}
            }
        }
        Ok(child.wait()?.to_string())
    }

    fn apply(&self, interface: &str, lease: Option<Lease>) {
        let mut state = self.lock();
        if lease.is_some() && state.clients.iter().all(|client| client.interface != interface) {
            let rank = state.clients.last().map_or(FIRST_RANK, |last| last.rank + 1);
            state.clients.push(Client { interface: interface.to_owned(), rank, lease: None });
        }
        let client = state.clients.iter_mut().find(|client| client.interface == interface);
        let Some(client) = client else { return };
        let old = std::mem::replace(&mut client.lease, lease);
        let commands = |lease: &Option<Lease>| lease.as_ref().map(|lease| lease.commands(interface, client.rank));
        // A renewal, even one with other name servers, must not disturb a transfer.
        if commands(&old) != commands(&client.lease) {
            if let Some(old) = old {
                self.log.say(format!("the lease of {} on {interface} has ended or changed", old.address));
                self.ip(&words(&format!("route flush table {}", client.rank)));
                self.ip(&words(&format!("address delete {} dev {interface}", old.address)));
            }
            if let Some(lease) = &client.lease {
                lease.commands(interface, client.rank).iter().for_each(|command| self.ip(command));
                self.log.say(format!("DHCP gave {interface} the address {}", lease.address));
            }
        }
        self.write_resolv_conf(&state);
    }

    fn prefer_next(&self) {
        let mut state = self.lock();
        if state.preferred.is_some() {
            self.ip(&words(&format!("rule delete {RULE}")));
        }
        state.preferred = state.next_to_prefer();
        if let Some(rank) = state.preferred {
            self.ip(&words(&format!("rule add {RULE} table {rank}")));
        }
        self.write_resolv_conf(&state);
    }

    fn write_resolv_conf(&self, state: &State) {
        let text = lease::resolv_conf(&state.fixed_dns, &state.leases());
        let written = fs::create_dir_all("/etc")
            .and_then(|()| fs::write("/etc/resolv.conf.new", text))
            .and_then(|()| fs::rename("/etc/resolv.conf.new", "/etc/resolv.conf"));
        if let Err(error) = written {
            self.log.say(format!("cannot write /etc/resolv.conf: {error}"));
        }
    }

    fn ip(&self, arguments: &[String]) {
        if let Err(error) = program::run("ip", arguments) {
            self.log.say(format!("cannot do \"{}\": {error}", arguments.join(" ")));
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// The preferred one first.
    fn leases(&self) -> Vec<&Lease> {
        let mut clients: Vec<&Client> = self.clients.iter().collect();
        clients.sort_by_key(|client| Some(client.rank) != self.preferred);
        clients.iter().filter_map(|client| client.lease.as_ref()).collect()
    }

    /// After the last lease comes none, which gives static routes their turn.
    fn next_to_prefer(&self) -> Option<u32> {
        let bound = self.clients.iter().filter(|client| client.lease.is_some());
        bound.map(|client| client.rank).find(|rank| Some(*rank) > self.preferred)
    }
}

fn hook_path() -> String {
    format!("{RUN_DIRECTORY}/dhcp-hook")
}

fn write_hook() -> io::Result<()> {
    fs::create_dir_all(RUN_DIRECTORY)?;
    fs::write(hook_path(), lease::HOOK)?;
    fs::set_permissions(hook_path(), fs::Permissions::from_mode(0o755))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_lease_gets_its_turn_and_then_none_does() {
        let client = |rank, address: &str| {
            let mut event = Event::default();
            (event[0], event[1]) = ("bound".into(), address.into());
            let lease = if let Some(Change::Bound(lease)) = lease::change(&event) { Some(lease) } else { None };
            Client { interface: String::new(), rank, lease }
        };
        let clients = vec![client(1000, "192.0.2.1"), client(1001, ""), client(1002, "192.0.2.3")];
        let mut state = State { clients, ..State::default() };
        for (rank, first) in [(Some(1000), "192.0.2.1/24"), (Some(1002), "192.0.2.3/24"), (None, "192.0.2.1/24")] {
            state.preferred = state.next_to_prefer();
            assert_eq!((state.preferred, &*state.leases()[0].address.to_string()), (rank, first));
        }
    }
}
