//! `rackwright run --dry-run`.

use tokio::process::Command;

use super::*;

#[tokio::test]
async fn it_says_what_would_happen_to_each_host_beside_metal3_and_writes_nothing() {
    let world = before_the_takeover().await;
    let lease = leases(&world).create("baremetal-operator", json!({ "spec": term(3600) })).await;
    let mut bmcs = Vec::new();
    for n in [1, 2, 3, 4, 5, 6, 7, 7] {
        bmcs.push(world.bmc_with(n, |bmc| bmc.servers[0].powered_on = true).await);
    }
    let image = world.image("disk.qcow2");
    world.inherited("settled", world.disk_spec(&bmcs[0]), installed(&world, &bmcs[0])).await;
    world.create("copy", spec(&bmcs[0])).await;
    world.inherited("idle", spec(&bmcs[1]), in_state("ready", &bmcs[1])).await;
    world.inherited("writing", with(spec(&bmcs[2]), image), in_state("provisioning", &bmcs[2])).await;
    world.inherited("leaving", world.disk_spec(&bmcs[3]), installed(&world, &bmcs[3])).await.delete().await;
    world.create("fresh", spec(&bmcs[4])).await;
    world.create("paused", spec(&bmcs[5])).await.annotate("baremetalhost.metal3.io/paused", Some("")).await;
    // Only their BMCs show that these are one machine.
    for (name, bmc) in [("twin-a", &bmcs[6]), ("twin-b", &bmcs[7])] {
        let spec = with(online(bmc), json!({ "bootMACAddress": null }));
        world.inherited(name, spec, json!({ "provisioning": { "state": "available" } })).await;
    }

    let before = everything(&world);
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    command.args(["run", "--dry-run"]).args(&world.flags).env_clear().kill_on_drop(true);
    command.env("KUBECONFIG", world.cluster().dir.join("controller.kubeconfig"));
    command.env("SSL_CERT_FILE", world.dir.path().join("ca.pem"));
    let output = tokio::time::timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    let (report, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && !log.contains("WARN"), "{report}{log}");
    for line in [
        "/settled (provisioned) would be managed, and its server left as it is",
        "/copy (new -> registering) would show an error: MAC address",
        "/idle (ready -> available) would write to the BMC. First: Shutting down",
        "/writing (provisioning) would fetch the image, and restart the server and overwrite its disk",
        "/leaving (provisioned -> deprovisioning) would stop the server and erase its disks",
        "/fresh (new -> inspecting) would restart the server to inspect it",
        "/paused (new) is paused",
        "conflicts with existing node twin-a",
        "conflicts with existing node twin-b",
        "Hosts: 9. Servers left as they are: 2. Servers changed: 4. Errors: 3.",
        "Metal3 (metal3-pod) holds the Lease",
    ] {
        assert!(report.contains(line), "{line}:\n{report}{log}");
    }
    assert_eq!(everything(&world), before);
    assert!(world.objects("v1", "Event").list().await.is_empty());
    assert!(bmcs.iter().all(|bmc| (bmc.writes(), bmc.open_sessions()) == (0, 0)));
    lease.delete().await;
}
