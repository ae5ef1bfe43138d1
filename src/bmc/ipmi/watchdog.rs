//! Ends a process group at the gate's deadline. It is a process of its own, because ipmitool goes on logging in and
//! sending again while we are frozen, and outlives us if we are killed.

use std::{convert::Infallible, future::pending, io, process::Stdio, time::Duration};

use tokio::{
    io::AsyncWriteExt,
    process::{Child, Command},
};

use crate::gate::{self, Moment};

/// Each line gives the seconds that are left. Silence for that long, or the end of the input, ends its group.
const SCRIPT: &str = r#"left=$1; while read -r -t "$left" left; do :; done; kill -KILL -- "-$$""#;

/// Dropping it ends the group at once.
pub struct Watchdog {
    /// Never waited for, so that the group's id stays taken.
    process: Child,
    pub group: i32,
    until: Moment,
}

impl Watchdog {
    pub fn start(until: Moment) -> io::Result<Self> {
        let process = Command::new("bash")
            .args(["-c", SCRIPT, "watchdog", &seconds_left(until)])
            // For the decimal point.
            .env("LC_ALL", "C")
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()?;
        let group = process.id().and_then(|id| i32::try_from(id).ok()).ok_or(io::ErrorKind::NotFound)?;
        Ok(Self { process, group, until })
    }

    /// If so, it may have struck already, and would miss a process that has joined the group since.
    pub fn is_overdue(&self) -> bool {
        self.until.remaining().is_zero()
    }

    /// Passes on each renewal, so that a slow BMC is not cut off while the Lease is ours.
    pub async fn follow_the_gate(&mut self) -> Infallible {
        while let Some(stdin) = &mut self.process.stdin {
            self.until = gate::deadline_after(self.until).await;
            if stdin.write_all(format!("{}\n", seconds_left(self.until)).as_bytes()).await.is_err() {
                break;
            }
        }
        pending().await
    }
}

/// Never zero, with which `read` would only look for input.
fn seconds_left(until: Moment) -> String {
    format!("{:.3}", until.remaining().max(Duration::from_millis(1)).as_secs_f64())
}

#[cfg(test)]
mod tests {
    use tokio::time::timeout;

    use super::*;

    #[tokio::test]
    async fn its_group_ends_when_it_is_dropped() {
        let watchdog = Watchdog::start(Moment::now() + Duration::from_secs(3600)).unwrap();
        let mut watched = Command::new("sleep").arg("30").process_group(watchdog.group).spawn().unwrap();
        assert!(timeout(Duration::from_millis(200), watched.wait()).await.is_err());
        drop(watchdog);
        assert!(!watched.wait().await.unwrap().success());
    }
}
