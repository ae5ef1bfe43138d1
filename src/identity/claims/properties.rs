//! The index under random creates, edits, deletes, failed writes, a lagging watch and restarts.
//!
//! A small model plays the API server and the controller. There are few machines and few keys, so
//! that nearly every host collides with another.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};

use super::{
    tests::{holding, host, mac, uid},
    *,
};
use crate::identity::Fingerprint;

const MACHINES: usize = 3;
/// Each machine answers at two addresses, and only its fingerprint shows that.
const ADDRESSES: usize = 2 * MACHINES;

#[derive(Clone, Debug)]
enum Step {
    Create {
        mac: usize,
        address: usize,
    },
    Edit {
        host: usize,
        mac: usize,
        address: usize,
    },
    Delete {
        host: usize,
    },
    /// Reads the BMC, takes the keys and sends the write.
    Register {
        host: usize,
    },
    /// A write that was sent reaches the API server, which checks its version.
    Land {
        write: usize,
    },
    Lose {
        write: usize,
    },
    /// The watch delivers this many events.
    Deliver {
        events: usize,
    },
    Restart {
        order: u64,
    },
}

fn step() -> impl Strategy<Value = Step> {
    let (any_one, mac, address) = (0..100_usize, 0..5_usize, 0..ADDRESSES);
    prop_oneof![
        3 => (mac.clone(), address.clone()).prop_map(|(mac, address)| Step::Create { mac, address }),
        2 => (any_one.clone(), mac, address).prop_map(|(host, mac, address)| Step::Edit { host, mac, address }),
        2 => any_one.clone().prop_map(|host| Step::Delete { host }),
        6 => any_one.clone().prop_map(|host| Step::Register { host }),
        4 => any_one.clone().prop_map(|write| Step::Land { write }),
        1 => any_one.prop_map(|write| Step::Lose { write }),
        6 => (1..4_usize).prop_map(|events| Step::Deliver { events }),
        1 => any::<u64>().prop_map(|order| Step::Restart { order }),
    ]
}

#[derive(Clone, Debug)]
struct Object {
    version: u64,
    profile: Profile,
    address: usize,
    /// The machine that its record is for.
    machine: Option<usize>,
}

#[derive(Default)]
struct World {
    stored: BTreeMap<usize, Object>,
    clock: u64,
    created: usize,
    watch: VecDeque<(usize, Option<Object>)>,
    in_flight: Vec<(usize, Object)>,
    cache: BTreeMap<usize, Object>,
    claims: Claims,
    /// The hosts that were last told that they are refused, and have not been woken since.
    sleeping: BTreeSet<usize>,
}

fn fingerprint(machine: usize) -> Fingerprint {
    let uuid = format!("00000000-0000-0000-0000-{:012}", machine + 1);
    Fingerprint::new(&uuid, "SHARED", Some(mac(machine)).as_deref().filter(|_| machine > 0))
}

fn pick(objects: &BTreeMap<usize, Object>, choice: usize) -> Option<(usize, Object)> {
    objects.iter().nth(choice % objects.len().max(1)).map(|(n, object)| (*n, object.clone()))
}

impl World {
    fn apply(&mut self, step: &Step) {
        match *step {
            Step::Create { mac, address } => {
                self.created += 1;
                let mut profile = host(self.created, mac, &format!("redfish://bmc-{address}"));
                // Creation times tie, and do not follow the order in which hosts are seen.
                profile.created = jiff::Timestamp::from_second((self.created as i64 * 7) % 5).unwrap();
                self.store(self.created, Object { version: 0, profile, address, machine: None });
            }
            Step::Edit { host: choice, mac, address } => {
                if let Some((n, mut object)) = pick(&self.stored, choice) {
                    object.profile.spec = host(n, mac, &format!("redfish://bmc-{address}")).spec;
                    self.store(n, Object { address, ..object });
                }
            }
            Step::Delete { host } => {
                if let Some((n, _)) = pick(&self.stored, host) {
                    self.stored.remove(&n);
                    self.watch.push_back((n, None));
                }
            }
            Step::Register { host } => self.register(host),
            Step::Land { write } | Step::Lose { write } if !self.in_flight.is_empty() => {
                let (n, object) = self.in_flight.remove(write % self.in_flight.len());
                if matches!(step, Step::Land { .. })
                    && self.stored.get(&n).is_some_and(|now| now.version == object.version)
                {
                    self.store(n, object);
                }
            }
            Step::Land { .. } | Step::Lose { .. } => {}
            Step::Deliver { events } => (0..events).for_each(|_| self.deliver()),
            Step::Restart { order } => {
                self.claims = fresh_index(&self.stored, order);
                self.cache = self.stored.clone();
                self.watch.clear();
                self.in_flight.clear();
                self.sleeping.clear();
            }
        }
    }

    fn store(&mut self, n: usize, mut object: Object) {
        self.clock += 1;
        object.version = self.clock;
        self.stored.insert(n, object.clone());
        self.watch.push_back((n, Some(object)));
    }

    fn deliver(&mut self) {
        match self.watch.pop_front() {
            Some((n, Some(object))) => {
                self.claims.observe(&uid(n), &object.version.to_string(), object.profile.clone());
                self.cache.insert(n, object);
            }
            Some((n, None)) => {
                self.claims.remove(&uid(n));
                self.cache.remove(&n);
                self.sleeping.remove(&n);
            }
            None => {}
        }
    }

    fn register(&mut self, choice: usize) {
        let Some((n, mut object)) = pick(&self.cache, choice) else { return };
        let machine = object.address % MACHINES;
        let found = holding(&object.profile, fingerprint(machine));
        let version = object.version.to_string();
        if object.machine.is_some_and(|held| held != machine) {
            self.claims.learn(&uid(n), &version, None, Some(found.machine));
        } else if self.claims.take(&uid(n), &version, found.clone()) {
            (object.profile.holding, object.machine) = (Some(found), Some(machine));
            self.in_flight.push((n, object));
        }
    }

    fn check_never_two_holders(&self) {
        let holders: Vec<_> = self
            .stored
            .values()
            .filter_map(|object| Some((object.machine?, object.profile.holding.as_ref()?)))
            .collect();
        for (index, (machine, holding)) in holders.iter().enumerate() {
            for (other_machine, other) in &holders[..index] {
                assert_ne!(machine, other_machine, "two hosts hold one machine");
                let mut exclusive =
                    holding.machine.keys.iter().filter(|key| matches!(key, Key::Mac(_) | Key::Redfish { .. }));
                assert_eq!(exclusive.find(|key| other.machine.keys.contains(key)), None, "two hosts hold one key");
            }
        }
    }

    fn check_waiters(&mut self) {
        let woken = self.claims.drain_woken();
        for n in self.cache.keys() {
            let conflicts = self.claims.verdict(&uid(*n)).conflicts;
            assert_eq!(conflicts, self.claims.conflicts_of(&uid(*n)), "a verdict is out of date");
            if !conflicts.is_empty() {
                self.sleeping.insert(*n);
            } else if self.sleeping.remove(n) {
                assert!(woken.contains(&uid(*n)), "host {n} became free and was not woken");
            }
        }
    }
}

fn fresh_index(objects: &BTreeMap<usize, Object>, order: u64) -> Claims {
    let mut listed: Vec<_> = objects.iter().collect();
    fastrand::Rng::with_seed(order).shuffle(&mut listed);
    let mut claims = Claims::default();
    for (n, object) in listed {
        claims.observe(&uid(*n), &object.version.to_string(), object.profile.clone());
    }
    claims
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(1_910_352), failure_persistence: None, ..Config::default() })]

    #[test]
    fn never_two_holders_and_a_freed_key_wakes_its_waiters(steps in prop::collection::vec(step(), 1..80)) {
        let mut world = World::default();
        for step in &steps {
            world.apply(step);
            world.check_never_two_holders();
            world.check_waiters();
        }

        // Once the others are gone, whoever is left gets its keys, and then nothing is left in the index.
        while world.stored.len() > 1 {
            world.apply(&Step::Delete { host: 0 });
        }
        while !world.watch.is_empty() {
            world.deliver();
            world.check_waiters();
        }
        prop_assert!(world.sleeping.is_empty());
        world.apply(&Step::Delete { host: 0 });
        world.deliver();
        prop_assert!(world.claims.wanted.0.is_empty() && world.claims.blocking.0.is_empty());
    }

    #[test]
    fn verdicts_do_not_depend_on_the_order_of_the_list(steps in prop::collection::vec(step(), 1..60), a: u64, b: u64) {
        let mut world = World::default();
        steps.iter().for_each(|step| world.apply(step));
        let (first, second) = (fresh_index(&world.stored, a), fresh_index(&world.stored, b));
        for n in world.stored.keys() {
            prop_assert_eq!(first.verdict(&uid(*n)), second.verdict(&uid(*n)));
        }
    }
}
