//! Which side of a settled conflict may show it, worked out from the rack and the stored hosts, without the index.

use std::collections::BTreeSet;

use rackwright::{api::names, identity::BmcAddress};
use serde_json::Value;

use crate::{
    promises::server_of,
    rack::{self, SERVERS},
    storage::{annotation, record, text},
    world::World,
};

impl World {
    /// For a host whose address leads to `server`, and which has no other server's claim or boot MAC.
    pub fn must_give_way(&self, name: &str, host: &Value, server: usize) -> bool {
        let mut others = self.storage.hosts.iter().filter(|(other, _)| *other != name).map(|(_, other)| other);
        let (own, mac) = (record(host), rack::mac(server));
        let reserves_first = |other: &Value| !is_refused(other) && seniority(other) < seniority(host);

        // A holder that can tell its machine keeps a disputed endpoint, and its record beats any reservation.
        if own["claim"].is_object() && !self.may_have_met_a_stranger(name) {
            let names_mac = |host: &Value| text(&host["spec"]["bootMACAddress"]) == mac;
            let wants_a_new_mac = names_mac(host) && text(&own["claim"]["bootMac"]) != mac;
            return others.any(|other| {
                let theirs = record(other);
                server_of(&theirs["claim"]) == Some(server)
                    || text(&theirs["claim"]["bootMac"]) == mac
                    || (wants_a_new_mac && names_mac(other) && reserves_first(other))
            });
        }

        let mut wanted = self.servers_in_spec(host);
        wanted.extend(self.servers_in_claim(&own["claim"]));
        wanted.extend(server_of(&own["refusal"]["found"]));
        others.any(|other| {
            !self.servers_in_claim(&record(other)["claim"]).is_disjoint(&wanted)
                || (reserves_first(other) && !self.servers_in_spec(other).is_disjoint(&wanted))
        })
    }

    /// A refused host reserves nothing, whatever else is wrong with the two.
    pub fn refused_by_the_refused(&self, host: &Value) -> Option<String> {
        let own = record(host);
        let holders = own["refusal"]["holders"].as_array()?;
        let has_no_right = |other: &Value| is_refused(other) && record(other)["claim"].is_null();
        let mut names = holders.iter().map(|holder| text(&holder["uid"]));
        names.find(|name| self.storage.hosts.get(*name).is_some_and(has_no_right)).map(str::to_owned)
    }

    fn servers_in_spec(&self, host: &Value) -> BTreeSet<usize> {
        self.servers_named(&host["spec"]["bmc"]["address"], &host["spec"]["bootMACAddress"])
    }

    fn servers_in_claim(&self, claim: &Value) -> BTreeSet<usize> {
        self.servers_named(&claim["address"], &claim["bootMac"]).into_iter().chain(server_of(claim)).collect()
    }

    fn servers_named(&self, address: &Value, mac: &Value) -> BTreeSet<usize> {
        let address = text(address).parse::<BmcAddress>().ok();
        let by_address = address.map(|address| self.rack.wiring[rack::socket(&address)]);
        (0..SERVERS).filter(|server| rack::mac(*server) == text(mac)).chain(by_address).collect()
    }
}

/// The record of a paused or detached host is not kept up to date, so its refusal may be over.
fn is_refused(host: &Value) -> bool {
    let asleep = annotation(host, names::PAUSED).is_some() || host["status"]["operationalStatus"] == "detached";
    !asleep && record(host)["refusal"].is_object()
}

/// The times are all whole seconds in UTC, and so sort as text.
fn seniority(host: &Value) -> (&str, &str) {
    (text(&host["metadata"]["creationTimestamp"]), text(&host["metadata"]["name"]))
}
