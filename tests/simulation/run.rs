//! One run: users and faults for a while, then calm, then one more restart.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
    sync::Arc,
};

use jiff::SignedDuration;
use rackwright::lifecycle::{Ramdisk, Site};

use crate::{
    controller,
    executor::{Clock, Executor, MINUTE, Millis, SECOND},
    faults::{self, Weather},
    promises::Promise,
    world::{Sim, World},
};

const STORM: Millis = 10 * MINUTE;
/// Longer than any back-off or deadline that these hosts can meet.
const QUIET: Millis = 6 * MINUTE;
const LONGEST_CALM: Millis = 60 * MINUTE;
/// Many times the longest honest run.
const MAX_STEPS: u64 = 200_000;

pub struct Run {
    pub seed: u64,
    pub steps: u64,
    pub trail: Vec<String>,
    pub reached: BTreeMap<&'static str, u64>,
    pub failure: Option<String>,
}

impl Run {
    pub fn of(seed: u64) -> Self {
        let mut world = World::new(seed);
        let ramdisk =
            Ramdisk { architecture: "x86_64".into(), secure_boot: true, boot_limit: SignedDuration::from_mins(5) };
        world.say("run", format!("seed {seed}, {:?}", world.weather));
        let site = Arc::new(Site { ramdisk: Some(ramdisk), ..Site::default() });
        let sim = Rc::new(Sim { clock: Clock::default(), site, world: RefCell::new(world) });

        let (mut executor, mut steps, over) = (Executor::default(), 0, Rc::new(Cell::new(false)));
        sim.clock.spawn(Rc::default(), 0, direct(sim.clone(), over.clone()));
        executor.adopt(&sim.clock);
        while !over.get() && sim.world().failure.is_none() {
            steps += 1;
            if catch_unwind(AssertUnwindSafe(|| executor.step(&sim.clock, |now| sim.world().now = now))).is_err() {
                sim.world().fail("a task panicked".into());
            } else if steps == MAX_STEPS {
                sim.world().fail(format!("there is no end after {steps} steps"));
            }
        }
        let world = &mut *sim.world();
        let (trail, reached) = (std::mem::take(&mut world.trail), std::mem::take(&mut world.reached));
        Self { seed, steps, trail, reached, failure: world.failure.take() }
    }
}

async fn direct(sim: Rc<Sim>, over: Rc<Cell<bool>>) {
    controller::start(&sim);
    while sim.clock.now() < STORM {
        sim.world().user_acts();
        // A fault does most harm while an edit is being carried out.
        let (strikes, delay, pause) = {
            let mut world = sim.world();
            let hurried = world.chance(25);
            (
                world.chance(25),
                world.within(0..300),
                world.within(if hurried { 1..SECOND } else { SECOND..30 * SECOND }),
            )
        };
        if strikes {
            sim.later(delay, faults::strike);
        }
        sim.clock.sleep(pause).await;
    }
    sim.world().weather = Weather::default();
    sim.world().say("run", "the faults stop");

    sim.clock.sleep(QUIET).await;
    while sim.clock.now() < sim.world().last_write + QUIET {
        if sim.clock.now() > STORM + LONGEST_CALM {
            return sim.world().breach(
                Promise::OnceAndOnlyThere,
                "a host",
                "is still written an hour after the last fault",
            );
        }
        sim.clock.sleep(MINUTE).await;
    }
    sim.world().check_settled();

    let (restarted, leader) = (sim.clock.now(), sim.world().leader.clone().unwrap());
    let in_conflict = sim.world().hosts_in_conflict();
    sim.world().judged_anew = in_conflict;
    leader.crash(&sim, &mut sim.world());
    sim.clock.sleep(90 * SECOND).await;
    if sim.world().last_write >= restarted {
        sim.world().breach(Promise::OnceAndOnlyThere, "a settled host", "is written after a restart");
    }
    sim.world().check_settled();
    over.set(true);
}
