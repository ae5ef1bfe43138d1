//! How many requests of each sort are at the API server at once. More would not be served sooner, would each need a
//! connection, and would crowd out its other clients, our consumers among them.

use tokio::sync::Semaphore;

#[derive(Clone, Copy)]
pub enum Lane {
    /// Writes to hosts, but for those of the next lane.
    Hosts,
    /// Writes to new hosts that are registering well. An error or a change of power never queues behind them.
    Newcomers,
    Secrets,
    Events,
    /// Objects that go with hosts.
    Companions,
}

impl Lane {
    pub async fn take<T>(self, request: impl Future<Output = T>) -> T {
        static LANES: [Semaphore; 5] = [const { Semaphore::const_new(8) }; 5];
        let _turn = LANES[self as usize].acquire().await;
        request.await
    }
}
