//! Mirror sets as the API server serves them, and as `oc-mirror` and `oc get -o yaml` write them.

use serde_json::Value;

use super::{Kind, Mirrors, Place, Rule};
use crate::boot::images::{
    error::line,
    location::{Location, Scope, split_scheme},
};

/// Each goes on from the file's name.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("is not text")]
    NotText,
    #[error("is not valid YAML: {0}")]
    Syntax(String),
    /// More likely a write that failed than a wish to contact every source.
    #[error("is empty; to have no rules, write an ImageDigestMirrorSet that has none")]
    Empty,
    #[error("has a mistake in document {0}: {1}")]
    Document(usize, String),
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Digests => "ImageDigestMirrorSet",
            Self::Tags => "ImageTagMirrorSet",
        }
    }

    fn field(self) -> &'static str {
        match self {
            Self::Digests => "imageDigestMirrors",
            Self::Tags => "imageTagMirrors",
        }
    }
}

impl Mirrors {
    /// No API server has checked a file, and a misspelt field could be the one that bars a source. So any fault counts.
    pub fn of_file(bytes: &[u8]) -> Result<Self, FileError> {
        let text = crate::text::decode(bytes).ok_or(FileError::NotText)?;
        let mut documents: Vec<Value> = serde_saphyr::from_str_multiple(&text)
            .map_err(|error| FileError::Syntax(line(&error.without_snippet().to_string())))?;
        documents.retain(|document| !document.is_null());
        if documents.is_empty() {
            return Err(FileError::Empty);
        }
        let mut reader = Reader::default();
        for (index, document) in documents.iter().enumerate() {
            reader.document(document);
            if let Some(fault) = reader.faults.first() {
                return Err(FileError::Document(index + 1, fault.clone()));
            }
        }
        Ok(Self(reader.rules))
    }

    /// All that makes sense in an object's `spec`, and what does not.
    pub fn of_spec(kind: Kind, spec: &Value) -> (Self, Vec<String>) {
        let mut reader = Reader::default();
        reader.spec(kind, kind.field(), spec);
        (Self(reader.rules), reader.faults)
    }
}

#[derive(Default)]
struct Reader {
    rules: Vec<Rule>,
    faults: Vec<String>,
}

impl Reader {
    fn document(&mut self, document: &Value) {
        let name = document["kind"].as_str().unwrap_or_default();
        if name.ends_with("List") {
            self.only(document, &["apiVersion", "kind", "metadata", "items"]);
            return self.list(document, "items").iter().for_each(|item| self.document(item));
        }
        let (kind, field) = match [Kind::Digests, Kind::Tags].into_iter().find(|kind| kind.name() == name) {
            Some(kind) => (kind, kind.field()),
            // The forerunner of both, which the first oc-mirror writes.
            None if name == "ImageContentSourcePolicy" => (Kind::Digests, "repositoryDigestMirrors"),
            None => return self.faults.push("its kind must be ImageDigestMirrorSet or ImageTagMirrorSet".into()),
        };
        self.only(document, &["apiVersion", "kind", "metadata", "spec", "status"]);
        self.spec(kind, field, &document["spec"]);
    }

    fn spec(&mut self, kind: Kind, field: &str, spec: &Value) {
        self.only(spec, &[field]);
        for entry in self.list(spec, field) {
            self.rule(kind, entry);
        }
    }

    fn rule(&mut self, kind: Kind, entry: &Value) {
        self.only(entry, &["source", "mirrors", "mirrorSourcePolicy"]);
        let Some(source) = entry["source"].as_str().and_then(|text| Scope::parse(split_scheme(text).1)) else {
            return self.wrong("source", &entry["source"], "HOST[:PORT][/PATH] or *.DOMAIN");
        };
        let mut mirrors = Vec::new();
        for mirror in self.list(entry, "mirrors") {
            let (scheme, text) = split_scheme(mirror.as_str().unwrap_or_default());
            match Location::parse(text) {
                Some(location) => mirrors.push(Place { location, scheme }),
                None => self.wrong("mirror", mirror, "HOST[:PORT][/PATH]"),
            }
        }
        let policy = &entry["mirrorSourcePolicy"];
        let allowed = policy.is_null() || policy == "" || policy == "AllowContactingSource";
        if !allowed && policy != "NeverContactSource" {
            self.wrong("mirrorSourcePolicy", policy, "NeverContactSource or AllowContactingSource");
        }
        self.rules.push(Rule { kind, source, mirrors, never_contact_source: !allowed });
    }

    fn list<'a>(&mut self, map: &'a Value, field: &str) -> &'a [Value] {
        let list = &map[field];
        if !list.is_array() && !list.is_null() {
            self.wrong(field, list, "a list");
        }
        list.as_array().map_or(&[], Vec::as_slice)
    }

    fn only(&mut self, map: &Value, known: &[&str]) {
        if !map.is_object() && !map.is_null() {
            self.wrong("value", map, &format!("a map with {}", known.join(", ")));
        }
        let unknown =
            map.as_object().into_iter().flat_map(|map| map.keys()).filter(|key| !known.contains(&key.as_str()));
        self.faults.extend(unknown.map(|key| format!("the field {} is none of {}", line(key), known.join(", "))));
    }

    fn wrong(&mut self, what: &str, value: &Value, right: &str) {
        let shown = line(&value.to_string());
        // What comes before an @ may be a password.
        let shown = shown.rsplit_once('@').map_or_else(|| shown.clone(), |(_, rest)| format!("\"***@{rest}"));
        self.faults.push(format!("the {what} {shown} must be {right}"));
    }
}
