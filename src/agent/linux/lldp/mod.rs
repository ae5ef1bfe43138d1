//! Listens for switches on every port from start-up, so that inspection seldom waits long. It sends nothing.

mod frame;

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use pnet_datalink::{Channel, ChannelType, Config, NetworkInterface};

pub use self::frame::Neighbour;
use super::{
    ports::{self, Port},
    program,
    root::Root,
};
use crate::agent::Log;

const ETHER_TYPE: u16 = 0x88cc;
const GROUP: &str = "01:80:c2:00:00:0e";
/// Switches speak every 30 s unless told otherwise.
const PATIENCE: Duration = Duration::from_secs(35);
const POLL: Duration = Duration::from_millis(500);

/// By the port's index. A port enters when it first has a carrier, so one that flaps is waited for only once.
#[derive(Clone, Default)]
pub struct Neighbours(Arc<Mutex<HashMap<u32, Hearing>>>);

struct Hearing {
    since: Instant,
    neighbour: Option<Neighbour>,
}

impl Neighbours {
    pub fn listen(root: &Root, log: &Log) -> Self {
        let neighbours = Self::default();
        let (this, root, log) = (neighbours.clone(), root.clone(), log.clone());
        thread::spawn(move || {
            loop {
                for port in ports::list(&root) {
                    if is_cabled(&port) && !this.lock().contains_key(&port.index) {
                        this.lock().insert(port.index, Hearing { since: Instant::now(), neighbour: None });
                        let (this, log) = (this.clone(), log.clone());
                        thread::spawn(move || this.keep_listening(&port, &log));
                    }
                }
                thread::sleep(POLL);
            }
        });
        neighbours
    }

    /// By the port's index, once every port with a carrier has been heard or has had its time.
    pub fn wait(&self, root: &Root, log: &Log) -> HashMap<u32, Neighbour> {
        let mut said = false;
        loop {
            let ports = ports::list(root);
            let hearings = self.lock();
            let Some(port) = ports.iter().find(|port| is_awaited(port, hearings.get(&port.index))) else {
                return hearings.iter().filter_map(|(index, heard)| Some((*index, heard.neighbour.clone()?))).collect();
            };
            drop(hearings);
            if !std::mem::replace(&mut said, true) {
                log.say(format!("waiting up to {} s for LLDP on {}", PATIENCE.as_secs(), port.name));
            }
            thread::sleep(POLL);
        }
    }

    fn keep_listening(&self, port: &Port, log: &Log) {
        if let Err(error) = program::run("ip", ["maddress", "add", GROUP, "dev", &port.name]) {
            log.say(format!("LLDP may not reach {}: {error}", port.name));
        }
        // A socket fails for good when its port is reset, as it is on joining a bond.
        loop {
            let Err(_) = self.receive(port);
            thread::sleep(POLL);
        }
    }

    fn receive(&self, port: &Port) -> io::Result<Infallible> {
        let interface = NetworkInterface {
            name: port.name.clone(),
            index: port.index,
            description: String::new(),
            mac: None,
            ips: Vec::new(),
            flags: 0,
        };
        let config = Config { channel_type: ChannelType::Layer3(ETHER_TYPE), promiscuous: false, ..Config::default() };
        let Channel::Ethernet(_, mut frames) = pnet_datalink::channel(&interface, config)? else {
            return Err(io::ErrorKind::Unsupported.into());
        };
        loop {
            if let Some(neighbour) = frame::parse(frames.next()?) {
                self.lock().entry(port.index).and_modify(|hearing| hearing.neighbour = Some(neighbour));
            }
        }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<u32, Hearing>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_cabled(port: &Port) -> bool {
    port.named && port.carrier
}

/// The link to the BMC always has a carrier, and never a switch.
fn is_awaited(port: &Port, hearing: Option<&Hearing>) -> bool {
    let has_time = |hearing: &Hearing| hearing.neighbour.is_none() && hearing.since.elapsed() < PATIENCE;
    is_cabled(port) && !port.usb && hearing.is_none_or(has_time)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cabled_port_that_is_silent_so_far_is_waited_for() {
        let cabled = Port { named: true, carrier: true, ..Port::default() };
        let silent = Hearing { since: Instant::now() + PATIENCE, neighbour: None };
        assert!(is_awaited(&cabled, None) && is_awaited(&cabled, Some(&silent)));
        assert!(!is_awaited(&Port { carrier: false, ..cabled.clone() }, Some(&silent)));
        assert!(!is_awaited(&Port { usb: true, ..cabled.clone() }, Some(&silent)));
        assert!(!is_awaited(&cabled, Some(&Hearing { neighbour: Some(Neighbour::default()), ..silent })));
        assert!(!is_awaited(&cabled, Some(&Hearing { since: Instant::now() - PATIENCE, neighbour: None })));
    }
}
