//! A server's power, boot override and CD drive, and the rules by which they change. Timers are in `server`.

use std::{io, net::SocketAddr, path::PathBuf, time::Instant};

use serde::Serialize;

use super::{
    Bus, DriveSpec, Error, Event, Hardware, Result, ServerSpec,
    drive::{Drive, Store},
    journal::Journal,
    qemu::Qemu,
    setup::Setup,
    simulated::{Simulated, Source},
};
use crate::protocol::{BootConfig, Firmware};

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
    Cd {
        url: String,
    },
    /// By PXE. What it is told there may still lead to its disk.
    Network,
    /// By UEFI HTTP boot.
    Http {
        url: String,
    },
    /// It was to be the CD, which the BMC never fetched.
    Nothing,
}

/// The `BootSourceOverride…` properties, in Redfish's words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BootOverride {
    pub target: String,
    pub enabled: String,
    pub mode: String,
    pub http_uri: String,
}

/// What is in the CD slot.
pub struct Medium {
    pub url: String,
    pub fetched: bool,
    pub agent_config: Option<BootConfig>,
}

/// The server as one boot finds it.
pub struct Startup {
    pub boot: Boot,
    pub firmware: Firmware,
    pub hardware: Hardware,
    /// In the order of their places.
    pub drives: Vec<Drive>,
    pub dhcp_hostname: Option<String>,
    pub journal: Journal,
}

pub enum Engine {
    Simulated(Simulated),
    Qemu(Qemu),
    /// The BMC has been dropped, and nothing may run again.
    Retired,
}

pub struct Machine {
    pub hardware: Hardware,
    actual: Option<Hardware>,
    drives: Vec<DriveSpec>,
    /// The size of a QEMU server's only disk, for when `drives` is empty.
    lone_disk_mib: Option<u64>,
    /// Every pair of drives that has changed places, oldest first.
    pub swaps: Vec<(usize, usize)>,
    store: Store,
    pub setup: Setup,
    /// The power is on, and the boot waits for the tasks that were left to this start.
    in_self_test: bool,
    dhcp_hostname: Option<String>,
    boot_server: Option<SocketAddr>,
    pub ignores_graceful_shutdown: bool,
    pub power: PowerState,
    /// Counts changes of `power`, so that a timer can tell that its transition was overtaken.
    pub epoch: u64,
    /// Whether the shutdown under way is the first half of a restart.
    restarting: bool,
    pub boot_override: BootOverride,
    /// What the firmware changes to at its next start.
    pub next_mode: Option<String>,
    pub media: Option<Medium>,
    pub boots: Vec<Boot>,
    pub resets: Vec<String>,
    pub writes: usize,
    pub journal: Journal,
    pub engine: Engine,
}

impl Machine {
    pub fn new(spec: &ServerSpec) -> Result<Self> {
        let store = match &spec.qemu {
            Some(qemu) => Store::In(qemu.workdir.clone()),
            None => Store::Temporary(Default::default()),
        };
        let engine = match &spec.qemu {
            Some(qemu) => Engine::Qemu(Qemu::prepare(spec, qemu)?),
            None => Engine::Simulated(Simulated::new(store.clone())),
        };
        let mut machine = Self {
            hardware: spec.hardware.clone(),
            actual: spec.actual.clone(),
            drives: spec.drives.clone(),
            lone_disk_mib: spec.qemu.as_ref().map(|qemu| qemu.disk_mib),
            swaps: Vec::new(),
            store,
            setup: Setup::new(spec),
            in_self_test: false,
            dhcp_hostname: spec.dhcp_hostname.clone(),
            boot_server: spec.boot_server,
            ignores_graceful_shutdown: spec.ignores_graceful_shutdown,
            power: if spec.powered_on { PowerState::On } else { PowerState::Off },
            epoch: 0,
            restarting: false,
            next_mode: None,
            boot_override: BootOverride {
                target: "None".into(),
                enabled: "Disabled".into(),
                mode: "UEFI".into(),
                http_uri: String::new(),
            },
            media: None,
            boots: Vec::new(),
            resets: Vec::new(),
            writes: 0,
            journal: Journal::default(),
            engine,
        };
        if let Some(qemu) = &spec.qemu {
            for drive in machine.drives() {
                machine.file(&drive).map_err(Error::file(&qemu.workdir))?;
            }
        }
        if spec.powered_on {
            machine.start(Boot::Disk)?;
        }
        Ok(machine)
    }

    pub fn qemu(&mut self) -> Option<&mut Qemu> {
        if let Engine::Qemu(qemu) = &mut self.engine { Some(qemu) } else { None }
    }

    pub fn simulated(&mut self) -> Option<&mut Simulated> {
        if let Engine::Simulated(simulated) = &mut self.engine { Some(simulated) } else { None }
    }

    /// The drives that there really are, in the order of the spec.
    pub fn drives(&self) -> Vec<Drive> {
        match self.lone_disk_mib {
            Some(mib) if self.drives.is_empty() => vec![Drive::specified(0, &DriveSpec::new(Bus::Virtio, mib, ""))],
            _ => self.drives_of(self.actual_hardware()),
        }
    }

    /// The drives that the BMC knows of.
    pub fn listed_drives(&self) -> Vec<Drive> {
        self.drives_of(&self.hardware)
    }

    fn drives_of(&self, hardware: &Hardware) -> Vec<Drive> {
        if self.drives.is_empty() {
            hardware.disks.iter().enumerate().map(|(index, disk)| Drive::built_in(index, disk)).collect()
        } else {
            self.drives.iter().enumerate().map(|(index, spec)| Drive::specified(index, spec)).collect()
        }
    }

    pub fn file(&self, drive: &Drive) -> io::Result<PathBuf> {
        self.store.file(drive)
    }

    fn actual_hardware(&self) -> &Hardware {
        self.actual.as_ref().unwrap_or(&self.hardware)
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
        match self.qemu() {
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
        let Some(exit) = self.qemu().and_then(Qemu::poll) else { return };
        if exit.rebooting || self.restarting { self.boot() } else { self.enter(PowerState::Off) }
    }

    pub fn boot(&mut self) {
        self.enter(PowerState::On);
        for (component, version) in std::mem::take(&mut self.setup.staged) {
            self.set_firmware(&component, &version);
        }
        let running_before = self.setup.running_jobs();
        self.setup.self_test();
        self.in_self_test = self.setup.running_jobs() > running_before;
        if !self.in_self_test {
            self.choose_and_start();
        }
    }

    pub fn end_self_test(&mut self) {
        if self.setup.running_jobs() == 0 && std::mem::take(&mut self.in_self_test) {
            self.choose_and_start();
        }
    }

    pub fn set_firmware(&mut self, component: &str, version: &str) {
        if component != "bios" {
            self.setup.versions.insert(component.into(), version.into());
            return;
        }
        for hardware in self.actual.iter_mut().chain([&mut self.hardware]) {
            hardware.bios_version = version.into();
        }
    }

    fn choose_and_start(&mut self) {
        let wanted = &mut self.boot_override;
        if let Some(mode) = self.next_mode.take() {
            wanted.mode = mode;
        }
        let boot = match (wanted.target.as_str(), &self.media) {
            _ if wanted.enabled == "Disabled" => Boot::Disk,
            ("Cd", Some(medium)) if medium.fetched => Boot::Cd { url: medium.url.clone() },
            ("Cd", Some(_)) => Boot::Nothing,
            ("Pxe", _) => Boot::Network,
            ("UefiHttp", _) if wanted.mode == "UEFI" => Boot::Http { url: wanted.http_uri.clone() },
            _ => Boot::Disk,
        };
        if wanted.enabled == "Once" {
            wanted.enabled = "Disabled".into();
            wanted.target = "None".into();
        }
        let began = Instant::now();
        if let Err(error) = self.start(boot.clone()) {
            tracing::error!(%error, "the server did not start");
            return self.enter(PowerState::Off);
        }
        self.journal.note_at(began, Event::Started(boot.clone()));
        self.boots.push(boot);
    }

    fn start(&mut self, boot: Boot) -> Result<()> {
        let startup = self.startup(boot);
        self.setup.booted_securely = startup.firmware == Firmware::UefiSecureBoot;
        let medium = self.media.as_ref().filter(|medium| medium.fetched);
        let source = match &startup.boot {
            Boot::Cd { .. } => medium.and_then(|medium| medium.agent_config.clone()).map(Source::Cd),
            // iPXE is not signed.
            Boot::Network if startup.firmware != Firmware::UefiSecureBoot => {
                self.boot_server.map(|server| Source::Ipxe { server, macs: startup.hardware.macs.clone() })
            }
            Boot::Http { url } => Some(Source::Url(url.clone())),
            Boot::Network | Boot::Disk | Boot::Nothing => None,
        };
        match (&mut self.engine, source) {
            (Engine::Qemu(qemu), _) => qemu.start(&startup, &self.store, medium.is_some())?,
            (Engine::Simulated(simulated), Some(source)) => simulated.start_agent(startup, source),
            (Engine::Simulated(_), None) | (Engine::Retired, _) => {}
        }
        Ok(())
    }

    fn startup(&self, boot: Boot) -> Startup {
        let firmware = match (self.boot_override.mode.as_str(), self.setup.secure_boot) {
            ("UEFI", true) => Firmware::UefiSecureBoot,
            ("UEFI", false) => Firmware::Uefi,
            _ => Firmware::Bios,
        };
        let mut drives: Vec<_> = self.drives().into_iter().enumerate().collect();
        for &(a, b) in &self.swaps {
            if let [Some(a), Some(b)] = [a, b].map(|wanted| drives.iter().position(|(index, _)| *index == wanted)) {
                drives.swap(a, b);
            }
        }
        let (hardware, drives) = (self.actual_hardware().clone(), self.setup.present(drives));
        Startup {
            boot,
            firmware,
            hardware,
            drives,
            dhcp_hostname: self.dhcp_hostname.clone(),
            journal: self.journal.clone(),
        }
    }

    /// Every change of power state ends whatever was running.
    pub fn enter(&mut self, power: PowerState) {
        match &mut self.engine {
            Engine::Simulated(simulated) => simulated.kill(),
            Engine::Qemu(qemu) => qemu.kill(),
            Engine::Retired => {}
        }
        if self.power == PowerState::On {
            self.journal.note(Event::Stopped);
            self.setup.lose_power();
        }
        self.in_self_test = false;
        self.power = power;
        self.restarting = false;
        self.epoch += 1;
    }

    pub fn eject(&mut self) {
        self.media = None;
        if let Some(qemu) = self.qemu() {
            qemu.eject();
        }
    }
}
