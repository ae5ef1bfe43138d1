use serde_json::json;

use super::{
    Keyring, Reference, Wish,
    keyring::Login,
    manifest::{self, Next},
    spell_digest,
};
use crate::{boot::images::location::Location, fuzz};

#[test]
fn references() {
    let pinned = format!("registry.test:5000/os/disk:1@sha256:{}", "ab".repeat(32));
    fuzz::text(&["docker.io/disk", "[::1]/os/disk-1:v1.2", &pinned], |input| {
        let reference = Reference::parse(input).ok()?;
        assert!(!reference.repository.path.contains("/."), "it could leave /v2/");
        assert_eq!(Reference::parse(&format!("{}{}", reference.repository, reference.version)), Ok(reference));
        Some(())
    });
}

#[test]
fn manifests() {
    let entry = |digits: &str, architecture: &str| {
        let annotations = json!({ "disktype": "qemu", "org.opencontainers.image.title": "disk.qcow2.zst" });
        let (digest, platform) = (format!("sha256:{}", digits.repeat(32)), json!({ "architecture": architecture }));
        json!({ "digest": digest, "size": 7, "platform": platform, "annotations": annotations })
    };
    let entries = json!([entry("ab", "arm64"), entry("cd", "amd64")]);
    fuzz::json(&[json!({ "manifests": entries }), json!({ "layers": entries })], |input| {
        let (input, wish) = (input.to_string(), Wish { architecture: "x86_64".into(), format: None });
        let digest = match fuzz::accepted(manifest::follow(input.as_bytes(), &wish))? {
            Next::Manifest(digest) => digest,
            Next::Disk(layer) => layer.digest,
        };
        assert!(input.to_lowercase().contains(&spell_digest(&digest)));
        Some(())
    });
}

#[test]
fn keyrings() {
    let auths =
        json!({ "https://a.test/v1/": { "auth": "bWU6cHc=" }, "*.test": { "username": "me", "password": "calvin" } });
    let repository = Location::parse("a.test/os").unwrap();
    fuzz::bytes(&[json!({ "auths": auths }).to_string()], |input| {
        let keyring = Keyring::parse(input).inspect_err(|error| assert!(!error.contains("calvin"))).ok()?;
        let Login::Basic(header) = keyring.login(&repository) else { return None };
        assert!(header.is_sensitive());
        Some(())
    });
}
