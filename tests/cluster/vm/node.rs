//! A MachineSet turns a QEMU server into a Node with a real kubelet and containerd, and takes it back.

use std::{fs, net::SocketAddr, path::Path, process::Command};

use base64::{Engine, prelude::BASE64_STANDARD};
use rackwright::lab::{FileServer, Route};

use super::rig::*;
use crate::support::{machines::*, *};

/// The host, the name that DHCP offers it, and so its Node.
const NAME: &str = "worker-0";
/// As in `node-bootstrap.yaml`.
const TOKEN: &str = "abcdef.0123456789abcdef";
const BOOTSTRAP_GROUP: &str = "system:bootstrappers:kubeadm:default-node-token";
/// The API server and `hack/node-files`' archive, as the guest sees them. They exist only inside QEMU.
const API: &str = "10.0.2.101:6443";
const FILES: &str = "10.0.2.102:80";

/// kube-controller-manager with its signer alone, so that every approval is Rackwright's.
fn start_signer(cluster: &Path) -> Process {
    let mut command = Command::new(root().join("target/tools/bin/kube-controller-manager"));
    command.current_dir(cluster).stderr(fs::File::create(cluster.join("signer.log")).unwrap());
    command.args(["--controllers=certificatesigningrequest-signing-controller", "--kubeconfig=admin.kubeconfig"]);
    command.args(["--cluster-signing-cert-file=ca.crt", "--cluster-signing-key-file=ca.key"]);
    Process(command.args(["--leader-elect=false", "--secure-port=0"]).spawn().unwrap())
}

fn user_data(cluster: &Path) -> String {
    let authority = BASE64_STANDARD.encode(fs::read(cluster.join("certs/apiserver.crt")).unwrap());
    let words = [("@TOKEN@", TOKEN), ("@API@", API), ("@FILES@", FILES), ("@AUTHORITY@", &authority)];
    words.iter().fold(include_str!("node-user-data.yaml").into(), |text, (word, value)| text.replace(word, value))
}

fn route(seen: &str, url: &str) -> Route {
    let real: SocketAddr = url.split('/').nth(2).unwrap().parse().unwrap();
    Route { seen: seen.parse().unwrap(), real }
}

/// Waits until a request of that user to that signer has its certificate.
async fn is_issued(world: &World, signer: &str, user: &str) {
    let issued = async || {
        let mut requests = certificate_requests(&world.client).list().await.into_iter();
        requests.find(|request| request["spec"]["signerName"] == signer && request["status"]["certificate"].is_string())
    };
    eventually_within(SLOWLY, signer, async || issued().await.is_some()).await;
    let request = issued().await.unwrap();
    assert_eq!(request["spec"]["username"], user);
    assert_eq!(condition(&request["status"], "Approved")["reason"], "NodeCSRApprove", "{request}");
}

#[tokio::test]
async fn scaling_up_makes_a_ready_node_and_scaling_down_drains_it_and_frees_the_host() {
    let node_files = root().join("target/node-files");
    assert!(node_files.join("node.tar").exists(), "hack/node-files builds it, and needs conda for the kubelet");
    let mut world = World::stopped_with_machine_api().await;
    world.spoiled = true;
    let (succeeded, output) =
        world.cluster().kubectl("admin", &["create", "-f", "tests/cluster/vm/node-bootstrap.yaml"]);
    assert!(succeeded, "{output}");
    world.put_secret("join", json!({ "userData": user_data(&world.cluster().dir) })).await;
    let _signer = start_signer(&world.cluster().dir);
    let files = FileServer::start(world.loopback, node_files).await.unwrap();
    let api = world.cluster().admin_config().await.cluster_url.to_string();
    let rig = Rig::in_world(world, &["--bootstrap-group", BOOTSTRAP_GROUP], |server| {
        server.dhcp_hostname = Some(NAME.into());
        server.drives = vec![DriveSpec::new(Bus::Virtio, 4200, "ROOT")];
        let qemu = server.qemu.as_mut().unwrap();
        qemu.memory_mib = 1024;
        qemu.routes.extend([route(API, &api), route(FILES, &files.base_url())]);
    })
    .await;
    let (world, disk) = (&rig.world, || rig.bmc.server(0).disk(0));
    // Left on, so that the agent that inspected it also installs it.
    let changes = json!({ "online": true, "rootDeviceHints": { "serialNumber": "ROOT" } });
    let host = world.create(NAME, with(spec(&rig.bmc), changes)).await;
    reaches(&host, "available").await;
    let provider = json!({ "image": rig.image(), "userData": { "name": "join" } });
    let set = world.machine_set("workers", 0, template(provider)).await;

    world.scale(&set, 1);
    let machine = world.members(&set, 1).await.remove(0);
    reaches(&host, "provisioned").await;
    is_issued(world, "kubernetes.io/kube-apiserver-client-kubelet", "system:bootstrap:abcdef").await;
    is_issued(world, "kubernetes.io/kubelet-serving", &format!("system:node:{NAME}")).await;
    set.until_within(SLOWLY, "one ready", |set| set["status"]["readyReplicas"] == 1).await;
    let (running, node) = (machine.in_phase("Running").await, nodes(&world.client).named(NAME));
    let linked = node.until("a provider ID", |node| node["spec"]["providerID"].is_string()).await;
    assert_eq!(running["status"]["nodeRef"]["uid"], linked["metadata"]["uid"]);
    assert_eq!(running["spec"]["providerID"], linked["spec"]["providerID"]);
    assert_eq!(linked["status"]["nodeInfo"]["systemUUID"], rig.bmc.server(0).hardware().uuid.to_lowercase());

    world.kubectl(&["create", "-f", "tests/cluster/vm/node-pod.yaml"]);
    let pod = world.objects("v1", "Pod").named("tenant");
    pod.until_within(SLOWLY, "ready", |pod| condition(&pod["status"], "Ready")["status"] == "True").await;
    assert!(disk::has_signatures(&disk()));

    world.scale(&set, 0);
    let farewell = |pod: &Value| pod["status"]["containerStatuses"][0]["state"]["terminated"]["message"] == "farewell";
    let evicted = pod.until_within(SLOWLY, "an orderly end", farewell).await;
    assert_eq!(condition(&evicted["status"], "DisruptionTarget")["reason"], "EvictionByEvictionAPI", "{evicted}");
    assert_eq!(node.get().await["spec"]["unschedulable"], true);
    assert_eq!(host.status().await["provisioning"]["state"], "provisioned", "the pod has not gone yet");
    pod.patch(json!({ "metadata": { "finalizers": null } })).await;

    reaches(&host, "available").await;
    machine.goes().await;
    assert_eq!((node.get().await, pod.get().await), (Value::Null, Value::Null));
    assert_eq!(host.get().await["spec"]["consumerRef"], Value::Null);
    assert!(!disk::has_signatures(&disk()));
    assert_eq!(boots(&rig.bmc), ["cd", "disk", "cd"]);
}
