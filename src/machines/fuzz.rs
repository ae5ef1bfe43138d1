use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{kubeconfig, view::Request};
use crate::fuzz;

#[test]
fn kubeconfigs() {
    let user = json!({ "token": "calvin", "tokenFile": "", "client-key": "", "client-certificate": "", "exec": null });
    let sample = json!({
        "current-context": "a", "contexts": [{ "name": "a", "context": { "cluster": "a", "user": "a" } }],
        "clusters": [{ "name": "a", "cluster": { "server": "https://api.test:6443" } }],
        "users": [{ "name": "a", "user": user }],
    });
    fuzz::text(&[sample.to_string()], |input| {
        let config =
            kubeconfig::parse(input).inspect_err(|error| assert!(!error.to_string().contains("calvin"))).ok()?;
        let user = config.auth_info;
        assert!(user.exec.is_none() && user.auth_provider.is_none());
        assert_eq!([user.token_file, user.client_key, user.client_certificate], [None, None, None]);
        Some(())
    });
}

#[test]
fn certificate_requests() {
    // Ed25519 with a fixed key, so that the sample is the same in every run.
    let key = [&hex::decode("302e020100300506032b657004220420").unwrap()[..], &[7; 32]].concat();
    let key = rcgen::KeyPair::try_from(key.as_slice()).unwrap();
    let mut wanted = rcgen::CertificateParams::new(["node.test".to_owned(), "192.0.2.7".to_owned()]).unwrap();
    wanted.distinguished_name.push(rcgen::DnType::CommonName, "system:node:node.test");
    wanted.distinguished_name.push(rcgen::DnType::OrganizationName, "system:nodes");
    fuzz::bytes(&[wanted.serialize_request(&key).unwrap().der().to_vec()], |der| {
        let (label, body) = ("CERTIFICATE REQUEST", BASE64_STANDARD.encode(der));
        let pem = format!("-----BEGIN {label}-----\n{body}\n-----END {label}-----\n");
        let object = json!({
            "metadata": { "name": "a", "uid": "a", "resourceVersion": "1", "creationTimestamp": "2026-01-01T00:00:00Z" },
            "spec": { "signerName": "kubernetes.io/kubelet-serving", "request": BASE64_STANDARD.encode(pem) },
        });
        let found = Request::if_pending(serde_json::from_value(object).unwrap()).unwrap().certificate?;
        let mut names = found.common_names.iter().chain(&found.organizations).chain(&found.dns_names);
        assert!(names.all(|name| String::from_utf8_lossy(der).contains(name.as_str())));
        Some(())
    });
}
