//! From hosts to the report. It holds no span of time, so two reports are equal until something happens.

use std::{cmp::Reverse, collections::BTreeMap};

use jiff::Timestamp;
use kube::api::DynamicObject;
use serde::Serialize;

use crate::{
    api::OperationalStatus,
    cli::cluster::read_host,
    identity::ObjectName,
    lifecycle::diagnosis::{Neglect, Vitals},
};

#[derive(Default)]
pub struct Fleet(BTreeMap<ObjectName, Vitals>);

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub hosts: usize,
    pub states: BTreeMap<String, usize>,
    pub at_rest: usize,
    pub detached: usize,
    pub paused: usize,
    pub delayed: usize,
    pub servicing: usize,
    /// The largest first.
    pub errors: Vec<Group>,
    pub overdue: Vec<Work>,
    pub unattended: Vec<Unattended>,
    pub working: Vec<Work>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Group {
    pub cause: &'static str,
    pub title: String,
    pub count: usize,
    pub hosts: Vec<ObjectName>,
    /// The first host's message.
    pub example: String,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Work {
    #[serde(flatten)]
    pub host: ObjectName,
    pub state: String,
    pub activity: String,
    pub percent: Option<u8>,
    pub deadline: Option<Timestamp>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Unattended {
    #[serde(flatten)]
    pub host: ObjectName,
    #[serde(flatten)]
    pub neglect: Neglect,
}

impl Fleet {
    pub fn put(&mut self, object: &DynamicObject) {
        let vitals = Vitals::of(&read_host(object), &object.metadata);
        self.0.insert(vitals.name.clone(), vitals);
    }

    pub fn remove(&mut self, object: &DynamicObject) {
        self.0.remove(&read_host(object).name);
    }

    pub fn hosts(&self) -> impl Iterator<Item = &Vitals> {
        self.0.values()
    }
}

impl Report {
    pub fn of(fleet: &Fleet, now: Timestamp) -> Self {
        let (mut report, mut groups) = (Self::default(), BTreeMap::<&str, Group>::new());
        for host in fleet.hosts() {
            report.count(host);
            report.unattended.extend(host.neglect(now).map(|neglect| Unattended { host: host.name.clone(), neglect }));
            let list = if host.is_overdue(now) { &mut report.overdue } else { &mut report.working };
            list.extend(Work::of(host));
            if let Some(error) = &host.error {
                let group = groups.entry(&error.title).or_insert_with(|| Group {
                    cause: error.cause,
                    title: error.title.clone(),
                    count: 0,
                    hosts: Vec::new(),
                    example: error.message.clone(),
                });
                group.count += 1;
                group.hosts.push(host.name.clone());
            }
        }
        report.errors = groups.into_values().collect();
        report.errors.sort_by_key(|group| Reverse(group.count));
        report.overdue.sort_by_key(|work| work.deadline);
        report.working.sort_by_key(|work| work.percent.is_none());
        report
    }

    fn count(&mut self, host: &Vitals) {
        self.hosts += 1;
        *self.states.entry(host.state.clone()).or_default() += 1;
        self.at_rest += usize::from(host.at_rest);
        self.paused += usize::from(host.paused);
        self.detached += usize::from(host.status == OperationalStatus::Detached);
        self.delayed += usize::from(host.status == OperationalStatus::Delayed);
        self.servicing += usize::from(host.status == OperationalStatus::Servicing);
    }
}

impl Work {
    fn of(host: &Vitals) -> Option<Self> {
        let progress = host.progress.as_ref()?;
        Some(Self {
            host: host.name.clone(),
            state: host.state.clone(),
            activity: progress.activity.clone(),
            percent: progress.percent,
            deadline: progress.deadline,
        })
    }
}
