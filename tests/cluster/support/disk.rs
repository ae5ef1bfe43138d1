//! Making images and dirty disks, and judging disks, with programs that are not ours.

use std::{
    fs::{self, File},
    io::Write,
    os::unix::fs::FileExt,
    path::Path,
    process::{Command, Stdio},
};

use sha2::{Digest, Sha256};

use super::Value;

pub const MIB: u64 = 1 << 20;
pub const IMAGE_MIB: u64 = 16;
pub const DIRT: u8 = 0xa5;

pub fn run(command: &mut Command, input: &str) -> Vec<u8> {
    let path = format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap());
    let command = command.env("PATH", path).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}; hack/test installs it"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

pub fn read(path: &Path, offset: u64, length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    File::open(path).unwrap().read_exact_at(&mut bytes, offset).unwrap();
    bytes
}

pub fn write(path: &Path, offset: u64, bytes: &[u8]) {
    File::options().write(true).open(path).unwrap().write_all_at(bytes, offset).unwrap();
}

pub fn sha256(path: &Path) -> String {
    let mut hash = Sha256::new();
    let size = fs::metadata(path).unwrap().len();
    (0..size).step_by(MIB as usize).for_each(|offset| hash.update(read(path, offset, MIB.min(size - offset))));
    hex::encode(hash.finalize())
}

/// One partition that holds some data and much emptiness. `label` is gpt or dos.
pub fn make_image(path: &Path, label: &str) {
    File::create(path).unwrap().set_len(IMAGE_MIB * MIB).unwrap();
    run(Command::new("sfdisk").arg(path), &format!("label: {label}\nstart=1MiB, size=14MiB\n"));
    for (offset, length) in [(MIB, 3 * MIB), (9 * MIB + 512, 70_000)] {
        write(path, offset, &(0..length).map(|_| fastrand::u8(..)).collect::<Vec<_>>());
    }
}

/// Its first 64 MiB are dirt, but for a partition table and a file system.
pub fn soil(path: &Path) {
    write(path, 0, &vec![DIRT; fs::metadata(path).unwrap().len().min(64 * MIB) as usize]);
    run(Command::new("sfdisk").arg(path), "label: gpt\nstart=20MiB, size=8MiB\n");
    run(Command::new("mke2fs").args(["-qF", "-E", "nodiscard,offset=20971520"]).arg(path).arg("8M"), "");
    assert!(has_signatures(path));
}

/// Whether either of the signatures that `soil` made, or any other of the whole disk, is there.
pub fn has_signatures(path: &Path) -> bool {
    let ext_magic = read(path, 20 * MIB + 1080, 2) == [0x53, 0xef];
    ext_magic || !run(Command::new("wipefs").arg(path), "").is_empty()
}

pub fn assert_holds(disk: &Path, image: &Path) {
    assert!(read(disk, MIB, 14 * MIB) == read(image, MIB, 14 * MIB), "the disk differs from the image");
    let complaints = String::from_utf8(run(Command::new("sfdisk").arg("--verify").arg(disk), "")).unwrap();
    assert!(complaints.contains("No errors detected"), "{complaints}");
}

/// A file from the config drive, which must be the last partition.
pub fn config_drive_file(disk: &Path, name: &str) -> Vec<u8> {
    let table: Value = serde_json::from_slice(&run(Command::new("sfdisk").arg("--json").arg(disk), "")).unwrap();
    let last = table["partitiontable"]["partitions"].as_array().unwrap().last().unwrap();
    let [start, size] = ["start", "size"].map(|field| last[field].as_u64().unwrap() * 512);
    let dir = tempfile::tempdir().unwrap();
    let (iso, file) = (dir.path().join("drive.iso"), dir.path().join("file"));
    fs::write(&iso, read(disk, start, size)).unwrap();
    assert_eq!(run(Command::new("blkid").args(["-p", "-o", "value", "-s", "LABEL"]).arg(&iso), ""), b"config-2\n");
    let inside = format!("/openstack/latest/{name}");
    run(
        Command::new("xorriso").args(["-osirrox", "on", "-indev"]).arg(&iso).args(["-extract", &inside]).arg(&file),
        "",
    );
    fs::read(file).unwrap()
}
