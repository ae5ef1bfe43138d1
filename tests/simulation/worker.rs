//! A model of `src/controller/worker.rs`: when one host gets its passes.

use std::{mem::take, rc::Rc};

use futures::FutureExt;
use rackwright::{
    identity::Uid,
    lifecycle::{self, Outcome, Stored},
};

use crate::{
    controller::Controller,
    executor::{Millis, NEVER, SECOND, timestamp},
    pass::{Halt, Pass},
    promises::Promise,
    world::Sim,
};

/// The few hosts here would rest for under a second, and little would happen meanwhile.
const LARGE_FLEET: usize = 10_000;
const LONGEST_QUEUE: Millis = 20 * SECOND;

pub async fn run(sim: Rc<Sim>, controller: Rc<Controller>, uid: Uid) {
    let mut retry_at: Option<Millis> = None;
    let mut api_back_off: Millis = 0;
    let (mut is_first, mut granted) = (true, false);
    while let Some(stored) = controller.fleet.begin_pass(&uid) {
        let rests = take(&mut is_first) && stored.host.is_at_rest();
        let is_newcomer = stored.host.is_newcomer();
        let has_place = take(&mut granted) || (is_newcomer && !intake_is_full(&sim));
        let mut pass = Pass::new(&sim, &controller, stored, retry_at.is_some_and(|at| at <= sim.clock.now()));
        pass.awaits_its_turn = rests || (is_newcomer && !has_place);
        let result = pass.run().await;
        let queues = !rests && matches!(result, Err(Halt::NotItsTurn));
        let (now, jitter) = (sim.clock.now(), sim.world().rng.f64());
        let delay = match result {
            Ok(outcome) => {
                api_back_off = 0;
                let delay = lifecycle::next_pass(&outcome, &pass.host, timestamp(now), jitter);
                let delay = delay.map(|delay| delay.as_millis() as Millis + 1);
                retry_at = match outcome {
                    Outcome::Fail(_) => {
                        retry_at.filter(|at| *at > now).into_iter().chain(delay.map(|it| now + it)).min()
                    }
                    Outcome::Wait { .. } => retry_at,
                    _ => None,
                };
                delay.unwrap_or(NEVER)
            }
            Err(Halt::NotItsTurn) if rests => {
                let mut world = sim.world();
                world.say(&uid.0, "rests until its first poll");
                world.reach("rest after a start");
                world.check_rest(&uid.0, &pass.store.stored.version);
                let hosts = if world.chance(50) { LARGE_FLEET } else { controller.fleet.size() };
                lifecycle::first_poll(hosts, jitter).as_millis() as Millis + 1
            }
            Err(Halt::NotItsTurn) => {
                let mut world = sim.world();
                world.say(&uid.0, "queues for the intake");
                world.reach("queued newcomer");
                world.within(1..LONGEST_QUEUE)
            }
            Err(Halt::Outdated) => {
                (is_first, granted) = (rests, has_place);
                sim.clock.sleep(1).await;
                continue;
            }
            Err(Halt::Failed) => {
                api_back_off = (api_back_off * 2).clamp(SECOND / 2, 15 * SECOND);
                api_back_off
            }
        };
        let slept = wait(&sim, &controller, &pass.store.stored, delay).await;
        granted = queues && slept;
    }
}

fn intake_is_full(sim: &Sim) -> bool {
    let world = &mut *sim.world();
    world.chance(world.weather.crowds)
}

/// Until the host changes, or else for all of `delay`, and then gives true.
async fn wait(sim: &Sim, controller: &Controller, stored: &Stored, delay: Millis) -> bool {
    let fleet = &controller.fleet;
    // Lets the others in, even if the host has changed already.
    sim.clock.sleep(1).await;
    let slept = tokio::select! {
        biased;
        () = sim.clock.sleep(delay) => true,
        () = fleet.change(stored) => false,
    };
    // The next pass would make up for a lost wake-up, and so hide it. None is due to a host that has gone.
    let unprompted = slept && !sim.clock.was_woken() && fleet.stored(&stored.host.uid).is_some();
    if unprompted && fleet.change(stored).now_or_never().is_some() {
        sim.world().breach(Promise::NoSilence, &stored.host.name.name, "has changed, and was not woken");
    }
    slept
}
