//! What a watch has shown of the hosts, and when.

use std::collections::{HashMap, HashSet};

use futures::StreamExt;
use jiff::Timestamp;
use kube::{
    Api, Client,
    api::{ApiResource, NotUsed, Object},
    runtime::{WatchStreamExt, watcher},
};
use rackwright::api::BareMetalHost;
use serde::Deserialize;
use tokio::{sync::watch, task::JoinSet};

use crate::{
    hosts::{self, Owner},
    report::note,
};

/// No more than is needed, as this process shares the processors with what it measures.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    provisioning: Provisioning,
    hardware: Option<NotUsed>,
    error_message: String,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Provisioning {
    state: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Condition {
    r#type: String,
    status: String,
}

#[derive(Default)]
pub struct Board {
    pub listed: bool,
    /// The hosts that are `available` with an inventory now.
    pub available: HashSet<u32>,
    pub last_arrival: Timestamp,
    pub with_baseline: HashSet<u32>,
    /// The hosts with a hanging BMC that have said so.
    pub unanswered: HashSet<u32>,
    /// The other hosts that ever showed an error.
    pub troubled: HashSet<u32>,
    /// When each duplicate first showed its conflict.
    pub refused: HashMap<String, Timestamp>,
}

impl Board {
    /// The watch ends when the set is dropped.
    pub fn follow(client: Client) -> (watch::Receiver<Self>, JoinSet<()>) {
        let resource = ApiResource::erase::<BareMetalHost>(&());
        let api = Api::<Object<NotUsed, Status>>::namespaced_with(client, hosts::NAMESPACE, &resource);
        let (board, receiver) = watch::channel(Self::default());
        let mut task = JoinSet::new();
        task.spawn(async move {
            let mut events = watcher(api, watcher::Config::default()).default_backoff().boxed();
            while let Some(event) = events.next().await {
                match event {
                    Ok(watcher::Event::Apply(host) | watcher::Event::InitApply(host)) => {
                        board.send_modify(|board| {
                            board.see(host.metadata.name.unwrap(), &host.status.unwrap_or_default())
                        });
                    }
                    Ok(watcher::Event::InitDone) => board.send_modify(|board| board.listed = true),
                    Ok(_) => {}
                    Err(error) => note(format_args!("the benchmark's watch failed, which may delay it: {error}")),
                }
            }
        });
        (receiver, task)
    }

    fn see(&mut self, name: String, status: &Status) {
        let error = &status.error_message;
        let Some(Owner::Host(n)) = Owner::named_in(&name) else {
            if error.contains("conflicts with") {
                self.refused.entry(name).or_insert_with(Timestamp::now);
            }
            return;
        };
        if hosts::hangs(n) {
            self.unanswered.extend(error.contains("did not answer").then_some(n));
            return;
        }
        if !error.is_empty() && self.troubled.insert(n) && self.troubled.len() <= 5 {
            note(format_args!("{name} has a healthy BMC, but says: {error}"));
        }
        if status.provisioning.state != "available" || status.hardware.is_none() {
            self.available.remove(&n);
        } else if self.available.insert(n) {
            self.last_arrival = Timestamp::now();
        }
        if status.conditions.iter().any(|condition| condition.r#type == "Drifted" && condition.status == "False") {
            self.with_baseline.insert(n);
        }
    }
}
