//! A model of `src/controller/pass.rs`, with the same order of saves, checks and writes.

use std::{pin::pin, rc::Rc, sync::Arc};

use rackwright::{
    lifecycle::{
        self, BmcFailure, Decision, Effect, Host, ImageState, Inventory, Need, Observed, Outcome, Query, SecretState,
        Stored, firmware,
    },
    protocol::{PackedImage, Task},
};

use crate::{
    agent::Token,
    controller::Controller,
    executor::{Millis, SECOND, timestamp},
    faults::Fate,
    promises::Promise,
    rack,
    store::Store,
    world::Sim,
};

const SLOW: Millis = SECOND;
const FRESH: Millis = 10 * SECOND;
const MAX_DECISIONS: usize = 400;

pub enum Halt {
    Outdated,
    NotItsTurn,
    Failed,
}

pub struct Pass<'a> {
    sim: &'a Rc<Sim>,
    controller: &'a Rc<Controller>,
    pub store: Store<'a>,
    pub host: Host,
    /// It may do whatever needs no BMC, such as refusing a duplicate.
    pub awaits_its_turn: bool,
    seen: Observed,
    /// Where in the rack the last reading was made, and when.
    socket: usize,
    read_at: Millis,
}

impl<'a> Pass<'a> {
    pub fn new(sim: &'a Rc<Sim>, controller: &'a Rc<Controller>, stored: Arc<Stored>, retry_due: bool) -> Self {
        let mut seen = Observed { retry_due, site: sim.site.clone(), ..Observed::default() };
        seen.firmware.objects = Some(firmware::Objects::default());
        let (host, store) = (Host::clone(&stored.host), Store { sim, controller, stored });
        Self { sim, controller, store, host, awaits_its_turn: false, seen, socket: 0, read_at: sim.clock.now() }
    }

    pub async fn run(&mut self) -> Result<Outcome, Halt> {
        let (controller, fleet) = (self.controller, &self.controller.fleet);
        for _ in 0..MAX_DECISIONS {
            self.seen.agent = self.token().map(|it| controller.sessions.borrow_mut().news(it)).unwrap_or_default();
            self.store.stored = fleet.consult(&self.store.stored, &self.host, &mut self.seen).ok_or(Halt::Outdated)?;
            // The fleet has it from the real clock.
            self.seen.listening_since = timestamp(controller.started);
            match lifecycle::decide(&self.host, &self.seen, timestamp(self.sim.clock.now())) {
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
        self.sim.world().breach(Promise::NoSilence, &self.host.name.name, "has a pass that never ends");
        Err(Halt::Failed)
    }

    fn token(&self) -> Option<Token> {
        self.host.ticket().map(|ticket| Token { host: self.host.uid.0.clone(), boot: ticket.boot })
    }

    async fn finish(&mut self, outcome: &Outcome) -> Result<bool, Halt> {
        if *outcome == Outcome::Leave {
            return Ok(true);
        }
        let (before, now) = (self.store.stored.version.clone(), timestamp(self.sim.clock.now()));
        lifecycle::conclude(&mut self.host, outcome, &self.seen, now);
        self.store.save(&mut self.host).await?;
        self.sim.world().check_outcome(&self.store.stored.host, outcome, now);
        if *outcome == Outcome::Release {
            if self.store.stored.version != before {
                return Ok(false);
            }
            self.store.release().await?;
        }
        Ok(true)
    }

    async fn observe(&mut self, need: Need) -> Result<(), Halt> {
        match need {
            Need::Addresses(_) | Need::Secret if self.awaits_its_turn => return Err(Halt::NotItsTurn),
            Need::Secret => {
                self.seen.secret = Some(SecretState::Usable { version: "1".into(), digest: "d".into(), kept: true });
            }
            Need::Addresses(address) => {
                self.seen.addresses = Some(self.look(move |_| Ok(rack::resolve(&address))).await?);
            }
            Need::Reading(address, query) => {
                let socket = rack::socket(&address);
                self.seen.reading = Some(self.look(move |sim| sim.world().read_bmc(socket, &query)).await?);
                (self.socket, self.read_at) = (socket, self.sim.clock.now());
            }
            Need::Inventory { system } => {
                let (socket, query) = (self.socket, Query::Glance(system));
                let read = move |sim: &Rc<Sim>| sim.world().read_bmc(socket, &query).map(|_| Inventory::default());
                self.seen.inventory = Some(self.look(read).await?);
            }
            Need::IsoMirror { .. } => self.seen.iso_mirror = Some(Ok(None)),
            Need::ConfigDrive => self.seen.config_drive = Some(Ok(1)),
            Need::Cached { .. } => self.seen.cached = Some(true),
            Need::Image { image, .. } => {
                let packed = PackedImage { id: image.url.clone(), disk_bytes: 1, data_bytes: 1, sector_bytes: None };
                self.seen.image = Some((image, ImageState::Ready { image: packed, digest: "d".into() }));
            }
            other => panic!("the model has no {other:?}"),
        }
        Ok(())
    }

    async fn look<T: 'static>(
        &mut self,
        read: impl FnOnce(&Rc<Sim>) -> Result<T, BmcFailure> + 'static,
    ) -> Result<Result<T, BmcFailure>, Halt> {
        let (sim, controller) = (self.sim, self.controller);
        let (mut answer, mut slow) = (pin!(ask(sim, read)), pin!(sim.clock.sleep(SLOW)));
        let mut unsaved = self.has_unsaved_state();
        loop {
            tokio::select! {
                biased;
                () = controller.fleet.interruption(&self.store.stored) => return Err(Halt::Outdated),
                answer = &mut answer => return Ok(answer),
                () = &mut slow, if unsaved => {}
            }
            unsaved = false;
            self.save_progress("Waiting for the BMC").await?;
        }
    }

    async fn perform(&mut self, effect: Effect, activity: &str) -> Result<(), Halt> {
        let before = self.store.stored.version.clone();
        if self.has_unsaved_state() {
            self.save_progress(activity).await?;
        } else {
            self.store.save_record(&self.host).await?;
        }
        self.confirm(&before).await?;
        let Some(Ok(_)) = self.seen.reading.take() else { return Err(Halt::Outdated) };

        let (sim, controller, socket) = (self.sim, self.controller.clone(), self.socket);
        let (name, wanted) = (self.host.name.name.clone(), effect.clone());
        let mut write = pin!(ask(sim, move |sim| {
            rack::write_bmc(sim, socket, &name, &wanted)?;
            controller.may_crash(sim, &mut sim.world(), "crash after a BMC write");
            Ok(())
        }));
        let quick = tokio::select! {
            biased;
            result = &mut write => Some(result),
            () = sim.clock.sleep(SLOW) => None,
        };
        let result = match quick {
            Some(result) => result,
            None => {
                let (result, saved) = futures::join!(write, self.save_progress(activity));
                saved?;
                result
            }
        };
        self.seen.performed.push((self.host.visit, effect, result));
        Ok(())
    }

    async fn order(&mut self, number: u32, task: Task, activity: &str) -> Result<(), Halt> {
        let before = self.store.stored.version.clone();
        self.save_progress(activity).await?;
        self.confirm(&before).await?;
        let token = self.token().ok_or(Halt::Outdated)?;
        self.controller.sessions.borrow_mut().post(token, self.sim.clock.now(), number, task);
        self.controller.order_posted.notify_waiters();
        Ok(())
    }

    async fn confirm(&mut self, before: &str) -> Result<(), Halt> {
        if self.store.stored.version == before {
            self.store.refresh().await?;
        }
        let now = self.sim.clock.now();
        if self.controller.fleet.interrupts(&self.store.stored) || now - self.read_at > FRESH {
            return Err(Halt::Outdated);
        }
        if self.controller.may_write(now) { Ok(()) } else { Err(Halt::Failed) }
    }

    fn has_unsaved_state(&self) -> bool {
        let stored = &self.store.stored;
        *self.host.state() != stored.state() || (self.host.status.powered_on && !stored.shows_power())
    }

    async fn save_progress(&mut self, activity: &str) -> Result<(), Halt> {
        lifecycle::in_progress(&mut self.host, activity, &self.sim.site, timestamp(self.sim.clock.now()));
        self.store.save(&mut self.host).await
    }
}

/// One exchange with a BMC, or with DNS.
async fn ask<T: 'static>(
    sim: &Rc<Sim>,
    serve: impl FnOnce(&Rc<Sim>) -> Result<T, BmcFailure> + 'static,
) -> Result<T, BmcFailure> {
    let (fate, there, back) = sim.world().bmc_journey();
    let answer = if fate == Fate::RequestLost { Err(rack::silence()) } else { sim.send(there, serve).await.unwrap() };
    sim.clock.sleep(back).await;
    if fate == Fate::AnswerLost {
        sim.world().reach("lost answer of a BMC");
        return Err(rack::silence());
    }
    answer
}
