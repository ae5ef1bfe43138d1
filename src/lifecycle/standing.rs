//! What a host holds and wants, in the terms of the claims index.

use super::Host;
use crate::{
    api::{OperationalStatus, State, names},
    identity::{
        Comparison, Fingerprint, Key,
        claims::{Holding, Machine, Profile, Rank},
    },
};

impl Host {
    pub fn profile(&self) -> Profile {
        let refusal = self.record.refusal.as_ref();
        let holding = self.holding();
        let detached = self.status.operational_status == OperationalStatus::Detached;
        Profile {
            name: self.name.clone(),
            created: self.created,
            generation: self.generation,
            spec: self.target().keys(),
            remembered: refusal.and_then(|refusal| refusal.found.as_ref()).map(|found| found.machine()),
            noted: refusal.map(|refusal| refusal.holders.clone()).unwrap_or_default(),
            has_os: self.has_os(),
            withdrawn: self.deleted || refusal.is_some_and(|refusal| refusal.until_edited.is_some()),
            asleep: detached || self.defect.is_some() || self.annotation(names::PAUSED).is_some(),
            heeds_departures: self.spec.has_bmc() && !holding.as_ref().is_some_and(|held| self.is_no_copy(held)),
            replacing_hardware: self.replacing_hardware(),
            holding,
        }
    }

    pub fn holding(&self) -> Option<Holding> {
        let rank = |inherited: bool| match (self.record.restored, inherited) {
            (true, _) => Rank::Restored,
            (false, true) => Rank::Inherited,
            (false, false) => Rank::Registered,
        };
        if let Some(claim) = &self.record.claim {
            return Some(Holding { machine: claim.machine(), rank: rank(claim.inherited), verified: true });
        }
        let fingerprint = self.known_fingerprint()?;
        let mut keys = self.target().keys();
        keys.extend(fingerprint.macs.iter().copied().map(Key::Mac));
        // Two inherited hosts may prove to be one machine only at the BMC, and the other must hear of it.
        let found = self.record.refusal.as_ref().and_then(|refusal| refusal.found.as_ref());
        let found = found.filter(|found| found.fingerprint.compare(&fingerprint) != Comparison::Different);
        keys.extend(found.into_iter().flat_map(|found| found.machine().keys));
        Some(Holding { machine: Machine { keys, fingerprint }, rank: rank(true), verified: false })
    }

    /// Another host has the machine, and this one has none.
    pub fn is_refused(&self) -> bool {
        self.record.refusal.is_some() && self.known_fingerprint().is_none()
    }

    /// `None` for a host that holds no machine.
    pub(super) fn known_fingerprint(&self) -> Option<Fingerprint> {
        if let Some(claim) = &self.record.claim {
            return Some(claim.fingerprint.clone());
        }
        let registered = self.state().is_past_registering() && *self.state() != State::Deleting;
        (registered || self.record.os.is_some()).then(|| {
            self.status.hardware.as_ref().map_or_else(Fingerprint::default, |hardware| {
                Fingerprint::new(
                    "",
                    &hardware.system_vendor.serial_number,
                    hardware.nics.iter().map(|nic| nic.mac.as_str()),
                )
            })
        })
    }

    fn has_os(&self) -> bool {
        let inherited_midway = self.record.claim.is_none() && *self.state() == State::Provisioning;
        self.record.os.is_some()
            || self.spec.externally_provisioned
            || self.record.may_have_booted()
            || self.record.takeover.runs_an_unknown_system()
            || inherited_midway
    }

    /// Whether this host cannot be a forgotten copy that would take over what another left running.
    fn is_no_copy(&self, holding: &Holding) -> bool {
        let bound_to_its_machine = !holding.machine.fingerprint.is_blank() && !self.replacing_hardware();
        match holding.rank {
            Rank::Restored => false,
            Rank::Inherited => self.record.os.is_some(),
            Rank::Registered => bound_to_its_machine,
        }
    }
}
