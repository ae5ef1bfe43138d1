//! The ConfigMap that holds a host's baseline, which is too large for an object that is watched and often rewritten.

use k8s_openapi::{api::core::v1::ConfigMap, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Api, Client, Resource, ResourceExt, api::PostParams};
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    api::{BareMetalHost, name_rules::MAX_NAME_BYTES, names::BASELINE_LABEL},
    gate,
    identity::{ObjectName, Uid},
    kubernetes::{ApiError, call},
    lifecycle::baseline::{ACCEPT, Baseline, Order, Unreadable},
    text,
};

const KEY: &str = "baseline.json";
const SUFFIX: &str = "-baseline";

pub enum Trouble {
    Passing(String),
    /// Somebody has to act, as this says.
    Lasting(String),
}

pub struct Slot {
    api: Api<ConfigMap>,
    name: String,
    owner: OwnerReference,
    found: Option<ConfigMap>,
}

impl Slot {
    pub async fn fetch(client: &Client, host: &ObjectName, uid: &Uid) -> Result<Self, Trouble> {
        let (api, name) = (Api::namespaced(client.clone(), &host.namespace), name_for(&host.name));
        let found = call(api.get_opt(&name)).await.map_err(|error| trouble("read", error))?;
        let owner = OwnerReference {
            api_version: BareMetalHost::api_version(&()).into(),
            kind: BareMetalHost::kind(&()).into(),
            name: host.name.clone(),
            uid: uid.0.clone(),
            ..OwnerReference::default()
        };
        Ok(Self { api, name, owner, found })
    }

    pub fn is_owned(&self) -> bool {
        self.found.as_ref().is_some_and(|found| found.owner_references().iter().any(|one| one.uid == self.owner.uid))
    }

    /// `None` if a new one is to be taken. One that was lost is not replaced unasked, as that would hide any change.
    pub fn baseline(&self, order: &Order) -> Result<Option<Baseline>, Trouble> {
        let lasting =
            |fault: &str, cure: &str| Trouble::Lasting(format!("The ConfigMap {} {fault}; {cure}", self.name));
        let lost = |fault: &str| match order.taken {
            Some(_) if !order.accepts_all() => {
                Err(lasting(fault, &format!("restore it, or add the annotation {ACCEPT} to take a new baseline")))
            }
            _ => Ok(None),
        };
        let Some(found) = &self.found else { return lost("is missing") };
        if !found.labels().contains_key(BASELINE_LABEL) {
            return Err(lasting(&format!("lacks the label {BASELINE_LABEL}, so it is somebody else's"), "rename it"));
        }
        match Baseline::read(found.data.as_ref().and_then(|data| data.get(KEY)).map_or("", String::as_str)) {
            Err(newer @ Unreadable::Newer(_)) => Err(lasting(&newer.to_string(), "run that version again")),
            Err(damaged) => lost(&damaged.to_string()),
            // Left by an earlier host of this name. One that was moved has brought its record.
            Ok(_) if order.taken.is_none() && !self.is_owned() => Ok(None),
            Ok(baseline) => Ok(Some(baseline)),
        }
    }

    /// Over the version that was fetched, and no other.
    pub async fn put(self, baseline: &Baseline) -> Result<(), Trouble> {
        let (exists, mut object) = (self.found.is_some(), self.found.unwrap_or_default());
        object.metadata.name = Some(self.name.clone());
        object.labels_mut().insert(BASELINE_LABEL.into(), "true".into());
        object.owner_references_mut().retain(|other| other.kind != self.owner.kind);
        object.owner_references_mut().push(self.owner);
        object.data.get_or_insert_default().insert(KEY.into(), baseline.write());
        let parameters = PostParams { field_manager: Some("rackwright".into()), ..PostParams::default() };
        let written = match exists {
            true => call(self.api.replace(&self.name, &parameters, &object)).await,
            false => call(self.api.create(&parameters, &object)).await,
        };
        written.map(drop).map_err(|error| trouble("written", error))
    }
}

fn trouble(done: &str, error: ApiError) -> Trouble {
    match error {
        ApiError::Refused(reason) if gate::is_open() => Trouble::Lasting(format!(
            "The baseline's ConfigMap cannot be {done}: {}. Check the controller's role and the namespace's quota",
            text::line(&reason, 600)
        )),
        error => Trouble::Passing(error.to_string()),
    }
}

fn name_for(host: &str) -> String {
    if host.len() + SUFFIX.len() <= MAX_NAME_BYTES {
        return format!("{host}{SUFFIX}");
    }
    let start: String = host.chars().take(200).collect();
    format!("{}-{:016x}{SUFFIX}", start.trim_end_matches('.'), xxh3_64(host.as_bytes()))
}
