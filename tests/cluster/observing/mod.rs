//! Metrics, alert rules, the dashboard and the log.

mod alerts;
mod endpoint;
mod figures;
mod logs;

use std::{
    fs,
    io::{Read, Write},
    net::SocketAddr,
    process::{Command, Stdio},
};

use crate::support::*;

/// Returns whether it succeeded, and all that it printed.
fn promtool(arguments: &[&str], input: &str) -> (bool, String) {
    let mut command = Command::new(server_program("promtool"));
    let mut child =
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

fn shipped(name: &str) -> Value {
    let text = fs::read_to_string(root().join("config/monitoring").join(name)).unwrap();
    if name.ends_with(".json") { serde_json::from_str(&text).unwrap() } else { serde_saphyr::from_str(&text).unwrap() }
}

/// The PromQL of the rules and the dashboard.
fn queries() -> Vec<String> {
    let (rules, dashboard) = (shipped("rules.yaml"), shipped("dashboard.json"));
    let rules = items(&rules["spec"]["groups"]).iter().flat_map(|group| items(&group["rules"]));
    let targets = items(&dashboard["panels"]).iter().flat_map(|panel| items(&panel["targets"]));
    rules.chain(targets).map(|query| text(&query["expr"]).replace("$__rate_interval", "5m")).collect()
}

fn client() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE)
}

/// Scrapes as the account in `config/monitoring`.
struct Scraper {
    address: SocketAddr,
    token: String,
    client: reqwest::Client,
}

impl Scraper {
    /// The controller serves metrics from its next start.
    fn of(world: &mut World) -> Self {
        let address = world.free_address();
        world.variables.insert("RACKWRIGHT_METRICS_ADDR", address.to_string());
        let admin = |words: &[&str]| {
            let (succeeded, output) = world.cluster().kubectl("admin", &[words, &["-n", "rackwright-system"]].concat());
            assert!(succeeded, "{output}");
            output
        };
        admin(&["apply", "-f", "config/monitoring/reader.yaml"]);
        let token = admin(&["create", "token", "rackwright-metrics-reader"]).trim().to_owned();
        Self { address, token, client: client().tls_danger_accept_invalid_certs(true).build().unwrap() }
    }

    fn url(&self) -> String {
        format!("https://{}/metrics", self.address)
    }

    /// Compressed, as Prometheus asks for it.
    async fn scrape(&self) -> Option<Scrape> {
        let request = self.client.get(self.url()).bearer_auth(&self.token).header("accept-encoding", "gzip");
        let body = request.send().await.ok()?.error_for_status().ok()?.bytes().await.unwrap();
        let mut text = String::new();
        flate2::read::GzDecoder::new(&body[..]).read_to_string(&mut text).unwrap();
        Some(Scrape(text))
    }

    /// A figure moves just after the status that a test has waited for.
    async fn until(&self, series: &str, wanted: f64) -> Scrape {
        let shown = async || self.scrape().await.is_some_and(|scrape| scrape.value(series) == Some(wanted));
        eventually(&format!("{series} {wanted}"), shown).await;
        self.scrape().await.unwrap()
    }
}

struct Scrape(String);

impl Scrape {
    fn samples(&self) -> impl Iterator<Item = (&str, f64)> {
        let lines = self.0.lines().filter(|line| !line.starts_with('#'));
        lines.map(|line| line.rsplit_once(' ').unwrap()).map(|(series, value)| (series, value.parse().unwrap()))
    }

    fn value(&self, series: &str) -> Option<f64> {
        self.samples().find(|(found, _)| *found == series).map(|(_, value)| value)
    }

    fn has(&self, metric: &str) -> bool {
        self.samples().any(|(series, _)| series.split('{').next() == Some(metric))
    }

    fn assert_well_formed(&self) {
        assert_eq!(promtool(&["check", "metrics"], &self.0), (true, String::new()));
    }
}
