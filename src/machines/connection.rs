//! A client for one cluster, with limits of its own, so that a cluster that hangs holds up no other.

use kube::{Client, Config};
use tokio::sync::Semaphore;

pub struct Connection {
    pub client: Client,
    /// For the writes that get a Machine its host. They do not queue behind reports.
    pub urgent: Semaphore,
    pub routine: Semaphore,
}

impl Connection {
    pub fn new(mut config: Config) -> kube::Result<Self> {
        // The client would take a disruption budget's refusal for a passing overload, and hide its message.
        config.default_retry = false;
        let client = crate::kubernetes::client(config)?;
        Ok(Self { client, urgent: Semaphore::new(96), routine: Semaphore::new(4) })
    }
}
