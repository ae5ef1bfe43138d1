//! How far a job has come.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Step {
    pub name: String,
    /// Zero for a step that cannot be measured.
    total_bytes: u64,
}

#[derive(Default)]
pub struct Progress {
    step: watch::Sender<Step>,
    done_bytes: AtomicU64,
}

impl Progress {
    pub fn begin(&self, name: String, total_bytes: u64) {
        self.done_bytes.store(0, Relaxed);
        self.step.send_replace(Step { name, total_bytes });
    }

    pub fn advance(&self, bytes: u64) {
        self.done_bytes.fetch_add(bytes, Relaxed);
    }

    pub fn steps(&self) -> watch::Receiver<Step> {
        self.step.subscribe()
    }

    pub fn percent_of(&self, step: &Step) -> Option<u8> {
        let percent = (u128::from(self.done_bytes.load(Relaxed)) * 100).checked_div(step.total_bytes.into())?;
        Some(percent.min(100) as u8)
    }
}
