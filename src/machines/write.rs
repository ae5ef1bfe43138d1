//! Sends one write, and reports how it ended.

use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::{certificates::v1::CertificateSigningRequest, core::v1::Node};
use kube::{
    Api, Client,
    api::{ApiResource, DeleteParams, DynamicObject, Patch, PatchParams, PostParams, Preconditions},
};
use serde_json::{Value, json};

use super::{
    Editor, Home,
    connection::Connection,
    plan::{Change, Notice, Write},
    view::{Ending, Kind, SetAsSeen, Subject},
};
use crate::{
    api::{
        BareMetalHost,
        machine::{Machine, MachineSet},
    },
    kubernetes::{self, ApiError, call},
    text,
};

pub async fn send(write: Write, connection: Arc<Connection>, home: Home, editor: Editor) {
    let _turn = if write.urgent { &connection.urgent } else { &connection.routine }.acquire().await;
    let subject = write.subject.clone();
    let outcome = async {
        if let Some(set) = &write.provided
            && !is_unchanged(&home.client, set).await?
        {
            return Ok(Ending::Withdrawn);
        }
        perform(&connection.client, &write).await.map(|()| Ending::Sent)
    };
    let ending = match outcome.await {
        Ok(Ending::Sent) => {
            write.notices.into_iter().for_each(|notice| announce(&home, notice));
            Ending::Sent
        }
        Ok(ending) => ending,
        Err(ApiError::Stale) => Ending::Sent,
        Err(ApiError::Refused(cause)) => {
            Ending::Refused(format!("cannot write {subject}: {}", text::line(&cause, 800)))
        }
        Err(ApiError::Unavailable(cause)) => {
            tracing::warn!(cause, "cannot write {subject}; trying again");
            Ending::Failed
        }
    };
    editor.edit(move |state| state.view.attempts.finish(&subject, ending, Timestamp::now()));
}

pub fn announce(home: &Home, Notice { about, reason, message, warning }: Notice) {
    if warning {
        tracing::warn!(reason, "{}: {message}", about.subject);
    } else {
        tracing::info!(reason, "{}: {message}", about.subject);
    }
    let (resource, name) = (resource(about.subject.kind), about.subject.name);
    let about = k8s_openapi::api::core::v1::ObjectReference {
        api_version: Some(resource.api_version),
        kind: Some(resource.kind),
        namespace: Some(name.namespace).filter(|namespace| !namespace.is_empty()),
        name: Some(name.name),
        uid: Some(about.uid),
        ..Default::default()
    };
    // Events on Nodes and certificate requests are kept in the namespace default.
    if home.scope.contains(about.namespace.as_deref().unwrap_or("default")) {
        tokio::spawn(kubernetes::publish(home.client.clone(), kubernetes::event(about, reason, message, warning)));
    }
}

async fn is_unchanged(client: &Client, seen: &SetAsSeen) -> Result<bool, ApiError> {
    let set =
        call(Api::<MachineSet>::namespaced(client.clone(), &seen.name.namespace).get_opt(&seen.name.name)).await?;
    Ok(set.is_some_and(|set| set.metadata.deletion_timestamp.is_none() && SetAsSeen::of(&set) == *seen))
}

async fn perform(client: &Client, Write { subject, version, change, .. }: &Write) -> Result<(), ApiError> {
    let (api, name) = (api(client, subject), subject.name.name.as_str());
    let versioned = |fields: &Value| {
        let mut fields = fields.clone();
        fields["metadata"]["resourceVersion"] = json!(version);
        fields
    };
    let whole = |fields: &Value| {
        let mut object = DynamicObject::new(name, &resource(subject.kind)).within(&subject.name.namespace);
        object.metadata.resource_version = version.clone();
        object.data(json!({ "status": fields }))
    };
    let (patching, posting) = (PatchParams::default(), PostParams::default());
    match change {
        Change::Create(machine) => {
            let machines = Api::<Machine>::namespaced(client.clone(), &subject.name.namespace);
            call(machines.create(&posting, machine)).await.map(drop)
        }
        Change::Patch(fields) => call(api.patch(name, &patching, &Patch::Merge(versioned(fields)))).await.map(drop),
        Change::Status(status) => call(api.replace_status(name, &posting, &whole(status))).await.map(drop),
        Change::Approve(fields) => {
            call(api.patch_subresource("approval", name, &patching, &Patch::Merge(versioned(fields)))).await.map(drop)
        }
        Change::Delete => {
            let unchanged = Preconditions { resource_version: version.clone(), uid: None };
            call(api.delete(name, &DeleteParams::default().preconditions(unchanged))).await.map(drop)
        }
    }
}

fn api(client: &Client, subject: &Subject) -> Api<DynamicObject> {
    match subject.name.namespace.as_str() {
        "" => Api::all_with(client.clone(), &resource(subject.kind)),
        namespace => Api::namespaced_with(client.clone(), namespace, &resource(subject.kind)),
    }
}

fn resource(kind: Kind) -> ApiResource {
    match kind {
        Kind::Set => ApiResource::erase::<MachineSet>(&()),
        Kind::Machine => ApiResource::erase::<Machine>(&()),
        Kind::Host => ApiResource::erase::<BareMetalHost>(&()),
        Kind::Node => ApiResource::erase::<Node>(&()),
        Kind::Request => ApiResource::erase::<CertificateSigningRequest>(&()),
    }
}
