//! The peer: Ironic from `hack/ironic` takes the same servers from enrolment to `manageable`.

use std::{fs, time::Duration};

use futures::{StreamExt, stream};
use jiff::Timestamp;
use reqwest::{Client, Method};
use serde_json::{Value, json};

use crate::{
    SMALL, hosts,
    lab::Lab,
    process::{self, Helper},
    report::{Report, Span, Target, figure, note},
    site::CREATIONS_AT_ONCE,
};

const PATIENCE_SECONDS: f64 = 900.0;
/// Logged just after a node has become `manageable`. Polling the API instead would slow Ironic down.
const VERIFIED: &str = "Successfully verified node";

struct Api {
    client: Client,
    url: String,
}

impl Api {
    async fn call(&self, method: Method, path: &str, body: Option<Value>) -> String {
        let mut request = self.client.request(method, format!("{}/v1/{path}", self.url));
        if let Some(body) = body {
            request = request.json(&body);
        }
        let answer = request.header("x-openstack-ironic-api-version", "latest").send().await.unwrap();
        let (status, text) = (answer.status(), answer.text().await.unwrap());
        assert!(status.is_success(), "Ironic answered {status} for {path}: {text}");
        text
    }

    async fn enrol(&self, n: u32, lab: &Lab) {
        let node = json!({
            "name": hosts::name(n),
            "driver": "redfish",
            "driver_info": {
                "redfish_address": format!("https://{}", lab.address(n)),
                "redfish_system_id": hosts::SYSTEM,
                "redfish_username": hosts::USERNAME,
                "redfish_password": hosts::PASSWORD,
                "redfish_verify_ca": lab.bundle,
            },
        });
        self.call(Method::POST, "nodes", Some(node)).await;
        let states = format!("nodes/{}/states/provision", hosts::name(n));
        self.call(Method::PUT, &states, Some(json!({ "target": "manage" }))).await;
    }

    async fn manageable(&self) -> usize {
        let list = self.call(Method::GET, "nodes?provision_state=manageable&fields=name", None).await;
        serde_json::from_str::<Value>(&list).unwrap()["nodes"].as_array().unwrap().len()
    }
}

pub async fn measure(size: u32, controller_seconds: f64, report: &mut Report) {
    note(format_args!("starting Ironic and {size} BMCs"));
    let dir = process::fresh_dir(&format!("ironic-{size}"));
    let (mut lab, log) = (Lab::start(size, &dir), dir.join("ironic.log"));
    let mut script = Helper::start(process::hack("ironic").arg(&dir));
    let client = Client::builder().no_proxy().timeout(Duration::from_secs_f64(PATIENCE_SECONDS));
    // Its server closes connections that it has kept for a while, which would fail a request now and then.
    let api = Api { client: client.pool_idle_timeout(Duration::from_secs(2)).build().unwrap(), url: script.line() };
    assert_eq!(api.manageable().await, 0);
    let processes = process::descendants(script.pid());
    let total = |measure: fn(u32) -> f64| processes.iter().copied().map(measure).sum::<f64>();

    note("enrolling the nodes");
    let (healthy, before, start) = (hosts::healthy(size), total(process::cpu_seconds), Timestamp::now());
    stream::iter(1..=size).for_each_concurrent(CREATIONS_AT_ONCE, |n| api.enrol(n, &lab)).await;
    while String::from_utf8_lossy(&fs::read(&log).unwrap()).matches(VERIFIED).count() < healthy {
        assert!(Span::since(start).seconds() < PATIENCE_SECONDS, "Ironic did not finish; see {}", log.display());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    let (span, cpu) = (Span::since(start), total(process::cpu_seconds) - before);
    assert_eq!(api.manageable().await, healthy, "Ironic's API disagrees with its log");

    let mut requests = 0;
    lab.requests(span, |received| requests += received.len());
    report.fact(&format!("All {healthy} healthy nodes `manageable`"), format_args!("{} s", figure(span.seconds())));
    report.goal("Ironic's CPU a node", cpu * 1000.0 / f64::from(size), " ms", Target::None);
    report.goal("BMC requests a node", requests as f64 / f64::from(size), "", Target::None);
    report.goal("Peak memory of its largest process", largest(&processes), " MiB", Target::None);
    let target = Target::AtLeast(30.0).only_if(size == SMALL);
    report.goal("The controller is faster by", span.seconds() / controller_seconds, "×", target);
    report.print(&format!("{size} hosts: tuned Ironic, which takes no inventory and writes nothing to Kubernetes"));
}

fn largest(processes: &[u32]) -> f64 {
    processes.iter().copied().map(process::peak_mib).fold(0.0, f64::max)
}
