//! A server's agent, and the controller's memory of its calls. The agent takes any order that is newer than its last.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use jiff::Timestamp;
use rackwright::{
    api::{Disk, Hardware},
    identity::Uid,
    lifecycle::{AgentNews, Contact, ORDER_LIFE},
    protocol::{Call, Drive, Firmware, Identity, Job, JobState, Task},
};

use crate::{
    controller::Controller,
    executor::{Millis, SECOND, timestamp},
    rack,
    world::{Sim, World},
};

const HOLD: Millis = 15 * SECOND;
const RETRY: Millis = 3 * SECOND;

/// Good for one host and one boot.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Token {
    pub host: String,
    pub boot: Timestamp,
}

impl Token {
    fn url(&self) -> String {
        format!("agent:{}/{}", self.host, self.boot)
    }

    pub fn in_url(url: &str) -> Option<Self> {
        let (host, boot) = url.strip_prefix("agent:")?.split_once('/')?;
        Some(Self { host: host.into(), boot: boot.parse().ok()? })
    }
}

#[derive(Default)]
pub struct Sessions(BTreeMap<Token, Session>);

#[derive(Default)]
struct Session {
    contact: Option<Contact>,
    restarted: bool,
    /// With its expiry.
    order: Option<(Millis, u32, Task)>,
}

impl Sessions {
    pub fn news(&mut self, token: Token) -> AgentNews {
        let media_url = token.url();
        let Session { contact, restarted, .. } = self.0.entry(token).or_default();
        AgentNews { media_url, fetched: contact.is_some(), contact: contact.clone(), restarted: *restarted }
    }

    pub fn post(&mut self, token: Token, now: Millis, number: u32, task: Task) {
        self.0.entry(token).or_default().order = Some((now + ORDER_LIFE.as_secs() * SECOND, number, task));
    }
}

enum Answer {
    Dismissed,
    Nothing,
    Order(u32, Task),
}

/// As `boot::agent_api`.
fn hear(leader: &Controller, now: Millis, token: &Token, contact: Contact) -> Answer {
    let uid = Uid(token.host.clone());
    let ticket = leader.fleet.stored(&uid).and_then(|stored| stored.host.ticket());
    let Some(ticket) = ticket.filter(|ticket| ticket.boot == token.boot) else { return Answer::Dismissed };
    let mut sessions = leader.sessions.borrow_mut();
    let session = sessions.0.entry(token.clone()).or_default();
    let owner = ticket.instance.as_ref().or(session.contact.as_ref().map(|earlier| &earlier.instance));
    session.restarted = owner.is_some_and(|owner| *owner != contact.instance);
    if session.restarted {
        return Answer::Dismissed;
    }
    if session.contact.as_ref().is_none_or(|earlier| earlier.call != contact.call) {
        leader.fleet.agent_called(&uid);
    }
    let taken = contact.call.job.as_ref().map_or(0, |job| job.number);
    session.contact = Some(contact);
    match &session.order {
        Some((expiry, number, task)) if now < *expiry && *number > taken => Answer::Order(*number, task.clone()),
        _ => Answer::Nothing,
    }
}

struct Agent {
    server: usize,
    boot: u32,
    token: Token,
    job: Option<Job>,
    /// The job's task, until its end.
    work: Option<(Millis, Task)>,
}

pub async fn run(sim: Rc<Sim>, server: usize, boot: u32, token: Token) {
    let mut agent = Agent { server, boot, token, job: None, work: None };
    while let Some((delay, leader)) = agent.turn(&sim) {
        let delay = agent.work.as_ref().map_or(delay, |(end, _)| delay.min(end - sim.clock.now()));
        tokio::select! {
            biased;
            () = async { leader.as_ref().unwrap().order_posted.notified().await }, if leader.is_some() => {}
            () = sim.clock.sleep(delay) => {}
        }
    }
}

impl Agent {
    /// Gives the time until the next turn, and the controller that holds the call meanwhile.
    fn turn(&mut self, sim: &Rc<Sim>) -> Option<(Millis, Option<Rc<Controller>>)> {
        let world = &mut *sim.world();
        let (now, server) = (world.now, &world.rack.servers[self.server]);
        if server.running.is_none() || server.boots != self.boot {
            return None;
        }
        if let Some((_, task)) = self.work.take_if(|(end, _)| *end <= now) {
            self.finish(world, task);
        }
        let Some(leader) = world.leader.clone().filter(|leader| leader.answers(now)) else {
            return Some((RETRY, None));
        };
        let contact =
            Contact { instance: format!("{}-{}", self.server, self.boot), at: timestamp(now), call: self.call() };
        match hear(&leader, now, &self.token, contact) {
            Answer::Dismissed => {
                world.say(format!("server {}", self.server), "its agent is dismissed");
                None
            }
            Answer::Nothing => Some((HOLD, Some(leader))),
            Answer::Order(..) if world.chance(world.weather.lost_by_bmcs) => Some((RETRY, None)),
            Answer::Order(number, task) => {
                self.begin(world, number, task);
                leader.may_crash(sim, world, "crash after an order");
                Some((world.within(1..100), None))
            }
        }
    }

    fn begin(&mut self, world: &mut World, number: u32, task: Task) {
        let (work, erases, image) = match &task {
            Task::Inspect => ("inspect".to_owned(), false, None),
            Task::Clean(_) => ("clean".to_owned(), true, None),
            Task::Install(it) => {
                (format!("install {}", it.image.id), it.cleaning.is_some(), Some(it.image.id.as_str()))
            }
            other => panic!("the model has no {other:?}"),
        };
        let host = &self.token.host;
        world.say(host, format!("has the agent on server {} {work}, as job {number}", self.server));
        world.check_writer(host, self.server);
        world.check_work(host, work);
        if erases || image.is_some() {
            world.check_destruction(host, self.server, erases, image);
            world.rack.servers[self.server].disk = None;
        }
        self.job = Some(Job { number, state: JobState::Running { step: "Working".into(), percent: None } });
        self.work = Some((world.now + world.within(SECOND..8 * SECOND), task));
    }

    fn finish(&mut self, world: &mut World, task: Task) {
        let failed = world.chance(world.weather.mishaps);
        world.say(format!("server {}", self.server), if failed { "its job fails" } else { "its job is done" });
        self.job.as_mut().unwrap().state = match task {
            _ if failed => {
                world.mishap(self.server);
                JobState::Failed { step: "Working".into(), message: "I/O error".into(), untouched: false }
            }
            Task::Inspect => JobState::Inspected(Box::new(Hardware { ram_mebibytes: 4096, ..Hardware::default() })),
            Task::Install(install) => {
                world.rack.servers[self.server].disk = Some(install.image.id);
                JobState::Done
            }
            _ => JobState::Done,
        };
    }

    fn call(&self) -> Arc<Call> {
        let (uuid, serial, macs) = (rack::uuid(self.server), rack::serial(self.server), vec![rack::mac(self.server)]);
        let disk = Disk { size_bytes: 1 << 40, ..Disk::default() };
        Arc::new(Call {
            sequence: 0,
            identity: Identity { uuid, serial, macs, booted_by: Firmware::Uefi },
            drives: vec![Drive { device: "/dev/sda".into(), disk, ..Drive::default() }],
            job: self.job.clone(),
            log: Vec::new(),
            makes_arrays: false,
        })
    }
}
