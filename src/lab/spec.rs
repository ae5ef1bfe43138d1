//! Descriptions of the BMCs and servers to start.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    str::FromStr,
    time::Duration,
};

use super::{Behaviour, Certificate, DriveSpec, Hardware};

#[derive(Clone, Debug)]
pub struct BmcSpec {
    /// A loopback address. Port 0 picks a free port.
    pub listen: SocketAddr,
    pub tls: Option<Certificate>,
    pub username: String,
    pub password: String,
    pub servers: Vec<ServerSpec>,
    pub behaviour: Behaviour,
}

impl BmcSpec {
    pub fn new(servers: Vec<ServerSpec>) -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 0).into(),
            tls: None,
            username: "admin".into(),
            password: "password".into(),
            servers,
            behaviour: Behaviour::default(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ServerSpec {
    /// The last segment of the system's path. Servers behind one BMC need different ids.
    pub id: String,
    /// What the BMC shows.
    pub hardware: Hardware,
    /// What the operating system finds, if that is something else.
    pub actual: Option<Hardware>,
    /// These replace the hardware's disks, for the BMC and the operating system alike. With none, a simulated server
    /// has the hardware's disks on SATA, and a QEMU server has one virtio disk.
    pub drives: Vec<DriveSpec>,
    /// Whether the drives hang on a RAID controller. Those in no volume are still disks of their own.
    pub raid: bool,
    /// Has no effect on a legacy boot.
    pub secure_boot: bool,
    pub dhcp_hostname: Option<String>,
    /// Where DHCP sends a simulated server's iPXE: a controller's plain listener. With none, nobody answers its PXE.
    pub boot_server: Option<SocketAddr>,
    /// A server that starts out on is already running from its disk: no boot is recorded.
    pub powered_on: bool,
    pub power_delay: Duration,
    /// False for a system with no reset action, such as a GPU baseboard.
    pub resettable: bool,
    pub ignores_graceful_shutdown: bool,
    pub qemu: Option<QemuSpec>,
}

impl ServerSpec {
    pub fn numbered(n: u32) -> Self {
        Self {
            id: "1".into(),
            hardware: Hardware::numbered(n),
            actual: None,
            drives: Vec::new(),
            raid: false,
            secure_boot: false,
            dhcp_hostname: None,
            boot_server: None,
            powered_on: false,
            power_delay: Duration::from_millis(200),
            resettable: true,
            ignores_graceful_shutdown: false,
            qemu: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct QemuSpec {
    /// Holds this one server's disks, UEFI variables, CD and logs. It is created if absent.
    pub workdir: PathBuf,
    pub memory_mib: u32,
    /// The size of the one disk of a server that lists no drives, unless `workdir` has it already.
    pub disk_mib: u64,
    /// All that the guest can reach, by its first NIC. The BMC fetches media through them too.
    pub routes: Vec<Route>,
    /// A tap device that the first NIC is plugged into, in place of the routes. Where it leads is up to its maker.
    pub tap: Option<String>,
    /// What every NIC hears LLDP from.
    pub switch: Option<Switch>,
}

impl QemuSpec {
    pub fn new(workdir: impl Into<PathBuf>) -> Self {
        Self { workdir: workdir.into(), memory_mib: 512, disk_mib: 1024, routes: Vec::new(), tap: None, switch: None }
    }
}

/// TCP connections to `seen` arrive at `real`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// In the guest's network, such as `10.0.2.100:8443`.
    pub seen: SocketAddr,
    /// A loopback address.
    pub real: SocketAddr,
}

impl FromStr for Route {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('=')
            .and_then(|(seen, real)| Some(Self { seen: seen.parse().ok()?, real: real.parse().ok()? }))
            .ok_or("a route looks like 10.0.2.100:8443=127.0.0.1:8443")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Switch {
    pub name: String,
    pub vlan: u16,
}
