//! One server's user, who gives orders while the faults last and notes them for the judge.

use std::time::{Duration, Instant};

use fastrand::Rng;
use tokio::{join, time::sleep};

use crate::{
    faults::bmc::Gremlin,
    host::{Handle, INSPECT, POLL, REBOOT},
    judge::{self, CONFLICT, Inheritance, Look, Order, Role, Spell, Status, Step, Story, Tenure, UNTIL_EDITED, Wish},
    rack::Catalogue,
    run::{Run, seconds},
    support::{Bmc, Value, by_name, json, mac, with},
    whims::{self, Spelling},
};

/// An heir may write from when its holder was last seen, so that moment is kept close to the holder's end.
const HANDOVER_POLL: Duration = Duration::from_millis(200);

/// What all users share.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub run: &'a Run,
    pub catalogue: &'a Catalogue,
    pub spare: &'a Bmc,
}

pub struct User<'a> {
    site: Site<'a>,
    number: u32,
    role: Role,
    bmc: &'a Bmc,
    rng: Rng,
    holder: Option<Handle>,
    copy: Option<(Handle, Spelling, Wish)>,
    hosts_made: usize,
    pub copies_made: usize,
    wish: Wish,
    /// The last error that the holder showed while it was being deleted.
    parting_error: Option<String>,
    tenures: Vec<Tenure>,
    spells: Vec<Spell>,
}

impl<'a> User<'a> {
    pub fn new(site: Site<'a>, number: u32, role: Role, bmc: &'a Bmc, rng: Rng) -> Self {
        let (tenures, spells, wish) = Default::default();
        let (holder, copy, parting_error) = (None, None, None);
        Self {
            site,
            number,
            role,
            bmc,
            rng,
            holder,
            copy,
            hosts_made: 0,
            copies_made: 0,
            wish,
            parting_error,
            tenures,
            spells,
        }
    }

    /// Returns when the faults have stopped and the host is at rest, or overdue.
    pub async fn act(&mut self) {
        let (run, mut luck) = (self.site.run, self.rng.fork());
        let gremlin = Gremlin::new(run, self.bmc);
        loop {
            join!(gremlin.perhaps_strike(0.5, luck.fork()), self.spell());
            let pause = run.within_the_chaos(run.settings.chaos.mul_f64(0.1 * luck.f64()));
            join!(gremlin.perhaps_strike(if run.is_chaotic() { 0.1 } else { 0.0 }, luck.fork()), sleep(pause));
            if !run.is_chaotic() {
                return gremlin.count_lost_sessions();
            }
        }
    }

    async fn spell(&mut self) {
        self.spells.push(Spell::default());
        let registered = self.holder.is_some();
        let first = match registered {
            true => whims::order(&mut self.rng, self.role, self.wish),
            false => whims::enrolment(&mut self.rng, self.role),
        };
        let mut step = self.give(first).await;
        while self.rng.u8(..4) == 0
            && let Some(next) = whims::change_of_mind(&mut self.rng, self.role, self.wish, step.order)
        {
            sleep(seconds(&mut self.rng, 0..5)).await;
            step = self.give(next).await;
        }
        if step.order == Order::Delete {
            let Some(heir) = self.see_off(step).await else { return };
            step = heir;
        } else if self.rng.u8(..3) == 0 {
            self.make_or_remove_copy(registered).await;
        }
        self.await_rest(step).await;
    }

    async fn give(&mut self, order: Order) -> Step {
        if order == Order::Delete
            && !self.has_an_heir().await
            && let Some((copy, ..)) = self.copy.take()
        {
            copy.remove(self.site.run).await;
        }
        let step = self.note(Instant::now(), order);
        let Some(holder) = &self.holder else {
            let holder = self.create(Spelling::Plain, self.role, self.wish).await;
            self.install(holder, step.at, None);
            return step;
        };
        let annotation = |key: &str, value: &str| json!({ "metadata": { "annotations": { key: value } } });
        match order {
            Order::Delete => holder.delete().await,
            Order::Inspect => holder.amend(annotation(INSPECT, "")).await,
            Order::Reboot => {
                holder.amend(annotation(REBOOT, if self.rng.bool() { "" } else { r#"{"mode":"hard"}"# })).await;
            }
            _ => holder.amend(json!({ "spec": self.spec(self.wish) })).await,
        }
        step
    }

    /// A copy that outlives its holder takes the server over, and would rightly erase it. One that has yet to be
    /// refused may count as a new host, which need not wait for an edit.
    async fn has_an_heir(&self) -> bool {
        let Some((copy, spelling, _)) = &self.copy else { return false };
        self.role == Role::Worker
            && *spelling != Spelling::MacOnly
            && copy.read().await.and_then(|(_, error)| error).is_some_and(|error| error.contains(CONFLICT))
    }

    fn note(&mut self, at: Instant, order: Order) -> Step {
        let step = Step { at, before: self.wish, order };
        self.wish = step.after();
        self.spells.last_mut().unwrap().steps.push(step);
        step
    }

    fn install(&mut self, holder: Handle, from: Instant, inheritance: Option<Inheritance>) {
        self.tenures.push(Tenure { user: holder.name.clone(), from, until: None, inheritance });
        (self.holder, self.parting_error) = (Some(holder), None);
    }

    fn spec(&self, wish: Wish) -> Value {
        json!({ "online": wish.online, "image": self.site.catalogue.spec(wish.image) })
    }

    async fn create(&mut self, spelling: Spelling, role: Role, wish: Wish) -> Handle {
        self.hosts_made += 1;
        // Among hosts made in the same second, the first name wins.
        let name = format!("host-{}-{:03}", self.number, self.hosts_made);
        let bmc = if spelling == Spelling::MacOnly { self.site.spare } else { self.bmc };
        bmc.add_user(&name);
        let address = match spelling {
            Spelling::Alias => by_name(bmc).replace("/redfish/v1/Systems/1", ""),
            _ => bmc.address(0),
        };
        let host = json!({
            "metadata": { "annotations": {
                "rackwright.dev/clean-disks": (role == Role::CleansRootOnly).then_some("root"),
            } },
            "spec": with(self.spec(wish), json!({
                "bmc": { "address": address },
                "bootMACAddress": matches!(spelling, Spelling::Plain | Spelling::MacOnly).then(|| mac(self.bmc)),
                "automatedCleaningMode": (role == Role::NeverCleans).then_some("disabled"),
                "externallyProvisioned": role == Role::Adopted,
            })),
        });
        Handle::create(self.site.run, name, with(json!({}), host)).await
    }

    async fn make_or_remove_copy(&mut self, registered: bool) {
        if let Some((copy, ..)) = self.copy.take() {
            return copy.remove(self.site.run).await;
        }
        let (spelling, wish) = (whims::spelling(&mut self.rng, registered), whims::opposite(&mut self.rng, self.wish));
        self.copy = Some((self.create(spelling, Role::Worker, wish).await, spelling, wish));
        self.copies_made += 1;
    }

    /// Waits until the holder has gone. Returns the order that its copy then becomes, if it has one.
    async fn see_off(&mut self, deletion: Step) -> Option<Step> {
        let mut last_there = deletion.at;
        loop {
            let asked = Instant::now();
            let Some((_, error)) = self.read().await else { break };
            last_there = asked;
            // A deletion that has given up may show no error while it waits for a copy.
            self.parting_error = error.or(self.parting_error.take());
            if self.site.run.is_overdue() {
                return None;
            }
            sleep(if self.copy.is_some() { HANDOVER_POLL } else { POLL }).await;
        }
        self.holder = None;
        self.tenures.last_mut().unwrap().until = Some(Instant::now());
        let Some((heir, _, wish)) = self.copy.take() else {
            self.spells.last_mut().unwrap().ending = Some(self.look(None));
            return None;
        };
        let inheritance = Inheritance { parting_error: self.parting_error.take(), edited: None };
        self.install(heir, last_there, Some(inheritance));
        Some(self.note(last_there, Order::Enrol(wish)))
    }

    async fn await_rest(&mut self, step: Step) {
        while !self.site.run.is_overdue() {
            sleep(POLL).await;
            let Some((status, error)) = self.read().await else { continue };
            if error.as_ref().is_some_and(|error| error.contains(UNTIL_EDITED)) {
                self.edit_the_heir().await;
            } else if judge::shows_as_asked(self.role, &step, Some(&status)) {
                let look = self.look(Some((status, error)));
                if judge::claims_arrival(self.role, &step, &look) {
                    self.spells.last_mut().unwrap().ending = Some(look);
                    return;
                }
            }
        }
    }

    /// An heir only once. The judge decides whether it was right to ask.
    async fn edit_the_heir(&mut self) {
        let follows_an_adopted_host = self.role == Role::Adopted && self.tenures.len() > 1;
        match &mut self.tenures.last_mut().unwrap().inheritance {
            Some(Inheritance { edited: edited @ None, .. }) => *edited = Some(Instant::now()),
            // A controller whose watch missed the gap between the two cannot tell it from a forgotten copy.
            None if follows_an_adopted_host => {}
            _ => return,
        }
        self.holder.as_ref().unwrap().amend(json!({})).await;
    }

    async fn read(&self) -> Option<(Status, Option<String>)> {
        self.holder.as_ref()?.read().await
    }

    fn look(&self, shown: Option<(Status, Option<String>)>) -> Look {
        let (status, error) = shown.map_or((None, self.parting_error.clone()), |(status, error)| (Some(status), error));
        let sight = self.site.catalogue.sight(self.bmc);
        Look { at: Instant::now(), status, error, sight }
    }

    pub async fn tell(self) -> Story {
        let last_look = self.look(self.read().await);
        let copy_says = match &self.copy {
            Some((copy, ..)) => Some(copy.read().await.and_then(|(_, error)| error).unwrap_or_default()),
            None => None,
        };
        let Self { role, tenures, spells, bmc, .. } = self;
        Story { role, tenures, spells, journal: bmc.server(0).journal(), last_look, copy_says }
    }
}
