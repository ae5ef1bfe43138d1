//! Stored objects as the state machine sees them. Reading cannot fail: what is missing is empty.

use kube::api::DynamicObject;
use serde::Deserialize;

use crate::{
    api::SubscriptionSpec,
    lifecycle::attachments::{FeedObject, ImageObject},
    text,
};

pub fn image(object: &DynamicObject) -> ImageObject {
    ImageObject {
        url: field(object, "/spec/url").to_owned(),
        deleted: object.metadata.deletion_timestamp.is_some(),
        attached: Some(field(object, "/status/attachedImage/url")).filter(|url| !url.is_empty()).map(str::to_owned),
    }
}

pub fn feed(object: &DynamicObject) -> FeedObject {
    let deleted = object.metadata.deletion_timestamp.is_some();
    // Deletion counts as a generation.
    let unedited = deleted || object.metadata.generation == Some(1);
    FeedObject {
        spec: SubscriptionSpec::deserialize(&object.data["spec"]).unwrap_or_default(),
        deleted,
        id: Some(text::line(field(object, "/status/subscriptionID"), 512)).filter(|id| !id.is_empty() && unedited),
    }
}

pub fn field<'a>(object: &'a DynamicObject, pointer: &str) -> &'a str {
    object.data.pointer(pointer).and_then(|value| value.as_str()).unwrap_or_default()
}
