//! The rules that take minutes of real time, or a crash at every step, against a clock that we move.
//! The rest of the state machine is tested through a real API server, in `tests/cluster`.

mod diagnosis;
mod disk_image;
mod inventory;
mod limits;
mod live_iso;
mod moves;
mod power;
mod reboot;
mod resets;
mod rules;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{decision::Retry, *};
use crate::{
    api::ErrorType,
    identity::Fingerprint,
    protocol::{Call, Drive, Firmware, Identity, Job, JobState, PackedImage, Task},
};

const ISO: &str = "http://images.test/live.iso";
const AGENT_MAC: &str = "52:54:00:00:00:01";

#[derive(Default)]
struct Server {
    on: bool,
    cd: bool,
    boots_from_cd: bool,
    /// What it boots in place of a CD needs none.
    boots_from_network: bool,
    ignores: Vec<PowerRequest>,
    failure: Option<BmcFailure>,
    refuses_to_start: bool,
    dies_after_a_request: bool,
    refuses_reset: bool,
    refuses_cd: bool,
    refuses_override: bool,
    refuses_a_second_shutdown: bool,
    requests: Vec<PowerRequest>,
    cd_boots: usize,
    restarts: usize,
    reads: usize,
    agent: Option<Agent>,
    /// Every order that an agent has taken, as "inspect", "clean" or "install".
    jobs: Vec<&'static str>,
    /// The agent's calls do not arrive.
    cut_off: bool,
    fails_to_install: bool,
}

#[derive(Default)]
struct Agent {
    /// The job's number, its task, and when it will end.
    job: Option<(u32, Task, Timestamp)>,
}

/// One host's JSON, and the least that it takes to carry out decisions on it.
struct Bench {
    object: Value,
    server: Server,
    now: Timestamp,
    /// The pass dies after this many more writes, to the object or to the server.
    fuse: Option<usize>,
    released: bool,
    no_slot: bool,
    site: Arc<Site>,
    /// These two are lost in a crash.
    listening_since: Timestamp,
    contact: Option<Contact>,
}

fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(fields) = patch else { return *target = patch.clone() };
    for (key, value) in fields {
        match value {
            Value::Null => drop(target.as_object_mut().and_then(|target| target.remove(key))),
            _ => merge(&mut target[key], value),
        }
    }
}

impl Bench {
    fn new(spec: Value) -> Self {
        let mut object = json!({
            "metadata": { "namespace": "metal", "name": "worker", "uid": "u", "generation": 1 },
            "spec": { "online": true, "bmc": { "address": "redfish-virtualmedia://127.0.0.1", "credentialsName": "bmc" } },
        });
        merge(&mut object["spec"], &spec);
        Self {
            object,
            server: Server::default(),
            now: Timestamp::from_second(1_800_000_000).unwrap(),
            fuse: None,
            released: false,
            no_slot: false,
            site: Arc::default(),
            listening_since: Timestamp::default(),
            contact: None,
        }
    }

    fn with_iso() -> Self {
        Self::new(json!({ "image": { "url": ISO, "format": "live-iso" } }))
    }

    fn stored(&self) -> Stored {
        Stored::read(serde_json::from_value(self.object["metadata"].clone()).unwrap(), &self.object, None)
    }

    fn host(&self) -> Host {
        Host::clone(&self.stored().host)
    }

    fn edit(&mut self, patch: Value) {
        merge(&mut self.object, &patch);
    }

    fn burn_fuse(&mut self) -> Option<()> {
        self.fuse = self.fuse.map(|left| left - 1);
        let crashed = self.fuse.take_if(|left| *left == 0).is_some();
        if crashed {
            (self.listening_since, self.contact) = (self.now + SignedDuration::from_secs(1), None);
        }
        (!crashed).then_some(())
    }

    fn save(&mut self, host: &Host) -> Option<()> {
        for part in 0..3 {
            let stored = self.stored();
            let patches =
                [stored.record_patch(host), stored.status_patch(host, self.now), stored.spent_annotations_patch(host)];
            if let Some(patch) = &patches[part] {
                merge(&mut self.object, patch);
                self.burn_fuse()?;
            }
        }
        Some(())
    }

    fn pass(&mut self) -> Option<Outcome> {
        let mut host = self.host();
        let mut seen = Observed {
            retry_due: true,
            no_slot: self.no_slot,
            site: self.site.clone(),
            listening_since: self.listening_since,
            ..Observed::default()
        };
        let boot = host.ticket().map(|ticket| ticket.boot);
        // An agent whose token is refused stops for good.
        self.server.agent.take_if(|_| boot.is_none());
        self.contact = self.server.call(self.now).or(self.contact.take()).filter(|_| boot.is_some());
        for _ in 0..200 {
            let same_boot = host.ticket().map(|ticket| ticket.boot) == boot;
            self.contact.take_if(|_| !same_boot);
            seen.agent = AgentNews { fetched: self.server.cd, contact: self.contact.clone(), ..AgentNews::default() };
            match decide(&host, &seen, self.now) {
                Decision::Observe(Need::Secret) => {
                    seen.secret = Some(SecretState::Usable { version: "1".into(), digest: "d".into(), kept: true })
                }
                Decision::Observe(Need::Inventory { .. }) => seen.inventory = Some(Ok(Inventory::default())),
                Decision::Observe(Need::Reading(_, query)) => seen.reading = Some(self.server.read(&query)),
                Decision::Observe(Need::IsoMirror { .. }) => seen.iso_mirror = Some(Ok(None)),
                Decision::Observe(Need::Firmware(_)) => seen.firmware = firmware::Seen::nothing_there(),
                Decision::Observe(Need::RunningTasks) => seen.tasks_running = Some(Ok(false)),
                Decision::Observe(Need::Cached { .. }) => seen.cached = Some(true),
                Decision::Observe(Need::ConfigDrive) => seen.config_drive = Some(Ok(1)),
                Decision::Observe(Need::Image { image, .. }) => {
                    let packed = PackedImage { id: "i".into(), disk_bytes: 1, data_bytes: 1, sector_bytes: None };
                    seen.image = Some((image, ImageState::Ready { image: packed, digest: "d".into() }));
                }
                Decision::Order { number, task, host: next, .. } => {
                    host = *next;
                    self.save(&host)?;
                    self.server.take(number, task, self.now);
                    self.burn_fuse()?;
                }
                Decision::Save(next) => {
                    host = *next;
                    self.save(&host)?;
                }
                Decision::Observe(other) => panic!("{other:?}"),
                Decision::Advance(next) | Decision::Claim(next) => host = *next,
                Decision::Perform { effect, host: next, .. } => {
                    assert!(seen.reading.take().unwrap().unwrap().complete, "a write after a mere glance");
                    host = *next;
                    self.save(&host)?;
                    seen.performed.push((host.visit, effect.clone(), self.server.perform(&effect)));
                    self.burn_fuse()?;
                }
                Decision::Stop(outcome) => {
                    conclude(&mut host, &outcome, &seen, self.now);
                    self.save(&host)?;
                    self.released |= outcome == Outcome::Release;
                    return Some(outcome);
                }
            }
        }
        panic!("the pass does not end");
    }

    fn run_for(&mut self, seconds: i64) {
        let end = self.now + SignedDuration::from_secs(seconds);
        while self.now < end && !self.released {
            let delay = self.pass().and_then(|outcome| next_pass(&outcome, &self.host(), self.now, 0.5));
            self.now = (self.now + delay.unwrap_or(std::time::Duration::from_secs(1))).min(end);
        }
    }
}

impl Server {
    fn call(&self, now: Timestamp) -> Option<Contact> {
        let job = self.agent.as_ref().filter(|_| !self.cut_off)?.job.as_ref().map(|(number, task, end)| {
            let state = match task {
                _ if now < *end => JobState::Running { step: "Toiling".into(), percent: Some(42) },
                Task::Inspect => {
                    JobState::Inspected(Box::new(crate::api::Hardware { ram_mebibytes: 7, ..Default::default() }))
                }
                Task::Install(_) if self.fails_to_install => {
                    JobState::Failed { step: "Writing".into(), message: "no".into(), untouched: false }
                }
                _ => JobState::Done,
            };
            Job { number: *number, state }
        });
        let identity = Identity {
            uuid: String::new(),
            serial: "S1".into(),
            macs: vec![AGENT_MAC.into()],
            booted_by: Firmware::Uefi,
        };
        let disk = crate::api::Disk { size_bytes: 1 << 40, ..Default::default() };
        let drives = vec![Drive { device: "/dev/sda".into(), disk, ..Drive::default() }];
        let call = json!({ "sequence": 0, "identity": identity, "drives": drives, "job": job, "log": ["last words"] });
        let call: Arc<Call> = Arc::new(serde_json::from_value(call).unwrap());
        Some(Contact { instance: self.cd_boots.to_string(), at: now, call })
    }

    fn take(&mut self, number: u32, task: Task, now: Timestamp) {
        let Some(agent) = self.agent.as_mut().filter(|_| !self.cut_off) else { return };
        assert!(agent.job.as_ref().is_none_or(|(last, ..)| *last < number));
        self.jobs.push(match task {
            Task::Inspect => "inspect",
            Task::Clean(_) => "clean",
            _ => "install",
        });
        agent.job = Some((number, task, now + SignedDuration::from_secs(20)));
    }

    fn read(&mut self, query: &Query) -> Result<Reading, BmcFailure> {
        self.reads += 1;
        self.failure.clone().map_or(Ok(()), Err)?;
        Ok(Reading {
            system: "/redfish/v1/Systems/1".into(),
            only_system: (*query == Query::Locate).then_some(true),
            power: if self.on { Power::On } else { Power::Off },
            health: None,
            fingerprint: Fingerprint::new("", "S1", []),
            listed_macs: Default::default(),
            complete: !matches!(query, Query::Glance(_)),
        })
    }

    fn come_up(&mut self, on: bool) {
        self.on = on;
        self.agent = (on && (self.cd || self.boots_from_network) && self.boots_from_cd).then(Agent::default);
        self.cd_boots += usize::from(self.agent.is_some());
    }

    fn perform(&mut self, effect: &Effect) -> Result<(), BmcFailure> {
        let refusal = Err(BmcFailure { cause: Cause::Refused, message: "no".into() });
        match effect {
            Effect::BootFromCd(..) if self.refuses_override => return refusal,
            Effect::Power(PowerRequest::Shutdown) if self.refuses_a_second_shutdown && !self.requests.is_empty() => {
                return refusal;
            }
            Effect::Power(PowerRequest::On) if self.refuses_to_start => return refusal,
            Effect::Power(request) => {
                self.requests.push(*request);
                if !self.ignores.contains(request) {
                    self.come_up(*request == PowerRequest::On);
                }
                if self.dies_after_a_request {
                    self.failure = Some(BmcFailure { cause: Cause::Unanswered, message: "dead".into() });
                    return self.failure.clone().map_or(Ok(()), Err);
                }
            }
            Effect::Restart { .. } if self.refuses_reset => return refusal,
            Effect::Restart { .. } => {
                self.restarts += 1;
                self.come_up(true);
            }
            Effect::InsertCd { .. } if self.refuses_cd => return refusal,
            Effect::InsertCd { .. } | Effect::EjectCd => self.cd = *effect != Effect::EjectCd,
            Effect::Attachments(_) | Effect::Firmware(_) => {}
            Effect::BootFromCd(..) | Effect::BootFromCdIfInserted(..) => self.boots_from_cd = true,
            Effect::BootFromNetwork(_) | Effect::BootFromUrl { .. } => {
                (self.boots_from_cd, self.boots_from_network) = (true, true)
            }
            Effect::StopBootingFromCd | Effect::BootFromDisk(_) => self.boots_from_cd = false,
        }
        Ok(())
    }
}

/// Runs `scene` once for each write that it makes, with a crash after that write.
fn with_a_crash_after_each_write(setup: impl Fn() -> Bench, check: impl Fn(&Bench)) {
    for crash_after in 1.. {
        let mut bench = setup();
        bench.fuse = Some(crash_after);
        bench.run_for(120);
        check(&bench);
        if bench.fuse.is_some() {
            return assert!(crash_after > 3, "the scene makes too few writes to prove anything");
        }
    }
}
