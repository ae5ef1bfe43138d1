//! The controller asks the system's resolver about Nodes. In a mount namespace of its own, it gets the test's answers,
//! and no query leaves the machine.

use std::{fs, process::Command, sync::Once};

use super::*;

/// Every step execs the next, so the pid is the program's. nscd would answer from outside the namespace.
const SCRIPT: &str = r#"
    for file in hosts nsswitch.conf resolv.conf; do mount --bind "$0/$file" "/etc/$file"; done
    if [ -d /var/run/nscd ]; then mount -t tmpfs none /var/run/nscd; fi
    exec "$@"
"#;

impl World {
    /// Replaces all that the resolver knows, in the format of /etc/hosts. For anything else its name server is down.
    pub fn set_dns(&self, entries: &str) {
        // In place, because the mount holds on to the inode.
        fs::write(self.dir.path().join("hosts"), format!("127.0.0.1 localhost\n{entries}\n")).unwrap();
    }

    pub(super) fn prepare_resolver(&self) {
        self.set_dns("");
        fs::write(self.dir.path().join("nsswitch.conf"), "hosts: files dns\n").unwrap();
        let closed = format!("nameserver {}\noptions timeout:1 attempts:1\n", self.loopback.ip());
        fs::write(self.dir.path().join("resolv.conf"), closed).unwrap();

        static TRIED: Once = Once::new();
        TRIED.call_once(|| {
            let outcome = self.with_own_resolver("true").output();
            assert!(
                outcome.as_ref().is_ok_and(|output| output.status.success()),
                "the machine API's tests need `unshare --map-root-user --mount`; allow user namespaces: {outcome:?}"
            );
        });
    }

    pub(super) fn with_own_resolver(&self, program: &str) -> Command {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--mount", "sh", "-ec", SCRIPT]).arg(self.dir.path()).arg(program);
        command
    }
}
