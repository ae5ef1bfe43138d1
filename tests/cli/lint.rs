//! `rackwright lint` with no cluster. `tests/cluster` puts the same fixtures to a real API server.

use std::{fs, os::unix::fs::symlink, path::Path};

use serde_json::{Value, json};

use crate::support::{Ran, run, run_on, run_unread};

fn fixture(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("test-fixtures").join(name)).unwrap()
}

/// Ten lines. The MAC is on the seventh, and the address on the ninth.
fn host(name: &str, mac: &str) -> String {
    format!(
        "apiVersion: metal3.io/v1alpha1\nkind: BareMetalHost\nmetadata:\n  name: {name}\nspec:\n  online: true\n  \
         bootMACAddress: \"{mac}\"\n  bmc:\n    address: redfish://{name}.example\n    credentialsName: bmc\n"
    )
}

fn object(name: &str, mac: &str) -> Value {
    serde_saphyr::from_str(&host(name, mac)).unwrap()
}

const MAC: &str = "52:54:00:00:00:01";

fn report(ran: &Ran) -> Value {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap_or_else(|error| panic!("{error}: {ran:?}"));
    assert_eq!(ran.code, i32::from(report["findings"] != json!([])), "{ran:?}");
    report
}

fn lint(input: impl AsRef<[u8]>) -> Value {
    report(&run_on(input.as_ref(), &["lint", "-o", "json"]))
}

/// Each as "LINE CODE".
fn brief(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    findings.map(|finding| format!("{} {}", finding["line"], finding["code"].as_str().unwrap())).collect()
}

#[test]
fn valid_manifests_pass() {
    let ran = run(&["lint", "config/samples", "test-fixtures/lint/valid.yaml", "-o", "json"]);
    let report = report(&ran);
    assert_eq!((&report["findings"], &report["warnings"], ran.stderr.as_str()), (&json!([]), &json!([]), ""));
    assert!(report["hosts"].as_u64() >= Some(7), "{report}");
    let ran = run(&["lint", "test-fixtures/lint/valid.yaml"]);
    assert_eq!(ran, Ran { code: 0, stdout: "Checked 4 hosts in 1 file: 0 findings\n".into(), stderr: String::new() });
}

#[test]
fn each_mistake_is_found_once_on_its_line_and_no_credential_is_shown() {
    for name in ["lint/refused.yaml", "lint/stored.yaml"] {
        let text = fixture(name);
        let marked = text.lines().zip(1_u64..).filter_map(|(line, number)| {
            let (code, words) = line.split_once(" # ")?.1.split_once(": ")?;
            Some((format!("{number} {code}"), words))
        });
        let (expected, words): (Vec<String>, Vec<&str>) = marked.unzip();
        let report = lint(&text);
        assert_eq!(brief(&report), expected, "{report:#}");
        for (finding, words) in report["findings"].as_array().unwrap().iter().zip(words) {
            assert!(finding["message"].as_str().unwrap().contains(words), "{words}: {finding}");
        }
        assert!(!report.to_string().contains("hunter"), "{report:#}");
    }
}

#[test]
fn a_duplicate_names_both_hosts_across_files_and_namespaces() {
    let folder = tempfile::tempdir().unwrap();
    let [first, second] = ["a.yaml", "b.yaml"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    fs::write(&first, host("w1", MAC)).unwrap();
    fs::write(&second, host("w2", "52-54-00-00-00-01").replace("metadata:\n", "metadata:\n  namespace: b\n")).unwrap();

    let message = format!("MAC address {MAC} conflicts with a/w1 at {first}:7");
    let ran = run(&["lint", "-n", "a", &first, &second]);
    let stdout = format!("{second}:8: b/w2: {message} [duplicate-mac]\nChecked 2 hosts in 2 files: 1 finding\n");
    assert_eq!(ran, Ran { code: 1, stdout, stderr: String::new() });

    let other = json!({ "host": "a/w1", "file": first, "line": 7 });
    let finding = json!({ "file": second, "line": 8, "host": "b/w2", "code": "duplicate-mac", "message": message, "other": other });
    assert_eq!(
        report(&run(&["lint", "-n", "a", "--output", "json", &first, &second])),
        json!({ "files": 2, "hosts": 2, "findings": [finding], "warnings": [] })
    );
    let unread = run_unread(&["lint", &first, &second]);
    assert_eq!((unread.code, unread.stderr.as_str()), (1, ""));
}

#[test]
fn a_mistake_in_the_name_hides_no_duplicate() {
    let other = "52:54:00:00:00:02";
    let hosts =
        [host("w1", MAC), host("w1", other), host("w2", other), host("w3", MAC).replace("name: w3", "labels: {}")];
    let expected = ["15 duplicate-name", "29 duplicate-mac", "36 missing-field", "40 duplicate-mac"];
    assert_eq!(brief(&lint(hosts.join("---\n"))), expected);
}

#[test]
fn a_duplicate_address_has_its_port_where_bmcs_share_a_host() {
    let at = |name: &str, address: &str| host(name, "").replace(&format!("redfish://{name}.example"), address);
    for (scheme, path) in [("ipmi", ""), ("redfish", "/redfish/v1/systems/1")] {
        let hosts = [("w1", 6230), ("w2", 6231), ("w3", 6231)]
            .map(|(name, port)| at(name, &format!("{scheme}://bmc.example:{port}{path}?token=hunter2")));
        let report = lint(hosts.join("---\n"));
        assert_eq!(brief(&report), ["31 duplicate-address"]);
        let message = format!("BMC address bmc.example:6231{path} conflicts with default/w2 at <stdin>:20");
        assert_eq!(report["findings"][0]["message"], message);
    }
}

#[test]
fn a_secret_has_one_login_of_a_usable_length() {
    let with = |passwords: &[&str]| {
        let secret =
            "---\napiVersion: v1\nkind: Secret\nmetadata: {name: bmc}\nstringData:\n  username: a\n  password:";
        lint(passwords.iter().fold(host("w1", MAC), |text, password| format!("{text}{secret} {password}\n")))
    };
    let longest = "x".repeat(1024);
    assert_eq!(brief(&with(&[longest.as_str(), longest.as_str()])), [""; 0]);
    assert_eq!(brief(&with(&["x".repeat(1025).as_str()])), ["17 invalid-secret"]);
    let report = with(&["hunter1", "hunter2"]);
    assert_eq!(brief(&report), ["21 invalid-secret"]);
    let text = report.to_string();
    assert!(text.contains("is also at <stdin>:14 with another login") && !text.contains("hunter"), "{text}");
}

#[test]
fn what_import_prints_passes() {
    let sheet = "name,bmc_address,boot_mac,username,password\n\
                 w1,redfish://a.example/redfish/v1/Systems/1,525400123456,admin,007\n\
                 w2,ipmi://b.example,5254.0012.3457,yes,\"a: #b\"\n";
    let report = lint(run_on(sheet.as_bytes(), &["import", "-"]).stdout);
    assert_eq!(report, json!({ "files": 1, "hosts": 2, "findings": [], "warnings": [] }));
}

#[test]
fn findings_beside_a_kustomization_come_with_the_way_to_check_it() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let check = || run(&["lint", folder.path().to_str().unwrap()]);
    write("kustomization.yaml", "resources: [host.yaml]\n");
    write("host.yaml", &host("w1", MAC));
    assert_eq!(check().stderr, "");
    write("patch.yaml", &host("w1", MAC));
    let ran = check();
    assert!(ran.code == 1 && ran.stderr.ends_with("run: oc kustomize FOLDER | rackwright lint\n"), "{ran:?}");
}

#[test]
fn the_record_in_an_export_holds_the_macs_that_were_found() {
    let mut record: Value = serde_json::from_str(&fixture("records/v1.json")).unwrap();
    record.as_object_mut().unwrap().remove("refusal");
    let mut export = object("worker-1", "52:54:00:ee:5e:a2");
    export["metadata"] = json!({
        "name": "worker-1", "namespace": "metal", "annotations": { "rackwright.dev/record": record.to_string() },
    });
    assert_eq!(brief(&lint(export.to_string())), [""; 0]);
    let report = lint(format!("{}---\n{export}", host("w2", "52:54:00:ee:5e:a3")));
    assert_eq!(brief(&report), ["7 duplicate-mac"]);
    assert_eq!(report["findings"][0]["other"]["host"], "metal/worker-1");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let (first, second) = (format!("# café\n{}", host("w1", MAC)), format!("---\n{}", host("w2", MAC)));
    let clean = format!("{first}{second}");
    let expected = lint(&clean);
    assert_eq!(brief(&expected), ["19 duplicate-mac"]);
    let windows = clean.replace('\n', "\r\n");
    let variants: [(&str, Vec<u8>); 7] = [
        ("CRLF", windows.clone().into_bytes()),
        ("CR", clean.replace('\n', "\r").into_bytes()),
        ("no last line end", clean.trim_end().as_bytes().to_vec()),
        ("joined, with two marks", format!("\u{feff}{first}\u{feff}{second}").into_bytes()),
        ("UTF-16LE", format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("UTF-16BE", clean.encode_utf16().flat_map(u16::to_be_bytes).collect()),
        ("Windows-1252", encoding_rs::WINDOWS_1252.encode(&clean).0.into_owned()),
    ];
    for (name, bytes) in variants {
        assert_eq!(lint(bytes), expected, "{name}");
    }
}

#[test]
fn json_and_lists_are_read_in_every_shape() {
    let (first, second) = (object("w1", MAC), object("w2", MAC));
    let bare = |object: &Value| json!({ "metadata": object["metadata"], "spec": object["spec"] });
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [first, second] });
    let typed = json!({ "apiVersion": "metal3.io/v1alpha1", "kind": "BareMetalHostList", "items": [bare(&first), bare(&second)] });
    for text in [
        format!("{first}{second}"),
        format!("{first}\n{second}\n"),
        format!("{first:#}\n{second:#}\n"),
        format!("{first:#}\n---\n{second:#}\n"),
        format!("[{first},\n{second}]").replace('/', "\\/"),
        format!("{list:#}").replace("  ", "\t"),
        format!("{typed:#}"),
    ] {
        let line = text[..text.rfind("bootMACAddress").unwrap()].matches('\n').count() + 1;
        assert_eq!(brief(&lint(&text)), [format!("{line} duplicate-mac")], "{text}");
    }
}

#[test]
fn a_folder_is_searched_in_order_and_each_file_read_once() {
    let folder = tempfile::tempdir().unwrap();
    let at = |name: &str| folder.path().join(name);
    for name in ["rack", ".git"] {
        fs::create_dir(at(name)).unwrap();
    }
    for (file, name) in [("z.YML", "z"), ("rack/b.yaml", "b"), (".git/c.yaml", "c"), ("d.yaml.orig", "d")] {
        fs::write(at(file), host(name, MAC)).unwrap();
    }
    fs::write(at("a.json"), object("a", MAC).to_string()).unwrap();
    symlink(folder.path(), at("rack/loop")).unwrap();
    symlink(at("a.json"), at("link.json")).unwrap();

    let (root, again) = (folder.path().to_str().unwrap(), at("rack/../z.YML"));
    let arguments = ["lint", "-o", "json", root, again.to_str().unwrap(), "-"];
    let report = report(&run_on(host("piped", MAC).as_bytes(), &arguments));
    let findings = report["findings"].as_array().unwrap();
    let hosts: Vec<&str> = findings.iter().map(|finding| finding["host"].as_str().unwrap()).collect();
    assert_eq!(hosts, ["default/b", "default/z", "default/piped"]);
    assert_eq!((&report["files"], &findings[2]["file"]), (&json!(4), &json!("<stdin>")));
    assert!(findings.iter().all(|finding| finding["other"]["host"] == "default/a"), "{report}");
}

#[test]
fn a_syntax_error_quotes_nothing_and_hides_no_other_document() {
    for broken in ["password: @hunter2", "password: *hunter2", "password: \"hunter2", "password: hunter2: x", "hunter2"]
    {
        let report = lint(format!("{broken}\n---\n{}", host("w1", "none")));
        let found = brief(&report);
        assert!(
            matches!(&found[..], [first, last] if first.ends_with(" syntax") && last == "9 invalid-mac"),
            "{report}"
        );
        assert!(!report.to_string().contains("hunter") && !report.to_string().contains('@'), "{report}");
    }
    assert_eq!(brief(&lint(b"PK\x03\x04\0\0")), ["1 syntax"]);
    assert_eq!(brief(&lint("kind: Pod\nmetadata:\n  name: {{ .Values.name }}\n")), ["3 syntax"]);
}

#[test]
fn a_syntax_error_names_its_cause_on_its_line() {
    for (right, wrong, line, words) in [
        ("online: ", "online:\u{a0}", 6, "no-break"),
        ("credentialsName: ", "credentialsName:\u{a0}", 10, "no-break"),
        ("  bootMAC", "\u{a0} bootMAC", 7, "no-break"),
        ("  ", "\u{a0}\u{a0}", 4, "no-break"),
        ("  ", "\t", 4, "has a tab"),
        ("  online", "\tonline", 6, "has a tab"),
        ("    credentials", "  \tcredentials", 10, "has a tab"),
        ("online: ", "online:", 7, "the key above lacks a colon and a space"),
        ("  bootMAC", " bootMAC", 7, "not indented like those above"),
    ] {
        let ran = run_on(host("w1", MAC).replace(right, wrong).as_bytes(), &["lint", "-o", "json"]);
        assert_eq!(brief(&report(&ran)), [format!("{line} syntax")], "{wrong:?}");
        assert!(ran.stdout.contains(words) && ran.stderr.is_empty(), "{ran:?}");
    }
}

#[test]
fn a_host_that_a_missing_separator_would_lose_is_a_finding() {
    assert_eq!(brief(&lint(host("w1", MAC) + &host("w2", MAC))), ["12 repeated-key"]);
    assert_eq!(brief(&lint(host("w1", MAC) + "apiVersion: v1\nkind: ConfigMap\n")), ["12 repeated-key"]);
    assert_eq!(brief(&lint(host("w1", MAC) + "...\n" + &host("w2", MAC))), ["12 syntax"]);
}

#[test]
fn what_has_no_effect_is_shown_and_fails_nothing() {
    let ran = run_on((host("w1", MAC) + "  taints: [{key: a, effect: NoSchedule}]\n").as_bytes(), &["lint"]);
    let stdout = "<stdin>:11: default/w1: spec.taints has no effect [warning]\nChecked 1 host in 1 file: 0 findings, 1 warning\n";
    assert_eq!(ran, Ran { code: 0, stdout: stdout.into(), stderr: String::new() });
}

#[test]
fn a_manifest_cannot_write_to_the_terminal() {
    let ran = run_on((host("\"w\\e[2J\"", MAC) + "  \"a\\nb\\e\": 1\n").as_bytes(), &["lint", "-o", "json"]);
    let report = report(&ran);
    assert!(brief(&report).contains(&"11 unknown-field".to_owned()), "{report}");
    for finding in report["findings"].as_array().unwrap() {
        assert_eq!(finding["host"], "default/w [2J");
        assert!(!finding["message"].as_str().unwrap().contains(char::is_control), "{finding}");
    }
}

#[test]
fn input_with_no_host_says_so() {
    let ran = run_on(b"# nothing\n---\n", &["lint"]);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, "rackwright: found no BareMetalHost in the input\n"));
}

#[test]
fn not_being_able_to_check_is_neither_a_pass_nor_a_finding() {
    let folder = tempfile::tempdir().unwrap();
    let large = folder.path().join("large.yaml");
    fs::File::create(&large).unwrap().set_len((128 << 20) + 1).unwrap();
    for (arguments, words) in [
        (["config/samples", "absent.yaml"], "cannot read absent.yaml"),
        (["config/samples", "--cluster"], "cannot find a cluster"),
        (["config/samples", large.to_str().unwrap()], "is larger than 128 MiB"),
    ] {
        let ran = run(&["lint", "-o", "json", arguments[0], arguments[1]]);
        let printed: Value = serde_json::from_str(&ran.stdout).unwrap();
        assert!(ran.code == 2 && ran.stderr.contains(words), "{ran:?}");
        assert!(printed["error"].as_str().unwrap().contains(words), "{ran:?}");
    }
}

#[test]
fn a_document_past_a_limit_is_a_finding() {
    let mut bomb = "a0: &a0 [x]\n".to_owned();
    for level in 1..30 {
        bomb += &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", "));
    }
    let deep = |depth: usize| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    for (text, words) in [(bomb, "its aliases"), (deep(70), "64 deep"), (deep(100_000), "64 deep")] {
        let report = lint(text);
        let finding = &report["findings"][0];
        assert!(finding["code"] == "limit" && finding["message"].as_str().unwrap().contains(words), "{report}");
    }
}

#[test]
fn ten_thousand_hosts_are_checked_even_if_half_are_copies() {
    let mac = |n: u32| {
        if n.is_multiple_of(2) { MAC.to_owned() } else { format!("52:54:01:00:{:02x}:{:02x}", n >> 8, n & 255) }
    };
    let hosts: Vec<String> = (0..10_000).map(|n| host(&format!("w{n}"), &mac(n))).collect();
    let report = lint(hosts.join("---\n"));
    let findings = report["findings"].as_array().unwrap();
    assert_eq!((&report["hosts"], findings.len()), (&json!(10_000), 4_999));
    assert!(findings.iter().all(|finding| finding["other"]["host"] == "default/w0"));
}
