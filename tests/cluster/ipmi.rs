//! IPMI, with the real ipmitool against OpenIPMI's simulator and pyghmi's BMC.

mod booting;
mod faults;
mod identity;
mod recorder;
pub mod wrapper;

use std::{net::UdpSocket, process::Command};

use rackwright::lab::ipmi::{Ipmi, IpmiSpec};
use recorder::Recorder;

use crate::support::*;

const ERROR: &str = "registration error";

/// IPMI for the BMC's first server, on another port than 623.
async fn ipmi(world: &World, bmc: &Bmc, change: impl FnOnce(&mut IpmiSpec)) -> Ipmi {
    let mut spec = IpmiSpec::new(server_program("ipmi_sim"), world.loopback, &bmc.server(0));
    change(&mut spec);
    Ipmi::start(bmc.server(0), spec).await.unwrap()
}

/// With no boot MAC, which would give a duplicate away.
fn only_at(address: &str) -> Value {
    json!({ "online": false, "bmc": { "address": address, "credentialsName": "bmc" } })
}

#[tokio::test]
async fn a_bare_address_is_powered_with_the_password_off_the_command_line() {
    const PASSWORD: &str = "-P$(id);`se'cr";
    let mut world = World::stopped().await;
    crate::metal3_schema::drop_validation(&mut world).await;
    let recorder = Recorder::install(&mut world);
    world.variables.insert("IPMITOOL_PASSWORD", "somebody else's".into());
    world.start();
    let bmc = world.bmc(1).await;
    let ipmi = ipmi(&world, &bmc, |spec| (spec.username, spec.password) = ("-h".into(), PASSWORD.into())).await;
    world.put_secret("bmc", json!({ "username": "-h", "password": PASSWORD })).await;
    let (server, runs) = (bmc.server(0), || recorder.runs(ipmi.addr()));

    let address = format!("{}?privilegelevel=operator", ipmi.addr());
    let host = world.create("host", with(only_at(&address), json!({ "inspectionMode": "fast" }))).await;
    host.reaches("available").await;
    host.has_condition("Warning", "True", "over IPMI, only the agent can inspect").await;
    assert_eq!(host.record().await["claim"]["fingerprint"], json!({ "uuid": server.hardware().uuid }));
    assert_eq!(server.writes(), 0);

    host.edit(json!({ "raid": { "hardwareRAIDVolumes": [{ "level": "1" }] } })).await;
    host.fails("preparation error", "spec.raid").await;
    host.edit(json!({ "raid": null, "externallyProvisioned": true })).await;
    host.reaches("externally provisioned").await;
    for online in [true, false, true] {
        host.edit(json!({ "online": online })).await;
        host.shows_power(online).await;
    }
    host.annotate("reboot.metal3.io", Some(r#"{"mode":"hard"}"#)).await;
    eventually("a third boot", async || server.boots().len() == 3).await;
    host.shows_power(true).await;
    host.edit(json!({ "disablePowerOff": true })).await;
    host.annotate("reboot.metal3.io", Some("")).await;
    host.has_event("Normal Reset").await;
    assert_eq!(server.resets(), ["On", "GracefulShutdown", "On", "ForceOff", "On", "ForceRestart"]);
    assert!(runs().iter().any(|run| run.contains("raw 0x00 0x02 0x03") && run.contains("-R 1")));
    assert!(bmc.requests().is_empty());

    // The simulator has no suite 17, and is asked for it only once.
    let suites: Vec<bool> = runs().iter().map(|run| run.contains("-C 17")).collect();
    assert!(suites[0] && !suites[1..].contains(&true), "{:#?}", runs());
    assert!(runs().iter().all(|run| run.contains("-L OPERATOR") && !run.contains("se'cr")), "{:#?}", runs());
    assert!(!format!("{}{}{:?}", world.log(), host.get().await, host.events().await).contains("se'cr"));
}

/// VirtualBMC is pyghmi, and has no GUID.
#[tokio::test]
async fn libvirt_hosts_are_managed_by_either_cipher_suite_alone() {
    let mut world = World::stopped().await;
    crate::metal3_schema::drop_validation(&mut world).await;
    let recorder = Recorder::install(&mut world);
    let [(old, _old), (new, _new)] = ["3", "17"].map(|suite| {
        let addr = UdpSocket::bind(world.loopback).unwrap().local_addr().unwrap();
        let child = Command::new(root().join("target/tools/python/bin/python"))
            .arg(root().join("tests/cluster/ipmi/pyghmi_bmc.py"))
            .args([&addr.ip().to_string(), &addr.port().to_string(), suite])
            .spawn();
        (addr, Process(child.expect("hack/tools sushy installs pyghmi")))
    });
    // IPMI can confirm nothing of what Metal3 knew about this one.
    let mac = |n| json!({ "bootMACAddress": Hardware::numbered(n).macs[0] });
    let known = json!({ "poweredOn": false, "hardware": { "nics": [{ "mac": Hardware::numbered(1).macs[0] }] } });
    let known = with(known, json!({ "provisioning": { "state": "available" } }));
    let inherited = world.inherited("inherited", with(only_at(&format!("libvirt://{old}")), mac(1)), known).await;
    world.start();

    let host = world.create("host", only_at(&format!("libvirt://{new}"))).await;
    host.fails(ERROR, "libvirt:// needs spec.bootMACAddress").await;
    host.edit(mac(2)).await;
    let status = host.reaches("available").await;
    assert_eq!(status["hardwareProfile"], "libvirt");
    assert_eq!(status["provisioning"]["rootDeviceHints"]["deviceName"], "/dev/vda");
    for host in [&host, &inherited] {
        host.has_condition("Warning", "True", "no UUID, serial number or MAC").await;
    }
    inherited.edit(at(&format!("libvirt://{old}?privilegelevel=ADMINISTRATOR"))).await;

    for (host, addr, suite) in [(&inherited, old, "-C 3"), (&host, new, "-C 17")] {
        host.edit(json!({ "online": true })).await;
        host.shows_power(true).await;
        host.reaches("available").await;
        assert!(recorder.runs(addr)[1..].iter().all(|run| run.contains(suite)), "{:#?}", recorder.runs(addr));
    }

    a_while().await;
    let before = recorder.runs(new).len();
    host.nudge().await;
    eventually("a poll", async || recorder.runs(new).len() > before).await;
    a_while().await;
    assert_eq!(recorder.runs(new).len(), before + 1, "a poll is one process");
}
