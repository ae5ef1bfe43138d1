//! What this module asks of the controller, and what a pass has been told.

use std::{collections::BTreeMap, ops::ControlFlow::Continue};

use jiff::Timestamp;

use crate::{
    api::{
        FirmwareSchemaSpec, HostFirmwareComponents, HostFirmwareComponentsStatus, HostFirmwareSettings,
        HostFirmwareSettingsStatus, HostUpdatePolicySpec, SchemaRef,
    },
    lifecycle::{
        self, BmcFailure,
        decision::{Flow, Pass, Verified, observe},
        setup::{Bios, Change, RaidController, SecureBoot, TaskState, Versions},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// From the controller's memory, as are the next two.
    Objects,
    /// What came of the request that was stored at this time, by this run of the controller.
    Answer {
        asked: Timestamp,
        run: u32,
    },
    /// Whether a routine reading may be made now, or would be one of too many.
    Turn,
    Bios(String),
    Schema(String),
    Versions(String),
    SecureBoot(String),
    Raid(String),
    Task(String),
    OpenTasks,
    /// Writes the host's objects.
    Publish(Box<Publication>),
    /// Makes the host an owner of the objects that a user has made for it.
    Adopt,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub change: Change,
    pub asked: Timestamp,
}

/// Each part is `None` if there is nothing to say.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Publication {
    pub settings: Option<HostFirmwareSettingsStatus>,
    pub components: Option<HostFirmwareComponentsStatus>,
    pub read_in_full: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Seen {
    pub objects: Option<Objects>,
    pub answer: Option<(Timestamp, Answer)>,
    pub turn: Option<bool>,
    pub reads: Reads,
}

#[derive(Clone, Debug, Default)]
pub struct Objects {
    pub settings: Paired<HostFirmwareSettings>,
    pub components: Paired<HostFirmwareComponents>,
    pub policy: HostUpdatePolicySpec,
    pub lack_an_owner: bool,
    pub clock: Clock,
    /// Differs from one run of the controller to the next.
    pub run: u32,
}

#[derive(Clone, Debug, Default)]
pub enum Paired<T> {
    #[default]
    NoSuchKind,
    Missing,
    Present(Box<T>),
}

/// How long ago this run of the controller read the host's firmware.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    pub interval_passed: bool,
    pub minute_passed: bool,
    /// The last reading, or the writing of it, failed a short time ago.
    pub resting: bool,
    /// `Kept::changes_made` at the time.
    pub changes: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    NeverSent,
    Given(Result<Option<String>, BmcFailure>),
    /// With an earlier run of the controller.
    Lost,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Schema {
    pub spec: FirmwareSchemaSpec,
    /// `None` if the cluster lacks the kind.
    pub reference: Option<SchemaRef>,
}

type Read<T> = Option<Result<T, BmcFailure>>;
pub(super) type Reply<'a, T> = Flow<Result<&'a T, &'a BmcFailure>>;

/// They hold until the pass next writes to the BMC.
#[derive(Clone, Debug, Default)]
pub struct Reads {
    /// How many writes came before them.
    pub after: usize,
    pub bios: Read<Option<Bios>>,
    pub schema: Option<Schema>,
    pub versions: Read<Versions>,
    pub secure_boot: Read<Option<SecureBoot>>,
    pub raid: Read<Vec<RaidController>>,
    pub tasks: BTreeMap<String, Result<TaskState, BmcFailure>>,
    pub open_tasks: Read<Vec<String>>,
    pub published: bool,
}

impl<T> Paired<T> {
    pub fn get(&self) -> Option<&T> {
        match self {
            Self::Present(object) => Some(object),
            Self::NoSuchKind | Self::Missing => None,
        }
    }
}

impl Seen {
    /// A cluster with none of the kinds.
    #[cfg(test)]
    pub fn nothing_there() -> Self {
        Self { objects: Some(Objects::default()), ..Self::default() }
    }
}

pub(super) fn need<T>(need: Need) -> Flow<T> {
    observe(lifecycle::Need::Firmware(need))
}

pub(super) fn objects(pass: Pass<'_>) -> Flow<&Objects> {
    pass.seen.firmware.objects.as_ref().map_or_else(|| need(Need::Objects), Continue)
}

pub(super) fn reads(pass: Pass<'_>) -> Option<&Reads> {
    Some(&pass.seen.firmware.reads).filter(|reads| reads.after == pass.seen.performed.len())
}

fn read<'a, T>(
    pass: Pass<'a>,
    part: impl FnOnce(&'a Reads) -> Option<&'a Result<T, BmcFailure>>,
    otherwise: Need,
) -> Reply<'a, T> {
    reads(pass).and_then(part).map_or_else(|| need(otherwise), |result| Continue(result.as_ref()))
}

pub(super) fn bios<'a>(pass: Pass<'a>, machine: &Verified) -> Reply<'a, Option<Bios>> {
    read(pass, |reads| reads.bios.as_ref(), Need::Bios(machine.reading.system.clone()))
}

/// For the settings that `bios` gave.
pub(super) fn schema<'a>(pass: Pass<'a>, machine: &Verified) -> Flow<&'a Schema> {
    let schema = reads(pass).and_then(|reads| reads.schema.as_ref());
    schema.map_or_else(|| need(Need::Schema(machine.reading.system.clone())), Continue)
}

pub(super) fn versions<'a>(pass: Pass<'a>, machine: &Verified) -> Reply<'a, Versions> {
    read(pass, |reads| reads.versions.as_ref(), Need::Versions(machine.reading.system.clone()))
}

pub(super) fn secure_boot<'a>(pass: Pass<'a>, machine: &Verified) -> Reply<'a, Option<SecureBoot>> {
    read(pass, |reads| reads.secure_boot.as_ref(), Need::SecureBoot(machine.reading.system.clone()))
}

pub(super) fn raid<'a>(pass: Pass<'a>, machine: &Verified) -> Reply<'a, Vec<RaidController>> {
    read(pass, |reads| reads.raid.as_ref(), Need::Raid(machine.reading.system.clone()))
}

pub(super) fn task<'a>(pass: Pass<'a>, link: &str) -> Reply<'a, TaskState> {
    read(pass, |reads| reads.tasks.get(link), Need::Task(link.to_owned()))
}

pub(super) fn open_tasks(pass: Pass<'_>) -> Reply<'_, Vec<String>> {
    read(pass, |reads| reads.open_tasks.as_ref(), Need::OpenTasks)
}
