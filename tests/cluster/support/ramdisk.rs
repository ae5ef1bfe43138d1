//! A world whose controller has a ramdisk, and servers with disks to lose.

use std::{
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::Command,
};

use rackwright::lab;

use super::*;

impl World {
    /// With the stand-in ramdisk that simulated servers boot, and the image `disk.qcow2`.
    pub async fn with_ramdisk(flags: &[&str]) -> Self {
        let mut world = Self::stopped().await;
        world.start_with_ramdisk(flags);
        world
    }

    /// As `with_ramdisk`. Returns the `boot_server` for its servers too.
    pub async fn with_network_boot(flags: &[&str]) -> (Self, SocketAddr) {
        let mut world = Self::stopped().await;
        let plain = world.free_address();
        world.start_with_ramdisk(&[&["--network-boot", "--http-listen", &plain.to_string()], flags].concat());
        (world, plain)
    }

    pub fn start_with_ramdisk(&mut self, flags: &[&str]) {
        let ramdisk = self.dir.path().join("ramdisk");
        lab::stand_in_ramdisk(&ramdisk).unwrap();
        self.publish("disk.qcow2", "gpt");
        self.start_serving(&ramdisk, flags);
    }

    /// Returns where the controller listens.
    pub fn start_serving(&mut self, ramdisk: &Path, flags: &[&str]) -> SocketAddr {
        let (listen, cache) = (self.free_address(), self.dir.path().join("cache"));
        let (ramdisk, cache) = (ramdisk.to_str().unwrap(), cache.to_str().unwrap());
        let own = ["--ramdisk", ramdisk, "--listen", &listen.to_string(), "--image-cache", cache];
        self.flags = own.iter().chain(flags).map(|flag| flag.to_string()).collect();
        self.start();
        listen
    }

    pub fn free_address(&self) -> SocketAddr {
        TcpListener::bind(self.loopback).unwrap().local_addr().unwrap()
    }

    /// Makes a qcow2 image with a partition table of this kind.
    pub fn publish(&self, name: &str, label: &str) {
        disk::make_image(&self.raw(name), label);
        let mut convert = Command::new("qemu-img");
        disk::run(
            convert.args(["convert", "-fraw", "-Oqcow2"]).arg(self.raw(name)).arg(self.dir.path().join(name)),
            "",
        );
    }

    /// What a published image holds.
    pub fn raw(&self, name: &str) -> PathBuf {
        self.dir.path().join(format!("{name}.raw"))
    }

    /// The changes to a spec that provision it with a published image.
    pub fn image(&self, name: &str) -> Value {
        let checksum = disk::sha256(&self.dir.path().join(name));
        json!({ "online": true, "image": { "url": self.files.url(name), "checksum": checksum } })
    }

    pub fn disk_spec(&self, bmc: &Bmc) -> Value {
        with(spec(bmc), self.image("disk.qcow2"))
    }

    /// A server with two dirty disks: ROOT, which is /dev/sda, and DATA.
    pub async fn server(&self, n: u32) -> Bmc {
        self.server_with(n, |_| {}).await
    }

    pub async fn server_with(&self, n: u32, change: impl FnOnce(&mut ServerSpec)) -> Bmc {
        let drives = vec![DriveSpec::new(Bus::Sata, 48, "ROOT"), DriveSpec::new(Bus::Sata, 32, "DATA")];
        let mut server = ServerSpec { drives, ..ServerSpec::numbered(n) };
        change(&mut server);
        let count = server.drives.len();
        let bmc = self.bmc_with(n, |bmc| bmc.servers = vec![server]).await;
        (0..count).for_each(|index| disk::soil(&bmc.server(0).disk(index)));
        bmc
    }

    pub async fn installed(&self, name: &str, bmc: &Bmc) -> Host {
        let host = self.create(name, self.disk_spec(bmc)).await;
        host.reaches("provisioned").await;
        host
    }
}

/// Digests of a server's first two disks.
pub fn contents(bmc: &Bmc) -> [String; 2] {
    [0, 1].map(|index| disk::sha256(&bmc.server(0).disk(index)))
}

/// What the server has started from, as "cd", "network", "http" and "disk".
pub fn boots(bmc: &Bmc) -> Vec<&'static str> {
    let name = |boot: &Boot| match boot {
        Boot::Disk => "disk",
        Boot::Cd { .. } | Boot::Nothing => "cd",
        Boot::Network => "network",
        Boot::Http { .. } => "http",
    };
    bmc.server(0).boots().iter().map(name).collect()
}
