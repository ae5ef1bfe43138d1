//! One server, named by IPMI and by Redfish.

use super::*;

/// The server's UUID as SMBIOS, RFC 4122 and the IPMI specification each send it.
fn byte_orders(bmc: &Bmc) -> [[u8; 16]; 3] {
    let uuid = uuid::Uuid::try_parse(&bmc.server(0).hardware().uuid).unwrap();
    [uuid.to_bytes_le(), uuid.into_bytes(), uuid.as_u128().to_le_bytes()]
}

/// Tries each of the two as the holder.
async fn either_keeps_the_other_out(world: &World, bmc: &Bmc, ipmi: &Ipmi, key: &str) {
    let (by_ipmi, by_redfish) = (ipmi.address(), bmc.address(0));
    for (first, second) in [(&by_ipmi, &by_redfish), (&by_redfish, &by_ipmi)] {
        let holder = world.create("holder", only_at(first)).await;
        holder.reaches("available").await;
        let copy = world.create("copy", with(only_at(second), json!({ "online": true }))).await;
        let status = copy.fails(ERROR, "conflicts with existing node holder").await;
        assert!(text(&status["errorMessage"]).starts_with(key), "{status}");
        assert_eq!((bmc.server(0).writes(), &holder.status().await["errorMessage"]), (0, &json!("")));
        for host in [copy, holder] {
            host.delete().await;
            host.goes().await;
        }
    }
}

#[tokio::test]
async fn the_guid_gives_a_duplicate_away_in_any_byte_order_unless_it_is_a_placeholder() {
    let world = World::new().await;
    let bmc = world.bmc(1).await;
    for guid in byte_orders(&bmc) {
        let ipmi = ipmi(&world, &bmc, |spec| spec.guid = guid).await;
        either_keeps_the_other_out(&world, &bmc, &ipmi, "System UUID").await;
    }

    let mut kept = Vec::new();
    for n in 2..4 {
        let bmc = world.bmc(n).await;
        let ipmi = ipmi(&world, &bmc, |spec| spec.guid = [0xff; 16]).await;
        let host = world.create(&format!("unnamed-{n}"), only_at(&ipmi.address())).await;
        host.reaches("available").await;
        host.has_condition("Warning", "True", "no UUID, serial number or MAC").await;
        kept.push((bmc, ipmi));
    }
}

#[test]
fn without_a_guid_port_623_of_the_same_address_gives_it_away() {
    isolated(async {
        let world = World::new().await;
        let bmc = world.bmc(1).await;
        let ipmi = ipmi(&world, &bmc, |spec| (spec.listen, spec.guid) = ((bmc.addr().ip(), 623).into(), [0; 16])).await;
        either_keeps_the_other_out(&world, &bmc, &ipmi, "BMC address").await;
    });
}

#[tokio::test]
async fn a_running_host_changes_protocol_with_no_reboot_and_never_writes_to_a_stranger() {
    let world = World::new().await;
    let (bmc, other) = (world.bmc(1).await, world.bmc(2).await);
    let own = ipmi(&world, &bmc, |spec| spec.guid = byte_orders(&bmc)[2]).await;
    let (server, addr) = (bmc.server(0), own.addr());
    let host = world.provisioned("host", &bmc).await;
    let before = (server.writes(), server.boots());
    for address in [own.address(), bmc.address(0), own.address()] {
        host.edit(at(&address)).await;
        host.reaches("provisioned").await;
        assert_eq!(host.record().await["claim"]["address"], address);
    }
    assert_eq!((server.writes(), server.boots()), before);

    own.stop().await;
    other.server(0).set_power(true);
    let stranger = ipmi(&world, &other, |spec| spec.listen = addr).await;
    host.edit(json!({ "image": null, "online": false })).await;
    host.until("a mismatch", |host| text(&host["status"]["errorMessage"]).contains("leads to another machine")).await;
    assert_eq!((other.server(0).writes(), other.server(0).powered_on()), (0, true));

    // The override that Redfish set is cleared through IPMI.
    stranger.stop().await;
    let _own = ipmi(&world, &bmc, |spec| spec.listen = addr).await;
    host.nudge().await;
    host.reaches("available").await;
    assert_eq!((server.powered_on(), server.boot_override().enabled.as_str()), (false, "Disabled"));
}
