//! `ComputerSystem.Reset`. Asks for the change; watching it happen is the caller's job.

use serde_json::{Value, json};

use super::{
    Error, Redfish, Result,
    quirks::Vendor,
    reply::{allows, one_or_many},
    system::{power_of, reset_action},
    transport::TIMEOUT,
    write::{BUSY_LIMIT, Pauses},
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
        let mut body = self.get(system).await?.body;
        let mut pauses = Pauses::within(BUSY_LIMIT);
        while power_of(&body) != goal {
            let (target, request) = self.reset_request(&body, choices).await?;
            let refusal = match self.post_once(target, &request, TIMEOUT).await {
                Err(error) if error.is_busy() || error.has_status(409) => error,
                result => return result.map(drop),
            };
            // An iDRAC 10 will not start a server that it has only just stopped.
            let too_soon = goal == Power::On
                && power_of(&body) == Power::Off
                && refusal.mentions(&["ActionParameterValueConflict"]);
            let again = (refusal.is_busy() || too_soon) && pauses.take().await;
            // The same answers are given to a request for the state that the server is in.
            body = self.read_again(system, &body).await?;
            let on_its_way = too_soon && power_of(&body) == Power::Changing;
            if power_of(&body) != goal && (!again || on_its_way) {
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// Never PowerCycle: this is for servers whose power must not be cut.
    pub(super) async fn restart(&self, system: &str, graceful: bool) -> Result<()> {
        let choices: &[&str] = if graceful { &["GracefulRestart", "ForceRestart"] } else { &["ForceRestart"] };
        let body = self.get(system).await?.body;
        let (target, request) = self.reset_request(&body, choices).await?;
        if request["ResetType"] == "ForceRestart" && Vendor::of(&body).hangs_on_force_restart(&body) {
            return Err(Error::Unable(
                "is of a model that can hang on ForceRestart; ask for a soft reboot, or unset spec.disablePowerOff so \
                 that the server is switched off and on"
                    .into(),
            ));
        }
        let mut pauses = Pauses::within(BUSY_LIMIT);
        loop {
            // No reading tells whether a restart happened, so a 5xx is no leave to repeat it, whatever its message.
            let result = self.post_once(target, &request, TIMEOUT).await;
            let refused_for_now = result.as_ref().is_err_and(|error| error.is_busy() && error.has_status(400));
            if !refused_for_now || !pauses.take().await {
                return result.map(drop).map_err(Error::of_unrepeatable_write);
            }
            self.read_again(system, &body).await?;
        }
    }

    /// In the wait for a busy BMC, its address may have passed to another.
    async fn read_again(&self, system: &str, before: &Value) -> Result<Value> {
        let now = self.get(system).await?.body;
        if ["UUID", "SerialNumber"].iter().any(|name| now[name] != before[name]) {
            return Err(Error::Unable("showed another machine while it was busy, so nothing more was sent".into()));
        }
        Ok(now)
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
