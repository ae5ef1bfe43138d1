//! A system's fingerprint, which is read before every write.
//!
//! The system and its `EthernetInterfaces` are read each time. The adapters take many requests, so what they showed is
//! kept for as long as the rest reads the same.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use serde_json::Value;
use tokio::time::Instant;

use super::ports::{Port, ports_in};
use crate::{
    bmc::redfish::{Redfish, Result, reply::string, resource::Gaps},
    identity::{Comparison, Fingerprint, Mac},
};

const MAX_SYSTEMS: usize = 1024;
/// How long before the parts that failed, or showed no MAC, are tried again.
const GAP_LIFE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Identity {
    pub fingerprint: Fingerprint,
    pub listed_macs: BTreeSet<Mac>,
}

/// By the system's path.
#[derive(Default)]
pub struct Acquaintances(HashMap<String, Acquaintance>);

#[derive(Clone)]
pub struct Acquaintance {
    /// With the MACs in `EthernetInterfaces` alone.
    listed: Fingerprint,
    whole: Fingerprint,
    /// A resource that showed one of the MACs.
    witness: Option<String>,
    expires: Option<Instant>,
}

impl Acquaintances {
    pub fn get(&self, system: &str) -> Option<Acquaintance> {
        self.0.get(system).cloned()
    }

    fn put(&mut self, system: &str, machine: Acquaintance) {
        if self.0.len() >= MAX_SYSTEMS {
            self.0.clear();
        }
        self.0.insert(system.to_owned(), machine);
    }
}

impl Redfish {
    pub(super) async fn read_fingerprint(
        &self,
        path: &str,
        system: &Value,
        known: Option<Acquaintance>,
    ) -> Result<Identity> {
        let mut gaps = Gaps::new();
        let mut ports = self.listed_ports(system, &mut gaps).await?;
        let listed_macs = ports.iter().flat_map(|port| &port.macs).copied().collect();
        ports.retain(|port| !port.leads_to_the_bmc);
        let listed = fingerprint(system, &ports);
        if let Some(known) = &known
            && self.is_unchanged(known, &listed).await
        {
            return Ok(Identity { fingerprint: known.whole.clone(), listed_macs });
        }
        // The adapters may have none of the MACs that were refused, and would then pass for another machine's.
        let refused_every_mac = ports.is_empty() && !gaps.is_empty();
        if !refused_every_mac || listed.is_blank() {
            let chassis = self.own_chassis(path, system, &mut gaps).await;
            self.add_other_ports(path, system, &chassis, &mut ports, &mut gaps).await;
        }
        let expires = (!gaps.is_empty() || ports.is_empty()).then(|| Instant::now() + GAP_LIFE);
        let whole = in_the_light_of(known.map(|known| known.whole), fingerprint(system, &ports), gaps)?;
        let witness = ports.first().map(|port| port.link.clone());
        self.session.reading.machines().put(path, Acquaintance { listed, whole: whole.clone(), witness, expires });
        Ok(Identity { fingerprint: whole, listed_macs })
    }

    /// Vendors repeat UUIDs and serials, so one of the MACs, if there were any, must be seen again.
    async fn is_unchanged(&self, known: &Acquaintance, listed: &Fingerprint) -> bool {
        if known.listed != *listed || known.expires.is_some_and(|expires| expires <= Instant::now()) {
            return false;
        }
        let Some(witness) = known.witness.as_ref().filter(|_| listed.macs.is_empty()) else { return true };
        let Ok(reply) = self.get(witness).await else { return false };
        let ports = ports_in(&(witness.clone(), reply.body), "");
        ports.iter().flat_map(|port| &port.macs).any(|mac| known.whole.macs.contains(mac))
    }
}

/// Only the system's own serial counts: a chassis may hold several servers, and its serial is not what an agent finds.
pub fn fingerprint(system: &Value, ports: &[Port]) -> Fingerprint {
    let macs = ports.iter().flat_map(|port| &port.macs).copied().collect();
    Fingerprint { macs, ..Fingerprint::new(&string(&system["UUID"]), &string(&system["SerialNumber"]), []) }
}

/// A reading with gaps whose MACs are all new shows neither this machine nor another, so it is an error. One with none is
/// left to its UUID and serial: adapters may fail for as long as the server is off.
fn in_the_light_of(last: Option<Fingerprint>, now: Fingerprint, gaps: Gaps) -> Result<Fingerprint> {
    let uuid_only = |print: &Fingerprint| Fingerprint { uuid: print.uuid, ..Fingerprint::default() };
    let last =
        last.filter(|last| !last.macs.is_empty() && uuid_only(last).compare(&uuid_only(&now)) != Comparison::Different);
    match (last, gaps.values().next().cloned()) {
        (Some(last), _) if !last.macs.is_disjoint(&now.macs) => Ok(Fingerprint { macs: &last.macs | &now.macs, ..now }),
        (Some(_), Some(gap)) if !now.macs.is_empty() => Err(gap),
        (_, Some(gap)) if now.is_blank() => Err(gap),
        _ => Ok(now),
    }
}
