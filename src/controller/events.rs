//! Kubernetes events: all that happened between two saves makes one.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::Time,
};
use kube::{
    Api, Resource,
    api::{ObjectMeta, PostParams},
};
use tokio::task::JoinHandle;
use tracing::Instrument;

use super::{Context, call};
use crate::{
    api::{BareMetalHost, ObjectRef},
    lifecycle::Host,
};

/// Takes the host's news. An event that cannot be written is lost: the status is the authority.
pub fn publish(context: &Arc<Context>, host: &mut Host) -> Option<JoinHandle<()>> {
    let news = std::mem::take(&mut host.news);
    let headline = news.iter().rfind(|notice| notice.warning).or(news.last())?;
    let message = match headline.warning {
        true => headline.message.clone(),
        false => news.iter().map(|notice| notice.message.as_str()).collect::<Vec<_>>().join("; "),
    };
    if headline.warning {
        tracing::warn!(reason = headline.reason, "{message}");
    }
    let now = Some(Time(Timestamp::now()));
    let event = Event {
        metadata: ObjectMeta { generate_name: Some(format!("{}-", headline.reason)), ..ObjectMeta::default() },
        involved_object: ObjectReference {
            api_version: Some(BareMetalHost::api_version(&()).into()),
            kind: Some(BareMetalHost::kind(&()).into()),
            namespace: Some(host.name.namespace.clone()),
            name: Some(host.name.name.clone()),
            uid: Some(host.uid.0.clone()),
            ..ObjectReference::default()
        },
        related: host.spec.consumer_ref.as_ref().map(reference),
        type_: Some(if headline.warning { "Warning" } else { "Normal" }.into()),
        reason: Some(headline.reason.into()),
        message: Some(message),
        source: Some(EventSource { component: Some("rackwright".into()), host: None }),
        reporting_component: Some("rackwright.dev/controller".into()),
        first_timestamp: now.clone(),
        last_timestamp: now,
        count: Some(1),
        ..Event::default()
    };
    let api = Api::<Event>::namespaced(context.client.clone(), &host.name.namespace);
    let send = async move {
        if let Err(error) = call(api.create(&PostParams::default(), &event)).await {
            tracing::warn!(%error, "cannot write an event");
        }
    };
    Some(tokio::spawn(send.in_current_span()))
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
