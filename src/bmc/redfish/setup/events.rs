//! Subscriptions to the BMC's events. An id is the last segment of a subscription's link.

use std::collections::BTreeMap;

use reqwest::Method;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{lacks, last_segment, start::begun};
use crate::{
    bmc::redfish::{Error, Redfish, Result, reply::link},
    text,
};

impl Redfish {
    pub(super) async fn find_subscription(&self, destination: &str, context: &str) -> Result<Option<String>> {
        self.find_in(&self.subscriptions().await?, destination, context).await
    }

    pub(super) async fn add_subscription(
        &self,
        destination: &str,
        context: &str,
        headers: &BTreeMap<String, SecretString>,
    ) -> Result<String> {
        let collection = self.subscriptions().await?;
        let path = link(&collection).ok_or_else(|| lacks("event subscriptions"))?;
        if let Some(id) = self.find_in(&collection, destination, context).await? {
            return Ok(id);
        }
        // An iDRAC wants even an empty context.
        let mut body = json!({ "Destination": destination, "Context": context, "Protocol": "Redfish" });
        if !headers.is_empty() {
            body["HttpHeaders"] = headers.iter().map(|(name, value)| json!({ name: value.expose_secret() })).collect();
        }
        // Word by word, as a BMC may quote a token without the "Bearer" before it.
        let secrets: Vec<&str> = headers.values().flat_map(|value| value.expose_secret().split_whitespace()).collect();
        let reply = match self.begin(Method::POST, path, Some(&body), &secrets).await {
            // Older BMCs demand what newer ones have dropped.
            Err(error) if error.is_refusal() && error.mentions(&["EventTypes"]) => {
                body["EventTypes"] = json!(["Alert"]);
                self.begin(Method::POST, path, Some(&body), &secrets).await?
            }
            result => result?,
        };
        match reply.header("location").or(link(&reply.body)).filter(|_| reply.status == 201).map(id) {
            Some(id) if !id.is_empty() => Ok(id),
            _ => {
                let unlisted = || begun(Error::Unable("accepted the subscription and does not list it yet".into()));
                self.find_in(&collection, destination, context).await?.ok_or_else(unlisted)
            }
        }
    }

    pub(super) async fn remove_subscription(&self, wanted: &str) -> Result<()> {
        let listed = self.members(&self.subscriptions().await?).await?;
        let Some(link) = listed.iter().find(|link| id(link) == wanted) else { return Ok(()) };
        match self.begin(Method::DELETE, link, None, &[]).await {
            Err(error) if !error.has_status(404) => Err(error),
            _ => Ok(()),
        }
    }

    /// The reference to their collection, or null.
    async fn subscriptions(&self) -> Result<Value> {
        let service = self.feature(&self.checked_root().await?["EventService"]).await?;
        Ok(service.map(|service| service.body["Subscriptions"].clone()).unwrap_or_default())
    }

    async fn find_in(&self, collection: &Value, destination: &str, context: &str) -> Result<Option<String>> {
        let parts = self.parts_at(self.members(collection).await?).await?;
        let same = parts.found.iter().find(|(_, found)| {
            found["Destination"] == destination && found["Context"].as_str().unwrap_or_default() == context
        });
        match (same, parts.refused) {
            (None, Some(error)) => Err(error),
            _ => Ok(same.map(|(link, _)| id(link))),
        }
    }
}

fn id(link: &str) -> String {
    text::line(last_segment(link), 128)
}
