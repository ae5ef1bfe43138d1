//! The annotation `rackwright.dev/record`: what we must remember and Metal3's status has no field for.
//!
//! This is a stored format. Every version that was released must go on opening whole.

mod inventory;
mod work;

use std::{collections::BTreeSet, net::IpAddr};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::{inventory::KeptInventory, work::*};
use super::{PowerRequest, attachments, baseline, firmware, takeover};
use crate::{
    api::{CustomDeploy, Image, is_default},
    identity::{
        BmcAddress, BmcHost, Fingerprint, Key, Mac, ObjectName, Protocol, Uid,
        claims::{Holder, Machine},
    },
};

const VERSION: u64 = 1;

/// A record with the marks that say whose it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamped {
    version: u64,
    host: ObjectName,
    /// A hash of `host`: a search and replace over a copied manifest renames the record too.
    seal: String,
    pub(super) uid: Uid,
    /// Counts writes, so that re-applying an old copy of the host does not turn the record back.
    pub(super) revision: u64,
    #[serde(flatten)]
    pub(super) record: Record,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Record {
    /// Moved or restored, and not yet checked against the hosts that were already here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub restored: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub claim: Option<Claim>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<Refusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<Os>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<Operation>,
    /// Restored as running a live ISO, but found switched off: it may have been deprovisioned since.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub os_in_doubt: bool,
    /// The live ISO of `operation` or `os` is fetched by the server's firmware, so no CD is ours.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub iso_by_http: bool,
    /// Where that live ISO comes from, if not from its own URL.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iso_mirror: Option<String>,
    /// The collections that the BMC withheld from the last inspection.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uninspected: Vec<String>,
    /// Why the last attempt at provisioning failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_failure: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<PowerChange>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rejected_login: Option<RejectedLogin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<AgentBoot>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stranger: Option<Stranger>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setback: Option<Setback>,
    /// The agent found no UEFI boot loader in the image that it last wrote.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_loader: bool,
    /// The disk that an image was last written to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub root_disk: Option<RootDisk>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cleaned: Option<Cleaned>,
    /// The server has been seen off since the reboot annotations came.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub seen_off: bool,
    /// A reset may have been sent for the plain reboot annotation.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resetting: bool,
    /// A reset that stands in for a power cut.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reset: Option<super::reboot::Reset>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<super::slots::Demand>,
    /// The image was seen removed from the spec, which the next claim does not undo.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
    #[serde(skip_serializing_if = "KeptInventory::is_empty")]
    pub inventory: KeptInventory,
    #[serde(skip_serializing_if = "is_default")]
    pub attachments: attachments::Kept,
    #[serde(skip_serializing_if = "is_default")]
    pub baseline: baseline::Kept,
    #[serde(skip_serializing_if = "is_default")]
    pub firmware: firmware::Kept,
    #[serde(skip_serializing_if = "is_default")]
    pub takeover: takeover::Kept,
}

/// The part of the spec that says which machine is meant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    /// Empty if the spec's address does not parse: it may then hold a password.
    pub address: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot_mac: Option<Mac>,
}

/// A target, and what was found there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    #[serde(flatten)]
    pub target: Target,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ips: Vec<IpAddr>,
    pub system: String,
    pub only_system: bool,
    pub fingerprint: Fingerprint,
    /// The fingerprint has MACs that only adapters show.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_unlisted_macs: bool,
    /// Kept apart from the fingerprint, which is what the BMC and the agent are both compared with.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub agent_macs: BTreeSet<Mac>,
    /// The host was past `registering` before we ever checked its keys.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Refusal {
    pub target: Target,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holders: Vec<Holder>,
    /// What the BMC showed, so that it need not be asked again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found: Option<Claim>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until_edited: Option<UntilEdited>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UntilEdited {
    pub generation: i64,
    /// `None` if it was this host that moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_by: Option<ObjectName>,
}

/// The machine runs an operating system, ours or not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Os {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<Image>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub custom_deploy: Option<CustomDeploy>,
    /// It runs from a virtual CD that is ours to eject.
    pub from_cd: bool,
    /// Whom it runs for: empty for nobody, `None` if that has not been noted yet.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consumer: Option<String>,
    /// The consumer that came with another image, which is therefore not obeyed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub usurper: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PowerChange {
    pub request: PowerRequest,
    pub since: Timestamp,
    pub attempts: u32,
    /// The BMC said yes. Until then the request may never have been sent.
    pub accepted: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timed_out_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RejectedLogin {
    pub address: String,
    pub secret_digest: String,
    pub at: Timestamp,
    pub message: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the annotation rackwright.dev/record has version {0}, from a newer Rackwright; run that version again")]
pub struct NewerRecord(u64);

impl Stamped {
    pub(super) fn new(host: &ObjectName, uid: &Uid, revision: u64, record: Record) -> Self {
        Self { version: VERSION, host: host.clone(), seal: seal(host), uid: uid.clone(), revision, record }
    }

    /// `None` for a pasted copy, and for text too damaged to be a record.
    pub(super) fn read(text: &str, owner: &ObjectName) -> Result<Option<Self>, NewerRecord> {
        #[derive(Deserialize)]
        struct Marks {
            version: u64,
            seal: String,
        }
        match serde_json::from_str::<Marks>(text) {
            Ok(marks) if marks.seal != seal(owner) => Ok(None),
            Ok(marks) if marks.version > VERSION => Err(NewerRecord(marks.version)),
            _ => Ok(serde_json::from_str(text).ok()),
        }
    }
}

/// FNV-1a, spelled out because the standard library's hash may change between releases.
fn seal(host: &ObjectName) -> String {
    let hash = host
        .to_string()
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3));
    format!("{hash:016x}")
}

impl Record {
    pub fn runs_from_cd(&self) -> bool {
        self.os.as_ref().is_some_and(|os| os.from_cd)
    }

    /// Provisioning has come so far that a server that is on has booted the image.
    pub fn may_have_booted(&self) -> bool {
        matches!(self.step(), Some(Step::Cd(CdStep::Start) | Step::Disk(DiskStep::Launch)))
    }

    /// A write was ordered, or a system was adopted. A live ISO of ours is neither.
    pub(super) fn has_used_a_disk(&self) -> bool {
        let live = |os: &Os| os.from_cd && os.image.as_ref().is_some_and(Image::is_live_iso);
        self.os.as_ref().is_some_and(|os| !live(os))
            || matches!(self.step(), Some(Step::Disk(step)) if step != DiskStep::Check)
    }

    /// Somebody else may use the disks of an idle server from now on, or may have.
    pub(super) fn forget_idle_disks(&mut self) {
        if !self.has_used_a_disk() {
            (self.cleaned, self.root_disk) = (None, None);
        }
    }

    /// The agent refused to install before it touched anything, so deprovisioning has nothing to clean.
    pub(super) fn take_back_the_order(&mut self) {
        if let Some(operation) = self.operation.as_mut().filter(|operation| !operation.ordered_again) {
            operation.step = Step::Disk(DiskStep::Check);
            self.forget_idle_disks();
        }
    }

    pub(super) fn step(&self) -> Option<Step> {
        self.operation.as_ref().map(|operation| operation.step)
    }

    pub(super) fn move_on(&mut self, step: Step) {
        self.operation.iter_mut().for_each(|operation| operation.step = step);
    }
}

impl Target {
    pub fn keys(&self) -> Vec<Key> {
        let endpoint = self.address.parse().ok().map(|address| Key::of_address(&address));
        self.boot_mac.and_then(Key::of_mac).into_iter().chain(endpoint).collect()
    }

    pub fn is_ipmi(&self) -> bool {
        self.address.parse().is_ok_and(|address: BmcAddress| address.protocol == Protocol::Ipmi)
    }
}

impl Claim {
    pub fn bmc_ips(&self) -> Vec<IpAddr> {
        match self.target.address.parse() {
            Ok(BmcAddress { host: BmcHost::Ip(ip), .. }) => vec![ip],
            _ => self.ips.clone(),
        }
    }

    pub fn machine(&self) -> Machine {
        let mut keys = self.target.keys();
        if let Ok(address) = self.target.address.parse::<BmcAddress>() {
            keys.extend(Key::of_resolved(&address, &self.ips));
            keys.extend(Key::of_system(&address, &self.ips, &self.system, self.only_system));
        }
        keys.extend(Key::of_fingerprint(&self.fingerprint));
        keys.extend(self.agent_macs.difference(&self.fingerprint.macs).copied().map(Key::Mac));
        keys.shrink_to_fit();
        Machine { keys, fingerprint: self.fingerprint.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VERSION_1: &str = include_str!("../../../test-fixtures/records/v1.json");

    fn owner() -> ObjectName {
        ObjectName::new("metal", "worker-1")
    }

    #[test]
    fn version_1_opens_whole() {
        for text in [
            VERSION_1,
            include_str!("../../../test-fixtures/records/v1-disk-image.json"),
            include_str!("../../../test-fixtures/records/v1-consumers.json"),
            include_str!("../../../test-fixtures/records/v1-network-boot.json"),
        ] {
            let stamped = Stamped::read(text, &owner()).unwrap().unwrap();
            let written: serde_json::Value = serde_json::from_str(text).unwrap();
            assert_eq!(serde_json::to_value(stamped).unwrap(), written);
        }
    }

    #[test]
    fn a_pasted_record_is_ignored_even_if_renamed_with_its_host() {
        let copy = ObjectName::new("metal", "worker-2");
        assert_eq!(Stamped::read(VERSION_1, &copy), Ok(None));
        assert_eq!(Stamped::read(&VERSION_1.replace("worker-1", "worker-2"), &copy), Ok(None));
    }

    #[test]
    fn a_newer_record_is_not_mistaken_for_none() {
        let newer = VERSION_1.replace("\"version\": 1", "\"version\": 2");
        assert_eq!(Stamped::read(&newer, &owner()), Err(NewerRecord(2)));
    }
}
