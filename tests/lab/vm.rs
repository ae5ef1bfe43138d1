//! What real firmware makes of a QEMU server. `hack/test --vm` runs these.

use std::{
    fs,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
};

use rackwright::lab::{
    Behaviour, Bmc, BmcSpec, Bus, DriveSpec, FileServer, PowerState, QemuSpec, Route, Server, ServerSpec,
};
use tempfile::TempDir;

use crate::support::*;

const LIVE_ISO_GREETING: &str = "RACKWRIGHT-LIVE-ISO-BOOTED";

/// A server with the live ISO in its slot, fetched through a route.
struct Vm {
    lab: Lab,
    server: Server,
    dir: TempDir,
}

impl Vm {
    async fn with(buses: &[Bus], secure_boot: bool) -> Self {
        let (dir, iso_dir) =
            (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("target/live-iso"));
        let files = FileServer::start("127.0.0.1:0".parse().unwrap(), iso_dir).await.expect("hack/live-iso builds it");
        let route = files.base_url().replace("http://", "10.0.2.100:80=").parse().unwrap();
        let qemu = Some(QemuSpec { routes: vec![route], ..QemuSpec::new(dir.path().join("vm")) });
        let drives = buses.iter().map(|&bus| DriveSpec::new(bus, 32, format!("{bus:?},1"))).collect();
        let mut spec = ServerSpec { qemu, drives, secure_boot, ..ServerSpec::numbered(1) };
        // Without NICs, firmware that finds nothing to boot gives up in seconds.
        spec.hardware.macs.clear();
        let lab = Lab::start(vec![spec], Behaviour::default()).await;
        lab.insert("http://10.0.2.100/live.iso").await;
        Self { server: lab.bmc.server(0), lab, dir }
    }

    /// Returns what the console said during this boot, once `last_word` is among it.
    async fn boot(&self, target: &str, mode: &str, last_word: &str) -> String {
        self.server.set_power(false);
        let before = self.server.serial_log().len();
        self.lab.boot(target, mode).await;
        let said = || self.server.serial_log()[before..].to_string();
        until(|| !self.server.powered_on() || said().contains(last_word)).await;
        assert!(said().contains(last_word), "no {last_word} in:\n{}", said());
        said()
    }

    fn file(&self, name: &str, content: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        fs::write(&path, content).unwrap();
        path
    }

    /// An unsigned UEFI program that says `word` and switches the server off.
    fn loader(&self, word: &str) -> PathBuf {
        let (script, loader) = (self.file("grub.cfg", &format!("echo {word}\nhalt\n")), self.dir.path().join(word));
        let mut command = Command::new("grub-mkimage");
        run(command.args(["-O", "x86_64-efi", "-p", "/", "echo", "halt", "-c"]).arg(script).arg("-o").arg(&loader));
        loader
    }

    fn format(&self, index: usize, files: &[(&str, PathBuf)]) {
        let mtool = |name| {
            let mut command = Command::new(name);
            command.arg("-i").arg(self.server.disk(index));
            command
        };
        run(&mut mtool("mformat"));
        run(mtool("mmd").args(["::EFI", "::EFI/BOOT"]));
        for (name, source) in files {
            run(mtool("mcopy").arg(source).arg(format!("::{name}")));
        }
    }

    /// A boot sector that sends `~` and `letter` to the serial port.
    fn write_boot_sector(&self, index: usize, letter: u8) {
        // mov dx, 0x3f8; mov al, '~'; out dx, al; mov al, letter; out dx, al; hlt; jmp back to the hlt
        let code = [0xba, 0xf8, 0x03, 0xb0, b'~', 0xee, 0xb0, letter, 0xee, 0xf4, 0xeb, 0xfd];
        let disk = fs::File::options().write(true).open(self.server.disk(index)).unwrap();
        disk.write_all_at(&code, 0).and_then(|()| disk.write_all_at(&[0x55, 0xaa], 510)).unwrap();
    }
}

fn run(command: &mut Command) {
    assert!(command.status().unwrap().success(), "{command:?}");
}

#[tokio::test]
async fn a_uefi_boot_entry_decides_and_outlasts_a_boot_from_cd() {
    let vm = Vm::with(&[Bus::Sata, Bus::Nvme], false).await;
    let script = vm.file("script", "bcfg boot add 0 fs0:\\os.efi System\r\nreset -s\r\n");
    vm.format(1, &[("os.efi", vm.loader("BY-ENTRY")), ("startup.nsh", script)]);
    // Neither the disk nor the CD boots, which leaves the firmware's shell.
    vm.boot("Hdd", "UEFI", "bcfg").await;
    vm.lab.power_reaches(PowerState::Off).await;

    vm.format(0, &[("EFI/BOOT/BOOTX64.EFI", vm.loader("BY-FALLBACK"))]);
    vm.boot("Hdd", "UEFI", "BY-ENTRY").await;
    vm.boot("Cd", "UEFI", LIVE_ISO_GREETING).await;
    vm.boot("None", "UEFI", "BY-ENTRY").await;
    vm.server.set_power(false);
    vm.format(1, &[]);
    vm.boot("Hdd", "UEFI", "BY-FALLBACK").await;
}

#[tokio::test]
async fn a_drive_that_has_moved_boots_by_its_fallback_loader() {
    let vm = Vm::with(&[Bus::Virtio, Bus::Nvme], false).await;
    vm.format(1, &[("EFI/BOOT/BOOTX64.EFI", vm.loader("BY-FALLBACK"))]);
    vm.boot("Hdd", "UEFI", "BY-FALLBACK").await;
    vm.server.swap_drives(0, 1);
    vm.boot("Hdd", "UEFI", "BY-FALLBACK").await;
}

#[tokio::test]
async fn secure_boot_refuses_an_unsigned_cd() {
    let vm = Vm::with(&[], true).await;
    assert!(vm.boot("Cd", "UEFI", "Access Denied").await.contains("Virtual CD"));
}

#[tokio::test]
async fn a_bios_boots_the_first_drive_with_a_boot_sector_on_any_bus() {
    let vm = Vm::with(&[Bus::Virtio, Bus::Nvme, Bus::Sata, Bus::Usb], false).await;
    for (index, letter) in [(3, 'u'), (2, 's'), (1, 'n'), (0, 'v')] {
        vm.write_boot_sector(index, letter as u8);
        vm.boot("Hdd", "Legacy", &format!("~{letter}")).await;
    }
    vm.server.swap_drives(0, 2);
    vm.boot("Hdd", "Legacy", "~s").await;
    vm.boot("Cd", "Legacy", LIVE_ISO_GREETING).await;
}

#[tokio::test]
async fn what_qemu_cannot_or_must_not_do_is_refused_at_the_start() {
    let dir = tempfile::tempdir().unwrap();
    let refusal = async |routes: Vec<Route>, drives| {
        let qemu = Some(QemuSpec { routes, ..QemuSpec::new(dir.path()) });
        let spec = BmcSpec::new(vec![ServerSpec { qemu, drives, ..ServerSpec::numbered(1) }]);
        Bmc::start(spec).await.err().unwrap().to_string()
    };
    for (route, reason) in [("10.0.2.100:80=192.0.2.1:80", "loopback"), ("10.0.2.2:80=127.0.0.1:80", "10.0.2.4")] {
        assert!(refusal(vec![route.parse().unwrap()], vec![]).await.contains(reason));
    }
    let drive = DriveSpec { read_only: true, ..DriveSpec::new(Bus::Sata, 8, "A") };
    assert!(refusal(vec![], vec![drive]).await.contains("read-only"));
}
