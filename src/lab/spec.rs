//! Descriptions of the BMCs and servers to start.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    str::FromStr,
    time::Duration,
};

use super::{Certificate, DriveSpec, Hardware};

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
    /// Has no effect on a legacy boot.
    pub secure_boot: bool,
    pub dhcp_hostname: Option<String>,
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
            secure_boot: false,
            dhcp_hostname: None,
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
    /// What every NIC hears LLDP from.
    pub switch: Option<Switch>,
}

impl QemuSpec {
    pub fn new(workdir: impl Into<PathBuf>) -> Self {
        Self { workdir: workdir.into(), memory_mib: 512, disk_mib: 1024, routes: Vec::new(), switch: None }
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

/// The ways in which BMCs differ. The default is the easiest to talk to.
#[derive(Clone, Debug)]
pub struct Behaviour {
    /// False for a BMC that knows only Basic authentication.
    pub sessions: bool,
    /// A login gets 503 while this many sessions are open.
    pub session_limit: Option<usize>,
    /// This many failed logins in a row lock the account until its password is set.
    pub lockout_after: Option<usize>,
    /// Logging in works, but nearly everything else gets 403 until the password is set.
    pub password_change_required: bool,
    /// Systems and media have ETags, and a PATCH must echo the current one.
    pub require_if_match: bool,
    pub page_size: Option<usize>,
    /// Actions and PATCH answer 202, and are tried only after `task_delay`.
    pub tasks: bool,
    pub task_delay: Duration,
    /// Media is under the manager instead of the system, with a floppy slot listed before the CD.
    pub media_under_manager: bool,
    /// Media slots have no actions and take a PATCH instead.
    pub media_by_patch: bool,
    pub reset_types: Vec<String>,
    /// The reset types are listed in an ActionInfo resource instead of inline.
    pub reset_types_in_action_info: bool,
    /// Whether a boot override may be `Continuous`.
    pub continuous_boot: bool,
    /// False for a BMC that accepts any image and never fetches it, so that a boot from CD starts nothing.
    pub fetches_media: bool,
    /// False for a BMC that refuses HTTPS images.
    pub https_media: bool,
}

impl Default for Behaviour {
    fn default() -> Self {
        Self {
            sessions: true,
            session_limit: None,
            lockout_after: None,
            password_change_required: false,
            require_if_match: false,
            page_size: None,
            tasks: false,
            task_delay: Duration::from_millis(200),
            media_under_manager: false,
            media_by_patch: false,
            reset_types: ["On", "ForceOff", "GracefulShutdown", "GracefulRestart", "ForceRestart", "PowerCycle"]
                .map(String::from)
                .into(),
            reset_types_in_action_info: false,
            continuous_boot: true,
            fetches_media: true,
            https_media: true,
        }
    }
}
