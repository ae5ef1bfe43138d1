//! The commands that mend hosts. Each gives `None` where it does not apply, and none holds a password.

mod access;
mod work;

use std::sync::Arc;

pub use access::*;
pub use work::*;

use super::{Command, Cure};
use crate::{api::HostSpec, lifecycle::Host};

pub type Remedy = fn(&Host) -> Option<Cure>;

pub fn find_the_controller() -> Cure {
    let words = ["get", "deployments", "-A", "--field-selector", "metadata.name=rackwright"];
    let advice = "Check that the controller runs, that it watches this namespace, and that Metal3 has been stopped";
    Cure::run(advice, Command::in_cluster(&words))
}

pub fn edit(host: &Host) -> Option<Cure> {
    Some(Cure::run("Correct the host", Command::in_namespace(&["edit", "bmh", &host.name.name])).resuming(host))
}

/// The host as it would be, so that a warning is of what follows the cure.
fn edited(host: &Host, change: impl FnOnce(&mut HostSpec)) -> Host {
    let mut next = host.clone();
    change(Arc::make_mut(&mut next.spec));
    next
}

/// An edit to the spec that means nothing.
fn touch(host: &Host, advice: &str) -> Cure {
    let description = format!("{} (edit {})", crate::text::line(&host.spec.description, 1000), host.generation);
    Cure::patch(host, advice, serde_json::json!({ "description": description.trim_start() }))
}
