//! What reading costs a BMC.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
    time::Duration,
};

use futures::future::join_all;
use rackwright::{lab::replay::Expansion, lifecycle::Query};
use serde_json::json;

use super::{Rig, client, outline, sample::*};
use crate::support::{Process, eventually};

fn many_nics() -> Sample {
    Sample::changed(|tree| {
        for n in 10..30 {
            tree.add(NICS, &n.to_string(), json!({ "MACAddress": mac(n), "SpeedMbps": 10_000 }));
        }
    })
}

fn expanding(requests: &[String]) -> usize {
    requests.iter().filter(|request| request.contains("$expand")).count()
}

#[tokio::test]
async fn expand_is_used_as_it_is_offered_and_dropped_where_it_fails() {
    let offering = |offer| {
        let mut tree = many_nics();
        tree.body("")["ProtocolFeaturesSupported"]["ExpandQuery"] = offer;
        tree.tree()
    };
    let plain = Rig::new(offering(json!(null)));
    let expected = plain.inspect().await;
    assert_eq!((expected.hardware.nics.len(), expanding(&plain.replay.requests())), (23, 0));

    let mut ami = many_nics();
    ami.edit("", json!({ "Oem": { "Ami": { "RtpVersion": "1.8" } } }));
    // Only the last member has a permanent address, so the first shows no loss.
    let mut late_loss = many_nics();
    late_loss.edit(&format!("{NICS}/29"), json!({ "MACAddress": null, "PermanentMACAddress": mac(29) }));
    for (bmc, tree, works) in [
        ("levels", many_nics().tree(), true),
        ("no levels", offering(json!({ "NoLinks": true })), true),
        ("only all", offering(json!({ "ExpandAll": true, "Levels": true })), true),
        ("only links", offering(json!({ "Links": true })), false),
        ("AMI", ami.tree(), false),
        ("lossy", many_nics().tree().expanding(Expansion::Without(&["MACAddress"])), false),
        ("lossy in one member", late_loss.tree().expanding(Expansion::Without(&["PermanentMACAddress"])), false),
        ("without links", many_nics().tree().expanding(Expansion::Without(&["@odata.id"])), false),
        ("501", many_nics().tree().expanding(Expansion::Refused(501)), false),
        ("400", many_nics().tree().expanding(Expansion::Refused(400)), false),
        ("507", many_nics().tree().expanding(Expansion::Refused(507)), false),
    ] {
        let rig = Rig::new(tree);
        assert_eq!(rig.inspect().await, expected, "{bmc}");
        let check = rig.requests_for(rig.check()).await;
        assert_eq!((check.len(), expanding(&check)), if works { (2, 1) } else { (24, 0) }, "{bmc}: {check:?}");
    }
    let mut null_first = many_nics();
    null_first.body(&format!("{NICS}/1"))["MACAddress"] = json!(null);
    let lossy = Rig::new(null_first.tree().expanding(Expansion::Without(&["MACAddress"])));
    assert_eq!(lossy.inspect().await.hardware.nics.len(), 22);
    assert_eq!(Rig::new(many_nics().tree().expanding(Expansion::Ignored)).inspect().await, expected);
}

#[tokio::test]
async fn a_bmc_gets_few_requests_at_once_and_one_session_which_is_closed() {
    let Rig { replay, bmc } = Rig::new(many_nics().tree().expanding(Expansion::Refused(501)));
    replay.set_delay(Duration::from_millis(10));
    let hosts: Vec<_> = (0..6).map(|_| client::connect(&replay.address())).collect();
    let system = uri(SYSTEM);
    for inventory in join_all(hosts.iter().map(|host| host.inventory(&system))).await {
        assert_eq!(inventory.unwrap().hardware.nics.len(), 23);
    }
    assert!((2..=4).contains(&replay.most_requests_at_once()), "{}", replay.most_requests_at_once());

    let before = replay.requests().len();
    bmc.read(&Query::Glance(system)).await.unwrap();
    assert_eq!((replay.requests().len() - before, replay.logins(), replay.open_sessions()), (1, 1, 1));
    drop((bmc, hosts));
    eventually("the session closed", async || replay.open_sessions() == 0).await;
}

#[tokio::test]
async fn the_lab_replays_a_file_and_says_what_is_wrong_with_one() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("tree.json");
    let lab = |json: &str| {
        fs::write(&file, json).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright-lab"));
        command.arg("--tls").arg("--replay").arg(&file);
        command
    };
    for (json, words) in [("[]", "one JSON object from URI to body"), ("{}", "it has no /redfish/v1")] {
        let output = lab(json).output().unwrap();
        assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words), "{output:?}");
    }

    let json = format!("\u{feff}{}\r\n", serde_json::to_string(&Sample::new().0).unwrap());
    let mut process = Process(lab(&json).stdout(Stdio::piped()).spawn().unwrap());
    let lines: Vec<String> =
        BufReader::new(process.0.stdout.take().unwrap()).lines().take(2).map(Result::unwrap).collect();
    assert_eq!(lines[1], "ready");
    let bmc = client::connect(lines[0].strip_prefix("replay\t").unwrap());
    assert_eq!(outline(&bmc.inventory(&uri(SYSTEM)).await.unwrap().hardware), OUTLINE);
}
