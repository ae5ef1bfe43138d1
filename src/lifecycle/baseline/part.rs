//! The parts of a server that are read, compared and renewed each on its own, and what may differ in them.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::text;

/// In the order in which differences are told. The names are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Part {
    SecureBoot,
    BiosVersion,
    BmcVersion,
    Disks,
    Nics,
    Cpus,
    Memory,
    NicFirmware,
    /// The BIOS settings that installing a system may change.
    BootSettings,
    Settings,
}

/// Values by name. A part with only one value has it under the name [`ONLY`].
pub type Items = BTreeMap<String, String>;

pub const ONLY: &str = "value";

impl Part {
    pub fn title(self) -> &'static str {
        match self {
            Self::SecureBoot => "Secure Boot",
            Self::BiosVersion => "BIOS",
            Self::BmcVersion => "BMC firmware",
            Self::Disks => "disks",
            Self::Nics => "NICs",
            Self::Cpus => "CPUs",
            Self::Memory => "memory",
            Self::NicFirmware => "NIC firmware",
            Self::BootSettings => "boot settings",
            Self::Settings => "BIOS settings",
        }
    }

    /// Whether a server can have none. Any other part that reads as empty has not been read.
    pub fn can_be_empty(self) -> bool {
        matches!(self, Self::Disks | Self::Nics)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    pub part: Part,
    pub name: String,
    pub was: Option<String>,
    pub is: Option<String>,
}

impl Difference {
    pub fn between(part: Part, was: &Items, is: &Items) -> Vec<Self> {
        let names = was.keys().chain(is.keys().filter(|name| !was.contains_key(*name)));
        let differing = names.filter(|name| was.get(*name) != is.get(*name));
        differing
            .map(|name| Self { part, name: name.clone(), was: was.get(name).cloned(), is: is.get(name).cloned() })
            .collect()
    }

    /// As it would look if the BMC only showed less than before.
    pub fn is_less(&self) -> bool {
        self.is.is_none() || self.totals().is_some_and(|(was, is)| is < was)
    }

    pub fn is_more(&self) -> bool {
        self.was.is_none() || self.totals().is_some_and(|(was, is)| is > was)
    }

    fn totals(&self) -> Option<(u64, u64)> {
        let total = |value: &Option<String>| value.as_ref()?.split(' ').next()?.parse().ok();
        total(&self.was).zip(total(&self.is)).filter(|_| matches!(self.part, Part::Cpus | Part::Memory))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = text::line(&self.name, 80);
        match self.part {
            Part::Disks => write!(formatter, "disk {name}"),
            Part::Nics => write!(formatter, "NIC {name}"),
            Part::Cpus => write!(formatter, "CPU {name}"),
            Part::NicFirmware => write!(formatter, "firmware of NIC {name}"),
            Part::BootSettings | Part::Settings => write!(formatter, "BIOS setting {name}"),
            part => formatter.write_str(part.title()),
        }?;
        let shown = |value: &str| if value.is_empty() { "\"\"".into() } else { text::line(value, 80) };
        match (self.was.as_deref(), self.is.as_deref()) {
            (Some(was), Some(is)) => write!(formatter, " {} → {}", shown(was), shown(is)),
            (_, None) => formatter.write_str(" is gone"),
            (None, Some("")) => formatter.write_str(" is new"),
            (None, Some(is)) => write!(formatter, " is new ({})", shown(is)),
        }
    }
}

/// As many as fit in an event, whose limit is 1024 bytes, with room for some words around them.
pub fn summary(differences: &[Difference]) -> String {
    const MAX_BYTES: usize = 600;
    let mut summary = String::new();
    for (told, difference) in differences.iter().enumerate() {
        let (separator, next) = (if told == 0 { "" } else { "; " }, difference.to_string());
        if summary.len() + next.len() > MAX_BYTES {
            return format!("{summary}{separator}and {} more", differences.len() - told);
        }
        summary.extend([separator, &next]);
    }
    summary
}
