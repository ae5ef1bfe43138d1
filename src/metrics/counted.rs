//! What is counted for the whole fleet, and what is timed for each host.

use super::{
    histogram::{self, Bounds},
    labels::Phase,
};
use crate::lifecycle::Outcome;

/// One series of a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Counted {
    Pass(PassResult),
    StateChange(Phase, Phase),
    /// With the event's usual reason.
    HostError(&'static str),
    ConfigDataError(&'static str),
    CredentialsMissing,
    CredentialsInvalid,
    CredentialsUnreadable,
    CredentialsUpdated,
    NoManagementAccess,
    RegistrationRequired,
    Unmanaged,
    DeletedWithoutDeprovisioning,
    DeletedWithoutPoweringOff,
    DeletionDelayedForDetached,
    CacheFetch {
        succeeded: bool,
    },
    CacheRead,
    CacheEviction,
    CacheFull,
}

/// In controller-runtime's terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PassResult {
    Success,
    Error,
    Requeue,
    RequeueAfter,
}

impl PassResult {
    pub const ALL: [(Self, &'static str); 4] = [
        (Self::Success, "success"),
        (Self::Error, "error"),
        (Self::Requeue, "requeue"),
        (Self::RequeueAfter, "requeue_after"),
    ];

    pub fn of(outcome: &Outcome) -> Self {
        match outcome {
            Outcome::Wait { .. } | Outcome::Delayed | Outcome::Fail(_) => Self::RequeueAfter,
            _ => Self::Success,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protocol {
    Redfish,
    Ipmi,
}

/// A state whose duration Metal3 reports for each host.
pub struct Operation {
    pub name: &'static str,
    pub phase: Phase,
    pub bounds: Bounds,
}

pub const OPERATIONS: [Operation; 4] = [
    Operation { name: "register", phase: Phase::Registering, bounds: histogram::USUAL },
    Operation { name: "inspect", phase: Phase::Inspecting, bounds: histogram::SLOW_OPERATION },
    Operation { name: "provision", phase: Phase::Provisioning, bounds: histogram::SLOW_OPERATION },
    Operation { name: "deprovision", phase: Phase::Deprovisioning, bounds: histogram::SLOW_OPERATION },
];
