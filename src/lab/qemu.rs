//! A server's QEMU process and the files it works on. The guest has no network beyond QEMU itself.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
};

use serde_json::{Value, json};

use super::{Boot, Error, Hardware, QemuSpec, Result};

const EMULATOR: &str = "qemu-system-x86_64";
const OVMF_DIR: &str = "/usr/share/OVMF";

// QEMU runs in the working directory and is given these bare names, which need no escaping.
const DISK: &str = "disk.raw";
const CD: &str = "cd.iso";
const UEFI_VARIABLES: &str = "uefi-vars.fd";
const SERIAL_LOG: &str = "serial.log";
const MONITOR_LOG: &str = "monitor.log";
const ERROR_LOG: &str = "qemu.log";

pub struct Qemu {
    spec: QemuSpec,
    guest: Option<Guest>,
}

pub struct Exit {
    pub rebooting: bool,
}

impl Qemu {
    pub fn prepare(spec: QemuSpec) -> Result<Self> {
        // Otherwise a missing emulator would show only as a server that will not stay on.
        Command::new(EMULATOR).arg("--version").output().map_err(Error::Qemu)?;
        let prepare_files = || {
            fs::create_dir_all(&spec.workdir)?;
            File::create(spec.workdir.join(SERIAL_LOG))?;
            let disk = spec.workdir.join(DISK);
            if disk.exists() { Ok(()) } else { File::create(disk)?.set_len(spec.disk_mib << 20) }
        };
        prepare_files().map_err(Error::file(&spec.workdir))?;
        Ok(Self { spec, guest: None })
    }

    pub fn start(&mut self, hardware: &Hardware, uefi: bool, boot: &Boot, has_cd: bool) -> Result<()> {
        let mut command = Command::new(EMULATOR);
        command.current_dir(&self.spec.workdir);
        // A guest's reboot ends the process, so that the next boot is decided afresh from the override.
        command.args(["-nodefaults", "-no-user-config", "-no-reboot", "-display", "none", "-qmp", "stdio"]);
        command.args(["-machine", "q35", "-accel", "tcg", "-m", &self.spec.memory_mib.to_string()]);
        command.args(["-chardev", &format!("file,id=console,path={SERIAL_LOG},append=on")]);
        command.args(["-serial", "chardev:console"]);
        add_identity(&mut command, hardware);
        add_drives(&mut command, boot, has_cd);
        if uefi {
            self.add_uefi(&mut command)?;
        }
        let log = |name| File::create(self.path(name)).map_err(Error::file(self.path(name)));
        command.stdout(log(MONITOR_LOG)?).stderr(log(ERROR_LOG)?);
        self.guest = Some(Guest::spawn(command).map_err(Error::Qemu)?);
        self.send("qmp_capabilities", json!({}));
        Ok(())
    }

    /// Variables start afresh at each boot, so that a stored boot order cannot outvote the override.
    fn add_uefi(&self, command: &mut Command) -> Result<()> {
        let (code, variables) = ["_4M", ""]
            .map(|size| (format!("{OVMF_DIR}/OVMF_CODE{size}.fd"), format!("{OVMF_DIR}/OVMF_VARS{size}.fd")))
            .into_iter()
            .find(|(code, _)| Path::new(code).exists())
            .ok_or(Error::NoFirmware(OVMF_DIR))?;
        fs::copy(&variables, self.path(UEFI_VARIABLES)).map_err(Error::file(variables))?;
        command.args(["-drive", &format!("if=pflash,format=raw,readonly=on,file={code}")]);
        command.args(["-drive", &format!("if=pflash,format=raw,file={UEFI_VARIABLES}")]);
        Ok(())
    }

    pub fn kill(&mut self) {
        self.guest = None;
    }

    pub fn press_power_button(&mut self) {
        self.send("system_powerdown", json!({}));
    }

    /// Reports, once, that the process has ended by itself.
    pub fn exited(&mut self) -> Option<Exit> {
        let status = self.guest.as_mut()?.emulator.0.try_wait().ok()??;
        self.guest = None;
        if !status.success() {
            tracing::error!(%status, output = self.read(ERROR_LOG), "QEMU failed");
        }
        Some(Exit { rebooting: self.read(MONITOR_LOG).contains("guest-reset") })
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

    fn send(&mut self, command: &str, arguments: Value) {
        if let Some(monitor) = self.guest.as_mut().and_then(|guest| guest.relay.0.stdin.as_mut()) {
            let line = format!("{}\n", json!({"execute": command, "arguments": arguments}));
            // This fails only if the process has just ended, which `exited` reports.
            let _ = monitor.write_all(line.as_bytes());
        }
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(name)).unwrap_or_default()).into_owned()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.spec.workdir.join(name)
    }
}

fn add_identity(command: &mut Command, hardware: &Hardware) {
    if !hardware.uuid.is_empty() {
        command.args(["-uuid", &hardware.uuid]);
    }
    let [maker, model, serial] =
        [&hardware.manufacturer, &hardware.model, &hardware.serial].map(|text| text.replace(',', ",,"));
    command.args(["-smbios", &format!("type=1,manufacturer={maker},product={model},serial={serial}")]);
    for (port, mac) in hardware.macs.iter().enumerate() {
        command.args(["-netdev", &format!("user,id=net{port},restrict=on")]);
        command.args(["-device", &format!("virtio-net-pci,netdev=net{port},mac={mac},romfile=")]);
    }
}

/// Only the chosen drive is bootable, so a blank disk does not fall through to a CD that nobody asked for.
fn add_drives(command: &mut Command, boot: &Boot, has_cd: bool) {
    let (disk_order, cd_order) =
        if *boot == Boot::Disk { (",bootindex=0", "") } else { (",bootindex=1", ",bootindex=0") };
    let medium = if has_cd { format!(",format=raw,file={CD}") } else { String::new() };
    command.args(["-boot", "strict=on"]);
    command.args(["-drive", &format!("if=none,id=disk,format=raw,file={DISK}")]);
    command.args(["-device", &format!("virtio-blk-pci,drive=disk{disk_order}")]);
    command.args(["-drive", &format!("if=none,id=medium,media=cdrom,readonly=on{medium}")]);
    command.args(["-device", &format!("ide-cd,id=cd,drive=medium{cd_order}")]);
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

struct Guest {
    emulator: Process,
    /// Passes commands to the monitor, and adds `quit` when its input closes. That ends QEMU even if the lab is
    /// killed with no chance to clean up.
    relay: Process,
}

impl Guest {
    fn spawn(mut emulator: Command) -> io::Result<Self> {
        let (monitor, commands) = io::pipe()?;
        // A builtin loop rather than `cat`, which would be a grandchild that nobody waits for. The pipe stays open a
        // little longer because QEMU discards the commands still queued when it closes.
        let script = r#"while read -r line; do printf '%s\n' "$line"; done; echo '{"execute":"quit"}'; exec sleep 10"#;
        let relay = Process(
            Command::new("sh")
                .args(["-c", script])
                .stdin(Stdio::piped())
                .stdout(commands)
                .stderr(Stdio::null())
                .spawn()?,
        );
        Ok(Self { emulator: Process(emulator.stdin(monitor).spawn()?), relay })
    }
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
