//! A host that Metal3 was preparing or servicing. Its BMC may still be at work on a task that no record names.

use std::ops::ControlFlow::Continue;

use super::{follow::TASK_LIMIT, seen};
use crate::{
    api::{OperationalStatus, State},
    lifecycle::{
        Cause,
        decision::{Flow, Pass},
        schedule::after,
        setup::TaskState,
    },
};

pub fn note(pass: Pass) -> Flow {
    let host = pass.host;
    let at_work = *host.state() == State::Preparing || host.status.operational_status == OperationalStatus::Servicing;
    if at_work && host.record.claim.is_none() && host.record.firmware.inherited_at.is_none() {
        return pass.advance(|host| host.record.firmware.inherited_at = Some(pass.now));
    }
    Continue(())
}

pub fn hold(pass: Pass) -> Flow {
    let Some(since) = pass.host.record.firmware.inherited_at else { return Continue(()) };
    let deadline = after(since, TASK_LIMIT);
    if pass.now < deadline && may_be_busy(pass)? {
        return pass.wait("Waiting for a task that the BMC had before the host was taken over".into(), since, deadline);
    }
    pass.advance(|host| host.record.firmware.inherited_at = None)
}

fn may_be_busy(pass: Pass) -> Flow<bool> {
    let links = match seen::open_tasks(pass)? {
        Ok(links) => links,
        Err(failure) => return Continue(failure.cause != Cause::Refused),
    };
    for link in links.iter().take(32) {
        if matches!(seen::task(pass, link)?, Ok(TaskState::Running { .. }) | Err(_)) {
            return Continue(true);
        }
    }
    Continue(false)
}
