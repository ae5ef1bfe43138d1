//! The chassis that hold one system and no other server. What a shared one holds may be a neighbour's.

use serde_json::Value;

use crate::{
    bmc::redfish::{
        Redfish, Result,
        resource::{Gaps, targets},
    },
    identity::comparable_path,
};

const MAX_LINKED: usize = 8;

impl Redfish {
    /// Those that the system links to. They only add to what it says, so their failure is a gap and no error.
    pub async fn own_chassis(&self, path: &str, system: &Value, gaps: &mut Gaps) -> Vec<Value> {
        let mut links = targets(&system["Links"]["Chassis"]);
        links.truncate(MAX_LINKED);
        let mut chassis: Vec<Value> = match self.parts_at(links).await {
            Ok(parts) => parts.noting("Chassis", gaps).into_iter().map(|(_, chassis)| chassis).collect(),
            Err(error) => {
                gaps.insert("Chassis", error);
                return Vec::new();
            }
        };
        if !chassis.iter().all(|chassis| holds_only(chassis, path)) && !self.has_the_bmc_to_itself(path, system).await {
            chassis.retain(|chassis| holds_only(chassis, path));
        }
        chassis
    }

    /// Also those that it does not link to. There may be dozens, so this is a last resort.
    pub async fn every_own_chassis(&self, path: &str, system: &Value, gaps: &mut Gaps) -> Result<Vec<Value>> {
        let root = self.checked_root().await?;
        if root["Chassis"].is_null() || !self.has_the_bmc_to_itself(path, system).await {
            return Ok(Vec::new());
        }
        let all = self.parts(&root["Chassis"]).await?.present("Chassis", gaps);
        Ok(all.into_iter().map(|(_, chassis)| chassis).collect())
    }

    pub async fn has_the_bmc_to_itself(&self, path: &str, system: &Value) -> bool {
        let Ok(systems) = self.systems().await else { return false };
        self.is_the_only_server(path, system, &systems).await
    }
}

fn holds_only(chassis: &Value, system: &str) -> bool {
    matches!(&targets(&chassis["Links"]["ComputerSystems"])[..], [only] if comparable_path(only) == comparable_path(system))
}
