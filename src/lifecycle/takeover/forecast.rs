//! What a dry run says of one host.

use std::fmt;

use crate::{
    api::{Image, State, names},
    lifecycle::{Host, Outcome, Site, disks::cleaning, warnings},
    text,
};

/// How far a pass gets without writing.
pub enum Ending {
    Stop(Outcome),
    /// With the activity.
    Write(String),
    /// It needs a disk image, which a dry run does not download.
    Fetch,
    Unknown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Impact {
    Nothing,
    Changes,
    Error,
}

pub struct Forecast {
    pub impact: Impact,
    states: String,
    words: String,
    warnings: Vec<String>,
}

impl Forecast {
    /// `host` is as the pass has left it.
    pub fn new(stored: &State, host: &Host, ending: Ending, site: &Site) -> Self {
        let left_alone = matches!(ending, Ending::Stop(Outcome::Leave | Outcome::Release));
        let (impact, words) = match (ending, aim(host, site)) {
            (Ending::Write(first), Some(aim)) => (Impact::Changes, format!("would {aim}. First: {first}")),
            (Ending::Write(first), None) => (Impact::Changes, format!("would write to the BMC. First: {first}")),
            (Ending::Fetch, aim) => {
                let aim = aim.unwrap_or("replace the running system with it");
                (Impact::Changes, format!("would fetch the image, and {aim}"))
            }
            (Ending::Stop(Outcome::Wait { reason, .. }), Some(aim)) => {
                (Impact::Changes, format!("would wait, and then {aim}. {reason}"))
            }
            (Ending::Stop(Outcome::Wait { reason, .. }), None) => {
                (Impact::Changes, format!("would wait, and may then write to the BMC. {reason}"))
            }
            (Ending::Stop(Outcome::Delayed), aim) => {
                (Impact::Changes, format!("would wait for a provisioning slot, and then {}", aim.unwrap_or("go on")))
            }
            (Ending::Stop(Outcome::Fail(failure)), _) => {
                (Impact::Error, format!("would show an error: {}", failure.message))
            }
            (Ending::Unknown(cause), _) => (Impact::Error, format!("could not be judged: {cause}")),
            (Ending::Stop(outcome), _) => (Impact::Nothing, at_rest(host, &outcome).to_owned()),
        };
        let name = |state: &State| if *state == State::New { "new".to_owned() } else { state.to_string() };
        let states = match stored == host.state() {
            true => name(stored),
            false => format!("{} -> {}", name(stored), name(host.state())),
        };
        let news = host.news.iter().filter(|notice| notice.warning).map(|notice| notice.message.clone());
        let warnings = if left_alone { Vec::new() } else { news.chain(warnings::of(host, site)).collect() };
        Self { impact, states, words, warnings }
    }
}

fn at_rest(host: &Host, outcome: &Outcome) -> &'static str {
    match outcome {
        Outcome::Release => "would be deleted, and its server left as it is",
        Outcome::Detached => "is detached, so its server would be left as it is",
        Outcome::Unmanaged => "has no BMC details, so it would not be managed",
        Outcome::Leave if host.annotation(names::PAUSED).is_some() => "is paused, so nothing would happen",
        Outcome::Leave => "is being deleted, and would be left to its other finalizers",
        _ => "would be managed, and its server left as it is",
    }
}

/// What the first write is a step towards.
fn aim(host: &Host, site: &Site) -> Option<&'static str> {
    Some(match host.state() {
        State::Inspecting => "restart the server to inspect it",
        State::Preparing => "apply RAID, BIOS settings or firmware, or set the power",
        State::Provisioning if host.spec.wanted_image().is_some_and(Image::is_live_iso) => {
            "restart the server from its live ISO"
        }
        State::Provisioning => "restart the server and overwrite its disk",
        State::Deprovisioning if cleaning::is_owed(host, site) => "stop the server and erase its disks",
        State::Deprovisioning => "stop the server",
        State::PoweringOffBeforeDelete => "cut the power and delete the host",
        _ => return None,
    })
}

/// The words come from BMCs and from other people's objects, and go to a terminal.
impl fmt::Display for Forecast {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "({}) {}", text::line(&self.states, 200), text::line(&self.words, 1000))?;
        self.warnings.iter().try_for_each(|warning| write!(formatter, "\n  warning: {}", text::line(warning, 1000)))
    }
}
