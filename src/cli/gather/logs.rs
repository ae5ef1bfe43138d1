//! The ends of the logs of the controller's pods.

use std::{fmt, pin::pin};

use futures::{AsyncReadExt, StreamExt, stream};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client, api::LogParams};
use serde_json::Value;

use super::collect::text;
use crate::kubernetes::{ApiError, call};

const MAX_LINES: i64 = 20_000;
const MAX_BYTES: usize = 16 << 20;
const MAX_LOGS: usize = 32;
const AT_ONCE: usize = 4;

pub struct Source {
    pub namespace: String,
    pub pod: String,
    pub container: String,
    /// The run before the container's last restart.
    pub previous: bool,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let which = if self.previous { "previous log" } else { "log" };
        write!(f, "the {which} of {}/{} ({})", self.namespace, self.pod, self.container)
    }
}

#[derive(Debug, PartialEq)]
pub struct Fetched {
    pub text: String,
    /// Why some or all of it is missing.
    pub fault: Option<String>,
}

impl Fetched {
    fn nothing(why: impl fmt::Display) -> Self {
        Self { text: String::new(), fault: Some(why.to_string()) }
    }

    fn of(bytes: &[u8], limit: usize) -> Self {
        let text = String::from_utf8_lossy(bytes);
        match bytes.len() {
            0 => Self::nothing("it is empty, or the pod has not started"),
            // Half of a secret may not look like one.
            length if length >= limit => Self {
                text: text.trim_end_matches(|c: char| c != '\n').to_owned(),
                fault: Some(format!("its end is cut off at {limit} bytes")),
            },
            _ => Self { text: text.into_owned(), fault: None },
        }
    }
}

pub fn sources(pod: &Value) -> Vec<Source> {
    let mut sources = Vec::new();
    for (containers, statuses) in [("initContainers", "initContainerStatuses"), ("containers", "containerStatuses")] {
        for container in pod["spec"][containers].as_array().into_iter().flatten() {
            let source = |previous| Source {
                namespace: text(&pod["metadata"]["namespace"]).to_owned(),
                pod: text(&pod["metadata"]["name"]).to_owned(),
                container: text(&container["name"]).to_owned(),
                previous,
            };
            let mut statuses = pod["status"][statuses].as_array().into_iter().flatten();
            let has_restarted =
                statuses.any(|status| status["name"] == container["name"] && status["restartCount"].as_u64() > Some(0));
            sources.push(source(false));
            sources.extend(has_restarted.then(|| source(true)));
        }
    }
    sources
}

pub async fn fetch_all(client: &Client, sources: Vec<Source>) -> Vec<(Source, Fetched)> {
    let fetches = sources.into_iter().enumerate().map(|(number, source)| async move {
        let fetched = if number < MAX_LOGS {
            fetch(client, &source).await
        } else {
            Fetched::nothing(format!("only {MAX_LOGS} logs are fetched"))
        };
        (source, fetched)
    });
    stream::iter(fetches).buffered(AT_ONCE).collect().await
}

async fn fetch(client: &Client, source: &Source) -> Fetched {
    let api = Api::<Pod>::namespaced(client.clone(), &source.namespace);
    let parameters = LogParams {
        container: Some(source.container.clone()),
        previous: source.previous,
        tail_lines: Some(MAX_LINES),
        ..LogParams::default()
    };
    let read = async {
        let log = pin!(api.log_stream(&source.pod, &parameters).await?);
        let mut bytes = Vec::new();
        AsyncReadExt::take(log, MAX_BYTES as u64).read_to_end(&mut bytes).await.map_err(kube::Error::ReadEvents)?;
        Ok::<_, kube::Error>(bytes)
    };
    match call(read).await {
        Ok(bytes) => Fetched::of(&bytes, MAX_BYTES),
        Err(ApiError::Stale) => Fetched::nothing("the pod or its node is gone"),
        Err(error) => Fetched::nothing(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_is_cut_between_lines_and_need_not_be_utf8() {
        assert_eq!(Fetched::of(b"one\n\xff", 20), Fetched { text: "one\n\u{fffd}".into(), fault: None });
        let cut = Fetched { text: "one\n".into(), fault: Some("its end is cut off at 12 bytes".into()) };
        assert_eq!(Fetched::of(b"one\nroot:cal", 12), cut);
    }
}
