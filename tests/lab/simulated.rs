//! Simulated servers run the real agent.

use std::{fs, os::unix::fs::FileExt};

use rackwright::{
    lab::{AgentFault, Behaviour, Bus, DriveSpec, Event, FileServer, Hardware, Server, ServerSpec, stand_in_ramdisk},
    protocol::{Call, CleanMethod, Cleaning, Firmware, Install, JobState, Task},
};
use reqwest::Method;
use serde_json::json;
use tempfile::TempDir;

use crate::{
    controller::{BOOT_CODE, Controller},
    support::*,
};

/// A server with the agent's CD in its slot.
struct Rack {
    lab: Lab,
    server: Server,
    controller: Controller,
    _dir: TempDir,
}

impl Rack {
    async fn with(spec: ServerSpec) -> Self {
        Self::calling("127.0.0.1", spec).await
    }

    async fn calling(host: &str, spec: ServerSpec) -> Self {
        let (dir, controller) = (tempfile::tempdir().unwrap(), Controller::start().await);
        stand_in_ramdisk(dir.path()).unwrap();
        let url = format!("https://{host}:{}", controller.addr.port());
        controller.write_iso(dir.path(), &url, &dir.path().join("host.iso"));
        let files = FileServer::start("127.0.0.1:0".parse().unwrap(), dir.path()).await.unwrap();
        let lab = Lab::start(vec![spec], Behaviour::default()).await;
        lab.insert(&files.url("host.iso")).await;
        let server = lab.bmc.server(0);
        assert_eq!(server.agent_config().unwrap().url, url);
        Self { lab, server, controller, _dir: dir }
    }

    async fn boot_agent(&self) -> Call {
        self.controller.withdraw_order();
        self.lab.boot("Cd", "UEFI").await;
        self.controller.next_call().await
    }

    fn dirty(&self, index: usize) {
        fs::File::options().write(true).open(self.server.disk(index)).unwrap().write_all_at(&[7; 4096], 0).unwrap();
    }

    fn first_block(&self, index: usize) -> [u8; 4096] {
        let mut block = [0; 4096];
        fs::File::open(self.server.disk(index)).unwrap().read_exact_at(&mut block, 0).unwrap();
        block
    }
}

fn with_drives(drives: impl Into<Vec<DriveSpec>>) -> ServerSpec {
    ServerSpec { drives: drives.into(), ..ServerSpec::numbered(1) }
}

fn clean(call: &Call, place: usize, method: CleanMethod) -> Task {
    Task::Clean(Cleaning { method, drives: vec![call.drives[place].clone()] })
}

#[tokio::test]
async fn the_agent_finds_the_actual_hardware_and_the_bmc_shows_its_own() {
    let drives = [
        DriveSpec { wwn: "0x5000c500a1b2c3d4".into(), ..DriveSpec::new(Bus::Sata, 64, "A") },
        DriveSpec::new(Bus::Nvme, 32, "B"),
        DriveSpec { read_only: true, ..DriveSpec::new(Bus::Usb, 8, "C") },
        DriveSpec::new(Bus::Virtio, 16, "D"),
    ];
    let actual = Hardware::numbered(2);
    let spec = ServerSpec { actual: Some(actual.clone()), dhcp_hostname: Some("node".into()), ..with_drives(drives) };
    let rack = Rack::with(spec).await;
    let Call { identity, drives, .. } = rack.boot_agent().await;
    assert_eq!((&identity.uuid, &identity.macs), (&actual.uuid, &actual.macs));
    let seen: Vec<_> =
        drives.iter().map(|d| (&*d.device, d.bytes() >> 20, &*d.disk.hctl, d.usb, d.read_only)).collect();
    let expected = [
        ("/dev/sda", 64, "0:0:0:0", false, false),
        ("/dev/nvme0n1", 32, "", false, false),
        ("/dev/sdb", 8, "1:0:0:0", true, true),
        ("/dev/vda", 16, "", false, false),
    ];
    assert_eq!(seen, expected);

    let JobState::Inspected(found) = rack.controller.perform(Task::Inspect).await else { panic!("not inspected") };
    assert_eq!((&*found.hostname, &found.system_vendor.serial_number), ("node", &actual.serial));
    assert_eq!((&*found.nics[1].ip, &*found.nics[1].lldp.as_ref().unwrap().port_id), ("10.0.0.5", "Ethernet2"));
    assert_eq!(found.storage[0].alternate_names, ["/dev/sda", "/dev/disk/by-path/pci-0000:00:17.0-ata-1"]);
    assert_eq!(found.storage[0].wwn, "0x5000c500a1b2c3d4");

    let (lab, system) = (&rack.lab, rack.lab.get(SYSTEM).await);
    assert_eq!(system["UUID"], Hardware::numbered(1).uuid);
    let storage = lab.follow(&lab.follow(&system["Storage"]).await["Members"][0]).await;
    assert_eq!(json!(lab.each(&storage["Drives"], "/SerialNumber").await), json!(["A", "B", "C", "D", null]));
}

#[tokio::test]
async fn the_agent_runs_from_a_boot_of_its_cd_to_the_next_change_of_power() {
    let rack = Rack::with(ServerSpec { secure_boot: true, ..ServerSpec::numbered(1) }).await;
    assert_eq!(rack.boot_agent().await.identity.booted_by, Firmware::UefiSecureBoot);
    rack.lab.boot("Hdd", "UEFI").await;
    assert!(rack.controller.hears_nothing().await);
    rack.lab.boot("Cd", "Legacy").await;
    assert_eq!(rack.controller.next_call().await.identity.booted_by, Firmware::Bios);

    rack.lab.post(EJECT, json!({})).await;
    assert!(rack.server.agent_config().is_none());
    rack.controller.next_call().await;
    rack.server.set_power(false);
    assert!(rack.controller.hears_nothing().await);
}

#[tokio::test]
async fn an_agent_is_not_started_for_a_controller_beyond_loopback() {
    // This spelling reaches our own controller, yet is no loopback address to the lab: a leak would be heard.
    let rack = Rack::calling("[::ffff:127.0.0.1]", ServerSpec::numbered(1)).await;
    rack.lab.boot("Cd", "UEFI").await;
    assert!(rack.controller.hears_nothing().await);
}

#[tokio::test]
async fn swapped_drives_take_their_contents_to_their_new_names() {
    let rack = Rack::with(with_drives(["A", "B"].map(|serial| DriveSpec::new(Bus::Sata, 16, serial)))).await;
    rack.dirty(0);
    rack.boot_agent().await;
    rack.server.swap_drives(0, 1);
    assert_eq!(rack.controller.next_call().await.drives[0].disk.serial_number, "A");

    let drive = rack.boot_agent().await.drives.remove(0);
    assert_eq!((&*drive.device, &*drive.disk.serial_number), ("/dev/sda", "B"));
    let install = Task::Install(Box::new(Install { cleaning: None, drive, image: Controller::image() }));
    assert_eq!(rack.controller.perform(install).await, JobState::Done);
    rack.server.set_power(false);
    assert!(rack.first_block(0) == [7; 4096] && rack.first_block(1).starts_with(BOOT_CODE));
    assert_eq!(rack.server.boot_entries(), ["B"]);
}

#[tokio::test]
async fn built_in_disks_are_sparse_and_go_with_their_server() {
    let rack = Rack::with(ServerSpec::numbered(1)).await;
    rack.dirty(1);
    let call = rack.boot_agent().await;
    assert_eq!(rack.controller.perform(clean(&call, 1, CleanMethod::Full)).await, JobState::Done);
    assert!(rack.first_block(1) == [0; 4096]);
    let disk = rack.server.disk(1);
    assert_eq!(fs::metadata(&disk).unwrap().len(), 4_000_000_000_000);
    drop(rack);
    until(|| !disk.exists()).await;
}

#[tokio::test]
async fn an_agent_may_never_start_or_freeze() {
    let rack = Rack::with(ServerSpec::numbered(1)).await;
    rack.server.set_agent(AgentFault::NeverStarts);
    rack.lab.boot("Cd", "UEFI").await;
    assert!(rack.controller.hears_nothing().await);
    rack.server.set_agent(AgentFault::None);
    rack.boot_agent().await;
    rack.server.set_agent(AgentFault::Freezes);
    assert!(rack.controller.hears_nothing().await && rack.server.powered_on());
}

#[tokio::test]
async fn disks_may_fail_or_stall_and_a_stalled_job_dies_with_the_power() {
    let rack = Rack::with(with_drives([DriveSpec::new(Bus::Nvme, 16, "A")])).await;
    let (server, controller) = (&rack.server, &rack.controller);
    rack.dirty(0);
    let task = clean(&rack.boot_agent().await, 0, CleanMethod::Metadata);
    server.set_agent(AgentFault::DiskErrors);
    assert!(matches!(controller.perform(task.clone()).await, JobState::Failed { .. }));

    let stall = async || {
        server.set_agent(AgentFault::StallsDisks);
        controller.order(task.clone());
        until(|| controller.job().is_some()).await;
        controller.next_call().await;
        assert!(matches!(controller.job(), Some(JobState::Running { .. })));
    };
    stall().await;
    server.set_power(false);
    server.set_agent(AgentFault::None);
    assert!(controller.hears_nothing().await && rack.first_block(0) == [7; 4096]);

    rack.boot_agent().await;
    stall().await;
    server.set_agent(AgentFault::None);
    assert_eq!(controller.outcome().await, JobState::Done);
    assert!(rack.first_block(0) == [0; 4096]);
}

#[tokio::test]
async fn a_boot_waits_for_a_volume_and_finds_it_in_place_of_its_drives() {
    let drives = ["A", "B", "C", "D"].map(|serial| DriveSpec::new(Bus::Sata, 64, serial));
    let rack = Rack::with(ServerSpec { raid: true, ..with_drives(drives) }).await;
    let storage = format!("{SYSTEM}/Storage/Controller0");
    let bays = [1, 2].map(|bay| json!({"@odata.id": format!("{storage}/Drives/Bay{bay}")}));
    let volume = json!({"RAIDType": "RAID0", "Links": {"Drives": bays}, "@Redfish.OperationApplyTime": "OnReset"});
    assert_eq!(rack.lab.post(&format!("{storage}/Volumes"), volume).await.status(), 202);
    rack.server.pull_drive(3);
    rack.lab.bmc.hold_tasks();
    send(rack.lab.boot_from_cd("Once")).await;
    rack.server.set_power(true);
    assert_eq!((rack.lab.bmc.running_tasks(), rack.server.boots().len()), (1, 0));

    rack.lab.bmc.release_tasks();
    let drives = rack.controller.next_call().await.drives;
    let seen: Vec<_> = drives.iter().map(|drive| (&*drive.disk.serial_number, drive.bytes() >> 20)).collect();
    assert_eq!((seen, &drives[1].disk.wwn), (vec![("A", 64), ("VOLUME1", 128)], &rack.server.volumes()[0].wwn));
}

#[tokio::test]
async fn the_journal_tells_who_wrote_and_what_followed() {
    let rack = Rack::with(with_drives(["A", "B"].map(|serial| DriveSpec::new(Bus::Sata, 16, serial)))).await;
    let call = rack.boot_agent().await;
    let before = rack.server.journal().len() - 1;
    rack.controller.perform(clean(&call, 1, CleanMethod::Metadata)).await;
    rack.lab.bmc.add_user("other");
    let login = json!({"UserName": "other", "Password": "password"});
    let token = header(&send(rack.lab.anonymous(Method::POST, SESSIONS).json(&login)).await, "x-auth-token");
    assert_eq!(rack.lab.reset("On").await, 409);
    let off = json!({"ResetType": "ForceOff"});
    send(rack.lab.anonymous(Method::POST, RESET).header("x-auth-token", token).json(&off)).await;

    let mut events: Vec<_> = rack.server.journal().drain(before..).map(|entry| entry.event).collect();
    events.dedup();
    let write = |user: &str, accepted| Event::Write { user: user.into(), path: RESET.into(), accepted };
    let (started, touched) = (Event::Started(rack.server.boots().remove(0)), Event::DiskTouched { serial: "B".into() });
    assert_eq!(events, [started, touched, write("admin", false), write("other", true), Event::Stopped]);
}
