//! Choosing what a server boots.

mod forms;
mod places;

use forms::{ENABLED, MODE, TARGET, URI, is_in_mode, target};
use places::Override;
use serde_json::{Value, json};

use super::{
    Redfish, Result,
    reply::{allows, lists, one_or_many},
};
use crate::{api::BootMode, bmc::survey::BootMethods, lifecycle::CdTarget};

/// The targets that boot something of ours rather than the server's disk.
const OUTSIDE: [&str; 4] = ["Cd", "UsbCd", "Pxe", "UefiHttp"];

impl Redfish {
    /// Those that the override shows.
    pub(super) async fn read_boot_methods(&self, system: &str) -> Result<BootMethods> {
        let now = self.read_override(system).await?;
        let targets = now.allowable(TARGET);
        let offers = |target: &str| (!one_or_many(targets).is_empty()).then(|| lists(targets, target));
        let shown = now.system.body["Boot"][MODE].as_str();
        let mode = [BootMode::Uefi, BootMode::Legacy].into_iter().find(|mode| shown == Some(mode_name(*mode)));
        Ok(BootMethods { pxe: offers("Pxe"), uefi_http: offers("UefiHttp"), mode, ..BootMethods::default() })
    }

    /// For every boot where the BMC allows it, so that a live system survives its own reboot.
    pub(super) async fn boot_from_cd(&self, system: &str, mode: BootMode, named: Option<CdTarget>) -> Result<()> {
        self.choose_cd(&self.read_override(system).await?, mode, named).await
    }

    pub(super) async fn boot_from_cd_if_inserted(
        &self,
        system: &str,
        mode: BootMode,
        named: Option<CdTarget>,
    ) -> Result<()> {
        let now = self.read_override(system).await?;
        let chosen =
            now.everywhere(|boot| target(boot) == Some(now.cd_target(named))) && !now.vendor.may_have_own_override();
        if chosen || !self.has_cd(system).await? {
            return Ok(());
        }
        self.choose_cd(&now, mode, named).await
    }

    pub(super) async fn boot_from_network(&self, system: &str, mode: BootMode) -> Result<()> {
        self.choose(&self.read_override(system).await?, "Pxe", mode, None).await
    }

    pub(super) async fn boot_from_url(&self, system: &str, url: &str) -> Result<()> {
        self.choose(&self.read_override(system).await?, "UefiHttp", BootMode::Uefi, Some(url)).await
    }

    /// A BMC that cannot is left to the server's own boot order, in which the agent has put the disk first if it could.
    pub(super) async fn boot_from_disk(&self, system: &str, mode: BootMode) -> Result<()> {
        let now = self.read_override(system).await?;
        match self.choose(&now, now.vendor.disk_target(mode, now.allowable(TARGET)), mode, None).await {
            Err(error) if error.is_refusal() => self.stop_booting_from_cd(system).await,
            result => result,
        }
    }

    pub(super) async fn stop_booting_from_cd(&self, system: &str) -> Result<()> {
        let mut now = self.read_override(system).await?;
        let done = |boot: &Value| target(boot).is_none_or(|target| !OUTSIDE.contains(&target));
        let wishes = [json!({ ENABLED: "Disabled" }), json!({ TARGET: "Hdd", ENABLED: "Once" })];
        if !now.everywhere(done) {
            self.first_that_holds(&now, &wishes, &done).await?;
        }
        // With the system cleared, its settings object may still hold the override for the next start.
        if now.is_undone_by_settings(&done) && !done(&now.system.body["Boot"]) {
            now = self.read_override(system).await?;
            if now.is_undone_by_settings(&done) {
                self.first_that_holds(&now, &wishes, &done).await?;
            }
        }
        if self.uses_media { self.clear_own_override(now.vendor, &now.system.body).await } else { Ok(()) }
    }

    async fn choose_cd(&self, now: &Override, wanted: BootMode, named: Option<CdTarget>) -> Result<()> {
        let Some(own) = self.own_override(now.vendor, &now.system.body).await? else {
            return self.choose(now, now.cd_target(named), wanted, None).await;
        };
        // The standard override still sets the mode, and a target left in it would compete.
        let mode = now.mode_for_now(mode_name(wanted));
        let done = |boot: &Value| target(boot).is_none() && is_in_mode(boot, mode);
        if !now.everywhere(done) {
            let wishes = [json!({ ENABLED: "Disabled", MODE: mode }), json!({ TARGET: "None", MODE: mode })];
            self.first_that_holds(now, &wishes, &done).await?;
        }
        own.boot_from_cd(self).await?;
        self.order_mode(now, mode_name(wanted)).await
    }

    async fn choose(&self, now: &Override, wanted: &str, mode: BootMode, url: Option<&str>) -> Result<()> {
        self.choose_target(now, wanted, now.mode_for_now(mode_name(mode)), url).await?;
        self.order_mode(now, mode_name(mode)).await
    }

    /// Where the mode changes only at the next start. It comes last, as its job blocks other changes.
    async fn order_mode(&self, before: &Override, mode: &str) -> Result<()> {
        if before.mode_for_now(mode) == mode {
            return Ok(());
        }
        let now = self.read_override(&before.system.path).await?;
        match self.first_that_holds(&now, &[json!({ MODE: mode })], &|_| true).await {
            // It has been ordered already.
            Err(error) if error.mentions(&["SYS011"]) => Ok(()),
            result => result,
        }
    }

    async fn choose_target(&self, now: &Override, wanted: &str, mode: &str, url: Option<&str>) -> Result<()> {
        let done = |boot: &Value| {
            target(boot) == Some(wanted) && is_in_mode(boot, mode) && url.is_none_or(|url| boot[URI] == url)
        };
        if now.everywhere(|boot| done(boot) && boot[ENABLED] == "Continuous") {
            return Ok(());
        }
        let mut wishes = Vec::new();
        for enabled in ["Continuous", "Once"] {
            let mut wish = json!({ TARGET: wanted, ENABLED: enabled, MODE: mode });
            if let Some(url) = url {
                wish[URI] = url.into();
            }
            if allows(now.allowable(ENABLED), enabled) {
                wishes.push(wish);
            }
        }
        self.first_that_holds(now, &wishes, &done).await
    }
}

fn mode_name(mode: BootMode) -> &'static str {
    if mode == BootMode::Legacy { "Legacy" } else { "UEFI" }
}
