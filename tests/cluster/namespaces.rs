//! `--namespace`. How the watches of several namespaces are joined is tested in `src/scope/watch.rs`.

use std::fs;

use tokio::process::Command;

use crate::support::{machines::*, *};

const OWN: &str = "rackwright-system";

/// Two more namespaces: one to serve beside the test's own, and one to leave alone.
async fn neighbours(world: &World) -> [String; 2] {
    let names = ["second", "outside"].map(|suffix| format!("{}-{suffix}", world.namespace));
    for name in &names {
        world.add_namespace(name).await;
    }
    names
}

fn fast(bmc: &Bmc) -> Value {
    json!({ "spec": with(spec(bmc), json!({ "inspectionMode": "fast" })) })
}

fn kubectl_in(world: &World, namespace: &str, words: &str) -> String {
    world.kubectl(&Vec::from_iter(["--namespace", namespace].into_iter().chain(words.split(' '))))
}

/// Changes with any write there.
fn everything(world: &World, namespace: &str) -> String {
    let kinds = "bmh,secrets,configmaps,events,hardwaredata,hostfirmwaresettings,machines,machinesets";
    kubectl_in(
        world,
        namespace,
        &format!("get {kinds} -o custom-columns=K:kind,N:metadata.name,V:metadata.resourceVersion"),
    )
}

async fn hold_lease(world: &World, namespace: &str) -> Object {
    let now = format!("{:.6}", jiff::Timestamp::now());
    let spec = json!({ "holderIdentity": "metal3-pod", "leaseDurationSeconds": 3600, "renewTime": now });
    let leases = Objects::new(&world.client, "coordination.k8s.io/v1", "Lease", Some(namespace));
    leases.create("baremetal-operator", json!({ "spec": spec })).await
}

/// From its next start, the controller is a new service account with no rights at all.
fn use_own_account(world: &mut World) {
    kubectl_in(world, OWN, &format!("create serviceaccount {}", world.namespace));
    let token = kubectl_in(world, OWN, &format!("create token {}", world.namespace));
    let usual = fs::read_to_string(world.cluster().dir.join("controller.kubeconfig")).unwrap();
    let (cluster, _) = usual.split_once("\nusers:").unwrap();
    let path = world.dir.path().join("own.kubeconfig");
    fs::write(&path, format!("{cluster}\nusers: [{{name: controller, user: {{token: \"{}\"}}}}]\n", token.trim()))
        .unwrap();
    world.variables.insert("KUBECONFIG", path.to_str().unwrap().into());
}

/// Gives that account the rules of `config/default` as a Role of one namespace.
async fn grant(world: &World, namespace: &str) {
    let (rbac, name) = ("rbac.authorization.k8s.io/v1", &world.namespace);
    let shipped = Objects::new(&world.client, rbac, "ClusterRole", None).named("rackwright").get().await;
    Objects::new(&world.client, rbac, "Role", Some(namespace)).create(name, json!({ "rules": shipped["rules"] })).await;
    kubectl_in(world, namespace, &format!("create rolebinding {name} --role {name} --serviceaccount {OWN}:{name}"));
}

async fn dry_run(world: &World, list: &str) -> (bool, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    command.args(["run", "--dry-run", "--namespace", list]).env_clear().kill_on_drop(true);
    command.env("KUBECONFIG", &world.variables["KUBECONFIG"]).env("SSL_CERT_FILE", world.dir.path().join("ca.pem"));
    let output = tokio::time::timeout(PATIENCE, command.output()).await.unwrap().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

#[tokio::test]
async fn roles_in_the_listed_namespaces_are_enough_and_nothing_is_decided_while_one_is_missing() {
    let mut world = World::stopped().await;
    let [second, outside] = neighbours(&world).await;
    let (first, list) = (world.namespace.clone(), format!("{},{second}", world.namespace));
    use_own_account(&mut world);
    grant(&world, OWN).await;
    grant(&world, &first).await;
    let (bmc, other) = (world.bmc(1).await, world.bmc(2).await);
    let host = world.host_in(&first, "host").create(fast(&bmc)).await;
    let neighbour = world.host_in(&second, "neighbour").create(fast(&other)).await;
    world.host_in(&outside, "unseen").create(fast(&bmc)).await;

    let (succeeded, said) = dry_run(&world, &list).await;
    assert!(!succeeded && said.contains("cannot list hosts") && said.contains(&second), "{said}");
    world.variables.insert("WATCH_NAMESPACE", list.clone());
    world.start();
    eventually("the missing Role named", async || world.log().contains("watching hosts failed")).await;
    a_while().await;
    assert_eq!((host.status().await, bmc.requests().len()), (Value::Null, 0));
    world.kill();
    // From here on the world checks that nothing is forbidden.
    fs::remove_file(world.dir.path().join("controller.log")).unwrap();

    grant(&world, &second).await;
    let lease = hold_lease(&world, OWN).await;
    let (succeeded, said) = dry_run(&world, &list).await;
    let expected = ["/host (new", "/neighbour (new", "Hosts: 2.", "Errors: 0.", "holds the Lease rackwright-system/"];
    assert!(succeeded && expected.iter().all(|words| said.contains(words)), "{said}");
    lease.delete().await;

    world.start();
    for (host, namespace) in [(&host, &first), (&neighbour, &second)] {
        host.reaches("available").await;
        let data = Objects::new(&world.client, "metal3.io/v1alpha1", "HardwareData", Some(namespace));
        data.named(&host.name).until("its inventory", |data| data["spec"]["hardware"].is_object()).await;
    }
    let spec = with(fast(&bmc), json!({ "spec": { "bmc": { "credentialsName": "late" } } }));
    let copy = world.host_in(&second, "copy").create(spec).await;
    copy.fails("registration error", &format!("conflicts with existing node {first}/host")).await;
    host.delete().await;
    copy.fails("registration error", "the Secret late does not exist").await;
    kubectl_in(
        &world,
        &second,
        "create secret generic late --from-literal username=admin --from-literal password=password",
    );
    copy.reaches("available").await;

    let lease = hold_lease(&world, &second).await;
    eventually("Metal3 noticed", async || world.log().contains(&format!("holds the Lease {second}/"))).await;
    lease.delete().await;
    assert!(!world.log().contains("would go unnoticed"));
}

#[tokio::test]
async fn a_lost_role_that_keeps_new_hosts_waiting_shows_in_readiness_until_it_is_back() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    let [second, _] = neighbours(&world).await;
    let first = world.namespace.clone();
    use_own_account(&mut world);
    for namespace in [OWN, first.as_str(), second.as_str()] {
        grant(&world, namespace).await;
    }
    world.variables.insert("WATCH_NAMESPACE", format!("{first},{second}"));
    let health = world.free_address();
    world.start_with(&health.to_string());
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let readyz = format!("http://{health}/readyz");
    let is_ready = async || client.get(&readyz).send().await.is_ok_and(|reply| reply.status().is_success());
    eventually("readiness", &is_ready).await;

    kubectl_in(&world, &second, &format!("delete rolebinding {first}"));
    // It forgets the versions from before, so the watch that is still allowed has to list again.
    world.cluster().restart_api_server().await;
    // The watches back off while the API server is away.
    let warned = async || world.log().contains("new hosts in every namespace wait");
    eventually_within(3 * PATIENCE, "a warning", warned).await;
    assert!(is_ready().await);
    let bmc = world.bmc(1).await;
    let host = world.host_in(&first, "host").create(fast(&bmc)).await;
    a_while().await;
    assert_eq!((host.status().await, bmc.requests().len()), (Value::Null, 0));

    kubectl_in(&world, &second, &format!("create rolebinding {first} --role {first} --serviceaccount {OWN}:{first}"));
    host.reaches_within(3 * PATIENCE, "available").await;
    world.kill();
    // The world would take what was forbidden on purpose for a fault.
    fs::remove_file(world.dir.path().join("controller.log")).unwrap();
}

#[tokio::test]
async fn nothing_outside_the_list_is_written_though_the_role_would_allow_it() {
    let mut world = World::stopped_with_machine_api().await;
    let [second, outside] = neighbours(&world).await;
    let (bmc, unseen) = (world.bmc(1).await, world.bmc(2).await);
    let host = world.host_in(&second, "host").create(fast(&bmc)).await;
    world.host_in(&outside, "unseen").create(fast(&unseen)).await;
    // Without their hosts, both would lose these finalizers.
    let left = |finalizer: &str| json!({ "metadata": { "finalizers": [finalizer] } });
    let secret = Objects::new(&world.client, "v1", "Secret", Some(&outside));
    secret.create("left", left("baremetalhost.metal3.io/secret")).await;
    let data = Objects::new(&world.client, "metal3.io/v1alpha1", "HardwareData", Some(&outside));
    data.create("left", with(left("baremetalhost.metal3.io/hardwareData"), json!({ "spec": {} }))).await.delete().await;
    let image = json!({ "url": world.files.url("never-fetched.qcow2"), "checksum": "0".repeat(64) });
    let choosy = template(json!({ "image": image, "hostSelector": { "matchLabels": { "no": "such" } } }));
    for namespace in [&world.namespace, &second, &outside] {
        let sets = Objects::new(&world.client, MACHINE_API, "MachineSet", Some(namespace));
        sets.create("workers", machine_set("workers", 1, choosy.clone())).await;
    }
    let lease = hold_lease(&world, &outside).await;
    let before = everything(&world, &outside);

    world.flags = vec!["--namespace".into(), format!("{},{second}", world.namespace)];
    world.start();
    eventually("Metal3 noticed", async || world.log().contains(&format!("holds the Lease {outside}/"))).await;
    a_while().await;
    lease.delete().await;
    host.reaches("available").await;
    for namespace in [&world.namespace, &second] {
        let machines = Objects::new(&world.client, MACHINE_API, "Machine", Some(namespace));
        eventually("a Machine", async || machines.list().await.len() == 1).await;
    }
    a_while().await;
    assert_eq!((everything(&world, &outside), unseen.requests().len()), (before, 0));
}
