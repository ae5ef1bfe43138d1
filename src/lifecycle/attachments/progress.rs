//! Whether a BMC holds one thing of ours, and how the last request about it went.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Effect;
use crate::{
    lifecycle::{self, BmcFailure, Cause, decision::Pass, schedule::after},
    text,
};

const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(5);
const LONGEST_PAUSE: SignedDuration = SignedDuration::from_hours(1);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    presence: Presence,
    /// A request may have been sent, and its answer is not noted yet.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    asked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    trouble: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Presence {
    #[default]
    Absent,
    Unsure,
    Present,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Trouble {
    message: String,
    count: u32,
    /// `None` if the BMC was not asked.
    at: Option<Timestamp>,
}

impl Progress {
    pub(super) fn present() -> Self {
        Self { presence: Presence::Present, ..Self::default() }
    }

    pub fn is_present(&self) -> bool {
        self.presence == Presence::Present
    }

    pub fn may_be_present(&self) -> bool {
        self.presence != Presence::Absent || self.asked
    }

    /// The message, and how often in a row there was one.
    pub fn trouble(&self) -> Option<(&str, u32)> {
        self.trouble.as_ref().map(|trouble| (trouble.message.as_str(), trouble.count))
    }

    /// Whether this pass has yet to try `effect`, and the last failure is long enough ago.
    pub(super) fn is_due(&self, pass: Pass, effect: &Effect, patient: bool) -> bool {
        let rested = self.trouble.as_ref().is_none_or(|Trouble { count, at, .. }| {
            let pause = if patient { FIRST_PAUSE * (1 << count.clamp(&1, &12).saturating_sub(1)) } else { FIRST_PAUSE };
            at.is_none_or(|at| pass.now >= after(at, pause.min(LONGEST_PAUSE)) || pass.now < at)
        });
        rested && pass.result_of(&effect.clone().into()).is_none()
    }

    pub(super) fn ask(&mut self) {
        // A crash has lost the last answer.
        if self.asked && self.presence == Presence::Absent {
            self.presence = Presence::Unsure;
        }
        self.asked = true;
    }

    /// The last write of this pass, if its answer is what this waits for.
    pub(super) fn answer<'a>(&self, pass: Pass<'a>) -> Option<(&'a Effect, &'a Result<(), BmcFailure>)> {
        match pass.seen.performed.last() {
            Some((_, lifecycle::Effect::Attachments(effect), result)) if self.asked => Some((effect, result)),
            _ => None,
        }
    }

    pub(super) fn note(&mut self, effect: &Effect, result: &Result<(), BmcFailure>, now: Timestamp) {
        let adds = matches!(effect, Effect::Attach { .. } | Effect::Subscribe { .. });
        self.asked = false;
        let Err(failure) = result else {
            (self.presence, self.trouble) = (if adds { Presence::Present } else { Presence::Absent }, None);
            return;
        };
        // Adding what is there succeeds, unless the BMC refuses even to look.
        if adds
            && matches!(
                (self.presence, failure.cause),
                (Presence::Absent, Cause::Unanswered) | (Presence::Present, Cause::Refused)
            )
        {
            self.presence = Presence::Unsure;
        }
        let count = self.trouble.as_ref().filter(|trouble| trouble.at.is_some()).map_or(0, |trouble| trouble.count);
        let message = text::line(&format!("{} failed: {failure}", effect.activity()), 400);
        self.trouble = Some(Trouble { message, count: count.saturating_add(1), at: Some(now) });
    }

    /// For what keeps the BMC from being asked at all.
    pub(super) fn hindered(message: &str, earlier: &Self) -> Self {
        Self { trouble: Some(Trouble { message: text::line(message, 400), count: 1, at: None }), ..earlier.clone() }
    }
}

impl Effect {
    pub(super) fn activity(&self) -> &'static str {
        match self {
            Self::Attach { .. } => "Attaching the DataImage",
            Self::Detach { .. } => "Detaching the DataImage",
            Self::Subscribe { .. } => "Subscribing to the BMC's events",
            Self::Unsubscribe { .. } => "Removing a subscription from the BMC",
        }
    }
}

impl From<Effect> for lifecycle::Effect {
    fn from(effect: Effect) -> Self {
        Self::Attachments(effect)
    }
}
