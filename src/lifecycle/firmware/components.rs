//! What a HostFirmwareComponents asks for, and what its status should say.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use url::Url;

use super::{
    Kept,
    kept::{Flash, FlashResult},
    survey,
};
use crate::{
    api::{ComponentStatus, FirmwareUpdate, HostFirmwareComponents, HostFirmwareComponentsStatus},
    lifecycle::setup::Versions,
    text,
};

/// Its status is about another spec than the present one, or lacks a flash that has been done.
pub fn is_unchecked(object: &HostFirmwareComponents, kept: &Kept) -> bool {
    object.status.as_ref().is_none_or(|status| {
        let is_shown = |update| status.updates.contains(update);
        survey::validity(&status.conditions, &object.metadata).is_none() || !done(object, kept).iter().all(is_shown)
    })
}

/// The updates that are to be flashed: none, unless all are valid. The BMC's comes first, as its restart may lose
/// what it has staged.
pub fn pending<'a>(object: &'a HostFirmwareComponents, kept: &Kept) -> Vec<&'a FirmwareUpdate> {
    let valid = object.status.as_ref().and_then(|status| survey::validity(&status.conditions, &object.metadata));
    let done = done(object, kept);
    let mut pending: Vec<_> =
        object.spec.updates.iter().filter(|update| valid == Some(true) && !done.contains(update)).collect();
    pending.sort_by_key(|update| update.component != "bmc");
    pending
}

/// For each component that the spec names, the update that it last got.
fn done(object: &HostFirmwareComponents, kept: &Kept) -> Vec<FirmwareUpdate> {
    let mut done: Vec<FirmwareUpdate> = Vec::new();
    for FirmwareUpdate { component, .. } in &object.spec.updates {
        let ours = latest(object, kept, component).map(|(flash, _)| &flash.url);
        let url = ours.or_else(|| shown(object, component).map(|update| &update.url));
        if let Some(url) = url.filter(|_| done.iter().all(|update| update.component != *component)) {
            done.push(FirmwareUpdate { component: component.clone(), url: url.clone() });
        }
    }
    done
}

fn shown<'a>(object: &'a HostFirmwareComponents, component: &str) -> Option<&'a FirmwareUpdate> {
    object.status.as_ref()?.updates.iter().find(|update| update.component == component)
}

/// Our last flash and the version that it gave, unless the status knows of a later one, by Metal3.
fn latest<'a>(object: &HostFirmwareComponents, kept: &'a Kept, component: &str) -> Option<(&'a Flash, &'a String)> {
    let flash = kept.flashes.get(component)?;
    let FlashResult::Version(version) = &flash.result else { return None };
    let mut listed = object.status.iter().flat_map(|status| &status.components);
    let later = listed.any(|it| it.component == component && it.updated_at.as_ref().is_some_and(|at| at.0 > flash.at));
    (!later || shown(object, component).is_none()).then_some((flash, version))
}

pub fn status(
    object: &HostFirmwareComponents,
    versions: &Versions,
    kept: &Kept,
    now: Timestamp,
) -> HostFirmwareComponentsStatus {
    let mut status = object.status.clone().unwrap_or_default();
    // One that is not reported stays: BMCs list no NICs while the server is off.
    for (component, version) in versions {
        match status.components.iter_mut().find(|listed| listed.component == *component) {
            Some(listed) => listed.current_version.clone_from(version),
            None => status.components.push(ComponentStatus {
                component: component.clone(),
                initial_version: version.clone(),
                current_version: version.clone(),
                ..ComponentStatus::default()
            }),
        }
    }
    for listed in &mut status.components {
        if let Some((flash, version)) = latest(object, kept, &listed.component) {
            (listed.last_version_flashed, listed.updated_at) = (version.clone(), Some(Time(flash.at)));
        }
    }
    status.updates = done(object, kept);

    let updates = &object.spec.updates;
    let faults = updates.iter().enumerate().filter_map(|(index, update)| {
        let fault = match Url::parse(&update.url) {
            _ if updates[..index].iter().any(|earlier| earlier.component == update.component) => "is named twice",
            _ if status.updates.contains(update) => return None,
            _ if status.components.iter().all(|listed| listed.component != update.component) => {
                "is not in status.components"
            }
            Ok(url) if !url.username().is_empty() || url.password().is_some() => "has a URL with a login in it",
            Ok(url) if matches!(url.scheme(), "http" | "https" | "ftp") => return None,
            _ => "needs an http://, https:// or ftp:// URL",
        };
        Some(format!("the component {:?} {fault}", text::line(&update.component, 80)))
    });
    let verdict = survey::Verdict {
        changed: updates.iter().any(|update| !status.updates.contains(update)),
        faults: faults.collect(),
        reasons: ("OK", "InvalidComponent"),
    };
    verdict.show(&mut status.conditions, &object.metadata, now);
    status
}
