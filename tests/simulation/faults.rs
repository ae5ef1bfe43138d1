//! What goes wrong, and how often.

use std::rc::Rc;

use crate::{
    executor::{Millis, SECOND},
    rack::SERVERS,
    world::{Sim, World},
};

/// A BMC that changes its address is away for longer than a reading is trusted. No check could close that gap.
const RECABLING: Millis = 30 * SECOND;

/// Percentages. Each run has its own, and some are zero: all faults at once would keep hosts from getting far.
#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    pub crashes: u8,
    pub partitions: u8,
    pub lost_by_bmcs: u8,
    pub mishaps: u8,
    /// How often a newcomer finds the intake full.
    pub crowds: u8,
    lost_by_the_api: u8,
    delays: u8,
    lag: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Answered,
    RequestLost,
    AnswerLost,
}

impl Weather {
    pub fn pick(rng: &mut fastrand::Rng) -> Self {
        let mut one_of = |choices: &[u8]| *rng.choice(choices).unwrap();
        Self {
            crashes: one_of(&[0, 2, 2, 8, 8, 25, 100]),
            partitions: one_of(&[0, 1, 4]),
            lost_by_bmcs: one_of(&[0, 3, 12]),
            mishaps: one_of(&[0, 0, 4]),
            crowds: one_of(&[0, 0, 50]),
            lost_by_the_api: one_of(&[0, 3, 12]),
            delays: one_of(&[0, 3, 8]),
            lag: one_of(&[0, 5, 30]),
        }
    }
}

impl World {
    /// With the time there, and the time back. A leader that cannot renew its lease has a slow way to the API server.
    pub fn api_journey(&mut self, renewing: bool) -> (Fate, Millis, Millis) {
        let slow = self.chance(if renewing { self.weather.delays / 2 } else { 50 });
        let there = self.within(if slow { SECOND..30 * SECOND } else { 1..30 });
        (self.fate(self.weather.lost_by_the_api), there, self.within(1..30))
    }

    pub fn bmc_journey(&mut self) -> (Fate, Millis, Millis) {
        let longest = if self.chance(self.weather.delays) { 2 * SECOND } else { 100 };
        (self.fate(self.weather.lost_by_bmcs), self.within(1..longest), self.within(1..2 * longest))
    }

    pub fn watch_lag(&mut self) -> Millis {
        let longest = if self.chance(self.weather.lag) { 30 * SECOND } else { 40 };
        self.within(0..longest)
    }

    fn fate(&mut self, percent: u8) -> Fate {
        match (self.chance(percent), self.rng.bool()) {
            (false, _) => Fate::Answered,
            (true, false) => Fate::RequestLost,
            (true, true) => Fate::AnswerLost,
        }
    }

    fn cut_off(&mut self, server: usize, span: Millis) {
        let until = &mut self.rack.servers[server].unreachable_until;
        *until = (*until).max(self.now + span);
    }
}

/// One fault that no request has brought about.
pub fn strike(sim: &Rc<Sim>) {
    let world = &mut *sim.world();
    let (server, socket) = (world.rng.usize(..SERVERS), world.rng.usize(..SERVERS));
    let leader = world.leader.clone().filter(|leader| leader.is_renewing());
    match (world.rng.u8(..12), leader) {
        (0, Some(leader)) => leader.crash(sim, world),
        (1..=3, Some(leader)) => leader.depose(sim, world),
        (4, Some(leader)) if leader.answers(world.now) => {
            let span = world.within(SECOND..40 * SECOND);
            world.say(&leader.name, format!("is frozen for {span} ms"));
            leader.life.frozen_until.set(world.now + span);
            if span > 8 * SECOND {
                leader.depose(sim, world);
            }
        }
        (5 | 6, _) => {
            world.say("storage", "ends the watches");
            world.storage.expire_watches();
        }
        (7, _) => {
            let home = world.rack.wiring.iter().position(|there| *there == server).unwrap();
            // Back where it belongs, if it is not there.
            let other = if home == server { socket } else { server };
            world.say("rack", format!("swaps the addresses .{home} and .{other}"));
            world.reach("swap");
            world.cut_off(server, RECABLING);
            world.cut_off(world.rack.wiring[other], RECABLING);
            world.rack.wiring.swap(home, other);
        }
        (8, _) if world.weather.mishaps > 0 => {
            world.switch_off(server, "suffers a power cut");
            world.mishap(server);
        }
        _ => {
            let span = world.within(5 * SECOND..90 * SECOND);
            world.say(format!("server {server}"), format!("its BMC is away for {span} ms"));
            world.reach("outage");
            world.cut_off(server, span);
        }
    }
}
