//! One task a host. A slow or broken BMC occupies this task and no other.

use std::{sync::Arc, time::Duration};

use futures::future::{BoxFuture, OptionFuture};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};
use tracing::Instrument;

use super::{
    Context, attachments,
    hardware_data::HardwareData,
    intake::{Call, Waiter},
    pass::{Halt, Pass},
};
use crate::{
    bmc::Bmc,
    identity::Uid,
    lifecycle::{self, Host, Outcome, Stored},
};

const LONGEST_API_BACK_OFF: Duration = Duration::from_secs(15);

pub fn ensure(context: &Arc<Context>, uid: &Uid) {
    context.fleet.ensure_worker(uid, || tokio::spawn(run(context.clone(), uid.clone())).abort_handle());
}

async fn run(context: Arc<Context>, uid: Uid) {
    let mut worker = Worker::default();
    while let Some(stored) = context.fleet.begin_pass(&uid) {
        let span = super::span::of(&stored.host.name);
        // Boxed, so that a host at rest does not carry the memory of a pass.
        let pause = Box::pin(worker.pass(&context, stored).instrument(span)).await;
        let Some(Pause { stored, delay, awaited_image }) = pause else {
            tokio::task::yield_now().await;
            continue;
        };
        tokio::select! {
            Some(()) = OptionFuture::from(awaited_image) => {}
            () = sleep(delay.unwrap_or_default()), if delay.is_some() => {}
            Some(call) = OptionFuture::from(worker.waiter.as_mut().map(Waiter::called)) => worker.call = Some(call),
            () = context.fleet.change(&stored) => {}
        }
    }
}

/// What lasts from one pass to the next.
#[derive(Default)]
struct Worker {
    /// Holding the connection is what keeps the BMC session open.
    bmc: Option<Arc<dyn Bmc>>,
    retry_at: Option<Instant>,
    api_back_off: Duration,
    hardware_data: HardwareData,
    has_begun: bool,
    call: Option<Call>,
    waiter: Option<Waiter>,
}

/// What the next pass waits for: whichever comes first.
struct Pause {
    /// A change from this.
    stored: Arc<Stored>,
    delay: Option<Duration>,
    awaited_image: Option<BoxFuture<'static, ()>>,
}

impl Worker {
    /// `None` if the next is due at once.
    async fn pass(&mut self, context: &Arc<Context>, stored: Arc<Stored>) -> Option<Pause> {
        let rests = !std::mem::replace(&mut self.has_begun, true) && stored.host.is_at_rest();
        let is_newcomer = stored.host.is_newcomer();
        let filled = self.hardware_data.fill(context, &stored).await;
        let stored = filled.as_ref().map_or(stored, Arc::clone);
        let mut pass = Pass::new(context, stored, self.retry_at.is_some_and(|at| at <= Instant::now()));
        pass.store.place = match self.call.take_if(|call| matches!(call, Call::Enter(_))) {
            Some(Call::Enter(place)) => Some(place),
            _ => is_newcomer.then(|| context.intake.try_enter()).flatten(),
        };
        pass.shows_wait = self.call.is_some() && is_newcomer;
        pass.awaits_its_turn = rests || (is_newcomer && pass.store.place.is_none());
        pass.seen.attachments = attachments::objects_of(context, &pass.host).await;
        let result = match filled {
            Ok(_) => pass.run().await,
            Err(error) => Err(error.into()),
        };
        match &result {
            Err(Halt::Outdated | Halt::NotItsTurn) => crate::metrics::pass_outdated(&pass.host),
            ended => crate::metrics::pass_ended(&pass.host, &pass.seen, ended.as_ref().ok()),
        }
        // An edit does not send it to the back of the queue.
        let (call, waiter) = (self.call.take(), self.waiter.take());
        (self.call, self.waiter) = match (&result, pass.store.place.take()) {
            (Err(Halt::Outdated), Some(place)) => (Some(Call::Enter(place)), None),
            (Err(Halt::Outdated), None) if pass.awaits_its_turn => (call, waiter),
            (Err(Halt::Failed(_)), None) if pass.awaits_its_turn => (None, waiter),
            (Err(Halt::NotItsTurn), _) if !rests => (None, waiter.or_else(|| Some(context.intake.queue()))),
            _ => (None, None),
        };
        let awaited_image = pass.awaited_image.take();
        let (stored, host, connection) = pass.into_parts();
        self.bmc = connection.or(self.bmc.take());

        let delay = match result {
            Ok(outcome) => self.note(&outcome, &host),
            Err(Halt::NotItsTurn) => rests.then(|| lifecycle::first_poll(context.fleet.size(), fastrand::f64())),
            Err(Halt::Outdated) => {
                self.has_begun = !rests;
                return None;
            }
            Err(Halt::Failed(error)) => {
                tracing::warn!(%error, "the pass was cut short; trying again");
                self.api_back_off = (self.api_back_off * 2).clamp(Duration::from_millis(500), LONGEST_API_BACK_OFF);
                Some(self.api_back_off.mul_f64(0.5 + fastrand::f64() / 2.0))
            }
        };
        Some(Pause { stored, delay, awaited_image })
    }

    /// Gives the time until the next pass.
    fn note(&mut self, outcome: &Outcome, host: &Host) -> Option<Duration> {
        self.api_back_off = Duration::ZERO;
        self.hardware_data.stored();
        let delay = lifecycle::next_pass(outcome, host, Timestamp::now(), fastrand::f64());
        self.retry_at = match outcome {
            // An early wake-up must not put off for ever the retry that counts.
            Outcome::Fail(_) => {
                let ahead = self.retry_at.filter(|at| *at > Instant::now());
                ahead.into_iter().chain(delay.map(|delay| Instant::now() + delay)).min()
            }
            Outcome::Wait { .. } => self.retry_at,
            _ => None,
        };
        if delay.is_none() || host.is_refused() {
            self.bmc = None;
        }
        delay
    }
}
