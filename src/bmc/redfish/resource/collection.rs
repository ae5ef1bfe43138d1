//! Collections: their pages, their members, and the members that cannot be had.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    ops::{Deref, DerefMut},
};

use futures::future::join_all;
use serde_json::Value;

use crate::{
    bmc::redfish::{
        Error, Redfish, Result,
        reply::{Reply, link, number, one_or_many, uri},
        transport::MAX_REPLY_MIB,
    },
    identity::comparable_path,
};

const MAX_PAGES: usize = 1000;
const MAX_LISTED: usize = 16_384;
const MAX_LISTED_MIB: usize = 16;
/// For collections whose every member is fetched.
const MAX_FETCHED: usize = 512;
/// One less than a BMC is ever sent, so that an inventory does not hold up a power poll.
const FETCHED_AT_ONCE: usize = 3;

/// A resource with its link.
pub type Part = (String, Value);

/// For each kind of part, the first reason why some are missing.
#[derive(Default)]
pub struct Gaps {
    reasons: BTreeMap<&'static str, Error>,
    /// The kinds of which something is linked to and not there. Some BMCs always have such links, so they are no reason.
    pub dead_links: BTreeSet<&'static str>,
}

impl Gaps {
    pub fn new() -> Self {
        Self::default()
    }
}

impl Deref for Gaps {
    type Target = BTreeMap<&'static str, Error>;

    fn deref(&self) -> &Self::Target {
        &self.reasons
    }
}

impl DerefMut for Gaps {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.reasons
    }
}

/// What the BMC refuses to tell is left out. What it fails to tell is an error, and is asked again.
#[derive(Default)]
pub struct Parts {
    pub found: Vec<Part>,
    pub refused: Option<Error>,
    pub dead_links: bool,
}

impl Parts {
    pub fn noting(self, kind: &'static str, gaps: &mut Gaps) -> Vec<Part> {
        if let Some(error) = self.refused {
            gaps.entry(kind).or_insert(error);
        }
        gaps.dead_links.extend(self.dead_links.then_some(kind));
        self.found
    }

    /// Without the empty sockets and bays.
    pub fn present(self, kind: &'static str, gaps: &mut Gaps) -> Vec<Part> {
        let mut parts = self.noting(kind, gaps);
        parts.retain(|(_, part)| part["Status"]["State"] != "Absent");
        parts
    }

    fn miss(&mut self, error: Error) -> Result<()> {
        if error.is_absent() {
            self.dead_links = true;
            return Ok(());
        }
        self.refuse(error)
    }

    fn refuse(&mut self, error: Error) -> Result<()> {
        if !error.is_refusal() && !matches!(error, Error::Malformed(_)) {
            return Err(error);
        }
        self.refused.get_or_insert(error);
        Ok(())
    }
}

impl Redfish {
    /// The links to a collection's members, over all its pages, each once.
    pub async fn members(&self, collection: &Value) -> Result<Vec<String>> {
        let Some(link) = target(collection) else { return Ok(Vec::new()) };
        let first = match self.get(link).await {
            Err(error) if error.is_absent() => return Ok(Vec::new()),
            first => first?,
        };
        match self.pages(first).await? {
            (members, None) => Ok(members.into_iter().map(|(link, _)| link).collect()),
            (_, Some(error)) => Err(error),
        }
    }

    /// As many of a collection's members as can be had, in one request where `$expand` works.
    pub async fn parts(&self, collection: &Value) -> Result<Parts> {
        let mut parts = Parts::default();
        let Some(link) = target(collection) else { return Ok(parts) };
        let first = match self.first_page(link).await {
            Ok(first) => first,
            Err(error) => return parts.miss(error).map(|()| parts),
        };
        let (members, cut_short) = self.pages(first).await?;
        if let Some(error) = cut_short {
            parts.refuse(error)?;
        }
        if members.len() > MAX_FETCHED {
            return Err(too_many());
        }
        let mut wanted = Vec::new();
        for (link, inline) in members {
            let body = self.vouched_for(&link, inline).await;
            wanted.push((link, body));
        }
        self.fetch_the_rest(parts, wanted).await
    }

    pub async fn parts_at(&self, links: Vec<String>) -> Result<Parts> {
        if links.len() > MAX_FETCHED {
            return Err(too_many());
        }
        let wanted = links.into_iter().map(|link| (link, None)).collect();
        self.fetch_the_rest(Parts::default(), wanted).await
    }

    async fn fetch_the_rest(&self, mut parts: Parts, mut wanted: Vec<(String, Option<Value>)>) -> Result<Parts> {
        let lacking: Vec<usize> = (0..wanted.len()).filter(|index| wanted[*index].1.is_none()).collect();
        let mut budget = MAX_REPLY_MIB << 20;
        // A batch is always awaited whole: a request dropped as it logs in would leak a session.
        for batch in lacking.chunks(FETCHED_AT_ONCE) {
            let requests: Vec<_> = batch.iter().map(|index| self.get(&wanted[*index].0)).collect();
            let replies = join_all(requests).await;
            for (index, reply) in batch.iter().zip(replies) {
                match reply {
                    Ok(reply) => {
                        budget = budget.checked_sub(reply.size).ok_or_else(too_many)?;
                        wanted[*index].1 = Some(reply.body);
                    }
                    Err(error) => parts.miss(error)?,
                }
            }
        }
        parts.found = wanted.into_iter().filter_map(|(link, body)| Some((link, body?))).collect();
        Ok(parts)
    }

    /// The members as the pages show them, and the failure of a page that would have shown more.
    async fn pages(&self, mut page: Reply) -> Result<(Vec<Part>, Option<Error>)> {
        let (mut members, mut seen, mut visited, mut size) = (Vec::new(), HashSet::new(), HashSet::new(), 0);
        let count = number(&page.body["Members@odata.count"]);
        loop {
            let listed = match page.body.get_mut("Members").map(Value::take) {
                Some(Value::Array(many)) => many,
                one => Vec::from_iter(one),
            };
            for member in listed {
                let link = target(&member).filter(|link| seen.insert(comparable_path(link))).map(str::to_owned);
                members.extend(link.map(|link| (link, member)));
            }
            size += page.size;
            if members.len() > MAX_LISTED || visited.len() >= MAX_PAGES || size > MAX_LISTED_MIB << 20 {
                return Err(Error::TooMuch(format!(
                    "a collection of over {MAX_LISTED} members, {MAX_PAGES} pages or {MAX_LISTED_MIB} MiB"
                )));
            }
            let next = uri(&page.body["Members@odata.nextLink"]).or(uri(&page.body["@odata.nextLink"]));
            let Some(next) = next.map(str::to_owned).filter(|next| visited.insert(next.clone())) else {
                return Ok((members, None));
            };
            page = match self.get(&next).await {
                Ok(page) => page,
                // AMI's first page may hold every member and still link to a second.
                Err(error) if error.is_refusal() && count.is_some_and(|count| members.len() as f64 >= count) => {
                    return Ok((members, None));
                }
                Err(error) => return Ok((members, Some(error))),
            };
        }
    }
}

/// A link, which some BMCs write as a bare path.
pub(super) fn target(value: &Value) -> Option<&str> {
    link(value).or(uri(value).filter(|path| path.starts_with("/redfish/")))
}

/// Where one link or a list of them leads, each once.
pub fn targets(links: &Value) -> Vec<String> {
    let mut seen = HashSet::new();
    let links = one_or_many(links).iter().filter_map(target);
    links.filter(|link| seen.insert(comparable_path(link))).map(str::to_owned).collect()
}

fn too_many() -> Error {
    Error::TooMuch(format!("over {MAX_FETCHED} parts of one kind, or over {MAX_REPLY_MIB} MiB of them"))
}
