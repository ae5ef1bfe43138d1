//! A server's power, boot override and CD drive, and the rules by which they change. Timers are in `server`.

use serde::Serialize;

use super::{Hardware, Result, ServerSpec, qemu::Qemu};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum PowerState {
    Off,
    PoweringOn,
    On,
    PoweringOff,
}

/// What a server started from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum Boot {
    Disk,
    Cd { url: String },
}

/// The `BootSourceOverride…` properties, in Redfish's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootOverride {
    pub target: String,
    pub enabled: String,
    pub mode: String,
}

pub struct Machine {
    pub hardware: Hardware,
    pub ignores_graceful_shutdown: bool,
    pub power: PowerState,
    /// Counts changes of `power`, so that a timer can tell that its transition was overtaken.
    pub epoch: u64,
    /// Whether the shutdown under way is the first half of a restart.
    restarting: bool,
    pub boot_override: BootOverride,
    pub media: Option<String>,
    pub boots: Vec<Boot>,
    pub resets: Vec<String>,
    pub writes: usize,
    pub qemu: Option<Qemu>,
}

impl Machine {
    pub fn new(spec: &ServerSpec) -> Result<Self> {
        let mut qemu = spec.qemu.clone().map(Qemu::prepare).transpose()?;
        if let Some(qemu) = qemu.as_mut().filter(|_| spec.powered_on) {
            qemu.start(&spec.hardware, true, &Boot::Disk, false)?;
        }
        Ok(Self {
            hardware: spec.hardware.clone(),
            ignores_graceful_shutdown: spec.ignores_graceful_shutdown,
            power: if spec.powered_on { PowerState::On } else { PowerState::Off },
            epoch: 0,
            restarting: false,
            boot_override: BootOverride { target: "None".into(), enabled: "Disabled".into(), mode: "UEFI".into() },
            media: None,
            boots: Vec::new(),
            resets: Vec::new(),
            writes: 0,
            qemu,
        })
    }

    /// Begins a reset. Returns false if it makes no sense in the present power state.
    pub fn reset(&mut self, reset_type: &str) -> bool {
        use PowerState::{Off, On, PoweringOff, PoweringOn};
        match (reset_type, self.power) {
            ("On" | "ForceOn" | "PushPowerButton", Off) | ("ForceRestart" | "PowerCycle", On | PoweringOn) => {
                self.enter(PoweringOn);
            }
            ("ForceOff", On | PoweringOn) => self.enter(PoweringOff),
            ("ForceOff", PoweringOff) => self.restarting = false,
            ("GracefulShutdown" | "PushPowerButton", On) => self.ask_os_to_stop(false),
            ("GracefulRestart", On) => self.ask_os_to_stop(true),
            // Accepted to no effect: no OS is listening yet, or any longer, or it shrugs the interrupt off.
            ("GracefulShutdown", PoweringOn | PoweringOff) | ("Nmi", On) => {}
            _ => return false,
        }
        true
    }

    fn ask_os_to_stop(&mut self, restart: bool) {
        if self.ignores_graceful_shutdown {
            return;
        }
        match &mut self.qemu {
            Some(qemu) => qemu.press_power_button(),
            None => self.enter(PowerState::PoweringOff),
        }
        self.restarting = restart;
    }

    /// Ends the transition under way.
    pub fn settle(&mut self) {
        match self.power {
            PowerState::PoweringOn => self.boot(),
            PowerState::PoweringOff if self.restarting => self.boot(),
            PowerState::PoweringOff => self.enter(PowerState::Off),
            PowerState::On | PowerState::Off => {}
        }
    }

    /// Follows a guest that has powered itself off or rebooted.
    pub fn follow_guest(&mut self) {
        let Some(exit) = self.qemu.as_mut().and_then(Qemu::exited) else { return };
        if exit.rebooting || self.restarting { self.boot() } else { self.enter(PowerState::Off) }
    }

    pub fn boot(&mut self) {
        self.enter(PowerState::On);
        let wanted = &mut self.boot_override;
        let boot = match &self.media {
            Some(url) if wanted.target == "Cd" && wanted.enabled != "Disabled" => Boot::Cd { url: url.clone() },
            _ => Boot::Disk,
        };
        if wanted.enabled == "Once" {
            wanted.enabled = "Disabled".into();
            wanted.target = "None".into();
        }
        if let Some(qemu) = &mut self.qemu
            && let Err(error) = qemu.start(&self.hardware, wanted.mode == "UEFI", &boot, self.media.is_some())
        {
            tracing::error!(%error, "the server did not start");
            return self.enter(PowerState::Off);
        }
        self.boots.push(boot);
    }

    /// Every change of power state ends whatever was running.
    pub fn enter(&mut self, power: PowerState) {
        if let Some(qemu) = &mut self.qemu {
            qemu.kill();
        }
        self.power = power;
        self.restarting = false;
        self.epoch += 1;
    }

    pub fn eject(&mut self) {
        self.media = None;
        if let Some(qemu) = &mut self.qemu {
            qemu.eject();
        }
    }
}
