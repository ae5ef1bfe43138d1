//! What goes into the archive, and under which names.

use jiff::Timestamp;
use kube::api::DynamicObject;
use serde::Serialize;
use serde_json::json;

use super::{
    Redactor,
    archive::Entry,
    collect::{Found, Unread},
};
use crate::cli::{cluster, status};

const CONTENTS: &str = "contents.json";

#[derive(Serialize)]
pub struct Contents {
    pub gathered: Timestamp,
    /// `None` is every namespace.
    pub namespace: Option<String>,
    pub hosts: usize,
    pub files: Vec<String>,
    pub unread: Vec<Unread>,
}

pub fn of(found: Found, place: Option<&str>, now: Timestamp) -> (Vec<Entry>, Contents) {
    let Found { api_server, crds, objects, logs, unread } = found;
    let redactor = Redactor::knowing(&objects.values().flatten().collect::<Vec<_>>());
    let versions = json!({ "rackwright": env!("CARGO_PKG_VERSION"), "apiServer": api_server, "crds": crds });
    let mut entries = vec![Entry::new(&["versions.json"], redactor.json(versions))];

    let hosts = objects.get(&cluster::host_kind().plural);
    if let Some(hosts) = hosts {
        // Redacted first too: the report may shorten a message, and half of a secret may not look like one.
        let clean: Vec<DynamicObject> =
            hosts.iter().filter_map(|host| serde_json::from_value(redactor.value(host.clone())).ok()).collect();
        entries.push(Entry::new(&["fleet.json"], redactor.json(json!(status::report(&clean, now)))));
    }
    let hosts = hosts.map_or(0, Vec::len);

    for (plural, items) in objects {
        let list = json!({ "apiVersion": "v1", "kind": "List", "items": items });
        entries.push(Entry::new(&[&format!("{plural}.json")], redactor.json(list)));
    }
    for (source, text) in logs {
        let name = format!("{}{}.log", source.container, if source.previous { ".previous" } else { "" });
        entries.push(Entry::new(&["logs", &source.namespace, &source.pod, &name], redactor.log(&text)));
    }

    let contents = Contents {
        gathered: now,
        namespace: place.map(str::to_owned),
        hosts,
        files: entries.iter().map(Entry::path).chain([CONTENTS]).map(str::to_owned).collect(),
        unread: unread.into_iter().map(|Unread { what, why }| Unread { what, why: redactor.text(&why) }).collect(),
    };
    entries.push(Entry::new(&[CONTENTS], redactor.json(json!(contents))));
    (entries, contents)
}
