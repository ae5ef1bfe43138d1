//! `ComputerSystem.Reset`. Asks for the change; watching it happen is the caller's job.

use serde_json::{Value, json};

use super::{
    Error, Redfish, Result,
    reply::{allows, one_or_many},
    system::{power_of, reset_action},
    transport::TIMEOUT,
};
use crate::lifecycle::{Power, PowerRequest};

impl Redfish {
    pub(super) async fn request_power(&self, system: &str, request: PowerRequest) -> Result<()> {
        // Never PushPowerButton: repeated after a crash, it would undo itself.
        let (goal, choices): (Power, &[&str]) = match request {
            PowerRequest::On => (Power::On, &["On", "ForceOn"]),
            PowerRequest::Shutdown => (Power::Off, &["GracefulShutdown"]),
            PowerRequest::ForceOff => (Power::Off, &["ForceOff"]),
        };
        let body = self.get(system).await?.body;
        if power_of(&body) == goal {
            return Ok(());
        }
        let (target, request) = self.reset_request(&body, choices).await?;
        self.post(target, &request, TIMEOUT).await
    }

    /// Never PowerCycle: this is for servers whose power must not be cut.
    pub(super) async fn restart(&self, system: &str, graceful: bool) -> Result<()> {
        let choices: &[&str] = if graceful { &["GracefulRestart", "ForceRestart"] } else { &["ForceRestart"] };
        let body = self.get(system).await?.body;
        let (target, request) = self.reset_request(&body, choices).await?;
        self.post(target, &request, TIMEOUT).await.map_err(Error::of_unrepeatable_write)
    }

    async fn reset_request<'a>(&self, system: &'a Value, choices: &[&str]) -> Result<(&'a str, Value)> {
        let action = reset_action(system);
        let target =
            action["target"].as_str().ok_or_else(|| Error::Unable("offers no reset action for this system".into()))?;
        let allowed = self.allowed_reset_types(action).await?;
        let Some(reset_type) = choices.iter().find(|choice| allows(&allowed, choice)) else {
            return Err(Error::Unable(format!("does not offer the reset type {}", choices.join(" or "))));
        };
        Ok((target, json!({ "ResetType": reset_type })))
    }

    async fn allowed_reset_types(&self, action: &Value) -> Result<Value> {
        if let Some(inline) = action.get("ResetType@Redfish.AllowableValues") {
            return Ok(inline.clone());
        }
        let info = self.get_optional(action["@Redfish.ActionInfo"].as_str()).await?.unwrap_or_default();
        let parameter = one_or_many(&info["Parameters"]).iter().find(|parameter| parameter["Name"] == "ResetType");
        Ok(parameter.map(|parameter| parameter["AllowableValues"].clone()).unwrap_or_default())
    }
}
