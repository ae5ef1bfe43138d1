//! Which of a cluster's hosts would stand in a new host's way, by the controller's own index.

use std::{collections::BTreeSet, net::IpAddr};

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    cli::cluster::{self, AllHosts, Cluster, read_host},
    identity::{
        BmcAddress, Key, Mac, ObjectName, Uid,
        claims::{Claims, Conflict, Machine, Profile},
    },
    lifecycle::Reading,
};

#[derive(Serialize)]
pub struct Holder {
    pub host: ObjectName,
    pub holds: String,
}

pub struct Hosts {
    claims: Claims,
    names: BTreeSet<ObjectName>,
    /// The user may list no others.
    pub one_namespace_only: bool,
}

impl Hosts {
    pub async fn read(cluster: &Cluster) -> Result<Self, cluster::Error> {
        let AllHosts { hosts, one_namespace_only } =
            cluster.all_hosts(cluster.place(), |object| read_host(&object)).await?;
        Ok(Self {
            claims: Claims::of(hosts.iter().map(|host| (host.uid.clone(), host.profile()))),
            names: hosts.iter().map(|host| host.name.clone()).collect(),
            one_namespace_only,
        })
    }

    pub fn has(&self, name: &ObjectName) -> bool {
        self.names.contains(name)
    }

    pub fn holders_of(
        &mut self,
        address: &BmcAddress,
        ips: &[IpAddr],
        boot_mac: Option<Mac>,
        reading: &Reading,
    ) -> Vec<Holder> {
        let fingerprint = reading.fingerprint.clone();
        // As keys of its spec, so that a host that has only reserved one of them counts too.
        let mut spec = Key::of_system(address, ips, &reading.system, reading.only_system == Some(true));
        spec.extend(fingerprint.macs.iter().copied().chain(boot_mac).filter_map(Key::of_mac));
        let keys = [spec.clone(), Key::of_fingerprint(&fingerprint)].concat();
        let remembered = Some(Machine { keys, fingerprint });
        let (uid, youngest) = (Uid::default(), Timestamp::MAX);
        self.claims.observe(&uid, "", Profile { created: youngest, spec, remembered, ..Profile::default() });
        let conflicts = self.claims.verdict(&uid).conflicts;
        self.claims.remove(&uid);
        conflicts.into_iter().map(holder).collect()
    }
}

fn holder(conflict: Conflict) -> Holder {
    let holds = match conflict.key {
        Key::Mac(mac) => format!("the MAC address {mac}"),
        Key::Uuid { .. } => "this UUID".to_owned(),
        Key::Serial { .. } => "this serial number".to_owned(),
        Key::Redfish { .. } | Key::Ipmi { .. } | Key::DefaultSystem { .. } | Key::OnlySystem(_) => {
            "this BMC address".to_owned()
        }
    };
    Holder { host: conflict.holder.host, holds }
}
