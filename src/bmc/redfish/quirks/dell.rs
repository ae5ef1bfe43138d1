//! Dell iDRAC. Except on an iDRAC 9 from firmware 6.00, the target `Cd` is the physical drive, and the virtual one is
//! chosen by importing a piece of configuration.

use std::time::Duration;

use serde_json::{Value, json};

use crate::bmc::redfish::{
    Error, Redfish, Result,
    media::managers,
    reply::{string, uri},
    write::Written,
};

/// An iDRAC 10 lists a second, from which it does not boot.
pub const SLOT: &str = "1";
const JOB_PATIENCE: Duration = Duration::from_secs(180);

/// An insert soon after an eject fails with no message of its own. RAC0904 is a URL that cannot be fetched.
pub fn insert_came_too_soon(error: &Error) -> bool {
    (error.has_status(500) || error.has_status(503)) && !error.mentions(&["RAC0904"]) && !error.is_busy()
}

/// A manager's `ImportSystemConfiguration` action.
pub struct Import {
    target: String,
    component: String,
}

impl Import {
    pub async fn if_needed(bmc: &Redfish, system: &Value) -> Result<Option<Self>> {
        for path in managers(system) {
            let manager = bmc.get_optional(Some(path)).await?.unwrap_or_default();
            if let Some(import) = Self::of(&manager) {
                return Ok((!obeys_the_standard(&manager)).then_some(import));
            }
        }
        Ok(None)
    }

    fn of(manager: &Value) -> Option<Self> {
        // The name begins with a schema version that changes with the firmware.
        let actions = manager["Actions"]["Oem"].as_object()?;
        let (_, action) = actions.iter().find(|(name, _)| name.ends_with(".ImportSystemConfiguration"))?;
        let mut component = string(&manager["Id"]);
        component.retain(|c| c.is_ascii_alphanumeric() || ".-_:".contains(c));
        Some(Self { target: uri(&action["target"])?.to_owned(), component })
    }

    /// For one boot.
    pub async fn boot_from_cd(&self, bmc: &Redfish) -> Result<()> {
        match self.set_first_device(bmc, "VCD-DVD").await? {
            Written::Done => Ok(()),
            // An iDRAC 8 has nowhere to read the setting back, so only the job can vouch for it.
            Written::Unknown => Err(Error::MayHaveActed(Box::new(Error::Unable(
                "did not report the end of the job that sets the boot device; check its job queue".into(),
            )))),
        }
    }

    /// A refusal is let pass: the setting lasts for one boot, and with no CD the server goes on to its disk.
    pub async fn boot_normally(&self, bmc: &Redfish) -> Result<()> {
        match self.set_first_device(bmc, "Normal").await {
            Err(error) if error.is_refusal() || error.is_busy() => {
                tracing::warn!(%error, "the iDRAC did not reset its first boot device");
                Ok(())
            }
            result => result.map(drop),
        }
    }

    async fn set_first_device(&self, bmc: &Redfish, device: &str) -> Result<Written> {
        // White space between the elements fails the job.
        let buffer = format!(
            "<SystemConfiguration><Component FQDD=\"{}\"><Attribute Name=\"ServerBoot.1#BootOnce\">Enabled</Attribute>\
             <Attribute Name=\"ServerBoot.1#FirstBootDevice\">{device}</Attribute></Component></SystemConfiguration>",
            self.component
        );
        let mut body = json!({ "ShareParameters": { "Target": "ALL" }, "ImportBuffer": buffer });
        let mut result = bmc.post(&self.target, &body, JOB_PATIENCE).await;
        // Later schemas make it a list.
        if result.as_ref().is_err_and(|error| error.has_status(400) && error.mentions(&["Target"])) {
            body["ShareParameters"]["Target"] = json!(["ALL"]);
            result = bmc.post(&self.target, &body, JOB_PATIENCE).await;
        }
        result
    }
}

/// The model, such as "15G Monolithic", tells the generation. The version alone does not: iDRAC 10 began again at 1.
fn obeys_the_standard(manager: &Value) -> bool {
    let leading_number = |value: &Value| string(value).split(|c: char| !c.is_ascii_digit()).next()?.parse::<u32>().ok();
    let is_idrac_9 = leading_number(&manager["Model"]).is_none_or(|generation| (14..=16).contains(&generation));
    is_idrac_9 && leading_number(&manager["FirmwareVersion"]).is_some_and(|major| major >= 6)
}
