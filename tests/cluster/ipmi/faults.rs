//! Wrong credentials, dead BMCs and an ipmitool that misbehaves.

use std::path::Path;

use super::*;

#[tokio::test]
async fn credentials_that_do_not_work_are_named_and_cost_one_login() {
    let mut world = World::stopped().await;
    let recorder = Recorder::install(&mut world);
    world.start();
    let bmc = world.bmc(1).await;
    let ipmi = ipmi(&world, &bmc, |_| {}).await;
    let logins = || recorder.runs(ipmi.addr()).iter().filter(|run| run.contains("-C 3")).count();
    let put = async |username: &str, password: &str| {
        world.put_secret("bmc", json!({ "username": username, "password": password })).await;
    };

    put("admin", "twenty-one-bytes-long").await;
    let host = world.create("host", only_at(&ipmi.address())).await;
    host.fails(ERROR, "the password in the Secret bmc does not fit IPMI, which takes at most 20 bytes").await;
    put("seventeen-letters", "password").await;
    host.fails(ERROR, "the username in the Secret bmc does not fit IPMI, which takes at most 16 bytes").await;
    assert_eq!(logins(), 0);

    put("admin", "wrong").await;
    host.fails(ERROR, "rejected the user name or password; correct the Secret bmc").await;
    world.restart();
    host.nudge().await;
    a_while().await;
    assert_eq!(logins(), 1);

    world.put_secret("bmc", json!({ "password": "password" })).await;
    host.reaches("available").await;
    host.edit(with(only_at(&format!("{}?privilegelevel=USER", ipmi.address())), json!({ "online": true }))).await;
    host.fails("power management error", "refused the privilege level; add ?privilegelevel=").await;
    assert_eq!(bmc.server(0).writes(), 0);

    world.variables.insert("PATH", world.dir.path().display().to_string());
    world.restart();
    host.nudge().await;
    host.fails(ERROR, "needs the program ipmitool, which is not on the controller's PATH").await;
}

#[tokio::test]
async fn dead_bmcs_cost_no_process_and_a_runaway_one_is_ended() {
    let mut world = World::stopped().await;
    let recorder = Recorder::install(&mut world);
    world.start();
    let bmcs = [world.bmc(1).await, world.bmc(2).await, world.bmc(3).await];
    let mut served = Vec::new();
    for (bmc, name) in bmcs.iter().zip(["hung", "flooded", "sound"]) {
        let ipmi = ipmi(&world, bmc, |_| {}).await;
        let host = world.create(name, only_at(&ipmi.address())).await;
        host.reaches("available").await;
        served.push((ipmi, host));
    }
    let [(hangs, hung), (floods, flooded), (answers, sound)] = &served[..] else { unreachable!() };
    recorder.interfere(hangs.addr(), "exec sleep 60");
    recorder.interfere(floods.addr(), r#"exec yes $'\e[31m'"$IPMI_PASSWORD!" >&2"#);
    let before = recorder.runs(hangs.addr()).len();
    hung.nudge().await;
    eventually("a process that hangs", async || recorder.runs(hangs.addr()).len() > before).await;
    let first = recorder.runs(hangs.addr()).swap_remove(before);
    flooded.nudge().await;

    // More than there are places for processes.
    let mute: Vec<UdpSocket> = (0..41).map(|_| UdpSocket::bind(world.loopback).unwrap()).collect();
    let mut dead = Vec::new();
    for (n, socket) in mute.iter().enumerate() {
        dead.push(world.create(&format!("dead-{n}"), only_at(&socket.local_addr().unwrap().to_string())).await);
    }
    let closed = UdpSocket::bind(world.loopback).unwrap().local_addr().unwrap();
    let closed = world.create("closed", only_at(&closed.to_string())).await;
    sound.edit(json!({ "online": true })).await;
    sound.shows_power(true).await;
    closed.fails(ERROR, "the UDP port is closed").await;
    for (host, socket) in dead.iter().zip(&mute) {
        host.fails(ERROR, "does not answer IPMI").await;
        assert!(recorder.runs(socket.local_addr().unwrap()).is_empty());
    }

    let status = flooded.fails(ERROR, "because ipmitool failed").await;
    let message = text(&status["errorMessage"]);
    assert!(message.len() < 300 && !message.contains('\u{1b}') && !message.contains("password"), "{message}");

    let running = |ipmi: &Ipmi| {
        let is_alive = |run: &&String| Path::new("/proc").join(run.split(' ').next().unwrap()).exists();
        recorder.runs(ipmi.addr()).iter().filter(is_alive).cloned().collect::<Vec<_>>()
    };
    // An edit starts a new pass at once, whose process must wait for that of the last.
    recorder.interfere(answers.addr(), "sleep 5");
    sound.nudge().await;
    eventually("a slow process", async || !running(answers).is_empty()).await;
    sound.edit(json!({ "description": "edited" })).await;
    a_while().await;
    assert!(running(answers).len() <= 1, "{:?}", running(answers));

    let stalled = |host: &Value| text(&host["status"]["errorMessage"]).contains("stopped answering");
    hung.until_within(2 * PATIENCE, "a timeout", stalled).await;
    assert!(!running(hangs).contains(&first));
}
