//! The boot override. A PATCH can answer 200 and keep only part of itself, so each is read back.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Error, Redfish, Result, reply::allows, transport::TIMEOUT};
use crate::api::BootMode;

const TARGET: &str = "BootSourceOverrideTarget";
const ENABLED: &str = "BootSourceOverrideEnabled";
const MODE: &str = "BootSourceOverrideMode";
const READ_BACK: Duration = Duration::from_secs(3);

impl Redfish {
    /// For every boot where the BMC allows it, so that a live system survives its own reboot.
    pub(super) async fn boot_from_cd(&self, system: &str, mode: BootMode) -> Result<()> {
        self.boot_from(system, "Cd", mode).await
    }

    pub(super) async fn boot_from_network(&self, system: &str, mode: BootMode) -> Result<()> {
        self.boot_from(system, "Pxe", mode).await
    }

    pub(super) async fn boot_from_url(&self, system: &str, url: &str) -> Result<()> {
        self.patch(system, &json!({ "Boot": { "HttpBootUri": url } }), TIMEOUT).await?;
        self.boot_from(system, "UefiHttp", BootMode::Uefi).await
    }

    /// A BMC that cannot is left to the server's own boot order, in which the agent has put the disk first if it could.
    pub(super) async fn boot_from_disk(&self, system: &str, mode: BootMode) -> Result<()> {
        match self.boot_from(system, "Hdd", mode).await {
            Err(error) if error.is_refusal() => self.stop_booting_from_cd(system).await,
            result => result,
        }
    }

    async fn boot_from(&self, system: &str, target: &str, mode: BootMode) -> Result<()> {
        let mode = if mode == BootMode::Legacy { "Legacy" } else { "UEFI" };
        let in_mode = |boot: &Value| boot[MODE].as_str().is_none_or(|current| current == mode);
        let done = |boot: &Value| boots_from(boot, target) && in_mode(boot);
        let boot = self.get(system).await?.body["Boot"].take();
        if done(&boot) && boot[ENABLED] == "Continuous" {
            return Ok(());
        }
        let allowed = &boot[format!("{ENABLED}@Redfish.AllowableValues")];
        let offered = ["Continuous", "Once"].into_iter().filter(|kind| allows(allowed, kind));
        let changes = offered.map(|enabled| {
            let mut change = json!({ TARGET: target, ENABLED: enabled });
            // Where the mode is read-only, even repeating it fails the whole PATCH.
            if !in_mode(&boot) {
                change[MODE] = mode.into();
            }
            change
        });
        self.first_that_holds(system, changes.collect(), done).await
    }

    pub(super) async fn boot_from_cd_if_inserted(&self, system: &str, mode: BootMode) -> Result<()> {
        if boots_from_cd(&self.get(system).await?.body["Boot"]) || !self.has_cd(system).await? {
            return Ok(());
        }
        self.boot_from_cd(system, mode).await
    }

    pub(super) async fn stop_booting_from_cd(&self, system: &str) -> Result<()> {
        if !boots_from_outside(&self.get(system).await?.body["Boot"]) {
            return Ok(());
        }
        let changes = vec![json!({ ENABLED: "Disabled" }), json!({ TARGET: "Hdd", ENABLED: "Once" })];
        self.first_that_holds(system, changes, |boot| !boots_from_outside(boot)).await
    }

    async fn first_that_holds(&self, system: &str, changes: Vec<Value>, done: impl Fn(&Value) -> bool) -> Result<()> {
        let mut failure = Error::Unable("did not keep the boot override".into());
        for change in changes {
            match self.patch(system, &json!({ "Boot": change }), TIMEOUT).await {
                Ok(()) if self.comes_to_show(system, READ_BACK, |body| done(&body["Boot"])).await? => return Ok(()),
                Ok(()) => {}
                Err(error) if error.is_refusal() => failure = error,
                Err(error) => return Err(error),
            }
        }
        Err(failure)
    }
}

fn boots_from_outside(boot: &Value) -> bool {
    ["Cd", "Pxe", "UefiHttp"].into_iter().any(|target| boots_from(boot, target))
}

fn boots_from_cd(boot: &Value) -> bool {
    boots_from(boot, "Cd")
}

fn boots_from(boot: &Value, target: &str) -> bool {
    boot[TARGET] == target && boot[ENABLED] != "Disabled"
}
