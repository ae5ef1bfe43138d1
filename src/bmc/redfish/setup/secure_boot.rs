//! The switch for secure boot.

use std::time::Duration;

use serde_json::json;

use super::{
    lacks,
    start::{PATIENCE, begun, nothing_begun},
};
use crate::{
    bmc::redfish::{Error, Redfish, Result, quirks::Vendor},
    lifecycle::setup::SecureBoot,
};

const SWITCH: &str = "SecureBootEnable";
const READ_BACK: Duration = Duration::from_secs(3);

impl Redfish {
    pub(super) async fn read_secure_boot(&self, system: &str) -> Result<Option<SecureBoot>> {
        let Some(resource) = self.feature(&self.get(system).await?.body["SecureBoot"]).await? else { return Ok(None) };
        let in_this_boot = match resource.body["SecureBootCurrentBoot"].as_str() {
            Some("Enabled") => Some(true),
            Some("Disabled") => Some(false),
            _ => None,
        };
        Ok(resource.body[SWITCH].as_bool().map(|enabled| SecureBoot { enabled, in_this_boot }))
    }

    pub(super) async fn set_secure_boot(&self, system: &str, on: bool) -> Result<Option<String>> {
        let system = self.get(system).await.map_err(nothing_begun)?.body;
        let resource = self.feature(&system["SecureBoot"]).await.map_err(nothing_begun)?;
        let resource = resource.ok_or_else(|| lacks("secure boot"))?;
        if resource.body[SWITCH] == on {
            return Ok(None);
        }
        let reply = self.begin_patch(&resource, &json!({ SWITCH: on }), PATIENCE).await?;
        let task = self.task_in(&reply).await;
        if task.is_some() || Vendor::of(&system).changes_mode_at_next_start() {
            return Ok(task);
        }
        match self.comes_to_show(&resource.path, READ_BACK, |now| now[SWITCH] == on).await.map_err(begun)? {
            Some(_) => Ok(None),
            None => Err(begun(Error::Unable(
                "accepted a change of secure boot and does not show it; check that the server boots by UEFI".into(),
            ))),
        }
    }
}
