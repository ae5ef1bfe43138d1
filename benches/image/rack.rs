//! A fresh controller with an empty cache, and `available` hosts whose agents are up.
//!
//! The servers are in a `rackwright-lab` process of their own, so its memory is an upper bound on an agent's. Their
//! disks are blank sparse files.

use std::{
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    time::Instant,
};

use futures::{StreamExt, future::join_all, stream::BoxStream};
use tempfile::TempDir;

use crate::{Timing, sample::Sample, support::*, usage};

pub struct Rack<'a> {
    world: &'a mut World,
    lab: Process,
    hosts: Vec<Host>,
    disks: TempDir,
}

impl<'a> Rack<'a> {
    pub async fn start(world: &'a mut World, servers: usize) -> Self {
        let (ramdisk, disks) = (world.dir.path().join("ramdisk"), TempDir::new_in(&world.dir).unwrap());
        let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright-lab"));
        command.args(["--servers", &servers.to_string(), "--power-delay-ms", "0", "--write-ramdisk"]).arg(&ramdisk);
        command.env("TMPDIR", disks.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut lab = Process(command.spawn().unwrap());
        let lines = BufReader::new(lab.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let lines: Vec<_> = lines.take_while(|line| line != "ready").collect();
        assert_eq!(lines.len(), servers, "rackwright-lab did not start");

        world.remove_earlier_hosts().await;
        world.start_serving(&ramdisk, &[]);
        let mut hosts = Vec::new();
        for line in lines {
            let [_, n, address, mac] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
            let bmc = json!({ "address": address, "credentialsName": "bmc" });
            let spec = json!({ "online": true, "bootMACAddress": mac, "bmc": bmc });
            hosts.push(world.create(&format!("host-{n}"), spec).await);
        }
        join_all(hosts.iter().map(|host| host.reaches("available"))).await;
        Self { world, lab, hosts, disks }
    }

    /// Gives the image to the next hosts, all at once. The time is from before the first request until a watch on each
    /// shows the write complete. Their disks are then compared with `reference`, which holds the same as `sample`.
    pub async fn provision(&mut self, count: usize, sample: &Sample, reference: &Sample) -> Timing {
        let hosts: Vec<_> = self.hosts.drain(..count).collect();
        let image = json!({ "image": { "url": self.world.files.url(&sample.name), "checksum": sample.sha256 } });
        // Polling would take processor time from what is measured.
        let watches = join_all(hosts.iter().map(async |host| host.changes_since(&host.version().await).await)).await;
        crate::settle(sample);
        let (cpu_before, start) = (self.cpu_seconds(), Instant::now());
        join_all(hosts.iter().map(|host| host.edit(image.clone()))).await;
        join_all(watches.into_iter().map(until_written)).await;
        let timing = Timing { seconds: start.elapsed().as_secs_f64(), cpu_seconds: self.cpu_seconds() - cpu_before };

        join_all(hosts.iter().map(|host| host.reaches("provisioned"))).await;
        let written = self.root_disks();
        assert_eq!(written.len(), count);
        for disk in written {
            reference.assert_written_to(&disk);
            fs::remove_file(disk).unwrap();
        }
        timing
    }

    pub fn controller_peak_mib(&self) -> f64 {
        usage::peak_mib(self.world.controller_pid())
    }

    pub fn lab_peak_mib(&self) -> f64 {
        usage::peak_mib(self.lab.0.id())
    }

    /// The origin runs in this process.
    fn cpu_seconds(&self) -> f64 {
        [self.world.controller_pid(), self.lab.0.id(), std::process::id()].map(usage::cpu_seconds).iter().sum()
    }

    /// The lab makes a disk's file when an agent first opens it.
    fn root_disks(&self) -> Vec<PathBuf> {
        let list = |dir: &Path| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
        let files = list(self.disks.path()).flat_map(|server| list(&server));
        files.filter(|file| file.file_name().unwrap().to_str().unwrap().starts_with("disk-0-")).collect()
    }
}

impl Drop for Rack<'_> {
    fn drop(&mut self) {
        self.world.kill();
        let _ = fs::remove_dir_all(self.world.dir.path().join("cache"));
    }
}

/// The restart that follows is no part of the baseline either.
async fn until_written(mut changes: BoxStream<'static, Value>) {
    loop {
        let object = changes.next().await.expect("the image was not written in time");
        let (status, record) = (&object["status"], &object["metadata"]["annotations"]["rackwright.dev/record"]);
        assert!(status["errorMessage"] == "", "{status}");
        let record: Value = serde_json::from_str(record.as_str().unwrap()).unwrap();
        if matches!(record["operation"]["step"].as_str(), Some("written" | "launch")) || record["os"].is_object() {
            return;
        }
    }
}
