//! One job of the agent's, from the order to its result.

use std::ops::ControlFlow::{Break, Continue};

use jiff::SignedDuration;

use super::{boot, change_boot, end_boot, recognition};
use crate::{
    api::{State, names},
    identity::Mac,
    lifecycle::{
        Contact, Decision, Host, ORDER_LIFE, Observed, Ramdisk, conditions,
        decision::{Flow, Pass, Retry, Verified, fail},
        record::{AgentBoot, AgentJob, NetworkBoot},
        schedule::after,
        setback, slots,
    },
    protocol::{Call, JobState, Task},
};

/// Progress is shown in steps of this many percent, as each costs a write to the API server.
const PERCENT_STEP: u8 = 5;

/// An agent that may be given orders.
pub struct Ready<'a> {
    pub contact: &'a Contact,
    pub(super) proven: bool,
}

/// A job, as far as it can be named before the agent has called.
pub struct Work<'a> {
    pub ramdisk: &'a Ramdisk,
    /// A job whose purpose is no longer this one is cancelled by the next order.
    pub purpose: String,
    pub limit: SignedDuration,
}

pub struct Plan {
    pub task: Task,
    pub activity: String,
    /// Stored before the order goes out.
    pub host: Box<Host>,
}

impl Work<'_> {
    pub fn is_ordered(&self, host: &Host) -> bool {
        let job = host.record.agent.as_ref().filter(|boot| !boot.over).and_then(|boot| boot.job.as_ref());
        job.is_some_and(|job| job.purpose == self.purpose)
    }

    pub fn has_ended(&self, pass: Pass) -> bool {
        self.is_ordered(pass.host) && pass.host.record.agent.as_ref().is_some_and(|boot| boot.job_has_ended(pass.seen))
    }

    /// Continues with the job's good result. The caller must then store that with [`Work::close`].
    pub fn run<'a>(
        &self,
        pass: Pass<'a>,
        machine: &Verified,
        plan: impl FnOnce(&Ready) -> Flow<Plan>,
    ) -> Flow<&'a JobState> {
        let ordered = self.is_ordered(pass.host);
        let agent = boot::ready(pass, machine, self.ramdisk, ordered)?;
        let (call, boot) = (&agent.contact.call, pass.host.record.agent.as_ref());
        let Some((boot, job)) = boot.filter(|_| ordered).and_then(|boot| Some((boot, boot.job.as_ref()?))) else {
            return self.order(pass, machine, call, plan(&agent)?);
        };
        let deadline = after(job.since, self.limit);
        let keep_log = |host: &mut Host| conditions::set_agent_log(host, &call.log, pass.now);
        match boot.state_of_job(call) {
            Some(result @ (JobState::Done | JobState::DoneWithoutLoader | JobState::Inspected(_))) => Continue(result),
            Some(JobState::Failed { step, message, untouched }) => {
                setback::suffer(pass, &format!("{step} failed: {message}"), |host| {
                    keep_log(host);
                    change_boot(host, |boot| boot.job = None);
                    if *untouched && *host.state() == State::Provisioning {
                        host.record.take_back_the_order();
                    }
                })
            }
            _ if pass.now >= deadline => {
                let message = format!("{} did not finish within {} minutes", job.activity, self.limit.as_mins());
                setback::suffer(pass, &message, |host| {
                    keep_log(host);
                    end_boot(host);
                })
            }
            Some(JobState::Running { step, percent }) => pass.wait(progress(step, *percent), job.since, deadline),
            // The order was lost in a restart, or has expired unheard.
            None if agent.contact.at >= after(job.since, ORDER_LIFE) || job.since < pass.seen.listening_since => {
                self.order(pass, machine, call, plan(&agent)?)
            }
            None => pass.wait(job.activity.clone(), job.since, deadline),
        }
    }

    pub fn close(host: &mut Host) {
        change_boot(host, |boot| boot.job = None);
        host.record.setback = None;
        conditions::remove_agent_log(host);
    }

    fn order<T>(&self, pass: Pass, machine: &Verified, call: &Call, plan: Plan) -> Flow<T> {
        slots::take(pass)?;
        machine.fully_identified()?;
        let Plan { task, activity, mut host } = plan;
        // An old copy of the record may be behind the agent.
        let taken = call.job.as_ref().map_or(0, |job| job.number);
        let number = host.record.agent.as_ref().map_or(0, |boot| boot.jobs).max(taken).saturating_add(1);
        let job = AgentJob { purpose: self.purpose.clone(), activity: activity.clone(), since: pass.now };
        change_boot(&mut host, |boot| (boot.jobs, boot.job) = (number, Some(job)));
        Break(Decision::Order { number, task, host, activity })
    }
}

impl Ready<'_> {
    /// The annotation names a MAC, so that a copy of the manifest confirms no other machine.
    pub fn may_touch_disks(&self, host: &Host) -> Flow {
        let macs = recognition::fingerprint(&self.contact.call.identity).macs;
        if self.proven || recognition::confirmed_mac(host).is_some_and(|mac| macs.contains(&mac)) {
            return Continue(());
        }
        let by_ipxe = matches!(host.network_boot(), Some(NetworkBoot::Ipxe { .. }));
        let message = format!(
            "the BMC reports nothing that the agent could be compared with, so no disk is touched; {}if this is the \
             server meant, add the annotation {}={}",
            if by_ipxe {
                "under iPXE nothing shows that spec.bootMACAddress is of this BMC's server, so check that, and "
            } else {
                ""
            },
            names::CONFIRMED_MACHINE,
            macs.first().map_or("MAC".into(), Mac::to_string)
        );
        fail(host.work_error(), message, Retry::OnChange)
    }
}

impl AgentBoot {
    pub(super) fn job_has_ended(&self, seen: &Observed) -> bool {
        let state = self.contact(seen).and_then(|contact| self.state_of_job(&contact.call));
        state.is_some_and(|state| !matches!(state, JobState::Running { .. }))
    }

    pub(super) fn state_of_job<'a>(&self, call: &'a Call) -> Option<&'a JobState> {
        call.job.as_ref().filter(|job| job.number == self.jobs).map(|job| &job.state)
    }
}

pub fn progress(step: &str, percent: Option<u8>) -> String {
    match percent {
        Some(percent) => format!("{step}: {}%", percent.min(100) / PERCENT_STEP * PERCENT_STEP),
        None => step.to_owned(),
    }
}
