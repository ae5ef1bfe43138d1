//! A client that knows the standard and nothing else. What it gets wrong is what a profile is worth.

use std::time::Duration;

use rackwright::lab::PowerState;
use reqwest::{Client, Method};

use super::rig::{Rig, SYSTEM};
use crate::support::{Boot, Value, json};

pub struct Textbook<'a> {
    rig: &'a Rig,
    client: Client,
    /// Whether it sends the optional properties too. The standard allows both.
    wordy: bool,
}

impl<'a> Textbook<'a> {
    pub fn new(rig: &'a Rig, wordy: bool) -> Self {
        Self { rig, wordy, client: Client::builder().no_proxy().tls_certs_only([]).build().unwrap() }
    }

    /// Boots two CDs, one after the other. `None` at the first thing that goes wrong.
    pub async fn boots_cds(&self) -> Option<()> {
        let system = self.get(SYSTEM).await?;
        let owner = match system.get("VirtualMedia") {
            Some(_) => system.clone(),
            None => self.follow(&system["Links"]["ManagedBy"][0]).await?,
        };
        let slot = &self.first_cd(&owner).await?;
        for url in ["a.iso", "b.iso"].map(|name| self.rig.url(name)) {
            let mut media = json!({ "Image": url });
            let durations = system["Boot"]["BootSourceOverrideEnabled@Redfish.AllowableValues"].as_array();
            let once = durations.is_some_and(|allowed| !allowed.contains(&json!("Continuous")));
            let enabled = if once { "Once" } else { "Continuous" };
            let mut boot = json!({ "BootSourceOverrideTarget": "Cd", "BootSourceOverrideEnabled": enabled });
            if self.wordy {
                (media["Inserted"], boot["BootSourceOverrideMode"]) = (json!(true), json!("UEFI"));
            }
            self.change_media(slot, "#VirtualMedia.InsertMedia", media.clone(), media).await?;
            (self.get(slot).await?["Image"] == url).then_some(())?;
            self.patch(SYSTEM, json!({ "Boot": boot })).await?;
            for (reset, state) in [("On", PowerState::On), ("ForceOff", PowerState::Off)] {
                let target = system["Actions"]["#ComputerSystem.Reset"]["target"].as_str()?;
                self.send(Method::POST, target, Some(json!({ "ResetType": reset })), None).await?;
                self.rig.reaches(state).await;
            }
            let server = &self.rig.server;
            (server.boots().pop()? == Boot::Cd { url } && server.boot_override().mode == "UEFI").then_some(())?;
            let empty = if self.wordy { json!({ "Image": null, "Inserted": false }) } else { json!({ "Image": null }) };
            self.change_media(slot, "#VirtualMedia.EjectMedia", json!({}), empty).await?;
            self.get(slot).await?["Image"].as_null()?;
        }
        Some(())
    }

    async fn first_cd(&self, owner: &Value) -> Option<String> {
        for member in self.follow(&owner["VirtualMedia"]).await?["Members"].as_array()? {
            if self.follow(member).await?["MediaTypes"].as_array()?.contains(&json!("CD")) {
                return Some(member["@odata.id"].as_str()?.to_owned());
            }
        }
        None
    }

    async fn change_media(&self, slot: &str, action: &str, parameters: Value, patch: Value) -> Option<Value> {
        match self.get(slot).await?["Actions"][action]["target"].as_str() {
            Some(target) => self.send(Method::POST, target, Some(parameters), None).await,
            None => self.patch(slot, patch).await,
        }
    }

    async fn patch(&self, path: &str, body: Value) -> Option<Value> {
        let current = self.get(path).await?;
        self.send(Method::PATCH, path, Some(body), current["@odata.etag"].as_str()).await
    }

    async fn follow(&self, link: &Value) -> Option<Value> {
        self.get(link["@odata.id"].as_str()?).await
    }

    async fn get(&self, path: &str) -> Option<Value> {
        self.send(Method::GET, path, None, None).await
    }

    async fn send(&self, method: Method, path: &str, body: Option<Value>, etag: Option<&str>) -> Option<Value> {
        let to = |method: Method, path: &str| {
            let url = format!("http://{}{path}", self.rig.bmc.addr());
            self.client.request(method, url).basic_auth("admin", Some("password"))
        };
        let request = body.iter().fold(to(method, path), |request, body| request.json(body));
        let request = etag.into_iter().fold(request, |request, tag| request.header("if-match", tag));
        let mut response = request.send().await.unwrap();
        for _ in 0..300 {
            if response.status() != 202 {
                break;
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
            let monitor = response.headers()["location"].to_str().unwrap().to_owned();
            response = to(Method::GET, &monitor).send().await.unwrap();
        }
        Some(response.error_for_status().ok()?.json().await.unwrap_or_default())
    }
}
