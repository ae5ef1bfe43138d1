//! Takes in one file after another, and keeps of each only what is needed to compare them.

use std::collections::HashMap;

use super::{
    check::{self, Kinds, Secret},
    duplicates::{self, WrittenHost},
    node::{Content, Node},
    read,
    removals::Applied,
    report::{Code, Finding, Place, Problem, Report},
};
use crate::identity::{ObjectName, claims::Profile};

pub struct Survey {
    kinds: Kinds,
    /// Of the objects that name none.
    namespace: String,
    /// The cluster's hosts.
    existing: Vec<Profile>,
    applied: HashMap<ObjectName, Applied>,
    files: usize,
    findings: Vec<Finding>,
    hosts: Vec<WrittenHost>,
    /// Each Secret's first host.
    secret_users: HashMap<ObjectName, ObjectName>,
    /// With their files. Only those count that a host names, which may come in any file.
    secrets: Vec<(Place, Secret)>,
}

impl Survey {
    pub fn new(namespace: &str, existing: Vec<(Profile, Applied)>) -> Self {
        let (applied, existing) =
            existing.into_iter().map(|(host, applied)| ((host.name.clone(), applied), host)).unzip();
        Self {
            kinds: Kinds::from_crds(),
            namespace: namespace.to_owned(),
            existing,
            applied,
            files: 0,
            findings: Vec::new(),
            hosts: Vec::new(),
            secret_users: HashMap::new(),
            secrets: Vec::new(),
        }
    }

    pub fn add_file(&mut self, name: &str, bytes: &[u8]) {
        let file = Place::start_of(name, self.files);
        self.files += 1;
        read::documents(bytes, |document| match document {
            Ok(node) if node.text().is_some() => {
                let message = "this is plain text, and no manifest in YAML or JSON".to_owned();
                self.note(&file, None, &[Problem { line: node.line, code: Code::Syntax, message }]);
            }
            Ok(node) => self.add(&file, node),
            Err(problem) => self.note(&file, None, &[problem]),
        });
    }

    pub fn into_report(mut self) -> Report {
        let mut latest: HashMap<&ObjectName, (&Place, &Secret)> = HashMap::new();
        for (file, secret) in &self.secrets {
            let Some(host) = self.secret_users.get(&secret.name) else { continue };
            let earlier = latest.insert(&secret.name, (file, secret));
            let replacing = earlier.and_then(|(file, earlier)| secret.replacing(earlier, &file.at_line(earlier.line)));
            let problems = secret.problems.iter().chain(replacing.as_ref());
            self.findings.extend(problems.map(|problem| Finding::new(file, Some(host), problem)));
        }
        self.findings.extend(duplicates::find(&self.hosts, &self.existing));
        Report::new(self.files, self.hosts.len(), self.findings)
    }

    fn add(&mut self, file: &Place, node: Node) {
        if let Content::Sequence(items) = node.content {
            return items.into_iter().for_each(|item| self.add(file, item));
        }
        match self.kinds.of(&node) {
            Some(kind) if kind.is_host() => {
                let (host, mut problems) = check::host(&node, kind, &self.namespace);
                if let Some(applied) = self.applied.get(&host.name) {
                    problems.extend(applied.removed_by(&host, &node));
                }
                self.note(file, Some(&host.name), &problems);
                if let Some(secret) = host.secret() {
                    self.secret_users.entry(secret).or_insert_with(|| host.name.clone());
                }
                self.hosts.push(WrittenHost::new(host.profile(), file, &node));
            }
            Some(kind) => {
                let problems = check::companion(&node, kind, &self.namespace);
                self.note(file, None, &problems);
            }
            None => self.add_other(file, node),
        }
    }

    fn add_other(&mut self, file: &Place, node: Node) {
        self.note(file, None, check::joined_objects(&node).as_slice());
        self.secrets.extend(Secret::of(&node, &self.namespace).map(|secret| (file.clone(), secret)));
        for item in items_of_list(node) {
            self.add(file, item);
        }
    }

    fn note(&mut self, file: &Place, host: Option<&ObjectName>, problems: &[Problem]) {
        self.findings.extend(problems.iter().map(|problem| Finding::new(file, host, problem)));
    }
}

/// To kubectl, whatever has `items` is a list. Those of a `BareMetalHostList` need not say what they are.
fn items_of_list(list: Node) -> Vec<Node> {
    let kind = list.text_of("kind").and_then(|kind| kind.strip_suffix("List")).filter(|kind| !kind.is_empty());
    let implied = kind.map(str::to_owned).zip(list.text_of("apiVersion").map(str::to_owned));
    let Content::Mapping { fields, .. } = list.content else { return Vec::new() };
    let items = fields.into_iter().find(|(key, _)| key == "items").map(|(_, items)| items.content);
    let Some(Content::Sequence(mut items)) = items else { return Vec::new() };
    if let Some((kind, api_version)) = implied {
        for item in &mut items {
            item.imply("kind", &kind);
            item.imply("apiVersion", &api_version);
        }
    }
    items
}
