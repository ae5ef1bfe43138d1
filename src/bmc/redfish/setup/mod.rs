//! BIOS settings, secure boot, firmware, volumes and events.

mod bios;
mod events;
mod firmware;
mod registry;
mod secure_boot;
mod start;
mod tasks;
mod volumes;

use std::collections::BTreeMap;

use async_trait::async_trait;
use secrecy::SecretString;
use serde_json::Value;

use super::{
    Error, Redfish, Result, bounded,
    reply::link,
    resource::{Part, Parts},
    write::Resource,
};
use crate::{
    bmc::Setup,
    lifecycle::{
        BmcFailure,
        setup::{Bios, Change, RaidController, SecureBoot, SettingRule, TaskState, Versions},
    },
};

type Explained<T> = std::result::Result<T, BmcFailure>;

#[async_trait]
impl Setup for Redfish {
    async fn bios(&self, system: &str) -> Explained<Option<Bios>> {
        self.operate(bounded(self.read_bios(system))).await
    }

    async fn bios_rules(&self, system: &str) -> Explained<BTreeMap<String, SettingRule>> {
        self.operate(bounded(self.read_rules(system))).await
    }

    async fn versions(&self, system: &str) -> Explained<Versions> {
        self.operate(bounded(self.read_versions(system))).await
    }

    async fn secure_boot(&self, system: &str) -> Explained<Option<SecureBoot>> {
        self.operate(bounded(self.read_secure_boot(system))).await
    }

    async fn raid(&self, system: &str) -> Explained<Vec<RaidController>> {
        self.operate(bounded(self.read_raid(system))).await
    }

    async fn start(&self, system: &str, change: &Change) -> Explained<Option<String>> {
        self.operate(async {
            match change {
                Change::Settings(wanted) => self.set_bios(system, wanted).await,
                Change::SecureBoot(on) => self.set_secure_boot(system, *on).await,
                Change::Flash { component, url } => self.flash(system, component, url).await,
                Change::DeleteVolume { link } => self.delete_volume(system, link).await,
                Change::CreateVolume { controller, name, level, drives, bytes } => {
                    self.create_volume(system, controller, volumes::Wanted { name, level, drives, bytes: *bytes }).await
                }
            }
        })
        .await
    }

    async fn task(&self, link: &str) -> Explained<TaskState> {
        self.operate(self.read_task(link)).await
    }

    async fn open_tasks(&self) -> Explained<Vec<String>> {
        self.operate(bounded(self.read_open_tasks())).await
    }

    async fn attach(&self, system: &str, url: &str) -> Explained<()> {
        self.operate(self.attach_data(system, url)).await
    }

    async fn detach(&self, system: &str, url: &str) -> Explained<()> {
        self.operate(self.detach_data(system, url)).await
    }

    async fn subscription(&self, destination: &str, context: &str) -> Explained<Option<String>> {
        self.operate(bounded(self.find_subscription(destination, context))).await
    }

    async fn subscribe(
        &self,
        destination: &str,
        context: &str,
        headers: &BTreeMap<String, SecretString>,
    ) -> Explained<String> {
        self.operate(self.add_subscription(destination, context, headers)).await
    }

    async fn unsubscribe(&self, id: &str) -> Explained<()> {
        self.operate(self.remove_subscription(id)).await
    }
}

impl Redfish {
    /// `None` where the BMC lacks the feature, or the licence for it.
    async fn feature(&self, reference: &Value) -> Result<Option<Resource>> {
        let Some(path) = link(reference) else { return Ok(None) };
        match self.resource(path).await {
            Err(error) if error.is_absent() || error.wants_a_licence() => Ok(None),
            result => result.map(Some),
        }
    }

    /// Every member of a collection that is not an empty socket or bay, or an error.
    async fn all_in(&self, collection: &Value) -> Result<Vec<Part>> {
        match self.members(collection).await {
            Err(error) if error.wants_a_licence() => Ok(Vec::new()),
            links => self.all_at(links?).await,
        }
    }

    async fn all_at(&self, links: Vec<String>) -> Result<Vec<Part>> {
        match self.parts_at(links).await? {
            Parts { refused: Some(error), .. } => Err(error),
            Parts { dead_links: true, .. } => Err(dead_link()),
            Parts { mut found, .. } => {
                found.retain(|(_, part)| part["Status"]["State"] != "Absent");
                Ok(found)
            }
        }
    }
}

fn dead_link() -> Error {
    Error::Unable("lists a part that it then does not show; if that lasts, restart the BMC".into())
}

fn lacks(what: &str) -> Error {
    Error::Unable(format!("does not offer {what}; check its licence and firmware"))
}

/// BMCs differ on the final slash.
fn last_segment(link: &str) -> &str {
    link.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}
