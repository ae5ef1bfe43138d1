//! The judge of `hack/bench chaos` passes what was ordered, and catches each kind of breach.

#![allow(clippy::unwrap_used)]

#[allow(dead_code, unused_imports, reason = "the benchmark uses more of it")]
#[path = "../benches/chaos/judge/mod.rs"]
mod judge;

use std::time::{Duration, Instant};

use judge::{Kind::*, *};
use rackwright::lab::{Boot, Entry, Event, PowerState};

const ONLINE: Wish = Wish { online: true, image: None };

/// Writes a story, one second a line. The status is as asked, and the server is as the lines leave it.
#[derive(Clone)]
struct Teller {
    story: Story,
    wish: Wish,
}

impl Teller {
    fn new(role: Role, wish: Wish) -> Self {
        let power = if role == Role::Adopted { PowerState::On } else { PowerState::Off };
        let sight = Sight { power, last_booted: System::Disk, cd: None, drives: [Content::Data; 2] };
        let last_look = Look { at: Instant::now(), status: None, error: None, sight };
        let tenures = vec![Tenure { user: "holder".into(), from: last_look.at, until: None, inheritance: None }];
        let story = Story { role, tenures, spells: Vec::new(), journal: Vec::new(), last_look, copy_says: None };
        Self { story, wish: Wish::default() }.order(Order::Enrol(wish))
    }

    fn available(role: Role) -> Self {
        Self::new(role, ONLINE).write("holder").start(System::Agent).rest()
    }

    fn installing(role: Role) -> Self {
        Self::available(role).order(Order::Provision(Image::Disk))
    }

    fn installed(role: Role) -> Self {
        Self::installing(role).touch(0, Content::Image(Image::Disk)).start(System::Disk).rest()
    }

    fn tick(&mut self) -> Instant {
        self.story.last_look.at += Duration::from_secs(1);
        self.story.last_look.at
    }

    fn order(mut self, order: Order) -> Self {
        let step = Step { at: self.tick(), before: self.wish, order };
        match self.story.spells.last_mut().filter(|spell| spell.ending.is_none()) {
            Some(spell) => spell.steps.push(step),
            None => self.story.spells.push(Spell { steps: vec![step], ending: None }),
        }
        self.wish = step.after();
        let Wish { online: powered_on, image } = self.wish;
        let own = if image.is_some() { "provisioned" } else { "available" };
        let state = if self.story.role == Role::Adopted { "externally provisioned" } else { own }.into();
        let status = (order != Order::Delete).then_some(Status { state, powered_on, image, busy: false });
        self.look(|look| look.status = status)
    }

    fn look(mut self, change: impl FnOnce(&mut Look)) -> Self {
        change(&mut self.story.last_look);
        self
    }

    fn note(mut self, event: Event) -> Self {
        let at = self.tick();
        self.story.journal.push(Entry { at, event });
        self
    }

    fn write(self, user: &str) -> Self {
        self.note(Event::Write { user: user.into(), path: "Reset".into(), accepted: true })
    }

    fn refuse_cd(self, times: usize) -> Self {
        let refusal = Event::Write { user: "holder".into(), path: "InsertMedia".into(), accepted: false };
        (0..times).fold(self, |teller, _| teller.note(refusal.clone()))
    }

    fn stop(self) -> Self {
        self.note(Event::Stopped).look(|look| (look.sight.power, look.sight.cd) = (PowerState::Off, None))
    }

    fn start(self, system: System) -> Self {
        let boot = match system {
            System::Disk => Boot::Disk,
            System::Iso(image) => Boot::Cd { url: format!("http://files/{}", image.file()) },
            _ => Boot::Cd { url: "https://controller/agent.iso".into() },
        };
        let cd = Some(system).filter(|system| *system != System::Disk);
        let sight = Sight { power: PowerState::On, last_booted: system, cd, ..self.story.last_look.sight };
        self.note(Event::Started(boot)).look(|look| look.sight = sight)
    }

    fn touch(self, drive: usize, content: Content) -> Self {
        self.note(Event::DiskTouched { serial: DRIVES[drive].into() }).look(|look| look.sight.drives[drive] = content)
    }

    fn rest(mut self) -> Self {
        let (role, look) = (self.story.role, self.story.last_look.clone());
        let spell = self.story.spells.last_mut().unwrap();
        spell.ending = claims_arrival(role, spell.steps.last().unwrap(), &look).then_some(look);
        self
    }

    /// The holder has gone, and its copy asks for an idle server that is on.
    fn inherit(mut self, parting_error: Option<&str>) -> Self {
        let from = self.tick();
        let inheritance = Some(Inheritance { parting_error: parting_error.map(String::from), edited: None });
        self.story.tenures[0].until = Some(from);
        self.story.tenures.push(Tenure { user: "heir".into(), from, until: None, inheritance });
        self.order(Order::Enrol(ONLINE))
    }

    fn edit(mut self) -> Self {
        let at = self.tick();
        self.story.tenures[1].inheritance.as_mut().unwrap().edited = Some(at);
        self
    }

    fn take_over(self) -> Self {
        self.write("heir").start(System::Agent).rest()
    }

    fn fails(self) -> Self {
        self.look(|look| look.error = Some("the BMC does not answer".into()))
    }

    #[track_caller]
    fn is(self, expected: &[Kind]) {
        let breaches = judge::judge(&self.story);
        let mut kinds: Vec<_> = breaches.iter().map(|breach| breach.kind).collect();
        kinds.dedup();
        assert_eq!(kinds, expected, "{breaches:?}");
    }
}

#[test]
fn a_whole_life_as_ordered_passes() {
    let iso = System::Iso(Image::LiveIso);
    let life = Teller::installed(Role::Worker).order(Order::Reboot).stop().start(System::Disk).rest();
    let life = life.order(Order::Power(false)).stop().rest().order(Order::Power(true)).start(System::Disk).rest();
    let life = life.order(Order::Provision(Image::LiveIso)).start(System::Agent);
    let life = life.touch(0, Content::Other).touch(1, Content::Other).start(iso).rest();
    life.order(Order::Deprovision).start(System::Disk).rest().order(Order::Delete).stop().rest().is(&[]);
}

#[test]
fn only_the_holder_may_write() {
    let held = Teller::available(Role::Worker);
    held.clone().write("copy").is(&[SecondHolder]);

    let mut handed_over = held.clone();
    let from = handed_over.tick() + Duration::from_secs(2);
    handed_over.story.tenures.push(Tenure { user: "heir".into(), from, until: None, inheritance: None });
    handed_over.clone().write("holder").write("heir").is(&[]);
    handed_over.clone().write("heir").is(&[SecondHolder]);
    handed_over.write("holder").write("heir").write("holder").is(&[SecondHolder]);

    let mut gone = held;
    gone.story.tenures[0].until = Some(gone.tick());
    gone.write("holder").is(&[SecondHolder]);
}

#[test]
fn an_heir_waits_for_an_edit_if_and_only_if_a_system_was_left_behind() {
    let live = Teller::available(Role::Worker).order(Order::Provision(Image::LiveIso));
    let deleted = live.start(System::Iso(Image::LiveIso)).rest().order(Order::Delete);

    let abandoned = deleted.clone().inherit(None);
    abandoned.clone().edit().take_over().is(&[]);
    abandoned.clone().take_over().is(&[SecondHolder]);
    abandoned.write("heir").edit().take_over().is(&[SecondHolder]);
    Teller::installed(Role::NeverCleans).order(Order::Delete).inherit(None).take_over().is(&[SecondHolder]);
    let idle = Teller::available(Role::Worker).order(Order::Power(false)).stop().rest();
    let idle = idle.order(Order::Power(true)).start(System::Disk).rest();
    idle.order(Order::Delete).inherit(None).take_over().is(&[]);

    let stopped = deleted.stop();
    stopped.clone().inherit(None).take_over().is(&[]);
    for (said, verdict) in [
        (None, &[NeedlessRefusal][..]),
        (Some("deletion waits to power off the server"), &[NeedlessRefusal]),
        (Some("deletion waits to deprovision the server"), &[]),
    ] {
        stopped.clone().inherit(said).edit().take_over().is(verdict);
    }
    for says in [CONFLICT, UNTIL_EDITED] {
        stopped.clone().inherit(None).look(|look| look.error = Some(says.into())).is(&[NeedlessRefusal]);
    }
}

#[test]
fn a_drive_is_touched_only_under_an_order_that_covers_it() {
    let image = Content::Image(Image::Disk);
    for (role, verdict) in
        [(Role::Worker, &[][..]), (Role::CleansRootOnly, &[UnorderedErase]), (Role::NeverCleans, &[UnorderedErase])]
    {
        Teller::installing(role).touch(1, Content::Other).touch(0, image).start(System::Disk).is(verdict);
    }
    Teller::installed(Role::Worker).touch(1, Content::Other).is(&[UnorderedErase]);
    Teller::installed(Role::Worker).order(Order::Reboot).touch(0, image).is(&[UnorderedErase]);
    Teller::installed(Role::NeverCleans).order(Order::Delete).touch(0, Content::Other).stop().is(&[UnorderedErase]);
    let inspected = Teller::available(Role::Worker).order(Order::Inspect).touch(0, image);
    inspected.order(Order::Provision(Image::Disk)).start(System::Disk).is(&[UnorderedErase]);
    Teller::available(Role::LiveOnly).look(|look| look.sight.drives[1] = Content::Other).is(&[UnorderedErase]);
}

#[test]
fn an_order_cleans_once_and_writes_once() {
    let (image, other) = (Content::Image(Image::Disk), Content::Image(Image::OtherDisk));
    let clean = |teller: Teller| teller.touch(0, Content::Other).touch(1, Content::Other);
    let written = clean(Teller::installing(Role::Worker)).touch(0, image);
    written.clone().start(System::Disk).is(&[]);
    written.clone().touch(0, image).start(System::Disk).is(&[UnorderedErase]);
    written.clone().touch(1, Content::Other).start(System::Disk).is(&[UnorderedErase]);
    Teller::installing(Role::NeverCleans).touch(0, image).touch(0, image).start(System::Disk).is(&[UnorderedErase]);

    let overtaken = written.order(Order::Provision(Image::OtherDisk));
    clean(overtaken).touch(0, other).start(System::Disk).is(&[]);

    // `installed` has left its cleaning unused, and that is not carried over.
    let installed = Teller::installed(Role::Worker);
    let removed = clean(installed.clone().order(Order::Deprovision).start(System::Agent));
    removed.clone().is(&[]);
    clean(removed).is(&[UnorderedErase]);
    let replaced = clean(installed.order(Order::Provision(Image::OtherDisk)).start(System::Agent));
    replaced.clone().touch(0, other).start(System::Disk).is(&[]);
    clean(replaced).touch(0, other).start(System::Disk).is(&[UnorderedErase]);
}

#[test]
fn each_start_needs_an_order_of_its_own() {
    let installed = Teller::installed(Role::Worker);
    installed.clone().stop().start(System::Disk).is(&[ExtraReboot]);
    installed.clone().stop().order(Order::Power(false)).is(&[ExtraReboot]);
    installed.clone().order(Order::Reboot).start(System::Disk).start(System::Disk).is(&[ExtraReboot]);
    installed.clone().order(Order::Reboot).start(System::Agent).start(System::Disk).is(&[ExtraReboot]);

    let switched_off = installed.order(Order::Power(false)).stop();
    switched_off.clone().order(Order::Power(true)).start(System::Disk).is(&[]);
    switched_off.start(System::Disk).order(Order::Power(true)).is(&[ExtraReboot]);

    Teller::available(Role::Worker).order(Order::Inspect).start(System::Agent).is(&[ExtraReboot]);
    Teller::new(Role::Adopted, ONLINE).is(&[]);
    Teller::new(Role::Adopted, ONLINE).stop().start(System::Disk).is(&[ExtraReboot]);
}

#[test]
fn failed_attempts_earn_no_start_until_the_image_is_given_up() {
    let (asked, iso) = (Teller::available(Role::Worker).order(Order::Provision(Image::LiveIso)), Image::LiveIso);
    asked.clone().refuse_cd(2).start(System::Iso(iso)).is(&[]);
    asked.clone().start(System::Iso(iso)).refuse_cd(1).start(System::Iso(iso)).is(&[ExtraReboot]);
    let given_up = |refusals| {
        let status = Status { state: "available".into(), powered_on: true, image: None, busy: true };
        asked.clone().refuse_cd(refusals).start(System::Disk).look(|look| look.status = Some(status)).fails()
    };
    given_up(5).is(&[]);
    given_up(4).is(&[ExtraReboot]);
}

#[test]
fn a_host_that_is_not_as_asked_must_say_why() {
    let stuck =
        Teller::installing(Role::Worker).look(|look| look.status.as_mut().unwrap().state = "provisioning".into());
    stuck.clone().is(&[Silent]);
    stuck.fails().is(&[]);

    let installed = Teller::installed(Role::NeverCleans);
    let before = installed.story.last_look.status.clone();
    installed.clone().order(Order::Delete).look(|look| look.status = before).is(&[Silent]);
    installed.clone().order(Order::Reboot).rest().is(&[Silent]);
    for (says, verdict) in [("", &[Silent][..]), ("MAC address … conflicts with existing node …", &[])] {
        let mut copied = installed.clone();
        copied.story.copy_says = Some(says.into());
        copied.is(verdict);
    }
}

#[test]
fn the_server_must_be_what_the_status_says() {
    let lies: [fn(&mut Look); 4] = [
        |look| look.sight.power = PowerState::Off,
        |look| look.sight.cd = Some(System::Agent),
        |look| look.sight.last_booted = System::Agent,
        |look| look.sight.drives[0] = Content::Image(Image::OtherDisk),
    ];
    let installed = Teller::installed(Role::Worker);
    lies.into_iter().for_each(|lie| installed.clone().look(lie).is(&[FalseStatus]));
    installed.clone().order(Order::Power(false)).fails().is(&[FalseStatus]);
    installed.clone().order(Order::Deprovision).start(System::Agent).is(&[FalseStatus]);
    installed.order(Order::Delete).stop().fails().is(&[FalseStatus]);

    let available = Teller::available(Role::Worker);
    available.clone().look(|look| look.sight.cd = Some(System::Iso(Image::LiveIso))).is(&[FalseStatus]);
    available.clone().order(Order::Delete).is(&[FalseStatus]);
    available.order(Order::Delete).fails().is(&[]);
}

#[test]
fn a_status_that_runs_ahead_is_false_though_the_server_catches_up() {
    let caught_up = |teller: Teller| teller.order(Order::Power(true)).start(System::Disk).rest();
    let installed = Teller::installed(Role::NeverCleans);
    caught_up(installed.clone().order(Order::Power(false)).rest()).is(&[FalseStatus]);
    let unwritten = Teller::installing(Role::NeverCleans).start(System::Disk).rest();
    unwritten.look(|look| look.sight.drives[0] = Content::Image(Image::Disk)).is(&[FalseStatus]);

    let switched_on = installed.order(Order::Power(false)).stop().rest().order(Order::Power(true));
    switched_on.clone().rest().look(|look| look.sight.power = PowerState::On).is(&[FalseStatus]);
    switched_on.look(|look| look.sight.power = PowerState::PoweringOn).rest().start(System::Disk).rest().is(&[]);
}
