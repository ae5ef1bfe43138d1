//! What is particular to a host.

use std::ops::Deref;

use kube::Client;

use super::*;

#[derive(Clone)]
pub struct Host(Object);

impl Deref for Host {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.0
    }
}

impl Host {
    pub fn new(client: Client, namespace: &str, name: &str) -> Self {
        Self(Objects::new(&client, "metal3.io/v1alpha1", "BareMetalHost", Some(namespace)).named(name))
    }

    pub async fn create(self, object: Value) -> Self {
        self.0.try_create(object).await.unwrap();
        self
    }

    pub fn condition<'a>(status: &'a Value, kind: &str) -> &'a Value {
        condition(status, kind)
    }

    pub fn metal3_status(changes: Value) -> Value {
        let status = json!({
            "operationalStatus": "OK", "errorMessage": "", "errorCount": 0, "provisioningFailCount": 0, "poweredOn": true,
            "lastUpdated": "2026-01-01T00:00:00Z", "hardwareProfile": "unknown",
            "provisioning": { "ID": "from-ironic", "state": "provisioned" },
        });
        with(status, changes)
    }

    /// As a backup tool keeps it: with annotations and finalizers, without status.
    pub async fn export(&self) -> Value {
        let generated =
            json!({ "uid": null, "resourceVersion": null, "creationTimestamp": null, "managedFields": null });
        with(self.get().await, json!({ "metadata": generated, "status": null }))
    }

    pub async fn record(&self) -> Value {
        serde_json::from_str(self.get().await["metadata"]["annotations"]["rackwright.dev/record"].as_str().unwrap())
            .unwrap()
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
}
