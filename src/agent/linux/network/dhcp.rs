//! Keeps a DHCP client running for each interface and family, and applies what they learn.
//!
//! Routes of an earlier lease win, so a later one disturbs no connection. That order is a guess: the first port to be
//! answered may be on a storage network. So while the controller is out of reach, each lease in turn is put before all
//! other routes.

use std::{
    collections::BTreeMap,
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
    plan::{Asking, words},
};
use crate::{
    agent::{
        Log,
        linux::{RUN_DIRECTORY, program},
    },
    protocol::network::{Family, NetworkData},
};

/// Above the metrics of static routes, and the numbers of the kernel's own tables.
const FIRST_RANK: u32 = 1000;
/// Before the rule for the main table.
const RULE: &str = "priority 100";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
const RESTART: Duration = Duration::from_secs(10);
/// dhclient ends at once on a port whose link-local address is not yet known to be its own.
const ADDRESS_CHECK: Duration = Duration::from_secs(3);
const RECHECK: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Dhcp {
    state: Arc<Mutex<State>>,
    log: Log,
}

#[derive(Default)]
struct State {
    fixed_dns: Vec<IpAddr>,
    fixed_search: Vec<String>,
    /// By interface. They bring no routes, so they need no rank.
    ipv6: BTreeMap<String, Lease>,
    /// Of IPv4, by rank, which is the order in which they were first answered.
    clients: Vec<Client>,
    preferred: Option<u32>,
}

struct Client {
    interface: String,
    rank: u32,
    lease: Option<Lease>,
}

impl Dhcp {
    pub fn new(data: Option<&NetworkData>, log: &Log) -> Self {
        let (fixed_dns, fixed_search) = data.map(|data| (data.dns.clone(), data.search.clone())).unwrap_or_default();
        let state = State { fixed_dns, fixed_search, ..State::default() };
        let dhcp = Self { state: Arc::new(Mutex::new(state)), log: log.clone() };
        dhcp.write_resolv_conf(&dhcp.lock());
        if let Err(error) = write_hook() {
            log.say(format!("cannot write the DHCP hook: {error}"));
        }
        dhcp
    }

    pub fn start(&self, asking: Asking) {
        let what = format!("an IPv{} address on {}", asking.family as u8, asking.interface);
        self.log.say(format!("asking for {what}"));
        let this = self.clone();
        thread::spawn(move || {
            let mut said = None;
            loop {
                let reason = this.run_client(&asking).unwrap_or_else(|error| error.to_string());
                if said.replace(reason.clone()).is_none_or(|said| said != reason) {
                    this.log.say(format!("asking for {what} stopped and will be tried again: {reason}"));
                }
                thread::sleep(RESTART);
            }
        });
    }

    pub fn hostname(&self) -> Option<String> {
        self.lock().leases().iter().find_map(|lease| lease.hostname.clone())
    }

    pub fn keep_in_reach(&self, controller: &[Url]) -> ! {
        let answers = || {
            let mut addresses = controller.iter().flat_map(|url| url.socket_addrs(|| None).unwrap_or_default());
            addresses.any(|address| TcpStream::connect_timeout(&address, CONNECT_TIMEOUT).is_ok())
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

    fn run_client(&self, asking: &Asking) -> io::Result<String> {
        if asking.family == Family::V6 {
            thread::sleep(ADDRESS_CHECK);
        }
        let mut child = client(asking).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let mut fields = BufReader::new(output).split(0).map_while(Result::ok);
        let text = |field: Vec<u8>| String::from_utf8_lossy(&field).into_owned();
        while let Ok(event) = Event::try_from(fields.by_ref().take(lease::FIELDS).map(text).collect::<Vec<_>>()) {
            let lease = match lease::change(&event) {
                Some(Change::Bound(lease)) => Some(lease.as_asked(asking)),
                Some(Change::Lost) => None,
                None => continue,
            };
            match asking.family {
                Family::V4 => self.apply(&asking.interface, lease),
                Family::V6 => self.apply_ipv6(&asking.interface, lease),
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

    fn apply_ipv6(&self, interface: &str, lease: Option<Lease>) {
        let mut state = self.lock();
        let (old, new) = (state.ipv6.remove(interface).map(|old| old.address), lease.as_ref().map(|new| new.address));
        if let Some(old) = old.filter(|_| old != new) {
            self.ip(&words(&format!("address delete {old} dev {interface}")));
        }
        if let Some(address) = new.filter(|_| old != new) {
            self.ip(&words(&format!("address replace {address} dev {interface}")));
            self.log.say(format!("DHCP gave {interface} the address {address}"));
        }
        state.ipv6.extend(lease.map(|lease| (interface.to_owned(), lease)));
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
        let leases = Vec::from_iter(state.leases().into_iter().chain(state.ipv6.values()));
        let text = lease::resolv_conf(&state.fixed_dns, &state.fixed_search, &leases);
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

fn client(Asking { interface, family, .. }: &Asking) -> Command {
    let mut command = Command::new(if *family == Family::V4 { "udhcpc" } else { "dhclient" });
    match family {
        Family::V4 => command
            .args(["-f", "-i", interface, "-s", &hook_path(), "-t", "5", "-T", "2", "-A", "2"])
            .args(["-O", "staticroutes", "-O", "search", "-O", "mtu"]),
        // The identifier is made of the MAC alone, so that a reservation for the server holds at every boot.
        Family::V6 => command
            .args(["-6", "-d", "-D", "LL", "--no-pid", "-cf", "/dev/null", "-sf", &hook_path()])
            .args(["-lf", &format!("{RUN_DIRECTORY}/leases-{interface}"), interface]),
    };
    command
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
