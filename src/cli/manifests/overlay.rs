//! The folders of `config/`, as kustomize renders them with a blank for each value of their `site.yaml`.

use serde_json::Value;

pub const IMAGE: &str = concat!("localhost/rackwright:", env!("CARGO_PKG_VERSION"));
pub const ADDRESS: &str = "__address__";
pub const INTERFACE: &str = "__interface__";
pub const DHCP_RANGE: &str = "__dhcpRange__";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Overlay {
    /// Power and live ISOs, with no agent
    Default,
    /// Disk images too, served on a port of every node
    Kubernetes,
    /// The same, with the cluster's trusted CAs and its own CRDs
    Openshift,
    /// Network boot too, with dnsmasq on one node
    ProvisioningNetwork,
}

impl Overlay {
    /// `None` if the two do not go together.
    pub fn rendering(self, machine_api: bool) -> Option<&'static str> {
        Some(match (self, machine_api) {
            (Self::Default, false) => include_str!("rendered/default.yaml"),
            (Self::Default, true) => include_str!("rendered/default-machine-api.yaml"),
            (Self::Kubernetes, false) => include_str!("rendered/kubernetes.yaml"),
            (Self::Kubernetes, true) => include_str!("rendered/kubernetes-machine-api.yaml"),
            (Self::Openshift, false) => include_str!("rendered/openshift.yaml"),
            (Self::Openshift, true) => return None,
            (Self::ProvisioningNetwork, false) => include_str!("rendered/provisioning-network.yaml"),
            (Self::ProvisioningNetwork, true) => include_str!("rendered/provisioning-network-machine-api.yaml"),
        })
    }
}

/// `values` pairs each blank with what replaces it. The rendering's first line, which says how it was made, is left out.
pub fn fill(rendering: &str, values: &[(&str, String)]) -> String {
    rendering.lines().skip(1).map(|line| filled(line, values).unwrap_or_else(|| line.to_owned()) + "\n").collect()
}

/// A blank is in the bare value of a `key: value` line. The result is quoted, or an interface `on` would be a boolean.
fn filled(line: &str, values: &[(&str, String)]) -> Option<String> {
    let (key, bare) = line.split_once(": ")?;
    let (blank, value) = values.iter().find(|(blank, _)| bare.contains(*blank))?;
    Some(format!("{key}: {}", Value::String(bare.replace(*blank, value))))
}
