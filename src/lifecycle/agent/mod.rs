//! Getting the agent to run on a server, giving it work, and taking it away again.
//!
//! One boot serves any number of jobs. The record names the boot and its latest job, and each call from the agent says
//! how that job stands, so nothing is lost with the controller's memory.

mod boot;
mod job;
mod network;
pub mod recognition;

pub use boot::{dismiss, is_up};
pub use job::{Plan, Ready, Work, progress};

use jiff::{SignedDuration, Timestamp};

use super::{
    Contact, Host, Observed, Ramdisk,
    record::{AgentBoot, CdStep},
    schedule::after,
};

/// An agent with a job may lose its network for this long.
const WORKING_SILENCE: SignedDuration = SignedDuration::from_mins(5);
/// After this, an agent with nothing to do is taken to be gone, and the server is booted again when it is needed.
const IDLE_SILENCE: SignedDuration = SignedDuration::from_secs(45);

impl Ramdisk {
    /// How long a call may be held: even an idle agent is then heard several times before it is missed.
    pub fn hold(&self) -> SignedDuration {
        self.silence_limit(false) / 3
    }

    fn silence_limit(&self, working: bool) -> SignedDuration {
        self.boot_limit.min(if working { WORKING_SILENCE } else { IDLE_SILENCE })
    }
}

impl AgentBoot {
    /// Whether, for all that is known, the server is fetching its agent or the agent is at a job.
    pub(super) fn is_busy(&self, seen: &Observed, now: Timestamp) -> bool {
        let Some(ramdisk) = seen.site.ramdisk.as_ref().filter(|_| !self.over && self.step == CdStep::Start) else {
            return false;
        };
        if self.instance.is_none() {
            return now < after(self.started.unwrap_or(self.id), ramdisk.boot_limit);
        }
        let heard = self.contact(seen).map_or(seen.listening_since, |contact| contact.at);
        self.job.is_some() && !self.job_has_ended(seen) && now < after(heard, ramdisk.silence_limit(true))
    }

    /// The latest call of the one agent that this boot has.
    fn contact<'a>(&self, seen: &'a Observed) -> Option<&'a Contact> {
        seen.agent.contact.as_ref().filter(|contact| self.instance.as_ref() == Some(&contact.instance))
    }
}

/// From now on its token is refused. The CD stays until [`dismiss`], or the next boot, takes it out.
pub fn end_boot(host: &mut Host) {
    change_boot(host, |boot| boot.over = true);
}

fn change_boot(host: &mut Host, change: impl FnOnce(&mut AgentBoot)) {
    host.record.agent.as_mut().map(change);
}
