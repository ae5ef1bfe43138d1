//! `$expand`, which brings a collection's members along with it. It only ever saves requests: a BMC that offers it may
//! refuse it or leave properties out, so it is believed only as far as it has been checked.

use std::{
    collections::{BTreeSet, HashSet},
    hash::{BuildHasher, RandomState},
};

use serde_json::Value;

use super::collection::target;
use crate::bmc::redfish::{
    Error, Redfish, Result,
    reply::{Reply, number},
};

const MAX_SHAPES: usize = 256;
const SHAPE_DEPTH: usize = 3;

/// The paths of the standard properties. Null ones count, or a member that has one would vouch for its loss in the rest.
type Shape = BTreeSet<String>;

#[derive(Default)]
pub enum Expansion {
    #[default]
    Unknown,
    Unusable,
    Offered {
        query: &'static str,
        /// Hashes of the shapes that have proved to be a member's whole.
        proved: HashSet<u64>,
        hasher: RandomState,
    },
}

impl Expansion {
    pub fn note_offer(&mut self, root: &Value) {
        if !matches!(self, Self::Unknown) {
            return;
        }
        let offers = |feature: &str| root["ProtocolFeaturesSupported"]["ExpandQuery"][feature] == true;
        // AMI's is known to leave properties out.
        let ami = root["Vendor"] == "AMI" || root["Oem"]["Ami"].is_object();
        let query = match (offers("NoLinks"), offers("ExpandAll"), offers("Levels")) {
            _ if ami => None,
            (true, _, true) => Some("$expand=.($levels=1)"),
            (true, _, false) => Some("$expand=."),
            (false, true, true) => Some("$expand=*($levels=1)"),
            (false, true, false) => Some("$expand=*"),
            (false, false, _) => None,
        };
        *self = match query {
            Some(query) => Self::Offered { query, proved: HashSet::new(), hasher: RandomState::new() },
            None => Self::Unusable,
        };
    }

    fn query(&self) -> Option<&'static str> {
        match self {
            Self::Offered { query, .. } => Some(query),
            _ => None,
        }
    }

    /// `None` if nothing that comes expanded is believed.
    fn has_proved(&self, shape: &Shape) -> Option<bool> {
        match self {
            Self::Offered { proved, hasher, .. } => Some(proved.contains(&hasher.hash_one(shape))),
            _ => None,
        }
    }

    fn compare(&mut self, expanded: &Shape, whole: &Shape) {
        match self {
            _ if !whole.is_subset(expanded) => *self = Self::Unusable,
            Self::Offered { proved, hasher, .. } if proved.len() < MAX_SHAPES => {
                proved.insert(hasher.hash_one(expanded));
            }
            _ => {}
        }
    }
}

impl Redfish {
    pub(super) async fn first_page(&self, link: &str) -> Result<Reply> {
        let unknown = matches!(*self.session.reading.expansion(), Expansion::Unknown);
        if unknown {
            // If the BMC is failing, the collection will say so.
            let _ = self.checked_root().await;
        }
        let query = self.session.reading.expansion().query();
        let Some(query) = query.filter(|_| !link.contains(['?', '#'])) else { return self.get(link).await };
        let merely_busy = match self.get(&format!("{link}?{query}")).await {
            Ok(page) if lists_its_members(&page.body) => return Ok(page),
            Ok(_) => false,
            Err(error) => matches!(error, Error::Status { status: 429 | 503, .. } | Error::Connection(_)),
        };
        let page = self.get(link).await?;
        if !merely_busy && lists_its_members(&page.body) {
            *self.session.reading.expansion() = Expansion::Unusable;
        }
        Ok(page)
    }

    /// A member's body, or `None` if it has yet to be fetched. The first member of each shape is fetched to compare.
    pub(super) async fn vouched_for(&self, link: &str, inline: Value) -> Option<Value> {
        let expanded = Some(shape(&inline)).filter(|shape| !shape.is_empty())?;
        let proved = self.session.reading.expansion().has_proved(&expanded)?;
        if proved {
            return Some(inline);
        }
        let whole = self.get(link).await.ok()?.body;
        self.session.reading.expansion().compare(&expanded, &shape(&whole));
        Some(whole)
    }
}

fn lists_its_members(page: &Value) -> bool {
    page["Members"].as_array().is_some_and(|members| {
        let too_few = number(&page["Members@odata.count"]).is_some_and(|count| (members.len() as f64) < count);
        members.iter().all(|member| target(member).is_some())
            && (!too_few || page["Members@odata.nextLink"].is_string())
    })
}

fn shape(resource: &Value) -> Shape {
    let mut shape = Shape::new();
    let mut pending = vec![(String::new(), resource, 1)];
    while let Some((path, value, depth)) = pending.pop() {
        for (name, value) in value.as_object().into_iter().flatten() {
            if name == "Oem" || name.contains('@') {
                continue;
            }
            // Cut short, as every path under it repeats it.
            let path = format!("{path}/{name:.64}");
            shape.insert(path.clone());
            pending.extend((depth < SHAPE_DEPTH).then_some((path, value, depth + 1)));
        }
    }
    shape
}
