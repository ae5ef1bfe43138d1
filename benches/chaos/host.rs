//! A BareMetalHost as its user handles it while the API server comes and goes. Each order lands exactly once.

use std::time::Duration;

use kube::{
    Api,
    api::{DynamicObject, Patch},
};
use tokio::time::sleep;

use crate::{
    judge::{Image, Status},
    run::{Run, insist},
    support::{Host, Objects, Value, condition, json, text, with},
};

pub const POLL: Duration = Duration::from_millis(1500);
pub const REBOOT: &str = "reboot.metal3.io";
pub const INSPECT: &str = "inspect.metal3.io";

pub struct Handle {
    api: Api<DynamicObject>,
    /// Also that of its Secret, and of its user on the BMC.
    pub name: String,
}

impl Handle {
    pub async fn create(run: &Run, name: String, host: Value) -> Self {
        let objects = |version, kind| Objects::new(&run.world.client, version, kind, Some(&run.world.namespace));
        let hosts = objects("metal3.io/v1alpha1", "BareMetalHost");
        let secret = json!({ "stringData": { "username": name, "password": "password" } });
        let host = with(host, json!({ "spec": { "bmc": { "credentialsName": name } } }));
        for (object, content) in [(objects("v1", "Secret").named(&name), secret), (hosts.named(&name), host)] {
            insist(|| async { done_if(409, object.try_create(content.clone()).await) }).await;
        }
        Self { api: hosts.api, name }
    }

    /// A mark in the spec shows whether a patch whose answer was lost has landed, and when the controller has seen it.
    pub async fn amend(&self, patch: Value) {
        let mark = format!("order {}", fastrand::u64(..));
        insist(|| async {
            let host = self.api.get(&self.name).await?;
            if host.data["spec"]["description"] != mark {
                let once = json!({
                    "metadata": { "resourceVersion": host.metadata.resource_version },
                    "spec": { "description": mark },
                });
                self.api.patch(&self.name, &Default::default(), &Patch::Merge(with(patch.clone(), once))).await?;
            }
            Ok(())
        })
        .await;
    }

    pub async fn delete(&self) {
        insist(|| async { done_if(404, self.api.delete(&self.name, &Default::default()).await.map(drop)) }).await;
    }

    /// For a copy, which has nothing to wait for.
    pub async fn remove(&self, run: &Run) {
        self.delete().await;
        while self.read().await.is_some() && !run.is_overdue() {
            sleep(POLL).await;
        }
    }

    /// Its status and its error, or `None` once it is gone.
    pub async fn read(&self) -> Option<(Status, Option<String>)> {
        let host = json!(insist(|| self.api.get_opt(&self.name)).await?);
        let (metadata, status) = (&host["metadata"], &host["status"]);
        let busy = condition(status, "Ready")["observedGeneration"] != metadata["generation"]
            || !Host::progress(&host).is_empty()
            || [REBOOT, INSPECT].iter().any(|key| metadata["annotations"].get(key).is_some());
        let shown = Status {
            state: text(&status["provisioning"]["state"]).into(),
            powered_on: status["poweredOn"] == true,
            image: Image::at(text(&status["provisioning"]["image"]["url"])),
            busy,
        };
        Some((shown, Some(text(&status["errorMessage"]).to_owned()).filter(|message| !message.is_empty())))
    }
}

fn done_if(code: u16, outcome: kube::Result<()>) -> kube::Result<()> {
    match outcome {
        Err(kube::Error::Api(status)) if status.code == code => Ok(()),
        other => other,
    }
}
