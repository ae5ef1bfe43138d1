//! What `rackwright import` prints, applied to servers that are running.

use std::fs;

use rackwright::lab::ipmi::{Ipmi, IpmiSpec};

use super::run;
use crate::support::{World, a_while, mac, server_program};

#[tokio::test]
async fn imported_hosts_become_available_and_their_servers_run_on() {
    // With a ramdisk, the controller could boot the agent if a manifest let it.
    let world = World::with_ramdisk(&[]).await;
    let passwords = ["0o17", "no", "1_000", "a,\"b\" #c: \\n 'd'", "x\n---\nkind: Pod", "päß\u{1f511}", " outer "];
    let mut sheet = csv::Writer::from_writer(Vec::new());
    sheet.write_record(["Hostname", "BMC URL", "PXE MAC", "User", "Password", "Labels", "Root disk"]).unwrap();
    let mut servers = Vec::new();
    for (n, password) in (1..).zip(passwords) {
        let bmc = world.bmc_with(n, |spec| spec.servers[0].powered_on = true).await;
        bmc.set_password(password.trim());
        let (name, address, boot_mac) = (format!("00{n}"), bmc.address(0), mac(&bmc).replace(':', "-").to_uppercase());
        let row: [&str; 7] = [&name, &address, &boot_mac, "admin", password, "on=no", "/dev/sda"];
        sheet.write_record(row).unwrap();
        servers.push((name, password, bmc));
    }
    fs::write(world.dir.path().join("rack.csv"), sheet.into_inner().unwrap()).unwrap();

    let ran = run(&world, &["import", "rack.csv"]).await;
    assert_eq!(ran.code, 0, "{ran:?}");
    let manifests = world.dir.path().join("hosts.yaml");
    fs::write(&manifests, &ran.stdout).unwrap();
    world.kubectl(&["apply", "-f", manifests.to_str().unwrap()]);

    for (name, password, bmc) in &servers {
        let host = world.host_in(&world.namespace, name);
        let status = host.reaches("available").await;
        assert_eq!(status["hardware"]["systemVendor"]["serialNumber"], bmc.server(0).hardware().serial);
        host.shows_power(true).await;
        let stored = host.get().await;
        assert_eq!(stored["spec"]["bootMACAddress"], mac(bmc));
        assert_eq!(stored["metadata"]["labels"]["on"], "no");
        let secret = world.secrets().get(&format!("{name}-bmc")).await.unwrap();
        assert_eq!(secret.data.unwrap()["password"].0, password.as_bytes());
    }
    a_while().await;
    for (name, _, bmc) in &servers {
        let journal = bmc.server(0).journal();
        assert!(journal.is_empty() && bmc.server(0).powered_on(), "{name}: {journal:?}");
        assert_eq!(bmc.failed_logins(), 0, "{name}");
    }
}

#[tokio::test]
async fn a_second_import_stops_neither_an_ipmi_server_nor_one_whose_image_was_patched_in() {
    let world = World::with_ramdisk(&[]).await;
    let (redfish, running) = (world.bmc(1).await, world.bmc_with(2, |spec| spec.servers[0].powered_on = true).await);
    let mut spec = IpmiSpec::new(server_program("ipmi_sim"), world.loopback, &running.server(0));
    (spec.username, spec.password) = ("operator".into(), "sesame".into());
    let ipmi = Ipmi::start(running.server(0), spec).await.unwrap();
    redfish.set_password("sesame");
    let sheet = format!(
        "Name,BMC Address,Boot MAC,Username,Password\nlive,{},{},admin,sesame\nold,ipmi://{},{},operator,sesame\n",
        redfish.address(0),
        mac(&redfish),
        ipmi.addr(),
        mac(&running)
    );
    fs::write(world.dir.path().join("rack.csv"), sheet).unwrap();
    let manifests = world.dir.path().join("hosts.yaml");
    fs::write(&manifests, run(&world, &["import", "rack.csv"]).await.stdout).unwrap();
    let apply = ["apply", "--server-side", "-f", manifests.to_str().unwrap()];
    world.kubectl(&apply);

    let [live, old] = ["live", "old"].map(|name| world.host_in(&world.namespace, name));
    live.reaches("available").await;
    live.edit(world.live_iso()).await;
    live.reaches("provisioned").await;
    live.shows_power(true).await;
    old.reaches("available").await;
    let resets = redfish.server(0).resets();
    world.kubectl(&apply);
    a_while().await;
    assert_eq!(live.get().await["status"]["provisioning"]["state"], "provisioned");
    assert_eq!(redfish.server(0).resets(), resets);
    assert!(running.server(0).writes() == 0 && running.server(0).powered_on());
}
