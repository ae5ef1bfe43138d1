//! `rackwright status`, once and as a watch.

use std::process::Stdio;

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, ChildStdout, Command},
    time::timeout,
};

use super::{Ran, command, run, run_unread};
use crate::support::*;

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn names(hosts: &Value) -> Vec<&str> {
    items(hosts).iter().map(|host| text(&host["name"])).collect()
}

struct Watch {
    child: Child,
    stdout: ChildStdout,
    seen: Vec<u8>,
}

impl Watch {
    fn start(command: &mut Command) -> Self {
        let command = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn().unwrap();
        Self { stdout: child.stdout.take().unwrap(), child, seen: Vec::new() }
    }

    fn of(world: &World, flags: &[&str]) -> Self {
        Self::start(command(world, &["status", "-w", "-n", &world.namespace]).args(flags))
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.seen).into_owned()
    }

    async fn shows(&mut self, words: &str) {
        while !self.text().contains(words) {
            let read = timeout(2 * PATIENCE, self.stdout.read_buf(&mut self.seen)).await;
            assert!(matches!(read, Ok(Ok(1..))), "never saw {words:?} in:\n{}", self.text());
        }
    }
}

#[tokio::test]
async fn the_fleet_is_counted_and_one_fault_at_many_addresses_is_one_group() {
    let world = World::new().await;
    let mut bmcs = Vec::new();
    for n in 0..6 {
        bmcs.push(world.bmc(n + 1).await);
    }
    let (idle, busy) = (world.available("idle", &bmcs[0]).await, world.provisioned("busy", &bmcs[1]).await);
    idle.annotate("baremetalhost.metal3.io/paused", Some("")).await;
    busy.annotate("baremetalhost.metal3.io/detached", Some("")).await;
    for (n, bmc) in bmcs[2..5].iter().enumerate() {
        bmc.unplug().await;
        world.create(&format!("dead-{n}"), spec(bmc)).await.fails("registration error", "port is closed").await;
    }
    let orphan = world.create("orphan", with(spec(&bmcs[5]), json!({ "bmc": { "credentialsName": "none" } }))).await;
    orphan.fails("registration error", "does not exist").await;
    busy.until("detached", |host| host["status"]["operationalStatus"] == "detached").await;

    let report = run(&world, &["status", "-o", "json"]).await.json();
    assert_eq!(report["states"], json!({ "available": 1, "provisioned": 1, "registering": 4 }));
    assert_eq!(json!([report["hosts"], report["paused"], report["detached"], report["delayed"]]), json!([6, 1, 1, 0]));
    let groups: Vec<_> = items(&report["errors"]).iter().map(|it| (text(&it["cause"]), names(&it["hosts"]))).collect();
    assert_eq!(groups, [("portClosed", vec!["dead-0", "dead-1", "dead-2"]), ("secretMissing", vec!["orphan"])]);
    assert_eq!(json!([report["overdue"], report["unattended"]]), json!([[], []]));

    let shown = run(&world, &["status"]).await;
    assert_eq!((shown.code, shown.stderr.as_str(), shown.stdout.contains('\u{1b}')), (0, "", false));
    for words in ["1 detached, 1 paused", "The BMC's port is closed: 3 hosts", "dead-0, dead-1, dead-2"] {
        assert!(shown.stdout.contains(words), "{}", shown.stdout);
    }
    assert_eq!(shown.stdout.matches("orphan").count(), 1, "{}", shown.stdout);
    let hint = format!("rackwright explain dead-0 -n {} --context=lab\n", world.namespace);
    assert!(run(&world, &["status", "--context", "lab"]).await.stdout.ends_with(&hint));
    let lost = run(&world, &["status", "--context", "lba"]).await;
    assert!(lost.code == 1 && lost.stderr.contains("no context \"lba\"; it has: lab"), "{lost:?}");
    let files = format!("missing:{}", world.cluster().dir.join("admin.kubeconfig").display());
    let elsewhere = Ran::from(command(&world, &["status", "-n", ""]).env("KUBECONFIG", files).output().await.unwrap());
    assert_eq!(elsewhere.stdout, "No hosts in namespace default; -A looks in all\n");
    let all = Ran::from(command(&world, &["status", "-A"]).output().await.unwrap());
    assert!(all.stdout.contains(&format!("{}/dead-0", world.namespace)), "{all:?}");
    for arguments in [&["status"][..], &["status", "--watch"][..]] {
        let unread = run_unread(&world, arguments).await;
        assert_eq!((unread.code, unread.stderr.as_str()), (0, ""));
    }
}

#[tokio::test]
async fn with_the_controller_gone_hosts_become_overdue_and_unattended() {
    let mut world = World::with_ramdisk(&[]).await;
    let (silent, other) = (world.server(1).await, world.server(2).await);
    silent.server(0).set_agent(AgentFault::NeverStarts);
    let edited = world.create("edited", with(spec(&other), json!({ "inspectionMode": "fast" }))).await;
    edited.reaches("available").await;
    let waiting = world.create("waiting", spec(&silent)).await;
    waiting.is_busy("first call").await;
    world.kill();

    let report = run(&world, &["status", "-o", "json"]).await.json();
    assert_eq!((names(&report["working"]), names(&report["overdue"])), (vec!["waiting"], vec![]));
    let conditions = waiting.status().await["conditions"].to_string();
    let conditions = conditions.replace(text(&report["working"][0]["deadline"]), LONG_AGO);
    waiting.patch_status(json!({ "conditions": serde_json::from_str::<Value>(&conditions).unwrap() })).await;
    edited.edit(json!({ "online": true })).await;
    let old_edit = json!({
        "manager": "user", "operation": "Update", "apiVersion": "metal3.io/v1alpha1", "time": LONG_AGO,
        "fieldsType": "FieldsV1", "fieldsV1": { "f:spec": { "f:online": {} } },
    });
    assert_eq!(run(&world, &["status", "-o", "json"]).await.json()["unattended"], json!([]));
    edited.patch(json!({ "metadata": { "managedFields": [old_edit] } })).await;

    let report = run(&world, &["status", "-o", "json"]).await.json();
    assert_eq!((names(&report["overdue"]), names(&report["unattended"])), (vec!["waiting"], vec!["edited"]));
    assert_eq!(report["overdue"][0]["activity"], "Waiting for the agent's first call");
    assert!(run(&world, &["status"]).await.stdout.contains("is the controller running?"));
    let explained = run(&world, &["explain", "waiting"]).await.stdout;
    assert!(explained.contains("past its deadline") && explained.contains("get deployments"), "{explained}");
}

#[tokio::test]
async fn a_watch_outlasts_the_api_server_and_ends_quietly() {
    let world = World::stopped().await;
    let first = world.create("first", json!({ "online": false })).await;
    let (mut lines, mut documents) = (Watch::of(&world, &[]), Watch::of(&world, &["-o", "json"]));
    lines.shows("1 host in namespace").await;
    documents.shows("\n}\n").await;

    let writing = json!({
        "type": "Progressing", "status": "True", "reason": "Provisioning", "lastTransitionTime": LONG_AGO,
        "observedGeneration": 1, "message": "Writing: 40%, until 2999-01-01T00:00:00Z at the latest",
    });
    let status = json!({ "provisioning": { "state": "provisioning" }, "conditions": [writing] });
    first.patch_status(Host::metal3_status(status)).await;
    lines.shows(" first provisioning; Writing: 40%\n").await;
    documents.shows("\"percent\": 40").await;
    assert_eq!(documents.text().matches("\"states\"").count(), 2);
    let interrupt = format!("kill -INT {}", documents.child.id().unwrap());
    assert!(Command::new("bash").args(["-c", &interrupt]).status().await.unwrap().success());
    let interrupted = Ran::from(documents.child.wait_with_output().await.unwrap());
    assert_eq!((interrupted.code, interrupted.stderr.as_str()), (0, ""));

    // `script` gives it a terminal.
    let at_a_terminal = format!("exec '{}' status -w -n {}", env!("CARGO_BIN_EXE_rackwright"), world.namespace);
    let mut screen = Watch::start(
        Command::new("script")
            .args(["-qec", &at_a_terminal, "/dev/null"])
            .env("KUBECONFIG", world.cluster().dir.join("admin.kubeconfig"))
            .env("TERM", "xterm"),
    );
    screen.shows("[========>           ] first provisioning: Writing: 40%").await;
    screen.child.stdin.as_mut().unwrap().write_all(b"\x03").await.unwrap();
    assert!(screen.child.wait().await.unwrap().success());

    world.cluster().restart_api_server().await;
    world.kubectl(&["delete", "bmh", "first"]);
    lines.shows(" first gone\n").await;
    drop(lines.stdout);
    assert!(timeout(PATIENCE, lines.child.wait()).await.unwrap().unwrap().success());
}

#[tokio::test]
async fn only_a_terminal_gets_colour_and_not_under_no_color() {
    let world = World::new().await;
    let lacks_its_secret = with(spec(&world.bmc(1).await), json!({ "bmc": { "credentialsName": "absent" } }));
    world.create("host", lacks_its_secret).await.fails("registration error", "does not exist").await;
    for words in [&["status"][..], &["explain", "host"], &["gather", "--file=piped.tar.gz"]] {
        let piped = run(&world, words).await;
        assert!(piped.code == 0 && !piped.stdout.contains('\u{1b}'), "{piped:?}");
    }
    for (no_color, is_styled) in [("", true), ("1", false)] {
        for words in ["status", "explain host", &format!("gather --file=shown{no_color}.tar.gz")] {
            let line = format!("exec '{}' {words} -n {}", env!("CARGO_BIN_EXE_rackwright"), world.namespace);
            let mut terminal = Command::new("script");
            terminal.args(["-qec", &line, "/dev/null"]).current_dir(world.dir.path()).env_clear();
            terminal.env("KUBECONFIG", world.cluster().dir.join("admin.kubeconfig"));
            terminal.env("PATH", std::env::var_os("PATH").unwrap()).env("TERM", "xterm").env("NO_COLOR", no_color);
            let shown = Ran::from(terminal.stdin(std::process::Stdio::null()).output().await.unwrap());
            assert_eq!((shown.code, shown.stdout.contains('\u{1b}')), (0, is_styled), "{words}: {shown:?}");
        }
    }
}
