//! Objects as a user's script sees them: plain JSON, through none of the controller's own types.

use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::Event;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, WatchEvent, WatchParams},
};

use super::*;

/// All of one kind, in one namespace or in the whole cluster.
#[derive(Clone)]
pub struct Objects {
    pub api: Api<DynamicObject>,
    resource: ApiResource,
}

impl Objects {
    pub fn new(client: &Client, api_version: &str, kind: &str, namespace: Option<&str>) -> Self {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let mut resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        if matches!(kind, "HardwareData" | "HostFirmwareSettings" | "HostFirmwareComponents") {
            resource.plural = kind.to_lowercase();
        }
        let api = match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        };
        Self { api, resource }
    }

    pub fn named(&self, name: &str) -> Object {
        Object { api: self.api.clone(), resource: self.resource.clone(), name: name.into() }
    }

    pub async fn create(&self, name: &str, object: Value) -> Object {
        let created = self.named(name);
        created.try_create(object).await.unwrap();
        created
    }

    pub async fn list(&self) -> Vec<Value> {
        self.api.list(&Default::default()).await.unwrap().iter().map(|object| json!(object)).collect()
    }

    /// Whatever their finalizers and grace periods. The controller must be stopped.
    pub async fn remove_all(&self) {
        let client = self.api.clone().into_client();
        for object in self.api.list(&Default::default()).await.unwrap() {
            let Self { resource, .. } = self;
            let home = Self::new(&client, &resource.api_version, &resource.kind, object.namespace().as_deref());
            home.named(&object.name_any()).force_delete().await;
        }
    }
}

#[derive(Clone)]
pub struct Object {
    api: Api<DynamicObject>,
    resource: ApiResource,
    pub name: String,
}

impl Object {
    pub async fn try_create(&self, object: Value) -> kube::Result<()> {
        let ApiResource { api_version, kind, .. } = &self.resource;
        let marks = json!({ "apiVersion": api_version, "kind": kind, "metadata": { "name": self.name } });
        self.api.create(&Default::default(), &serde_json::from_value(with(object, marks)).unwrap()).await.map(drop)
    }

    pub async fn try_patch(&self, patch: Value) -> kube::Result<()> {
        self.api.patch(&self.name, &Default::default(), &Patch::Merge(patch)).await.map(drop)
    }

    /// `Null` once it is gone.
    pub async fn get(&self) -> Value {
        json!(self.api.get_opt(&self.name).await.unwrap())
    }

    pub async fn status(&self) -> Value {
        self.get().await["status"].take()
    }

    pub async fn version(&self) -> String {
        self.get().await["metadata"]["resourceVersion"].as_str().unwrap().into()
    }

    /// Every version of it after `version`, up to the present one.
    pub async fn versions_since(&self, version: &str) -> Vec<Value> {
        let (last, mut versions) = (self.version().await, Vec::new());
        let mut changes = self.changes_since(version).await;
        let mut reached = last == version;
        while !reached {
            let object = changes.next().await.unwrap();
            reached = object["metadata"]["resourceVersion"] == last;
            versions.push(object);
        }
        versions
    }

    /// Each version of it after `version`, as it comes.
    pub async fn changes_since(&self, version: &str) -> BoxStream<'static, Value> {
        let parameters = WatchParams::default().fields(&format!("metadata.name={}", self.name)).timeout(120);
        let modified = async |event: kube::Result<WatchEvent<DynamicObject>>| match event.unwrap() {
            WatchEvent::Modified(object) => Some(json!(object)),
            _ => None,
        };
        self.api.watch(&parameters, version).await.unwrap().filter_map(modified).boxed()
    }

    pub async fn patch(&self, patch: Value) {
        self.try_patch(patch).await.unwrap();
    }

    pub async fn patch_status(&self, status: Value) {
        self.api
            .patch_status(&self.name, &Default::default(), &Patch::Merge(json!({ "status": status })))
            .await
            .unwrap();
    }

    pub async fn edit(&self, spec: Value) {
        self.patch(json!({ "spec": spec })).await;
    }

    pub async fn annotate(&self, key: &str, value: Option<&str>) {
        self.patch(json!({ "metadata": { "annotations": { key: value } } })).await;
    }

    /// Brings the next poll or retry forward.
    pub async fn nudge(&self) {
        self.annotate("example.com/nudge", Some(&fastrand::u64(..).to_string())).await;
    }

    pub async fn delete(&self) {
        self.api.delete(&self.name, &Default::default()).await.unwrap();
    }

    /// Deletes it and removes its finalizers. The controller must be stopped, or a host paused.
    pub async fn force_delete(&self) {
        self.patch(json!({ "metadata": { "finalizers": null } })).await;
        let _ = self.api.delete(&self.name, &DeleteParams::default().grace_period(0)).await;
    }

    pub async fn until(&self, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
        self.until_within(PATIENCE, what, condition).await
    }

    pub async fn until_within(&self, patience: Duration, what: &str, condition: impl Fn(&Value) -> bool) -> Value {
        let deadline = tokio::time::Instant::now() + patience;
        loop {
            let object = self.get().await;
            if condition(&object) {
                return object;
            }
            assert!(
                tokio::time::Instant::now() < deadline,
                "{} never got to: {what}\n{}\n{}",
                self.name,
                object["metadata"]["annotations"],
                object["status"]
            );
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub async fn goes(&self) {
        self.until_within(2 * PATIENCE, "gone", Value::is_null).await;
    }

    /// Waits for a condition whose message has these words. Returns the object.
    pub async fn has_condition(&self, kind: &str, status: &str, words: &str) -> Value {
        let shown = |object: &Value| {
            let condition = condition(&object["status"], kind);
            condition["status"] == status && text(&condition["message"]).contains(words)
        };
        self.until(&format!("{kind}: {status} {words}"), shown).await
    }

    /// Each as "TYPE REASON: MESSAGE".
    pub async fn events(&self) -> Vec<String> {
        let api = Api::<Event>::namespaced(self.api.clone().into_client(), self.api.namespace().unwrap_or("default"));
        let selector = format!("involvedObject.name={},involvedObject.kind={}", self.name, self.resource.kind);
        let events = api.list(&ListParams::default().fields(&selector)).await.unwrap().into_iter();
        events
            .map(|event| format!("{} {}: {}", event.type_.unwrap(), event.reason.unwrap(), event.message.unwrap()))
            .collect()
    }

    pub async fn has_event(&self, start: &str) {
        let seen = async || self.events().await.iter().any(|event| event.starts_with(start));
        eventually(&format!("{start} on {}", self.name), seen).await;
    }
}

pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
    items(&status["conditions"]).iter().find(|condition| condition["type"] == kind).unwrap_or(&Value::Null)
}

/// Empty for what is no string.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Empty for what is no array.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
