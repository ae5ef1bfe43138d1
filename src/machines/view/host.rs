//! A BareMetalHost, as far as a consumer cares. Fields are read one by one, so that no oddity hides a host.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use serde_json::Value;

use super::{CLOCK_SKEW, NodeView, name_of};
use crate::{
    api::{
        NodeAddress, ObjectRef, State, dns_name, ip_address,
        machine::{Address, AddressKind, names as machine_names},
        names,
    },
    identity::ObjectName,
};

#[derive(Clone, Debug, Default)]
pub struct HostView {
    pub name: ObjectName,
    pub uid: String,
    pub version: String,
    pub labels: BTreeMap<String, String>,
    pub deleted: bool,
    /// Without the one that old consumers set, if that is there.
    pub finalizers_to_keep: Option<Vec<String>>,
    pub paused: bool,
    pub detached: bool,
    pub marked_unhealthy: bool,
    pub held_off: bool,
    pub consumer: Option<ObjectRef>,
    pub externally_provisioned: bool,
    /// `image` or `customDeploy`.
    pub has_image: bool,
    pub has_user_data: bool,
    pub online: bool,
    pub disable_power_off: bool,
    pub state: State,
    pub error_type: String,
    pub error: String,
    pub powered_on: bool,
    /// When we began to install what it runs.
    pub installed: Option<Timestamp>,
    pub addresses: Vec<Address>,
    pub address_error: Option<String>,
}

impl From<DynamicObject> for HostView {
    fn from(host: DynamicObject) -> Self {
        let field = |path: &str| host.data.pointer(path).unwrap_or(&Value::Null);
        let text = |path: &str| field(path).as_str().unwrap_or_default().to_owned();
        let is_set = |path: &str| !text(path).is_empty();
        let annotated = |name: &str| host.annotations().contains_key(name);
        let others = host.finalizers().iter().filter(|name| *name != machine_names::FINALIZER);
        let declared = host.annotations().get(names::NODE_ADDRESS).map(|text| text.parse::<NodeAddress>()).transpose();
        let consumer = Some(field("/spec/consumerRef")).filter(|consumer| !consumer.is_null());
        Self {
            name: name_of(&host),
            uid: host.uid().unwrap_or_default(),
            version: host.resource_version().unwrap_or_default(),
            labels: host.labels().clone(),
            deleted: host.metadata.deletion_timestamp.is_some(),
            finalizers_to_keep: Some(others.cloned().collect::<Vec<_>>())
                .filter(|kept| kept.len() < host.finalizers().len()),
            paused: annotated(names::PAUSED),
            detached: annotated(names::DETACHED),
            marked_unhealthy: machine_names::UNHEALTHY_HOST.into_iter().any(annotated),
            held_off: annotated(machine_names::HOLD_OFF),
            consumer: consumer.map(|consumer| ObjectRef::deserialize(consumer).unwrap_or_default()),
            externally_provisioned: *field("/spec/externallyProvisioned") == true,
            has_image: is_set("/spec/image/url") || is_set("/spec/customDeploy/method"),
            has_user_data: is_set("/spec/userData/name"),
            online: *field("/spec/online") == true,
            disable_power_off: *field("/spec/disablePowerOff") == true,
            state: State::deserialize(field("/status/provisioning/state")).unwrap_or_default(),
            error_type: text("/status/errorType"),
            error: text("/status/errorMessage"),
            powered_on: *field("/status/poweredOn") != false,
            installed: text("/status/operationHistory/provision/start").parse().ok(),
            address_error: declared.as_ref().err().map(ToString::to_string),
            addresses: addresses(declared.ok().flatten().unwrap_or_default(), field("/status/hardware")),
        }
    }
}

impl HostView {
    /// Whether a Node cannot be of the system that we installed: it is older, and has not become ready since.
    pub fn has_replaced(&self, node: &NodeView) -> bool {
        let last_sign = node.ready_since.unwrap_or_default().max(node.created);
        !self.is_foreign() && self.installed.is_some_and(|installed| installed.duration_since(last_sign) > CLOCK_SKEW)
    }

    /// Whether it runs a system that we did not install, and must not replace.
    pub fn is_foreign(&self) -> bool {
        self.externally_provisioned || matches!(self.state, State::ExternallyProvisioned | State::Unmanaged)
    }
}

fn addresses(NodeAddress { mut ips, mut names }: NodeAddress, hardware: &Value) -> Vec<Address> {
    let nics = hardware["nics"].as_array().into_iter().flatten();
    ips.extend(nics.filter_map(|nic| ip_address(nic["ip"].as_str()?)));
    names.extend(hardware["hostname"].as_str().and_then(dns_name));
    let of_ips = ips.into_iter().map(|ip| (AddressKind::InternalIp, ip.to_string()));
    let of_names =
        names.into_iter().flat_map(|name| [(AddressKind::Hostname, name.clone()), (AddressKind::InternalDns, name)]);
    let mut addresses = Vec::new();
    for (kind, address) in of_ips.chain(of_names) {
        addresses.extend(Some(Address { kind, address }).filter(|address| !addresses.contains(address)));
    }
    addresses
}
