use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::Redactor;
use crate::api::names::RECORD;

const UID: &str = "0b6f0c52-5f0e-4d0b-9a57-000000000001";
const HEX: &str = "0123456789abcdef0123456789abcdef";
const BASE64: &str = "MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg0123456789abcdef";

fn clean(value: Value) -> Value {
    Redactor::knowing(&[&value]).value(value)
}

fn address(text: &str) -> String {
    clean(json!({ "address": text }))["address"].as_str().unwrap().to_owned()
}

fn prose(text: &str) -> String {
    Redactor::default().text(text)
}

#[test]
fn an_address_loses_its_login_and_query_however_it_is_spelt() {
    for (written, shown) in [
        ("redfish://root:calvin@bmc.test/redfish/v1/Systems/1", "redfish://***@bmc.test/redfish/v1/Systems/1"),
        ("redfish://root:c/al@v:in@[::1]:8000/x", "redfish://***@[::1]:8000/x"),
        ("root:calvin@192.0.2.7", "***@192.0.2.7"),
        ("root:cal://vin@192.0.2.7", "***@192.0.2.7"),
        ("redfish://root:cal vin@bmc.test", "redfish://***"),
        ("redfish://root:cal#vin@bmc.test", "redfish://***"),
        ("redfish://root:calvin%40bmc.test", "redfish://***"),
        ("ipmi://192.0.2.7:root:calvin", "ipmi://***"),
        ("192.0.2.7 root calvin", "192.0.2.7 ***"),
        ("192.0.2.7 root c@lvin", "***"),
        ("192.0.2.7,root,calvin", "***"),
        ("https://files.test/a.iso?sig=abc#def", "https://files.test/a.iso?***"),
        ("https://files.test/a.iso?by=me@files.test&sig=abc", "https://***"),
        ("https://files.test/a.iso#abc", "https://files.test/a.iso#***"),
        ("ipmi://bmc1?privilegelevel=OPERATOR&password=calvin", "ipmi://bmc1?***"),
        ("oci://me:calvin@quay.test/os@sha256:abcd", "oci://***@quay.test/os@sha256:abcd"),
    ] {
        assert_eq!(address(written), shown);
        assert_eq!(address(shown), shown);
    }
    for plain in [
        "redfish-virtualmedia+http://bmc.test:8000/redfish/v1/Systems/System.Embedded.1",
        "ipmi://bmc1?privilegelevel=OPERATOR",
        "redfish:bmc.test/",
        "redfish://::1/redfish",
        "redfish://bmc.test:99999",
        "oci://quay.test/os@sha256:abcd",
        "fd00::7",
        "",
    ] {
        assert_eq!(address(plain), plain);
    }
}

#[test]
fn prose_loses_what_has_the_shape_of_a_secret() {
    let cases: &[(&str, &str)] = &[
        ("cannot get \"http://me:pw@files.test/a?s=1\": 403", "cannot get \"http://***@files.test/a?***\": 403"),
        ("at http://me:my pass phrase@files.test/a now", "at http://*** now"),
        ("stored http://files.test&sig=abc", "stored http://***"),
        ("cut at http://me:calv", "cut at http://***"),
        (r"got http:\/\/me:pw@files.test\/a", "got http://***@files.test/a"),
        ("got http%3A%2F%2Fme%3Apw%40files.test", "got ***"),
        ("via root:calvin@192.0.2.7, twice", "via ***@192.0.2.7, twice"),
        ("GET /a.iso?sig=abc failed", "GET /a.iso?*** failed"),
        ("sent Authorization: Splunk abc def\nthen", "sent Authorization: ***\nthen"),
        ("sent Bearer abc and Basic cm9vdA== too", "sent Bearer *** and Basic *** too"),
        ("bad bearer token: abc again", "bad bearer token: *** again"),
        ("no secret: password: abc", "no secret: ***"),
        ("X-Auth-Token=abc --password def ok", "X-Auth-Token=*** --password *** ok"),
        (r#"{"UserName": "root", "Password":"a \" b", "Id": 1}"#, r#"{"UserName": ***, "Password":***, "Id": 1}"#),
        (r#"error="{\"Password\":\"a b\"}" n=1"#, r#"error="{\"Password\":***}" n=1"#),
        (r#"invalid type: string "a\n \"b\"", expected a map"#, "invalid type: string ***, expected a map"),
        (r#"userData: invalid type: string "cut off"#, "userData: invalid type: string ***"),
        (r#"Invalid value: "a b": no"#, "Invalid value: ***: no"),
        ("with eyJhbGciOiJub25lIn0.e30.c2ln or sha256~abc", "with *** or ***"),
        (&format!("mount /media/{UID}/agent-{HEX}.iso"), &format!("mount /media/{UID}/agent-***.iso")),
        (&format!("called with {UID}.{HEX}, twice"), "called with ***, twice"),
        (&format!("GET /image/{HEX}{HEX}{HEX} 404"), "GET /image/*** 404"),
        (&format!("wrote {BASE64} there"), "wrote *** there"),
        ("a -----BEGIN EC PRIVATE KEY-----\nabc\nde==\n-----END EC PRIVATE KEY----- b", "a *** b"),
        ("a -----BEGIN PRIVATE KEY-----\nabc\nde", "a ***"),
    ];
    for &(said, shown) in cases {
        assert_eq!(prose(said), shown);
    }
}

#[test]
fn prose_keeps_what_a_reader_needs() {
    let digests = format!("expected sha256:{HEX}{HEX}, got {} on {UID}", HEX.repeat(2).to_uppercase());
    for plain in [
        "the BMC at https://bmc.test:8000 rejected the user name or password; correct the Secret metal/bmc",
        "write SCHEME://HOST[:PORT]/redfish/v1/Systems/ID, with an IPv6 address in brackets",
        "MAC 52:54:00:ee:5e:a2 is held by metal/worker-0 since 2026-12-25T10:00:00Z",
        "POST /redfish/v1/Managers/1/VirtualMedia/CD1/Actions/VirtualMedia.InsertMedia: see @Message.ExtendedInfo",
        "Intel(R) Xeon(R) CPU @ 2.10GHz, Members@odata.count",
        "fetching oci://quay.test/secret-os:1.0 and http://keyserver:8080/a, then (http://[::1]:80)",
        "WARN rackwright::controller::secrets: cannot use Basic authentication",
        digests.as_str(),
    ] {
        assert_eq!(prose(plain), plain);
    }
}

#[test]
fn a_host_keeps_its_references_and_the_keys_of_its_annotations() {
    let host = |annotations: Value, spec: Value| {
        let status = json!({ "goodCredentials": { "credentials": { "name": "bmc" }, "credentialsVersion": "7" } });
        json!({ "metadata": { "name": "agent-12345678", "annotations": annotations }, "spec": spec, "status": status })
    };
    let mut written = host(
        json!({
            "kubectl.kubernetes.io/last-applied-configuration": "{}",
            "example.com/note": "calvin",
            "baremetalhost.metal3.io/paused": "",
            "baremetalhost.metal3.io/status": r#"{"provisioning":{"image":{"url":"http://me:pw@files.test/a"}}}"#,
            "inspect.metal3.io/hardwaredetails": r#"{"password": "calvin", "dama"#,
            "reboot.metal3.io/fence": r#"{"mode":"hard"}"#,
            "rackwright.dev/clean-disks": "root",
        }),
        json!({
            "bmc": { "credentialsName": "bmc", "username": "root", "password": 123456 },
            "userData": { "name": "first-boot", "namespace": "metal" },
            "networkData": { "name": "links: []" },
            "metaData": { "name": "admin: calvin", "namespace": "metal" },
            "description": "root / calvin",
            "taints": [{ "key": "rack" }],
        }),
    );
    written["metadata"]["managedFields"] = json!([{ "manager": "kubectl" }]);
    let shown = host(
        json!({
            "kubectl.kubernetes.io/last-applied-configuration": "***",
            "example.com/note": "***",
            "baremetalhost.metal3.io/paused": "",
            "baremetalhost.metal3.io/status": r#"{"provisioning":{"image":{"url":"http://***@files.test/a"}}}"#,
            "inspect.metal3.io/hardwaredetails": "***",
            "reboot.metal3.io/fence": r#"{"mode":"hard"}"#,
            "rackwright.dev/clean-disks": "root",
        }),
        json!({
            "bmc": { "credentialsName": "bmc", "username": "***", "password": "***" },
            "userData": { "name": "first-boot", "namespace": "metal" },
            "networkData": { "name": "***" },
            "metaData": { "name": "***", "namespace": "metal" },
            "description": "***",
            "taints": [{ "key": "rack" }],
        }),
    );
    assert_eq!(clean(written), shown);
}

#[test]
fn a_record_and_a_baseline_stay_whole_but_for_their_secrets() {
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    for (record, secret) in [
        (include_str!("../../../../test-fixtures/records/v1.json"), "9f86d081"),
        (include_str!("../../../../test-fixtures/records/v1-disk-image.json"), "efefefefefefefefefefefefefefefef"),
    ] {
        let host = clean(json!({ "annotations": { RECORD: record } }));
        assert_eq!(parsed(host["annotations"][RECORD].as_str().unwrap()), parsed(&record.replace(secret, "***")));
    }
    let baseline = include_str!("../../../../test-fixtures/baselines/v1.json");
    let with_a_key = |value: &str| baseline.replace(r#""LogicalProc": "Enabled""#, &format!(r#""WpaKey": "{value}""#));
    let map = clean(json!({ "data": { "baseline.json": with_a_key("calvin"), "notes": r#"{"a":"calvin"}"# } }));
    assert_eq!(parsed(map["data"]["baseline.json"].as_str().unwrap()), parsed(&with_a_key("***")));
    assert_eq!(map["data"]["notes"], "***");
}

#[test]
fn a_bios_setting_is_a_secret_by_its_name_or_its_schema() {
    let schema = json!({ "spec": { "schema": { "Supervisor": { "attribute_type": "Password" } } } });
    let settings = |secret: &str| {
        let settings = json!({
            "Supervisor": secret, "SysPwd": secret, "IscsiChapSecret": secret, "WlanPSK": secret, "TpmOwnerKey": secret,
            "AdminPass": secret, "HddPw": secret, "BiosPin": secret, "SnmpCommunity": secret, "TmeBypass": "Auto",
            "PasswordStatus": "Unlocked", "HotKey": "Enabled", "BootMode": "Uefi", "Cores": 4,
        });
        json!({ "spec": { "settings": settings } })
    };
    assert_eq!(Redactor::knowing(&[&schema]).value(settings("calvin")), settings("***"));
}

#[test]
fn a_provider_spec_keeps_only_the_fields_that_it_should_have() {
    let machine = |secret: &str| {
        let value = json!({
            "kind": "BareMetalMachineProviderSpec",
            "image": { "url": format!("http://files.test/a?{secret}"), "checksum": HEX, "login": secret },
            "userData": { "name": "first-boot", "inline": secret },
            "customDeploy": secret,
            "ignition": secret,
            "hostSelector": { "matchExpressions": [{ "key": "rack", "operator": "in", "values": ["7"] }] },
        });
        json!({ "spec": { "providerSpec": { "value": value } } })
    };
    assert_eq!(clean(machine("calvin")), machine("***"));
    assert_eq!(clean(json!({ "providerSpec": { "value": "calvin" } })), json!({ "providerSpec": { "value": "***" } }));
}

#[test]
fn a_pod_keeps_only_the_values_of_the_controllers_own_settings() {
    let pod = |secret: &str| {
        json!({ "containers": [{
            "command": [secret],
            "args": [
                "run", "--health-addr=:9440", "--boot-timeout", "5m", format!("--bmc-proxy=http://{secret}@proxy.test"),
                format!("--other={secret}"), "--token", secret,
            ],
            "env": [
                { "name": "RACKWRIGHT_LOG_FORMAT", "value": "json" },
                { "name": "https_proxy", "value": format!("{secret}@proxy.test:3128") },
                { "name": "RACKWRIGHT_COREOS_IMAGE", "value": format!("https://files.test/a?{secret}") },
                { "name": "ANYTHING", "value": secret },
                { "name": "POD_IP", "valueFrom": { "fieldRef": { "fieldPath": "status.podIP" } } },
            ],
            "livenessProbe": { "httpGet": { "httpHeaders": [{ "name": "X-Who", "value": secret }] } },
        }] })
    };
    assert_eq!(clean(pod("calvin")), pod("***"));
}

#[test]
fn a_secret_of_one_object_is_found_where_another_repeats_it() {
    let applied = json!({ "spec": { "bmc": { "password": "provisioning" } } }).to_string();
    let host = json!({
        "metadata": { "name": "worker-1", "annotations": { "kubectl.kubernetes.io/last-applied-configuration": applied } },
        "spec": { "image": { "url": "http://me:open%20sesame@files.test/a" } },
    });
    let feed = |context: &str| json!({ "spec": { "context": context, "destination": "https://chat.test/hooks/T000/B000/abcdef" } });
    let redactor = Redactor::knowing(&[&host, &feed("worker-1"), &feed("two words")]);
    assert_eq!(
        redactor.value(feed("a")),
        json!({ "spec": { "context": "***", "destination": "https://chat.test/***" } })
    );
    let status = |message: &str| json!({ "errorType": "provisioning error", "errorMessage": message });
    assert_eq!(
        redactor.value(status("worker-1: 'two words', open sesame, provisioning at /hooks/T000/B000/abcdef")),
        status("worker-1: '***', ***, *** at /***")
    );
}

#[test]
fn a_log_is_redacted_in_either_format_and_other_lines_stay_as_they_are() {
    let untouched = r#"{"timestamp":"2026-12-25T10:00:00Z","level":"INFO","message":"changed state","to":"available"}"#;
    let log = [
        untouched,
        r#"{"message":"sent \"Password\": \"a b\"","token":"abc","url":"http://me:p w@files.test"}"#,
        "WARN \u{1b}[3mpassword\u{1b}[0m\u{1b}[2m=\u{1b}[0mabc n=1\r",
        "-----BEGIN PRIVATE KEY-----\nabc\n-----END PRIVATE KEY-----",
        "the end",
    ];
    let shown = [
        untouched,
        r#"{"message":"sent \"Password\": ***","token":"***","url":"http://***"}"#,
        "WARN password=*** n=1",
        "***",
        "the end\n",
    ];
    assert_eq!(Redactor::default().log(&log.join("\n")).as_str(), shown.join("\n"));
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_password_or_signature_gets_out_of_an_address(
        scheme in "(redfish://|https://)?",
        password in "[ :/@?#;,%a1é]{0,4}CANARY[ :/@?#;,%a1é]{0,4}",
        signature in "[ :/@?#;,%a1é]{0,4}CANARY[ :/@?#;,%a1é]{0,4}",
    ) {
        let written = format!("{scheme}root:{password}@bmc.test/a?sig={signature}");
        let said = format!("cannot get 'https://root:{}@bmc.test/a?sig={}'", password.replace(' ', ""), signature.replace(' ', ""));
        for shown in [address(&written), prose(&said)] {
            prop_assert!(!shown.contains("CANARY"), "{}", shown);
        }
    }

    #[test]
    fn text_with_no_mask_in_it_has_lost_nothing(text in "([ \n:/@?\"'=.é-]|password|http|a1){0,24}") {
        let shown = prose(&text);
        prop_assert!(shown.contains("***") || shown == text, "{:?}", shown);
    }
}
