//! BIOS settings, firmware, RAID, a second CD and events, which only Redfish has.

use std::collections::BTreeMap;

use async_trait::async_trait;
use secrecy::SecretString;

use crate::lifecycle::{
    BmcFailure,
    setup::{Bios, Change, RaidController, SecureBoot, SettingRule, TaskState, Versions},
};

type Result<T> = std::result::Result<T, BmcFailure>;

/// A reading is whole or an error, never a part. `None` and empty mean that the BMC does not offer the thing.
#[async_trait]
pub trait Setup: Send + Sync {
    async fn bios(&self, system: &str) -> Result<Option<Bios>>;
    async fn bios_rules(&self, system: &str) -> Result<BTreeMap<String, SettingRule>>;
    async fn versions(&self, system: &str) -> Result<Versions>;
    async fn secure_boot(&self, system: &str) -> Result<Option<SecureBoot>>;
    async fn raid(&self, system: &str) -> Result<Vec<RaidController>>;

    /// Gives the link of the task, if there is one, and does not wait for it. With `Cause::Refused` nothing has begun;
    /// after any other failure something may have.
    async fn start(&self, system: &str, change: &Change) -> Result<Option<String>>;
    async fn task(&self, link: &str) -> Result<TaskState>;
    /// The links of the BMC's tasks that have not ended, for a start whose answer was lost.
    async fn open_tasks(&self) -> Result<Vec<String>>;

    /// Beside a CD that the server boots from, which is left alone. Nothing happens if it is there already.
    async fn attach(&self, system: &str, url: &str) -> Result<()>;
    /// Only that image. Nothing happens if it is not there.
    async fn detach(&self, system: &str, url: &str) -> Result<()>;

    /// The id of the one with this destination and context.
    async fn subscription(&self, destination: &str, context: &str) -> Result<Option<String>>;
    /// Gives the id. One with the same destination and context is taken over.
    async fn subscribe(
        &self,
        destination: &str,
        context: &str,
        headers: &BTreeMap<String, SecretString>,
    ) -> Result<String>;
    /// Nothing happens if there is none.
    async fn unsubscribe(&self, id: &str) -> Result<()>;
}
