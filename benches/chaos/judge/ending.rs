//! Whether a host's status is what its user asked for, and whether its server is what the status says.

use rackwright::lab::PowerState;

use super::{Content, Image, Look, Order, Role, Sight, Status, Step, System};

/// Whether `look` ends the order. It does not wait for the server to agree, or a status that ran ahead would pass.
pub fn claims_arrival(role: Role, step: &Step, look: &Look) -> bool {
    // A server counts as on from the moment that it begins to start.
    let starting = step.after().online && look.sight.power == PowerState::PoweringOn;
    !starting && look.error.is_none() && shows_as_asked(role, step, look.status.as_ref())
}

pub fn shows_as_asked(role: Role, step: &Step, status: Option<&Status>) -> bool {
    let (wish, deleted) = (step.after(), step.order == Order::Delete);
    let Some(status) = status.filter(|_| !deleted) else { return deleted && status.is_none() };
    let state = match wish.image {
        _ if role == Role::Adopted => "externally provisioned",
        Some(_) => "provisioned",
        None => "available",
    };
    !status.busy && status.state == state && status.powered_on == wish.online && status.image == wish.image
}

pub fn contradiction(role: Role, look: &Look) -> Option<&'static str> {
    let sight = &look.sight;
    let Some(status) = &look.status else {
        // Deletion gives up on a BMC that keeps failing, but never on cleaning.
        return uncleaned(role, sight).or(left_running(sight).filter(|_| look.error.is_none()));
    };
    let power = if status.powered_on { PowerState::On } else { PowerState::Off };
    // A host that fails is "on" until it is certainly off.
    if sight.power != power && !(status.powered_on && look.error.is_some()) {
        return Some("the power is not what status.poweredOn says");
    }
    match (status.state.as_str(), status.image) {
        ("provisioned", Some(image)) => not_installed(role, image, sight),
        ("available", _) if look.error.is_none() => not_idle(sight).or(uncleaned(role, sight)),
        ("externally provisioned", _) if sight.cd.is_some() => Some("a CD is in an adopted server"),
        _ => None,
    }
}

fn not_installed(role: Role, image: Image, sight: &Sight) -> Option<&'static str> {
    let system = System::of(Some(image));
    if sight.cd != image.is_iso().then_some(system) {
        Some("the CD is not that of the provisioned image")
    } else if sight.power == PowerState::On && sight.last_booted != system {
        Some("the server does not run the provisioned image")
    } else if image.is_iso() {
        uncleaned(role, sight)
    } else {
        (sight.drives[0] != Content::Image(image)).then_some("the disk does not hold the provisioned image")
    }
}

fn not_idle(sight: &Sight) -> Option<&'static str> {
    let running = (sight.power == PowerState::On).then_some(sight.last_booted);
    let idle =
        matches!((running, sight.cd), (Some(System::Agent), Some(System::Agent)) | (Some(System::Disk) | None, None));
    (!idle).then_some("an available server has a CD, or runs one, that is not its agent's")
}

pub fn left_running(sight: &Sight) -> Option<&'static str> {
    (sight.power != PowerState::Off || sight.cd.is_some()).then_some("a deleted host's server is on, or has a CD")
}

fn uncleaned(role: Role, sight: &Sight) -> Option<&'static str> {
    (!role.cleaned_drives().is_empty() && matches!(sight.drives[0], Content::Image(_)))
        .then_some("an image that was removed is still on the disk")
}
