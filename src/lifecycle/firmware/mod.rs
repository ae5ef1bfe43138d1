//! BIOS settings, firmware updates, hardware RAID and Secure Boot: tasks of the BMC that outlive a restart.
//!
//! Each change is a job in the record from before it is asked for until its effect shows. `prepare`, `service` and
//! `secure_boot` begin jobs; only `follow` ends them, and it has its turn before anything that could cut the power.

mod components;
mod follow;

mod job;
mod kept;
mod prepare;
mod proof;
mod raid;
mod secure_boot;
mod seen;
mod service;
mod settings;
mod survey;
mod wishes;

pub(super) use self::{
    follow::ALL_CLEAR,
    prepare::{is_raid_pending, prepare},
    secure_boot::set_secure_boot,
    service::before_start,
};
pub use self::{
    kept::{Kept, RootVolume},
    seen::{Answer, Clock, Effect, Need, Objects, Paired, Publication, Reads, Schema, Seen},
};
use super::{
    Host,
    decision::{Flow, Pass, Verified},
};

pub(super) fn warnings(host: &Host) -> Vec<String> {
    host.record.firmware.secure_boot.fault.iter().map(|fault| fault.message.clone()).collect()
}

/// Before the BMC is involved, and so also for hosts that are detached, failing or being deleted.
pub(super) fn note(pass: Pass) -> Flow {
    service::note_reset(pass)?;
    prepare::note_reset(pass)?;
    follow::note_answer(pass)?;
    follow::note_all_clear(pass)?;
    follow::await_the_bmc(pass)
}

/// Comes before all that could change the power, and continues only if no task is under way.
pub(super) fn hold(pass: Pass, machine: &Verified) -> Flow {
    follow::jobs(pass, machine)?;
    if pass.host.deleted {
        return prepare::wind_up(pass, machine);
    }
    survey::adopt(pass)?;
    secure_boot::note(pass, machine)?;
    service::before_reset(pass, machine)?;
    prepare::enter_if_wanted(pass, machine)
}

/// Once the host's state has nothing left to do.
pub(super) fn at_rest(pass: Pass, machine: &Verified) -> Flow {
    survey::when_due(pass, machine)?;
    service::report(pass)
}
