//! What the controller would say of an object, each message put at the line of the field that it names.
//!
//! The controller checks the CRD's CEL rules too, so nothing here evaluates them.

use super::notes::Notes;
use crate::{
    api::{
        HostSpec, RootDeviceHints, SubscriptionSpec,
        name_rules::{NAME_RULE, is_name},
    },
    boot::images::{Request, Wanted},
    cli::lint::{field::Field, report::Code},
    lifecycle::{
        Host,
        attachments::FeedObject,
        review::{self, Fault},
    },
    text,
};

pub fn check_host(host: &Host, notes: &mut Notes) {
    let all = review::faults(host).into_iter().map(|(fault, message)| (code_of(fault), message));
    let (warnings, faults): (Vec<_>, Vec<_>) = all.partition(|(code, _)| *code == Code::Warning);
    let of_spec = |message: String| (Code::InvalidSpec, message);
    tell(faults, notes);
    tell([image_fault(&host.spec), secret_name_fault(&host.spec)].into_iter().flatten().map(of_spec), notes);
    tell(refused_only_by_the_crd(&host.spec).into_iter().map(of_spec), notes);
    tell(warnings, notes);
}

pub fn check_subscription(spec: SubscriptionSpec, namespace: &str, notes: &mut Notes) {
    let fault = FeedObject { spec, ..FeedObject::default() }.fault(namespace);
    tell(fault.map(|message| (Code::InvalidSpec, message)), notes);
}

fn code_of(fault: Fault) -> Code {
    match fault {
        Fault::Credentials => Code::InlineCredentials,
        Fault::Address => Code::InvalidAddress,
        Fault::Mac => Code::InvalidMac,
        Fault::Annotation => Code::InvalidAnnotation,
        Fault::Spec => Code::InvalidSpec,
        Fault::Harmless => Code::Warning,
    }
}

/// Leaves out what may only follow from a mistake that was told before.
fn tell(messages: impl IntoIterator<Item = (Code, String)>, notes: &mut Notes) {
    // Each of an image's fields changes what the others must be.
    let image = Field::of("spec.image");
    let news: Vec<_> = messages
        .into_iter()
        .map(|(code, message)| (first_field_in(&message), code, message))
        .filter(|(field, ..)| !notes.blames(if field.is_within(&image) { &image } else { field }))
        .collect();
    for (field, code, message) in news {
        notes.add(&field, code, text::without_secrets(&message, &[]));
    }
}

/// The host's name if it names none.
fn first_field_in(message: &str) -> Field {
    let mut words = message.split([' ', ',', ';', ':', '[']);
    while let Some(word) = words.next() {
        if word.starts_with("spec.") {
            return Field::of(word);
        }
        if word == "annotation" {
            return Field::annotation(words.next().unwrap_or_default());
        }
    }
    Field::of("metadata.name")
}

/// As the image cache would find it, before any download.
fn image_fault(spec: &HostSpec) -> Option<String> {
    let image = spec.wanted_image().filter(|image| !image.is_live_iso() && !spec.externally_provisioned)?;
    Request::of(&Wanted::from(image)).err().map(|invalid| format!("spec.{invalid}"))
}

fn secret_name_fault(spec: &HostSpec) -> Option<String> {
    let name = spec.credentials_name();
    (!name.is_empty() && !is_name(name)).then(|| format!("spec.bmc.credentialsName must be {NAME_RULE}"))
}

/// Slips that the controller forgives in a stored host, but that the CEL rules never let it see.
fn refused_only_by_the_crd(spec: &HostSpec) -> Vec<String> {
    let hints = spec.root_device_hints.as_ref();
    let volumes = spec.raid.as_ref().and_then(|raid| raid.software_volumes.as_deref()).unwrap_or_default();
    let has_host = |url: &str| {
        url.split_once(':').and_then(|(_, rest)| rest.strip_prefix("//")).is_some_and(|rest| !rest.starts_with('/'))
    };
    let rules = [
        (!spec.boot_mac_address.is_ascii(), "spec.bootMACAddress has a space that is not ASCII; type it again"),
        (
            hints.is_some_and(|hints| hints.device_name.starts_with(char::is_whitespace)),
            "spec.rootDeviceHints.deviceName starts with a space; remove it",
        ),
        (
            hints == Some(&RootDeviceHints::default()) && volumes.iter().any(|volume| volume.root_volume),
            "spec.rootDeviceHints cannot be combined with a rootVolume, even when it is empty; remove it",
        ),
        (
            spec.wanted_image().is_some_and(|image| !has_host(&image.url)),
            "spec.image.url must have two slashes and a host after its scheme",
        ),
    ];
    rules.into_iter().filter(|(broken, _)| *broken).map(|(_, message)| message.to_owned()).collect()
}
