//! Fujitsu and Fsas iRMC. The maker's own tools choose the boot device in a `BootConfig` resource, so we do too.

use std::time::Duration;

use serde_json::{Value, json};

use crate::bmc::redfish::{Error, Redfish, Result, reply::link, transport::TIMEOUT, write::Resource};

/// The other is for disk images.
pub const SLOT: &str = "0";
const READ_BACK: Duration = Duration::from_secs(3);

pub async fn boot_config(bmc: &Redfish, system: &Value) -> Result<Option<Resource>> {
    let oem = &system["Oem"];
    let Some(path) = link(&oem["ts_fujitsu"]["BootConfig"]).or(link(&oem["Fsas"]["BootConfig"])) else {
        return Ok(None);
    };
    match bmc.resource(path).await {
        Err(error) if error.is_absent() => Ok(None),
        result => result.map(Some),
    }
}

pub async fn boot_from_cd(bmc: &Redfish, config: &Resource) -> Result<()> {
    if config.body["BootDevice"] == "Cd" {
        return Ok(());
    }
    set(bmc, config, json!({ "BootDevice": "Cd", "NextBootOnlyEnabled": false })).await
}

pub async fn boot_normally(bmc: &Redfish, config: &Resource) -> Result<()> {
    if config.body["BootDevice"] != "Cd" {
        return Ok(());
    }
    set(bmc, config, json!({ "BootDevice": "None" })).await
}

async fn set(bmc: &Redfish, config: &Resource, change: Value) -> Result<()> {
    bmc.patch(config, &change, TIMEOUT).await?;
    let shown = bmc.comes_to_show(&config.path, READ_BACK, |now| now["BootDevice"] == change["BootDevice"]).await?;
    shown.map(drop).ok_or_else(|| Error::Unable("did not keep the boot override".into()))
}
