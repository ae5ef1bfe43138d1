//! The boot ISO and the config drive, as xorriso, blkid and cpio see them. `hack/vm-tools --disks` installs those.
#![allow(clippy::unwrap_used, clippy::panic)]

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use futures::TryStreamExt;
use rackwright::boot::config_drive::{self, Contents};
use rackwright::boot::ramdisk::Ramdisk;
use rackwright::protocol::{BootConfig, CONFIG_FILE};
use serde_json::{Value, json};
use tempfile::TempDir;

const MARKER: &[u8] = b"RACKWRIGHT-CONFIG-SLOT";
const SLOT_BYTES: usize = 256 << 10;

/// Runs a command, given as words, in `dir`.
fn run(dir: &Path, words: &str) -> String {
    let mut words = words.split(' ');
    let program = words.next().unwrap();
    let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
    let output = Command::new(program).args(words).current_dir(dir).env("PATH", path).output();
    let output = output.unwrap_or_else(|error| panic!("{program} (hack/vm-tools --disks installs it): {error}"));
    assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// The files of an ISO by path, under the names that xorriso's `-read_fs` finds.
fn files_in(iso: &[u8], names: &str) -> BTreeMap<String, Vec<u8>> {
    let dir = TempDir::new().unwrap();
    fs::write(dir.path().join("iso"), iso).unwrap();
    run(dir.path(), &format!("xorriso -return_with WARNING 32 -read_fs {names} -osirrox on -indev iso -extract / out"));
    run(dir.path(), "chmod -R u+w out");
    let paths = run(dir.path(), "find out -type f -printf %P\\n");
    paths.lines().map(|path| (path.to_owned(), fs::read(dir.path().join("out").join(path)).unwrap())).collect()
}

fn assert_drive_holds(contents: &Contents) {
    let mut expected = BTreeMap::new();
    for folder in ["latest", "2012-08-10"] {
        let path = |name| format!("openstack/{folder}/{name}");
        expected.insert(path("meta_data.json"), contents.meta_data.clone());
        expected.extend(contents.user_data.clone().map(|bytes| (path("user_data"), bytes)));
        expected.extend(contents.network_data.clone().map(|bytes| (path("network_data.json"), bytes)));
    }
    let drive = config_drive::build(contents).unwrap();
    assert_eq!(drive.len() % 2048, 0);
    for rock_ridge_or_joliet in ["nojoliet", "norock"] {
        let found = files_in(&drive, rock_ridge_or_joliet);
        assert!(found == expected, "{rock_ridge_or_joliet}: {:?}", found.keys());
    }
}

#[test]
fn blkid_finds_the_config_drive_by_its_label() {
    let dir = TempDir::new().unwrap();
    let drive = config_drive::build(&Contents { meta_data: b"{}".into(), ..Contents::default() }).unwrap();
    fs::write(dir.path().join("drive"), drive).unwrap();
    assert_eq!(run(dir.path(), "blkid -p -o value -s TYPE drive"), "iso9660\n");
    assert_eq!(run(dir.path(), "blkid -p -o value -s LABEL drive"), "config-2\n");
}

#[test]
fn user_data_arrives_byte_for_byte_and_only_if_given() {
    let text = b"\xef\xbb\xbf#cloud-config\r\n\0 ".to_vec();
    for user_data in [None, Some(Vec::new()), Some(text), Some(noise(1, 2048)), Some(noise(2, 2049))] {
        assert_drive_holds(&Contents { meta_data: b"{}".into(), user_data, network_data: None });
    }
}

#[test]
fn the_config_drive_holds_three_secrets_of_the_largest_size() {
    let [meta_data, user_data, network_data] = [1, 2, 3].map(|seed| noise(seed, 1 << 20));
    assert_drive_holds(&Contents { meta_data, user_data: Some(user_data), network_data: Some(network_data) });
}

#[test]
fn a_file_past_the_limit_is_refused_by_name() {
    let contents = Contents { user_data: Some(vec![0; (4 << 20) + 1]), ..Contents::default() };
    let error = config_drive::build(&contents).unwrap_err().to_string();
    assert_eq!(error, "the config drive's user_data would be larger than 4 MiB");
}

/// A ramdisk directory whose ISO has noise on both sides of the slot.
struct Template {
    dir: TempDir,
    iso: Vec<u8>,
    slot: Range<usize>,
}

impl Template {
    fn new(seed: u64) -> Self {
        let dir = TempDir::new().unwrap();
        let cd = dir.path().join("cd");
        fs::create_dir(&cd).unwrap();
        let mut slot = MARKER.to_vec();
        slot.resize(SLOT_BYTES, 0);
        for (name, bytes) in [("kernel", noise(seed, 300_000)), ("slot", slot), ("tail", noise(seed + 1, 5000))] {
            fs::write(cd.join(name), bytes).unwrap();
        }
        run(dir.path(), "xorriso -outdev agent.iso -map cd /");
        let iso = fs::read(dir.path().join("agent.iso")).unwrap();
        let offset = iso.windows(MARKER.len()).position(|window| window == MARKER).unwrap();
        let template = Self { dir, iso, slot: offset..offset + SLOT_BYTES };
        template.describe_slot(offset as u64, SLOT_BYTES as u64);
        template
    }

    fn describe_slot(&self, offset: u64, length: u64) {
        let slot = json!({ "offset": offset, "length": length });
        self.describe(&json!({ "version": 2, "architecture": "x86_64", "secureBoot": true, "slot": slot }));
    }

    fn describe(&self, manifest: &Value) {
        fs::write(self.dir.path().join("ramdisk.json"), manifest.to_string()).unwrap();
    }

    fn open(&self) -> Ramdisk {
        Ramdisk::open(self.dir.path()).unwrap()
    }

    fn assert_refused(&self, cause: &str) {
        let error = Ramdisk::open(self.dir.path()).unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("hack/ramdisk"), "{error}");
    }
}

fn config(token: &str) -> BootConfig {
    let url = "https://192.0.2.1:6385".to_owned();
    BootConfig { url, certificate: "ab".repeat(32), token: token.to_owned(), other_urls: Vec::new(), network: None }
}

async fn read(ramdisk: &Ramdisk, config: &BootConfig, range: Range<u64>) -> Vec<u8> {
    let chunks: Vec<_> = ramdisk.read(config, range).unwrap().try_collect().await.unwrap();
    assert!(chunks.iter().all(|chunk| chunk.len() <= 128 << 10));
    chunks.concat()
}

#[tokio::test]
async fn a_hosts_iso_is_the_template_with_its_config_in_the_slot() {
    let template = Template::new(1);
    let ramdisk = template.open();
    assert_eq!((ramdisk.architecture(), ramdisk.secure_boot()), ("x86_64", true));
    let config = config("s3cret");
    let mut iso = read(&ramdisk, &config, 0..ramdisk.size()).await;

    let dir = TempDir::new().unwrap();
    let slot = files_in(&iso, "any").remove("slot").unwrap();
    assert!(slot[1024..].iter().all(|&byte| byte == 0), "the kernel accepts only zeros after an archive");
    fs::write(dir.path().join("slot"), slot).unwrap();
    assert_eq!(run(dir.path(), "cpio --list --file slot"), format!("{CONFIG_FILE}\n"));
    run(dir.path(), "cpio --extract --file slot");
    let file = dir.path().join(CONFIG_FILE);
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode(), 0o100_600);
    assert_eq!(fs::read(file).unwrap(), serde_json::to_vec(&config).unwrap());

    iso[template.slot.clone()].copy_from_slice(&template.iso[template.slot.clone()]);
    assert!(iso == template.iso, "something outside the slot changed");
}

#[tokio::test]
async fn every_range_is_a_part_of_the_same_iso_even_after_a_restart() {
    let template = Template::new(1);
    let config = config(&"t".repeat(150_000));
    let size = template.iso.len();
    let whole = read(&template.open(), &config, 0..size as u64).await;

    let restarted = template.open();
    let Range { start, end } = template.slot;
    let edges = [0, 1, start - 1, start, start + 1, start + 140_000, start + 160_000, end - 1, end, end + 1, size];
    for (index, &from) in edges.iter().enumerate() {
        for &to in &edges[index..] {
            assert!(read(&restarted, &config, from as u64..to as u64).await == whole[from..to], "{from}..{to}");
        }
    }
}

#[tokio::test]
async fn ipxe_gets_the_kernel_and_one_initrd_from_a_ramdisk_that_says_where_they_are() {
    let template = Template::new(1);
    assert!(template.open().kernel().err().unwrap().to_string().contains("built before network boot"));

    let describe = |length: usize| {
        let slot = json!({ "offset": template.slot.start, "length": SLOT_BYTES });
        let part = |offset| json!({ "offset": offset, "length": length });
        let linux = json!({ "kernel": part(32_768), "initramfs": part(34_816), "arguments": "quiet" });
        let manifest =
            json!({ "version": 2, "architecture": "x86_64", "secureBoot": true, "slot": slot, "linux": linux });
        template.describe(&manifest);
    };
    describe(1001);
    let (ramdisk, config) = (template.open(), config("t"));
    let mut files = Vec::new();
    for download in [ramdisk.kernel().unwrap(), ramdisk.initrd(&config).unwrap()] {
        let bytes = download.bytes.try_collect::<Vec<_>>().await.unwrap().concat();
        assert_eq!(bytes.len() as u64, download.length);
        files.push(bytes);
    }
    let slot = read(&ramdisk, &config, template.slot.start as u64..template.slot.end as u64).await;
    assert!(files[0] == template.iso[32_768..][..1001] && files[1][..1001] == template.iso[34_816..][..1001]);
    assert!(files[1][2048..].starts_with(b"070701") && slot.starts_with(&files[1][2048..]));

    describe(template.iso.len());
    template.assert_refused("does not belong");
}

#[tokio::test]
async fn a_rebuild_does_not_change_an_open_ramdisk() {
    let (old, new) = (Template::new(1), Template::new(7));
    let ramdisk = old.open();
    let before = read(&ramdisk, &config("t"), 0..ramdisk.size()).await;
    fs::rename(new.dir.path().join("agent.iso"), old.dir.path().join("agent.iso")).unwrap();
    assert!(read(&ramdisk, &config("t"), 0..ramdisk.size()).await == before);
}

#[tokio::test]
async fn a_template_cut_short_while_open_fails_the_read() {
    let template = Template::new(1);
    let ramdisk = template.open();
    fs::write(template.dir.path().join("agent.iso"), "short").unwrap();
    assert!(ramdisk.read(&config("t"), 0..ramdisk.size()).unwrap().try_collect::<Vec<_>>().await.is_err());
}

#[test]
fn an_oversized_config_or_range_is_refused_before_any_byte() {
    let ramdisk = Template::new(1).open();
    let refusal = |token: &str, range| ramdisk.read(&config(token), range).err().unwrap().to_string();
    assert!(refusal(&"t".repeat(SLOT_BYTES), 0..0).ends_with("holds 262144: shorten the network data"));
    assert!(refusal("t", 0..ramdisk.size() + 1).contains("not within the boot ISO"));
    assert!(refusal("t", ramdisk.size()..0).contains("not within the boot ISO"));
}

#[test]
fn a_damaged_ramdisk_is_refused_with_the_remedy() {
    let template = Template::new(1);
    let (offset, length) = (template.slot.start as u64, SLOT_BYTES as u64);
    for (offset, length) in [(offset + 1, length), (offset, 1 << 30), (offset, 0), (u64::MAX, length)] {
        template.describe_slot(offset, length);
        template.assert_refused("does not belong");
    }
    fs::remove_file(template.dir.path().join("agent.iso")).unwrap();
    template.assert_refused("agent.iso");
    template.describe(&json!({ "version": 1 }));
    template.assert_refused("format 1, not 2");
    template.describe(&json!({ "version": 2 }));
    template.assert_refused("damaged");
    fs::remove_file(template.dir.path().join("ramdisk.json")).unwrap();
    template.assert_refused("ramdisk.json");
}
