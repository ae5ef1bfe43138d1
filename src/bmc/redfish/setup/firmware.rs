//! The versions of the BIOS, the BMC and the network adapters, and their update by `SimpleUpdate`.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    dead_link, lacks, last_segment,
    start::{named_no_task, nothing_begun},
};
use crate::{
    bmc::redfish::{
        Error, Redfish, Result,
        media::managers,
        reply::{link, one_or_many, string, uri},
        resource::{Gaps, Part},
    },
    lifecycle::setup::Versions,
    text,
};

/// What BMCs show for a version that they do not know.
const UNKNOWN: [&str; 6] = ["", "nil", "null", "n/a", "na", "unknown"];

impl Redfish {
    pub(super) async fn read_versions(&self, path: &str) -> Result<Versions> {
        let system = self.get(path).await?.body;
        let mut versions = vec![("bios".to_owned(), version(&system["BiosVersion"]))];
        if let Some((_, manager)) = self.own_manager(&system).await? {
            versions.push(("bmc".into(), version(&manager["FirmwareVersion"])));
        }
        for (component, (_, adapter)) in self.adapters(path, &system).await? {
            let mut controllers = one_or_many(&adapter["Controllers"]).iter();
            versions.push((component, controllers.find_map(|chip| version(&chip["FirmwarePackageVersion"]))));
        }
        Ok(versions.into_iter().filter_map(|(component, version)| Some((component, version?))).collect())
    }

    pub(super) async fn flash(&self, system: &str, component: &str, url: &str) -> Result<Option<String>> {
        let (action, target, alone) = self.plan_flash(system, component).await.map_err(nothing_begun)?;
        // The target keeps an image from a part that it was not meant for.
        let mut parameters = json!({ "ImageURI": url, "Targets": [target] });
        loop {
            let error = match self.begin(Method::POST, &action, Some(&parameters), &[]).await {
                // Without a task, nothing would hold a restart off while the image is written.
                Ok(reply) => return self.task_in(&reply).await.map(Some).ok_or_else(|| named_no_task("the update")),
                Err(error) if error.is_refusal() => error,
                Err(error) => return Err(error),
            };
            if error.mentions(&["TransferProtocol"]) && parameters.get("TransferProtocol").is_none() {
                parameters["TransferProtocol"] = url.split(':').next().unwrap_or_default().to_ascii_uppercase().into();
            } else if alone && error.mentions(&["Targets"]) && parameters.get("Targets").is_some() {
                parameters.as_object_mut().map(|parameters| parameters.remove("Targets"));
            } else {
                return Err(error);
            }
        }
    }

    /// The action, what it is aimed at, and whether there is no other server that an aimless update could hit.
    async fn plan_flash(&self, path: &str, component: &str) -> Result<(String, String, bool)> {
        let service = self.feature(&self.checked_root().await?["UpdateService"]).await?;
        let service = service.map(|service| service.body).unwrap_or_default();
        let action = uri(&service["Actions"]["#UpdateService.SimpleUpdate"]["target"]);
        let action = action.ok_or_else(|| lacks("firmware updates from a URL (SimpleUpdate)"))?;
        let system = self.get(path).await?.body;
        let target = match component {
            "bios" => Some(link(&system["Bios"]).unwrap_or(path).to_owned()),
            "bmc" => self.own_manager(&system).await?.map(|(link, _)| link),
            _ => self.adapters(path, &system).await?.remove(component).map(|(link, _)| link),
        };
        let target = target.ok_or_else(|| Error::Unable(format!("has no component {}", text::line(component, 100))))?;
        Ok((action.to_owned(), target, self.has_the_bmc_to_itself(path, &system).await))
    }

    /// A blade is also managed by its enclosure.
    async fn own_manager(&self, system: &Value) -> Result<Option<Part>> {
        let mut all = self.all_at(managers(system).into_iter().map(str::to_owned).collect()).await?;
        all.retain(|(_, manager)| manager["ManagerType"] != "EnclosureManager");
        all.sort_by_key(|(_, manager)| manager["ManagerType"] != "BMC");
        Ok(all.into_iter().next())
    }

    /// By their names as components.
    async fn adapters(&self, path: &str, system: &Value) -> Result<BTreeMap<String, Part>> {
        let mut gaps = Gaps::new();
        let chassis = match &system["Links"]["Chassis"] {
            Value::Null => self.every_own_chassis(path, system, &mut gaps).await?,
            _ => self.own_chassis(path, system, &mut gaps).await,
        };
        if let Some(error) = gaps.values().next().cloned().or((!gaps.dead_links.is_empty()).then(dead_link)) {
            return Err(error);
        }
        let mut adapters = BTreeMap::new();
        for chassis in &chassis {
            for (link, adapter) in self.all_in(&chassis["NetworkAdapters"]).await? {
                let id = text::line(adapter["Id"].as_str().unwrap_or(last_segment(&link)), 128);
                adapters.entry(format!("nic:{id}")).or_insert((link, adapter));
            }
        }
        Ok(adapters)
    }
}

fn version(value: &Value) -> Option<String> {
    Some(string(value)).filter(|version| !UNKNOWN.contains(&version.to_lowercase().as_str()))
}
