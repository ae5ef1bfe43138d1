//! What must be so once the faults have stopped: each host is where its spec asks, or has a true reason and says so.

use std::collections::BTreeSet;

use rackwright::{api::names, lifecycle::Limits};
use serde_json::Value;

use crate::{
    history::Wish,
    promises::Promise,
    rack::is_foreign,
    storage::{annotation, error, record, text},
    users,
    world::World,
};

impl World {
    /// A host that keeps failing counts its tries, and that is all that it may write for ever. After a restart, one in
    /// conflict may name another holder until the index has heard again from DNS, the BMCs and the agents.
    pub fn note_write(&mut self, name: &str, patch: &Value, host: &Value) {
        let fields: Vec<&String> = patch["status"].as_object().into_iter().flat_map(|status| status.keys()).collect();
        let counts = fields.iter().all(|field| matches!(field.as_str(), "errorCount" | "lastUpdated"));
        let counts = counts && patch["status"]["errorCount"].is_number() && !error(host).is_empty();
        if !counts && !self.judged_anew.contains(name) {
            self.last_write = self.now;
        }
        let record =
            if fields.is_empty() { record(host) } else { return self.say(name, format!("stores {fields:?}")) };
        let parts = [
            ("claim", &record["claim"]["fingerprint"]["serial"]),
            ("refused by", &record["refusal"]["holders"][0]["uid"]),
            ("step", &record["operation"]["step"]),
            ("agent", &record["agent"]["step"]),
            ("over", &record["agent"]["over"]),
            ("job", &record["agent"]["job"]["purpose"]),
            ("power", &record["power"]["request"]),
            ("os", &record["os"]["image"]["url"]),
        ];
        let parts = parts.iter().filter(|(_, value)| !value.is_null()).map(|(part, value)| format!(" {part} {value}"));
        self.say(name, format!("stores its metadata:{}", parts.collect::<String>()));
    }

    /// The refused, and those in their way that are failing too. A holder that is well is not among them.
    pub fn hosts_in_conflict(&self) -> BTreeSet<String> {
        let hosts = &self.storage.hosts;
        let mut found = BTreeSet::new();
        for (name, host) in hosts {
            let record = record(host);
            let holders = record["refusal"]["holders"].as_array().into_iter().flatten();
            let is_failing = |holder: &&str| hosts.get(*holder).is_some_and(|holder| !error(holder).is_empty());
            found.extend(holders.map(|holder| text(&holder["uid"])).filter(is_failing).map(str::to_owned));
            found.extend(record["refusal"].is_object().then(|| name.clone()));
        }
        found
    }

    pub fn check_settled(&mut self) {
        let mut hosts = self.storage.hosts.iter();
        if let Some((name, how)) = hosts.find_map(|(name, host)| Some((name.clone(), self.fault_of(name, host)?))) {
            self.breach(Promise::NoSilence, &name, &how);
        }
    }

    /// For a host that is left alone until its first poll. That poll would do the work late, and so hide the mistake.
    pub fn check_rest(&mut self, name: &str, version: &str) {
        // Of a later version the watch has yet to tell.
        let Some(host) = self.storage.hosts.get(name).filter(|host| host["metadata"]["resourceVersion"] == version)
        else {
            return;
        };
        let wish = self.histories[name].latest();
        let ordered = annotation(host, names::REBOOT).is_some()
            || (wish.state == "available" && annotation(host, names::INSPECT).is_some());
        if ordered || !error(host).is_empty() || !is_shown_as_asked(wish, host) {
            let how = format!("counts as at rest in `{}`, with work left to do", wish.state);
            self.breach(Promise::NoSilence, name, &how);
        }
    }

    fn fault_of(&self, name: &str, host: &Value) -> Option<String> {
        let (history, shown) = (&self.histories[name], text(&host["status"]["operationalStatus"]));
        let wish = history.latest();
        if annotation(host, names::PAUSED).is_some() || (shown == "detached" && wish.hands_off && !wish.deleted) {
            return None;
        }
        if let Some(other) = self.refused_by_the_refused(host) {
            return Some(format!("ends refused by {other}, which holds nothing and is refused itself"));
        }
        if !error(host).is_empty() {
            return (!self.has_cause_to_fail(name, host)).then(|| format!("ends with a baseless {:?}", error(host)));
        }
        let running = history.claimed.and_then(|server| self.rack.servers[server].running.as_ref());
        let running = running.map(|boot| boot.system.as_str());
        let runs_its_image = wish.state != "provisioned" || running.is_none_or(|system| system == wish.image);
        let as_asked =
            is_shown_as_asked(wish, host) && runs_its_image && host["status"]["poweredOn"] == running.is_some();
        (!as_asked).then(|| format!("ends in `{}`, running {running:?}, and does not say why", wish.state))
    }

    fn has_cause_to_fail(&self, name: &str, host: &Value) -> bool {
        let (history, server) = (&self.histories[name], self.rack.wiring[users::socket(host)]);
        let wish = history.latest();
        wish.held_off
            || is_foreign(&wish.boot_mac, server)
            || history.claimed.is_some_and(|own| own != server)
            || self.must_give_way(name, host, server)
            || record(host)["refusal"]["untilEdited"].is_object()
            || host["status"]["provisioningFailCount"] == Limits::USUAL_ATTEMPTS
    }
}

fn is_shown_as_asked(wish: &Wish, host: &Value) -> bool {
    let in_place = match wish.state.as_str() {
        "available" => wish.image.is_empty() || !wish.online,
        "provisioned" => host["status"]["provisioning"]["image"]["url"] == wish.image.as_str(),
        _ => false,
    };
    in_place && !wish.deleted && host["status"]["poweredOn"] == (wish.online && !wish.held_off)
}
