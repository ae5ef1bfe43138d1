//! Which disks cleaning erases, and how thoroughly.

use std::{ops::ControlFlow::Continue, str::FromStr};

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::list;
use crate::{
    api::{CleaningMode, State, names},
    lifecycle::{
        Host, Site,
        decision::{Flow, Pass, Retry, fail},
        record::{Cleaned, CleanedStage, RootDisk},
        report::MAX_MESSAGE,
    },
    protocol::{CleanMethod, Cleaning, Drive},
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Policy {
    pub scope: Scope,
    pub method: CleanMethod,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Scope {
    #[default]
    All,
    Root,
}

impl FromStr for Scope {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "all" => Ok(Self::All),
            "root" => Ok(Self::Root),
            _ => Err("must be all or root"),
        }
    }
}

impl Policy {
    /// `None` if the host is not to be cleaned. A misspelt annotation is an error, as the default may erase more.
    pub fn of(host: &Host, site: &Site) -> Result<Option<Self>, String> {
        fn setting<T: FromStr<Err = &'static str>>(host: &Host, name: &str, default: T) -> Result<T, String> {
            let parse = |text: &str| text.trim().to_lowercase().parse();
            host.annotation(name).map_or(Ok(default), parse).map_err(|rule| format!("the annotation {name} {rule}"))
        }
        if host.spec.automated_cleaning_mode == CleaningMode::Disabled {
            return Ok(None);
        }
        let known = [names::CLEAN_DISKS, names::CLEAN_METHOD];
        let mut ours = host.annotations.keys().filter(|name| name.starts_with("rackwright.dev/clean"));
        if let Some(name) = ours.find(|name| !known.contains(&name.as_str())) {
            return Err(format!("the annotation {name} is not known; write {}", known.join(" or ")));
        }
        Ok(Some(Self {
            scope: setting(host, names::CLEAN_DISKS, site.cleaning.scope)?,
            method: setting(host, names::CLEAN_METHOD, site.cleaning.method)?,
        }))
    }

    pub(in crate::lifecycle) fn required(pass: Pass) -> Flow<Option<Self>> {
        Self::of(pass.host, &pass.seen.site)
            .map_or_else(|fault| fail(pass.host.work_error(), fault, Retry::OnChange), Continue)
    }

    /// The purpose of the job that a host in `state` gives its agent.
    pub(in crate::lifecycle) fn purpose(policy: Option<Self>, state: &State) -> String {
        let work = if *state == State::Provisioning { "install" } else { "clean" };
        let cleaning = match policy.map(|policy| (policy.scope, policy.method)) {
            None => "uncleaned",
            Some((Scope::All, CleanMethod::Metadata)) => "all/metadata",
            Some((Scope::All, CleanMethod::Full)) => "all/full",
            Some((Scope::Root, CleanMethod::Metadata)) => "root/metadata",
            Some((Scope::Root, CleanMethod::Full)) => "root/full",
        };
        format!("{work} {cleaning}")
    }

    /// Overwriting a large spinning disk takes days.
    pub(in crate::lifecycle) fn limit(self) -> SignedDuration {
        SignedDuration::from_hours(if self.method == CleanMethod::Full { 96 } else { 1 })
    }

    /// Whether deprovisioning has already done this, and nothing has run on the server since.
    pub(in crate::lifecycle) fn is_met(self, host: &Host, root: &RootDisk) -> bool {
        let same_root = host.record.root_disk.as_ref() == Some(root);
        host.record.cleaned.as_ref().is_some_and(|cleaned| {
            cleaned.stage == CleanedStage::Clean
                && (cleaned.policy.method == self.method || cleaned.policy.method == CleanMethod::Full)
                && (cleaned.policy.scope == Scope::All || (self.scope == Scope::Root && same_root))
        })
    }

    /// Notes in `host`, and announces, what is about to be erased.
    pub(in crate::lifecycle) fn order(self, drives: &[Drive], host: &mut Host) -> Cleaning {
        let (skipped, drives): (Vec<Drive>, Vec<Drive>) = drives.iter().cloned().partition(|drive| drive.read_only);
        let what = if self.method == CleanMethod::Full { "all data" } else { "partition tables and signatures" };
        let mut summary = format!("{what} on {}", list(&drives));
        if !skipped.is_empty() {
            summary += &format!("; skipped {}", list(&skipped));
        }
        host.announce("CleaningStarted", format!("Erasing {summary}"));
        let summary = summary.chars().take(MAX_MESSAGE).collect();
        host.record.cleaned = Some(Cleaned { policy: self, stage: CleanedStage::Ordered, summary });
        Cleaning { method: self.method, drives }
    }
}

/// Whether the agent is erasing or writing something that the host no longer asks for.
pub fn job_is_outdated(host: &Host, site: &Site) -> bool {
    let Some(job) = host.record.agent.as_ref().filter(|boot| !boot.over).and_then(|boot| boot.job.as_ref()) else {
        return false;
    };
    let withdrawn = match host.state() {
        State::Provisioning => !host.record.operation.as_ref().is_some_and(|begun| begun.is_asked_for(&host.spec)),
        State::Deprovisioning => false,
        _ => return false,
    };
    withdrawn
        || host.spec.externally_provisioned
        || !Policy::of(host, site).is_ok_and(|policy| Policy::purpose(policy, host.state()) == job.purpose)
}

/// Whether deprovisioning has disks to clean. `externallyProvisioned` means hands off, however late it is set.
pub fn is_wanted(host: &Host) -> bool {
    let spec = &host.spec;
    host.record.has_used_a_disk()
        && spec.automated_cleaning_mode != CleaningMode::Disabled
        && !spec.externally_provisioned
}

/// As `is_wanted`, and the agent can be booted to do it.
pub fn is_owed(host: &Host, site: &Site) -> bool {
    is_wanted(host) && site.ramdisk_for(host).is_ok()
}
