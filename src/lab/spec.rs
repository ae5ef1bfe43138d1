//! Descriptions of the BMCs and servers to start.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use super::{Certificate, Hardware};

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
    pub hardware: Hardware,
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
    /// Holds this one server's disk, CD and logs. It is created if absent.
    pub workdir: PathBuf,
    pub memory_mib: u32,
    /// The size of the sparse, blank disk made if `workdir` has none.
    pub disk_mib: u64,
}

impl QemuSpec {
    pub fn new(workdir: impl Into<PathBuf>) -> Self {
        Self { workdir: workdir.into(), memory_mib: 512, disk_mib: 1024 }
    }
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
        }
    }
}
