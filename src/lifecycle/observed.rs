//! What one pass has found out so far. `None` means not asked yet.

use std::{collections::BTreeSet, net::IpAddr, sync::Arc};

use jiff::Timestamp;

use super::{Effect, Site, attachments, baseline, firmware};
use crate::{
    api::{Hardware, Image},
    identity::{Fingerprint, Mac, ObjectName, claims::Verdict},
    protocol::{Call, PackedImage},
};

#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub site: Arc<Site>,
    /// Before this, an agent's calls reached nobody.
    pub listening_since: Timestamp,
    /// Of the boot that the record names. Fresh for every decision, as is the verdict.
    pub agent: AgentNews,
    pub verdict: Verdict,
    /// A refused host that has not yet stored whether this one leaves an OS behind.
    pub uninformed_waiter: Option<ObjectName>,
    /// The provisioning limit leaves no slot for this host just now. Fresh for every decision.
    pub no_slot: bool,
    /// The back-off after the last failure has run out, so another failure counts as a new one.
    pub retry_due: bool,
    /// Sorted.
    pub addresses: Option<Result<Vec<IpAddr>, BmcFailure>>,
    pub secret: Option<SecretState>,
    /// Dropped after every effect.
    pub reading: Option<Result<Reading, BmcFailure>>,
    pub inventory: Option<Result<Inventory, BmcFailure>>,
    /// Each with the `Host::visit` that asked for it: what one state did, the next may have to do again.
    pub performed: Vec<(u32, Effect, Result<(), BmcFailure>)>,
    pub boot_network: Option<Result<(), String>>,
    /// Its size.
    pub config_drive: Option<Result<u64, String>>,
    pub image: Option<(Image, ImageState)>,
    pub cached: Option<bool>,
    pub tasks_running: Option<Result<bool, BmcFailure>>,
    pub attachments: attachments::Seen,
    pub baseline: baseline::Seen,
    pub firmware: firmware::Seen,
    /// `Ok(None)` if a live ISO is to come from its own URL.
    pub iso_mirror: Option<Result<Option<String>, String>>,
    /// With the sector size that was asked for.
    pub coreos_image: Option<(u32, Result<Image, String>)>,
}

#[derive(Clone, Debug, Default)]
pub struct AgentNews {
    /// Whoever knows it can fetch the agent's token, so it goes to the BMC and nowhere else.
    pub media_url: String,
    pub fetched: bool,
    pub contact: Option<Contact>,
    /// A second agent has called with the same token since.
    pub restarted: bool,
}

/// The agent's latest call.
#[derive(Clone, Debug)]
pub struct Contact {
    /// A hash of the secret that the agent made up when it started.
    pub instance: String,
    pub at: Timestamp,
    pub call: Arc<Call>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ImageState {
    /// `percent` is of this step, and `since` is the start of this attempt.
    Working { step: &'static str, percent: Option<u8>, since: Timestamp },
    /// `digest` is in lower-case hex, whether the spec gave it or a sums file did.
    Ready { image: PackedImage, digest: String },
    /// With no `retry_at`, only a change to the spec can help.
    Failed { message: String, retry_at: Option<Timestamp> },
}

/// The credentials themselves never reach the state machine.
#[derive(Clone, Debug, PartialEq)]
pub enum SecretState {
    /// `digest` changes with the Secret's data, and not with its labels or owners.
    Usable {
        version: String,
        digest: String,
        kept: bool,
    },
    Missing,
    /// The words complete "the Secret …".
    Unusable(String),
    /// The API server did not hand it over.
    Unreadable(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The system's URI, as the BMC spells it.
    pub system: String,
    /// Known only from `Query::Locate`.
    pub only_system: Option<bool>,
    pub power: Power,
    pub health: Option<Health>,
    pub fingerprint: Fingerprint,
    /// Those of the system's own list, its link to the BMC included. The fingerprint has those of adapters instead of that.
    pub listed_macs: BTreeSet<Mac>,
    /// Whether the fingerprint includes the MACs.
    pub complete: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inventory {
    pub hardware: Hardware,
    /// The collections that the BMC links to and then refuses to show.
    pub withheld: BTreeSet<&'static str>,
    /// The same for those of which the BMC links to something that is not there.
    pub dead_links: BTreeSet<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Power {
    On,
    Off,
    Changing,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ok,
    Warning,
    Critical,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct BmcFailure {
    pub cause: Cause,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Trying again may lock the account.
    Credentials,
    /// The BMC understood and said no.
    Refused,
    /// No usable answer, so a write may or may not have happened.
    Unanswered,
}
