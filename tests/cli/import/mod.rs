//! `rackwright import`.

mod faults;
mod passwords;
mod saved;
mod workbooks;

use serde_json::{Value, json};

use crate::support::{Ran, run, run_on, run_unread};

const SAMPLE: &str = "config/samples/rack.csv";
const HEADER: &str = "name,bmc_address,boot_mac,username,password";

/// A row up to its password.
fn server(n: u8) -> String {
    format!("w{n},redfish://bmc-{n}.example,52:54:00:ab:cd:{n:02x},admin")
}

fn import(sheet: impl AsRef<[u8]>) -> Ran {
    import_with(sheet, &[])
}

fn import_with(sheet: impl AsRef<[u8]>, flags: &[&str]) -> Ran {
    run_on(sheet.as_ref(), &[["import", "-"].as_slice(), flags].concat())
}

fn objects(ran: &Ran) -> Vec<Value> {
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    serde_saphyr::from_multiple(&ran.stdout).unwrap()
}

/// From each object that has it.
fn each(ran: &Ran, pointer: &str) -> Vec<Value> {
    objects(ran).iter().filter_map(|object| object.pointer(pointer).cloned()).collect()
}

#[track_caller]
fn assert_says(ran: &Ran, words: &str) {
    assert!(ran.stderr.contains(words), "no {words:?} in:\n{}", ran.stderr);
}

/// With exactly these errors about rows, each given by its start.
#[track_caller]
fn assert_errors(ran: &Ran, expected: &[&str]) {
    assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{}", ran.stderr);
    let errors: Vec<&str> =
        ran.stderr.lines().filter_map(|line| line.strip_prefix("standard input: error: ")).collect();
    assert_eq!(errors.len(), expected.len(), "{}", ran.stderr);
    for (error, start) in errors.into_iter().zip(expected) {
        assert!(error.starts_with(*start), "{error:?} does not start with {start:?}");
    }
}

#[track_caller]
fn assert_refused(ran: &Ran, words: &str) {
    assert_errors(ran, &[]);
    assert_says(ran, words);
}

#[test]
fn each_row_is_a_secret_and_a_host_that_leaves_its_server_running() {
    let ran = run(&["import", SAMPLE]);
    assert_eq!(ran.stderr, "");
    assert!(ran.stdout.starts_with("# Give a host its image with `kubectl patch`"), "{}", ran.stdout);
    let names = ["worker-1-bmc", "worker-1", "worker-2-bmc", "worker-2", "worker-3-bmc", "worker-3"];
    assert_eq!(each(&ran, "/metadata/name"), names);
    assert_eq!(each(&ran, "/spec/inspectionMode"), ["fast", "fast", "disabled"]);
    let secret = json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": { "name": "worker-1-bmc" },
        "stringData": { "username": "admin", "password": "change-me" },
    });
    let host = json!({
        "apiVersion": "metal3.io/v1alpha1",
        "kind": "BareMetalHost",
        "metadata": { "name": "worker-1", "labels": { "rack": "r1" } },
        "spec": {
            "online": true,
            "inspectionMode": "fast",
            "bootMACAddress": "52:54:00:ee:5e:01",
            "rootDeviceHints": { "deviceName": "/dev/sda" },
            "bmc": {
                "address": "redfish-virtualmedia://bmc-1.example/redfish/v1/Systems/1",
                "credentialsName": "worker-1-bmc",
            },
        },
    });
    assert_eq!(objects(&ran)[..2], [secret, host]);
    assert_eq!(run_unread(&["import", SAMPLE]), Ran { code: 0, stdout: String::new(), stderr: String::new() });
}

#[test]
fn flags_hold_for_every_host() {
    let ran = run(&["import", SAMPLE, "-n", "metal", "--inspect-by-agent", "--disable-certificate-verification"]);
    assert_eq!(each(&ran, "/metadata/namespace"), ["metal"; 6]);
    assert_eq!(each(&ran, "/spec/inspectionMode"), ["agent"; 3]);
    assert_eq!(each(&ran, "/spec/bmc/disableCertificateVerification"), [true; 3]);
}

#[test]
fn a_bare_address_means_ipmi_unless_a_scheme_is_given() {
    let sheet = |addresses: &[&str]| {
        let row = |(n, address): (usize, &&str)| format!("w{n},{address},52:54:00:ab:cd:0{n},admin,pw\n");
        format!("{HEADER}\n{}", addresses.iter().enumerate().map(row).collect::<String>())
    };
    let ran = import(sheet(&["192.168.0.1", "bmc.example", "fd00::1"]));
    assert_eq!(each(&ran, "/spec/bmc/address"), ["192.168.0.1", "bmc.example", "[fd00::1]"]);
    assert_eq!(each(&ran, "/spec/inspectionMode"), ["disabled"; 3]);
    assert_says(&ran, "rows 2-4, column B (bmc_address): has no scheme, which means IPMI; for Redfish, add --scheme");

    let mixed = sheet(&["192.168.0.1", "a.example:8443", "https://b.example/", "http://c.example", "ipmi://d.example"]);
    let ran = import_with(&mixed, &["--scheme", "redfish"]);
    let completed = [
        "redfish://192.168.0.1",
        "redfish://a.example:8443",
        "redfish://b.example/",
        "redfish+http://c.example",
        "ipmi://d.example",
    ];
    assert_eq!(each(&ran, "/spec/bmc/address"), completed);
    assert_eq!(ran.stderr, "");
    assert_errors(&import(&mixed), &["row 3, column B", "row 4, column B", "row 5, column B"]);
    assert_eq!(import_with(&mixed, &["--scheme", "https"]).code, 2);

    let unsound = sheet(&["192.168.0.1/24", "https://a.example/login.html", "192168001", "TBD"]);
    assert_errors(
        &import_with(unsound, &["--scheme", "redfish"]),
        &["row 2, column B", "row 3, column B", "row 4, column B", "row 5, column B"],
    );
}

#[test]
fn optional_columns_give_labels_and_root_device_hints() {
    let (one, two) = (server(1), server(2));
    let ran = import(format!(
        "{HEADER},labels,label:example.com/Rack,root_serial,root_wwn\n\
         {one},pw,\"role = worker, on=no;empty=\",007,S4EV 01,5000C500A1B2C3D4\n\
         {two},pw,,,,0x600508b1001c4d41a1b2c3d4e5f60718\n"
    ));
    let labels = json!({ "role": "worker", "on": "no", "empty": "", "example.com/Rack": "007" });
    assert_eq!(each(&ran, "/metadata/labels"), [labels]);
    let hints = [
        json!({ "serialNumber": "S4EV 01", "wwn": "0x5000c500a1b2c3d4" }),
        json!({ "wwnWithExtension": "0x600508b1001c4d41a1b2c3d4e5f60718" }),
    ];
    assert_eq!(each(&ran, "/spec/rootDeviceHints"), hints);
}

#[test]
fn only_redfish_can_do_without_a_boot_mac() {
    let ran = import(format!("{HEADER}\nw1,redfish://bmc.example,,admin,pw"));
    assert_eq!((objects(&ran).len(), each(&ran, "/spec/bootMACAddress").len()), (2, 0));
    assert_says(&ran, "note: row 2, column C (boot_mac): is empty");
    let ran = import(format!("{HEADER}\nw1,ipmi://bmc.example,,admin,pw"));
    assert_errors(&ran, &["row 2, column C (boot_mac): is empty"]);
}
