//! The agent's life: call, obey, call again. At most one job runs at a time, and no failed call disturbs it.

use std::{sync::Arc, time::Duration};

use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::{
    Error, Log, Server,
    client::{Client, Setback, retry_pause},
    job::{Means, Running},
};
use crate::protocol::{Answer, BootConfig, Call, Job, JobState, Order};

/// The least time from one call to the next, unless a job began or ended in between.
const CALL_SPACING: Duration = Duration::from_millis(500);
/// A job can be stuck in a device for hours, which is too long to wait for it when the boot is over.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);

/// Calls the controller and obeys it until told 401. Dropping the future cancels the running job.
pub async fn run(config: &BootConfig, server: Arc<dyn Server>, log: Log) -> Error {
    let means = match Client::new(config) {
        Ok(client) => Means { server, client, log },
        Err(error) => return error,
    };
    let mut caller = Caller { means: &means, sequence: 0, connected: false };
    let mut work = Work::None;
    loop {
        let not_before = Instant::now() + CALL_SPACING;
        // A call is abandoned as soon as there is something newer to say.
        tokio::select! {
            outcome = caller.call(work.report(), work.latest_number(), not_before) => match outcome {
                Ok(Some(order)) => work.take(order, &means),
                Ok(None) => {}
                Err(error) => {
                    work.stop().await;
                    return error;
                }
            },
            () = work.news(&means, not_before) => {}
        }
    }
}

struct Caller<'a> {
    means: &'a Means,
    sequence: u64,
    connected: bool,
}

impl Caller<'_> {
    /// Gives an order that is newer than `latest` at once. Without one, it returns when the next call is due.
    async fn call(
        &mut self,
        job: Option<Job>,
        latest: Option<u32>,
        not_before: Instant,
    ) -> Result<Option<Order>, Error> {
        self.sequence += 1;
        match self.exchange(job).await {
            Ok(answer) => {
                if !std::mem::replace(&mut self.connected, true) {
                    self.means.log.say("the controller answers");
                }
                let order = answer.order.filter(|order| Some(order.number) > latest);
                if order.is_none() {
                    sleep_until(not_before).await;
                }
                Ok(order)
            }
            Err(Setback::Dismissed) => Err(Error::Dismissed),
            Err(Setback::Passing(cause)) => {
                self.connected = false;
                self.means.log.say(format!("cannot call the controller: {cause}"));
                sleep(retry_pause()).await;
                Ok(None)
            }
        }
    }

    async fn exchange(&self, job: Option<Job>) -> Result<Answer, Setback> {
        let server = self.means.server.clone();
        let describe = move || (server.identity(), server.drives(), server.makes_arrays());
        let (identity, drives, makes_arrays) = tokio::task::spawn_blocking(describe)
            .await
            .map_err(|error| Setback::Passing(format!("cannot describe this server: {error}")))?;
        let call = Call { sequence: self.sequence, identity, drives, job, log: self.means.log.lines(), makes_arrays };
        self.means.client.call(&call).await
    }
}

enum Work {
    None,
    /// With a `next`, the job has been cancelled and has yet to stop.
    Running {
        job: Running,
        next: Option<Order>,
    },
    Ended(Job),
}

impl Work {
    fn report(&mut self) -> Option<Job> {
        match self {
            Self::None => None,
            Self::Running { job, next } => {
                let report = job.report();
                // Otherwise the controller would take its new order for lost.
                let state = JobState::Running { step: "Waiting for the last job to stop".into(), percent: None };
                Some(next.as_ref().map_or(report, |order| Job { number: order.number, state }))
            }
            Self::Ended(job) => Some(job.clone()),
        }
    }

    fn latest_number(&self) -> Option<u32> {
        match self {
            Self::None => None,
            Self::Running { job, next } => Some(next.as_ref().map_or(job.number, |order| order.number)),
            Self::Ended(job) => Some(job.number),
        }
    }

    fn take(&mut self, order: Order, means: &Means) {
        match self {
            Self::Running { job, next } => {
                job.cancel();
                *next = Some(order);
            }
            Self::None | Self::Ended(_) => *self = Self::Running { job: Running::start(order, means), next: None },
        }
    }

    /// Returns when the job has ended, or when it has begun another step and `not_before` has passed.
    async fn news(&mut self, means: &Means, not_before: Instant) {
        let Self::Running { job, next } = self else { return std::future::pending().await };
        let next_step = job.next_step();
        let ended = tokio::select! {
            ended = job.ended() => ended,
            _ = futures::future::join(next_step, sleep_until(not_before)) => return,
        };
        *self = match next.take() {
            Some(order) => Self::Running { job: Running::start(order, means), next: None },
            None => Self::Ended(ended),
        };
    }

    async fn stop(self) {
        if let Self::Running { mut job, .. } = self {
            job.cancel();
            let _ = timeout(STOP_TIMEOUT, job.ended()).await;
        }
    }
}
