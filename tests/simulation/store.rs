//! `src/controller/store.rs`, over a network that loses and delays.

use std::{rc::Rc, sync::Arc};

use rackwright::lifecycle::{Host, Stored};
use serde_json::Value;

use crate::{
    controller::{Controller, dynamic},
    executor::{Millis, SECOND, timestamp},
    faults::Fate,
    pass::Halt,
    storage::ApiError,
    world::Sim,
};

const TIMEOUT: Millis = 10 * SECOND;

pub struct Store<'a> {
    pub sim: &'a Rc<Sim>,
    pub controller: &'a Rc<Controller>,
    pub stored: Arc<Stored>,
}

impl Store<'_> {
    pub async fn save_record(&mut self, host: &Host) -> Result<(), Halt> {
        self.patch(self.stored.record_patch(host)).await
    }

    pub async fn save(&mut self, host: &mut Host) -> Result<(), Halt> {
        self.save_record(host).await?;
        self.patch(self.stored.status_patch(host, timestamp(self.sim.clock.now()))).await?;
        for notice in host.news.drain(..) {
            self.sim.world().say(&host.name.name, format!("event {}", notice.reason));
        }
        self.patch(self.stored.spent_annotations_patch(host)).await
    }

    pub async fn release(&mut self) -> Result<(), Halt> {
        let result = self.call(Some(self.stored.release_patch())).await;
        self.settle(result.map(drop)).await
    }

    pub async fn refresh(&self) -> Result<(), Halt> {
        self.take_in(self.call(None).await.map_err(|_| Halt::Failed)?);
        Ok(())
    }

    async fn patch(&mut self, patch: Option<Value>) -> Result<(), Halt> {
        if patch.is_none() {
            return Ok(());
        }
        let answer = self.call(patch).await;
        let result = answer.map(|host| self.stored = self.take_in(host));
        self.settle(result).await
    }

    fn take_in(&self, host: Value) -> Arc<Stored> {
        self.controller.fleet.answered(&self.stored, dynamic(host)).0
    }

    async fn settle(&self, result: Result<(), ApiError>) -> Result<(), Halt> {
        if result != Err(ApiError::Stale) {
            return result.map_err(|_| Halt::Failed);
        }
        self.sim.world().reach("stale write");
        self.refresh().await?;
        Err(if self.controller.fleet.has_moved_on(&self.stored) { Halt::Outdated } else { Halt::Failed })
    }

    /// A write, or without a patch a read.
    async fn call(&self, patch: Option<Value>) -> Result<Value, ApiError> {
        let (sim, controller, name) = (self.sim, self.controller.clone(), self.stored.host.name.name.clone());
        if patch.is_some() {
            controller.may_be_deposed(sim, &mut sim.world());
        }
        let (fate, there, back) = sim.world().api_journey(controller.is_renewing());
        if fate == Fate::RequestLost || (patch.is_some() && !controller.may_write(sim.clock.now())) {
            sim.clock.sleep(back).await;
            return Err(ApiError::Unavailable);
        }
        let answer = sim.send(there, move |sim| match patch {
            Some(patch) => write(sim, &controller, &name, &patch),
            None => sim.world().get(&name),
        });
        let answer = tokio::select! {
            biased;
            answer = answer => answer.unwrap(),
            () = sim.clock.sleep(TIMEOUT) => return Err(ApiError::Unavailable),
        };
        sim.clock.sleep(back).await;
        if fate == Fate::AnswerLost {
            sim.world().reach("lost answer of the API server");
            sim.world().say(&self.stored.host.name.name, "the API server's answer is lost");
            return Err(ApiError::Unavailable);
        }
        answer
    }
}

fn write(sim: &Rc<Sim>, sender: &Rc<Controller>, name: &str, patch: &Value) -> Result<Value, ApiError> {
    let world = &mut *sim.world();
    let host = world.patch(name, patch)?;
    let late = !world.leader.as_ref().is_some_and(|leader| Rc::ptr_eq(leader, sender));
    if late {
        world.say(name, format!("a write of {} lands late", sender.name));
        world.reach("late write of an old leader");
    }
    world.check_claim(name, &host, late);
    world.note_write(name, patch, &host);
    sender.may_crash(sim, world, "crash after a stored write");
    Ok(host)
}
