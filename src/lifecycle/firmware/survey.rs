//! Reading a server's settings and versions into its HostFirmwareSettings and HostFirmwareComponents.

use std::ops::ControlFlow::Continue;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta};

use super::{
    Need, Paired, Publication, components, seen, settings,
    wishes::{Scope, Wishes},
};
use crate::{
    identity::Protocol,
    lifecycle::{
        BmcFailure,
        decision::{Flow, Pass, Verified},
        host::stamp,
        setup::Settings,
    },
};

/// What could not be read.
#[derive(Default)]
pub struct Failures<'a> {
    pub settings: Option<&'a BmcFailure>,
    pub versions: Option<&'a BmcFailure>,
}

/// A failure here is no fault of the host's: it is logged, and the reading is made again later.
pub fn when_due(pass: Pass, machine: &Verified) -> Flow {
    let (objects, kept) = (seen::objects(pass)?, &pass.host.record.firmware);
    let (settings, components, clock) = (objects.settings.get(), objects.components.get(), &objects.clock);
    let wishes = Wishes::of(pass, Scope::ALL)?;
    let missing = machine.address.protocol != Protocol::Ipmi
        && (matches!(objects.settings, Paired::Missing)
            || (matches!(objects.components, Paired::Missing) && !kept.lacks_versions));
    let present = settings.is_some() || components.is_some();
    let outdated = settings.is_some_and(settings::is_unchecked)
        || components.is_some_and(|object| components::is_unchecked(object, kept))
        || (present && clock.changes != kept.changes);
    let routine = missing || (present && clock.interval_passed) || (wishes.is_any() && clock.minute_passed);
    if wishes.is_unchecked() || (!clock.resting && (outdated || (routine && has_its_turn(pass)?))) {
        now(pass, machine)?;
    }
    Continue(())
}

/// In every state, so that the objects go with a host that never comes to rest.
pub fn adopt(pass: Pass) -> Flow {
    let objects = seen::objects(pass)?;
    if objects.lack_an_owner && !objects.clock.resting { seen::need(Need::Adopt) } else { Continue(()) }
}

fn has_its_turn(pass: Pass) -> Flow<bool> {
    pass.seen.firmware.turn.map_or_else(|| seen::need(Need::Turn), Continue)
}

/// Continues once the objects show what the BMC says now.
pub fn now<'a>(pass: Pass<'a>, machine: &Verified) -> Flow<Failures<'a>> {
    let (objects, kept) = (seen::objects(pass)?, &pass.host.record.firmware);
    let published = seen::reads(pass).is_some_and(|reads| reads.published);
    let (mut failures, mut publication) = (Failures::default(), Publication::default());
    if !matches!(objects.components, Paired::NoSuchKind) {
        match (seen::versions(pass, machine)?, objects.components.get()) {
            (Err(failure), _) => failures.versions = Some(failure),
            _ if published => {}
            (Ok(versions), None) if versions.is_empty() != kept.lacks_versions => {
                return pass.advance(|host| host.record.firmware.lacks_versions = versions.is_empty());
            }
            (Ok(versions), None) if versions.is_empty() => {}
            (Ok(versions), object) => {
                let status = components::status(object.unwrap_or(&Default::default()), versions, kept, pass.now);
                publication.components = Some(status);
            }
        }
    }
    if !matches!(objects.settings, Paired::NoSuchKind) {
        match (seen::bios(pass, machine)?, objects.settings.get()) {
            (Err(failure), _) => failures.settings = Some(failure),
            _ if published => {}
            (Ok(None), None) if machine.address.protocol == Protocol::Ipmi => {}
            (Ok(bios), object) => {
                let none = Settings::new();
                let current = bios.as_ref().map_or(&none, |bios| &bios.current);
                let schema = if current.is_empty() { None } else { Some(seen::schema(pass, machine)?) };
                let status = settings::status(object.unwrap_or(&Default::default()), current, schema, pass.now);
                publication.settings = Some(status);
            }
        }
    }
    if published {
        return Continue(failures);
    }
    publication.read_in_full = failures.settings.is_none() && failures.versions.is_none();
    seen::need(Need::Publish(Box::new(publication)))
}

/// The conditions `ChangeDetected` and `Valid`.
pub struct Verdict {
    pub changed: bool,
    pub faults: Vec<String>,
    /// For all being well, and for a fault.
    pub reasons: (&'static str, &'static str),
}

impl Verdict {
    pub fn show(&self, conditions: &mut Vec<Condition>, object: &ObjectMeta, now: Timestamp) {
        let (valid, (good, bad)) = (self.faults.is_empty(), self.reasons);
        let faults = self.faults[..self.faults.len().min(8)].join("; ");
        let both =
            [("ChangeDetected", self.changed, good, ""), ("Valid", valid, if valid { good } else { bad }, &faults)];
        for (kind, value, reason, message) in both {
            let status = if value { "True" } else { "False" };
            let unchanged = conditions.iter().find(|old| old.type_ == kind && old.status == status);
            let condition = Condition {
                type_: kind.into(),
                status: status.into(),
                reason: reason.into(),
                message: message.into(),
                last_transition_time: unchanged.map_or_else(|| stamp(now), |old| old.last_transition_time.clone()),
                observed_generation: Some(generation(object)),
            };
            match conditions.iter_mut().find(|old| old.type_ == kind) {
                Some(old) => *old = condition,
                None => conditions.push(condition),
            }
        }
    }
}

/// `None` if the present spec has not been checked.
pub fn validity(conditions: &[Condition], object: &ObjectMeta) -> Option<bool> {
    let valid = conditions.iter().find(|condition| condition.type_ == "Valid")?;
    (valid.observed_generation == Some(generation(object))).then(|| valid.status == "True")
}

/// An object that is about to be made will have the first.
fn generation(object: &ObjectMeta) -> i64 {
    object.generation.unwrap_or(1)
}
