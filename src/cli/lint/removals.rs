//! Manifests that would take a running system away by leaving something out. `apply` removes each field that an earlier
//! `apply` set and the new manifest lacks, which is how a second `import` could erase a server.

use kube::{ResourceExt, api::DynamicObject};
use serde_json::Value;

use super::report::{Code, Problem};
use crate::api::HostSpec;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The fields of a spec that are set and that keep a system on its server.
pub struct Anchors(Vec<&'static str>);

impl Anchors {
    pub fn of(spec: &HostSpec) -> Self {
        let fields = [
            ("image", spec.wanted_image().is_some()),
            ("customDeploy", spec.wanted_custom_deploy().is_some()),
            ("externallyProvisioned", spec.externally_provisioned),
        ];
        Self(fields.into_iter().filter(|(_, is_set)| *is_set).map(|(field, _)| field).collect())
    }

    /// Those of a stored host that an `apply` set, by the client or on the server.
    pub fn applied(spec: &HostSpec, object: &DynamicObject) -> Self {
        let by_client = object.annotations().get(LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok());
        let by_client: Value = by_client.unwrap_or_default();
        let on_server = |field: &str| {
            let applies = object.managed_fields().iter().filter(|entry| entry.operation.as_deref() == Some("Apply"));
            let mut owned = applies.filter_map(|entry| entry.fields_v1.as_ref());
            owned.any(|fields| fields.0["f:spec"].get(format!("f:{field}")).is_some())
        };
        let Self(mut fields) = Self::of(spec);
        fields.retain(|field| by_client["spec"].get(field).is_some() || on_server(field));
        Self(fields)
    }

    /// A manifest that has any of its own says on purpose what the server is to run.
    pub fn removed_by(&self, written: &Self, line: usize) -> Option<Problem> {
        let field = self.0.first().filter(|_| written.0.is_empty())?;
        let message = format!(
            "has no spec.{field}, which an earlier apply gave the host in the cluster; applying this removes it, \
             which stops the server and erases its disks. Add it, unless that is what you mean"
        );
        Some(Problem { line, code: Code::Deprovisions, message })
    }
}
