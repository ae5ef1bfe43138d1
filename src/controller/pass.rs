//! One pass over a host: asks `decide`, does as it says, and stores the result.

mod observe;

use std::{pin::pin, sync::Arc, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use tokio::time::{Instant, timeout};

use super::{ApiError, Context, attachments, firmware, intake, lanes::TurnToAct, secrets, store::Store};
use crate::{
    bmc::{Bmc, Credentials},
    lifecycle::{self, BmcFailure, Cause, Decision, Effect, Host, Observed, Outcome, Stored},
    protocol::{Order, Task},
};

/// After this long, what has happened so far is stored, so that the host is not silent.
pub(super) const SLOW: Duration = Duration::from_secs(1);
/// How old the proof that this is the right machine may be when a write is sent.
const FRESH: Duration = Duration::from_secs(10);
/// Several times the longest honest pass.
pub(super) const MAX_DECISIONS: usize = 400;

/// What a write has told us beyond its success.
pub type Learned = Box<dyn FnOnce(&mut Observed) + Send>;

/// Why a pass ended without an outcome.
#[derive(Debug, thiserror::Error)]
pub enum Halt {
    #[error("the host changed")]
    Outdated,
    #[error("it is not this host's turn")]
    NotItsTurn,
    #[error("{0}")]
    Failed(String),
}

impl From<ApiError> for Halt {
    fn from(error: ApiError) -> Self {
        Self::Failed(error.to_string())
    }
}

pub struct Pass<'a> {
    pub context: &'a Arc<Context>,
    pub store: Store<'a>,
    pub host: Host,
    pub seen: Observed,
    credentials: Option<Credentials>,
    bmc: Option<Arc<dyn Bmc>>,
    read_at: Instant,
    config_drive: Option<Vec<u8>>,
    /// The host has more to do as soon as this resolves.
    pub awaited_image: Option<BoxFuture<'static, ()>>,
    /// It may do whatever needs no BMC, such as refusing a duplicate.
    pub awaits_its_turn: bool,
    /// It has waited long enough to say so.
    pub shows_wait: bool,
}

impl<'a> Pass<'a> {
    pub fn new(context: &'a Arc<Context>, stored: Arc<Stored>, retry_due: bool) -> Self {
        Self {
            context,
            host: Host::clone(&stored.host),
            store: Store::new(context, stored),
            seen: Observed { retry_due, site: context.site.clone(), ..Observed::default() },
            credentials: None,
            bmc: None,
            read_at: Instant::now(),
            config_drive: None,
            awaited_image: None,
            awaits_its_turn: false,
            shows_wait: false,
        }
    }

    pub fn into_parts(self) -> (Arc<Stored>, Host, Option<Arc<dyn Bmc>>) {
        (self.store.stored, self.host, self.bmc)
    }

    pub async fn run(&mut self) -> Result<Outcome, Halt> {
        let fleet = &self.context.fleet;
        for _ in 0..MAX_DECISIONS {
            let booting = self.context.boot.as_ref().zip(self.host.ticket());
            self.seen.agent = booting.map(|(boot, ticket)| boot.news(&self.host.uid, &ticket)).unwrap_or_default();
            self.store.stored = fleet.consult(&self.store.stored, &self.host, &mut self.seen).ok_or(Halt::Outdated)?;
            match lifecycle::decide(&self.host, &self.seen, Timestamp::now()) {
                Decision::Observe(need) => self.observe(need).await?,
                Decision::Advance(next) => self.host = *next,
                Decision::Save(next) => {
                    self.host = *next;
                    self.save_progress("").await?;
                }
                Decision::Claim(next) => {
                    if fleet.take_keys(&self.store.stored, &next) {
                        self.host = *next;
                        self.store.save_record(&self.host).await?;
                    }
                }
                Decision::Perform { .. } | Decision::Order { .. } if self.store.turn.is_none() => {
                    self.wait_for_turn().await?;
                }
                Decision::Perform { effect, host, activity } => {
                    self.host = *host;
                    self.perform(effect, &activity).await?;
                }
                Decision::Order { number, task, host, activity } => {
                    self.host = *host;
                    self.order(number, task, &activity).await?;
                }
                Decision::Stop(outcome) => {
                    if self.finish(&outcome).await? {
                        return Ok(outcome);
                    }
                }
            }
        }
        Err(Halt::Failed(format!("no outcome after {MAX_DECISIONS} decisions in state \"{}\"", self.host.state())))
    }

    /// Returns false if saving has changed what there is to decide on.
    async fn finish(&mut self, outcome: &Outcome) -> Result<bool, Halt> {
        if *outcome == Outcome::Leave {
            return Ok(true);
        }
        let before = self.store.stored.version.clone();
        lifecycle::conclude(&mut self.host, outcome, &self.seen, Timestamp::now());
        self.store.save(&mut self.host).await?;
        if *outcome == Outcome::Release {
            // Only now do the duplicates see whether this host leaves an OS behind.
            if self.store.stored.version != before {
                return Ok(false);
            }
            if let Some(secret) = self.host.secret() {
                secrets::review(self.context, &secret).await?;
            }
            self.store.release().await?;
        }
        Ok(true)
    }

    /// If the proof of the machine has grown old by then, it is taken again with the turn in hand.
    async fn wait_for_turn(&mut self) -> Result<(), Halt> {
        self.store.place = None;
        let (context, silence) = (self.context, if self.has_unsaved_power() { SLOW } else { intake::SILENCE });
        let mut turn = pin!(TurnToAct::wait());
        let mut floor = pin!(context.intake.floor(Instant::now() + silence).fuse());
        while self.store.turn.is_none() {
            tokio::select! {
                biased;
                turn = &mut turn => self.store.turn = Some(turn),
                () = context.fleet.interruption(&self.store.stored) => return Err(Halt::Outdated),
                _floor = &mut floor => self.save_progress("Waiting for its turn to act, behind other hosts").await?,
            }
        }
        if self.read_at.elapsed() > FRESH / 2 {
            self.seen.reading = None;
        }
        Ok(())
    }

    async fn perform(&mut self, effect: Effect, activity: &str) -> Result<(), Halt> {
        let before = self.store.stored.version.clone();
        if self.has_unsaved_state() {
            self.save_progress(activity).await?;
        } else {
            self.store.save_record(&self.host).await?;
        }
        if let Err(halt) = self.confirm(&before).await {
            // Left in the record, it would count as possibly sent, and never be sent.
            if matches!(effect, Effect::Restart { .. }) {
                self.host.take_back_reset();
                let _ = self.store.save_record(&self.host).await;
            }
            return Err(halt);
        }
        self.store.turn = None;
        let Some(Ok(reading)) = self.seen.reading.take() else { return Err(Halt::Outdated) };

        tracing::info!(activity, "writing to the BMC if needed");
        let (bmc, wanted, context, host) = (self.connected(), effect.clone(), self.context.clone(), self.host.clone());
        let mut write = pin!(async move {
            match wanted {
                Effect::Attachments(effect) => attachments::perform(context, bmc?, host, reading.system, effect).await,
                Effect::Firmware(effect) => firmware::perform(context, bmc?, host, reading.system, effect).await,
                _ => {
                    bmc?.perform(&reading.system, &wanted).await?;
                    crate::metrics::performed(&host, &wanted);
                    Ok(Box::new(|_: &mut Observed| {}) as Learned)
                }
            }
        });
        let result = match timeout(SLOW, &mut write).await {
            Ok(result) => result,
            Err(_) => {
                let (result, saved) = tokio::join!(write, self.save_progress(activity));
                saved?;
                result
            }
        };
        let result = result.map(|learned| learned(&mut self.seen));
        self.seen.performed.push((self.host.visit, effect, result));
        Ok(())
    }

    async fn order(&mut self, number: u32, task: Task, activity: &str) -> Result<(), Halt> {
        let before = self.store.stored.version.clone();
        self.save_progress(activity).await?;
        // It lists the disks that are about to be erased.
        if let Some(event) = self.store.event.take() {
            let _ = timeout(SLOW, event).await;
        }
        self.confirm(&before).await?;
        self.store.turn = None;
        let (boot, ticket) = self.context.boot.as_ref().zip(self.host.ticket()).ok_or(Halt::Outdated)?;
        let config_drive = self.config_drive.as_ref().map(|iso| BASE64_STANDARD.encode(iso));
        tracing::info!(activity, "giving the agent an order");
        boot.order(&self.host.uid, &ticket, Order { number, task, config_drive });
        Ok(())
    }

    /// The last check before something is done to the server. `before` is the version from before the intent was saved.
    async fn confirm(&mut self, before: &str) -> Result<(), Halt> {
        // The watch may be behind a pause or an edit. A write of ours has just proved that it is not.
        if self.store.stored.version == before {
            self.store.refresh().await?;
        }
        if self.context.fleet.interrupts(&self.store.stored) || self.read_at.elapsed() > FRESH {
            return Err(Halt::Outdated);
        }
        Ok(())
    }

    fn has_unsaved_state(&self) -> bool {
        *self.host.state() != self.store.stored.state() || self.has_unsaved_power()
    }

    fn has_unsaved_power(&self) -> bool {
        self.host.status.powered_on && !self.store.stored.shows_power()
    }

    async fn save_progress(&mut self, activity: &str) -> Result<(), Halt> {
        lifecycle::in_progress(&mut self.host, activity, &self.context.site, Timestamp::now());
        self.store.save(&mut self.host).await
    }

    pub fn connected(&self) -> Result<Arc<dyn Bmc>, BmcFailure> {
        self.bmc
            .clone()
            .ok_or_else(|| BmcFailure { cause: Cause::Unanswered, message: "not connected to the BMC".into() })
    }
}
