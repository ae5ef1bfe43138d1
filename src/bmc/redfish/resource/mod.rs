//! Reading Redfish resources. Unlike a write, a read is repeated when it fails.

mod collection;
mod expand;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

pub use collection::{Gaps, Part, Parts, targets};
use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;

use super::{
    Error, Redfish, Result,
    reply::Reply,
    session::{ROOT, check_root},
    system::Acquaintances,
    transport::{Request, TIMEOUT},
};
use crate::text;

const READ_RETRIES: usize = 2;

/// What reading has shown of one BMC.
#[derive(Default)]
pub struct Learned {
    expansion: Mutex<expand::Expansion>,
    machines: Mutex<Acquaintances>,
}

impl Learned {
    fn expansion(&self) -> MutexGuard<'_, expand::Expansion> {
        self.expansion.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn machines(&self) -> MutexGuard<'_, Acquaintances> {
        self.machines.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Redfish {
    pub(super) async fn get(&self, link: &str) -> Result<Reply> {
        let reply = self.get_with_retries(link).await?;
        let reply = self.await_task(reply, TIMEOUT).await?.ok_or(Error::Silent(TIMEOUT))?;
        if !reply.is_success() {
            return Err(self.session.refusal(&reply, "GET", link));
        }
        if reply.body.is_object() { Ok(reply) } else { Err(Error::Malformed(text::line(link, 200))) }
    }

    /// `None` where there is no link, or it is dead.
    pub(super) async fn get_optional(&self, link: Option<&str>) -> Result<Option<Value>> {
        let Some(link) = link else { return Ok(None) };
        match self.get(link).await {
            Ok(reply) => Ok(Some(reply.body)),
            Err(error) if error.is_absent() => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) async fn checked_root(&self) -> Result<Value> {
        let root = self.get(ROOT).await.map_err(|error| match error {
            Error::Malformed(_) => Error::NotRedfish("is not JSON".into()),
            other => other,
        })?;
        check_root(&root)?;
        self.session.reading.expansion().note_offer(&root.body);
        Ok(root.body)
    }

    pub(super) async fn get_with_retries(&self, link: &str) -> Result<Reply> {
        let mut retries = 0..READ_RETRIES;
        loop {
            let result = self.session.send(&Request::new(Method::GET, link, None), &self.credentials).await;
            let pause = match &result {
                Ok(reply) if matches!(reply.status, 429 | 500 | 502..=504) => reply.pause(),
                // Most often a kept connection that the BMC had closed.
                Err(Error::Connection(_)) => Duration::ZERO,
                _ => return result,
            };
            if retries.next().is_none() {
                return result;
            }
            sleep(pause).await;
        }
    }
}
