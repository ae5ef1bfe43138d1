//! The lab that `rackwright-lab` runs: numbered servers, each behind a BMC of its own.

use std::{fmt, net::SocketAddr, path::PathBuf, time::Duration};

use super::{Authority, Bmc, BmcSpec, Error, FileServer, QemuSpec, Result, ServerSpec};

/// Fixed so that a manifest can name it before the lab runs.
const FIRST_MAC: &str = "52:54:00:ee:5e:a2";

pub struct FleetSpec {
    pub servers: u32,
    /// The first BMC's address. The others take the ports after it, or any free ones if its port is 0.
    pub listen: SocketAddr,
    pub tls: bool,
    pub power_delay: Duration,
    pub files: Option<PathBuf>,
    /// Server `n` works in the subdirectory `server-n` of its `workdir`.
    pub qemu: Option<QemuSpec>,
}

/// Displays as one tab-separated line for each server, two more if it is QEMU, and one for the file server.
pub struct Fleet {
    bmcs: Vec<Bmc>,
    files: Option<FileServer>,
}

impl Fleet {
    pub async fn start(spec: FleetSpec) -> Result<Self> {
        let ip = spec.listen.ip();
        let tls = spec.tls.then(|| Authority::new()?.issue(&[&ip.to_string(), "localhost"])).transpose()?;
        let mut bmcs = Vec::new();
        for n in 1..=spec.servers {
            let listen = SocketAddr::new(ip, spec.port(n)?);
            bmcs.push(Bmc::start(BmcSpec { listen, tls: tls.clone(), ..BmcSpec::new(vec![spec.server(n)]) }).await?);
        }
        let files = match &spec.files {
            Some(dir) => Some(FileServer::start(SocketAddr::new(ip, 0), dir).await?),
            None => None,
        };
        Ok(Self { bmcs, files })
    }
}

impl FleetSpec {
    fn port(&self, n: u32) -> Result<u16> {
        match self.listen.port() {
            0 => Ok(0),
            first => {
                u16::try_from(u32::from(first) + n - 1).map_err(|_| Error::OutOfPorts { servers: self.servers, first })
            }
        }
    }

    fn server(&self, n: u32) -> ServerSpec {
        let qemu = self.qemu.clone().map(|all| QemuSpec { workdir: all.workdir.join(format!("server-{n}")), ..all });
        let mut server = ServerSpec { power_delay: self.power_delay, qemu, ..ServerSpec::numbered(n) };
        if n == 1 {
            server.hardware.macs[0] = FIRST_MAC.into();
        }
        server
    }
}

impl fmt::Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (n, bmc) in (1..).zip(&self.bmcs) {
            writeln!(f, "server\t{n}\t{}\t{}", bmc.address(0), bmc.server(0).hardware().macs[0])?;
        }
        for (n, server) in (1..).zip(self.bmcs.iter().map(|bmc| bmc.server(0))) {
            if let Some(log) = server.serial_log_path() {
                writeln!(f, "serial\t{n}\t{}\ndisk\t{n}\t{}", log.display(), server.disk(0).display())?;
            }
        }
        self.files.iter().try_for_each(|files| writeln!(f, "files\t{}", files.base_url()))
    }
}
