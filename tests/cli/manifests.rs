//! `rackwright manifests` against kustomize, which also generates the renderings in the binary.

use std::{env, fs, path::Path, process::Command};

use serde_json::{Value, json};

use crate::support::{Ran, run, run_unread};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const UPDATE: &str = "UPDATE_MANIFESTS=1 cargo test --test cli renderings";
const NETWORK: &str = "--overlay provisioning-network";

/// Edits a copy of `config/` as docs/install.md tells a user to. `site` gives the value for each key of `site.yaml`.
fn kustomize(overlay: &str, machine_api: bool, site: impl Fn(&str) -> String) -> String {
    let dir = tempfile::tempdir().unwrap();
    assert!(Command::new("cp").args(["-r", &format!("{ROOT}/config")]).arg(dir.path()).status().unwrap().success());
    let config = dir.path().join("config");
    let mut folder = overlay.to_owned();
    if overlay != "default" {
        folder = format!("overlays/{overlay}");
        let path = config.join(&folder).join("site.yaml");
        let mut object: Value = serde_saphyr::from_str(&fs::read_to_string(&path).unwrap()).unwrap();
        for (key, value) in object["data"].as_object_mut().unwrap() {
            *value = Value::String(site(key));
        }
        fs::write(path, object.to_string()).unwrap();
    }
    if machine_api {
        let path = config.join("machine-api/kustomization.yaml");
        let edited = fs::read_to_string(&path).unwrap().replace("- ../default", &format!("- ../{folder}"));
        fs::write(path, edited).unwrap();
        folder = "machine-api".to_owned();
    }
    let mut kubectl = Command::new(format!("{ROOT}/target/tools/bin/kubectl"));
    let ran = Ran::from(kubectl.arg("kustomize").arg(config.join(folder)).output().expect("run hack/tools kubernetes"));
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
    ran.stdout
}

fn manifests(flags: &str) -> Ran {
    run(&["manifests"].into_iter().chain(flags.split(' ').filter(|word| !word.is_empty())).collect::<Vec<_>>())
}

fn objects(yaml: &str) -> Vec<Value> {
    serde_saphyr::from_str_multiple(yaml).unwrap()
}

fn printed(flags: &str) -> Vec<Value> {
    let ran = manifests(flags);
    assert_eq!(ran.code, 0, "{flags}: {}", ran.stderr);
    objects(&ran.stdout)
}

/// Each container's value of a field, or of the variable with that name.
fn settings(objects: &[Value], name: &str) -> Value {
    let deployment = objects.iter().find(|object| object["kind"] == "Deployment").unwrap();
    let containers = deployment["spec"]["template"]["spec"]["containers"].as_array().unwrap();
    let setting = |container: &Value| {
        let variable = container["env"].as_array().unwrap().iter().find(|variable| variable["name"] == name);
        variable.map(|variable| &variable["value"]).or(container.get(name)).cloned()
    };
    containers.iter().filter_map(setting).collect()
}

#[test]
fn the_renderings_are_current() {
    for overlay in ["default", "kubernetes", "openshift", "provisioning-network"] {
        for machine_api in [false, true].into_iter().filter(|machine_api| !machine_api || overlay != "openshift") {
            let ending = if machine_api { "-machine-api" } else { "" };
            let path = format!("{ROOT}/src/cli/manifests/rendered/{overlay}{ending}.yaml");
            let yaml = kustomize(overlay, machine_api, |key| format!("__{key}__"));
            let generated = format!("# Generated from config/ by: {UPDATE}\n{yaml}");
            if env::var_os("UPDATE_MANIFESTS").is_some() {
                fs::write(&path, &generated).unwrap();
            }
            assert!(fs::read_to_string(path).unwrap() == generated, "run: {UPDATE}");
        }
    }
}

#[test]
fn it_prints_what_kustomize_makes_of_the_same_values() {
    let network = "--address 192.0.2.9 --interface";
    for (overlay, flags, [address, interface, range]) in [
        ("default", String::new(), [""; 3]),
        ("default", "--machine-api".into(), [""; 3]),
        ("kubernetes", "--address Boot.Example".into(), ["boot.example", "", ""]),
        ("kubernetes", "--machine-api --address 2001:DB8:0::5".into(), ["[2001:db8::5]", "", ""]),
        ("openshift", "--address [2001:db8::5]".into(), ["[2001:db8::5]", "", ""]),
        ("provisioning-network", format!("{network} bond0.7"), ["192.0.2.9", "bond0.7", "proxy"]),
        (
            "provisioning-network",
            format!("--machine-api {network} eno2 --dhcp-range 192.0.2.10-192.0.2.99"),
            ["192.0.2.9", "eno2", "192.0.2.10,192.0.2.99"],
        ),
    ] {
        let site = |key: &str| match key {
            "address" => address.to_owned(),
            "interface" => interface.to_owned(),
            _ => range.to_owned(),
        };
        let expected = objects(&kustomize(overlay, flags.contains("--machine-api"), site));
        assert_eq!(printed(&format!("--crds omit --overlay {overlay} {flags}")), expected, "{overlay} {flags}");
    }
    let dual = printed("--overlay openshift --address 2001:db8::5");
    assert_eq!(settings(&dual, "RACKWRIGHT_ADVERTISE_URL"), json!(["https://[2001:db8::5]:30444"]));
}

#[test]
fn the_crds_come_first_except_on_openshift() {
    let in_folder = |folder: &str| -> Vec<Value> {
        let paths = fs::read_dir(Path::new(ROOT).join(folder)).unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.is_file()).flat_map(|path| objects(&fs::read_to_string(path).unwrap())).collect()
    };
    let (hosts, machines) = (in_folder("crds"), in_folder("crds/machine-api"));
    let both = [hosts.clone(), machines].concat();
    let none = Vec::new();
    for (flags, crds, has_deployment) in [
        ("", &hosts, true),
        ("--machine-api", &both, true),
        ("--crds omit", &none, true),
        ("--crds only --machine-api --overlay kubernetes", &both, false),
        ("--overlay openshift --address 192.0.2.9", &none, true),
        ("--overlay openshift --address 192.0.2.9 --crds include", &hosts, true),
    ] {
        let all = printed(flags);
        let (first, rest) = all.split_at(crds.len());
        assert!(crds.iter().all(|crd| first.contains(crd)), "{flags}");
        assert!(rest.iter().all(|object| object["kind"] != "CustomResourceDefinition"), "{flags}");
        assert_eq!(rest.iter().any(|object| object["kind"] == "Deployment"), has_deployment, "{flags}");
    }
}

#[test]
fn values_stay_text_and_a_missing_image_is_remarked_on() {
    let pinned = format!("registry.example:5000/rackwright:1@sha256:{}", "a".repeat(64));
    for (image, interface) in [("null", "on"), ("1e3", "007"), ("__interface__", "__address__"), (&*pinned, "eth0")] {
        let ran = manifests(&format!("{NETWORK} --address 192.0.2.9 --image {image} --interface {interface}"));
        assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
        assert!(ran.stdout.contains(&format!("value: \"{interface}\"\n")), "kubectl reads YAML 1.1");
        let all = objects(&ran.stdout);
        assert_eq!(settings(&all, "image"), json!([image, image]));
        assert_eq!(settings(&all, "INTERFACE"), json!([interface]));
    }
    assert!(manifests("").stderr.contains("--image"));
    assert_eq!(run_unread(&["manifests"]), Ran { code: 0, stdout: String::new(), stderr: String::new() });
}

#[test]
fn a_missing_or_bad_value_prints_nothing_and_is_not_echoed() {
    let refused = |flags: &str, cause: &str| {
        let ran = manifests(flags);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{flags}");
        assert!(ran.stderr.contains(cause) && !ran.stderr.contains("calvin"), "{flags}: {}", ran.stderr);
    };
    for overlay in ["kubernetes", "openshift", "provisioning-network"] {
        refused(&format!("--overlay {overlay}"), "needs --address");
    }
    refused("--address 192.0.2.9", "needs an --overlay");
    refused("--overlay kubernetes --address 192.0.2.9 --interface eth0", "need --overlay provisioning-network");
    refused("--overlay openshift --address 192.0.2.9 --machine-api", "OpenShift's own controllers");
    refused(&format!("{NETWORK} --address 192.0.2.9"), "needs --interface");
    refused(&format!("{NETWORK} --address boot.example --interface eth0"), "must be an IPv4 address");

    let urls = ["https://root:calvin@a.example", "a.example:8444", "192.0.2.9/24"];
    for address in urls.into_iter().chain(["", "0.0.0.0", "10.1", "192.0.2.256", "a..example", "a,b", "$(POD_IP)"]) {
        refused(&format!("--overlay kubernetes --address={address}"), "--address must be one machine's");
    }
    for image in ["", "docker://a/b", "root:calvin@a.example/b", "a\"\nb", "a@sha256:12"] {
        refused(&format!("--image={image}"), "--image must be");
    }
    let network = format!("{NETWORK} --address 192.0.2.9 --interface");
    for interface in ["", "eth*", "a|b", "eth0\ndhcp-script=x", "a123456789abcdef"] {
        refused(&format!("{network}={interface}"), "--interface must be");
    }
    for range in ["192.0.2.0/24", "192.0.2.99,192.0.2.10", "192.0.2.10,192.0.2.99,1h"] {
        refused(&format!("{network} eth0 --dhcp-range {range}"), "--dhcp-range must be");
    }
    refused(&format!("{network} eth0 --dhcp-range 192.0.2.9,192.0.2.99"), "includes --address");
}
