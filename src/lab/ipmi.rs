//! IPMI for a lab server, by OpenIPMI's simulator. `ipmi_sim` speaks the protocol, and runs a script for power and the
//! boot device, which calls back here. So one server can have both a Redfish BMC and IPMI.
//!
//! The script is not told the boot mode or whether an override is persistent: every one is, and the mode stays.

use std::{
    fs, io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path as FilePath, PathBuf},
    process::Stdio,
    time::Duration,
};

use axum::{
    Router,
    extract::{Path, State},
    http::StatusCode,
    routing::get,
};
use tempfile::TempDir;
use tokio::{
    net::UdpSocket,
    process::{Child, Command},
    time::{sleep, timeout},
};
use uuid::Uuid;

use super::{Error, Result, Server, listener::Listener};

/// The simulator's boot devices, and Redfish's words for them.
const DEVICES: [(&str, &str); 4] = [("none", "None"), ("pxe", "Pxe"), ("default", "Hdd"), ("cdrom", "Cd")];
const PRESENCE_PING: [u8; 12] = [6, 0, 0xff, 6, 0, 0, 0x11, 0xbe, 0x80, 0, 0, 0];

const HOOK: &str = r#"exec 3<>"/dev/tcp/127.0.0.1/$1" || exit 1
printf 'GET /%s HTTP/1.0\r\n\r\n' "$2/$3${4:+/$4}" >&3
read -r _ status _ <&3
while read -r line <&3 && [[ $line != $'\r' ]]; do :; done
cat <&3
[[ $status == 200 ]]
"#;

#[derive(Clone, Debug)]
pub struct IpmiSpec {
    /// The path of `ipmi_sim`.
    pub program: PathBuf,
    /// Port 0 takes a free one.
    pub listen: SocketAddr,
    /// The simulator takes at most 16 bytes for each, and no spaces or quotes.
    pub username: String,
    pub password: String,
    /// As it is sent.
    pub guid: [u8; 16],
}

impl IpmiSpec {
    /// With the lab's usual account, and the server's UUID in the byte order of SMBIOS.
    pub fn new(program: PathBuf, listen: SocketAddr, server: &Server) -> Self {
        let guid = Uuid::try_parse(&server.hardware().uuid).unwrap_or_default().to_bytes_le();
        Self { program, listen, username: "admin".into(), password: "password".into(), guid }
    }
}

/// Dropping it ends the simulator.
pub struct Ipmi {
    addr: SocketAddr,
    simulator: Child,
    _callbacks: Listener,
    _dir: TempDir,
}

impl Ipmi {
    pub async fn start(server: Server, spec: IpmiSpec) -> Result<Self> {
        if !spec.listen.ip().is_loopback() {
            return Err(Error::NotLoopback(spec.listen));
        }
        let cannot_listen = |source| Error::Listen { addr: spec.listen, source };
        let addr = std::net::UdpSocket::bind(spec.listen).and_then(|free| free.local_addr()).map_err(cannot_listen)?;
        let router = Router::new().route("/get/{what}", get(show)).route("/set/{what}/{value}", get(change));
        let callbacks = Listener::start((Ipv4Addr::LOCALHOST, 0).into(), None, router.with_state(server))?;
        let dir = tempfile::tempdir().map_err(Error::file(std::env::temp_dir()))?;
        configure(dir.path(), &spec, addr, callbacks.addr().port()).map_err(Error::file(dir.path()))?;
        let simulator = Command::new(&spec.program)
            .args(["-n", "-c", "lan.conf", "-f", "commands", "-s", "."])
            .current_dir(dir.path())
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .kill_on_drop(true)
            .spawn()
            .map_err(Error::file(&spec.program))?;
        answers(addr).await.map_err(cannot_listen)?;
        Ok(Self { addr, simulator, _callbacks: callbacks, _dir: dir })
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// What a BareMetalHost's `spec.bmc.address` says.
    pub fn address(&self) -> String {
        format!("ipmi://{}", self.addr)
    }

    /// Returns once the port is free.
    pub async fn stop(mut self) {
        let _ = self.simulator.kill().await;
    }
}

fn configure(dir: &FilePath, spec: &IpmiSpec, addr: SocketAddr, callback_port: u16) -> io::Result<()> {
    let (IpmiSpec { username, password, .. }, guid) = (spec, hex::encode(spec.guid));
    let (ip, port) = (addr.ip(), addr.port());
    let lan = format!(
        r#"name "lab"
set_working_mc 0x20
startlan 1
  addr {ip} {port}
  priv_limit admin
  guid {guid}
endlan
chassis_control "bash hook {callback_port}"
user 2 true "{username}" "{password}" admin 10
"#
    );
    let commands = "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\n";
    fs::write(dir.join("lan.conf"), lan)?;
    fs::write(dir.join("commands"), format!("{commands}mc_set_guid 0x20 {guid}\nmc_enable 0x20\n"))?;
    fs::write(dir.join("hook"), HOOK)
}

async fn answers(addr: SocketAddr) -> io::Result<()> {
    let (socket, pause) = (UdpSocket::bind((addr.ip(), 0)).await?, Duration::from_millis(50));
    for _ in 0..300 {
        sleep(pause).await;
        socket.send_to(&PRESENCE_PING, addr).await?;
        if let Ok(Ok(_)) = timeout(pause, socket.recv_from(&mut [0; 64])).await {
            return Ok(());
        }
    }
    Err(io::Error::other("ipmi_sim does not answer"))
}

async fn show(State(server): State<Server>, Path(what): Path<String>) -> Result<String, StatusCode> {
    let boot = server.boot_override();
    let device = DEVICES.into_iter().find(|(_, target)| *target == boot.target && boot.enabled != "Disabled");
    match what.as_str() {
        "power" => Ok(format!("power:{}\n", u8::from(server.powered_on()))),
        "boot" => Ok(format!("boot:{}\n", device.map_or("none", |(device, _)| device))),
        _ => Err(StatusCode::NOT_FOUND),
    }
}

async fn change(State(server): State<Server>, Path((what, value)): Path<(String, String)>) -> StatusCode {
    server.machine().writes += 1;
    let reset_type = match (what.as_str(), value.as_str()) {
        ("power", "1") => "On",
        ("power", "0") => "ForceOff",
        ("shutdown", _) => "GracefulShutdown",
        ("reset", _) => "ForceRestart",
        ("boot", wanted) => return set_boot_device(&server, wanted),
        _ => return StatusCode::NOT_FOUND,
    };
    server.machine().resets.push(reset_type.into());
    if server.reset(reset_type) { StatusCode::OK } else { StatusCode::CONFLICT }
}

fn set_boot_device(server: &Server, wanted: &str) -> StatusCode {
    let Some((_, target)) = DEVICES.into_iter().find(|(device, _)| *device == wanted) else {
        return StatusCode::NOT_FOUND;
    };
    let mut machine = server.machine();
    machine.boot_override.target = target.into();
    machine.boot_override.enabled = if wanted == "none" { "Disabled" } else { "Continuous" }.into();
    StatusCode::OK
}
