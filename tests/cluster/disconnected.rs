//! A site with no way out: the API server, the controller, the registry and the server share one network namespace.

use std::{io::ErrorKind, net::TcpListener, process::Command};

use crate::{
    mirrors::{create_set, install_kinds, mirror_set},
    oci::{oci_spec, private_registry, put_pull_secret, registry::PASSWORD},
    support::*,
};

#[test]
fn a_server_is_inspected_and_installed_from_a_mirror_with_no_route_out() {
    isolated(async {
        let routes = disk::run(Command::new("ip").args(["route", "show", "table", "all"]), "");
        assert!(String::from_utf8(routes).unwrap().lines().all(|route| route.contains(" dev lo ")));
        let mut world = World::stopped().await;
        let registry = private_registry(&world).await;
        // It stands in for the registry outside, so that an attempt to reach that would show.
        let outside = TcpListener::bind(world.loopback).unwrap();
        let source = format!("{}/vendor", outside.local_addr().unwrap());
        install_kinds(&mut world);
        let mirrors = ["198.18.0.1/unrouted", &format!("{}/mirror", registry.address)];
        create_set(&world, mirror_set("Digest", &source, &mirrors)).await;
        put_pull_secret(&world, &registry.login(PASSWORD).to_string()).await;
        world.start_with_ramdisk(&[]);
        let manifest = registry.push("mirror/os", "1", &[&world.dir.path().join("disk.qcow2")]).await;

        let bmc = world.server(1).await;
        let host =
            world.create("host", oci_spec(&bmc, &format!("oci://{source}/os@{}", text(&manifest["digest"])))).await;
        let status = host.reaches_within(2 * PATIENCE, "provisioned").await;

        host.has_event("Normal InspectionComplete: Inspected through the agent").await;
        assert_eq!((items(&status["hardware"]["storage"]).len(), boots(&bmc)), (2, vec!["cd", "disk"]));
        disk::assert_holds(&bmc.server(0).disk(0), &world.raw("disk.qcow2"));
        outside.set_nonblocking(true).unwrap();
        assert_eq!(outside.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    });
}
