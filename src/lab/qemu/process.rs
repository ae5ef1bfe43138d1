//! A running emulator, which ends with its handle or with the lab.

use std::{
    io::{self, Write},
    process::{Child, Command, ExitStatus, Stdio},
};

use serde_json::{Value, json};

pub struct Emulator {
    qemu: Process,
    /// Passes commands to the monitor, and adds `quit` when its input closes. That ends QEMU even if the lab is
    /// killed with no chance to clean up.
    relay: Process,
}

impl Emulator {
    pub fn spawn(mut qemu: Command) -> io::Result<Self> {
        let (monitor, commands) = io::pipe()?;
        // A builtin loop rather than `cat`, which would be a grandchild that nobody waits for. The pipe stays open a
        // little longer because QEMU discards the commands still queued when it closes.
        let script = r#"while read -r line; do printf '%s\n' "$line"; done; echo '{"execute":"quit"}'; exec sleep 10"#;
        let relay = Process(
            Command::new("sh")
                .args(["-c", script])
                .stdin(Stdio::piped())
                .stdout(commands)
                .stderr(Stdio::null())
                .spawn()?,
        );
        let mut emulator = Self { qemu: Process(qemu.args(["-qmp", "stdio"]).stdin(monitor).spawn()?), relay };
        emulator.send("qmp_capabilities", json!({}));
        Ok(emulator)
    }

    pub fn send(&mut self, command: &str, arguments: Value) {
        if let Some(monitor) = &mut self.relay.0.stdin {
            let line = format!("{}\n", json!({"execute": command, "arguments": arguments}));
            // This fails only if the process has just ended, which `exited` reports.
            let _ = monitor.write_all(line.as_bytes());
        }
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.qemu.0.try_wait().ok()?
    }
}

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
