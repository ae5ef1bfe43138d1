//! Hosts that Metal3's webhook would refuse. Our own CRD refuses most of them too, so they are made here.

use super::{live_iso::provisioned, *};

fn warning(bench: &Bench) -> String {
    conditions::find(&bench.host(), "Warning").map(|warning| warning.message.clone()).unwrap_or_default()
}

fn raid_faults() -> Vec<(Value, &'static str)> {
    let hardware = |volume| json!({ "raid": { "hardwareRAIDVolumes": [volume] } });
    let software = |volumes| json!({ "raid": { "softwareRAIDVolumes": volumes } });
    let (mirror, root) = (json!({ "level": "1" }), json!({ "level": "1", "rootVolume": true }));
    let miscounted =
        json!({ "level": "1", "controller": "c", "physicalDisks": ["a", "b"], "numberOfPhysicalDisks": 3 });
    vec![
        (json!({ "raid": { "hardwareRAIDVolumes": [mirror], "softwareRAIDVolumes": [mirror] } }), "has both"),
        (
            json!({ "bmc": { "address": "ipmi://127.0.0.1" }, "raid": { "hardwareRAIDVolumes": [mirror] } }),
            "cannot be built over IPMI",
        ),
        (hardware(json!({ "level": "1", "physicalDisks": ["a", "b"] })), "but no controller"),
        (hardware(miscounted), "a numberOfPhysicalDisks that is not"),
        (software(json!([root, root])), "more than one rootVolume"),
        (software(json!([mirror, { "level": "0", "rootVolume": true }])), "must have level 1"),
        (
            json!({ "rootDeviceHints": { "model": "m" }, "raid": { "softwareRAIDVolumes": [root] } }),
            "both spec.rootDeviceHints and a rootVolume",
        ),
    ]
}

#[test]
fn a_provisioned_host_shows_each_broken_rule_and_is_managed_as_before() {
    let ipmi = json!({ "address": "ipmi://127.0.0.1" });
    let nics = |nics| json!({ "networkInterfaces": nics });
    let others = [
        (json!({ "bmc": ipmi, "bootMode": "UEFISecureBoot" }), "cannot be switched on over IPMI"),
        (json!({ "bmc": ipmi, "inspectionMode": "fast" }), "finds nothing over IPMI"),
        (json!({ "inspectionMode": "disabled" }), "spec.bootMACAddress is not set"),
        (json!({ "firmware": { "sriovEnabled": true } }), "spec.firmware has no effect"),
        (json!({ "metaData": { "name": "a", "namespace": "other" } }), "the host's own namespace"),
        (json!({ "rootDeviceHints": { "deviceName": "/dev/disk/by-id/x" } }), "deviceName must be"),
        (json!({ "rootDeviceHints": { "deviceName": "sda" } }), "deviceName must be"),
        (json!({ "image": { "format": "raw" } }), "spec.image.checksum is missing"),
        (nics(json!([{}])), "either name or macAddress"),
        (nics(json!([{ "name": "a", "macAddress": AGENT_MAC }])), "either name or macAddress"),
        (nics(json!([{ "name": "eth0" }, { "name": "ETH0" }])), "repeats"),
        (nics(json!([{ "macAddress": "52:54:00:00:00:0a" }, { "macAddress": "52-54-00-00-00-0A" }])), "repeats"),
    ];
    for (spec, words) in raid_faults().into_iter().chain(others) {
        let mut bench = provisioned();
        bench.edit(json!({ "spec": spec }));
        bench.edit(json!({ "spec": { "online": false } }));
        bench.run_for(10);
        let status = bench.host().status;
        assert!(warning(&bench).contains(words), "{spec}: {}", warning(&bench));
        assert_eq!((status.provisioning.state, status.error_type, bench.server.on), (State::Provisioned, None, false));
        bench.edit(json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } }));
        bench.run_for(10);
        assert!(bench.released, "{spec}");
    }
}

#[test]
fn a_broken_raid_rule_stops_preparation_but_neither_power_nor_deletion() {
    for (spec, words) in raid_faults() {
        let mut bench = Bench::with_iso();
        bench.edit(json!({ "spec": spec }));
        for online in [true, false] {
            bench.edit(json!({ "spec": { "online": online } }));
            bench.run_for(10);
            let status = bench.host().status;
            assert!(status.error_message.contains(words), "{spec}: {}", status.error_message);
            assert_eq!(
                (status.provisioning.state, bench.server.on, bench.server.cd),
                (State::Preparing, online, false)
            );
        }
        bench.edit(json!({ "metadata": { "deletionTimestamp": "2027-01-01T00:00:00Z" } }));
        bench.run_for(10);
        assert!(bench.released, "{spec}");
    }
}

#[test]
fn a_running_iso_is_not_given_up_for_a_spec_that_breaks_a_rule() {
    let mut broken_raid = raid_faults().remove(0).0;
    broken_raid["image"] = json!({ "url": "http://images.test/other.iso" });
    for (spec, words) in [
        (json!({ "image": { "url": "htp://images.test/other.iso" } }), "must be an http:// or https:// URL"),
        (json!({ "image": { "url": "disk.raw", "format": "raw" } }), "https:// or oci:// URL"),
        (broken_raid, "has both"),
    ] {
        let mut bench = provisioned();
        bench.edit(json!({ "spec": spec }));
        bench.run_for(10);
        let status = bench.host().status;
        assert!(status.error_message.contains(words), "{spec}: {}", status.error_message);
        assert_eq!((status.provisioning.state, bench.server.requests.len()), (State::Provisioned, 0));
    }
}

#[test]
fn what_is_allowed_gives_no_warning_and_what_is_harmless_stops_nothing() {
    let volume = json!({ "level": "1", "controller": "c", "physicalDisks": ["a", "b"], "numberOfPhysicalDisks": 2 });
    for spec in [
        json!({ "image": { "url": "oci://registry.test/os:1", "checksum": "d" } }),
        json!({ "image": { "url": "" }, "firmware": {}, "userData": { "name": "a", "namespace": "metal" } }),
        json!({ "rootDeviceHints": { "deviceName": "/dev/disk/by-path/pci-0000:00:1f.2-ata-1" } }),
        json!({ "raid": { "hardwareRAIDVolumes": [volume], "softwareRAIDVolumes": [] } }),
        json!({ "raid": { "hardwareRAIDVolumes": [], "softwareRAIDVolumes": [{ "level": "1", "rootVolume": true }] } }),
        json!({ "networkInterfaces": [{ "name": "a" }, { "name": "b" }, { "macAddress": AGENT_MAC }] }),
    ] {
        assert_eq!(crate::lifecycle::rules::warnings(&Bench::new(spec).host()), Vec::<String>::new());
    }
    let mut bench =
        Bench::new(json!({ "online": false, "disablePowerOff": true, "image": { "url": "", "checksum": "d" } }));
    bench.edit(json!({ "metadata": { "name": "0b5f1c1e-6a52-4d0e-9d51-3f0c1a2b3c4d" } }));
    bench.run_for(10);
    for words in ["name is a UUID", "false with spec.disablePowerOff", "url is empty"] {
        assert!(warning(&bench).contains(words), "{}", warning(&bench));
    }
    assert_eq!((bench.host().state(), bench.host().status.error_type), (&State::Available, None));
}
