//! What has happened to a host. Events tell most, but expire and may be forbidden; the object itself always tells some.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::api::{ApiResource, DynamicObject, ListParams, ObjectMeta};
use serde::Serialize;

use crate::{
    cli::cluster::{Cluster, Error},
    lifecycle::{Host, diagnosis::discreet},
};

#[derive(Debug, Serialize)]
pub struct Entry {
    pub time: Timestamp,
    pub source: Source,
    pub reason: String,
    pub message: String,
    pub warning: bool,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Source {
    Metadata,
    OperationHistory,
    Event,
}

/// Those of an earlier host of the same name are left out.
pub async fn events(cluster: &Cluster, host: &Host) -> Result<Vec<DynamicObject>, Error> {
    let of_this_host = ListParams::default().fields(&format!("involvedObject.uid={}", host.uid.0));
    cluster.list(&ApiResource::erase::<Event>(&()), Some(&host.name.namespace), of_this_host).await
}

pub fn of(host: &Host, meta: &ObjectMeta, mut events: Vec<DynamicObject>) -> Vec<Entry> {
    let fact = |time: Timestamp, reason: &str| Entry {
        time,
        source: Source::Metadata,
        reason: reason.to_owned(),
        message: String::new(),
        warning: false,
    };
    // Times are whole seconds, and within one the order of writing is all there is.
    events.sort_by_key(|event| event.metadata.resource_version.as_ref().and_then(|it| it.parse::<u64>().ok()));
    let mut entries = vec![fact(host.created, "Created")];
    entries.extend(meta.deletion_timestamp.as_ref().map(|time| fact(time.0, "DeletionRequested")));
    entries.extend(periods(host));
    entries.extend(events.iter().filter_map(|event| event_entry(host, event)));
    entries.sort_by_key(|entry| entry.time);
    entries
}

fn periods(host: &Host) -> Vec<Entry> {
    let history = &host.status.operation_history;
    let mut periods = [
        ("Registering", &history.register),
        ("Inspecting", &history.inspect),
        ("Provisioning", &history.provision),
        ("Deprovisioning", &history.deprovision),
    ];
    periods.sort_by_key(|(_, period)| period.end.as_ref().map_or(Timestamp::MAX, |end| end.0));
    let entries = periods.into_iter().filter_map(|(name, period)| {
        Some(Entry {
            time: period.start.as_ref()?.0,
            source: Source::OperationHistory,
            reason: name.to_owned(),
            message: period
                .end
                .as_ref()
                .map_or_else(|| "Began; not finished yet".to_owned(), |end| format!("Began; finished at {}", end.0)),
            warning: false,
        })
    });
    entries.collect()
}

fn event_entry(host: &Host, event: &DynamicObject) -> Option<Entry> {
    let field = |name: &str| event.data.get(name).and_then(|value| value.as_str()).unwrap_or_default().to_owned();
    let written = ["lastTimestamp", "eventTime"].into_iter().find_map(|name| field(name).parse::<Timestamp>().ok());
    Some(Entry {
        time: written.or(event.metadata.creation_timestamp.as_ref().map(|time| time.0))?,
        source: Source::Event,
        reason: discreet(host, &field("reason")),
        message: discreet(host, &field("message")),
        warning: field("type") == "Warning",
    })
}
