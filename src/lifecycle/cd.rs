//! Booting a server from a virtual CD, or from the network in its place. A CD is attached first, so a wrong URL costs
//! no reboot.

use std::ops::ControlFlow::Continue;

use super::{
    Cause, Effect, Host,
    decision::{Flow, Pass, Retry, Verified, fail},
    firmware,
    reboot::restart,
    record::CdStep,
    setback,
};
use crate::{
    api::{BootMode, names},
    identity::BootMethod,
};

/// The BMC's word for its virtual CD, where the user knows it better than we do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CdTarget {
    Cd,
    UsbCd,
}

impl CdTarget {
    pub(super) fn of(host: &Host) -> Option<Self> {
        match host.annotation(names::CD_BOOT_TARGET)?.trim().to_ascii_lowercase().as_str() {
            "cd" => Some(Self::Cd),
            "usbcd" => Some(Self::UsbCd),
            _ => None,
        }
    }
}

pub struct Cd<'a> {
    pub method: BootMethod,
    /// Of the ISO. iPXE needs none.
    pub url: &'a str,
    /// Such as "the ISO".
    pub name: &'a str,
    pub mode: BootMode,
    pub step: CdStep,
    pub store_step: fn(&mut Host, CdStep),
    /// What else to note when the BMC refuses.
    pub give_up: fn(&mut Host),
}

impl Cd<'_> {
    /// Continues once the server is on, having started from the CD.
    pub fn boot(&self, pass: Pass, machine: &Verified) -> Flow {
        let move_on = |step| pass.advance(|host| (self.store_step)(host, step));
        match self.step {
            CdStep::Eject | CdStep::Insert if self.method != BootMethod::VirtualMedia => move_on(CdStep::Stop),
            CdStep::Eject => {
                self.attempt(pass, machine, Effect::EjectCd, "Emptying the virtual CD drive")?;
                move_on(CdStep::Insert)
            }
            CdStep::Insert => {
                self.attach(pass, machine)?;
                move_on(CdStep::Stop)
            }
            CdStep::Stop => {
                // Some BMCs refuse a boot override while the server is starting up.
                restart::wind_down(pass, machine)?;
                self.make_ready(pass, machine)?;
                pass.advance(|host| {
                    (self.store_step)(host, CdStep::Start);
                    restart::owe(host, machine);
                })
            }
            CdStep::Start => restart::start(pass, machine, || self.make_ready(pass, machine)),
        }
    }

    fn attach(&self, pass: Pass, machine: &Verified) -> Flow {
        self.attempt(pass, machine, Effect::InsertCd { url: self.url.to_owned() }, &format!("Attaching {}", self.name))
    }

    fn make_ready(&self, pass: Pass, machine: &Verified) -> Flow {
        firmware::set_secure_boot(pass, machine, self.mode)?;
        let (effect, source) = match self.method {
            BootMethod::VirtualMedia => {
                self.attach(pass, machine)?;
                (Effect::BootFromCd(self.mode, CdTarget::of(pass.host)), self.name.to_owned())
            }
            BootMethod::Ipxe => (Effect::BootFromNetwork(self.mode), "the network".to_owned()),
            BootMethod::UefiHttp => {
                (Effect::BootFromUrl { url: self.url.to_owned() }, format!("{} by UEFI HTTP", self.name))
            }
        };
        self.attempt(pass, machine, effect, &format!("Setting the server to boot from {source}"))?;
        pass.ensure(|host| host.status.provisioning.boot_mode = Some(self.mode))
    }

    /// A refusal ends this attempt. Silence is retried in place.
    fn attempt(&self, pass: Pass, machine: &Verified, effect: Effect, activity: &str) -> Flow {
        let Err(failure) = pass.once(machine, effect, activity)? else { return Continue(()) };
        let message = format!("{activity} failed: {failure}");
        if failure.cause == Cause::Refused {
            return setback::suffer(pass, &message, self.give_up);
        }
        fail(pass.host.work_error(), message, Retry::BackOff)
    }
}

/// Asks for an `effect` on a CD that may be ours. The address may have been edited since, to a scheme without virtual
/// media and perhaps because the BMC has none, so a refusal then stops nothing.
pub fn tend(pass: Pass, machine: &Verified, effect: Effect, activity: &str) -> Flow {
    let refused = pass.result_of(&effect).and_then(Result::err).is_some_and(|failure| failure.cause == Cause::Refused);
    if refused && machine.address.boot != BootMethod::VirtualMedia {
        return Continue(());
    }
    pass.require(machine, effect, activity)
}
