//! `crds/` is generated from the types.

use std::{env, fs, path::Path};

use rackwright::api::{companion_crds, crd, machine_crd, machine_set_crd};

#[test]
fn the_crds_are_current() {
    let hosts = [crd()].into_iter().chain(companion_crds()).map(|crd| ("crds", crd));
    for (folder, crd) in hosts.chain([machine_crd(), machine_set_crd()].map(|crd| ("crds/machine-api", crd))) {
        let name = crd["metadata"]["name"].as_str().unwrap();
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("{folder}/{name}.yaml"));
        let yaml = serde_saphyr::to_string(&crd).unwrap();
        let generated = format!("# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds\n{yaml}");
        if env::var_os("UPDATE_CRDS").is_some() {
            fs::write(&path, &generated).unwrap();
        }
        assert!(fs::read_to_string(path).unwrap() == generated, "run: UPDATE_CRDS=1 cargo test --test crds");
    }
}
