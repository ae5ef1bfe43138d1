//! A server's QEMU process and the files it works on.
//!
//! QEMU runs in the working directory and is given bare file names, which need no escaping.

mod drives;
mod network;
mod process;
mod switch;
mod uefi;
mod variables;

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
    process::Command,
};

use serde_json::{Value, json};

use super::{Boot, Error, Hardware, QemuSpec, Result, Route, ServerSpec, drive::Store, machine::Startup};
use crate::protocol::Firmware;
use process::Emulator;
use switch::Ports;

const EMULATOR: &str = "qemu-system-x86_64";

const CD: &str = "cd.iso";
const SERIAL_LOG: &str = "serial.log";
const MONITOR_LOG: &str = "monitor.log";
const ERROR_LOG: &str = "qemu.log";

pub struct Qemu {
    spec: QemuSpec,
    guest: Option<Guest>,
}

struct Guest {
    emulator: Emulator,
    switch: Ports,
}

pub struct Exit {
    pub rebooting: bool,
}

impl Qemu {
    /// Refuses now what would otherwise show only as a server that will not stay on.
    pub fn prepare(server: &ServerSpec, spec: &QemuSpec) -> Result<Self> {
        drives::check(&server.drives)?;
        network::check(spec, server.dhcp_hostname.as_deref())?;
        Command::new(EMULATOR).arg("--version").output().map_err(Error::program(EMULATOR))?;
        fs::create_dir_all(&spec.workdir)
            .and_then(|()| File::create(spec.workdir.join(SERIAL_LOG)))
            .map_err(Error::file(&spec.workdir))?;
        Ok(Self { spec: spec.clone(), guest: None })
    }

    pub fn start(&mut self, startup: &Startup, store: &Store, has_cd: bool) -> Result<()> {
        let workdir = &self.spec.workdir;
        let mut command = Command::new(EMULATOR);
        command.current_dir(workdir);
        // A guest's reboot ends the process, so that the next boot is decided afresh from the override.
        command.args(["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none"]);
        command.args(["-machine", "q35", "-accel", "tcg", "-m", &self.spec.memory_mib.to_string()]);
        // Emulated AES instructions speed up the agent's TLS, and some distributions refuse the default processor.
        command.args(["-cpu", "max"]);
        command.args(["-chardev", &format!("file,id=console,path={SERIAL_LOG},append=on")]);
        command.args(["-serial", "chardev:console"]);
        add_identity(&mut command, &startup.hardware);
        network::add(&mut command, &self.spec, startup);
        let switch = Ports::add(&mut command, &self.spec, startup.hardware.macs.len()).map_err(Error::file(workdir))?;
        drives::add(&mut command, startup, store, has_cd).map_err(Error::file(workdir))?;
        if startup.firmware != Firmware::Bios {
            let secure = startup.firmware == Firmware::UefiSecureBoot;
            uefi::add(&mut command, workdir, secure, startup)?;
        }
        if startup.boot == Boot::Nothing {
            // The processor never leaves reset, like firmware that waits for an image that does not come.
            command.arg("-S");
        }
        let log = |name| File::create(self.path(name)).map_err(Error::file(self.path(name)));
        command.stdout(log(MONITOR_LOG)?).stderr(log(ERROR_LOG)?);
        self.guest = Some(Guest { emulator: Emulator::spawn(command).map_err(Error::program(EMULATOR))?, switch });
        Ok(())
    }

    pub fn kill(&mut self) {
        self.guest = None;
    }

    pub fn press_power_button(&mut self) {
        self.send("system_powerdown", json!({}));
    }

    /// Lets the switch speak, and reports, once, that the process has ended by itself.
    pub fn poll(&mut self) -> Option<Exit> {
        let guest = self.guest.as_mut()?;
        guest.switch.announce_if_due();
        let status = guest.emulator.exited()?;
        self.guest = None;
        if !status.success() {
            tracing::error!(%status, output = self.read(ERROR_LOG), "QEMU failed");
        }
        Some(Exit { rebooting: self.read(MONITOR_LOG).contains("guest-reset") })
    }

    pub fn routes(&self) -> Vec<Route> {
        self.spec.routes.clone()
    }

    pub fn download(&self) -> Download {
        Download(self.path(&format!("download-{:016x}", fastrand::u64(..))))
    }

    pub fn insert(&mut self, download: &Download) -> io::Result<()> {
        fs::rename(download, self.path(CD))?;
        self.send("blockdev-change-medium", json!({"id": "cd", "filename": CD, "format": "raw"}));
        Ok(())
    }

    pub fn eject(&mut self) {
        self.send("eject", json!({"id": "cd", "force": true}));
    }

    pub fn serial_log(&self) -> String {
        self.read(SERIAL_LOG)
    }

    pub fn serial_log_path(&self) -> PathBuf {
        self.path(SERIAL_LOG)
    }

    fn send(&mut self, command: &str, arguments: Value) {
        if let Some(guest) = &mut self.guest {
            guest.emulator.send(command, arguments);
        }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.spec.workdir.join(name)
    }
}

/// Makes text safe as a value among QEMU's comma-separated options.
fn escape(text: &str) -> String {
    text.replace(',', ",,")
}

fn add_identity(command: &mut Command, hardware: &Hardware) {
    if !hardware.uuid.is_empty() {
        command.args(["-uuid", &hardware.uuid]);
    }
    let [maker, model, serial] = [&hardware.manufacturer, &hardware.model, &hardware.serial].map(|text| escape(text));
    command.args(["-smbios", &format!("type=1,manufacturer={maker},product={model},serial={serial}")]);
}

/// An image on its way into the CD drive. It is removed if it never gets there.
pub struct Download(PathBuf);

impl AsRef<Path> for Download {
    fn as_ref(&self) -> &Path {
        &self.0
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
