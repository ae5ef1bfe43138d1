//! The host state machine. No I/O, and no clock but its argument.
//!
//! [`decide`] names one next step. The caller carries it out and asks again, until the answer is an
//! [`Outcome`]. The record is stored before the status, and both before any write to a BMC or order to an agent, so after a
//! crash the record may be ahead of the status but neither is behind the machine.

mod access;
mod agent;
pub mod attachments;
pub mod baseline;
mod cd;
mod conditions;
mod decision;
mod deletion;
pub mod diagnosis;
mod disks;
mod ended_boots;
pub mod firmware;
mod guards;
mod host;
mod inventory;
mod observed;
mod power;
mod profiles;
mod progress;
mod reboot;
mod record;
mod refusal;
mod release;
mod report;
mod rest;
pub mod review;
mod rules;
mod schedule;
mod setback;
pub mod setup;
mod site;
pub mod slots;
mod standing;
mod states;
mod stored;
mod takeover;
#[cfg(test)]
mod tests;
pub mod transitions;
mod warnings;

use std::ops::ControlFlow::{Break, Continue};

pub use access::evidence;
pub use cd::CdTarget;
pub use decision::{Decision, Effect, Failure, Need, Outcome, PowerRequest, Query};
use decision::{Flow, Pass};
use disks::cleaning;
pub use disks::{Policy, Scope};
pub use host::{Host, Notice, Ticket};
use jiff::Timestamp;
pub use observed::{
    AgentNews, BmcFailure, Cause, Contact, Health, ImageState, Inventory, Observed, Power, Reading, SecretState,
};
pub use record::Stamped;
pub use report::{conclude, event_reason, in_progress, record_refused};
pub use rest::first_poll;
pub use rules::is_device_name;
pub use schedule::{LOGIN_BACK_OFF, ORDER_LIFE, next_pass};
pub use site::{Limits, Ramdisk, Site};
pub use stored::Stored;
pub use takeover::{Ending, Forecast, Impact};

use crate::api::State;

pub fn decide(host: &Host, seen: &Observed, now: Timestamp) -> Decision {
    let pass = Pass { host, seen, now };
    match step(pass) {
        // No new order will take its place just now, and the agent stops once its token is refused.
        Break(Decision::Stop(Outcome::Fail(_) | Outcome::Wait { .. }))
            if cleaning::job_is_outdated(host, &seen.site) =>
        {
            Decision::Advance(pass.changed(agent::end_boot))
        }
        Break(Decision::Stop(Outcome::Fail(_) | Outcome::Unmanaged | Outcome::Detached))
            if reboot::shows_unproven_off(host) || power::may_have_started(pass) =>
        {
            Decision::Advance(pass.changed(|host| host.status.powered_on = true))
        }
        Break(Decision::Stop(Outcome::Fail(failure))) if host.deleted => deletion::after_failure(pass, failure),
        Break(decision) => decision,
        Continue(()) => Decision::Stop(Outcome::Settled),
    }
}

fn step(pass: Pass) -> Flow {
    guards::paused(pass)?;
    guards::said_to_run(pass)?;
    guards::readable(pass)?;
    attachments::note(pass)?;
    firmware::note(pass)?;
    baseline::note(pass)?;
    deletion::begin(pass)?;
    inventory::import(pass)?;
    reboot::note(pass)?;
    guards::detached(pass)?;
    guards::managed(pass)?;
    guards::image_changed(pass)?;
    release::obey(pass)?;
    states::provisioned::note_consumer(pass)?;
    power::note_acceptance(pass)?;
    let machine = access::verify(pass)?;
    takeover::hold(pass, &machine)?;
    firmware::hold(pass, &machine)?;
    attachments::tend(pass, &machine)?;
    rules::check(pass, &machine)?;
    states::externally_provisioned::take_over(pass)?;
    reboot::interrupt_work(pass, &machine)?;
    match pass.host.state() {
        State::Registering => slots::admit(pass, states::registering::step(pass)),
        State::Inspecting => states::inspecting::step(pass, &machine),
        State::Preparing => states::preparing::step(pass, &machine),
        State::Available => states::available::step(pass, &machine),
        State::Provisioning => states::provisioning::step(pass, &machine),
        State::Provisioned => states::provisioned::step(pass, &machine),
        State::ExternallyProvisioned => states::externally_provisioned::step(pass, &machine),
        State::Deprovisioning => states::deprovisioning::step(pass, &machine),
        State::PoweringOffBeforeDelete => deletion::power_off(pass, &machine),
        // The guards above never let these through.
        State::New | State::Unmanaged | State::Deleting | State::Unknown(_) => Continue(()),
    }?;
    inventory::regain(pass, &machine)?;
    baseline::at_rest(pass, &machine)?;
    firmware::at_rest(pass, &machine)
}
