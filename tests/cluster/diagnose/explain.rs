//! `rackwright explain`. Its commands are pasted into a shell, and its forecasts compared with what then happens.

use std::fs;

use rackwright::lab::Authority;
use tokio::process::Command;

use super::{Ran, command, run, run_unread};
use crate::support::*;

async fn explain(world: &World, arguments: &[&str]) -> Value {
    let mut explain = command(world, &["explain", "-o", "json", "-n", &world.namespace]);
    Ran::from(explain.args(arguments).env("PATH", root().join("target/tools/bin")).output().await.unwrap()).json()
}

fn cure<'a>(report: &'a Value, words: &str) -> &'a Value {
    let found = items(&report["cures"]).iter().find(|cure| text(&cure["command"]).contains(words));
    found.unwrap_or_else(|| panic!("no {words} in {report}"))
}

async fn paste(world: &World, line: &str) {
    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", line])
        .current_dir(world.dir.path())
        .env("PATH", root().join("target/tools/bin"))
        .env("KUBECONFIG", world.cluster().dir.join("admin.kubeconfig"))
        .env("KUBECACHEDIR", world.cluster().dir.join("cache"));
    let ran = Ran::from(shell.output().await.unwrap());
    assert_eq!(ran.code, 0, "{line}: {ran:?}");
}

fn losses(report: &Value) -> Vec<String> {
    let disks = items(&report["nextSteps"][0]["disks"]).iter();
    disks
        .map(|disk| format!("{} {} {}", text(&disk["name"]), text(&disk["serialNumber"]), text(&disk["fate"])))
        .collect()
}

#[tokio::test]
async fn a_duplicate_and_its_holder_name_each_other_across_namespaces() {
    let world = World::new().await;
    let (bmc, other) = (world.bmc(1).await, format!("{}-other", world.namespace));
    world.add_namespace(&other).await;
    let holder = world.provisioned("worker-1", &bmc).await;
    let copy = world.host_in(&other, "copy").create(json!({ "spec": spec(&bmc) })).await;
    copy.fails("registration error", "conflicts with").await;
    let key = format!("MAC address {}", mac(&bmc));

    let report = explain(&world, &["copy", "-A", "--context", "lab"]).await;
    let mut blocker =
        json!({ "namespace": world.namespace, "name": "worker-1", "key": key, "state": "provisioned", "runsOs": true });
    assert_eq!(report["conflicts"], json!({ "blockedBy": [blocker], "blocks": [] }));
    assert_eq!(json!([report["error"]["cause"], report["poweredOn"]]), json!(["duplicateMac", null]));
    assert!(text(&cure(&report, "<MAC>")["warning"]).contains("switched off"), "{report}");
    let blocked = json!({ "namespace": other, "name": "copy", "key": key, "state": "registering", "runsOs": false });
    let held = explain(&world, &["bmh/worker-1"]).await;
    assert_eq!(json!([held["conflicts"]["blocks"], held["wait"], held["cures"]]), json!([[blocked], null, []]));
    assert_eq!(held["nextSteps"][0]["verdict"], "nothing");

    let shown = run(&world, &["explain", &format!("{other}/copy")]).await.stdout;
    assert!(shown.contains("runs an OS") && shown.contains(&format!("-n {other} delete bmh copy")), "{shown}");
    for (typed, meant) in [("copy", format!("{other}/copy")), ("wroker-1", format!("{}/worker-1", world.namespace))] {
        let missing = run(&world, &["explain", typed]).await;
        assert_eq!((missing.code, missing.stdout.as_str()), (1, ""));
        assert!(missing.stderr.ends_with(&format!("; did you mean {meant}?\n")), "{missing:?}");
    }
    let unread = run_unread(&world, &["explain", "worker-1"]).await;
    assert_eq!((unread.code, unread.stderr.as_str()), (0, ""));

    // This account may read one host, and neither events nor its holder.
    let kubectl = |words: &str| world.kubectl(&format!("-n {other} {words}").split(' ').collect::<Vec<_>>());
    kubectl("create serviceaccount guest");
    kubectl("create role guest --verb=get --resource=baremetalhosts.metal3.io");
    kubectl(&format!("create rolebinding guest --role=guest --serviceaccount={other}:guest"));
    let admin = fs::read_to_string(world.cluster().dir.join("admin.kubeconfig")).unwrap();
    let user = format!("users: [{{name: admin, user: {{token: {}}}}}]\n", kubectl("create token guest").trim());
    fs::write(world.dir.path().join("guest config"), format!("{}{user}", admin.split_once("users:").unwrap().0))
        .unwrap();
    let (guest, name) = ("--kubeconfig=guest config", format!("{other}/copy"));
    eventually("the role", async || run(&world, &["explain", &name, guest]).await.code == 0).await;
    let limited = explain(&world, &[&name, guest]).await;
    blocker["state"] = Value::Null;
    assert_eq!(limited["conflicts"]["blockedBy"], json!([blocker]));
    assert_eq!((items(&limited["gaps"]).len(), items(&limited["timeline"]).len()), (2, 2), "{limited}");
    cure(&limited, "'--kubeconfig=guest config'");

    let delete = text(&cure(&report, "delete")["command"]);
    assert!(delete.contains("--context=lab"), "{delete}");
    paste(&world, delete).await;
    copy.goes().await;
    holder.reaches("provisioned").await;
}

#[tokio::test]
async fn real_errors_are_told_apart_and_their_commands_mend_them() {
    let world = World::new().await;
    let certificate = Authority::new().unwrap().issue(&[&world.loopback.ip().to_string()]).unwrap();
    let untrusted = world.bmc_with(1, |bmc| bmc.tls = Some(certificate)).await;
    let (plain, keyless, locked) = (world.bmc(2).await, world.bmc(3).await, world.bmc(4).await);
    locked.set_password("another");
    world.put_secret("own", json!({ "username": "admin", "password": "password" })).await;
    for (name, contents) in [("user", "admin\n"), ("pass", "password\n")] {
        fs::write(world.dir.path().join(name), contents).unwrap();
    }
    let secret = |name: &str| json!({ "bmc": { "credentialsName": name } });
    let cases = [
        ("certificate", spec(&untrusted), "disableCertificateVerification"),
        ("notTls", with(spec(&plain), at(&plain.address(0).replace("+http", ""))), "+http"),
        ("secretMissing", with(spec(&keyless), secret("later")), "create secret"),
        ("loginRejected", with(spec(&locked), secret("own")), "patch secret"),
    ];
    for (cause, wanted, words) in cases {
        let host = world.create(&cause.to_lowercase(), wanted).await;
        host.until("an error", |host| host["status"]["operationalStatus"] == "error").await;
        let report = explain(&world, &[&host.name]).await;
        assert_eq!(report["error"]["cause"], cause, "{report}");
        assert_eq!(report["wait"]["until"].is_string(), cause == "loginRejected", "{report}");
        if cause == "loginRejected" {
            locked.set_password("password");
        }
        let line = text(&cure(&report, words)["command"]).replace("<FILE>", "user").replace("<OTHER-FILE>", "pass");
        paste(&world, &line).await;
        host.reaches("available").await;
    }

    let address = format!("redfish://admin:hunter2@{}", world.loopback.ip());
    let leaky =
        world.create("leaky", json!({ "online": true, "bmc": { "address": address, "credentialsName": "bmc" } })).await;
    leaky.fails("registration error", "user name or password").await;
    assert_eq!(explain(&world, &["leaky"]).await["error"]["cause"], "badAddress");
    for arguments in ["explain leaky", "explain leaky -o json", "status", "status -o json"] {
        let ran = run(&world, &arguments.split(' ').collect::<Vec<_>>()).await;
        assert!(ran.stdout.contains("leaky") && !format!("{ran:?}").contains("hunter2"), "{ran:?}");
    }
}

#[tokio::test]
async fn the_disks_that_are_foreseen_are_the_ones_erased() {
    let world = World::with_ramdisk(&[]).await;
    let bmc = world.server(1).await;
    let before = contents(&bmc);
    let host = world.create("host", with(world.disk_spec(&bmc), json!({ "online": false }))).await;
    host.reaches("available").await;

    let report = explain(&world, &["host"]).await;
    assert_eq!(losses(&report), ["/dev/sda ROOT overwritten", "/dev/sdb DATA cleaned"]);
    assert!(report["nextSteps"][0]["notes"].to_string().contains("--clean-disks"), "{report}");
    host.annotate("rackwright.dev/clean-disks", Some("root")).await;
    host.edit(json!({ "rootDeviceHints": { "serialNumber": "DATA" } })).await;
    host.reaches("available").await;
    let report = explain(&world, &["host"]).await;
    assert_eq!(losses(&report), ["/dev/sdb DATA overwritten"]);

    let start = cure(&report, "online");
    assert!(text(&start["warning"]).contains("erases disks"), "{start}");
    bmc.server(0).set_agent(AgentFault::DiskErrors);
    paste(&world, text(&start["command"])).await;
    host.fails("provisioning error", "Checking the disks failed").await;
    let report = explain(&world, &["host"]).await;
    assert!(
        report["error"]["cause"] == "agentFailed" && report["agentLog"].to_string().contains("/dev/sd"),
        "{report}"
    );
    bmc.server(0).set_agent(AgentFault::None);
    host.reaches_within(2 * PATIENCE, "provisioned").await;
    let after = contents(&bmc);
    assert!(after[0] == before[0] && after[1] != before[1]);

    host.has_event("Normal ProvisioningComplete").await;
    let report = explain(&world, &["host"]).await;
    assert_eq!(report["nextSteps"][0]["step"], "imageRemoval");
    assert_eq!(losses(&report), ["/dev/sdb DATA cleaned"]);
    let reasons: Vec<&str> = items(&report["timeline"]).iter().map(|entry| text(&entry["reason"])).collect();
    let places = ["Created", "Inspecting", "ProvisioningError", "ProvisioningComplete"]
        .map(|reason| reasons.iter().position(|found| *found == reason));
    assert!(places[0] == Some(0) && places.is_sorted(), "{reasons:?}");
    let shown = run(&world, &["explain", "host"]).await.stdout;
    for words in ["32 MiB", "serial DATA", "on when last read", "No disk is erased unless", "image would erase these"] {
        assert!(shown.contains(words), "{shown}");
    }
}
