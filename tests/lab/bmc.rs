//! BMCs, their faults, and the binary.

use std::{process::Stdio, time::Duration};

use rackwright::lab::{
    Authority, Behaviour, Bmc, BmcSpec, Boot, Effect, Error, Fault, Hardware, PowerState, ServerSpec,
};
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn only_the_root_is_open_and_sessions_come_and_go() {
    let lab = Lab::with(Behaviour { session_limit: Some(1), ..Behaviour::default() }).await;
    assert_eq!(header(&send(lab.anonymous(Method::GET, "/redfish/v1")).await, "location"), "/redfish/v1/");
    assert_eq!(status(lab.anonymous(Method::GET, "/redfish/v1/")).await, 200);
    assert_eq!(status(lab.anonymous(Method::GET, SYSTEM)).await, 401);

    let with = |session: &Response, method, path: &str| {
        lab.anonymous(method, path).header("x-auth-token", header(session, "x-auth-token"))
    };
    let first = lab.log_in("password").await;
    assert_eq!(status(with(&first, Method::GET, SYSTEM)).await, 200);
    assert_eq!(lab.log_in("password").await.status(), 503);
    lab.bmc.expire_sessions();
    assert_eq!(status(with(&first, Method::GET, SYSTEM)).await, 401);
    let second = lab.log_in("password").await;
    assert_eq!(status(with(&second, Method::DELETE, &header(&second, "location"))).await, 204);

    let bmc = &lab.bmc;
    assert_eq!((bmc.logins(), bmc.failed_logins(), bmc.open_sessions(), bmc.writes()), (2, 0, 0, 0));
    let secrets: Vec<_> = bmc.requests()[2..5].iter().map(|r| (r.status, r.credentials, r.token)).collect();
    assert_eq!(secrets, [(Some(401), false, false), (Some(201), true, false), (Some(200), false, true)]);
}

#[tokio::test]
async fn accounts_lock_and_passwords_expire() {
    let lab = Lab::with(Behaviour { lockout_after: Some(2), ..Behaviour::default() }).await;
    assert_eq!(lab.log_in("wrong").await.status(), 401);
    assert_eq!(status(lab.anonymous(Method::GET, SYSTEM).basic_auth("admin", Some("wrong"))).await, 401);
    assert_eq!(lab.log_in("password").await.status(), 401);
    assert_eq!(lab.bmc.failed_logins(), 3);
    lab.bmc.set_password("new");
    assert_eq!(lab.log_in("new").await.status(), 201);

    let lab = Lab::with(Behaviour { password_change_required: true, ..Behaviour::default() }).await;
    assert_eq!(lab.log_in("password").await.status(), 201);
    assert!(message(send(lab.request(Method::GET, SYSTEM)).await).await.contains("PasswordChangeRequired"));

    let lab = Lab::with(Behaviour { sessions: false, ..Behaviour::default() }).await;
    assert_eq!(lab.get("/redfish/v1/").await["Links"], json!({}));
    assert_eq!(lab.log_in("password").await.status(), 404);
}

#[tokio::test]
async fn inventory_has_the_traps_of_real_hardware() {
    let lab = Lab::polite().await;
    let system = lab.get(SYSTEM).await;
    assert_eq!(system["UUID"], Hardware::numbered(1).uuid);
    let processors = lab.follow(&system["Processors"]).await;
    assert_eq!(lab.each(&processors["Members"], "/ProcessorType").await, ["GPU", "CPU", "CPU"]);
    let storage = lab.follow(&lab.follow(&system["Storage"]).await["Members"][0]).await;
    assert_eq!(lab.each(&storage["Drives"], "/Status/State").await, ["Enabled", "Enabled", "Absent"]);
    let macs = async || lab.each(&lab.follow(&system["EthernetInterfaces"]).await["Members"], "/MACAddress").await;
    assert_eq!(macs().await, ["52:54:00:00:00:02", "52:54:00:00:00:03", "BE:3A:F2:B6:05:9F"]);

    lab.bmc.server(0).replace_hardware(Hardware { uuid: String::new(), macs: Vec::new(), ..Hardware::numbered(1) });
    assert_eq!(lab.get(SYSTEM).await.get("UUID"), None);
    assert_eq!(macs().await, ["BE:3A:F2:B6:05:9F"]);
}

#[tokio::test]
async fn systems_behind_one_bmc_are_paged_and_counted_apart() {
    let baseboard = ServerSpec { id: "HGX".into(), resettable: false, ..ServerSpec::numbered(2) };
    let behaviour = Behaviour { page_size: Some(1), ..Behaviour::default() };
    let lab = Lab::start(vec![baseboard, ServerSpec::numbered(1)], behaviour).await;
    let first = lab.get("/redfish/v1/Systems").await;
    assert_eq!(lab.follow(&first["Members"][0]).await.get("Actions"), None);
    let second = lab.get(first["Members@odata.nextLink"].as_str().unwrap()).await;
    assert_eq!(second["Members"], json!([{"@odata.id": SYSTEM}]));
    assert_eq!(second.get("Members@odata.nextLink"), None);

    assert_eq!(status(lab.anonymous(Method::POST, RESET)).await, 401);
    assert_eq!((lab.bmc.writes(), lab.bmc.server(0).writes(), lab.bmc.server(1).writes()), (1, 0, 1));
}

#[tokio::test]
async fn power_takes_time_and_refuses_what_is_already_so() {
    let slow = ServerSpec { power_delay: NEVER, ignores_graceful_shutdown: true, ..ServerSpec::numbered(1) };
    let lab = Lab::start(vec![slow], Behaviour::default()).await;
    let server = lab.bmc.server(0);
    let after = async |reset_type| (lab.reset(reset_type).await, lab.get(SYSTEM).await["PowerState"].clone());
    assert_eq!(after("ForceOff").await, (409, json!("Off")));
    assert_eq!(after("On").await, (204, json!("PoweringOn")));
    assert_eq!(server.boots(), []);
    server.set_power(true);
    assert_eq!(after("On").await, (409, json!("On")));
    assert_eq!(after("GracefulShutdown").await, (204, json!("On")));
    server.set_ignores_graceful_shutdown(false);
    assert_eq!(after("GracefulShutdown").await, (204, json!("PoweringOff")));
    assert_eq!(server.resets(), ["ForceOff", "On", "On", "GracefulShutdown", "GracefulShutdown"]);
}

#[tokio::test]
async fn each_boot_follows_the_override_and_media_of_its_moment() {
    let (lab, (files, _dir)) = (Lab::polite().await, files().await);
    let (server, url) = (lab.bmc.server(0), files.url("a.iso"));
    let boot = async |reset_type| {
        assert_eq!(lab.reset(reset_type).await, 204);
        lab.power_reaches(PowerState::On).await;
    };
    assert_eq!(lab.post(INSERT, json!({"Image": url})).await.status(), 204);
    assert_eq!(lab.post(INSERT, json!({"Image": url})).await.status(), 409);
    assert_eq!(files.fetches(), 1);

    send(lab.boot_from_cd("Once")).await;
    boot("On").await;
    boot("ForceRestart").await;
    send(lab.boot_from_cd("Continuous")).await;
    boot("GracefulRestart").await;
    boot("PowerCycle").await;
    lab.post(EJECT, json!({})).await;
    boot("ForceRestart").await;
    let cd = Boot::Cd { url };
    assert_eq!(server.boots(), [cd.clone(), Boot::Disk, cd.clone(), cd, Boot::Disk]);
    lab.reset("ForceOff").await;
    lab.power_reaches(PowerState::Off).await;
}

#[tokio::test]
async fn media_that_cannot_be_fetched_is_refused_by_name() {
    let (lab, (files, _dir)) = (Lab::polite().await, files().await);
    // This spelling reaches our own file server, yet is no loopback address to the lab: a leak would be counted.
    let foreign = files.url("a.iso").replace("127.0.0.1", "[::ffff:127.0.0.1]");
    let redirector = Lab::polite().await;
    redirector.bmc.inject(Fault::new(Effect::Redirect(foreign.clone())));
    for url in [files.url("absent.iso"), foreign, format!("http://{}/a.iso", redirector.bmc.addr())] {
        assert!(message(lab.post(INSERT, json!({"Image": url})).await).await.contains(&url));
    }
    assert_eq!((lab.bmc.server(0).media(), files.fetches()), (None, 0));
}

#[tokio::test]
async fn a_bmc_may_refuse_https_media_or_never_fetch_any() {
    let (files, _dir) = files().await;
    let lab = Lab::with(Behaviour { https_media: false, fetches_media: false, ..Behaviour::default() }).await;
    let (server, url) = (lab.bmc.server(0), files.url("a.iso"));
    let secure = url.replace("http:", "https:");
    assert!(message(lab.post(INSERT, json!({"Image": secure})).await).await.contains(&secure));
    lab.insert(&url).await;
    lab.boot("Cd", "UEFI").await;
    lab.boot("Hdd", "UEFI").await;
    assert_eq!((server.media(), server.boots(), files.fetches()), (Some(url), vec![Boot::Nothing, Boot::Disk], 0));
}

#[tokio::test]
async fn media_is_followed_through_a_redirect() {
    let (lab, redirector, (files, _dir)) = (Lab::polite().await, Lab::polite().await, files().await);
    redirector.bmc.inject(Fault::new(Effect::Redirect(files.url("a.iso"))));
    lab.insert(&format!("http://{}/b.iso", redirector.bmc.addr())).await;
    assert_eq!(files.fetches(), 1);
}

#[tokio::test]
async fn an_awkward_bmc_insists_on_its_own_ways() {
    let (files, _dir) = files().await;
    let lab = Lab::with(Behaviour {
        require_if_match: true,
        media_under_manager: true,
        media_by_patch: true,
        reset_types: vec!["ForceOn".into()],
        reset_types_in_action_info: true,
        continuous_boot: false,
        ..Behaviour::default()
    })
    .await;
    let tag = header(&send(lab.request(Method::GET, SYSTEM)).await, "etag");
    assert_eq!(status(lab.boot_from_cd("Once")).await, 428);
    assert_eq!(status(lab.boot_from_cd("Continuous").header("if-match", &tag)).await, 400);
    assert_eq!(status(lab.boot_from_cd("Once").header("if-match", &tag)).await, 204);
    assert_eq!(status(lab.boot_from_cd("Once").header("if-match", &tag)).await, 412);

    let system = lab.get(SYSTEM).await;
    let info = lab.get(system["Actions"]["#ComputerSystem.Reset"]["@Redfish.ActionInfo"].as_str().unwrap()).await;
    assert_eq!(info["Parameters"][0]["AllowableValues"], json!(["ForceOn"]));
    assert_eq!(lab.reset("On").await, 400);

    assert_eq!(system.get("VirtualMedia"), None);
    let slots = lab.follow(&lab.follow(&system["Links"]["ManagedBy"][0]).await["VirtualMedia"]).await;
    assert_eq!(lab.each(&slots["Members"], "/MediaTypes/0").await, ["Floppy", "CD"]);
    for image in [Some(files.url("a.iso")), None] {
        let cd = lab.follow(&slots["Members"][1]).await;
        assert_eq!(cd.get("Actions"), None);
        let patch = lab.request(Method::PATCH, cd["@odata.id"].as_str().unwrap()).json(&json!({"Image": image}));
        send(patch.header("if-match", cd["@odata.etag"].as_str().unwrap())).await;
        assert_eq!(lab.bmc.server(0).media(), image);
    }
}

#[tokio::test]
async fn tasks_act_only_at_their_end_and_fail_at_the_monitor() {
    let lab = Lab::with(Behaviour { tasks: true, task_delay: NEVER, ..Behaviour::default() }).await;
    let accepted = send(lab.boot_from_cd("Once")).await;
    assert_eq!(header(&accepted, "retry-after"), "1");
    assert_eq!(status(lab.request(Method::GET, &header(&accepted, "location"))).await, 202);
    assert_eq!(lab.bmc.server(0).boot_override().target, "None");

    let lab = Lab::with(Behaviour { tasks: true, task_delay: Duration::ZERO, ..Behaviour::default() }).await;
    for (reset_type, expected) in [("ForceOff", 409), ("On", 204)] {
        let monitor = header(&lab.post(RESET, json!({"ResetType": reset_type})).await, "location");
        let mut answer = 202;
        for _ in 0..6000 {
            answer = status(lab.request(Method::GET, &monitor)).await;
            if answer != 202 {
                break;
            }
        }
        assert_eq!(answer, expected);
    }
    lab.power_reaches(PowerState::On).await;
}

#[tokio::test]
async fn faults_strike_the_chosen_requests_only() {
    let lab = Lab::polite().await;
    let busy = Effect::Status { code: 503, retry_after: Some(7) };
    lab.bmc.inject(Fault::new(busy).method("GET").path("Systems").skip(1).times(1));
    assert_eq!(status(lab.request(Method::HEAD, SYSTEM)).await, 200);
    assert_eq!(status(lab.request(Method::GET, "/redfish/v1/")).await, 200);
    assert_eq!(status(lab.request(Method::GET, SYSTEM)).await, 200);
    assert_eq!(header(&send(lab.request(Method::GET, SYSTEM)).await, "retry-after"), "7");
    assert_eq!(status(lab.request(Method::GET, SYSTEM)).await, 200);

    let page = Effect::Body { status: 502, content_type: "text/html".into(), body: "<p>down".into() };
    lab.bmc.inject(Fault::new(page).times(1));
    lab.bmc.inject(Fault::new(Effect::Endless).times(1));
    assert_eq!(send(lab.request(Method::GET, SYSTEM)).await.text().await.unwrap(), "<p>down");
    let (mut endless, mut received) = (send(lab.request(Method::GET, SYSTEM)).await, 0);
    while received < 16 << 20 {
        received += endless.chunk().await.unwrap().expect("the body ended early").len();
    }
}

#[tokio::test]
async fn an_unanswered_write_may_or_may_not_have_happened() {
    for (effect, acts) in [(Effect::Hang, false), (Effect::ActThenHang, true), (Effect::ActThenDrop, true)] {
        let lab = Lab::polite().await;
        lab.bmc.inject(Fault::new(effect));
        let pending = tokio::spawn(lab.boot_from_cd("Once").send());
        until(|| lab.bmc.requests().first().is_some_and(|request| request.handled == acts)).await;
        lab.bmc.clear_faults();
        assert!(pending.await.unwrap().is_err());
        assert_eq!((lab.bmc.server(0).boot_override().target == "Cd", lab.bmc.writes()), (acts, 1));
    }
}

#[tokio::test]
async fn a_delayed_write_lands_after_its_client_has_gone() {
    let lab = Lab::polite().await;
    lab.bmc.inject(Fault::new(Effect::Delay(Duration::from_millis(300))));
    let pending = tokio::spawn(lab.boot_from_cd("Once").send());
    until(|| lab.bmc.writes() == 1).await;
    pending.abort();
    until(|| lab.bmc.server(0).boot_override().target == "Cd").await;
}

#[tokio::test]
async fn unplugging_cuts_connections_until_plugged_in() {
    let lab = Lab::polite().await;
    lab.bmc.inject(Fault::new(Effect::Hang).times(1));
    let pending = tokio::spawn(lab.request(Method::GET, SYSTEM).send());
    until(|| lab.bmc.requests().len() == 1).await;
    lab.bmc.unplug().await;
    assert!(pending.await.unwrap().is_err());
    assert!(lab.request(Method::GET, SYSTEM).send().await.unwrap_err().is_connect());
    lab.bmc.plug_in().await.unwrap();
    assert_eq!(status(lab.request(Method::GET, SYSTEM)).await, 200);
}

#[tokio::test]
async fn tls_is_trusted_only_through_its_authority() {
    let authority = Authority::new().unwrap();
    let tls = Some(authority.issue(&["127.0.0.1"]).unwrap());
    let bmc = Bmc::start(BmcSpec { tls, ..BmcSpec::new(vec![ServerSpec::numbered(1)]) }).await.unwrap();
    assert_eq!(bmc.address(0), format!("redfish-virtualmedia://{}{SYSTEM}", bmc.addr()));
    for (trusted, works) in [(authority, true), (Authority::new().unwrap(), false)] {
        let client = client().tls_certs_only([reqwest::Certificate::from_pem(trusted.pem().as_bytes()).unwrap()]);
        let root = client.build().unwrap().get(format!("https://{}/redfish/v1/", bmc.addr()));
        assert_eq!(root.send().await.is_ok(), works);
    }
}

#[tokio::test]
async fn nothing_is_served_beyond_loopback_or_the_directory() {
    // A documentation address, which no interface has: even without the check, nothing would listen.
    let spec = BmcSpec { listen: "192.0.2.1:0".parse().unwrap(), ..BmcSpec::new(Vec::new()) };
    assert!(matches!(Bmc::start(spec).await, Err(Error::NotLoopback(_))));

    let ((files, dir), client) = (files().await, client().build().unwrap());
    let private = dir.path().join("private");
    std::fs::write(&private, "private").unwrap();
    std::os::unix::fs::symlink(&private, dir.path().join("public/link")).unwrap();
    for name in ["..%2Fprivate", "link", private.to_str().unwrap()] {
        assert_eq!(status(client.get(files.url(name))).await, 404, "{name}");
    }
    assert_eq!(header(&send(client.head(files.url("a.iso"))).await, "content-length"), "600000");
    assert_eq!(send(client.get(files.url("a.iso"))).await.bytes().await.unwrap(), vec![7; 600_000]);
    assert_eq!(files.fetches(), 1);
}

#[tokio::test]
async fn the_binary_lists_its_servers_and_takes_faults_over_http() {
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_rackwright-lab"));
    let dir = tempfile::tempdir().unwrap();
    command.arg("--write-ramdisk").arg(dir.path().join("ramdisk"));
    let mut child = command.args(["--servers", "2"]).stdout(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut line = async || lines.next_line().await.unwrap().unwrap();
    let first = line().await;
    let ["server", "1", address, "52:54:00:ee:5e:a2"] = first.split('\t').collect::<Vec<_>>()[..] else {
        panic!("unexpected line {first:?}");
    };
    assert!(line().await.starts_with("server\t2\t"));
    assert_eq!(line().await, "ready");
    assert!(dir.path().join("ramdisk/agent.iso").exists());

    let base = address.strip_prefix("redfish-virtualmedia+").unwrap().strip_suffix(SYSTEM).unwrap();
    let (client, faults) = (client().build().unwrap(), format!("{base}/lab/faults"));
    assert_eq!(status(client.post(&faults).json(&json!({"effect": "hang", "time": 1}))).await, 400);
    assert_eq!(status(client.post(&faults).json(&json!({"effect": {"status": {"code": 503}}}))).await, 204);
    assert_eq!(status(client.post(format!("{base}{RESET}"))).await, 503);
    assert_eq!(status(client.delete(&faults)).await, 204);
    assert_eq!(status(client.post(&faults).json(&json!({"effect": {"delay_ms": 1}}))).await, 204);
    assert_eq!(status(client.post(format!("{base}{RESET}"))).await, 401);
    let stats: Value = send(client.get(format!("{base}/lab/stats"))).await.json().await.unwrap();
    assert_eq!((&stats["writes"], &stats["servers"][0]["power"]), (&json!(2), &json!("Off")));
}
