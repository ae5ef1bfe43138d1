//! `config/overlays` and `rackwright manifests`, as the API server and the programs in their containers take them.

use std::{collections::BTreeMap, fs, path::Path, process::Command};

use rackwright::lab;

use crate::support::*;

const BINARY: &str = env!("CARGO_BIN_EXE_rackwright");
const NETWORK: &str = "provisioning-network";
const TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Returns all that it printed.
fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}: {said}");
    said
}

/// In the controller's namespace, with `input` as the file of `-f`.
fn kubectl(world: &World, arguments: &str, input: Option<&str>) -> Result<String, String> {
    let file = world.dir.path().join("input.yaml");
    let mut words: Vec<&str> = ["-n", "rackwright-system"].into_iter().chain(arguments.split(' ')).collect();
    if let Some(input) = input {
        fs::write(&file, input).unwrap();
        words.extend(["-f", file.to_str().unwrap()]);
    }
    let (succeeded, said) = world.cluster().kubectl("admin", &words);
    if succeeded { Ok(said) } else { Err(said) }
}

fn manifests(flags: &str) -> String {
    succeeds(Command::new(BINARY).args(["manifests", "--image", "rackwright:test"]).args(flags.split(' ')).env_clear())
}

fn object(yaml: &str, kind: &str) -> Value {
    let objects: Vec<Value> = serde_saphyr::from_str_multiple(yaml).unwrap();
    objects.into_iter().find(|object| object["kind"] == kind).unwrap()
}

fn pod_spec(yaml: &str) -> Value {
    object(yaml, "Deployment")["spec"]["template"]["spec"].clone()
}

/// Pod Security only warns about a Deployment. It is its pods that are refused.
fn admit(world: &World, yaml: &str) -> Result<Value, String> {
    let pod = json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "trial" }, "spec": pod_spec(yaml) });
    let admitted = kubectl(world, "create --dry-run=server -o json", Some(&pod.to_string()))?;
    Ok(serde_json::from_str(&admitted).unwrap())
}

fn entry<'a>(list: &'a Value, field: &str, value: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry[field] == value);
    found.unwrap_or_else(|| panic!("no {value} in {list}"))
}

/// Without those that the kubelet fills in.
fn variables(container: &Value) -> BTreeMap<String, String> {
    let pair = |variable: &Value| Some((variable["name"].as_str()?.to_owned(), variable["value"].as_str()?.to_owned()));
    container["env"].as_array().unwrap().iter().filter_map(pair).collect()
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|word| word.as_str().unwrap()).collect()
}

#[tokio::test]
async fn each_overlay_is_applied_and_its_pod_admitted_at_the_level_that_it_claims() {
    let mut world = World::stopped().await;
    world.spoiled = true;
    for overlay in ["kubernetes", "openshift", NETWORK] {
        kubectl(&world, &format!("apply --dry-run=server -k config/overlays/{overlay}"), None).unwrap();
    }
    // The CRDs fit into the annotation that a client-side apply keeps.
    kubectl(&world, "apply", Some(&manifests("--machine-api"))).unwrap();

    let apply = |yaml: &str| kubectl(&world, "apply --server-side --warnings-as-errors", Some(yaml)).unwrap();
    let network = manifests(&format!("--overlay {NETWORK} --address 192.0.2.9 --interface eno2"));
    for overlay in ["kubernetes", "openshift"] {
        let yaml = manifests(&format!("--overlay {overlay} --address 192.0.2.9"));
        apply(&yaml);
        let pod = admit(&world, &yaml).unwrap();
        assert!(!pod.to_string().contains("runAsUser"), "OpenShift refuses a fixed UID");
        let service = kubectl(&world, "get service rackwright -o jsonpath={.spec.type}:{..nodePort}", None).unwrap();
        assert_eq!(service, "NodePort:30444");
        assert_eq!(variables(&pod["spec"]["containers"][0])["RACKWRIGHT_ADVERTISE_URL"], "https://192.0.2.9:30444");
        let refusal = admit(&world, &network).unwrap_err();
        assert!(
            refusal.contains(r#"violates PodSecurity "restricted"#) && refusal.contains("hostNetwork"),
            "{refusal}"
        );
    }

    // Admission may see the namespace's new label a moment late, and warn about the Deployment.
    kubectl(&world, "apply --server-side", Some(&network)).unwrap();
    eventually("a pod admitted", async || admit(&world, &network).is_ok()).await;
    let pod = admit(&world, &network).unwrap();
    let token_volume = |name: &str| {
        let mount = entry(&entry(&pod["spec"]["containers"], "name", name)["volumeMounts"], "mountPath", TOKEN);
        entry(&pod["spec"]["volumes"], "name", mount["name"].as_str().unwrap()).clone()
    };
    assert!(token_volume("rackwright")["projected"].is_object());
    assert!(token_volume("dnsmasq")["emptyDir"].is_object());
}

#[tokio::test]
async fn the_controller_takes_each_overlay_s_flags_and_its_cache_fits_the_volume() {
    let world = World::stopped().await;
    let help = succeeds(Command::new(BINARY).args(["run", "--help"]));
    let (ramdisk, empty) = (world.dir.path().join("ramdisk"), tempfile::tempdir().unwrap());
    lab::stand_in_ramdisk(&ramdisk).unwrap();
    for overlay in ["kubernetes --machine-api", "openshift", "provisioning-network --interface lo"] {
        let pod = pod_spec(&manifests(&format!("--address {} --overlay {overlay}", world.loopback.ip())));
        let container = &pod["containers"][0];
        let mut variables = variables(container);
        for name in variables.keys() {
            assert!(help.contains(&format!("{name}=")), "nothing reads {name}");
        }

        let mount = entry(&container["volumeMounts"], "mountPath", &variables["RACKWRIGHT_IMAGE_CACHE"]);
        let volume = entry(&pod["volumes"], "name", mount["name"].as_str().unwrap());
        let [cache, room] =
            [&*variables["RACKWRIGHT_IMAGE_CACHE_SIZE"], volume["emptyDir"]["sizeLimit"].as_str().unwrap()]
                .map(|size| size.strip_suffix("Gi").unwrap().parse::<u32>().unwrap());
        assert!(cache < room && room <= cache * 5 / 4, "{cache} GiB in {room}");

        variables.insert("RACKWRIGHT_RAMDISK".into(), ramdisk.display().to_string());
        if let Some(bundle) = variables.get_mut("RACKWRIGHT_IMAGE_CA_BUNDLE") {
            entry(&container["volumeMounts"], "mountPath", bundle);
            // As it is until OpenShift has filled the ConfigMap.
            *bundle = empty.path().display().to_string();
        }
        // A dry run, because the pod's ports are not this test's to take.
        let mut command = Command::new(BINARY);
        command.args(words(&container["args"])).arg("--dry-run").env_clear().envs(variables);
        let said = succeeds(command.env("KUBECONFIG", world.cluster().dir.join("controller.kubeconfig")));
        assert!(said.contains("This was a dry run"), "{said}");
    }
}

#[test]
fn dnsmasq_accepts_the_files_of_netboot_with_the_site_s_values() {
    for (range, expected) in [
        ("proxy", "dhcp-range=198.51.100.9,proxy\n"),
        ("198.51.100.10,198.51.100.99", "dhcp-range=198.51.100.10,198.51.100.99,1h\n"),
    ] {
        let yaml =
            manifests(&format!("--overlay {NETWORK} --address 198.51.100.9 --interface eno2 --dhcp-range {range}"));
        let (files, state) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        for (name, content) in object(&yaml, "ConfigMap")["data"].as_object().unwrap() {
            fs::write(files.path().join(name), content.as_str().unwrap()).unwrap();
        }
        let pod = pod_spec(&yaml);
        let container = entry(&pod["containers"], "name", "dnsmasq");
        let start = words(&container["command"]);
        let mount = entry(&container["volumeMounts"], "name", "netboot")["mountPath"].as_str().unwrap();
        let script = files.path().join(Path::new(start[1]).strip_prefix(mount).unwrap());
        let path = format!("{}:/usr/bin:/bin", server_program("dnsmasq").parent().unwrap().display());

        let mut command = Command::new(start[0]);
        command.arg(script).arg("--test").current_dir(state.path()).env_clear().envs(variables(container));
        assert!(succeeds(command.env("PATH", path)).contains("syntax check OK"));
        let written = |name: &str| fs::read_to_string(state.path().join(name)).unwrap();
        let (configuration, script) = (written("dnsmasq.conf"), written("tftp/boot.ipxe"));
        assert!(configuration.contains(expected) && configuration.contains("interface=eno2\n"), "{configuration}");
        assert_eq!(configuration.contains("dhcp-authoritative"), range != "proxy");
        let listener = &variables(&pod["containers"][0])["RACKWRIGHT_HTTP_LISTEN"];
        assert!(script.contains(&format!("set rackwright http://{listener}\n")), "{script}");
        for example in ["eth1", "192.0.2.", "/srv/tftp"] {
            assert!(!configuration.contains(example) && !script.contains(example), "{example}");
        }
    }
}
