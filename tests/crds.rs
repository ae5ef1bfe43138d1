//! `crds/` is generated from the types.

use std::{env, fs, path::Path};

#[test]
fn the_crd_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("crds/baremetalhosts.metal3.io.yaml");
    let yaml = serde_saphyr::to_string(&rackwright::api::crd()).unwrap();
    let generated = format!("# Generated from src/api by: UPDATE_CRDS=1 cargo test --test crds\n{yaml}");
    if env::var_os("UPDATE_CRDS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == generated, "run: UPDATE_CRDS=1 cargo test --test crds");
}
