//! Recordings of real BMCs, which are not ours to ship. `docs/hardware.md` says where each comes from.

use std::{env, path::Path};

use futures::future::join_all;
use rackwright::{
    lab::replay::{Expansion, Replay, Tree},
    lifecycle::Query,
};

use super::Rig;
use crate::support::*;

struct Truth {
    file: &'static str,
    system: &'static str,
    /// Maker, model, serial and CPU.
    names: [&'static str; 4],
    ram_gib: i64,
    threads: i64,
    /// The last two bytes of each MAC, in order.
    nics: &'static str,
    /// How many of each size, the smallest first.
    disks: &'static [(usize, i64)],
}

const TRUTHS: [Truth; 6] = [
    Truth {
        file: "dell-poweredge-r750",
        system: "System.Embedded.1",
        names: ["Dell Inc.", "PowerEdge R750", "CNIVC0014M0388", "Intel(R) Xeon(R) Gold 6354 CPU @ 3.00GHz"],
        ram_gib: 512,
        threads: 72,
        nics: "1b:d2 1b:d3 27:f0 27:f1 52:dc 52:dd 97:c4",
        disks: &[(3, 1_920_383_410_176)],
    },
    Truth {
        file: "hpe-dl385-gen10plus-v2",
        system: "1",
        names: ["HPE", "ProLiant DL385 Gen10 Plus v2", "MXQ302099S", "AMD EPYC 7763 64-Core Processor"],
        ram_gib: 1024,
        threads: 256,
        nics: "42:c8 9d:a2 f2:a6 f2:a7 f2:a8 f2:a9 f7:4a f7:4b f7:4c f7:4d",
        disks: &[(2, 480_103_981_056), (16, 6_401_252_745_216)],
    },
    Truth {
        file: "supermicro-sys-821ge",
        system: "1",
        names: ["Supermicro", "SYS-821GE-TNHR", "S889914X3710910", "Intel(R) Xeon(R) Platinum 8462Y+"],
        ram_gib: 2048,
        threads: 128,
        nics: "09:c2 3f:8e 3f:8f 67:6a 6a:9a 73:8a 75:9a 75:ba b1:4e dd:1a fb:22",
        disks: &[(8, 7_681_501_126_656)],
    },
    Truth {
        file: "supermicro-x10sdv",
        system: "1",
        names: ["Supermicro", "Super Server", "", "Intel(R) Xeon(R) CPU D-1541 @ 2.10GHz"],
        ram_gib: 64,
        threads: 16,
        nics: "a4:5a a4:5b a6:b2 a6:b3",
        disks: &[],
    },
    Truth {
        file: "nvidia-dgx-h100",
        system: "DGX",
        names: ["NVIDIA", "DGXH100", "1662923610124", ""],
        ram_gib: 2048,
        threads: 224,
        nics: "04:b1 15:78 15:79 2a:19 6e:52",
        disks: &[(2, 1_920_383_410_176), (8, 3_840_755_982_336)],
    },
    Truth {
        file: "dmtf-public-rackmount1",
        system: "437XR1138R2",
        names: ["Contoso", "3500", "437XR1138R2", "Multi-Core Intel(R) Xeon(R) processor 7xxx Series"],
        ram_gib: 96,
        threads: 16,
        nics: "04:11 ee:00",
        disks: &[(1, 4_000_000_000_000), (1, 8_000_000_000_000)],
    },
];

impl Truth {
    fn tree(&self) -> Tree {
        let folder = env::var("REDFISH_RECORDINGS").expect("REDFISH_RECORDINGS names the folder with the recordings");
        Tree::load(&Path::new(&folder).join(format!("{}.json", self.file))).unwrap()
    }

    fn check(&self, hardware: Value) {
        let found: rackwright::api::Hardware = serde_json::from_value(hardware).unwrap();
        let plate = found.system_vendor;
        assert_eq!([plate.manufacturer, plate.product_name, plate.serial_number, found.cpu.model], self.names);
        assert_eq!((found.ram_mebibytes, found.cpu.count), (self.ram_gib << 10, self.threads), "{}", self.file);
        let mut nics: Vec<&str> = found.nics.iter().map(|nic| &nic.mac[12..]).collect();
        let mut sizes: Vec<i64> = found.storage.iter().map(|disk| disk.size_bytes).collect();
        nics.sort_unstable();
        sizes.sort_unstable();
        let disks: Vec<(usize, i64)> = sizes.chunk_by(|a, b| a == b).map(|same| (same.len(), same[0])).collect();
        assert_eq!((nics.join(" ").as_str(), &disks[..]), (self.nics, self.disks), "{}", self.file);
    }
}

#[tokio::test]
async fn each_registers_with_no_path_or_boot_mac_and_is_inspected() {
    let mut world = World::new().await;
    let replays = TRUTHS.each_ref().map(|truth| Replay::start(truth.tree(), world.loopback, None).unwrap());
    join_all(TRUTHS.iter().zip(&replays).map(async |(truth, replay)| {
        let bmc = json!({ "address": replay.address(), "credentialsName": "bmc" });
        let host = world.create(truth.file, json!({ "online": true, "inspectionMode": "fast", "bmc": bmc })).await;
        let mut status = host.reaches("available").await;
        assert_eq!(status["poweredOn"], true, "{status}");
        assert_ne!(condition(&status, "Warning")["status"], "True", "{status}");
        truth.check(status["hardware"].take());
        let system = host.record().await["claim"]["system"].take();
        assert_eq!(text(&system).trim_end_matches('/'), format!("/redfish/v1/Systems/{}", truth.system));
    }))
    .await;
    world.stop().await;
    for (truth, replay) in TRUTHS.iter().zip(&replays) {
        assert_eq!((replay.logins(), replay.open_sessions()), (1, 0), "{}", truth.file);
        assert!(replay.most_requests_at_once() <= 4, "{}", truth.file);
    }
}

#[tokio::test]
async fn each_reads_the_same_where_expand_is_refused_or_loses_properties() {
    let lossy = Expansion::Without(&["MACAddress", "TotalThreads", "Drives", "Devices", "Ethernet"]);
    for truth in &TRUTHS {
        for expansion in [Expansion::Refused(501), lossy] {
            let inventory = Rig::new(truth.tree().expanding(expansion)).inspect().await;
            truth.check(json!(inventory.hardware));
        }
    }
}

#[tokio::test]
async fn each_shows_its_settings_firmware_and_volumes() {
    // The BIOS's and the BMC's versions, how many adapters tell theirs, and how many settings there are at least.
    let truths = [
        (["1.8.2", "6.00.30.00"], 4, 440),
        (["A42 v2.60 (08/11/2022)", "iLO 5 v2.72"], 3, 270),
        (["1.4", "11.01.01"], 10, 350),
        (["1.2", "4.0"], 0, 0),
        (["1.1.3", "23.11.20"], 3, 210),
        (["P79 v1.45 (12/06/2017)", "1.45.455b66-rev4"], 0, 10),
    ];
    for (truth, (main_versions, adapters, settings)) in TRUTHS.iter().zip(truths) {
        let (rig, file) = (Rig::new(truth.tree()), truth.file);
        let (setup, system) = (rig.bmc.setup().unwrap(), rig.bmc.read(&Query::Locate).await.unwrap().system);

        let versions = setup.versions(&system).await.expect(file);
        assert_eq!(([&*versions["bios"], &*versions["bmc"]], versions.len() - 2), (main_versions, adapters), "{file}");
        let bios = setup.bios(&system).await.expect(file).unwrap_or_default();
        assert!(bios.current.len() >= settings, "{file}: {}", bios.current.len());
        assert!(!bios.current.keys().any(|name| name.contains("Password") || name.contains("Secret")), "{file}");
        assert!(bios.pending.is_empty() || file.starts_with("dmtf"), "{file}: {:?}", bios.pending);
        let secure_boot = setup.secure_boot(&system).await.expect(file);
        let secure_boot = secure_boot.map(|state| (state.enabled, state.in_this_boot));
        assert_eq!(secure_boot, (settings > 0).then_some((false, Some(false))), "{file}");
        // No recording has its registries, which is no error.
        assert!(setup.bios_rules(&system).await.expect(file).is_empty(), "{file}");

        let raid = setup.raid(&system).await.expect(file);
        assert_eq!(raid.len(), usize::from(file.starts_with("hpe")), "{file}: {raid:?}");
        for controller in raid {
            let [volume] = &controller.volumes[..] else { panic!("{controller:?}") };
            assert_eq!((&*volume.level, volume.wwn.as_deref()), ("1", Some("0x600508b1001c2f6607d327ae65e786c6")));
            assert!(controller.drives.iter().map(|drive| &drive.link).eq(&volume.drives));
            assert!(controller.levels.unwrap().contains(&"6+0".into()));
        }
    }
}
