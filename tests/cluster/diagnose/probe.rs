//! `probe`, against the lab's BMCs.

use std::{fs, net::TcpListener, process::Stdio, time::Duration};

use base64::{Engine, prelude::BASE64_STANDARD};
use rackwright::lab::{
    Certificate,
    behaviour::{Oddity, PROFILES, Profile},
    ipmi::{Ipmi, IpmiSpec},
};
use rustix::process::{Pid, Signal, kill_process};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use super::{Ran, command, run, run_unread};
use crate::support::*;

const SESSIONS: &str = "SessionService/Sessions";

/// With no cluster to be found.
fn as_admin(world: &World, password: &str, arguments: &[&str]) -> Command {
    let mut command = command(world, &[&["probe", "--username", "admin"], arguments].concat());
    command.env("RACKWRIGHT_BMC_PASSWORD", password).env("KUBECONFIG", "/nonexistent").stdin(Stdio::null());
    command
}

async fn probe(world: &World, arguments: &[&str]) -> Ran {
    as_admin(world, "password", arguments).output().await.unwrap().into()
}

fn web(bmc: &Bmc) -> String {
    format!("http://{}", bmc.addr())
}

fn assert_untouched(bmc: &Bmc) {
    assert_eq!((bmc.writes(), bmc.open_sessions(), bmc.server(0).journal()), (0, 0, Vec::new()));
}

fn assert_says(ran: &Ran, code: i32, words: &[&str]) {
    assert!(ran.code == code && words.iter().all(|words| ran.stderr.contains(words)), "{words:?}: {ran:?}");
    assert!(!ran.stderr.contains('\u{1b}'), "{ran:?}");
}

fn apply(world: &World, manifests: &str) {
    let file = world.dir.path().join("probed.yaml");
    fs::write(&file, manifests).unwrap();
    world.kubectl(&["apply", "-f", file.to_str().unwrap()]);
}

#[tokio::test]
async fn what_it_prints_enrols_a_running_server_which_is_then_shown_as_held() {
    const PASSWORD: &str = "p'a\"s $(s) \\w";
    let world = World::new().await;
    let ip = world.loopback.ip().to_string();
    let bmc = world
        .bmc_with(1, |spec| {
            (spec.tls, spec.password) = (Some(world.authority.issue(&[&ip]).unwrap()), PASSWORD.into());
            spec.servers[0].powered_on = true;
            spec.servers[0].hardware.model = "Lab\n---\nkind: \u{1b}[2JServer".into();
        })
        .await;
    let (address, server) = (bmc.addr().to_string(), bmc.server(0));

    let ran: Ran = as_admin(&world, PASSWORD, &[&address, "-n", &world.namespace]).output().await.unwrap().into();
    let (uuid, boot_mac) = (server.hardware().uuid, format!("{} (the first NIC with a link", mac(&bmc)));
    let facts = ["answers HTTPS", "trusted", "CN=Rackwright lab BMC", "accepted", "RW0000001", &uuid, &boot_mac];
    assert_says(&ran, 0, &facts);
    assert_says(&ran, 0, &["Lab --- kind: [2JServer", "link up", "447 GiB", "virtual media   yes", "UEFI"]);
    assert_says(&ran, 0, &["no cluster was asked"]);
    assert!(!format!("{}{}", ran.stdout, ran.stderr).contains("$(s)"));
    assert_untouched(&bmc);

    let typed = world.dir.path().join("password");
    fs::write(&typed, format!("{PASSWORD}\n")).unwrap();
    let pasted = ran.stderr.lines().find(|line| line.contains("create secret generic host-rw0000001-bmc")).unwrap();
    let mut shell = Command::new("bash");
    shell.args(["-c", pasted]).stdin(fs::File::open(&typed).unwrap());
    shell.env("KUBECONFIG", world.cluster().dir.join("admin.kubeconfig")).env("KUBECACHEDIR", world.dir.path());
    assert!(shell.status().await.unwrap().success());
    apply(&world, &ran.stdout);
    let host = world.host_in(&world.namespace, "host-rw0000001");
    host.reaches("available").await;
    let stored = host.get().await;
    assert_eq!(stored["spec"]["bmc"]["address"], bmc.address(0));
    assert_eq!(stored["spec"]["bootMACAddress"], mac(&bmc));
    assert!(server.powered_on() && server.resets().is_empty());

    let again = run(&world, &["probe", &address, "--secret", "host-rw0000001-bmc"]).await;
    assert_says(&again, 0, &["/host-rw0000001 holds this BMC address", "no manifest is printed"]);
    assert!(again.stdout.is_empty() && !again.stderr.contains("no cluster was asked"), "{again:?}");

    let twin = world.bmc_with(2, |spec| spec.servers[0].hardware.macs.push(mac(&bmc))).await;
    let report = run(&world, &["probe", &web(&twin), "--secret", "bmc", "-o", "json"]).await.json();
    let holder = json!({ "namespace": world.namespace, "name": "host-rw0000001" });
    let holds = format!("the MAC address {}", mac(&bmc));
    assert_eq!(report["systems"][0]["heldBy"], json!([{ "host": holder, "holds": holds }]));
    assert_eq!(report["objects"][0]["spec"]["bmc"]["credentialsName"], "bmc");

    let free = world.bmc(3).await;
    assert_says(&run_unread(&world, &["probe", &web(&free), "--secret", "bmc"]).await, 0, &["no host holds"]);
    assert_says(&run(&world, &["probe", &web(&free), "--secret", "none"]).await, 1, &["none does not exist"]);
}

#[tokio::test]
async fn each_maker_s_bmc_gets_a_scheme_that_it_can_boot_by() {
    let world = World::stopped().await;
    for profile in PROFILES {
        let bmc = world.bmc_with(1, |spec| profile.apply(spec)).await;
        let report = probe(&world, &[&web(&bmc), "-o", "json"]).await.json();
        let (system, name) = (&report["systems"][0], profile.name);
        assert_eq!(report["objects"][0]["spec"]["bmc"]["address"], bmc.address(0), "{name}: {report}");
        assert_eq!(system["vendor"], profile.manufacturer, "{name}");
        assert_eq!((items(&system["nics"]).len(), items(&system["disks"]).len()), (2, 2), "{name}");
        assert_eq!((&system["boot"]["pxe"], &system["boot"]["uefiHttp"]), (&json!(true), &json!(true)), "{name}");
        assert_untouched(&bmc);
    }

    let old = world.bmc_with(1, |spec| Profile::named("supermicro-x10").unwrap().apply(spec)).await;
    let unlicensed = world.bmc_with(1, |spec| spec.behaviour.oddities = vec![Oddity::MediaUnlicensed]).await;
    for (bmc, words) in [(old, "virtual media   no\n"), (unlicensed, "install the licence")] {
        let ran = probe(&world, &[&web(&bmc)]).await;
        assert_says(&ran, 0, &[words, "several NICs could boot by PXE", "--network-boot", "will switch it on"]);
        assert!(ran.stdout.contains("\"redfish+http://") && !ran.stdout.contains("bootMACAddress"), "{ran:?}");
        assert_says(&probe(&world, &[&bmc.address(0)]).await, 0, &["does not offer the boot method"]);
    }
}

#[tokio::test]
async fn a_chassis_gives_a_host_for_each_server() {
    let world = World::new().await;
    let bmc = world.chassis([1, 2], Behaviour::default()).await;
    let one = probe(&world, &[&bmc.address(1), "-o", "json"]).await.json();
    assert_eq!(items(&one["objects"]).len(), 1);
    assert_eq!(one["objects"][0]["metadata"], json!({ "name": "host-rw0000002-2" }));
    assert_says(&probe(&world, &[&web(&bmc), "--boot-mac", &mac(&bmc)]).await, 1, &["is for one system"]);

    let ran = probe(&world, &[&web(&bmc), "--name", "sled", "--with-secret"]).await;
    assert_untouched(&bmc);
    apply(&world, &ran.stdout);
    for (name, serial) in [("sled-1", "RW0000001"), ("sled-2", "RW0000002")] {
        let status = world.host_in(&world.namespace, name).reaches("available").await;
        assert_eq!(status["hardware"]["systemVendor"]["serialNumber"], serial);
    }
}

#[tokio::test]
async fn no_credentials_go_to_a_certificate_that_is_not_trusted() {
    let world = World::stopped().await;
    let (certificate, pem) = Certificate::self_signed().unwrap();
    let bmc = world.bmc_with(1, |spec| spec.tls = Some(certificate)).await;
    let address = format!("https://{}/login.html", bmc.addr());
    let der = BASE64_STANDARD.decode(pem.lines().filter(|line| !line.starts_with('-')).collect::<String>()).unwrap();
    let pairs: Vec<String> = Sha256::digest(der).iter().map(|byte| format!("{byte:02X}")).collect();

    let refused = probe(&world, &[&address]).await;
    assert_says(&refused, 1, &["not trusted", &pairs.join(":"), "--disable-certificate-verification"]);
    assert_eq!((refused.stdout.as_str(), bmc.requests().len()), ("", 0));

    fs::write(world.dir.path().join("bmc.pem"), pem).unwrap();
    let anonymous = run(&world, &["probe", &address, "--bmc-ca-bundle", "bmc.pem"]).await;
    assert_says(&anonymous, 1, &[&pairs.join(":"), "no credentials were given; give --username"]);
    assert!(bmc.requests().iter().all(|request| !request.credentials));

    for (flag, trusted) in [("--bmc-ca-bundle=bmc.pem", true), ("--disable-certificate-verification", false)] {
        let report = probe(&world, &[&address, flag, "-o", "json"]).await.json();
        let spec = &report["objects"][0]["spec"]["bmc"];
        assert_eq!((&report["certificate"]["trusted"], &spec["address"]), (&json!(trusted), &json!(bmc.address(0))));
        assert_eq!(spec["disableCertificateVerification"], json!((!trusted).then_some(true)));
    }
    assert_untouched(&bmc);
}

#[tokio::test]
async fn a_password_is_tried_once_and_a_failure_names_its_step() {
    let world = World::stopped().await;
    let unclear = Effect::Status { code: 400, retry_after: None };
    for (sessions, effect, words) in [
        (true, None, "rejected the user name or password"),
        (false, None, "rejected the user name or password"),
        (true, Some(unclear), "gave no clear answer to the login (it answered 400)"),
        (true, Some(Effect::ActThenDrop), "(it broke the connection)"),
    ] {
        let bmc = world.bmc_with(1, |spec| spec.behaviour.sessions = sessions).await;
        effect.into_iter().for_each(|effect| bmc.inject(Fault::new(effect).path(SESSIONS)));
        let ran: Ran = as_admin(&world, "hunter2", &[&web(&bmc)]).output().await.unwrap().into();
        assert_says(&ran, 1, &["answers HTTP", words, "BMCs lock accounts"]);
        assert!(ran.stdout.is_empty() && !ran.stderr.contains("hunter2"));
        // Anybody may read the root, so a password that goes with it is not looked at.
        let tries = bmc.requests().into_iter().filter(|request| request.credentials && request.path != "/redfish/v1/");
        assert_eq!(tries.count(), 1, "{words}");
    }

    let bmc = world.bmc(1).await;
    let refused = probe(&world, &[&format!("https://root:hunter2@{}", bmc.addr())]).await;
    assert_says(&refused, 1, &["contains a user name or password"]);
    assert!(!refused.stderr.contains("hunter2") && bmc.requests().is_empty());

    let file = world.dir.path().join("password");
    let utf16: Vec<u8> = "\u{feff}password\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (input, code, words) in [(utf16, 0, "accepted"), (b"admin\npassword\n".to_vec(), 1, "not one line")] {
        fs::write(&file, input).unwrap();
        let mut piped = as_admin(&world, "hunter2", &[&web(&bmc), "--password-stdin"]);
        piped.stdin(fs::File::open(&file).unwrap());
        assert_says(&piped.output().await.unwrap().into(), code, &[words]);
    }

    bmc.inject(Fault::new(Effect::ActThenDrop).path("Storage"));
    let report = probe(&world, &[&web(&bmc), "-o", "json"]).await.json();
    assert_eq!((&report["failure"]["step"], &report["objects"]), (&json!("systems"), &json!([])));
    assert_eq!(report["systems"][0]["serial"], "RW0000001");
    assert_untouched(&bmc);

    let closed = TcpListener::bind(world.loopback).unwrap().local_addr().unwrap();
    assert_says(&probe(&world, &[&closed.to_string()]).await, 1, &["the port is closed", "write ipmi://"]);
}

#[tokio::test]
async fn a_terminal_is_asked_for_the_password_while_the_report_goes_to_a_file() {
    let world = World::stopped().await;
    let bmc = world.bmc(1).await;
    let line = format!("'{}' probe {} --username admin 2>report", env!("CARGO_BIN_EXE_rackwright"), web(&bmc));
    let typist = r#": >screen; { printf 'go\rstray\r'; until grep -q Password: screen; do sleep 0.1; done; printf "$1"
        until grep -q 'speed .* baud' screen; do sleep 0.1; done; } | script -qfec "read first; $0; stty -a" screen"#;
    for (keys, outcome) in [(r"password\r", "accepted"), (r"pass\003", "the prompt was interrupted")] {
        let mut shell = Command::new("timeout");
        shell.args(["60", "sh", "-c", typist, &line, keys]).current_dir(world.dir.path());
        shell.env_clear().env("PATH", std::env::var_os("PATH").unwrap());
        let ran: Ran = shell.output().await.unwrap().into();
        assert!(ran.stdout.contains("Password: \r\n") && ran.stdout.contains(" echo "), "{ran:?}");
        let report = fs::read_to_string(world.dir.path().join("report")).unwrap();
        assert!(report.contains(outcome), "{report}");
    }
    assert_eq!(bmc.logins(), 1);
}

#[tokio::test]
async fn an_interrupted_probe_logs_out() {
    let world = World::stopped().await;
    let during_the_login = Fault::new(Effect::Delay(Duration::from_secs(1))).method("POST");
    for fault in [during_the_login, Fault::new(Effect::Hang).path("Storage")] {
        let bmc = world.bmc(1).await;
        bmc.inject(fault);
        bmc.inject(Fault::new(Effect::Hang).path("Storage"));
        let mut command = as_admin(&world, "password", &[&web(&bmc)]);
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        eventually("the slow request", async || bmc.strikes() > 0).await;
        kill_process(Pid::from_raw(child.id().unwrap().try_into().unwrap()).unwrap(), Signal::INT).unwrap();
        assert_says(&child.wait_with_output().await.unwrap().into(), 1, &["interrupted"]);
        assert_eq!(bmc.logins(), 1);
        assert_untouched(&bmc);
    }
}

#[tokio::test]
async fn ipmi_shows_the_power_and_the_uuid_and_needs_to_be_told_the_mac() {
    let world = World::new().await;
    let bmc = world.bmc_with(1, |spec| spec.servers[0].powered_on = true).await;
    let server = bmc.server(0);
    let spec = IpmiSpec::new(server_program("ipmi_sim"), world.loopback, &server);
    let ipmi = Ipmi::start(server.clone(), spec).await.unwrap();
    let address = ipmi.address();

    let wrong: Ran = as_admin(&world, "hunter2", &[&address]).output().await.unwrap().into();
    assert_says(&wrong, 1, &["answers IPMI", "rejected the user name or password"]);
    assert_says(&probe(&world, &[&address]).await, 0, &[&server.hardware().uuid, "until you give --boot-mac"]);

    let ran = probe(&world, &[&address, "--name", "old", "--boot-mac", &mac(&bmc), "--with-secret"]).await;
    apply(&world, &ran.stdout);
    let host = world.host_in(&world.namespace, "old");
    host.reaches("available").await;
    assert_eq!(host.get().await["spec"]["inspectionMode"], "disabled");
    assert!(server.powered_on() && server.writes() == 0);
}
