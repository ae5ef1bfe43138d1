//! One host's pass in a dry run. Its record is stored in memory alone, so that the claims index learns all that it
//! would have.

use std::sync::Arc;

use futures::FutureExt;
use jiff::Timestamp;
use kube::api::DynamicObject;

use crate::{
    api::names,
    bmc::Bmc,
    controller::{
        Context, attachments,
        hardware_data::HardwareData,
        pass::{Halt, MAX_DECISIONS, Pass},
    },
    identity::{ObjectName, Uid},
    lifecycle::{self, Decision, Ending, Forecast, Need, SecretState},
};

/// A pass begins again when another host changes its verdict.
const ATTEMPTS: usize = 20;

pub struct Rehearsal {
    uid: Uid,
    object: DynamicObject,
    forecast: Option<(ObjectName, Forecast)>,
    /// Kept, so that its session is among those that are closed at the end.
    bmc: Option<Arc<dyn Bmc>>,
}

impl Rehearsal {
    pub fn new(uid: Uid, object: DynamicObject) -> Self {
        Self { uid, object, forecast: None, bmc: None }
    }

    pub fn is_due(&self, context: &Context) -> bool {
        let woken = |stored: Arc<_>| context.fleet.interruption(&stored).now_or_never().is_some();
        self.forecast.is_none() || context.fleet.stored(&self.uid).is_some_and(woken)
    }

    pub fn into_forecast(self) -> Option<(ObjectName, Forecast)> {
        self.forecast
    }

    pub async fn run(&mut self, context: &Arc<Context>) {
        for _ in 0..ATTEMPTS {
            let Some(stored) = context.fleet.begin_pass(&self.uid) else { return };
            let stored = HardwareData::default().fill(context, &stored).await.unwrap_or(stored);
            let mut pass = Pass::new(context, stored.clone(), false);
            pass.seen.attachments = attachments::objects_of(context, &pass.host).await;
            let result = self.decide(&mut pass).await;
            let again = matches!(result, Err(Halt::Outdated));
            let ending = result.unwrap_or_else(|halt| Ending::Unknown(halt.to_string()));
            if !matches!(ending, Ending::Stop(lifecycle::Outcome::Leave) | Ending::Unknown(_)) {
                self.keep_record(&mut pass);
            }
            let forecast = Forecast::new(&stored.state(), &pass.host, ending, &context.site);
            self.forecast = Some((stored.host.name.clone(), forecast));
            self.bmc = pass.connected().ok().or(self.bmc.take());
            if !again {
                return;
            }
        }
    }

    async fn decide(&mut self, pass: &mut Pass<'_>) -> Result<Ending, Halt> {
        let fleet = &pass.context.fleet;
        for _ in 0..MAX_DECISIONS {
            pass.store.stored = fleet.consult(&pass.store.stored, &pass.host, &mut pass.seen).ok_or(Halt::Outdated)?;
            match lifecycle::decide(&pass.host, &pass.seen, Timestamp::now()) {
                Decision::Observe(Need::Image { .. }) => return Ok(Ending::Fetch),
                Decision::Observe(Need::Cached { .. }) => pass.seen.cached = Some(true),
                Decision::Observe(Need::SecretKept) => {
                    if let Some(SecretState::Usable { kept, .. }) = &mut pass.seen.secret {
                        *kept = true;
                    }
                }
                Decision::Observe(need) => pass.observe(need).await?,
                Decision::Advance(next) | Decision::Save(next) => pass.host = *next,
                Decision::Claim(next) => {
                    if fleet.take_keys(&pass.store.stored, &next) {
                        pass.host = *next;
                        self.keep_record(pass);
                    }
                }
                Decision::Perform { activity, .. } | Decision::Order { activity, .. } => {
                    return Ok(Ending::Write(activity));
                }
                Decision::Stop(outcome) => return Ok(Ending::Stop(outcome)),
            }
        }
        Err(Halt::Failed(format!("no outcome after {MAX_DECISIONS} decisions")))
    }

    fn keep_record(&mut self, pass: &mut Pass<'_>) {
        let Some(patch) = pass.store.stored.record_patch(&pass.host) else { return };
        let Some(record) = patch["metadata"]["annotations"][names::RECORD].as_str() else { return };
        let meta = &mut self.object.metadata;
        meta.annotations.get_or_insert_default().insert(names::RECORD.into(), record.into());
        meta.resource_version = Some(format!("{}+", pass.store.stored.version));
        pass.store.stored = pass.context.fleet.answered(&pass.store.stored, self.object.clone()).0;
    }
}
