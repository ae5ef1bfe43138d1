//! One task a host. A slow or broken BMC occupies this task and no other.

use std::{sync::Arc, time::Duration};

use futures::future::OptionFuture;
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
    lifecycle::{self, Outcome},
};

const LONGEST_API_BACK_OFF: Duration = Duration::from_secs(15);

pub fn ensure(context: &Arc<Context>, uid: &Uid) {
    context.fleet.ensure_worker(uid, || tokio::spawn(run(context.clone(), uid.clone())).abort_handle());
}

async fn run(context: Arc<Context>, uid: Uid) {
    // Holding the connection between passes is what keeps the BMC session open.
    let mut bmc: Option<Arc<dyn Bmc>> = None;
    let mut retry_at: Option<Instant> = None;
    let mut api_back_off = Duration::ZERO;
    let mut hardware_data = HardwareData::default();
    let (mut is_first, mut call, mut waiter) = (true, None, None);
    while let Some(stored) = context.fleet.begin_pass(&uid) {
        let rests = std::mem::take(&mut is_first) && stored.host.is_at_rest();
        let is_newcomer = stored.host.is_newcomer();
        let span = super::span::of(&stored.host.name);
        let filled = Box::pin(hardware_data.fill(&context, &stored)).instrument(span.clone()).await;
        let stored = filled.as_ref().map_or(stored, Arc::clone);
        let mut pass = Pass::new(&context, stored, retry_at.is_some_and(|at| at <= Instant::now()));
        pass.store.place = match call.take_if(|call| matches!(call, Call::Enter(_))) {
            Some(Call::Enter(place)) => Some(place),
            _ => is_newcomer.then(|| context.intake.try_enter()).flatten(),
        };
        pass.shows_wait = call.is_some() && is_newcomer;
        pass.awaits_its_turn = rests || (is_newcomer && pass.store.place.is_none());
        pass.seen.attachments = Box::pin(attachments::objects_of(&context, &pass.host)).instrument(span.clone()).await;
        // Boxed, so that a host at rest does not carry the memory of a pass.
        let result = match filled {
            Ok(_) => Box::pin(pass.run()).instrument(span.clone()).await,
            Err(error) => Err(error.into()),
        };
        match &result {
            Err(Halt::Outdated | Halt::NotItsTurn) => crate::metrics::pass_outdated(&pass.host),
            ended => crate::metrics::pass_ended(&pass.host, &pass.seen, ended.as_ref().ok()),
        }
        let awaited_image = pass.awaited_image.take();
        // An edit does not send it to the back of the queue.
        (call, waiter) = match (&result, pass.store.place.take()) {
            (Err(Halt::Outdated), Some(place)) => (Some(Call::Enter(place)), None),
            (Err(Halt::Outdated), None) if pass.awaits_its_turn => (call, waiter),
            (Err(Halt::NotItsTurn), _) if !rests => (None, waiter.or_else(|| Some(context.intake.queue()))),
            _ => (None, None),
        };
        let (stored, host, connection) = pass.into_parts();
        bmc = connection.or(bmc);

        let delay = match result {
            Ok(outcome) => {
                api_back_off = Duration::ZERO;
                hardware_data.stored();
                let delay = lifecycle::next_pass(&outcome, &host, Timestamp::now(), fastrand::f64());
                retry_at = match outcome {
                    // An early wake-up must not put off for ever the retry that counts.
                    Outcome::Fail(_) => retry_at
                        .filter(|at| *at > Instant::now())
                        .into_iter()
                        .chain(delay.map(|delay| Instant::now() + delay))
                        .min(),
                    Outcome::Wait { .. } => retry_at,
                    _ => None,
                };
                if delay.is_none() || host.is_refused() {
                    bmc = None;
                }
                delay
            }
            Err(Halt::NotItsTurn) => rests.then(|| lifecycle::first_poll(context.fleet.size(), fastrand::f64())),
            Err(Halt::Outdated) => {
                is_first = rests;
                tokio::task::yield_now().await;
                continue;
            }
            Err(Halt::Failed(error)) => {
                span.in_scope(|| tracing::warn!(%error, "the pass was cut short; trying again"));
                api_back_off = (api_back_off * 2).clamp(Duration::from_millis(500), LONGEST_API_BACK_OFF);
                Some(api_back_off.mul_f64(0.5 + fastrand::f64() / 2.0))
            }
        };
        drop(host);
        tokio::select! {
            Some(()) = OptionFuture::from(awaited_image) => {}
            () = sleep(delay.unwrap_or_default()), if delay.is_some() => {}
            Some(next) = OptionFuture::from(waiter.as_mut().map(Waiter::called)) => call = Some(next),
            () = context.fleet.change(&stored) => {}
        }
    }
}
