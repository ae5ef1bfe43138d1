//! The log of a real run.

use rackwright::lab::Authority;

use super::*;

fn parsed(log: &str) -> Vec<Value> {
    log.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"))).collect()
}

#[tokio::test]
async fn every_line_is_json_a_hosts_lines_name_it_and_no_wait_is_an_error() {
    let mut world = World::stopped().await;
    world.variables.insert("RACKWRIGHT_LOG_FORMAT", "json".into());
    world.start_with_ramdisk(&[]);
    let bmc = world.server(1).await;
    bmc.inject(Fault::new(Effect::Status { code: 503, retry_after: Some(1) }).method("GET").times(2));
    let host = world.create("host", world.disk_spec(&bmc)).await;
    // Some of the controller's writes meet a newer version.
    for round in 0..40 {
        host.annotate("example.test/round", Some(&round.to_string())).await;
    }
    host.reaches("provisioned").await;
    let unknown = Authority::new().unwrap().issue(&[&world.loopback.ip().to_string()]).unwrap();
    let untrusted = world.bmc_with(2, |spec| spec.tls = Some(unknown)).await;
    world.create("untrusted", spec(&untrusted)).await.fails("registration error", "certificate").await;
    eventually("the warning", async || world.log().contains("RegistrationError")).await;
    world.stop().await;

    let lines = parsed(&world.log());
    assert!(lines.iter().all(|line| line["level"] != "ERROR" && line["timestamp"].is_string()));
    let of_hosts = ["::pass", "::store", "::events", "::worker"];
    let hosts = lines.iter().filter(|line| of_hosts.iter().any(|module| text(&line["target"]).ends_with(module)));
    assert!(hosts.clone().any(|line| line["message"] == "changed state" && line["to"] == "provisioned"));
    assert!(hosts.clone().any(|line| line["level"] == "WARN" && line["span"]["host"] == "untrusted"));
    for line in hosts {
        let span = &line["span"];
        assert!(span["namespace"] == world.namespace && matches!(text(&span["host"]), "host" | "untrusted"), "{line}");
    }

    let written = world.log().len();
    world.flags.push("--dev".into());
    world.start();
    host.edit(json!({ "online": false })).await;
    let span = format!("INFO host{{name={}/host}}", world.namespace);
    eventually("text", async || world.log()[written..].contains(&span)).await;
}

#[test]
fn the_error_that_ends_the_process_is_json_too() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
    let output = command.env_clear().env("KUBECONFIG", "absent").args(["run", "--log-format=json"]).output().unwrap();
    let last = parsed(&String::from_utf8_lossy(&output.stderr)).pop().unwrap();
    assert!(!output.status.success() && last["level"] == "ERROR", "{last}");
    assert!(text(&last["message"]).contains("cannot find a cluster"), "{last}");
}
