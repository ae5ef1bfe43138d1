//! The next write that an object needs, given its host. No I/O.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::{Value, json};

use super::objects::{self, field};
use crate::{
    api::names,
    controller::{
        companions::{self, Kind},
        hardware_data,
    },
    lifecycle::{
        Host,
        attachments::{MAX_FEEDS, Progress},
    },
};

pub enum Step {
    Create(Box<DynamicObject>),
    /// A merge patch of the metadata.
    Mark(Value),
    /// A merge patch of the status.
    Show(Value),
    Delete,
}

/// Metal3's. Where we set one, it is the first.
pub fn finalizers(kind: Kind) -> &'static [&'static str] {
    match kind {
        Kind::HardwareData => &[names::HARDWARE_DATA_FINALIZER],
        Kind::DataImage => &["dataimage.metal3.io"],
        Kind::Subscription => &["bmceventsubscription.metal3.io"],
        Kind::PreprovisioningImage => {
            &["baremetalhost.metal3.io/preprovisioningImage", "preprovisioningimage.metal3.io"]
        }
        Kind::HostClaim => &["metal3.io/hostclaim"],
        Kind::Settings | Kind::Schema | Kind::Components | Kind::UpdatePolicy => &[],
    }
}

pub fn next(kind: Kind, object: Option<&DynamicObject>, host: Option<&Host>) -> Option<Step> {
    match (kind, object) {
        (Kind::HardwareData, None) => Some(Step::Create(Box::new(hardware_data::copy_for(host?)?))),
        (Kind::HardwareData, Some(object)) => for_hardware_data(object, host),
        (Kind::DataImage, Some(object)) => {
            for_data_image(object, host.filter(|host| !companions::is_left_over(object, host)))
        }
        (Kind::Subscription, Some(object)) => for_subscription(object, host),
        (_, object) => lift(kind, object.filter(|object| is_deleted(object))?),
    }
}

fn for_hardware_data(object: &DynamicObject, host: Option<&Host>) -> Option<Step> {
    let kind = Kind::HardwareData;
    match host.filter(|host| !host.deleted && !is_deleted(object)) {
        Some(host) if hardware_data::is_outdated(object, host) => Some(Step::Delete),
        Some(host) if !companions::is_left_over(object, host) => hold(kind, object, host),
        _ => lift(kind, object),
    }
}

fn for_data_image(object: &DynamicObject, host: Option<&Host>) -> Option<Step> {
    let kind = Kind::DataImage;
    let Some(host) = host else { return lift(kind, object) };
    let (drive, shown) = (host.record.attachments.drive.as_ref(), objects::image(object).attached);
    if is_deleted(object) && !is_owed(host, drive.map(|drive| &drive.progress), shown.is_some()) {
        return lift(kind, object);
    }
    hold(kind, object, host).or_else(|| {
        let drive = drive?;
        let attached = drive.progress.is_present().then_some(drive.url.as_str());
        let (message, count) = drive.progress.trouble().unwrap_or_default();
        let is_shown = shown.as_deref() == attached
            && field(object, "/status/error/message") == message
            && object.data["status"]["error"]["count"].as_u64().unwrap_or_default() == u64::from(count)
            && !field(object, "/status/lastReconciled").is_empty();
        (!is_shown).then(|| {
            Step::Show(json!({
                "attachedImage": attached.map(|url| json!({ "url": url })),
                "error": (count > 0).then(|| json!({ "count": count, "message": message })),
                "lastReconciled": Time(Timestamp::now()),
            }))
        })
    })
}

fn for_subscription(object: &DynamicObject, host: Option<&Host>) -> Option<Step> {
    let (kind, wish) = (Kind::Subscription, objects::feed(object));
    let fault = wish.fault(object.metadata.namespace.as_deref().unwrap_or_default());
    let shown = (field(object, "/status/subscriptionID"), field(object, "/status/error"));
    let show = |id: &str, error: &str| {
        let [id_field, error_field] = [id, error].map(|text| Some(text).filter(|text| !text.is_empty()));
        ((id, error) != shown).then(|| Step::Show(json!({ "subscriptionID": id_field, "error": error_field })))
    };
    let Some(host) = host else {
        let error = fault.unwrap_or_else(|| "there is no BareMetalHost of the name in spec.hostName".into());
        return lift(kind, object).or_else(|| show("", &error).filter(|_| !wish.deleted));
    };
    let feeds = &host.record.attachments.feeds;
    let feed = feeds.get(&object.name_any());
    let no_room = feed.is_none() && feeds.len() >= MAX_FEEDS;
    let fault = fault.or_else(|| no_room.then(|| format!("a host can have only {MAX_FEEDS} subscriptions")));
    let inherited = wish.id.is_some() && fault.is_none();
    if wish.deleted && !is_owed(host, feed.map(|feed| &feed.progress), inherited) {
        return lift(kind, object);
    }
    let id = feed.map_or(shown.0, |feed| if feed.progress.is_present() { &feed.id } else { "" });
    let trouble = feed.and_then(|feed| Some(feed.progress.trouble()?.0.to_owned()));
    let waiting = || standstill(host).filter(|_| wish.deleted || id.is_empty()).map(|why| format!("the host {why}"));
    let error = match fault.or(trouble).or_else(waiting) {
        Some(error) if wish.deleted => {
            format!("deletion waits for the BMC (the annotation {} on the host lets it go): {error}", names::DETACHED)
        }
        error => error.unwrap_or_default(),
    };
    hold(kind, object, host).or_else(|| show(id, &error))
}

/// Whether something has yet to be taken off the BMC, by a host that will do so.
fn is_owed(host: &Host, recorded: Option<&Progress>, inherited: bool) -> bool {
    let lets_go = host.annotations.contains_key(names::DETACHED) || !host.state().is_past_registering();
    !lets_go && recorded.map_or(inherited, Progress::may_be_present)
}

/// Why the BMC may not be asked for now. Completes "the host …".
fn standstill(host: &Host) -> Option<&'static str> {
    let reasons = [
        (host.annotations.contains_key(names::PAUSED), "is paused"),
        (host.annotations.contains_key(names::DETACHED), "is detached"),
        (host.deleted, "is being deleted"),
        (!host.state().is_past_registering(), "is not registered yet"),
        (host.status.error_type == Some(host.access_error()), "cannot use its BMC; see its status.errorMessage"),
    ];
    reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
}

/// Adds the finalizer, and makes the host an owner of an object that has its name.
fn hold(kind: Kind, object: &DynamicObject, host: &Host) -> Option<Step> {
    if is_deleted(object) || host.deleted || host.annotations.contains_key(names::PAUSED) {
        return None;
    }
    let (mut all, mut owners) = (object.finalizers().to_vec(), object.owner_references().to_vec());
    let finalizer = finalizers(kind).first()?.to_string();
    if !all.contains(&finalizer) {
        all.push(finalizer);
    }
    if kind != Kind::Subscription && !owners.iter().any(|owner| owner.uid == host.uid.0) {
        let mut owner = companions::owner(host);
        // There can be only one.
        owner.controller = owners.iter().all(|other| other.controller != Some(true)).then_some(true);
        owners.push(owner);
    }
    (all != object.finalizers() || owners != object.owner_references())
        .then(|| Step::Mark(json!({ "finalizers": all, "ownerReferences": owners })))
}

fn lift(kind: Kind, object: &DynamicObject) -> Option<Step> {
    let others: Vec<_> = object.finalizers().iter().filter(|name| !finalizers(kind).contains(&name.as_str())).collect();
    (others.len() < object.finalizers().len()).then(|| Step::Mark(json!({ "finalizers": others })))
}

fn is_deleted(object: &DynamicObject) -> bool {
    object.metadata.deletion_timestamp.is_some()
}
