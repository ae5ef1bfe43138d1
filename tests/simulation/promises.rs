//! The four promises, checked at the moment when storage, a BMC or an agent is written to.

use jiff::Timestamp;
use rackwright::lifecycle::{Host, Outcome};
use serde_json::Value;

use crate::{
    history::{GRACE, Wish, is_iso},
    rack::{self, SERVERS, is_foreign},
    storage::{error, generation, record, state, text},
    world::World,
};

#[derive(Clone, Copy)]
pub enum Promise {
    OneHolder = 1,
    NoSilence,
    OnceAndOnlyThere,
    DestroyOnOrder,
}

use Promise::*;

pub fn server_of(claim: &Value) -> Option<usize> {
    let uuid = claim["fingerprint"]["uuid"].as_str()?;
    (0..SERVERS).find(|server| rack::uuid(*server) == uuid)
}

impl World {
    pub fn breach(&mut self, promise: Promise, host: &str, how: &str) {
        self.fail(format!("promise {} is broken: {host} {how}", promise as u8));
    }

    /// Such a host may be sent on to another server, and so give up the first.
    pub fn may_have_met_a_stranger(&self, host: &str) -> bool {
        let history = &self.histories[host];
        history.server.is_some_and(|server| history.since(0, |wish| is_foreign(&wish.boot_mac, server)))
    }

    /// For every write to a BMC and every order.
    pub fn check_writer(&mut self, host: &str, server: usize) {
        self.last_write = self.now;
        let earlier = self.rack.servers[server].writer.replace(host.into());
        if let Some(other) = earlier.filter(|other| other != host && self.storage.hosts.contains_key(other)) {
            let history = &self.histories[&other];
            if !history.readdressed || history.claimed == Some(server) {
                self.breach(OneHolder, host, &format!("writes to server {server}, which {other} manages"));
            }
        }
        let history = &self.histories[host];
        let unedited = |since: i64| self.storage.hosts.get(host).is_some_and(|host| generation(host) == since);
        let moved = history.server.is_some_and(|own| own != server);
        if moved && !(history.readdressed && self.may_have_met_a_stranger(host)) {
            self.breach(OnceAndOnlyThere, host, &format!("writes to server {server}, which is not its own"));
        } else if history.claimed != Some(server) {
            self.breach(OneHolder, host, &format!("writes to server {server} with no stored claim to it"));
        } else if history.barred.is_some_and(|(since, barred)| barred == server && unedited(since)) {
            self.breach(DestroyOnOrder, host, &format!("is a forgotten copy, and takes over the live server {server}"));
        } else if !history.since(self.now - GRACE, |wish| !wish.hands_off) {
            self.breach(DestroyOnOrder, host, &format!("writes to server {server} while paused or detached"));
        }
        self.history(host).server = Some(server);
    }

    /// Crashes, lost answers, new leaders, other hosts and other spellings are no cause to do anything twice.
    pub fn check_work(&mut self, host: &str, work: String) {
        let now = self.now;
        let history = self.history(host);
        if history.work.insert(work.clone(), now).is_some_and(|earlier| history.last_cause < earlier - GRACE) {
            self.breach(OnceAndOnlyThere, host, &format!("has its server {work} again, for no cause"));
        }
    }

    /// For a request to switch a server off. Once the state has moved on, [`Self::check_version`] has had its say.
    pub fn check_stop(&mut self, host: &str, index: usize) {
        let (server, history) = (&self.rack.servers[index], &self.histories[host]);
        let Some(boot) = server.running.as_ref().filter(|boot| boot.launched_by.as_deref() == Some(host)) else {
            return;
        };
        let asked = history.since(boot.at, |wish| !wish.online || wish.held_off || wish.deleted)
            || history.since(boot.at - GRACE, |wish| {
                wish.image != boot.system || wish.state == "deprovisioning" || is_foreign(&wish.boot_mac, index)
            });
        // One that was asked for before the server was last off has been served.
        let rebooting = history.reboot_asked_at.is_some_and(|at| at >= server.off_at);
        if rebooting {
            self.reach("reboot");
        } else if !asked {
            self.breach(OnceAndOnlyThere, host, &format!("stops its system on server {index}, which nobody asked for"));
        }
    }

    /// For an order that erases the disks, writes an image, or both.
    pub fn check_destruction(&mut self, host: &str, server: usize, erases: bool, image: Option<&str>) {
        let history = &self.histories[host];
        let used_a_disk = history.since(0, |wish| !wish.image.is_empty() && !is_iso(&wish.image));
        let orders = |wish: &Wish| {
            (wish.cleaning || !erases)
                && match image {
                    Some(image) => wish.state == "provisioning" && wish.image == image && !wish.deleted,
                    None => wish.state == "deprovisioning" && used_a_disk,
                }
        };
        if !history.since(self.now - GRACE, orders) {
            self.breach(DestroyOnOrder, host, &format!("touches the disks of server {server} without an order"));
        } else if !history.since(self.now - GRACE, |wish| orders(wish) && !is_foreign(&wish.boot_mac, server)) {
            self.breach(DestroyOnOrder, host, &format!("touches the disks of server {server}, which lacks its MAC"));
        }
        if erases {
            self.reach("erasure");
        }
    }

    /// For every new version of a host.
    pub fn check_version(&mut self, host: &str, old: &Value, new: &Value) {
        let now = self.now;
        self.history(host).note(now, Wish::of(new));
        if error(new) != error(old) {
            self.say(host, format!("error {:?}", error(new)));
            for (words, what) in
                [("conflicts with", "conflict"), ("another machine", "wrong machine"), ("no NIC", "stranger")]
            {
                if error(new).contains(words) {
                    self.reach(what);
                }
            }
        }
        if state(old) == state(new) {
            return;
        }
        self.say(host, format!("is {}", state(new)));
        let image = |host: &Value| text(&host["status"]["provisioning"]["image"]["url"]).to_owned();
        let history = self.history(host);
        match (state(old), state(new)) {
            (_, "provisioned") => {
                history.provisioned_at = now;
                self.reach(if is_iso(&image(new)) { "provisioned from an ISO" } else { "provisioned from a disk" });
            }
            ("provisioned", _) if !history.since(history.provisioned_at, |it| it.deleted || it.image != image(old)) => {
                self.breach(DestroyOnOrder, host, "leaves `provisioned`, which nobody asked for");
            }
            ("deprovisioning", _) => self.reach("deprovisioned"),
            _ => {}
        }
    }

    /// An old leader's claim may land after its successor has listed. Then both hosts show the conflict.
    pub fn check_claim(&mut self, host: &str, stored: &Value, late: bool) {
        let claimed = server_of(&record(stored)["claim"]);
        let history = self.history(host);
        if history.claimed == claimed {
            return;
        }
        (history.claimed, history.claimed_late) = (claimed, late);
        let Some(server) = claimed.filter(|_| !late) else { return };
        let holds = |other: &&String| self.histories[*other].claimed == claimed && !self.histories[*other].claimed_late;
        if let Some(other) = self.storage.hosts.keys().filter(|other| *other != host).find(holds) {
            let how = format!("claims server {server}, which {other} holds");
            self.breach(OneHolder, host, &how);
        }
    }

    pub fn note_departure(&mut self, host: &str, last: &Value) {
        self.say(host, "is gone");
        self.reach("deletion");
        let Some(server) = self.histories[host].server.filter(|_| record(last)["os"].is_object()) else { return };
        for (name, copy) in &self.storage.hosts {
            let record = record(copy);
            let mut holders = record["refusal"]["holders"].as_array().into_iter().flatten();
            let up_to_date = copy["status"]["conditions"][0]["observedGeneration"] == generation(copy);
            if up_to_date && record["claim"].is_null() && holders.any(|it| it["uid"] == host && it["hasOs"] == true) {
                self.histories.get_mut(name).unwrap().barred = Some((generation(copy), server));
                *self.reached.entry("forgotten copy").or_default() += 1;
            }
        }
    }

    /// For every pass that ends, with the host as it was then stored.
    pub fn check_outcome(&mut self, host: &Host, outcome: &Outcome, decided: Timestamp) {
        let progress = host.status.conditions.iter().find(|condition| condition.type_ == "Progressing");
        let progress = progress.map_or("", |condition| condition.message.as_str());
        let sound = match outcome {
            Outcome::Leave | Outcome::Release => true,
            Outcome::Settled => host.state().is_stable() && host.status.error_message.is_empty(),
            Outcome::Wait { reason, deadline, .. } => {
                !reason.is_empty() && progress.contains(reason) && *deadline > decided
            }
            Outcome::Fail(_) => host.status.error_type.is_some() && !host.status.error_message.is_empty(),
            Outcome::Delayed | Outcome::Unmanaged | Outcome::Detached => !progress.is_empty(),
        };
        if !sound {
            let how = format!("stops in `{}` with {outcome:?}, and its status says {progress:?}", host.state());
            self.breach(NoSilence, &host.name.name, &how);
        }
    }
}
