//! `rackwright gather`, with a different canary in every place where a secret can sit.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fs,
    io::Read,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use base64::{Engine, engine::general_purpose::STANDARD};
use flate2::read::GzDecoder;
use rackwright::cli::Redactor;

use super::{Ran, command, run, run_unread};
use crate::support::{machines, *};

const METAL3: &str = "metal3.io/v1alpha1";
const INLINE_FAULT: &str = "userData: invalid type: string, expected a map";
const RECORD: &str = "rackwright.dev/record";

/// Each with its place.
#[derive(Default)]
struct Canaries(RefCell<Vec<(&'static str, String)>>);

impl Canaries {
    /// Nothing in its own shape tells that it is a secret.
    fn at(&self, place: &'static str) -> String {
        let canary = format!("Zq7xKw{:02}Vb9mTr", self.0.borrow().len());
        self.adopt(place, &canary);
        canary
    }

    fn adopt(&self, place: &'static str, secret: &str) {
        self.0.borrow_mut().push((place, secret.to_owned()));
    }

    fn in_url(&self, place: &'static str, url: &str) -> String {
        let url = url.replace("://", &format!("://me:{}@", self.at(place)));
        format!("{url}?sig={}#{}", self.at(place), self.at(place))
    }

    /// The places of those that `text` has or lacks, plain or in base64 at any offset.
    fn places(&self, text: &str, has: bool) -> Vec<&'static str> {
        let is_in = |canary: &str| {
            let encoded = ["", " ", "  "].map(|padding| STANDARD.encode(format!("{padding}{canary}")));
            text.contains(canary) || encoded.iter().any(|form| text.contains(&form[4..form.len() - 4]))
        };
        self.0.borrow().iter().filter(|(_, canary)| is_in(canary) == has).map(|(place, _)| *place).collect()
    }
}

struct Archive {
    /// Headers and all.
    whole: String,
    files: BTreeMap<String, Value>,
}

impl Archive {
    fn open(path: &Path) -> Self {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
        let (mut bytes, mut files) = (Vec::new(), BTreeMap::new());
        GzDecoder::new(fs::File::open(path).unwrap()).read_to_end(&mut bytes).unwrap();
        let mut archive = tar::Archive::new(bytes.as_slice());
        for entry in archive.entries().unwrap() {
            let entry = entry.unwrap();
            let path = entry.path().unwrap().display().to_string();
            let (folder, name) = path.split_once('/').unwrap();
            assert!(folder.starts_with("rackwright-gather-"), "{path}");
            files.insert(name.to_owned(), serde_json::from_reader::<_, Value>(entry).unwrap());
        }
        Self { whole: String::from_utf8_lossy(&bytes).into_owned(), files }
    }

    fn names(&self, plural: &str) -> Vec<&str> {
        items(&self.files[&format!("{plural}.json")]["items"]).iter().map(machines::name).collect()
    }

    fn object(&self, plural: &str, name: &str) -> &Value {
        let objects = items(&self.files[&format!("{plural}.json")]["items"]);
        objects.iter().find(|object| machines::name(object) == name).unwrap_or_else(|| panic!("no {name} in {plural}"))
    }

    /// Empty for what was read.
    fn why_unread(&self, what: &str) -> &str {
        let unread = items(&self.files["contents.json"]["unread"]);
        unread.iter().find(|unread| unread["what"] == what).map_or("", |unread| text(&unread["why"]))
    }
}

/// Through `kubectl apply` and the lab's agent. Returns the agent's token and the URL of its ISO.
async fn provision(world: &World, bmc: &Bmc, canaries: &Canaries) -> (String, String) {
    let user_data = format!("#cloud-config\nruncmd: [{}]", canaries.at("user data"));
    world.put_secret("first-boot", json!({ "userData": user_data })).await;
    let changes = json!({
        "bmc": { "password": canaries.at("spec.bmc.password") },
        "image": { "url": canaries.in_url("image", &world.files.url("disk.qcow2")) },
        "userData": { "name": "first-boot" },
        "description": canaries.at("description"),
    });
    let manifest = json!({
        "apiVersion": METAL3, "kind": "BareMetalHost", "spec": with(world.disk_spec(bmc), changes),
        "metadata": { "name": "worker", "annotations": { "example.com/note": canaries.at("annotation") } },
    });
    let (file, server) = (world.dir.path().join("worker.json"), bmc.server(0));
    fs::write(&file, manifest.to_string()).unwrap();
    server.set_agent(AgentFault::StallsDisks);
    let manager = canaries.at("managedFields");
    world.kubectl(&["apply", "--validate=false", "--field-manager", &manager, "-f", file.to_str().unwrap()]);

    let host = world.host_in(&world.namespace, "worker");
    host.has_event("Normal CleaningStarted").await;
    let (token, iso) = (server.agent_config().unwrap().token, server.media().unwrap());
    canaries.adopt("agent's token", token.rsplit_once('.').unwrap().1);
    canaries.adopt("boot ISO", iso.rsplit_once('-').unwrap().1.trim_end_matches(".iso"));
    server.set_agent(AgentFault::None);
    host.reaches("provisioned").await;
    host.has_condition("Drifted", "False", "").await;
    (token, iso)
}

/// What the running controller answers, in its own words. Returns a subscription's context.
async fn make_mistakes(world: &World, canaries: &Canaries) -> String {
    let ip = world.loopback.ip();
    for (name, address) in [
        ("login", format!("redfish://root:a/{}@{ip}:1/redfish/v1/Systems/1", canaries.at("BMC address"))),
        ("spaces", format!("redfish://root:a {} b@{ip}:2", canaries.at("BMC address with spaces"))),
        ("bare", format!("root:{}@{ip}:3", canaries.at("BMC address with no scheme"))),
    ] {
        let host =
            world.create(name, with(at(&address), json!({ "online": false, "bmc": { "credentialsName": "bmc" } })));
        host.await.fails("registration error", "contains a user name or password").await;
    }

    let destination = format!(
        "{}?{}",
        world.files.url(&format!("hooks/{}", canaries.at("webhook's path"))),
        canaries.at("webhook's query")
    );
    let context = canaries.at("context");
    let spec = json!({ "hostName": "worker", "destination": destination, "context": context });
    let feed = world.objects(METAL3, "BMCEventSubscription").create("alerts", json!({ "spec": spec })).await;
    feed.until("an id", |feed| feed["status"]["subscriptionID"].is_string()).await;

    let inline = json!({ "userData": format!("#cloud-config\nruncmd: [\"a\", {}]", canaries.at("inline user data")) });
    let machine = world.machines().create("inline", world.template(inline)).await;
    machine.until("its error", |machine| machine["status"].to_string().contains(INLINE_FAULT)).await;
    assert_eq!(canaries.places(&machine.get().await["status"].to_string(), true), [""; 0], "echoed");
    context
}

/// What other people and other versions could have written. The controller must be stopped.
async fn plant(world: &World, canaries: &Canaries, echoes: &str) {
    let url = |place: &'static str| canaries.in_url(place, "https://files.example/file");
    let image = |place: &'static str| json!({ "url": url(place), "checksum": url(place) });
    let annotations = json!({
        RECORD: json!({ "isoMirror": url("record"), "rejectedLogin": { "secretDigest": canaries.at("digest") } }).to_string(),
        "baremetalhost.metal3.io/status": json!({ "provisioning": { "image": image("status annotation") } }).to_string(),
        "inspect.metal3.io/hardwaredetails": json!({ "bmcPassword": canaries.at("hardwaredetails") }).to_string(),
    });
    let spec = json!({ "online": true, "image": image("checksum") });
    let host =
        world.hosts().create("planted", json!({ "metadata": { "annotations": annotations }, "spec": spec })).await;
    let agent_log = json!({
        "type": "AgentLog", "status": "True", "reason": "AgentFailed", "lastTransitionTime": "2026-01-01T00:00:00Z",
        "message": format!("started\nfetching {}\n{echoes}", url("agent's log")),
    });
    let status = json!({
        "operationalStatus": "error", "errorType": "provisioning error", "errorCount": 1, "conditions": [agent_log],
        "errorMessage": format!("cannot fetch {}: 403", url("error message")),
    });
    host.patch_status(Host::metal3_status(status)).await;

    let settings =
        json!({ "SetupPassword": canaries.at("BIOS password"), "WpaKey": canaries.at("BIOS key"), "Cores": 4 });
    for (kind, spec) in [
        ("HostFirmwareSettings", json!({ "settings": settings })),
        ("HostFirmwareComponents", json!({ "updates": [{ "component": "bios", "url": url("firmware") }] })),
        ("DataImage", json!({ "url": url("DataImage") })),
    ] {
        world.objects(METAL3, kind).create("planted", json!({ "spec": spec })).await;
    }
    let template = machines::template(json!({ "image": image("MachineSet"), "ignition": canaries.at("providerSpec") }));
    world.machine_set("set", 0, template).await;
    let annotations = json!({
        "machine.openshift.io/machine": format!("{}/inline", world.namespace),
        "example.com/join": canaries.at("Node's annotation"),
    });
    machines::nodes(&world.client).create("linked", json!({ "metadata": { "annotations": annotations } })).await;
    machines::nodes(&world.client).create("unlinked", json!({})).await;

    let event = |api_version: &str, kind: &str, message: &str| {
        let about = json!({ "apiVersion": api_version, "kind": kind, "namespace": world.namespace, "name": "gone" });
        json!({ "involvedObject": about, "type": "Warning", "reason": "Echo", "message": message })
    };
    let events = world.objects("v1", "Event");
    events.create("echo", event(METAL3, "BareMetalHost", echoes)).await;
    events.create("unrelated", event("v1", "Service", &canaries.at("another's event"))).await;
    let others = json!({ "data": { "note": canaries.at("another ConfigMap") } });
    world.objects("v1", "ConfigMap").create("unrelated", others).await;
}

/// Its node does not exist, so the API server has no kubelet to ask for its logs.
async fn controller_pod(world: &World, canaries: &Canaries) -> Object {
    world.objects("v1", "ServiceAccount").create("default", json!({})).await;
    let container = json!({
        "name": "rackwright", "image": "localhost/rackwright:0.1.0",
        "args": ["run", format!("--coreos-image={}", canaries.in_url("flag", "https://files.example/os")), "--token", canaries.at("argument")],
        "env": [
            { "name": "HTTPS_PROXY", "value": format!("http://me:{}@proxy.example:3128", canaries.at("proxy")) },
            { "name": "ANYTHING", "value": canaries.at("variable") },
        ],
    });
    let pod = json!({
        "metadata": { "labels": { "app.kubernetes.io/name": "rackwright" } },
        "spec": { "nodeName": "absent", "containers": [container] },
    });
    let pod = world.objects("v1", "Pod").create("controller", pod).await;
    let ended = json!({ "exitCode": 1, "message": format!("password={}", canaries.at("termination message")) });
    let status = json!({
        "name": "rackwright", "image": "rackwright", "imageID": "", "ready": false, "restartCount": 1,
        "lastState": { "terminated": ended },
    });
    pod.patch_status(json!({ "containerStatuses": [status] })).await;
    pod
}

#[tokio::test]
async fn the_archive_has_what_a_bug_report_needs_and_no_secret() {
    let mut world = World::with_machine_api(&["--baseline-interval=1s"]).await;
    let canaries = Canaries::default();
    let (username, password) = (canaries.at("BMC's user"), canaries.at("BMC's password"));
    world.put_secret("bmc", json!({ "username": username, "password": password })).await;
    let server = ServerSpec { drives: vec![DriveSpec::new(Bus::Sata, 48, "ROOT")], ..ServerSpec::numbered(1) };
    let bmc =
        world.bmc_with(1, |bmc| (bmc.username, bmc.password, bmc.servers) = (username, password, vec![server])).await;
    let (token, iso) = provision(&world, &bmc, &canaries).await;
    let context = make_mistakes(&world, &canaries).await;
    world.kill();
    let echoes = format!(
        "refused {context} for {token} at {iso}, with Bearer {} and -----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----",
        canaries.at("bearer token"),
        canaries.at("PEM"),
    );
    plant(&world, &canaries, &echoes).await;
    let pod = controller_pod(&world, &canaries).await;
    let lease = json!({ "spec": { "holderIdentity": "controller" } });
    let lease = world.objects("coordination.k8s.io/v1", "Lease").create("rackwright", lease).await;

    let kinds = "bmh,hfs,hostfirmwarecomponents,dataimages,bes,machines,machinesets,nodes,pods,events,cm,secrets";
    let cluster = world.kubectl(&["get", kinds, "--show-managed-fields", "-o", "json"]);
    let ran = run(&world, &["gather", "--file", "report.tar.gz", "-o", "json"]).await;
    pod.force_delete().await;
    lease.delete().await;
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    let archive = Archive::open(&world.dir.path().join("report.tar.gz"));
    assert_eq!(canaries.places(&cluster, false), [""; 0], "never planted");
    assert_eq!(canaries.places(&format!("{}{}", archive.whole, ran.stdout), true), [""; 0], "leaked");

    let (summary, contents) = (ran.json(), &archive.files["contents.json"]);
    assert_eq!((&summary["file"], &summary["hosts"]), (&json!("report.tar.gz"), &json!(5)));
    assert_eq!((&summary["files"], &summary["unread"]), (&contents["files"], &contents["unread"]));
    assert_eq!(items(&contents["files"]).len(), archive.files.len());
    for log in ["log", "previous log"] {
        let what = format!("the {log} of {}/controller (rackwright)", world.namespace);
        assert_eq!(archive.why_unread(&what), "the pod or its node is gone", "{contents}");
    }
    let versions = &archive.files["versions.json"];
    assert_eq!(versions["rackwright"], env!("CARGO_PKG_VERSION"));
    assert!(text(&versions["apiServer"]["gitVersion"]).starts_with("v1."), "{versions}");
    assert_eq!((items(&versions["crds"]).len(), &versions["crds"][0]["versions"]), (10, &json!(["v1alpha1"])));
    assert!(archive.files["fleet.json"].to_string().contains("spaces"), "{}", archive.files["fleet.json"]);

    let (worker, live) = (archive.object("baremetalhosts", "worker"), world.host_in(&world.namespace, "worker"));
    let record: Value = serde_json::from_str(text(machines::annotation(worker, RECORD))).unwrap();
    assert_eq!((&record["claim"], &record["rootDisk"]["serial"]), (&live.record().await["claim"], &json!("ROOT")));
    let url = format!("{}?***", world.files.url("disk.qcow2").replace("://", "://***@"));
    let mut live = live.get().await;
    assert_eq!(worker["spec"], with(live["spec"].take(), json!({ "image": { "url": url }, "description": "***" })));
    assert_eq!(worker["status"]["provisioning"]["state"], "provisioned");
    for field in ["hardware", "conditions", "goodCredentials", "operationHistory"] {
        assert_eq!(worker["status"][field], live["status"][field]);
    }
    let address = format!("redfish://***@{}:1/redfish/v1/Systems/1", world.loopback.ip());
    assert_eq!(archive.object("baremetalhosts", "login")["spec"]["bmc"]["address"], address);
    let message = "cannot fetch https://***@files.example/file?***: 403";
    assert_eq!(archive.object("baremetalhosts", "planted")["status"]["errorMessage"], message);
    assert_eq!(archive.object("hostfirmwaresettings", "planted")["spec"]["settings"]["Cores"], 4);
    assert!(archive.object("machines", "inline")["status"].to_string().contains(INLINE_FAULT));
    assert!(archive.object("configmaps", "worker-baseline")["data"].to_string().contains(&mac(&bmc)));
    assert_eq!([archive.names("nodes"), archive.names("machinesets")], [["linked"], ["set"]]);
    assert_eq!(archive.object("deployments", "rackwright")["metadata"]["namespace"], "rackwright-system");
    assert!(archive.files["leases.json"].to_string().contains(r#""holderIdentity":"controller""#));
    let proxy = &archive.object("pods", "controller")["spec"]["containers"][0]["env"][0];
    assert_eq!(proxy["value"], "http://***@proxy.example:3128");
    assert!(text(&archive.object("events", "echo")["message"]).starts_with("refused *** for *** at http"));
    assert!(archive.names("events").iter().any(|name| name.starts_with("CleaningStarted")));

    // With no kubelet, the controller's log can only be handed to the redaction directly.
    let objects: Value = serde_json::from_str(&cluster).unwrap();
    let redactor = Redactor::knowing(&items(&objects["items"]).iter().collect::<Vec<_>>());
    let (log, clean) = (world.log(), redactor.log(&format!("{}{echoes}", world.log())));
    assert_eq!(canaries.places(clean.as_str(), true), [""; 0], "leaked from the log");
    let story: Vec<_> =
        log.lines().filter(|line| line.contains("changed state") || line.contains("image cached")).collect();
    assert!(story.len() > 3, "{log}");
    for line in story {
        assert!(clean.as_str().contains(line), "{line}\n{}", clean.as_str());
    }
}

#[tokio::test]
async fn what_is_missing_or_forbidden_is_noted_and_a_failure_leaves_no_file() {
    let world = World::stopped().await;
    let other = format!("{}-other", world.namespace);
    world.add_namespace(&other).await;
    world.create("here", json!({ "online": false })).await;
    world.host_in(&other, "there").create(json!({ "spec": { "online": false } })).await;
    let folder = world.dir.path().join("out");
    fs::create_dir(&folder).unwrap();
    let files = || fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect::<Vec<_>>();

    let nowhere = world.dir.path().join("nowhere.kubeconfig");
    let config = json!({
        "contexts": [{ "name": "down", "context": { "cluster": "down", "user": "nobody" } }],
        "clusters": [{ "name": "down", "cluster": { "server": format!("http://{}", world.free_address()) } }],
        "users": [{ "name": "nobody", "user": {} }],
    });
    fs::write(&nowhere, config.to_string()).unwrap();
    let flags = ["gather", "--file=out/a.tar.gz", "--context=down", "--kubeconfig", nowhere.to_str().unwrap()];
    let ran = run(&world, &flags).await;
    assert!(ran.code == 1 && ran.stderr.contains("cannot reach the cluster") && files().is_empty(), "{ran:?}");
    let ran = run(&world, &["gather", "--file=absent/a.tar.gz"]).await;
    assert!(ran.code == 1 && ran.stderr.contains("cannot write absent/a.tar.gz: No such file"), "{ran:?}");

    let ran = Ran::from(command(&world, &["gather", "-A"]).current_dir(&folder).output().await.unwrap());
    let [first]: [PathBuf; 1] = files().try_into().unwrap();
    let name = first.file_name().unwrap().to_str().unwrap();
    assert!(name.starts_with("rackwright-gather-20") && name.ends_with("Z.tar.gz"), "{name}");
    assert!(ran.stdout.starts_with(&format!("Wrote {name} (")), "{ran:?}");
    assert!(ran.stdout.contains("Hosts: 2, from every namespace") && ran.stdout.contains("  machinesets "), "{ran:?}");
    let archive = Archive::open(&first);
    assert_eq!(archive.names("baremetalhosts").len(), 2);
    assert_eq!(archive.why_unread("machines"), "the cluster does not have this kind");

    let before = fs::read(&first).unwrap();
    let ran = run(&world, &["gather", "--file", first.to_str().unwrap()]).await;
    assert!(ran.code == 1 && ran.stderr.contains("exists already"), "{ran:?}");
    assert!(fs::read(&first).unwrap() == before && files().len() == 1);

    // The controller's account may list hosts, but neither events nor pods.
    let account = world.cluster().dir.join("controller.kubeconfig");
    let ran = run_unread(&world, &["gather", "--file=out/b.tar.gz", "--kubeconfig", account.to_str().unwrap()]).await;
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    let archive = Archive::open(&folder.join("b.tar.gz"));
    assert_eq!(archive.names("baremetalhosts"), ["here"]);
    for what in ["pods".to_owned(), format!("events in {}", world.namespace), "customresourcedefinitions".to_owned()] {
        assert!(archive.why_unread(&what).contains("forbidden"), "{what}: {}", archive.files["contents.json"]);
    }
}
