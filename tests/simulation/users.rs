//! People who create, copy, edit and delete hosts, and make mistakes.

use rackwright::api::names;
use serde_json::{Value, json};

use crate::{
    executor::timestamp,
    history::{HOLD, is_iso},
    rack::{self, SERVERS},
    storage::{annotation, is_deleted, text},
    world::World,
};

const MOST_HOSTS: usize = 5;
const IMAGES: [&str; 4] =
    ["http://img.test/a.iso", "http://img.test/b.iso", "http://img.test/c.qcow2", "http://img.test/d.qcow2"];

impl World {
    pub fn user_acts(&mut self) {
        let count = self.storage.hosts.len();
        if count < 2 || (count < MOST_HOSTS && self.chance(10)) {
            return self.enrol();
        }
        let index = self.rng.usize(..count);
        let (name, host) =
            self.storage.hosts.iter().nth(index).map(|(name, host)| (name.clone(), host.clone())).unwrap();
        if count < MOST_HOSTS && self.chance(10) { self.copy(&name, &host) } else { self.edit(&name, &host) }
    }

    fn enrol(&mut self) {
        let taken: Vec<usize> = self.storage.hosts.values().map(socket).collect();
        let free = (0..SERVERS).filter(|socket| !taken.contains(socket)).collect::<Vec<_>>();
        let socket = self.rng.choice(free).unwrap_or_default();
        let spec = json!({
            "online": self.chance(85),
            "bmc": { "address": self.address(socket), "credentialsName": "bmc" },
            "bootMACAddress": self.boot_mac(socket),
            "inspectionMode": self.rng.choice(["agent", "fast"]),
            "image": self.chance(70).then(|| self.image()),
        });
        self.add("enrols", spec, json!({}));
    }

    /// With its annotations, and so with the other's record.
    fn copy(&mut self, original: &str, host: &Value) {
        let (mut spec, elsewhere) = (host["spec"].clone(), self.rng.usize(..SERVERS));
        match self.rng.u8(..4) {
            0 => {}
            1 => spec["bmc"]["address"] = self.address(elsewhere).into(),
            _ => (spec["bmc"]["address"], spec["bootMACAddress"]) = (self.address(socket(host)).into(), "".into()),
        }
        self.add(&format!("copies {original} as"), spec, host["metadata"]["annotations"].clone());
    }

    fn add(&mut self, how: &str, mut spec: Value, annotations: Value) {
        spec.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let name = format!("host-{}", self.histories.len());
        self.say("user", format!("{how} {name}: {spec}"));
        self.create(&name, spec, annotations);
        self.history(&name).last_cause = self.now;
    }

    fn edit(&mut self, name: &str, host: &Value) {
        // Second thoughts are common, or most hosts would end up standing still.
        let standing = [names::PAUSED, names::DETACHED, HOLD].into_iter().find(|key| annotation(host, key).is_some());
        let options = self.rng.choice(["", "", r#"{"mode":"hard"}"#, r#"{"force":true}"#]).unwrap();
        let (here, elsewhere) = (socket(host), self.rng.usize(..SERVERS));
        let (patch, asks_for_work) = match self.rng.u8(..32) {
            ..16 if standing.is_some() => (annotate(standing.unwrap(), None), true),
            ..16 if host["spec"]["online"] == false => (spec("online", true), true),
            ..5 => (spec("image", self.image()), true),
            5..8 => (spec("image", Value::Null), true),
            8..14 => (annotate(names::REBOOT, Some(options)), true),
            14..16 => (spec("online", false), true),
            16 => (annotate(HOLD, Some(options)), true),
            17 => (annotate(names::PAUSED, Some("")), true),
            18 | 19 => (annotate(names::DETACHED, Some(options)), true),
            20 => (annotate(names::INSPECT, Some("")), true),
            21 => (spec("automatedCleaningMode", self.rng.choice(["disabled", "metadata"])), true),
            22 | 23 => (spec("bootMACAddress", self.boot_mac(here)), true),
            24..27 if !is_deleted(host) => {
                (json!({ "metadata": { "deletionTimestamp": timestamp(self.now / 1000 * 1000) } }), true)
            }
            27 => (spec("bmc", json!({ "address": self.address(elsewhere) })), false),
            28 | 29 => (spec("bmc", json!({ "address": self.address(here) })), false),
            30 => (spec("description", self.now.to_string()), false),
            _ => (json!({ "metadata": { "labels": { "touched": self.now.to_string() } } }), false),
        };
        self.say("user", format!("edits {name}: {patch}"));
        let now = self.now;
        // Any edit lets a host try again that had found a stranger.
        let asks_for_work = asks_for_work || self.may_have_met_a_stranger(name);
        let history = self.history(name);
        history.readdressed |= patch["spec"]["bmc"].is_object();
        if asks_for_work {
            history.last_cause = now;
        }
        if annotation(&patch, names::REBOOT).is_some() {
            history.reboot_asked_at = Some(now);
        }
        self.patch(name, &patch).unwrap();
    }

    fn address(&mut self, socket: usize) -> String {
        self.rng.choice(rack::addresses(socket)).unwrap()
    }

    /// Now and then that of another server, in this rack or not.
    fn boot_mac(&mut self, socket: usize) -> String {
        match self.rng.u8(..8) {
            0 => rack::mac(self.rng.usize(..10)),
            1 => String::new(),
            _ => rack::mac(self.rack.wiring[socket]),
        }
    }

    fn image(&mut self) -> Value {
        let url = self.rng.choice(IMAGES).unwrap();
        json!({ "url": url, "format": if is_iso(url) { "live-iso" } else { "qcow2" }, "checksum": "ab".repeat(32) })
    }
}

pub fn socket(host: &Value) -> usize {
    rack::socket(&text(&host["spec"]["bmc"]["address"]).parse().unwrap())
}

fn spec(field: &str, value: impl Into<Value>) -> Value {
    let value: Value = value.into();
    json!({ "spec": { field: value } })
}

fn annotate(key: &str, value: Option<&str>) -> Value {
    json!({ "metadata": { "annotations": { key: value } } })
}
