//! What Metal3's webhook would refuse. With no webhook such a host is stored, so a broken rule is shown as a warning in
//! every state, and as an error by the work that it would spoil.
//!
//! The rules for addresses, MACs and annotations are where those are read.

mod raid;
mod spec;

use std::ops::ControlFlow::Continue;

pub use spec::{HARMLESS, is_device_name, url_fault};

use super::{
    Host,
    decision::{Flow, Pass, Retry, Verified, fail},
    states::available,
};
use crate::api::{ErrorType, State};

/// Keeps `preparing` from building volumes that make no sense.
pub fn check(pass: Pass, machine: &Verified) -> Flow {
    let (host, record) = (pass.host, &pass.host.record);
    let preparing = *host.state() == State::Preparing && !host.spec.externally_provisioned;
    // Work that has begun was decided on before the mistake was made, and must be seen to its end.
    let Some(fault) = raid_fault(host).filter(|_| preparing && !record.firmware.is_at_work()) else {
        return Continue(());
    };
    if record.os.is_none() && record.operation.is_none() {
        available::idle(pass, machine)?;
    }
    fail(ErrorType::Preparation, fault, Retry::OnChange)
}

/// A running system is not given up for a spec that Metal3 would not have stored.
pub fn allow_image(pass: Pass) -> Flow {
    let host = pass.host;
    let fault = host.spec.wanted_image().and_then(url_fault).or_else(|| raid_fault(host));
    match fault.filter(|_| host.spec.wants_provisioning()) {
        Some(fault) => fail(ErrorType::Provisioning, fault, Retry::OnChange),
        None => Continue(()),
    }
}

pub fn raid_fault(host: &Host) -> Option<String> {
    let faults = raid::faults(host);
    (!faults.is_empty()).then(|| faults.join("; "))
}

pub fn warnings(host: &Host) -> Vec<String> {
    [spec::faults(host), raid::faults(host)].concat()
}

fn broken<const N: usize>(rules: [(bool, &str); N]) -> Vec<String> {
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, fault)| fault.to_owned()).collect()
}
