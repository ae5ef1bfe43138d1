//! A host as a user's script sees it: plain JSON, through none of the controller's own types.

use futures::{StreamExt, stream::BoxStream};
use k8s_openapi::api::core::v1::Event;
use kube::{
    Api, Client,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, Patch, WatchEvent, WatchParams},
};

use super::*;

#[derive(Clone)]
pub struct Host {
    api: Api<DynamicObject>,
    events: Api<Event>,
    pub name: String,
}

impl Host {
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk("metal3.io", "v1alpha1", "BareMetalHost"));
        Self {
            api: Api::namespaced_with(client.clone(), namespace, &resource),
            events: Api::namespaced(client, namespace),
            name: name.into(),
        }
    }

    pub fn metal3_status(changes: Value) -> Value {
        let status = json!({
            "operationalStatus": "OK", "errorMessage": "", "errorCount": 0, "provisioningFailCount": 0, "poweredOn": true,
            "lastUpdated": "2026-01-01T00:00:00Z", "hardwareProfile": "unknown",
            "provisioning": { "ID": "from-ironic", "state": "provisioned" },
        });
        with(status, changes)
    }

    pub async fn create(self, object: Value) -> Self {
        let marks =
            json!({ "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": { "name": self.name } });
        self.api.create(&Default::default(), &serde_json::from_value(with(object, marks)).unwrap()).await.unwrap();
        self
    }

    /// `Null` once it is gone.
    pub async fn get(&self) -> Value {
        json!(self.api.get_opt(&self.name).await.unwrap())
    }

    /// As a backup tool keeps it: with annotations and finalizers, without status.
    pub async fn export(&self) -> Value {
        let generated =
            json!({ "uid": null, "resourceVersion": null, "creationTimestamp": null, "managedFields": null });
        with(self.get().await, json!({ "metadata": generated, "status": null }))
    }

    pub async fn status(&self) -> Value {
        self.get().await["status"].take()
    }

    pub async fn version(&self) -> String {
        self.get().await["metadata"]["resourceVersion"].as_str().unwrap().into()
    }

    /// Every version of the host after `version`, up to the present one.
    pub async fn versions_since(&self, version: &str) -> Vec<Value> {
        let (last, mut versions) = (self.version().await, Vec::new());
        let mut changes = self.changes_since(version).await;
        let mut reached = last == version;
        while !reached {
            let host = changes.next().await.unwrap();
            reached = host["metadata"]["resourceVersion"] == last;
            versions.push(host);
        }
        versions
    }

    /// Each version of the host after `version`, as it comes.
    pub async fn changes_since(&self, version: &str) -> BoxStream<'static, Value> {
        let parameters = WatchParams::default().fields(&format!("metadata.name={}", self.name)).timeout(120);
        let modified = async |event: kube::Result<WatchEvent<DynamicObject>>| match event.unwrap() {
            WatchEvent::Modified(object) => Some(json!(object)),
            _ => None,
        };
        self.api.watch(&parameters, version).await.unwrap().filter_map(modified).boxed()
    }

    pub async fn patch(&self, patch: Value) {
        self.api.patch(&self.name, &Default::default(), &Patch::Merge(patch)).await.unwrap();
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

    pub async fn record(&self) -> Value {
        serde_json::from_str(self.get().await["metadata"]["annotations"]["rackwright.dev/record"].as_str().unwrap())
            .unwrap()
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

    /// Deletes it and removes its finalizers. The controller must be stopped, or the host paused.
    pub async fn force_delete(&self) {
        self.patch(json!({ "metadata": { "finalizers": null } })).await;
        let _ = self.api.delete(&self.name, &Default::default()).await;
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

    /// Waits for `state` with no error and the present spec seen. Returns the status.
    pub async fn reaches(&self, state: &str) -> Value {
        self.reaches_within(PATIENCE, state).await
    }

    pub async fn reaches_within(&self, patience: Duration, state: &str) -> Value {
        let reached = |host: &Value| {
            let status = &host["status"];
            status["provisioning"]["state"] == state
                && status["errorMessage"] == ""
                && (state != "provisioned" || status["provisioning"]["image"]["url"] == host["spec"]["image"]["url"])
                && Self::condition(status, "Ready")["observedGeneration"] == host["metadata"]["generation"]
        };
        self.until_within(patience, state, reached).await["status"].take()
    }

    /// Waits for an error with these words. Returns the status.
    pub async fn fails(&self, error_type: &str, words: &str) -> Value {
        let shown =
            |host: &Value| host["status"]["errorMessage"].as_str().is_some_and(|message| message.contains(words));
        let status = self.until(words, shown).await["status"].take();
        assert_eq!(
            (&status["operationalStatus"], &status["errorType"]),
            (&json!("error"), &json!(error_type)),
            "{status}"
        );
        assert!(status["errorCount"].as_i64() >= Some(1), "{status}");
        status
    }

    /// Waits to be refused in `registering` with exactly this message.
    pub async fn is_refused(&self, message: &str) {
        let status = self.fails("registration error", message).await;
        assert_eq!(
            (&status["errorMessage"], &status["provisioning"]["state"]),
            (&json!(message), &json!("registering"))
        );
    }

    /// Waits for these words in the condition `Progressing`.
    pub async fn is_busy(&self, words: &str) {
        self.until(words, |host| Self::progress(host).contains(words)).await;
    }

    pub fn progress(host: &Value) -> &str {
        Self::condition(&host["status"], "Progressing")["message"].as_str().unwrap_or_default()
    }

    pub async fn shows_power(&self, on: bool) {
        let settled =
            |status: &Value| status["poweredOn"] == on && Self::condition(status, "Progressing")["message"] == "";
        self.until(&format!("poweredOn: {on}"), |host| settled(&host["status"])).await;
    }

    pub async fn goes(&self) {
        self.until_within(2 * PATIENCE, "gone", Value::is_null).await;
    }

    pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
        status["conditions"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|condition| condition["type"] == kind)
            .unwrap_or(&Value::Null)
    }

    /// Each as "TYPE REASON: MESSAGE".
    pub async fn events(&self) -> Vec<String> {
        let selector = ListParams::default().fields(&format!("involvedObject.name={}", self.name));
        let events = self.events.list(&selector).await.unwrap().into_iter();
        events
            .map(|event| format!("{} {}: {}", event.type_.unwrap(), event.reason.unwrap(), event.message.unwrap()))
            .collect()
    }

    pub async fn has_event(&self, start: &str) {
        eventually(start, async || self.events().await.iter().any(|event| event.starts_with(start))).await;
    }
}
