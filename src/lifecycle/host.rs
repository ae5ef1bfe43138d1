//! A host as the state machine sees it: the stored object, plus the changes of this pass.

use std::{collections::BTreeMap, net::IpAddr, sync::Arc};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::{
    record::{Claim, Os, Record, Target},
    transitions,
};
use crate::{
    api::{ErrorType, HostSpec, HostStatus, InspectionMode, OperationalStatus, Period, State, names},
    identity::{BmcAddress, ObjectName, Uid},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Host {
    pub name: ObjectName,
    pub uid: Uid,
    pub created: Timestamp,
    pub generation: i64,
    pub deleted: bool,
    pub has_finalizer: bool,
    /// Those of Metal3 and ours, but for the record. One removed here is removed from the object.
    pub annotations: BTreeMap<String, String>,
    pub spec: Arc<HostSpec>,
    pub status: HostStatus,
    pub record: Record,
    /// Why the stored object could not be read in full.
    pub defect: Option<String>,
    /// How many states this pass has entered. A retry enters the same one twice.
    pub visit: u32,
    /// The states entered since the status was last saved, and when.
    pub entered: Vec<(State, Timestamp)>,
    /// What has happened since the last event.
    pub news: Vec<Notice>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Notice {
    pub reason: &'static str,
    pub message: String,
    pub warning: bool,
}

/// What a host's booting server may ask for.
#[derive(Clone, Debug, PartialEq)]
pub struct Ticket {
    pub boot: Timestamp,
    /// The one agent that may call, once it has.
    pub instance: Option<String>,
    pub media: bool,
    /// The one image that it may fetch.
    pub image: Option<String>,
    /// Their family decides the ISO's URL. There are none if it is not the BMC that fetches it.
    pub bmc_ips: Vec<IpAddr>,
}

impl Host {
    pub fn state(&self) -> &State {
        &self.status.provisioning.state
    }

    pub fn secret(&self) -> Option<ObjectName> {
        let name = self.spec.credentials_name();
        (!name.is_empty()).then(|| ObjectName::new(&self.name.namespace, name))
    }

    /// The boot whose token is good, if there is one.
    pub fn ticket(&self) -> Option<Ticket> {
        let boot = self.record.agent.as_ref().filter(|boot| !boot.over)?;
        let writing = self.record.operation.as_ref().filter(|_| *self.state() == State::Provisioning);
        Some(Ticket {
            boot: boot.id,
            instance: boot.instance.clone(),
            media: !self.state().is_provisioned(),
            image: writing.and_then(|operation| operation.packed.clone()),
            bmc_ips: self
                .record
                .claim
                .as_ref()
                .filter(|_| boot.network.is_none())
                .map(Claim::bmc_ips)
                .unwrap_or_default(),
        })
    }

    /// The generation, less the step that deleting the object adds.
    pub(super) fn edits(&self) -> i64 {
        self.generation.saturating_sub(self.deleted.into())
    }

    pub(super) fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.get(name).map(String::as_str)
    }

    pub(super) fn target(&self) -> Target {
        let address = Some(self.spec.bmc_address()).filter(|address| address.parse::<BmcAddress>().is_ok());
        Target { address: address.unwrap_or_default().to_owned(), boot_mac: self.spec.boot_mac_address.parse().ok() }
    }

    pub(super) fn inspection_disabled(&self) -> bool {
        self.spec.inspection_mode == Some(InspectionMode::Disabled)
            || self.annotation(names::INSPECT) == Some("disabled")
    }

    pub(super) fn replacing_hardware(&self) -> bool {
        self.annotation(names::HARDWARE_REPLACED).is_some() || self.is_leaving_a_stranger()
    }

    /// Its address led to somebody else's server, which has been put back, and has now been changed.
    pub(super) fn is_leaving_a_stranger(&self) -> bool {
        let record = &self.record;
        record.stranger.as_ref().is_some_and(|stranger| !stranger.restart)
            && record.agent.is_none()
            && !record.has_used_a_disk()
            && record.claim.as_ref().is_some_and(|claim| claim.target.address != self.spec.bmc_address())
    }

    /// The error type for failing to reach, or to be allowed, the machine.
    pub fn access_error(&self) -> ErrorType {
        if self.state().is_provisioned() { ErrorType::ProvisionedRegistration } else { ErrorType::Registration }
    }

    pub(super) fn effect_error(&self) -> ErrorType {
        match self.state() {
            State::Provisioning | State::Deprovisioning => ErrorType::Provisioning,
            _ => ErrorType::PowerManagement,
        }
    }

    /// The error type for failing at what the state is for.
    pub(super) fn work_error(&self) -> ErrorType {
        if *self.state() == State::Inspecting { ErrorType::Inspection } else { ErrorType::Provisioning }
    }

    /// Without the UID, which changes when a cluster is moved. Empty for none.
    pub(super) fn consumer(&self) -> String {
        let consumer = self.spec.consumer_ref.as_ref().filter(|consumer| !consumer.name.is_empty());
        consumer.map_or_else(String::new, |consumer| {
            let namespace = if consumer.namespace.is_empty() { &self.name.namespace } else { &consumer.namespace };
            format!("{} {namespace}/{}", consumer.kind, consumer.name).trim_start().chars().take(400).collect()
        })
    }

    pub(super) fn announce(&mut self, reason: &'static str, message: impl Into<String>) {
        self.news.push(Notice { reason, message: message.into(), warning: false });
    }

    pub(super) fn warn(&mut self, reason: &'static str, message: impl Into<String>) {
        self.news.push(Notice { reason, message: message.into(), warning: true });
    }

    pub(super) fn clear_error(&mut self) {
        self.status.error_type = None;
        self.status.error_message.clear();
        self.status.operational_status = OperationalStatus::Ok;
    }

    pub(super) fn enter(&mut self, state: State, now: Timestamp) {
        debug_assert!(
            transitions::is_listed(self.state(), &state),
            "transitions.rs has no move from {:?} to {state:?}",
            self.state()
        );
        if let Some(period) = self.period() {
            period.end = Some(stamp(now));
        }
        if matches!(state, State::Registering | State::Inspecting | State::Provisioning) {
            self.status.provisioning.boot_mode = Some(self.spec.boot_mode.unwrap_or_default());
        }
        self.entered.push((state.clone(), now));
        self.status.provisioning.state = state;
        self.record.setback = None;
        self.visit += 1;
        if let Some(period) = self.period() {
            *period = Period { start: Some(stamp(now)), end: None };
        }

        // A retry passes through several states, and its error must not blink.
        let retrying = self.status.error_type == Some(ErrorType::Provisioning) && self.record.last_failure.is_some();
        if self.deleted {
            self.status.error_count = 0;
        } else if !retrying {
            self.status.error_count = 0;
            self.clear_error();
        }
    }

    /// Enters `provisioned`, with the same facts in the status and in the record.
    pub(super) fn enter_provisioned(&mut self, os: Os, now: Timestamp) {
        self.status.provisioning.image = os.image.clone();
        self.status.provisioning.custom_deploy = os.custom_deploy.clone();
        self.record.os = Some(Os { consumer: os.consumer.clone().or_else(|| Some(self.consumer())), ..os });
        self.record.operation = None;
        self.forget_failed_attempts();
        self.enter(State::Provisioned, now);
    }

    pub(super) fn enter_deprovisioning(&mut self, now: Timestamp) {
        self.announce("DeprovisioningStarted", "Deprovisioning started");
        self.enter(State::Deprovisioning, now);
    }

    pub(super) fn forget_failed_attempts(&mut self) {
        self.status.provisioning_fail_count = 0;
        self.status.last_attempted_image = None;
        self.record.last_failure = None;
    }

    fn period(&mut self) -> Option<&mut Period> {
        let history = &mut self.status.operation_history;
        match self.status.provisioning.state {
            State::Registering => Some(&mut history.register),
            State::Inspecting => Some(&mut history.inspect),
            State::Provisioning => Some(&mut history.provision),
            State::Deprovisioning => Some(&mut history.deprovision),
            _ => None,
        }
    }
}

/// Kubernetes keeps whole seconds; keeping more would make a stored status differ from its draft.
pub(super) fn stamp(now: Timestamp) -> Time {
    Time(Timestamp::from_second(now.as_second()).unwrap_or(now))
}
