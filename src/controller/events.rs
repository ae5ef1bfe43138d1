//! Kubernetes events: all that happened between two saves makes one.

use std::sync::Arc;

use k8s_openapi::api::core::v1::{Event, ObjectReference};
use kube::Resource;
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::{Context, lanes::Lane};
use crate::{
    api::{BareMetalHost, ObjectRef},
    kubernetes,
    lifecycle::Host,
};

/// Takes the host's news.
pub fn publish(context: &Arc<Context>, host: &mut Host, lane: Lane) -> Option<JoinHandle<()>> {
    let news = std::mem::take(&mut host.news);
    let headline = news.iter().rfind(|notice| notice.warning).or(news.last())?;
    let message = match headline.warning {
        true => headline.message.clone(),
        false => news.iter().map(|notice| notice.message.as_str()).collect::<Vec<_>>().join("; "),
    };
    if headline.warning {
        tracing::warn!(reason = headline.reason, "{message}");
    }
    let about = ObjectReference {
        api_version: Some(BareMetalHost::api_version(&()).into()),
        kind: Some(BareMetalHost::kind(&()).into()),
        namespace: Some(host.name.namespace.clone()),
        name: Some(host.name.name.clone()),
        uid: Some(host.uid.0.clone()),
        ..ObjectReference::default()
    };
    let related = host.spec.consumer_ref.as_ref().map(reference);
    let event = Event { related, ..kubernetes::event(about, headline.reason, message, headline.warning) };
    Some(tokio::spawn(lane.take(kubernetes::publish(context.client.clone(), event)).in_current_span()))
}

fn reference(consumer: &ObjectRef) -> ObjectReference {
    let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
    ObjectReference {
        api_version: given(&consumer.api_version),
        kind: given(&consumer.kind),
        namespace: given(&consumer.namespace),
        name: given(&consumer.name),
        uid: given(&consumer.uid),
        ..ObjectReference::default()
    }
}
