//! Manifests that would do harm by leaving something out. `apply` removes each field that an earlier `apply` set and the
//! new manifest lacks, which is how a second `import` could erase a server.

use kube::{ResourceExt, api::DynamicObject};
use serde_json::Value;

use super::{
    field::Field,
    node::Node,
    report::{Code, Problem},
};
use crate::{
    api::{HostSpec, names},
    lifecycle::Host,
};

const HOLDS: [&str; 2] = [names::PAUSED, names::DETACHED];

/// What an `apply` has set on a stored host, by the client or on the server.
pub struct Applied {
    /// Of the spec.
    fields: Vec<String>,
    /// Only those that the controller reads.
    annotations: Vec<String>,
    /// Those of the fields that keep a system on its server.
    anchors: Vec<&'static str>,
    /// It has a system that its spec no longer asks for.
    is_unanchored: bool,
}

fn anchors(spec: &HostSpec) -> Vec<&'static str> {
    let fields = [
        ("image", spec.wanted_image().is_some()),
        ("customDeploy", spec.wanted_custom_deploy().is_some()),
        ("externallyProvisioned", spec.externally_provisioned),
    ];
    fields.into_iter().filter(|(_, is_set)| *is_set).map(|(field, _)| field).collect()
}

impl Applied {
    pub fn of(host: &Host, object: &DynamicObject) -> Self {
        let by_client = object.annotations().get(names::LAST_APPLIED).and_then(|text| serde_json::from_str(text).ok());
        let by_client: Value = by_client.unwrap_or_default();
        let is_applied = |path: &[&str]| {
            let has = |top: &Value, prefix: &str| {
                path.iter().try_fold(top, |at, key| at.get(format!("{prefix}{key}"))).is_some()
            };
            let applies = object.managed_fields().iter().filter(|entry| entry.operation.as_deref() == Some("Apply"));
            has(&by_client, "") || applies.filter_map(|entry| entry.fields_v1.as_ref()).any(|owned| has(&owned.0, "f:"))
        };
        let fields = object.data["spec"].as_object().into_iter().flat_map(|spec| spec.keys());
        let annotations =
            host.annotations.keys().filter(|name| is_applied(&["metadata", "annotations", name.as_str()]));
        let set = anchors(&host.spec);
        Self {
            fields: fields.filter(|field| is_applied(&["spec", field.as_str()])).cloned().collect(),
            annotations: annotations.cloned().collect(),
            is_unanchored: set.is_empty() && host.record.os.is_some(),
            anchors: set.into_iter().filter(|field| is_applied(&["spec", *field])).collect(),
        }
    }

    /// `written` is what the controller would read in `manifest`.
    pub fn removed_by(&self, written: &Host, manifest: &Node) -> Vec<Problem> {
        let spec = Field::of("spec");
        let fields = self.fields.iter().map(|field| spec.key(field)).filter(|field| manifest.at(field).is_none());
        let annotations = self.annotations.iter().filter(|name| !written.annotations.contains_key(name.as_str()));
        let mut removed: Vec<Field> = fields.chain(annotations.map(|name| Field::annotation(name))).collect();
        let problem = |field: &Field, code: Code, outcome: &str| Problem {
            line: manifest.line_of(field),
            code,
            message: format!(
                "has no {field}, which an earlier apply gave the host in the cluster; applying this removes it{outcome}. \
                 Add it, unless that is what you mean"
            ),
        };
        let mut problems = Vec::new();
        if let Some(field) = self.last_support(written) {
            problems.push(problem(&field, Code::Deprovisions, ", which stops the server and erases its disks"));
            removed.retain(|other| *other != field);
        }
        problems.extend(removed.iter().map(|field| problem(field, Code::Warning, "")));
        problems
    }

    /// What the manifest lacks, and the system cannot do without.
    fn last_support(&self, written: &Host) -> Option<Field> {
        let kept = anchors(&written.spec);
        let is_halved = matches!(
            (self.anchors.as_slice(), kept.as_slice()),
            (["image", "customDeploy"], ["image" | "customDeploy"])
        );
        // Otherwise a manifest that has any of its own says on purpose what the server is to run.
        if !kept.is_empty() && !is_halved {
            return None;
        }
        if let Some(field) = self.anchors.iter().copied().find(|field| !kept.contains(field)) {
            return Some(Field::of("spec").key(field));
        }
        let is_let_go = self.is_unanchored && HOLDS.iter().all(|hold| !written.annotations.contains_key(*hold));
        let hold = self.annotations.iter().find(|name| is_let_go && HOLDS.contains(&name.as_str()))?;
        Some(Field::annotation(hold))
    }
}
