//! One run of background work: how far it is, and the way to stop it.
//!
//! Work is asked to stop and then awaited, never dropped, so that none of its threads still writes to a file when the
//! next attempt opens it.

use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tokio_util::sync::CancellationToken;

use super::{
    Status,
    error::{Error, Result},
    lock,
};

#[derive(Clone)]
pub struct Attempt {
    since: Timestamp,
    progress: Arc<Mutex<(&'static str, Option<u8>)>>,
    pub stop: CancellationToken,
}

impl Attempt {
    pub fn new(step: &'static str, stop: CancellationToken) -> Self {
        Self { since: Timestamp::now(), progress: Arc::new(Mutex::new((step, None))), stop }
    }

    pub fn status(&self) -> Status {
        let (step, percent) = *lock(&self.progress);
        Status::Working { step, percent, since: self.since }
    }

    pub fn begin(&self, step: &'static str) {
        *lock(&self.progress) = (step, None);
    }

    /// Fails once the work is to stop. A `total` of zero is an unknown one.
    pub fn advance(&self, done: u64, total: u64) -> Result<()> {
        lock(&self.progress).1 = done.saturating_mul(100).checked_div(total).map(|percent| percent.min(100) as u8);
        if self.stop.is_cancelled() { Err(Error::Stopped) } else { Ok(()) }
    }

    /// For a wait that is safe to drop.
    pub async fn unless_stopped<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        self.stop.run_until_cancelled(wait).await.ok_or(Error::Stopped)
    }

    /// Runs on a thread that may block. Long work must call [`Self::advance`].
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let attempt = self.clone();
        let joined = tokio::task::spawn_blocking(move || work(&attempt)).await;
        joined.map_err(|error| if error.is_panic() { Error::Crashed } else { Error::Stopped })?
    }
}
