//! What can be told of a stored host from outside: why it does not move, what would mend that, and what it would cost.
//!
//! The controller's flags are not known here. Where they matter, the answer says so and assumes the greater loss.

mod causes;
mod cure;
mod erasure;
mod holds;
mod remedies;
mod rivals;
mod vitals;

pub use causes::Cause;
pub use cure::{Command, Cure, cures};
pub use erasure::{Erasure, Fate, Loss, Step, Verdict, erasures, spares_the_disks};
pub use holds::{Wait, wait};
pub use rivals::{Rival, Rivals};
pub use vitals::{Neglect, Trouble, Vitals};

pub use super::progress::Progress;
use super::{Host, conditions};
use crate::text;

const MAX_TEXT: usize = 4000;

/// Text from or about a host, as one line with no password. Metal3's messages quote an address that does not parse.
pub fn discreet(host: &Host, text: &str) -> String {
    let unparsed = if host.target().address.is_empty() { host.spec.bmc_address() } else { "" };
    text::line(&text::without_secrets(text, &[unparsed]), MAX_TEXT)
}

/// `None` for one that does not parse, as it may hold a password.
pub fn address(host: &Host) -> Option<String> {
    Some(discreet(host, &host.target().address)).filter(|address| !address.is_empty())
}

/// As last read. `None` before the first reading, when `status.poweredOn` is only a default.
pub fn powered_on(host: &Host) -> Option<bool> {
    (host.record.claim.is_some() || host.state().is_past_registering()).then_some(host.status.powered_on)
}

pub fn warnings(host: &Host) -> Vec<String> {
    let shown = |kind: &str, status: &str| conditions::find(host, kind).filter(|found| found.status == status);
    let warnings = [
        shown("Warning", "True").map(|warning| warning.message.clone()),
        shown("Drifted", "True").map(|drift| format!("the server differs from its baseline: {}", drift.message)),
        shown("Healthy", "False").map(|health| format!("the BMC reports the server's health as {}", health.reason)),
    ];
    warnings.into_iter().flatten().map(|warning| discreet(host, &warning)).collect()
}

pub fn agent_log(host: &Host) -> Vec<String> {
    let log = conditions::find(host, "AgentLog").map_or("", |log| log.message.as_str());
    log.lines().map(|line| discreet(host, line)).collect()
}
