//! RAID controllers, and making and deleting their volumes.

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    lacks,
    start::{named_no_task, nothing_begun},
};
use crate::{
    bmc::redfish::{
        Error, Redfish, Result,
        reply::{Reply, link, lists, one_or_many, string},
        resource::{Part, targets},
    },
    identity::comparable_path,
    lifecycle::setup::{RaidController, RaidDrive, RaidVolume},
    text,
};

const APPLY_TIME: &str = "@Redfish.OperationApplyTime";
/// Levels by their names before there was `RAIDType`. Those that share a name with another cannot be asked for.
const VOLUME_TYPES: [(&str, &str); 5] = [
    ("0", "NonRedundant"),
    ("1", "Mirrored"),
    ("5", "StripedWithParity"),
    ("1+0", "SpannedMirrors"),
    ("5+0", "SpannedStripesWithParity"),
];

pub struct Wanted<'a> {
    pub name: &'a str,
    pub level: &'a str,
    pub drives: &'a [String],
    pub bytes: Option<u64>,
}

impl Redfish {
    pub(super) async fn read_raid(&self, system: &str) -> Result<Vec<RaidController>> {
        let mut controllers = Vec::new();
        for (link, storage) in self.storage_with_volumes(system).await? {
            let mut chips = one_or_many(&storage["StorageControllers"]).to_vec();
            if levels(&chips).is_none() {
                chips.extend(self.all_in(&storage["Controllers"]).await?.into_iter().map(|(_, chip)| chip));
            }
            let drives: Vec<_> = self.all_at(targets(&storage["Drives"])).await?.into_iter().map(drive).collect();
            let volumes = self.all_in(&storage["Volumes"]).await?;
            let volumes: Vec<_> = volumes.into_iter().filter_map(|part| volume(part, &drives)).collect();
            // Plain SATA ports and NVMe slots have a collection of volumes too.
            let levels = levels(&chips);
            if !volumes.is_empty() || levels.as_ref().map_or(!chips.is_empty(), |levels| !levels.is_empty()) {
                controllers.push(RaidController { id: string(&storage["Id"]), link, levels, drives, volumes });
            }
        }
        Ok(controllers)
    }

    /// `controller` is a link or an id.
    pub(super) async fn create_volume(
        &self,
        system: &str,
        controller: &str,
        wanted: Wanted<'_>,
    ) -> Result<Option<String>> {
        let all = self.storage_with_volumes(system).await.map_err(nothing_begun)?;
        let storage = all.iter().find(|(link, storage)| link == controller || string(&storage["Id"]) == controller);
        let collection = storage.and_then(|(_, storage)| link(&storage["Volumes"]));
        let collection = collection.ok_or_else(|| lacks(&format!("RAID on {}", text::line(controller, 200))))?;
        let mut common = self.timing(collection).await.map_err(nothing_begun)?;
        if !wanted.name.is_empty() {
            common["Name"] = wanted.name.into();
        }
        if let Some(bytes) = wanted.bytes {
            common["CapacityBytes"] = bytes.into();
        }
        let drives: Value = wanted.drives.iter().map(|drive| json!({ "@odata.id": drive })).collect();
        let mut body = common.clone();
        body["RAIDType"] = format!("RAID{}", wanted.level.replace('+', "")).into();
        body["Links"] = json!({ "Drives": drives });
        let mut result = self.begin(Method::POST, collection, Some(&body), &[]).await;

        let is_too_new = |error: &Error| {
            error.is_refusal()
                && (error.mentions(&["VolumeType"])
                    || (error.mentions(&["PropertyUnknown"]) && error.mentions(&["RAIDType", "Links"])))
        };
        if result.as_ref().is_err_and(is_too_new)
            && let Some((_, kind)) = VOLUME_TYPES.iter().find(|(level, _)| *level == wanted.level)
        {
            (common["VolumeType"], common["Drives"]) = ((*kind).into(), drives);
            result = self.begin(Method::POST, collection, Some(&common), &[]).await;
        }
        self.volume_task(&result?).await
    }

    pub(super) async fn delete_volume(&self, system: &str, volume: &str) -> Result<Option<String>> {
        let Some(body) = self.plan_deletion(system, volume).await.map_err(nothing_begun)? else { return Ok(None) };
        let body = Some(&body).filter(|body| body.get(APPLY_TIME).is_some());
        let reply = match self.begin(Method::DELETE, volume, body, &[]).await {
            // A newer PERC lists apply times, and takes none here.
            Err(error) if body.is_some() && error.is_refusal() => self.begin(Method::DELETE, volume, None, &[]).await,
            result => result,
        };
        self.volume_task(&reply?).await
    }

    /// `None` if this system has no such volume, so that a stale link deletes nothing of a neighbour's.
    async fn plan_deletion(&self, system: &str, volume: &str) -> Result<Option<Value>> {
        for (_, storage) in self.storage_with_volumes(system).await? {
            let members = self.members(&storage["Volumes"]).await?;
            if let Some(collection) = link(&storage["Volumes"])
                && members.iter().any(|member| comparable_path(member) == comparable_path(volume))
            {
                return self.timing(collection).await.map(Some);
            }
        }
        Ok(None)
    }

    /// A request's body with an apply time, where the controller cannot act at once.
    async fn timing(&self, collection: &str) -> Result<Value> {
        let collection = self.get(collection).await?.body;
        let times = &collection["@Redfish.OperationApplyTimeSupport"]["SupportedValues"];
        let must_wait = lists(times, "OnReset") && !lists(times, "Immediate");
        Ok(if must_wait { json!({ APPLY_TIME: "OnReset" }) } else { json!({}) })
    }

    async fn volume_task(&self, reply: &Reply) -> Result<Option<String>> {
        match self.task_in(reply).await {
            None if reply.status == 202 => Err(named_no_task("the change of a volume")),
            task => Ok(task),
        }
    }

    async fn storage_with_volumes(&self, system: &str) -> Result<Vec<Part>> {
        let mut all = self.all_in(&self.get(system).await?.body["Storage"]).await?;
        all.retain(|(_, storage)| link(&storage["Volumes"]).is_some());
        Ok(all)
    }
}

fn levels(chips: &[Value]) -> Option<Vec<String>> {
    let listed = chips.iter().find_map(|chip| chip["SupportedRAIDTypes"].as_array())?;
    Some(listed.iter().filter_map(level).collect())
}

fn level(raid_type: &Value) -> Option<String> {
    Some(match string(raid_type).strip_prefix("RAID")? {
        "10" => "1+0".into(),
        "50" => "5+0".into(),
        "60" => "6+0".into(),
        other => other.into(),
    })
}

fn drive((link, drive): Part) -> RaidDrive {
    let rotational = match drive["MediaType"].as_str() {
        Some("HDD" | "SMR") => Some(true),
        Some("SSD") => Some(false),
        _ => None,
    };
    RaidDrive { id: string(&drive["Id"]), link, bytes: drive["CapacityBytes"].as_u64().unwrap_or(0), rotational }
}

/// `None` for one with no level, which stands for a plain drive.
fn volume((link, volume): Part, known: &[RaidDrive]) -> Option<RaidVolume> {
    if volume["VolumeType"] == "RawDevice" || volume["RAIDType"] == "None" {
        return None;
    }
    let by_type = || VOLUME_TYPES.iter().find(|(_, kind)| volume["VolumeType"] == *kind).map(|known| known.0.into());
    let as_listed = |link: String| {
        let same = known.iter().find(|drive| comparable_path(&drive.link) == comparable_path(&link));
        same.map_or(link, |drive| drive.link.clone())
    };
    Some(RaidVolume {
        link,
        name: string(&volume["Name"]),
        level: level(&volume["RAIDType"]).or_else(by_type)?,
        bytes: volume["CapacityBytes"].as_u64().unwrap_or(0),
        drives: targets(&volume["Links"]["Drives"]).into_iter().map(as_listed).collect(),
        wwn: one_or_many(&volume["Identifiers"]).iter().find_map(wwn),
    })
}

/// As Linux spells it. An iLO calls its NAA name a UUID, which the vendor's number in it gives away.
fn wwn(identifier: &Value) -> Option<String> {
    let name = string(&identifier["DurableName"]).to_lowercase().replace(['-', ':'], "");
    let digits = name.trim_start_matches("0x");
    let is_naa = identifier["DurableNameFormat"] == "NAA" || digits.starts_with("600508b1");
    let is_hex = matches!(digits.len(), 16 | 32) && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    (is_naa && is_hex).then(|| format!("0x{digits}"))
}

#[cfg(test)]
mod fuzz {
    use super::*;
    use crate::fuzz;

    #[test]
    fn volumes() {
        let sample = json!({
            "Name": "a", "RAIDType": "RAID10", "Links": { "Drives": [{ "@odata.id": "/redfish/v1/Drives/0" }] },
            "Identifiers": [{ "DurableName": "600508B1-001C-0000-0000-000000000001" }],
        });
        fuzz::json(&[sample], |input| {
            let RaidVolume { name, level, drives, wwn, .. } = volume((String::new(), input.clone()), &[])?;
            fuzz::assert_all_fit(&json!([name, level, drives, wwn]), 512);
            Some(())
        });
    }
}
