//! A system's processors, network interfaces and drives, with the entries that trip up a careless count.

use serde_json::{Value, json};

use super::{Outcome, Request, collection, link, setup::volumes, system_path};
use crate::lab::{Bus, Hardware, Server, service::Service, setup::LEVELS};

/// Supermicro's USB link between host and BMC, which has this address on every machine.
const BMC_LINK_MAC: &str = "BE:3A:F2:B6:05:9F";
pub const CONTROLLER: &str = "Controller0";

/// A member's id and its own properties.
type Member = (String, Value);

pub fn route(service: &Service, server: &Server, request: &Request, rest: &[&str]) -> Outcome {
    let (system, hardware) = (system_path(server), server.hardware());
    let (parent, id) = match rest {
        [_] => (rest, None),
        [parent @ .., id] => (parent, Some(*id)),
        [] => return Err(request.not_found()),
    };
    let (kind, version, members) = match parent {
        ["Processors"] => ("Processor", "v1_7_0", processors(&hardware)),
        ["EthernetInterfaces"] => ("EthernetInterface", "v1_6_0", interfaces(&hardware)),
        ["Storage"] => ("Storage", "v1_8_0", storage(&system, server)),
        ["Storage", CONTROLLER, "Drives"] => ("Drive", "v1_9_0", drives(server)),
        _ => return Err(request.not_found()),
    };
    let path = format!("{system}/{}", parent.join("/"));
    let Some(id) = id else {
        return collection(service, request, &path, kind, members.iter().map(|(id, _)| format!("{path}/{id}")));
    };
    let (_, mut member) = members.into_iter().find(|(member, _)| member == id).ok_or_else(|| request.not_found())?;
    member["@odata.id"] = json!(format!("{path}/{id}"));
    member["@odata.type"] = json!(format!("#{kind}.{version}.{kind}"));
    member["Id"] = json!(id);
    member["Name"] = json!(id);
    request.read(member)
}

fn present() -> Value {
    json!({"State": "Enabled", "Health": "OK"})
}

fn processors(hardware: &Hardware) -> Vec<Member> {
    let gpu = json!({"ProcessorType": "GPU", "Model": "Lab GPU", "TotalThreads": 1024, "Status": present()});
    let cpu = json!({
        "ProcessorType": "CPU",
        "ProcessorArchitecture": "x86",
        "InstructionSet": "x86-64",
        "Model": hardware.cpu_model,
        "MaxSpeedMHz": 3000,
        "TotalCores": hardware.threads.div_ceil(2),
        "TotalThreads": hardware.threads,
        "Status": present(),
    });
    let cpus = (1..=hardware.cpus).map(|socket| (format!("CPU{socket}"), cpu.clone()));
    std::iter::once(("GPU1".into(), gpu)).chain(cpus).collect()
}

fn interfaces(hardware: &Hardware) -> Vec<Member> {
    let interface = |mac: &str, speed: u32| {
        // Upper case, as BMCs write it and manifests mostly do not.
        let mac = mac.to_uppercase();
        json!({
            "MACAddress": mac,
            "PermanentMACAddress": mac,
            "SpeedMbps": speed,
            "LinkStatus": "LinkUp",
            "Status": present(),
        })
    };
    let nics = (1..).zip(&hardware.macs).map(|(port, mac)| (format!("NIC{port}"), interface(mac, 10_000)));
    nics.chain([("ToManager".into(), interface(BMC_LINK_MAC, 100))]).collect()
}

fn storage(system: &str, server: &Server) -> Vec<Member> {
    let drives: Vec<_> =
        drives(server).iter().map(|(id, _)| link(format!("{system}/Storage/{CONTROLLER}/Drives/{id}"))).collect();
    let mut storage = json!({"Drives@odata.count": drives.len(), "Drives": drives, "Status": present()});
    if server.machine().setup.raid {
        storage["Volumes"] = link(volumes::path(server));
        storage["StorageControllers"] = json!([{"MemberId": "0", "SupportedRAIDTypes": LEVELS.map(|level| level.0)}]);
    }
    vec![(CONTROLLER.into(), storage)]
}

fn drives(server: &Server) -> Vec<Member> {
    let machine = server.machine();
    let filled = machine.listed_drives().into_iter().map(|drive| {
        let disk = drive.disk;
        let protocol = match drive.bus {
            Bus::Sata => "SATA",
            Bus::Nvme => "NVMe",
            Bus::Virtio => "OEM",
            Bus::Usb => "USB",
        };
        json!({
            "Manufacturer": machine.hardware.manufacturer,
            "Model": disk.model,
            "SerialNumber": disk.serial,
            "CapacityBytes": disk.size_bytes,
            "MediaType": if disk.rotational { "HDD" } else { "SSD" },
            "Protocol": protocol,
            "Status": present(),
        })
    });
    let empty = json!({"Model": null, "SerialNumber": null, "CapacityBytes": null, "Status": {"State": "Absent"}});
    let shown = |bay, drive| if machine.setup.pulled_drives.contains(&bay) { empty.clone() } else { drive };
    filled.chain([empty.clone()]).enumerate().map(|(bay, drive)| (format!("Bay{bay}"), shown(bay, drive))).collect()
}
