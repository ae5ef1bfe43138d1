//! The closed set of answers that the state machine can give.

use std::ops::ControlFlow::{self, Break, Continue};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{BmcFailure, CdTarget, Host, Observed, Reading, attachments, baseline, firmware};
use crate::{
    api::{BootMode, ErrorType, Image, State},
    identity::BmcAddress,
    protocol::Task,
};

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// Find something out. Changes nothing on the machine, so it may be abandoned at any moment.
    Observe(Need),
    /// Go on with this host in place of the last.
    Advance(Box<Host>),
    /// As `Advance`, and store it whole before going on: the record of later work must not be stored ahead of it.
    Save(Box<Host>),
    /// As `Advance`, if the index lets the host take the keys in its record; then store that record.
    Claim(Box<Host>),
    /// Store this host, then write to the BMC.
    Perform {
        effect: Effect,
        host: Box<Host>,
        activity: String,
    },
    /// Store this host and publish its news, then give the agent this order.
    Order {
        number: u32,
        task: Task,
        host: Box<Host>,
        activity: String,
    },
    Stop(Outcome),
}

/// How a pass ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// The host is as its spec asks.
    Settled,
    Wait {
        reason: String,
        since: Timestamp,
        deadline: Timestamp,
    },
    /// Waits for a provisioning slot, and is woken when it gets one.
    Delayed,
    Fail(Failure),
    Unmanaged,
    Detached,
    /// Write nothing at all.
    Leave,
    /// Let go of the Secret and the finalizer.
    Release,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: ErrorType,
    pub message: String,
    pub retry: Retry,
    /// The event's reason, where it is not the usual one for `kind`.
    pub reason: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retry {
    /// Trying again may help.
    BackOff,
    NotBefore(Timestamp),
    /// As `OnChange`, for a Secret that is not watched. Looking again is no new failure.
    Poll,
    /// Only a change to the host, its Secret or another host can help, and each of those wakes it.
    OnChange,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    Attachments(attachments::Need),
    Baseline(baseline::Need),
    Firmware(firmware::Need),
    Addresses(BmcAddress),
    Secret,
    /// Protect the Secret from deletion while hosts use it.
    SecretKept,
    Reading(BmcAddress, Query),
    Inventory {
        system: String,
    },
    /// Whether the BMC is at work on any task, whoever began it.
    RunningTasks,
    /// Whether the Secret with the ramdisk's network settings is usable.
    BootNetwork,
    /// Make the config drive, or what CoreOS gets in its place, and keep it for the order.
    ConfigDrive,
    /// Which CoreOS image the cluster names for such a disk.
    CoreosImage {
        sector_bytes: u32,
    },
    IsoMirror {
        url: String,
    },
    /// Whether the cache still has the image that is being written. Asking keeps it there.
    Cached {
        id: String,
    },
    /// Asking is what makes the cache fetch an image, and keep it. A `digest` stands in for its checksum.
    Image {
        image: Image,
        digest: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Query {
    /// Find the system that the address means, and read its whole fingerprint.
    Locate,
    /// Read a known system's whole fingerprint.
    Identify(String),
    /// One request: power, health, UUID and serial number.
    Glance(String),
}

/// A write to the BMC. Each reads first, and does nothing if the work is already done.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Attachments(attachments::Effect),
    Firmware(firmware::Effect),
    Power(PowerRequest),
    /// The exception: it cannot tell whether it has been done.
    Restart {
        graceful: bool,
    },
    EjectCd,
    InsertCd {
        url: String,
    },
    BootFromCd(BootMode, Option<CdTarget>),
    /// As `BootFromCd`, unless the CD has been ejected.
    BootFromCdIfInserted(BootMode, Option<CdTarget>),
    /// By PXE.
    BootFromNetwork(BootMode),
    /// By UEFI HTTP boot.
    BootFromUrl {
        url: String,
    },
    /// Or from the network or a URL.
    StopBootingFromCd,
    BootFromDisk(BootMode),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum PowerRequest {
    On,
    Shutdown,
    ForceOff,
}

/// `Break` is the decision; `Continue` means that this rule has nothing to say and the next may speak.
pub(super) type Flow<T = ()> = ControlFlow<Decision, T>;

/// The arguments of one decision.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub host: &'a Host,
    pub seen: &'a Observed,
    pub now: Timestamp,
}

/// Proof that the host holds its keys and that its own machine has just answered.
/// Only `access::verify` makes one, and no effect can be asked for without it.
pub(super) struct Verified<'a> {
    pub address: BmcAddress,
    pub reading: &'a Reading,
}

impl Verified<'_> {
    /// A glance shows no MACs, so it is not proof enough for a write or an inventory.
    pub fn fully_identified(&self) -> Flow {
        if self.reading.complete {
            return Continue(());
        }
        observe(Need::Reading(self.address.clone(), Query::Identify(self.reading.system.clone())))
    }
}

impl<'a> Pass<'a> {
    pub fn changed(self, change: impl FnOnce(&mut Host)) -> Box<Host> {
        let mut next = Box::new(self.host.clone());
        change(&mut next);
        next
    }

    pub fn advance<T>(self, change: impl FnOnce(&mut Host)) -> Flow<T> {
        Break(Decision::Advance(self.changed(change)))
    }

    pub fn save<T>(self, change: impl FnOnce(&mut Host)) -> Flow<T> {
        Break(Decision::Save(self.changed(change)))
    }

    /// Advances only if `change` makes a difference. It copies the host, so what runs at every poll compares first.
    pub fn ensure(self, change: impl FnOnce(&mut Host)) -> Flow {
        let next = self.changed(change);
        if *next == *self.host { Continue(()) } else { Break(Decision::Advance(next)) }
    }

    pub fn enter<T>(self, state: State) -> Flow<T> {
        self.advance(|host| host.enter(state, self.now))
    }

    /// Work that is under way outdates an error that kept it from starting, but not that of an earlier attempt.
    pub fn wait<T>(self, reason: String, since: Timestamp, deadline: Timestamp) -> Flow<T> {
        let (host, record) = (self.host, &self.host.record);
        if host.status.error_type.is_some() && record.last_failure.is_none() && record.setback.is_none() {
            return self.advance(Host::clear_error);
        }
        stop(Outcome::Wait { reason, since, deadline })
    }

    /// Asks for `effect`, storing `intent` first.
    pub fn perform<T>(
        self,
        machine: &Verified,
        effect: Effect,
        activity: &str,
        intent: impl FnOnce(&mut Host),
    ) -> Flow<T> {
        machine.fully_identified()?;
        Break(Decision::Perform { effect, host: self.changed(intent), activity: activity.to_owned() })
    }

    pub fn result_of(self, effect: &Effect) -> Option<Result<(), &'a BmcFailure>> {
        let mut performed = self.seen.performed.iter();
        let (.., result) = performed.rfind(|(visit, tried, _)| *visit == self.host.visit && tried == effect)?;
        Some(result.as_ref().copied())
    }

    /// Asks for `effect` unless this pass has tried it, and then gives its result.
    pub fn once(self, machine: &Verified, effect: Effect, activity: &str) -> Flow<Result<(), &'a BmcFailure>> {
        match self.result_of(&effect) {
            Some(result) => Continue(result),
            None => self.perform(machine, effect, activity, |_| {}),
        }
    }

    /// As `once`, where a failure is an error that is retried in place.
    pub fn require(self, machine: &Verified, effect: Effect, activity: &str) -> Flow {
        match self.once(machine, effect, activity)? {
            Ok(()) => Continue(()),
            Err(failure) => fail(self.host.effect_error(), format!("{activity} failed: {failure}"), Retry::BackOff),
        }
    }
}

pub(super) fn observe<T>(need: Need) -> Flow<T> {
    Break(Decision::Observe(need))
}

pub(super) fn stop<T>(outcome: Outcome) -> Flow<T> {
    Break(Decision::Stop(outcome))
}

pub(super) fn fail<T>(kind: ErrorType, message: impl Into<String>, retry: Retry) -> Flow<T> {
    stop(Outcome::Fail(Failure { kind, message: message.into(), retry, reason: None }))
}
