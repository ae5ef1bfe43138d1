//! What the fields come to is tested where they are used: in the agent's plan, and in CoreOS's keyfiles.

use super::*;

const FULL: &str = include_str!("../../../../test-fixtures/nmstate.yaml");

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let expected = parse(FULL.as_bytes()).unwrap();
    let json = serde_saphyr::from_str::<serde_json::Value>(FULL).unwrap().to_string();
    let utf16 = format!("\u{feff}{FULL}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [format!("\u{feff}---\n{FULL}").replace('\n', "\r\n"), json, FULL.replace("port:", "slaves:")];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
        assert_eq!(parse(&bytes).as_ref(), Ok(&expected));
    }
    assert_eq!(serde_json::from_str::<NetworkData>(&serde_json::to_string(&expected).unwrap()).unwrap(), expected);
}

#[test]
fn anything_else_is_named() {
    for (right, wrong, words) in [
        ("routes:\n", "route-rules: {}\nroutes:\n", "nmstate that has the field route-rules, which is not supported"),
        ("state: absent", "state: up", "interface br-old that has the type linux-bridge; use ethernet, bond or vlan"),
        ("mtu: 9000", "ethtool: {}", "interface bond0 that has the field ethtool,"),
        ("miimon:", "arp_interval:", "has the field link-aggregation.options.arp_interval,"),
        ("primary: eno2", "primary: eno3", "primary eno3, which is not among its ports"),
        ("state: up", "state: down", "interface bond0.30 that is built on bond0, which is down or absent"),
        ("dhcp: false", "dhcp: perhaps", "ipv4.dhcp perhaps; use true or false"),
        ("802.1q", "802.1ad", "vlan.protocol 802.1ad; only 802.1q is supported"),
        ("prefix-length: 24", "prefix: 24", "bond0.30 that has no ipv4.address.prefix-length"),
        ("ip: 192.0.2.10", "ip: '::1'", "ipv4.address.ip ::1, which is not an IPv4 address"),
        ("[eno1, eno2]", "eno1", "something other than a list in link-aggregation.port"),
        ("[eno1, eno2]", "[eno2, \"a\\n[b]\"]", "bond0 that names \"a [b]\"; use up to 15"),
        ("{enabled: false}", "{dhcp: true}", "eno1 that has addresses, but is a port of bond0"),
        ("name: eno3", "name: eno1", "interface eno1 that is listed twice"),
        ("    mac-address: 3C:FD:FE:00:00:01\n", "", "identifier mac-address; only name"),
        ("table-id: 254", "table-id: 7", "route in place 1 that has the table-id 7"),
        ("bond0.30, metric", "eno3, metric", "route in place 2 that leaves by eno3, which has no IPv6 address"),
        ("[lab.example]", "['a;b']", "search domain a;b"),
        ("search:", "options:", "has the field dns-resolver.config.options,"),
        (FULL, "interfaces: [{name: eno1}]", "gives no interface an address"),
        (FULL, "hunter2: x", "has no interfaces"),
        (FULL, "hunter2", "is not nmstate's YAML"),
        (FULL, "a: hunter2\nb: [", "is not nmstate's YAML (see line"),
    ] {
        assert_eq!(FULL.matches(right).count(), 1, "{right}");
        let message = parse(FULL.replace(right, wrong).as_bytes()).unwrap_err().to_string();
        assert!(message.contains(words) && !message.contains("hunter2"), "{wrong}: {message}");
    }
}
