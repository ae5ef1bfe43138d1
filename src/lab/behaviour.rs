//! The ways in which BMCs differ.

mod oddity;
mod profiles;

use std::time::Duration;

pub use oddity::Oddity;
pub use profiles::{PROFILES, Profile};

/// The default is the easiest to talk to.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// False for a BMC that knows only Basic authentication.
    pub sessions: bool,
    /// A login gets 503 while this many sessions are open.
    pub session_limit: Option<usize>,
    /// This many failed logins in a row lock the account until its password is set.
    pub lockout_after: Option<usize>,
    /// Logging in works, but nearly everything else gets 403 until the password is set.
    pub password_change_required: bool,
    /// Systems and media have ETags, and a PATCH must echo the current one.
    pub require_if_match: bool,
    pub page_size: Option<usize>,
    /// Actions and PATCH answer 202, and are tried only after `task_delay`.
    pub tasks: bool,
    pub task_delay: Duration,
    /// Media is under the manager instead of the system, with a floppy slot listed before the CD.
    pub media_under_manager: bool,
    /// Media slots have no actions and take a PATCH instead.
    pub media_by_patch: bool,
    pub reset_types: Vec<String>,
    /// The reset types are listed in an ActionInfo resource instead of inline.
    pub reset_types_in_action_info: bool,
    /// Whether a boot override may be `Continuous`.
    pub continuous_boot: bool,
    /// False for a BMC that accepts any image and never fetches it, so that a boot from CD starts nothing.
    pub fetches_media: bool,
    /// False for a BMC that refuses HTTPS images.
    pub https_media: bool,
    /// Whether there is a second CD slot, which no boot looks at.
    pub data_slot: bool,
    /// False for a BMC with no BIOS settings, secure boot, firmware updates or events.
    pub setup: bool,
    /// BIOS settings, volume changes and all flashes but the BMC's are tasks that run during the next start.
    pub jobs_at_start: bool,
    /// The key under the system's `Oem`, if any.
    pub oem: &'static str,
    /// The manager's model and firmware version.
    pub manager: (&'static str, &'static str),
    pub oddities: Vec<Oddity>,
}

impl Behaviour {
    pub fn has(&self, oddity: Oddity) -> bool {
        self.oddities.contains(&oddity)
    }
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            sessions: true,
            session_limit: None,
            lockout_after: None,
            password_change_required: false,
            require_if_match: false,
            page_size: None,
            tasks: false,
            task_delay: Duration::from_millis(200),
            media_under_manager: false,
            media_by_patch: false,
            reset_types: ["On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "PowerCycle"]
                .map(String::from)
                .into(),
            reset_types_in_action_info: false,
            continuous_boot: true,
            fetches_media: true,
            https_media: true,
            data_slot: false,
            setup: true,
            jobs_at_start: false,
            oem: "",
            manager: ("Lab BMC", "1.0.0"),
            oddities: Vec::new(),
        }
    }
}
