//! The servers and their BMCs. They obey whoever reaches them.

use std::{net::IpAddr, rc::Rc};

use rackwright::{
    identity::{BmcAddress, BmcHost, Fingerprint},
    lifecycle::{BmcFailure, Cause, Effect, Power, PowerRequest, Query, Reading},
};

use crate::{
    agent::{self, Token},
    executor::{Millis, SECOND},
    world::{Sim, World},
};

pub const SERVERS: usize = 4;

pub struct Rack {
    pub servers: [Server; SERVERS],
    /// Which server's BMC has the addresses of each socket in the rack.
    pub wiring: [usize; SERVERS],
}

#[derive(Default)]
pub struct Server {
    /// `None` while it is off.
    pub running: Option<Boot>,
    pub boots: u32,
    pub off_at: Millis,
    /// The URL of the image on it.
    pub disk: Option<String>,
    cd: Option<String>,
    boots_from_cd: bool,
    pub unreachable_until: Millis,
    /// The host that last wrote to it.
    pub writer: Option<String>,
}

#[derive(Clone)]
pub struct Boot {
    /// The URL of an ISO or of the image on the disk, or else "nothing".
    pub system: String,
    pub at: Millis,
    /// The host that started it as its own image.
    pub launched_by: Option<String>,
}

pub fn uuid(server: usize) -> String {
    format!("4c4c4544-0035-3410-8050-00000000000{server}")
}

pub fn serial(server: usize) -> String {
    format!("SN-{server}")
}

pub fn mac(server: usize) -> String {
    format!("52:54:00:00:00:1{server}")
}

pub fn is_foreign(boot_mac: &str, server: usize) -> bool {
    !boot_mac.is_empty() && boot_mac != mac(server)
}

/// Ways to reach one BMC. Nothing but the fingerprint gives the last away, which is its second interface.
pub fn addresses(socket: usize) -> [String; 5] {
    [
        format!("redfish-virtualmedia://127.0.1.{socket}/redfish/v1/Systems/1"),
        format!("redfish-virtualmedia://127.0.1.{socket}"),
        format!("redfish-virtualmedia+https://127.0.1.{socket}:443/redfish/v1/Systems/1/"),
        format!("redfish-virtualmedia://bmc-{socket}.test/redfish/v1/Systems/1"),
        format!("redfish-virtualmedia://127.0.2.{socket}/redfish/v1/Systems/1"),
    ]
}

pub fn socket(address: &BmcAddress) -> usize {
    match &address.host {
        BmcHost::Ip(IpAddr::V4(ip)) => ip.octets()[3].into(),
        BmcHost::Name(name) => name.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap(),
        BmcHost::Ip(ip) => panic!("no BMC has {ip}"),
    }
}

pub fn resolve(address: &BmcAddress) -> Vec<IpAddr> {
    vec![IpAddr::from([127, 0, 1, socket(address) as u8])]
}

pub fn silence() -> BmcFailure {
    BmcFailure { cause: Cause::Unanswered, message: "the BMC does not answer".into() }
}

impl Rack {
    pub fn new() -> Self {
        Self { servers: Default::default(), wiring: std::array::from_fn(|socket| socket) }
    }
}

impl World {
    fn answering(&self, socket: usize) -> Result<usize, BmcFailure> {
        let server = self.rack.wiring[socket];
        (self.now >= self.rack.servers[server].unreachable_until).then_some(server).ok_or_else(silence)
    }

    pub fn read_bmc(&self, socket: usize, query: &Query) -> Result<Reading, BmcFailure> {
        let server = self.answering(socket)?;
        let complete = !matches!(query, Query::Glance(_));
        // Every other BMC lists no NIC.
        let listed = (complete && server.is_multiple_of(2)).then(|| mac(server));
        let fingerprint = Fingerprint::new(&uuid(server), &serial(server), listed.as_deref());
        Ok(Reading {
            system: "/redfish/v1/Systems/1".into(),
            only_system: (*query == Query::Locate).then_some(true),
            power: if self.rack.servers[server].running.is_some() { Power::On } else { Power::Off },
            health: None,
            listed_macs: fingerprint.macs.clone(),
            fingerprint,
            complete,
        })
    }

    pub fn switch_off(&mut self, server: usize, how: &str) {
        if self.rack.servers[server].running.take().is_some() {
            self.rack.servers[server].off_at = self.now;
            self.say(format!("server {server}"), how);
        }
    }

    /// Something went wrong that may cost the server's host its work.
    pub fn mishap(&mut self, server: usize) {
        if let Some(host) = self.rack.servers[server].writer.clone() {
            self.history(&host).last_cause = self.now;
        }
    }
}

pub fn write_bmc(sim: &Rc<Sim>, socket: usize, host: &str, effect: &Effect) -> Result<(), BmcFailure> {
    let world = &mut *sim.world();
    let index = world.answering(socket)?;
    world.say(host, format!("tells the BMC of server {index}: {effect:?}"));
    world.check_writer(host, index);
    if world.chance(world.weather.mishaps) {
        world.say(format!("server {index}"), "refuses");
        world.mishap(index);
        return Err(BmcFailure { cause: Cause::Refused, message: "the BMC says no".into() });
    }
    let server = &mut world.rack.servers[index];
    match effect {
        Effect::Power(PowerRequest::On) if server.running.is_none() => switch_on(sim, world, host, index),
        Effect::Power(PowerRequest::On) => {}
        Effect::Power(request) => stop(sim, world, host, index, *request),
        Effect::EjectCd => server.cd = None,
        Effect::InsertCd { url } => server.cd = Some(url.clone()),
        Effect::BootFromCd(..) => server.boots_from_cd = true,
        Effect::BootFromCdIfInserted(..) => server.boots_from_cd |= server.cd.is_some(),
        Effect::StopBootingFromCd | Effect::BootFromDisk(_) => server.boots_from_cd = false,
        other => panic!("the model has no {other:?}"),
    }
    Ok(())
}

fn switch_on(sim: &Rc<Sim>, world: &mut World, host: &str, index: usize) {
    let server = &mut world.rack.servers[index];
    let medium = server.cd.as_ref().filter(|_| server.boots_from_cd).or(server.disk.as_ref());
    let system = medium.map_or("nothing", String::as_str).to_owned();
    server.boots += 1;
    let boot = server.boots;
    world.say(format!("server {index}"), format!("boots {system}"));
    let token = Token::in_url(&system);
    world.check_work(host, token.as_ref().map_or(format!("boot {system}"), |it| format!("boot {}'s agent", it.host)));

    let wish = world.history(host).latest();
    let launched = wish.image == system && matches!(wish.state.as_str(), "provisioning" | "provisioned");
    world.rack.servers[index].running =
        Some(Boot { system, at: world.now, launched_by: launched.then(|| host.into()) });
    if let Some(token) = token {
        sim.clock.spawn(Rc::default(), world.within(SECOND..6 * SECOND), agent::run(sim.clone(), index, boot, token));
    }
}

fn stop(sim: &Rc<Sim>, world: &mut World, host: &str, index: usize, request: PowerRequest) {
    world.check_stop(host, index);
    let boot = world.rack.servers[index].boots;
    if request == PowerRequest::ForceOff {
        world.switch_off(index, "loses its power");
    } else if !world.chance(world.weather.mishaps) {
        sim.later(world.within(0..3 * SECOND), move |sim| {
            let mut world = sim.world();
            if world.rack.servers[index].boots == boot {
                world.switch_off(index, "shuts down");
            }
        });
    }
}
