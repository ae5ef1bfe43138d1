//! The manifest that `import` and `probe` print for a server. Creating the host stops nothing that runs there.

use std::collections::BTreeMap;

use clap::builder::BoolishValueParser;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use crate::{
    api::{BootMode, InspectionMode, RootDeviceHints},
    identity::{Mac, Protocol},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Have the agent inspect each server, which restarts it
    #[arg(long, env = "RACKWRIGHT_INSPECT_BY_AGENT", value_parser = BoolishValueParser::new())]
    pub inspect_by_agent: bool,
    /// Accept any TLS certificate from a BMC, and have the controller do so too
    #[arg(long, env = "RACKWRIGHT_DISABLE_CERTIFICATE_VERIFICATION", value_parser = BoolishValueParser::new())]
    pub disable_certificate_verification: bool,
}

/// Every field has been checked by the caller.
pub struct NewHost {
    pub name: String,
    /// `None` leaves it to `oc apply`.
    pub namespace: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub address: String,
    pub protocol: Protocol,
    pub verify_certificate: bool,
    pub boot_mac: Option<Mac>,
    pub boot_mode: Option<BootMode>,
    pub root_device: Option<RootDeviceHints>,
    pub login: Login,
    /// The user has asked for it, knowing that it restarts the server.
    pub inspect_by_agent: bool,
}

pub enum Login {
    /// Printed as the Secret `NAME-bmc`.
    Given { username: String, password: SecretString },
    /// The name of a Secret that is made some other way.
    InSecret(String),
}

impl NewHost {
    pub fn secret_name(host: &str) -> String {
        format!("{host}-bmc")
    }

    /// The Secret comes first, so that the host never shows it missing.
    pub fn objects(&self) -> Vec<Value> {
        match &self.login {
            Login::InSecret(secret) => vec![self.host(secret)],
            Login::Given { username, password } => {
                let name = Self::secret_name(&self.name);
                let secret = json!({
                    "apiVersion": "v1",
                    "kind": "Secret",
                    "metadata": { "name": name, "namespace": self.namespace },
                    "stringData": { "username": username, "password": password.expose_secret() },
                });
                vec![without_nulls(secret), self.host(&name)]
            }
        }
    }

    /// Each document starts with `---`, so the outputs of several runs can be joined.
    pub fn to_yaml(&self) -> String {
        let mut yaml = String::new();
        for object in self.objects() {
            yaml.push_str("---\n");
            write_fields(&mut yaml, &object, 0);
        }
        yaml
    }

    fn host(&self, secret: &str) -> Value {
        let inspection = match self.protocol {
            _ if self.inspect_by_agent => InspectionMode::Agent,
            Protocol::Ipmi => InspectionMode::Disabled,
            Protocol::Redfish { .. } => InspectionMode::Fast,
        };
        without_nulls(json!({
            "apiVersion": "metal3.io/v1alpha1",
            "kind": "BareMetalHost",
            "metadata": {
                "name": self.name,
                "namespace": self.namespace,
                "labels": Some(&self.labels).filter(|labels| !labels.is_empty()),
            },
            "spec": {
                "online": true,
                "inspectionMode": inspection,
                "bootMACAddress": self.boot_mac,
                "bootMode": self.boot_mode,
                "rootDeviceHints": self.root_device.as_ref().filter(|hints| **hints != RootDeviceHints::default()),
                "bmc": {
                    "address": self.address,
                    "credentialsName": secret,
                    "disableCertificateVerification": (!self.verify_certificate).then_some(true),
                },
            },
        }))
    }
}

fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    fields.into_iter().filter(|(_, field)| !field.is_null()).map(|(key, field)| (key, without_nulls(field))).collect()
}

/// Not a YAML library's writer, which leaves text bare where YAML 1.2 allows. kubectl reads 1.1, in which `no`, `0o17` and
/// `1_000` are not text, and others take a MAC of digits for a number in base 60.
fn write_fields(yaml: &mut String, object: &Value, depth: usize) {
    for (key, value) in object.as_object().into_iter().flatten() {
        // Only labels have keys that a user wrote, and nothing of ours is as deep but for fields of the spec.
        let is_ours = depth < 2 || (key.len() > 5 && key.bytes().all(|byte| byte.is_ascii_alphabetic()));
        yaml.push_str(&"  ".repeat(depth));
        yaml.push_str(&if is_ours { key.clone() } else { quoted(key) });
        match value {
            Value::Object(_) => {
                yaml.push_str(":\n");
                write_fields(yaml, value, depth + 1);
            }
            Value::String(text) => yaml.push_str(&format!(": {}\n", quoted(text))),
            other => yaml.push_str(&format!(": {other}\n")),
        }
    }
}

/// In ASCII alone, so that no terminal, editor or shell's redirection can alter it.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|c| match (c, u32::from(c)) {
        ('"' | '\\', _) => format!("\\{c}"),
        (' '..='~', _) => c.to_string(),
        (_, code @ ..=0xffff) => format!("\\u{code:04x}"),
        (_, code) => format!("\\U{code:08x}"),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn host(password: &str, label: &str) -> NewHost {
        NewHost {
            name: "007".into(),
            namespace: None,
            labels: [(label.to_owned(), "no".to_owned())].into(),
            address: "redfish://bmc.example".into(),
            protocol: Protocol::Redfish { tls: true },
            verify_certificate: true,
            boot_mac: "52:54:00:12:34:56".parse().ok(),
            boot_mode: None,
            root_device: None,
            login: Login::Given { username: "null".into(), password: password.into() },
            inspect_by_agent: false,
        }
    }

    #[test]
    fn the_agent_inspects_only_when_asked() {
        let mode = |host: NewHost| host.objects()[1]["spec"]["inspectionMode"].clone();
        assert_eq!(mode(host("p", "l")), "fast");
        assert_eq!(mode(NewHost { protocol: Protocol::Ipmi, ..host("p", "l") }), "disabled");
        assert_eq!(mode(NewHost { inspect_by_agent: true, ..host("p", "l") }), "agent");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), ..ProptestConfig::default() })]

        #[test]
        fn no_text_changes_the_structure(password in "(?s).{0,12}|[-\"'\\\\\n#:& ]{1,8}", label in "on|y|false|[a-z0-9./]{1,9}") {
            let host = host(&password, &label);
            let read: Vec<Value> = serde_saphyr::from_multiple(&host.to_yaml()).unwrap();
            prop_assert_eq!(read, host.objects());
        }
    }
}
