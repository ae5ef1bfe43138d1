//! Proxies and CA bundles.

mod fixtures;

use std::{fs, process::Command, time::Duration};

use fixtures::*;
use rackwright::lab::{Authority, Certificate};

use crate::{
    mirrors::mirror_set,
    oci::{
        oci_spec, put_pull_secret,
        registry::{self, Access, Registry},
    },
    support::*,
};

const ERROR: &str = "registration error";

fn issue(world: &World, authority: &Authority) -> Option<Certificate> {
    Some(authority.issue(&[&world.loopback.ip().to_string()]).unwrap())
}

async fn assert_no_password(world: &World, host: &Host) {
    let shown = format!("{} {:?} {}", host.get().await, host.events().await, world.log());
    assert!(!shown.contains("s3cr3t"), "{shown}");
}

#[tokio::test]
async fn images_follow_the_proxy_variables_at_every_hop_and_their_own_bundle_while_bmcs_do_neither() {
    let mut world = World::stopped().await;
    let (private, unrelated) = (Authority::new().unwrap(), Authority::new().unwrap());
    let exempt = Signpost::start(&world, None, world.files.url("disk.qcow2"));
    let secure = Signpost::start(&world, issue(&world, &private), format!("http://{}/", exempt.address));
    let (closed, forbidden) = (world.free_address(), world.free_address());
    let files = world.files.base_url().replace("http://", "");
    let proxy = Tinyproxy::start(&world, &[files, secure.address.to_string(), closed.to_string()], "").await;
    world.variables.extend([
        ("http_proxy", proxy.url(PASSWORD)),
        ("HTTPS_PROXY", proxy.url(PASSWORD).replace("http://", "")),
        ("NO_PROXY", format!(".site.test fd00::/8, 192.0.*,{},", exempt.address)),
    ]);
    let (for_bmcs, for_images) = (mount(&world, "bmcs", &private.pem()), mount(&world, "images", &unrelated.pem()));
    world.start_with_ramdisk(&["--bmc-ca-bundle", &for_bmcs, "--image-ca-bundle", &format!("{for_images}/ca.crt")]);

    let bmc = world.server(1).await;
    let host = world.create("host", with(spec(&bmc), json!({ "online": true }))).await;
    host.reaches("available").await;
    let the_proxy = format!("the proxy {}", proxy.address);
    for (url, words) in [
        (format!("http://{forbidden}/a"), format!("{the_proxy} answered 403")),
        (format!("http://{closed}/a"), format!("{the_proxy} answered 50")),
        (format!("https://{forbidden}/a"), format!("{the_proxy} refused a tunnel")),
        (format!("https://{}/a", secure.address), "unknown CA; add that to the controller's --image-ca-bundle".into()),
    ] {
        host.edit(with(world.image("disk.qcow2"), json!({ "image": { "url": url } }))).await;
        host.fails("provisioning error", &words).await;
        assert_no_password(&world, &host).await;
    }

    mount(&world, "images", &private.pem());
    host.reaches_within(PATIENCE * 2, "provisioned").await;
    assert!(proxy.saw(&format!("CONNECT {} ", secure.address)) && proxy.saw(&world.files.url("disk.qcow2")));
    assert!(!proxy.saw(&exempt.address.to_string()) && !proxy.saw(&bmc.addr().to_string()));
    assert!(world.log().contains(r#"ignoring "192.0.*" in NO_PROXY"#));
}

#[tokio::test]
async fn bmcs_go_through_their_own_proxy_whose_refusal_is_no_wrong_password() {
    let mut world = World::stopped().await;
    let (plain, named) = (world.bmc(1).await, world.bmc(2).await);
    let secure = world.bmc_with(3, |bmc| bmc.tls = issue(&world, &world.authority)).await;
    let api_server = world.cluster().admin_config().await.cluster_url.authority().unwrap().to_string();
    let allowed = [plain.addr().to_string(), secure.addr().to_string(), "bmc.test:8000".into(), api_server.clone()];
    let proxy = Tinyproxy::start(&world, &allowed, &format!("Upstream http {} \"bmc.test\"", named.addr())).await;
    let the_proxy = format!("the proxy {}", proxy.address);
    world.cut_off_dns();
    world.variables.insert("NO_PROXY", "*".into());
    let hosts = [world.create("plain", spec(&plain)).await, world.create("secure", spec(&secure)).await];

    // Tinyproxy meets a wrong password with a 401, just as a BMC does.
    for (url, words) in [
        (format!("http://{}", proxy.address), ["answered 407"; 2]),
        (proxy.url("s3cr3t-wrong"), ["answered 401", "refused a tunnel"]),
    ] {
        world.variables.insert("RACKWRIGHT_BMC_PROXY", url);
        world.restart();
        for (host, words) in hosts.iter().zip(words) {
            host.fails(ERROR, &format!("{the_proxy} {words}")).await;
            assert!(!host.get().await.to_string().contains("rejectedLogin"));
            assert_no_password(&world, host).await;
        }
    }
    assert_eq!((plain.requests().len(), secure.requests().len()), (0, 0));

    world.variables.insert("RACKWRIGHT_BMC_PROXY", proxy.url(PASSWORD));
    world.restart();
    let address = named.address(0).replace(&named.addr().to_string(), "bmc.test:8000");
    let by_name = world.create("named", with(spec(&named), at(&address))).await;
    for host in hosts.iter().chain([&by_name]) {
        host.reaches("available").await;
    }
    assert!(proxy.saw(&format!("CONNECT {} ", secure.addr())) && !proxy.saw(&api_server));

    // The API server takes a proxy from its kubeconfig, and a BMC's own 401 is still the BMC's.
    let mut kubeconfig =
        kube::config::Kubeconfig::read_from(world.cluster().dir.join("controller.kubeconfig")).unwrap();
    kubeconfig.clusters[0].cluster.as_mut().unwrap().proxy_url = Some(proxy.url(PASSWORD));
    let path = world.dir.path().join("proxied.kubeconfig");
    fs::write(&path, json!(kubeconfig).to_string()).unwrap();
    world.variables.insert("KUBECONFIG", path.to_str().unwrap().into());
    plain.set_password("changed");
    world.restart();
    hosts[0].fails(ERROR, "rejected the user name or password").await;
    assert!(proxy.saw(&format!("CONNECT {api_server} ")));

    world.variables.remove("KUBECONFIG");
    drop(proxy);
    world.restart();
    for host in [&hosts[1], &by_name] {
        host.fails(ERROR, &format!("the connection to {the_proxy} failed")).await;
        assert_no_password(&world, host).await;
    }
}

#[tokio::test]
async fn the_bundle_for_bmcs_is_followed_as_it_rotates_and_no_session_ends() {
    let mut world = World::stopped().await;
    let (old, new) = (Authority::new().unwrap(), Authority::new().unwrap());
    let (own, own_pem) = Certificate::self_signed().unwrap();
    let bmcs = [
        world.bmc_with(1, |bmc| bmc.tls = issue(&world, &world.authority)).await,
        world.bmc_with(2, |bmc| bmc.tls = issue(&world, &old)).await,
        world.bmc_with(3, |bmc| bmc.tls = issue(&world, &new)).await,
        world.bmc_with(4, |bmc| bmc.tls = Some(own)).await,
    ];
    let (old, new) = (old.pem(), new.pem());
    world.variables.extend([
        ("RACKWRIGHT_BMC_CA_BUNDLE", mount(&world, "bmcs", &old)),
        ("RACKWRIGHT_IMAGE_CA_BUNDLE", mount(&world, "images", &new)),
    ]);
    world.start();
    let (by_system, by_old) = (world.available("system", &bmcs[0]).await, world.available("old", &bmcs[1]).await);
    let (by_new, by_itself) = (world.create("new", spec(&bmcs[2])).await, world.create("own", spec(&bmcs[3])).await);
    let logged = |words: &str| world.log().matches(words).count();
    for host in [&by_new, &by_itself] {
        host.fails(ERROR, "--bmc-ca-bundle").await;
    }
    mount(&world, "bmcs", &format!("{old}{new}{own_pem}"));
    for host in [&by_new, &by_itself] {
        host.reaches("available").await;
    }

    for (half, online) in [(&new[..100], true), (&new[..200], false)] {
        mount(&world, "bmcs", &format!("{own_pem}{half}"));
        eventually("a warning", async || logged("keeping the last good --bmc-ca-bundle") > 0).await;
        by_old.edit(json!({ "online": online })).await;
        by_old.shows_power(online).await;
        a_while().await;
        a_while().await;
    }
    mount(&world, "bmcs", &format!("\u{feff}{own_pem}# Next year's\n{new}{old}{new}").replace('\n', "\r\n"));
    eventually("the bundle read", async || logged("--bmc-ca-bundle is whole again") == 1).await;
    assert_eq!((logged("keeping the last good"), logged("reloaded --bmc-ca-bundle")), (1, 1));

    // Asked so often that its connection never falls idle.
    mount(&world, "bmcs", &new);
    eventually("the old CA distrusted", async || {
        by_old.nudge().await;
        tokio::time::sleep(Duration::from_millis(300)).await;
        text(&by_old.status().await["errorMessage"]).contains("its issuer is unknown")
    })
    .await;
    for host in [&by_system, &by_new] {
        host.edit(json!({ "online": true })).await;
        host.shows_power(true).await;
    }
    assert_eq!(bmcs.each_ref().map(Bmc::logins), [1; 4]);
}

#[tokio::test]
async fn a_proxy_variable_that_cannot_work_fails_only_the_images() {
    let mut world = World::stopped().await;
    world.variables.insert("ALL_PROXY", format!("socks5://me:s3cr3t@{}", world.free_address()));
    world.start_with_ramdisk(&[]);
    let bmc = world.server(1).await;
    let host = world.create("host", world.disk_spec(&bmc)).await;
    host.fails("provisioning error", "the controller's ALL_PROXY is not an HTTP or HTTPS proxy").await;
    assert_eq!(world.files.fetches(), 0);
    assert_no_password(&world, &host).await;
}

#[tokio::test]
async fn a_registry_and_its_mirror_are_reached_through_the_proxy_under_a_private_ca() {
    let mut world = World::stopped().await;
    let (bundle, rules) = (world.dir.path().join("registry.pem"), world.dir.path().join("mirrors.yaml"));
    fs::write(&bundle, "").unwrap();
    let registry = Registry::with_tls(world.loopback, Access::Password, &bundle).await;
    let proxy = Tinyproxy::start(&world, std::slice::from_ref(&registry.address), "").await;
    let source = world.free_address().to_string();
    fs::write(&rules, mirror_set("Tag", &source, &[&registry.address]).to_string()).unwrap();
    world.variables.insert("HTTPS_PROXY", proxy.url(PASSWORD));
    world.start_with_ramdisk(&[
        "--image-ca-bundle",
        bundle.to_str().unwrap(),
        "--image-mirrors",
        rules.to_str().unwrap(),
    ]);
    registry.push("os", "1", &[&world.dir.path().join("disk.qcow2")]).await;
    put_pull_secret(&world, &registry.login(registry::PASSWORD).to_string()).await;

    let bmc = world.server(1).await;
    world.create("host", oci_spec(&bmc, &format!("oci://{source}/os:1"))).await.reaches("provisioned").await;
    assert!(proxy.saw(&format!("CONNECT {} ", registry.address)) && !proxy.saw(&source));
}

#[test]
fn a_setting_that_cannot_work_is_named_at_the_start_and_shows_no_password() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("empty.pem"), "").unwrap();
    let with_password = "http://me:s3cr3t@127.0.0.1:1";
    for (flag, variable, words) in [
        (None, ("https_proxy", "http://me:s3cr3t@127.0.0.1:port"), "https_proxy is not a URL (invalid port number)"),
        (None, ("ALL_PROXY", "socks5://me:s3cr3t@127.0.0.1"), "ALL_PROXY is not an HTTP or HTTPS proxy"),
        (None, ("RACKWRIGHT_BMC_PROXY", "me:1/s3cr3t@127.0.0.1"), "RACKWRIGHT_BMC_PROXY has one of"),
        (Some(format!("--bmc-proxy={with_password}")), ("NO_PROXY", ""), "set RACKWRIGHT_BMC_PROXY instead"),
        (Some("--help".into()), ("RACKWRIGHT_BMC_PROXY", with_password), "RACKWRIGHT_BMC_PROXY"),
        (None, ("RACKWRIGHT_BMC_CA_BUNDLE", "absent"), "cannot use --bmc-ca-bundle: absent cannot be read"),
        (None, ("RACKWRIGHT_IMAGE_CA_BUNDLE", "empty.pem"), "--image-ca-bundle: empty.pem holds no certificate"),
        (None, ("RACKWRIGHT_IMAGE_CA_BUNDLE", ""), "cannot find a cluster"),
        (None, ("KUBECONFIG", "absent:empty.pem"), "failed to read kubeconfig from '\"absent\"'"),
    ] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rackwright"));
        command.current_dir(&dir).env_clear().envs([("KUBECONFIG", "absent"), variable]).arg("run").args(&flag);
        let output = command.output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(said.contains(words) && !said.contains("s3cr3t"), "{said}");
        assert_eq!(output.status.success(), flag.as_deref() == Some("--help"), "{said}");
    }
}
