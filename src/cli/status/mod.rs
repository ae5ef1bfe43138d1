//! `rackwright status`: the fleet by state, its errors by cause, and the hosts that do not move.

mod lines;
mod screen;
mod stream;
mod summary;
mod text;
mod watch;

use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use jiff::Timestamp;
use kube::api::DynamicObject;
use serde::Serialize;
use summary::{Fleet, Report};
pub(super) use text::moment;

use super::{cluster, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// Go on showing changes: with progress bars at a terminal, else a line or a JSON document for each
    #[arg(short, long, env = "RACKWRIGHT_WATCH", value_parser = BoolishValueParser::new())]
    watch: bool,
    #[command(flatten)]
    output: output::Arguments,
    #[command(flatten)]
    cluster: cluster::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Output(#[from] output::Error),
}

pub async fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let cluster = arguments.cluster.connect()?;
    let place = cluster.place();
    if arguments.watch {
        watch::run(stream::open(&cluster, place), &arguments, place).await?;
        return Ok(ExitCode::SUCCESS);
    }
    let mut fleet = Fleet::default();
    cluster.each_host(place, |object| fleet.put(&object)).await?;
    let now = Timestamp::now();
    arguments.output.print(&Report::of(&fleet, now), |report| text::render(report, place, &arguments.cluster, now))?;
    Ok(ExitCode::SUCCESS)
}

/// What `status -o json` prints for these hosts.
pub(super) fn report(hosts: &[DynamicObject], now: Timestamp) -> impl Serialize + use<> {
    let mut fleet = Fleet::default();
    hosts.iter().for_each(|object| fleet.put(object));
    Report::of(&fleet, now)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn host(name: &str, status: Value) -> DynamicObject {
        let metadata =
            json!({ "namespace": "metal", "name": name, "generation": 1, "creationTimestamp": "2027-01-01T00:00:00Z" });
        serde_json::from_value(json!({ "metadata": metadata, "spec": { "online": true }, "status": status })).unwrap()
    }

    fn failing(n: usize, message: String) -> DynamicObject {
        let status = json!({
            "operationalStatus": "error", "errorMessage": message, "provisioning": { "state": "registering" },
        });
        host(&format!("w{n}"), status)
    }

    #[test]
    fn a_thousand_hosts_with_two_faults_make_two_groups_and_one_screen() {
        let message = |n: usize| match n % 4 {
            0 => format!("Juggling w{n} at 10.0.{}.{} went \u{1b}[2Jwrong", n / 256, n % 256),
            _ => format!("the BMC at bmc-{n}.example:443 refused the connection"),
        };
        let mut fleet = Fleet::default();
        (0..1000).for_each(|n| fleet.put(&failing(n, message(n))));
        let now = Timestamp::MAX;
        let report = Report::of(&fleet, now);
        let groups: Vec<_> = report.errors.iter().map(|group| (group.cause, group.count, group.hosts.len())).collect();
        assert_eq!(groups, [("portClosed", 750, 750), ("other", 250, 250)]);

        let flags = cluster::Arguments { namespace: None, all_namespaces: false, context: None, kubeconfig: None };
        let shown = text::render(&report, Some("metal"), &flags, now);
        assert!(
            shown.lines().count() < 40 && shown.contains("and 745 more") && !shown.contains("\u{1b}[2J"),
            "{shown}"
        );
    }

    #[test]
    fn a_new_host_is_unattended_only_after_a_while() {
        let unattended =
            |time: &str| json!(report(&[host("w1", json!({}))], time.parse().unwrap()))["unattended"].take();
        assert_eq!(unattended("2027-01-01T00:00:30Z"), json!([]));
        assert_eq!(
            unattended("2027-01-01T00:02:00Z"),
            json!([{ "namespace": "metal", "name": "w1", "reason": "noStatus", "since": "2027-01-01T00:00:00Z" }])
        );
    }
}
