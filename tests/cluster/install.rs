//! What we ship around the controller: RBAC, probes, samples and the fetching of tools.

mod overlays;

use std::{fs, net::TcpListener, process::Command};

use rackwright::lab::FileServer;

use crate::support::*;

const HOST_CRD: &str = "crds/baremetalhosts.metal3.io.yaml";

#[tokio::test]
async fn the_service_account_can_do_its_job_and_little_else() {
    let world = World::stopped().await;
    for (request, allowed) in [
        ("patch baremetalhosts", true),
        ("create baremetalhosts", false),
        ("delete baremetalhosts", false),
        ("create secrets", false),
        ("create dataimages", false),
        ("update leases", false),
        ("get pods", false),
        ("patch customresourcedefinitions", false),
    ] {
        let arguments: Vec<&str> =
            ["auth", "can-i", "--all-namespaces"].into_iter().chain(request.split(' ')).collect();
        assert_eq!(world.cluster().kubectl("controller", &arguments).0, allowed, "{request}");
    }
    // A dry run, because the samples' addresses must never reach a controller.
    let output = world.kubectl(&["create", "--dry-run=server", "-f", "config/samples"]);
    assert_eq!(output.matches("baremetalhost.metal3.io/").count(), 3, "{output}");
    let (applied, output) = world
        .cluster()
        .kubectl("admin", &["apply", "--dry-run=server", "--warnings-as-errors", "-k", "config/ramdisk"]);
    assert!(applied && output.contains("service/rackwright created"), "{output}");
}

#[tokio::test]
async fn the_probes_answer_and_readiness_waits_for_the_list_of_hosts() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    world.kubectl(&["delete", "-f", HOST_CRD]);
    let address = TcpListener::bind(world.loopback).unwrap().local_addr().unwrap();
    world.start_with(&address.to_string());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let probe = async |path: &str| {
        client.get(format!("http://{address}{path}")).send().await.map(|reply| reply.status().as_u16()).ok()
    };
    eventually("alive", async || probe("/healthz").await == Some(200)).await;
    eventually("advice", async || world.log().contains("is the CRD installed")).await;
    assert_eq!(probe("/readyz").await, Some(503));
    world.kubectl(&["create", "-f", HOST_CRD]);
    eventually("ready", async || probe("/readyz").await == Some(200)).await;
}

#[tokio::test]
async fn without_conda_the_tools_come_from_an_envtest_archive_whose_checksum_is_checked() {
    let dir = tempfile::tempdir().unwrap();
    let mirror = FileServer::start("127.0.0.1:0".parse().unwrap(), dir.path()).await.unwrap();
    let run = async |script: &str| {
        let mut command = tokio::process::Command::from(Command::new("bash"));
        command.args(["-ec", script]).current_dir(dir.path()).env("ROOT", root());
        let output = command.env("ENVTEST_URL", mirror.base_url().trim_end_matches('/')).output().await.unwrap();
        (output.status.success(), String::from_utf8_lossy(&output.stderr).into_owned())
    };
    let prepare = r#"cp -r "$ROOT/hack" .
        mkdir -p controller-tools/envtest
        for program in etcd kube-apiserver kubectl; do install /dev/null controller-tools/envtest/$program; done
        while read -r _ name; do tar -czf "$name" controller-tools/envtest; done <hack/envtest.sha512"#;
    assert!(run(prepare).await.0);

    let (fetched, complaint) = run("hack/tools kubernetes").await;
    assert!(!fetched && complaint.contains("does not have the checksum"), "{complaint}");
    let (fetched, complaint) = run("sha512sum envtest-*.tar.gz >hack/envtest.sha512; hack/tools kubernetes").await;
    assert!(fetched, "{complaint}");
    for program in ["etcd", "kube-apiserver", "kubectl"] {
        assert!(fs::exists(dir.path().join("target/tools/bin").join(program)).unwrap(), "{program}");
    }
}
