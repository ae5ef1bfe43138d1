use std::io;

use futures::{StreamExt, stream};
use rackwright::protocol::{BootConfig, CALL_PATH, INSTANCE_HEADER};
use reqwest::{Body, Client};

use super::*;

/// The status and the text of the answer.
async fn call(config: &BootConfig, body: impl Into<Body>) -> String {
    let client = Client::builder().no_proxy().tls_danger_accept_invalid_certs(true).build().unwrap();
    let request = client.post(format!("{}{CALL_PATH}", config.url)).bearer_auth(&config.token);
    let response = request.header(INSTANCE_HEADER, "one").body(body).send().await.unwrap();
    format!("{} {}", response.status().as_u16(), response.text().await.unwrap())
}

/// Of no declared length, and never finished.
fn stalling(bytes: usize) -> Body {
    Body::wrap_stream(stream::iter([io::Result::Ok(vec![b' '; bytes])]).chain(stream::pending()))
}

/// The test stands in for the agent of a server that has booted.
pub async fn past_their_limits(world: &World) {
    let bmc = world.server(2).await;
    let (server, found) = (bmc.server(0), bmc.server(0).hardware());
    server.set_agent(AgentFault::NeverStarts);
    let host = world.create("agent", with(spec(&bmc), json!({ "online": true }))).await;
    eventually("the boot", async || server.powered_on() && server.agent_config().is_some()).await;
    let config = server.agent_config().unwrap();

    let words = format!("one\u{1b}[2J\u{202e}two\n{}", "x".repeat(10_000));
    let identity = json!({ "uuid": found.uuid, "serial": found.serial, "macs": found.macs, "bootedBy": "uefi" });
    let report = |sequence: u32, job: Value| {
        json!({ "sequence": sequence, "identity": identity, "drives": [], "job": job, "log": [words] }).to_string()
    };
    let inspected = |number: &Value, hardware: Value| json!({ "number": number, "state": { "inspected": hardware } });

    assert_eq!(call(&config, stalling((1 << 20) + 1)).await, "413 the call is larger than 1 MiB");
    let empty_disks = report(1, inspected(&json!(1), json!({ "storage": vec![json!({}); 300_000] })));
    assert_eq!(call(&config, empty_disks).await, "413 the call takes over 16 MiB to parse");

    let inspection = async {
        let answer = call(&config, report(1, Value::Null)).await;
        let order = serde_json::from_str::<Value>(answer.strip_prefix("200 ").expect(&answer)).unwrap()["order"].take();
        assert_eq!(order["task"], "inspect");
        let nic = json!({ "name": words, "mac": mac(&bmc), "lldp": { "switchSystemName": words } });
        let hardware = json!({ "hostname": words, "nics": [nic], "storage": [{ "model": words }] });
        let result = call(&config, report(2, inspected(&order["number"], hardware)));
        // The answer is held for as long as there is no other order.
        let held = async { (result.await, std::future::pending::<()>().await) };
        let status = tokio::select! {
            status = host.reaches("available") => status,
            _ = held => unreachable!(),
        };
        let name = text(&status["hardware"]["nics"][0]["lldp"]["switchSystemName"]);
        assert!(name.starts_with("one [2J two xxx") && name.len() == 512, "{name}");
        assert_printable(&host.get().await.to_string());
    };
    let (slow, ()) = tokio::join!(call(&config, stalling(10)), inspection);
    assert_eq!(slow, "408 the call did not arrive in 20 s");
}
