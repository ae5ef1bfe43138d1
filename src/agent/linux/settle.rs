//! Waits for devices that appear late. A root disk chosen from half of the list may be the wrong one.

use std::{
    thread,
    time::{Duration, Instant},
};

use super::{drives, ports, root::Root};
use crate::agent::Log;

const QUIET: Duration = Duration::from_secs(5);
/// A machine with no disk or no NIC more likely has a slow controller.
const QUIET_IF_BARE: Duration = Duration::from_secs(30);
const LIMIT: Duration = Duration::from_secs(120);

#[derive(Debug, Default, PartialEq)]
struct Devices {
    disks: Vec<String>,
    ports: Vec<String>,
    /// Each new adapter is followed by a scan, which may find disks.
    adapters: Vec<String>,
    unfinished: Vec<String>,
}

pub fn wait(root: &Root, log: &Log) {
    let start = Instant::now();
    let (mut seen, mut since) = (Devices::read(root), start);
    while !seen.are_settled(since.elapsed()) {
        if start.elapsed() > LIMIT {
            let names = seen.unfinished.join(", ");
            return log.say(format!("going on although devices are still appearing or do not answer: {names}"));
        }
        thread::sleep(Duration::from_millis(250));
        let now = Devices::read(root);
        if now != seen {
            (seen, since) = (now, Instant::now());
        }
    }
}

impl Devices {
    fn read(root: &Root) -> Self {
        let disks = drives::names(root);
        let unprobed = disks.iter().filter(|name| drives::probe(root, name).is_none()).cloned();
        let starting = root.entries("sys/class/nvme").into_iter().filter(|controller| {
            matches!(
                root.text(&format!("sys/class/nvme/{controller}/state")).as_str(),
                "new" | "connecting" | "resetting"
            )
        });
        // udev's queue holds a controller's event for as long as its driver takes to load.
        let queue = root.has("run/udev/queue").then(|| "udev's queue".to_owned());
        Self {
            unfinished: unprobed.chain(starting).chain(queue).collect(),
            ports: ports::list(root).into_iter().map(|port| port.name).collect(),
            adapters: root.entries("sys/class/scsi_host"),
            disks,
        }
    }

    fn are_settled(&self, unchanged_for: Duration) -> bool {
        let bare = self.disks.is_empty() || self.ports.is_empty();
        self.unfinished.is_empty() && unchanged_for >= if bare { QUIET_IF_BARE } else { QUIET }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::tree::Tree, *};

    #[test]
    fn the_wait_ends_only_when_nothing_is_under_way() {
        let tree = Tree::new();
        let settled = |after| Devices::read(&tree.root).are_settled(after);
        tree.port("eno1", "pci0000:00/0000:00:03.0", 2, "52:54:00:00:00:01");
        assert!(!settled(QUIET) && settled(QUIET_IF_BARE));

        tree.disk("sda", "pci0000:00/0000:00:04.0/host0/target0:0:0/0:0:0:0", "8:0");
        assert!(!settled(LIMIT));
        tree.udev("b8:0", &[]);
        assert!(settled(QUIET) && !settled(QUIET / 2));

        tree.write("sys/class/nvme/nvme0", &[("state", "connecting")]);
        assert!(!settled(LIMIT));
        tree.write("sys/class/nvme/nvme0", &[("state", "dead")]);
        assert!(settled(QUIET));

        tree.write("run/udev", &[("queue", "")]);
        assert!(!settled(LIMIT));
    }
}
