//! Reading Redfish resources: retries and paging.

use std::{collections::HashSet, time::Duration};

use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;

use super::{
    Error, Redfish, Result,
    reply::{Reply, link, one_or_many, uri},
    transport::{MAX_REPLY_MIB, Request, TIMEOUT},
};
use crate::{identity::comparable_path, text};

const READ_RETRIES: usize = 2;
const MAX_PAGES: usize = 1000;
const MAX_LISTED: usize = 16_384;
/// For collections whose every member is fetched.
const MAX_FETCHED: usize = 512;

/// What reading has shown of one BMC.
#[derive(Default)]
pub struct Learned {}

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

    /// The links to a collection's members, over all its pages, each once.
    pub(super) async fn members(&self, collection: &Value) -> Result<Vec<String>> {
        let (mut members, mut seen, mut pages) = (Vec::new(), HashSet::new(), HashSet::new());
        let mut page = self.get_optional(link(collection)).await?;
        while let Some(body) = page.take() {
            let links = one_or_many(&body["Members"]).iter().filter_map(link);
            members.extend(links.filter(|link| seen.insert(comparable_path(link))).map(str::to_owned));
            if members.len() > MAX_LISTED || pages.len() >= MAX_PAGES {
                return Err(Error::TooMuch(format!("a collection of over {MAX_LISTED} members or {MAX_PAGES} pages")));
            }
            if let Some(next) = uri(&body["Members@odata.nextLink"]).filter(|next| pages.insert(next.to_string())) {
                page = Some(self.get(next).await?.body);
            }
        }
        Ok(members)
    }

    /// Each linked resource with its link. Dead links are skipped.
    pub(super) async fn get_each(&self, links: Vec<String>) -> Result<Vec<(String, Value)>> {
        self.get_each_but(links, Error::is_absent).await
    }

    pub(super) async fn get_each_but(
        &self,
        links: Vec<String>,
        mut skip: impl FnMut(&Error) -> bool,
    ) -> Result<Vec<(String, Value)>> {
        let too_much =
            || Error::TooMuch(format!("over {MAX_FETCHED} parts of one kind, or over {MAX_REPLY_MIB} MiB of them"));
        if links.len() > MAX_FETCHED {
            return Err(too_much());
        }
        let (mut resources, mut budget) = (Vec::new(), MAX_REPLY_MIB << 20);
        for link in links {
            match self.get(&link).await {
                Ok(reply) => {
                    budget = budget.checked_sub(reply.size).ok_or_else(too_much)?;
                    resources.push((link, reply.body));
                }
                Err(error) if skip(&error) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(resources)
    }

    pub(super) async fn get_members(&self, collection: &Value) -> Result<Vec<(String, Value)>> {
        self.get_each(self.members(collection).await?).await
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
