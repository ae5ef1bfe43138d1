//! One run of ipmitool: one session, with bounds on its time and its output.

use std::{io, net::SocketAddr, os::unix::process::ExitStatusExt, process::Stdio, time::Duration};

use futures::future::OptionFuture;
use rustix::process::Signal;
use secrecy::ExposeSecret;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWriteExt},
    process::Command,
    time::timeout,
};

use super::{
    Error, Ipmi, Result,
    request::{self, Control, Reply, Request},
    watchdog::Watchdog,
};
use crate::{gate, text};

const TIME_LIMIT: Duration = Duration::from_secs(25);
const OUTPUT_LIMIT: u64 = 16 << 10;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Suite {
    #[default]
    Sha256 = 17,
    Sha1 = 3,
}

impl Suite {
    pub fn other(self) -> Self {
        if self == Self::Sha256 { Self::Sha1 } else { Self::Sha256 }
    }
}

pub async fn run<const N: usize>(
    bmc: &Ipmi,
    peer: SocketAddr,
    suite: Suite,
    requests: &[Request; N],
) -> Result<[Reply; N]> {
    let password = bmc.credentials.password.expose_secret();
    // A reset whose answer was lost must not be sent again.
    let (seconds, tries) = if requests.contains(&Request::Control(Control::Reset)) { ("4", "1") } else { ("2", "2") };
    let deadline = gate::deadline().filter(|_| !requests.iter().all(|request| request.is_read()));
    let mut watchdog = deadline
        .map(Watchdog::start)
        .transpose()
        .map_err(|error| Error::Tool(format!("cannot start bash to watch it: {}", text::root_cause(&error))))?;
    let mut command = Command::new("ipmitool");
    if let Some(watchdog) = &watchdog {
        command.process_group(watchdog.group);
    }
    let mut child = command
        .args(["-I", "lanplus", "-H", &peer.ip().to_string(), "-p", &peer.port().to_string()])
        .args(["-C", &(suite as u8).to_string(), "-L", bmc.address.privilege, "-N", seconds, "-R", tries])
        // Only with -v does it tell a wrong password from silence.
        .args(["-U", &bmc.credentials.username, "-E", "-v", "exec", "/dev/stdin"])
        .env("IPMI_PASSWORD", password)
        // It would take precedence.
        .env_remove("IPMITOOL_PASSWORD")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Error::NoTool,
            _ => Error::Tool(text::root_cause(&error)),
        })?;
    // It has not been told what to send yet.
    if watchdog.as_ref().is_some_and(Watchdog::is_overdue) {
        return Err(Error::Overdue);
    }

    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let exchange = async {
        if let Some(mut stdin) = child.stdin.take() {
            // If it has ended already, its output says why.
            let _ = stdin.write_all(request::script(requests).as_bytes()).await;
        }
        tokio::join!(collect(child.stdout.take(), &mut stdout), collect(child.stderr.take(), &mut stderr));
        child.wait().await
    };
    let started = std::time::Instant::now();
    let ended = tokio::select! {
        ended = timeout(TIME_LIMIT, exchange) => ended,
        Some(never) = OptionFuture::from(watchdog.as_mut().map(Watchdog::follow_the_gate)) => match never {},
    };
    let timed_out = ended.is_err();
    let overdue =
        watchdog.is_some() && matches!(ended, Ok(Ok(status)) if status.signal() == Some(Signal::KILL.as_raw()));
    if timed_out {
        let _ = child.kill().await;
    }

    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    let replies = request::replies(requests, &stdout, &stderr);
    crate::metrics::bmc_request(crate::metrics::Protocol::Ipmi, replies.is_some(), started.elapsed());
    replies.ok_or_else(|| match Error::of_session(&stderr, timed_out) {
        _ if overdue => Error::Overdue,
        Error::Tool(said) => Error::Tool(text::without_secrets(&said, &[password])),
        error => error,
    })
}

/// Closes the pipe at the limit, which ends a program that goes on writing.
async fn collect(pipe: Option<impl AsyncRead + Unpin>, output: &mut Vec<u8>) {
    if let Some(pipe) = pipe {
        let _ = pipe.take(OUTPUT_LIMIT).read_to_end(output).await;
    }
}
