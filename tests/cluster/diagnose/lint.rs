//! `rackwright lint` against the API server's own verdicts, and against hosts that exist.

use std::fs;

use super::{Ran, command, run};
use crate::support::*;

fn manifest(name: &str, spec: Value) -> Value {
    json!({ "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHost", "metadata": { "name": name }, "spec": spec })
}

fn write(world: &World, hosts: &[Value]) {
    fs::write(world.dir.path().join("hosts.json"), json!(hosts).to_string()).unwrap();
}

/// Each as "HOST CODE OTHER", without the world's namespace.
fn duplicates(world: &World, ran: &Ran) -> Vec<String> {
    let report = ran.json();
    assert_eq!(ran.code, i32::from(report["findings"] != json!([])), "{ran:?}");
    let line = |finding: &Value| [&finding["host"], &finding["code"], &finding["other"]["host"]].map(text).join(" ");
    items(&report["findings"])
        .iter()
        .map(|finding| line(finding).replace(&format!("{}/", world.namespace), ""))
        .collect()
}

async fn against_the_cluster(world: &World, hosts: &[Value]) -> Vec<String> {
    write(world, hosts);
    duplicates(world, &run(world, &["lint", "--cluster", "-o", "json", "hosts.json"]).await)
}

#[tokio::test]
async fn the_api_server_agrees_with_the_fixtures() {
    let world = World::stopped().await;
    for name in ["valid", "stored"] {
        world.kubectl(&["apply", "--dry-run=server", "-f", &format!("test-fixtures/lint/{name}.yaml")]);
    }
    let apply = ["-n", &world.namespace, "apply", "--dry-run=server", "-f", "test-fixtures/lint/refused.yaml"];
    let (succeeded, output) = world.cluster().kubectl("admin", &apply);
    assert!(!succeeded && !output.contains("(server dry run)") && output.contains("BMCEventSubscription"), "{output}");
}

#[tokio::test]
async fn manifests_are_compared_with_the_hosts_that_exist() {
    let world = World::new().await;
    let (first, second, free) = (world.bmc(1).await, world.bmc(2).await, world.bmc(3).await);
    world.provisioned("w1", &first).await;
    world.available("w2", &second).await;

    for format in ["yaml", "json"] {
        let export = world.kubectl(&["get", "bmh", "--show-managed-fields", "-o", format]);
        fs::write(world.dir.path().join("export"), export).unwrap();
        for arguments in [&["lint", "export"][..], &["lint", "export", "--cluster"][..]] {
            let ran = run(&world, arguments).await;
            assert_eq!((ran.code, ran.stdout.as_str()), (0, "Checked 2 hosts in 1 file: 0 findings\n"), "{ran:?}");
        }
    }

    // The cluster's own duplicate is not the fault of its holder's manifest.
    world.create("copy", spec(&first)).await.fails("registration error", "conflicts with existing node w1").await;
    let unchanged = [manifest("w1", spec(&first)), manifest("new", spec(&free))];
    assert_eq!(against_the_cluster(&world, &unchanged).await, [""; 0]);

    let second_nic = second.server(0).hardware().macs[1].clone();
    let newcomer = manifest("new", with(spec(&free), json!({ "bootMACAddress": second_nic })));
    assert_eq!(against_the_cluster(&world, &[newcomer]).await, ["new duplicate-mac w2"]);

    let mistyped = manifest("w2", with(spec(&second), at(&first.address(0))));
    assert_eq!(against_the_cluster(&world, &[mistyped]).await, ["w2 duplicate-address w1"]);

    let heir = manifest("new", with(spec(&free), at(&second.address(0))));
    let moved = manifest("w2", with(spec(&second), at(&free.address(0))));
    assert_eq!(against_the_cluster(&world, &[heir, moved]).await, [""; 0]);

    // With no flag, it is in the context's namespace, and so no update of w2.
    write(&world, &[manifest("w2", with(spec(&free), json!({ "bootMACAddress": mac(&second) })))]);
    let ran: Ran = command(&world, &["lint", "--cluster", "hosts.json"]).output().await.unwrap().into();
    let said = format!("default/w2: MAC address {} conflicts with {}/w2 in the cluster", mac(&second), world.namespace);
    assert!(ran.code == 1 && ran.stdout.contains(&said), "{ran:?}");

    world.kubectl(&["create", "serviceaccount", "reader"]);
    world.kubectl(&["create", "role", "reader", "--verb=list", "--resource=baremetalhosts.metal3.io"]);
    let account = format!("--serviceaccount={}:reader", world.namespace);
    world.kubectl(&["create", "rolebinding", "reader", "--role=reader", &account]);
    let token = format!("--token={}", world.kubectl(&["create", "token", "reader"]).trim());
    let kubeconfig = world.dir.path().join("reader.kubeconfig");
    fs::copy(world.cluster().dir.join("admin.kubeconfig"), &kubeconfig).unwrap();
    let as_reader = format!("--kubeconfig={}", kubeconfig.display());
    world.kubectl(&[&as_reader, "config", "set-credentials", "admin", &token]);
    write(&world, &[manifest("new", with(spec(&free), at(&second.address(0))))]);
    let lint = async || run(&world, &["lint", "--cluster", &as_reader, "-o", "json", "hosts.json"]).await;
    eventually("the binding takes effect", async || lint().await.code != 2).await;
    let ran = lint().await;
    assert_eq!(duplicates(&world, &ran), ["new duplicate-address w2"]);
    assert!(ran.stderr.contains(&format!("only those in {} are compared", world.namespace)), "{ran:?}");
}

#[tokio::test]
async fn a_manifest_is_a_finding_exactly_if_applying_it_takes_the_system_away() {
    let world = World::stopped().await;
    let (bare, file) = (spec(&world.bmc(1).await), world.dir.path().join("host.json"));
    let apply = |side: &str, spec: &Value| {
        fs::write(&file, manifest("w1", spec.clone()).to_string()).unwrap();
        world.kubectl(&["apply", side, "-f", file.to_str().unwrap()]);
    };
    for side in ["--server-side=false", "--server-side=true"] {
        for (field, value, is_applied) in [
            ("image", world.live_iso()["image"].clone(), true),
            ("externallyProvisioned", json!(true), true),
            ("image", world.live_iso()["image"].clone(), false),
        ] {
            let full = with(bare.clone(), json!({ field: value }));
            apply(side, if is_applied { &full } else { &bare });
            if !is_applied {
                world.kubectl(&["patch", "bmh", "w1", "--type=merge", "-p", &json!({ "spec": full }).to_string()]);
            }
            assert_eq!(against_the_cluster(&world, &[manifest("w1", full)]).await, [""; 0]);
            let found = against_the_cluster(&world, &[manifest("w1", bare.clone())]).await;

            apply(side, &bare);
            let left = world.kubectl(&["get", "bmh", "w1", "-o", &format!("jsonpath={{.spec.{field}}}")]);
            assert_eq!(left.is_empty(), is_applied, "{side} {field}");
            assert_eq!(found, if is_applied { &["w1 deprovisions "][..] } else { &[] }, "{side} {field}");
            world.kubectl(&["delete", "bmh", "w1"]);
        }
    }
}

#[tokio::test]
async fn whatever_else_an_apply_would_remove_is_named() {
    let world = World::stopped().await;
    let (bare, file) = (spec(&world.bmc(1).await), world.dir.path().join("host.json"));
    let apply = |side: &str, host: &Value| {
        fs::write(&file, host.to_string()).unwrap();
        world.kubectl(&["apply", side, "-f", file.to_str().unwrap()]);
    };
    let image = json!({ "image": world.live_iso()["image"] });
    for side in ["--server-side=false", "--server-side=true"] {
        let mut guarded = manifest("w1", with(bare.clone(), json!({ "automatedCleaningMode": "disabled" })));
        guarded["metadata"]["annotations"] = json!({ "baremetalhost.metal3.io/paused": "", "note": "spare" });
        apply(side, &guarded);
        world.kubectl(&["annotate", "bmh", "w1", "rackwright.dev/clean-disks=root"]);
        write(&world, &[manifest("w1", bare.clone())]);
        let ran = run(&world, &["lint", "--cluster", "hosts.json"]).await;
        assert!(ran.code == 0 && ran.stdout.matches("which an earlier apply").count() == 2, "{ran:?}");
        assert!(
            ran.stdout.contains("has no spec.automatedCleaningMode,") && ran.stdout.contains("/paused,"),
            "{ran:?}"
        );

        let provisioning = with(image.clone(), json!({ "state": "provisioned", "ID": "" }));
        let status = json!({ "status": {
            "provisioning": provisioning, "errorMessage": "", "operationalStatus": "OK", "poweredOn": true,
        }});
        world.kubectl(&["patch", "bmh", "w1", "--subresource=status", "--type=merge", "-p", &status.to_string()]);
        assert_eq!(against_the_cluster(&world, &[guarded]).await, [""; 0]);
        assert_eq!(against_the_cluster(&world, &[manifest("w1", bare.clone())]).await, ["w1 deprovisions "]);

        let half = with(bare.clone(), json!({ "customDeploy": { "method": "install_coreos" } }));
        apply(side, &manifest("w1", with(half.clone(), image.clone())));
        let found = against_the_cluster(&world, &[manifest("w1", half)]).await;
        assert_eq!(found, ["w1 deprovisions "]);
        world.kubectl(&["delete", "bmh", "w1"]);
    }
}
