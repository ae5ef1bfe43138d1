//! What a server keeps in its firmware and its RAID controller, and the work that is under way on them.

mod handles;
mod volume;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
pub use volume::{LEVELS, Volume};

pub const NIC: &str = "NIC.1";

#[derive(Clone, Copy, PartialEq)]
pub enum JobKind {
    Flash,
    Settings,
    Volume,
}

#[derive(Clone, PartialEq)]
pub enum JobState {
    Scheduled,
    Running,
    Ended(Result<(), String>),
}

#[derive(Clone)]
pub struct Job {
    pub kind: JobKind,
    pub state: JobState,
    pub polled: bool,
    /// The BMC no longer shows it, which does not stop it.
    pub forgotten: bool,
}

#[derive(Default)]
pub struct Setup {
    pub bios: Map<String, Value>,
    pub pending: Map<String, Value>,
    /// Only a job applies what is pending, and a mere start does not.
    pub pending_needs_job: bool,
    pub secure_boot: bool,
    pub next_secure_boot: Option<bool>,
    pub booted_securely: bool,
    /// Of all but the BIOS, whose version is in the hardware.
    pub versions: BTreeMap<String, String>,
    pub staged: BTreeMap<String, String>,
    pub flashes: Vec<String>,
    pub raid: bool,
    pub volumes: Vec<Volume>,
    pub volumes_made: usize,
    pub pulled_drives: Vec<usize>,
    /// What is in the CD slot that no boot looks at.
    pub data_media: Option<String>,
    pub jobs: Vec<Job>,
    pub interrupted: Vec<JobKind>,
}

impl Setup {
    pub fn new(spec: &super::ServerSpec) -> Self {
        let bios = [
            ("ProcVirtualization", json!("Enabled")),
            ("LogicalProc", json!("Enabled")),
            ("BootDelay", json!(5)),
            ("AssetTag", json!("")),
            ("QuietBoot", json!(true)),
            ("SystemModelName", json!("Lab Server")),
            ("SetupPassword", json!("********")),
        ];
        Self {
            bios: bios.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
            secure_boot: spec.secure_boot,
            versions: [(format!("nic:{NIC}"), "20.1.0".to_owned())].into(),
            raid: spec.raid,
            ..Self::default()
        }
    }

    /// What firmware does first at a start.
    pub fn self_test(&mut self) {
        if !self.pending_needs_job {
            self.bios.append(&mut self.pending);
        }
        self.secure_boot = self.next_secure_boot.take().unwrap_or(self.secure_boot);
        for job in self.jobs.iter_mut().filter(|job| job.state == JobState::Scheduled) {
            job.state = JobState::Running;
        }
    }

    pub fn lose_power(&mut self) {
        for job in self.jobs.iter_mut().filter(|job| job.state == JobState::Running) {
            job.state = JobState::Ended(Err("The server lost power.".into()));
            self.interrupted.push(job.kind);
        }
    }

    pub fn has_open_job(&self, kind: JobKind) -> bool {
        self.jobs.iter().any(|job| job.kind == kind && !matches!(job.state, JobState::Ended(_)))
    }

    pub fn running_jobs(&self) -> usize {
        self.jobs.iter().filter(|job| job.state == JobState::Running).count()
    }
}
