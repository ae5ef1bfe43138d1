//! Work that was tried and failed, and is tried again from its start after a pause.

use std::ops::ControlFlow::Continue;

use super::{
    Host,
    decision::{Flow, Pass, Retry, fail},
    record::Setback,
    report::MAX_MESSAGE,
    schedule::{after, back_off},
};
use crate::api::State;

/// In `provisioning` it ends the attempt and counts towards the limit. Other states try again in place.
pub fn suffer<T>(pass: Pass, message: &str, also: impl FnOnce(&mut Host)) -> Flow<T> {
    let message: String = message.chars().take(MAX_MESSAGE).collect();
    pass.advance(|host| {
        also(host);
        let provisioning = *host.state() == State::Provisioning;
        if let Some(operation) = host.record.operation.as_mut().filter(|_| provisioning) {
            operation.failed_at = Some(pass.now);
            host.status.provisioning_fail_count = host.status.provisioning_fail_count.saturating_add(1);
            host.status.last_attempted_image = host.spec.wanted_image().cloned();
            host.record.last_failure = Some(message);
        } else {
            let count = host.record.setback.as_ref().map_or(0, |earlier| earlier.count).saturating_add(1);
            host.record.setback = Some(Setback { at: pass.now, count, message });
        }
    })
}

pub fn sit_out(pass: Pass) -> Flow {
    let Some(setback) = &pass.host.record.setback else { return Continue(()) };
    let retry_at = after(setback.at, back_off(setback.count.saturating_add(1)));
    if pass.now < retry_at {
        return fail(pass.host.work_error(), &setback.message, Retry::NotBefore(retry_at));
    }
    Continue(())
}
