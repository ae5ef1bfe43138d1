//! What DataImage and BMCEventSubscription objects have us put on a BMC.
//!
//! The record says what the BMC may hold, so that it is taken off again whatever becomes of the object. The objects'
//! statuses and finalizers follow the record. No failure here is an error of the host.

mod data_image;
mod progress;
mod subscriptions;

use std::{collections::BTreeMap, ops::ControlFlow::Continue};

use serde::{Deserialize, Serialize};

pub(super) use self::data_image::before_start;
pub use self::{
    data_image::{Drive, ImageObject},
    progress::Progress,
    subscriptions::{Feed, FeedObject, MAX_FEEDS},
};
use super::{
    Host,
    decision::{Flow, Pass, Verified},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// From the API server itself: the watch may be behind a reboot that was asked for right after the object.
    DataImage,
    /// Whether this Secret is usable as HTTP headers.
    Headers(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    Attach { url: String },
    Detach { url: String },
    Subscribe { destination: String, context: String, headers: Option<String> },
    Unsubscribe { destination: String, context: String },
}

/// The objects are given as a pass begins. `None` if the cluster lacks the kind.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub image: Option<Option<ImageObject>>,
    pub image_is_fresh: bool,
    pub feeds: Option<BTreeMap<String, FeedObject>>,
    /// By the name of the Secret.
    pub headers: BTreeMap<String, Result<(), String>>,
    /// The id that the last `Subscribe` gave.
    pub subscribed: String,
}

/// Its part of the record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Kept {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub drive: Option<Drive>,
    /// By the name of the subscription.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub feeds: BTreeMap<String, Feed>,
}

pub(super) fn warnings(host: &Host) -> Vec<String> {
    data_image::warning(host).into_iter().chain(subscriptions::warning(host)).collect()
}

/// Notes what a write came to, before the BMC is read again, which may fail.
pub(super) fn note(pass: Pass) -> Flow {
    data_image::note_answer(pass)?;
    subscriptions::note_answers(pass)
}

/// In every state, as a host that is deprovisioned or deleted never comes to rest.
pub(super) fn tend(pass: Pass, machine: &Verified) -> Flow {
    if !pass.host.state().is_past_registering() || pass.host.record.stranger.is_some() {
        return Continue(());
    }
    data_image::tend(pass, machine)?;
    subscriptions::tend(pass, machine)
}

/// The BMC gets a URL as written, so it must be right without a parser's repairs.
fn plain_url(text: &str) -> Option<url::Url> {
    let plain = text.contains("://") && !text.contains(|c: char| c.is_whitespace() || c.is_control());
    url::Url::parse(text).ok().filter(|url| plain && url.has_host() && text.len() <= MAX_TEXT)
}

/// Of what is copied to the record, which must fit in an annotation.
const MAX_TEXT: usize = 2048;
