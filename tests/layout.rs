//! Imports point one way, and the modules that decide do no I/O.

#![allow(clippy::unwrap_used)]

#[path = "layout/paths.rs"]
mod paths;

use std::{fs, path::Path};

/// Each module, and those above it here that it builds on. It may import them, and whatever they may.
const MODULES: &[(&str, &[&str])] = &[
    ("lib", &[]),
    ("text", &[]),
    ("gate", &[]),
    ("listener", &[]),
    ("intake", &["text"]),
    ("egress", &["text"]),
    ("api", &["text"]),
    ("identity", &["api"]),
    ("protocol", &["identity"]),
    ("agent", &["protocol"]),
    ("lifecycle", &["protocol"]),
    ("kubernetes", &["gate", "identity"]),
    ("scope", &["kubernetes"]),
    ("metrics", &["kubernetes", "lifecycle", "listener"]),
    ("bmc", &["egress", "intake", "metrics"]),
    ("boot", &["egress", "intake", "metrics"]),
    ("controller", &["bmc", "boot", "scope"]),
    ("machines", &["egress", "scope"]),
    ("cli", &["controller", "machines"]),
    ("lab", &["agent"]),
    ("fuzz", &["boot"]),
    ("bin/rackwright", &["cli"]),
    ("bin/rackwright-agent", &["agent"]),
    ("bin/rackwright-lab", &["lab"]),
];

/// Any module's tests may import these.
const FOR_TESTS: &[&str] = &["fuzz", "lab"];

/// Their tests may read files, and nothing more.
const NO_IO: &[&str] =
    &["api", "identity", "lifecycle", "machines/plan", "machines/view", "metrics", "protocol", "text"];
const BUT_FOR: &[&str] = &["metrics/endpoint"];

const IO: &[&str] = &[
    "axum",
    "dns_lookup",
    "hyper_util",
    "kube::Api",
    "kube::Client",
    "kube::api::Api",
    "kube::client",
    "kube::runtime",
    "reqwest",
    "rustix",
    "std::env",
    "std::fs",
    "std::net::TcpListener",
    "std::net::TcpStream",
    "std::net::ToSocketAddrs",
    "std::net::UdpSocket",
    "std::process",
    "std::thread",
    "tokio",
    "tokio_util",
    "Instant::now",
    "SystemTime::now",
    "Timestamp::now",
    "Zoned::now",
];

/// Its path under `src`, and its text.
type File = (String, String);

fn files_in(folder: &Path, prefix: &str) -> Vec<File> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = format!("{prefix}{}", path.file_name().unwrap().to_str().unwrap());
        if path.is_dir() {
            files.extend(files_in(&path, &format!("{name}/")));
        } else if name.ends_with(".rs") {
            files.push((name, fs::read_to_string(&path).unwrap()));
        }
    }
    files.sort();
    files
}

fn module_of(file: &str) -> Vec<&str> {
    file.trim_end_matches(".rs").split('/').filter(|name| *name != "mod" && file != "lib.rs").collect()
}

fn is_in(file: &str, module: &str) -> bool {
    Path::new(file.trim_end_matches(".rs")).starts_with(module)
}

fn builds_on(module: &str) -> Option<&'static [&'static str]> {
    MODULES.iter().find(|row| row.0 == module).map(|row| row.1)
}

fn may_import(module: &str, other: &str) -> bool {
    module == other || builds_on(module).unwrap().iter().any(|below| may_import(below, other))
}

fn is_io(path: &[&str]) -> bool {
    let path = format!("::{}::", path.join("::"));
    IO.iter().any(|io| path.contains(&format!("::{io}::")))
}

fn faults(files: &[File]) -> Vec<String> {
    let scans: Vec<paths::Scan> = files.iter().map(|(file, text)| paths::scan(&module_of(file), text)).collect();
    let test_modules: Vec<String> =
        scans.iter().flat_map(|scan| &scan.test_modules).map(|module| module.join("/")).collect();
    let mut faults = Vec::new();
    for ((file, _), scan) in files.iter().zip(&scans) {
        let Some(module) = MODULES.iter().map(|row| row.0).find(|module| is_in(file, module)) else {
            faults.push(format!("{file}: its module is missing from MODULES"));
            continue;
        };
        let is_test = test_modules.iter().any(|module| is_in(file, module));
        let does_no_io = NO_IO.iter().any(|part| is_in(file, part)) && !BUT_FOR.iter().any(|part| is_in(file, part));
        for paths::Mention { line, path, in_test } in &scan.mentions {
            let in_test = is_test || *in_test;
            let test_reads_a_file = in_test && matches!(path[..], ["std", "fs", ..]);
            if let ["crate", other, ..] = path[..] {
                let for_a_test = in_test && FOR_TESTS.contains(&other);
                if builds_on(other).is_some() && !may_import(module, other) && !for_a_test {
                    faults.push(format!("{file}:{line}: {module} may not import {other}"));
                }
            } else if does_no_io && is_io(path) && !test_reads_a_file {
                faults.push(format!("{file}:{line}: {} is I/O", path.join("::")));
            }
        }
    }
    faults
}

#[test]
fn the_source_follows_the_design() {
    let files = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), "");
    for module in MODULES.iter().map(|row| row.0).chain(NO_IO.iter().chain(BUT_FOR).copied()) {
        assert!(files.iter().any(|(file, _)| is_in(file, module)), "there is no module {module}");
    }
    let faults = faults(&files);
    assert!(faults.is_empty(), "under src/:\n{}", faults.join("\n"));
}

#[test]
fn the_table_has_no_cycle() {
    for (at, (module, below)) in MODULES.iter().enumerate() {
        for other in *below {
            assert!(MODULES[..at].iter().any(|row| row.0 == *other), "{other} must be listed above {module}");
        }
    }
}

#[test]
fn each_kind_of_fault_is_found_and_nothing_else() {
    let lifecycle = r##"use crate::{api::{self, State as S}, bmc::{Bmc}, text};
        use std::{fs, net::IpAddr};
        // crate::cli::run
        fn f<'a>(_: &'a str) { ('"', "\"crate::cli::run", r#"" tokio::spawn"#, jiff::Timestamp::now()); }
        #[cfg(test)]
        mod checks;
        #[cfg(test)]
        mod tests { use super::super::{fuzz, machines}; fn g() { crate::lab::Bmc::new(); } }
        fn h() { super::lab::Bmc::new(); }"##;
    let files = [
        ("lifecycle/mod.rs", lifecycle),
        ("lifecycle/checks.rs", "use {crate::fuzz, std::fs, std::process};"),
        ("lab/bmc.rs", "use super::{bmc, super::bmc::Bmc};"),
        ("metrics/endpoint/mod.rs", "use tokio::net;"),
        ("bin/rackwright.rs", "use rackwright::{cli, lab};"),
        ("labels.rs", ""),
    ];
    let expected = [
        "lifecycle/mod.rs:1: lifecycle may not import bmc",
        "lifecycle/mod.rs:2: std::fs is I/O",
        "lifecycle/mod.rs:4: jiff::Timestamp::now is I/O",
        "lifecycle/mod.rs:8: lifecycle may not import machines",
        "lifecycle/mod.rs:9: lifecycle may not import lab",
        "lifecycle/checks.rs:1: std::process is I/O",
        "lab/bmc.rs:1: lab may not import bmc",
        "bin/rackwright.rs:1: bin/rackwright may not import lab",
        "labels.rs: its module is missing from MODULES",
    ];
    assert_eq!(faults(&files.map(|(file, text)| (file.to_owned(), text.to_owned()))), expected);
}
