//! Builds sysfs and udev's database in a temporary directory, linked as the kernel links them.

use std::{fs, os::unix::fs::symlink};

use super::root::Root;

pub struct Tree {
    pub root: Root,
    _directory: tempfile::TempDir,
}

impl Tree {
    pub fn new() -> Self {
        let directory = tempfile::tempdir().unwrap();
        Self { root: Root::new(directory.path()), _directory: directory }
    }

    pub fn file(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn write(&self, directory: &str, attributes: &[(&str, &str)]) {
        for (name, value) in attributes {
            self.file(&format!("{directory}/{name}"), format!("{value}\n"));
        }
    }

    pub fn link(&self, path: &str, target: &str) {
        let (path, target) = (self.root.path().join(path), self.root.path().join(target));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::create_dir_all(&target).unwrap();
        symlink(target, path).unwrap();
    }

    pub fn on_bus(&self, device: &str, bus: &str) {
        self.link(&format!("sys/devices/{device}/subsystem"), &format!("sys/bus/{bus}"));
    }

    pub fn udev(&self, id: &str, lines: &[&str]) {
        self.file(&format!("run/udev/data/{id}"), format!("I:4711\n{}\nV:1\n", lines.join("\n")));
    }

    /// Of 1 GiB. `device` is below `/sys/devices`.
    pub fn disk(&self, name: &str, device: &str, number: &str) {
        let block = format!("sys/block/{name}");
        self.link(&block, &format!("sys/devices/{device}/block/{name}"));
        self.link(&format!("{block}/device"), &format!("sys/devices/{device}"));
        self.write(&block, &[("dev", number), ("size", "2097152"), ("ro", "0"), ("hidden", "0"), ("diskseq", "1")]);
        self.write(&block, &[("queue/logical_block_size", "512"), ("queue/rotational", "0")]);
    }

    pub fn port(&self, name: &str, device: &str, index: u32, mac: &str) {
        let net = format!("sys/class/net/{name}");
        self.link(&net, &format!("sys/devices/{device}/net/{name}"));
        self.link(&format!("{net}/device"), &format!("sys/devices/{device}"));
        self.write(
            &net,
            &[("ifindex", &index.to_string()), ("address", mac), ("addr_assign_type", "0"), ("type", "1")],
        );
        self.udev(&format!("n{index}"), &[]);
    }
}
