//! One server's run: what its user ordered, what the lab noted, and how things stood afterwards.

use std::time::Instant;

use rackwright::lab::{Boot, Entry, PowerState};

/// The serials of every server's drives. Images go on the first.
pub const DRIVES: [&str; 2] = ["ROOT", "DATA"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Image {
    LiveIso,
    OtherIso,
    Disk,
    OtherDisk,
}

impl Image {
    pub const ALL: [Self; 4] = [Self::LiveIso, Self::OtherIso, Self::Disk, Self::OtherDisk];

    pub fn file(self) -> &'static str {
        match self {
            Self::LiveIso => "live.iso",
            Self::OtherIso => "other.iso",
            Self::Disk => "disk.qcow2",
            Self::OtherDisk => "other.qcow2",
        }
    }

    pub fn at(url: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|image| url.rsplit('/').next() == Some(image.file()))
    }

    pub fn is_iso(self) -> bool {
        matches!(self, Self::LiveIso | Self::OtherIso)
    }
}

/// What a server can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Agent,
    Iso(Image),
    Disk,
    Other,
}

impl System {
    pub fn on_cd(url: &str) -> Self {
        Image::at(url).map_or(Self::Agent, Self::Iso)
    }

    pub fn booted(boot: &Boot) -> Self {
        match boot {
            Boot::Disk => Self::Disk,
            Boot::Cd { url } => Self::on_cd(url),
            Boot::Network | Boot::Http { .. } | Boot::Nothing => Self::Other,
        }
    }

    pub fn of(image: Option<Image>) -> Self {
        image.filter(|image| image.is_iso()).map_or(Self::Disk, Self::Iso)
    }
}

/// What a server is used for. All but the first have data that nobody ever orders erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Worker,
    CleansRootOnly,
    NeverCleans,
    /// Cleaning is on, but it is never given a disk image.
    LiveOnly,
    /// It starts out running, and is externally provisioned.
    Adopted,
}

impl Role {
    pub fn cleaned_drives(self) -> &'static [&'static str] {
        match self {
            Self::Worker | Self::LiveOnly => &DRIVES,
            Self::CleansRootOnly => &DRIVES[..1],
            Self::NeverCleans | Self::Adopted => &[],
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Wish {
    pub online: bool,
    pub image: Option<Image>,
}

impl Wish {
    pub fn has_disk_image(self) -> bool {
        self.image.is_some_and(|image| !image.is_iso())
    }

    pub fn after(self, order: Order) -> Self {
        match order {
            Order::Enrol(wish) => wish,
            Order::Provision(image) => Self { online: true, image: Some(image) },
            Order::Deprovision => Self { image: None, ..self },
            Order::Power(online) => Self { online, ..self },
            Order::Inspect | Order::Reboot => self,
            Order::Delete => Self::default(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// A new host, or a waiting copy whose holder is being deleted.
    Enrol(Wish),
    Inspect,
    Provision(Image),
    Deprovision,
    Power(bool),
    Reboot,
    Delete,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// From before the request went out.
    pub at: Instant,
    pub before: Wish,
    pub order: Order,
}

impl Step {
    pub fn after(&self) -> Wish {
        self.before.after(self.order)
    }
}

/// From an order to a host at rest until it is next seen at rest. Further orders may overtake the first.
#[derive(Clone, Debug, Default)]
pub struct Spell {
    pub steps: Vec<Step>,
    pub ending: Option<Look>,
}

impl Spell {
    pub fn spans(&self, time: Instant) -> bool {
        self.steps.first().is_some_and(|first| first.at <= time)
            && self.ending.as_ref().is_none_or(|ending| time <= ending.at)
    }
}

#[derive(Clone, Debug)]
pub struct Look {
    pub at: Instant,
    /// `None` if the host is gone.
    pub status: Option<Status>,
    /// The host's error. For one that is gone, the last that it showed while it was being deleted.
    pub error: Option<String>,
    pub sight: Sight,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub state: String,
    pub powered_on: bool,
    pub image: Option<Image>,
    /// It has yet to see the spec, has an order left to carry out, or says that it waits for something.
    pub busy: bool,
}

/// The server as it really is.
#[derive(Clone, Copy, Debug)]
pub struct Sight {
    pub power: PowerState,
    pub last_booted: System,
    pub cd: Option<System>,
    pub drives: [Content; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    /// What it held at the start.
    Data,
    Image(Image),
    Other,
}

/// While the host that logs in as `user` may write to the BMC.
#[derive(Clone, Debug)]
pub struct Tenure {
    pub user: String,
    pub from: Instant,
    pub until: Option<Instant>,
    /// For a refused copy that outlived its holder.
    pub inheritance: Option<Inheritance>,
}

#[derive(Clone, Debug)]
pub struct Inheritance {
    /// The last error that the old holder showed while it was being deleted.
    pub parting_error: Option<String>,
    /// From before the user's edit went out, if the heir asked for one.
    pub edited: Option<Instant>,
}

#[derive(Clone, Debug)]
pub struct Story {
    pub role: Role,
    pub tenures: Vec<Tenure>,
    pub spells: Vec<Spell>,
    pub journal: Vec<Entry>,
    /// Well after the faults have stopped.
    pub last_look: Look,
    /// The error message, which may be empty, of a copy that was still there then.
    pub copy_says: Option<String>,
}
