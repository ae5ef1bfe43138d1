//! All that is true in one run, whatever a controller believes.

use std::{
    cell::{RefCell, RefMut},
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    ops::Range,
    rc::Rc,
    sync::Arc,
};

use futures::channel::oneshot;
use rackwright::lifecycle::Site;

use crate::{
    controller::Controller,
    executor::{Clock, Millis},
    faults::Weather,
    history::History,
    rack::Rack,
    storage::Storage,
};

pub struct World {
    pub now: Millis,
    pub rng: fastrand::Rng,
    pub weather: Weather,
    pub storage: Storage,
    pub rack: Rack,
    /// By name, of every host that there has been. No name is used twice.
    pub histories: BTreeMap<String, History>,
    pub leader: Option<Rc<Controller>>,
    pub leaders_so_far: u32,
    /// Of the latest write to a host, a BMC or an agent.
    pub last_write: Millis,
    /// Those that were in conflict at the last restart. See [`World::note_write`].
    pub judged_anew: BTreeSet<String>,
    pub trail: Vec<String>,
    pub reached: BTreeMap<&'static str, u64>,
    pub failure: Option<String>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        Self {
            now: 0,
            weather: Weather::pick(&mut rng),
            rng,
            storage: Storage::default(),
            rack: Rack::new(),
            histories: BTreeMap::new(),
            leader: None,
            leaders_so_far: 0,
            last_write: 0,
            judged_anew: BTreeSet::new(),
            trail: Vec::new(),
            reached: BTreeMap::new(),
            failure: None,
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn within(&mut self, range: Range<Millis>) -> Millis {
        self.rng.i64(range)
    }

    pub fn say(&mut self, who: impl Display, what: impl Display) {
        self.trail.push(format!("{:>5}.{:03}  {:<9} {what}", self.now / 1000, self.now % 1000, who.to_string()));
    }

    pub fn reach(&mut self, what: &'static str) {
        *self.reached.entry(what).or_default() += 1;
    }

    pub fn fail(&mut self, why: String) {
        self.failure.get_or_insert(why);
    }

    pub fn history(&mut self, host: &str) -> &mut History {
        self.histories.get_mut(host).unwrap()
    }
}

/// What every task holds.
pub struct Sim {
    pub clock: Clock,
    pub site: Arc<Site>,
    pub world: RefCell<World>,
}

impl Sim {
    /// Never to be held over an await.
    pub fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    pub fn later(self: &Rc<Self>, delay: Millis, work: impl FnOnce(&Rc<Self>) + 'static) {
        let sim = self.clone();
        self.clock.spawn(Rc::default(), delay, async move { work(&sim) });
    }

    /// A request that arrives whatever becomes of its sender.
    pub fn send<T: 'static>(
        self: &Rc<Self>,
        delay: Millis,
        serve: impl FnOnce(&Rc<Self>) -> T + 'static,
    ) -> oneshot::Receiver<T> {
        let (sender, receiver) = oneshot::channel();
        self.later(delay, move |sim| drop(sender.send(serve(sim))));
        receiver
    }
}
