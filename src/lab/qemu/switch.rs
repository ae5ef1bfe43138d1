//! The switch that a guest's NICs are plugged into. All it does is announce itself by LLDP (IEEE 802.1AB).
//!
//! Frames go through a named pipe for each NIC to a filter in QEMU, which slips them in among the NIC's traffic.

use std::{
    fs::{self, File},
    io::{self, Write},
    process::Command,
    time::{Duration, Instant},
};

use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};

use crate::lab::{QemuSpec, Switch};

const INTERVAL: Duration = Duration::from_secs(1);
const CHASSIS: [u8; 6] = [0x02, 0, 0, 0, 0, 0x01];
const NEAREST_BRIDGE: [u8; 6] = [0x01, 0x80, 0xc2, 0, 0, 0x0e];
const ETHER_TYPE: [u8; 2] = [0x88, 0xcc];
const IEEE_802_1: [u8; 3] = [0x00, 0x80, 0xc2];

pub struct Ports {
    ports: Vec<Port>,
    announced: Instant,
}

struct Port {
    pipe: File,
    /// A frame after its length, short enough to be written whole or not at all.
    message: Vec<u8>,
}

impl Ports {
    pub fn add(command: &mut Command, spec: &QemuSpec, nics: usize) -> io::Result<Self> {
        let mut plug_in = |switch, port| {
            let name = format!("switch-port-{port}");
            let path = spec.workdir.join(&name);
            let _ = fs::remove_file(&path);
            mkfifoat(CWD, &path, Mode::RUSR | Mode::WUSR)?;
            let pipe = open(&path, OFlags::RDWR | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?.into();
            command.args(["-chardev", &format!("pipe,id={name},path={name}")]);
            command
                .args(["-object", &format!("filter-redirector,id=lldp{port},netdev=net{port},queue=tx,indev={name}")]);
            let frame = frame(switch, port);
            io::Result::Ok(Port { pipe, message: [&(frame.len() as u32).to_be_bytes(), &frame[..]].concat() })
        };
        let ports = match &spec.switch {
            Some(switch) => (0..nics).map(|port| plug_in(switch, port)).collect::<Result<_, _>>()?,
            None => Vec::new(),
        };
        Ok(Self { ports, announced: Instant::now() })
    }

    pub fn announce_if_due(&mut self) {
        if self.announced.elapsed() >= INTERVAL {
            self.announced = Instant::now();
            for port in &mut self.ports {
                // A frame that nobody takes is lost, as on a wire.
                let _ = port.pipe.write(&port.message);
            }
        }
    }
}

fn frame(switch: &Switch, port: usize) -> Vec<u8> {
    let field = |kind: u16, parts: &[&[u8]]| {
        let value = parts.concat();
        [&(kind << 9 | value.len() as u16).to_be_bytes(), &value[..]].concat()
    };
    let (vlan, vlan_name) = (switch.vlan.to_be_bytes(), format!("vlan{}", switch.vlan));
    let header = [&NEAREST_BRIDGE[..], &CHASSIS, &ETHER_TYPE].concat();
    let chassis_mac = field(1, &[&[4], &CHASSIS]);
    let port_name = field(2, &[&[5], format!("Ethernet{}", port + 1).as_bytes()]);
    let seconds_to_live = field(3, &[&120_u16.to_be_bytes()]);
    let system_name = field(5, &[switch.name.as_bytes()]);
    let port_vlan = field(127, &[&IEEE_802_1, &[1], &vlan]);
    let named_vlan = field(127, &[&IEEE_802_1, &[3], &vlan, &[vlan_name.len() as u8], vlan_name.as_bytes()]);
    let end = field(0, &[]);
    [header, chassis_mac, port_name, seconds_to_live, system_name, port_vlan, named_vlan, end].concat()
}
