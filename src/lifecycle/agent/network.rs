//! Which hosts boot their agent from the network, and by which NICs.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::{
    api::{OperationalStatus, State, names},
    identity::{BmcAddress, BootMethod, Mac},
    lifecycle::{
        Host, Ramdisk,
        record::{CdStep, NetworkBoot},
        schedule::after,
    },
};

impl Host {
    /// How the spec would have the agent booted. `None` is from a virtual CD.
    pub(in crate::lifecycle) fn network_boot(&self) -> Option<NetworkBoot> {
        match self.spec.bmc_address().parse::<BmcAddress>().ok()?.boot {
            BootMethod::VirtualMedia => None,
            BootMethod::Ipxe => Some(NetworkBoot::Ipxe { mac: self.usable_boot_mac() }),
            BootMethod::UefiHttp => Some(NetworkBoot::UefiHttp),
        }
    }

    /// The NICs by which iPXE may ask for the agent.
    pub(in crate::lifecycle) fn ipxe_macs(&self) -> BTreeSet<Mac> {
        match self.usable_boot_mac() {
            Some(mac) => BTreeSet::from([mac]),
            None => self.record.claim.as_ref().map(|claim| claim.fingerprint.macs.clone()).unwrap_or_default(),
        }
    }

    /// The MACs that get the agent, and with it the token, just now. There are some only from when the server was seen
    /// off and set to boot from the network, until the agent's first call.
    pub fn awaited_macs(&self) -> BTreeSet<Mac> {
        let record = &self.record;
        let waits = record.agent.as_ref().is_some_and(|boot| {
            matches!(boot.network, Some(NetworkBoot::Ipxe { .. }))
                && boot.network == self.network_boot()
                && boot.step == CdStep::Start
                && boot.instance.is_none()
                && !boot.over
        });
        if waits && self.is_at_work() { self.ipxe_macs() } else { BTreeSet::new() }
    }

    /// A pass ends such a boot, but only if its BMC answers.
    pub fn boot_is_overdue(&self, ramdisk: &Ramdisk, now: Timestamp) -> bool {
        self.record.agent.as_ref().and_then(|boot| boot.started).is_some_and(|at| now > after(at, ramdisk.boot_limit))
    }

    /// The record of a host that is set aside, edited or moved may name a boot that nobody is waiting for.
    fn is_at_work(&self) -> bool {
        matches!(self.state(), State::Inspecting | State::Provisioning | State::Deprovisioning)
            && self.annotation(names::PAUSED).is_none()
            && self.status.operational_status != OperationalStatus::Detached
            && !self.spec.externally_provisioned
            && self.defect.is_none()
            && !self.record.restored
            && self.record.claim.as_ref().is_some_and(|claim| claim.target == self.target())
    }

    fn usable_boot_mac(&self) -> Option<Mac> {
        self.spec.boot_mac_address.parse::<Mac>().ok().filter(|mac| mac.identifies_a_machine())
    }
}
