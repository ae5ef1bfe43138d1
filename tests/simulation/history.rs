//! What users have asked of one host over time, and what was done in its name.

use std::collections::BTreeMap;

use rackwright::api::names;
use serde_json::Value;

use crate::{
    executor::{Millis, SECOND},
    storage::{annotation, is_deleted, state, text},
};

pub const HOLD: &str = "reboot.metal3.io/hold";
/// An edit cannot recall what is on its way: a check is good for 10 s, and then an order for 10 s more.
pub const GRACE: Millis = 21 * SECOND;

/// One version of a host, read without the product's help.
#[derive(Clone, PartialEq)]
pub struct Wish {
    pub state: String,
    /// Empty for none, as is the MAC.
    pub image: String,
    pub boot_mac: String,
    pub online: bool,
    pub held_off: bool,
    pub cleaning: bool,
    pub deleted: bool,
    pub hands_off: bool,
}

impl Wish {
    pub fn of(host: &Value) -> Self {
        let (spec, state) = (&host["spec"], state(host));
        let at_rest = matches!(state, "available" | "provisioned");
        let counts = |options: &str| at_rest || options.contains("force");
        Self {
            state: state.into(),
            image: text(&spec["image"]["url"]).into(),
            boot_mac: text(&spec["bootMACAddress"]).into(),
            online: spec["online"] == true,
            held_off: annotation(host, HOLD).is_some_and(|options| state == "provisioned" || options.contains("force")),
            cleaning: spec["automatedCleaningMode"] != "disabled",
            deleted: is_deleted(host),
            hands_off: annotation(host, names::PAUSED).is_some()
                || annotation(host, names::DETACHED).is_some_and(counts),
        }
    }
}

pub fn is_iso(url: &str) -> bool {
    url.ends_with(".iso")
}

#[derive(Default)]
pub struct History {
    /// Each with its beginning.
    wishes: Vec<(Millis, Wish)>,
    /// The server that it last wrote to.
    pub server: Option<usize>,
    /// The server that its stored record claims.
    pub claimed: Option<usize>,
    /// That claim was sent by a leader whose successor could not know of it.
    pub claimed_late: bool,
    pub readdressed: bool,
    pub provisioned_at: Millis,
    pub reboot_asked_at: Option<Millis>,
    /// The latest edit, or mishap of its server, that may call for work to be done anew.
    pub last_cause: Millis,
    /// When each kind of work was last begun.
    pub work: BTreeMap<String, Millis>,
    /// While it was refused, and at this generation, the holder of this server went and left a system running.
    pub barred: Option<(i64, usize)>,
}

impl History {
    pub fn note(&mut self, now: Millis, wish: Wish) {
        if self.wishes.last().is_none_or(|(_, last)| *last != wish) {
            self.wishes.push((now, wish));
        }
    }

    pub fn latest(&self) -> &Wish {
        &self.wishes.last().unwrap().1
    }

    /// Whether any version that stood at `time` or later passes the test.
    pub fn since(&self, time: Millis, test: impl Fn(&Wish) -> bool) -> bool {
        let first = self.wishes.iter().rposition(|(from, _)| *from < time).unwrap_or_default();
        self.wishes[first..].iter().any(|(_, wish)| test(wish))
    }
}
