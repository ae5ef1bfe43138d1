//! What is stored with a host, and what its agent says.

use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::{
    lifecycle::{Observed, Stored, baseline::Baseline, decide},
    protocol::Call,
};

const RECORD: &str = "rackwright.dev/record";

fn hardware() -> Value {
    let lldp = json!({ "switchID": "a", "portID": "b", "switchSystemName": "c" });
    json!({
        "hostname": "node", "systemVendor": { "manufacturer": "a" }, "cpu": { "flags": ["vmx"], "count": 2 },
        "nics": [{ "name": "eno1", "mac": "52:54:00:00:00:01", "vlans": [{ "id": 7, "name": "a" }], "lldp": lldp }],
        "storage": [{ "name": "/dev/sda", "alternateNames": ["/dev/a"], "type": "SSD", "serialNumber": "A  1" }],
    })
}

/// Its annotations are JSON, not strings, so that changes reach into them.
fn host(record: &str) -> Value {
    let record: Value = serde_json::from_str(record).unwrap();
    let status = json!({
        "operationalStatus": "OK", "errorMessage": "", "errorCount": 0, "poweredOn": true, "hardware": hardware(),
        "provisioning": { "ID": "a", "state": "provisioned", "image": { "url": "http://files.test/a.qcow2" } },
    });
    let bmc = json!({ "address": "redfish://bmc.test/redfish/v1/Systems/1", "credentialsName": "bmc" });
    let spec = json!({ "online": true, "bootMACAddress": "52:54:00:00:00:01", "bmc": bmc });
    let annotations = json!({ RECORD: record, "reboot.metal3.io/a": { "mode": "hard" } });
    json!({ "annotations": annotations, "spec": spec, "status": status })
}

fn read(object: &Value) -> Stored {
    let annotations = object["annotations"].as_object().into_iter().flatten();
    let annotations: Value = annotations.map(|(key, value)| (key.clone(), value.to_string())).collect();
    let meta = json!({
        "namespace": "metal", "name": "worker-1", "uid": "0b6f0c52-5f0e-4d0b-9a57-000000000001",
        "annotations": annotations,
    });
    Stored::read(serde_json::from_value(meta).unwrap(), object, None)
}

#[test]
fn stored_hosts() {
    let mut samples = vec![
        host(include_str!("../../test-fixtures/records/v1.json")),
        host(include_str!("../../test-fixtures/records/v1-disk-image.json")),
        host(include_str!("../../test-fixtures/records/v1-takeover.json")),
    ];
    samples.push(json!({ "spec": samples[0]["spec"], "annotations": { "baremetalhost.metal3.io/status": samples[0]["status"] } }));
    samples[2]["annotations"]["inspect.metal3.io/hardwaredetails"] = hardware();
    json(&samples, |object| {
        let mut object = object.is_object().then(|| object.clone())?;
        let stored = read(&object);
        decide(&stored.host, &Observed::default(), Timestamp::UNIX_EPOCH);
        stored.status_patch(&stored.host, Timestamp::UNIX_EPOCH);
        let patch = stored.record_patch(&stored.host).unwrap_or_default();
        if let Some(written) = patch["metadata"]["annotations"][RECORD].as_str() {
            let written: Value = serde_json::from_str(written).unwrap();
            object["annotations"] = json!({ RECORD: written });
            assert_eq!(json!(read(&object).latest_record()), written, "what we write must read back");
        }
        Some(())
    });
}

#[test]
fn baselines() {
    text(&[include_str!("../../test-fixtures/baselines/v1.json")], |input| {
        let written = Baseline::read(input).ok()?.write();
        assert_eq!(Baseline::read(&written).ok().map(|again| again.write()), Some(written));
        Some(())
    });
}

#[test]
fn agent_calls() {
    let identity = json!({ "uuid": "a", "serial": "b", "macs": ["c"], "bootedBy": "uefi" });
    let drive = json!({
        "device": "/dev/sda", "disk": hardware()["storage"][0], "sectorBytes": 512, "readOnly": false, "usb": false,
    });
    let states = [
        json!({ "inspected": hardware() }),
        json!({ "running": { "step": "a", "percent": 1 } }),
        json!({ "failed": { "step": "a", "message": "b", "untouched": true } }),
    ];
    let samples = states.map(|state| {
        let job = json!({ "number": 1, "state": state });
        json!({ "sequence": 1, "identity": identity, "drives": [drive], "job": job, "log": ["a"] })
    });
    json(&samples, |input| {
        let call: Call = serde_json::from_value(input.clone()).ok()?;
        let tidied = call.clone().tidied();
        assert_all_fit(&json!(tidied), 512);
        assert!(tidied.log.len() <= 30 && tidied.drives.len() == call.drives.len());
        assert!(input["drives"] != json!([drive]) || tidied.drives == call.drives, "an order would miss the drive");
        Some(())
    });
}
