//! One controller process around the real fleet: a model of the lease and the watch in `src/controller`.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

use futures::StreamExt;
use kube::api::DynamicObject;
use rackwright::{controller::Fleet, identity::Uid};
use serde_json::Value;
use tokio::sync::Notify;

use crate::{
    agent::Sessions,
    executor::{Life, MINUTE, Millis, NEVER, SECOND},
    storage::{Event, text},
    worker,
    world::{Sim, World},
};

/// How long a leader trusts its last renewal, and how long the next waits for it.
const LEASE_DEADLINE: Millis = 10 * SECOND;
const LEASE_DURATION: Millis = 15 * SECOND;

pub struct Controller {
    pub name: String,
    pub fleet: Fleet,
    pub life: Rc<Life>,
    pub started: Millis,
    pub sessions: RefCell<Sessions>,
    pub order_posted: Notify,
    /// `NEVER` while it renews its lease.
    deadline: Cell<Millis>,
    workers: RefCell<BTreeSet<Uid>>,
}

pub fn start(sim: &Rc<Sim>) {
    let mut world = sim.world();
    world.leaders_so_far += 1;
    let controller = Rc::new(Controller {
        name: format!("leader {}", world.leaders_so_far),
        fleet: Fleet::default(),
        life: Rc::default(),
        started: world.now,
        sessions: RefCell::default(),
        order_posted: Notify::new(),
        deadline: Cell::new(NEVER),
        workers: RefCell::default(),
    });
    world.say(&controller.name, "starts");
    if world.leader.replace(controller.clone()).is_some_and(|old| !old.life.ended.get()) {
        world.reach("takeover");
    }
    sim.clock.spawn(controller.life.clone(), 0, watch(sim.clone(), controller));
}

impl Controller {
    pub fn may_write(&self, now: Millis) -> bool {
        now < self.deadline.get()
    }

    pub fn is_renewing(&self) -> bool {
        self.deadline.get() == NEVER
    }

    pub fn answers(&self, now: Millis) -> bool {
        self.fleet.is_listed() && !self.life.ended.get() && now >= self.life.frozen_until.get() && self.may_write(now)
    }

    pub fn may_crash(&self, sim: &Rc<Sim>, world: &mut World, moment: &'static str) {
        if self.is_renewing() && world.chance(world.weather.crashes) {
            world.reach(moment);
            self.crash(sim, world);
        }
    }

    /// Just before a write, which may then land after the next leader has listed the hosts.
    pub fn may_be_deposed(&self, sim: &Rc<Sim>, world: &mut World) {
        if self.is_renewing() && world.chance(world.weather.partitions) {
            self.depose(sim, world);
        }
    }

    pub fn crash(&self, sim: &Rc<Sim>, world: &mut World) {
        world.say(&self.name, "crashes");
        self.life.ended.set(true);
        self.deadline.set(world.now);
        sim.later(world.within(2 * SECOND..8 * SECOND), start);
    }

    /// It hears no more from its watch and cannot renew, but runs on beside the next leader.
    pub fn depose(&self, sim: &Rc<Sim>, world: &mut World) {
        world.say(&self.name, "is cut off from its lease and its watch");
        self.deadline.set(world.now + LEASE_DEADLINE);
        sim.later(LEASE_DURATION, start);
        let life = self.life.clone();
        sim.later(MINUTE, move |_| life.ended.set(true));
    }
}

pub fn dynamic(mut host: Value) -> DynamicObject {
    let metadata = serde_json::from_value(host.as_object_mut().unwrap().remove("metadata").unwrap()).unwrap();
    DynamicObject { types: None, metadata, data: host }
}

async fn watch(sim: Rc<Sim>, controller: Rc<Controller>) {
    let fleet = &controller.fleet;
    let uid_of = |host: &Value| Uid(text(&host["metadata"]["uid"]).into());
    let ensure_worker = |uid: Uid| {
        if controller.workers.borrow_mut().insert(uid.clone()) {
            sim.clock.spawn(controller.life.clone(), 0, worker::run(sim.clone(), controller.clone(), uid));
        }
    };
    while controller.is_renewing() {
        let (hosts, mut events) = sim.world().storage.list_and_watch();
        let listed: BTreeSet<Uid> = hosts.iter().map(uid_of).collect();
        for host in hosts {
            fleet.watched(dynamic(host));
        }
        for gone in controller.workers.borrow().difference(&listed) {
            fleet.remove(gone);
        }
        fleet.mark_listed();
        listed.into_iter().for_each(ensure_worker);

        while let Some((sent, event)) = events.next().await {
            let lag = sim.world().watch_lag();
            sim.clock.sleep(sent + lag - sim.clock.now()).await;
            match event {
                _ if !controller.is_renewing() => return,
                Event::Applied(host) => {
                    let uid = uid_of(&host);
                    fleet.watched(dynamic(host));
                    ensure_worker(uid);
                }
                Event::Deleted(name) => drop(fleet.remove(&Uid(name))),
            }
        }
        let pause = sim.world().within(SECOND..20 * SECOND);
        sim.clock.sleep(pause).await;
        sim.world().reach("relist");
    }
}
