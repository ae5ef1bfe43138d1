use super::*;

const BONDED: &str = "\
links:
- {id: storage, type: vlan, vlan_link: bond0, vlan_id: '30', vlan_mac_address: 52:54:00:00:00:30}
- {id: bond0, type: bond, bond_links: [a, b], bond_mode: 4, bond_xmit_hash_policy: layer3+4, mtu: 9000}
- id: a
  type: phy
  ethernet_mac_address: 52:54:00:12:34:56
  mtu: null
- {id: b, type: ethernet, ethernet_mac_address: 001122334455, mtu: 0}
networks:
- id: four
  type: ipv4
  link: storage
  ip_address: 192.0.2.10
  netmask: 255.255.255.0
  routes:
  - {network: 0.0.0.0, netmask: 0.0.0.0, gateway: 192.0.2.1}
  - {network: 198.51.100.7/24, gateway: 0.0.0.0, metric: 5}
  services: [{type: dns, address: 192.0.2.53}]
- {id: six, type: ipv6, link: storage, ip_address: '2001:db8::a', netmask: 'ffff:ffff:ffff:ffff::', gateway: 'fe80::1'}
- {id: lease, type: ipv4_dhcp, link: bond0, routes: null}
- {id: auto, type: ipv6_slaac, link: bond0}
services:
- {type: dns, address: 192.0.2.53}
- {type: ntp, address: time.example}
- {type: dns, address: '2001:db8::53'}
";

fn cidr(text: &str) -> Cidr {
    let (address, prefix) = text.split_once('/').unwrap();
    Cidr { address: address.parse().unwrap(), prefix: prefix.parse().unwrap() }
}

#[test]
fn a_vlan_on_a_bond_is_read_whole_and_survives_the_boot_media() {
    let link = |id: &str, mtu, kind| Link { id: id.into(), mtu, kind };
    let network =
        |link: &str, addressing, routes| Network { link: link.into(), addressing, routes, ignored: Ignored::default() };
    let route = |to, gateway: &str, metric| Route { to: cidr(to), gateway: gateway.parse().ok(), metric };
    let bond = Bond {
        members: vec!["a".into(), "b".into()],
        mac: None,
        mode: "802.3ad".into(),
        miimon: 100,
        hash_policy: Some("layer3+4".into()),
        lacp_rate: None,
        primary: None,
    };
    let four = vec![route("0.0.0.0/0", "192.0.2.1", None), route("198.51.100.0/24", "", Some(5))];
    let expected = NetworkData {
        links: vec![
            link("a", None, LinkKind::Physical { mac: "52:54:00:12:34:56".parse().unwrap() }),
            link("b", None, LinkKind::Physical { mac: "00:11:22:33:44:55".parse().unwrap() }),
            link("bond0", Some(9000), LinkKind::Bond(bond)),
            link("storage", None, LinkKind::Vlan { parent: "bond0".into(), tag: 30, mac: "525400000030".parse().ok() }),
        ],
        networks: vec![
            network("storage", Addressing::Static(cidr("192.0.2.10/24")), four),
            network("storage", Addressing::Static(cidr("2001:db8::a/64")), vec![route("::/0", "fe80::1", None)]),
            network("bond0", Addressing::Dhcp4, vec![]),
            network("bond0", Addressing::Slaac, vec![]),
        ],
        dns: vec!["192.0.2.53".parse().unwrap(), "2001:db8::53".parse().unwrap()],
        ..NetworkData::default()
    };
    assert_eq!(parse(BONDED.as_bytes()).unwrap(), expected);
    assert_eq!(parse(BONDED.replace("slaac", "dhcp").as_bytes()).unwrap().networks[3].addressing, Addressing::Dhcp6);
    assert_eq!(serde_json::from_str::<NetworkData>(&serde_json::to_string(&expected).unwrap()).unwrap(), expected);
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let json = "{\n\t\"links\": [\n\t\t{\"id\":\"a\",\"type\":\"phy\",\"mtu\":1500,\"vif_id\":{\"x\":[1]},\n\
        \t\t\"ethernet_mac_address\":\t\"52:54:00:12:34:56\"}\n\t],\n\
        \t\"networks\": [{\"type\":\"ipv4\",\"link\":\"a\",\"ip_address\":\"192.0.2.10\\/24\",\"netmask\":24}]\n}\n";
    for clean in [BONDED, json] {
        let expected = parse(clean.as_bytes()).unwrap();
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let utf16 = |bytes: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(bytes).collect::<Vec<u8>>();
        for saved in [windows.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
            assert_eq!(parse(&saved).unwrap(), expected);
        }
    }
}

#[test]
fn each_mistake_is_named() {
    for (from, to, expected) in [
        ("vlan_link: bond0", "vlan_link: bond1", "link storage that is built on bond1, which is not among the links"),
        ("vlan_link: bond0", "vlan_link: storage", "link storage that is built on links that form a circle"),
        ("vlan_link: bond0", "vlan_link: a", "link bond0 that has the member a, which is used more than once"),
        ("[a, b]", "[a, a]", "link bond0 that has the member a, which is used more than once"),
        ("[a, b]", "[a, storage]", "link bond0 that has the member storage, which is not a physical link"),
        ("[a, b]", "[]", "link bond0 that has no bond_links"),
        ("bond_mode: 4", "bond_mode: lacp", "link bond0 that has the bond_mode lacp; use one of balance-rr, "),
        ("bond_mode: 4, ", "", "link bond0 that has no bond_mode"),
        ("layer3+4", "6", "link bond0 that has the bond_xmit_hash_policy 6; use one of layer2, "),
        ("'30'", "4095", "link storage that has the vlan_id 4095; use 1 to 4094"),
        ("'30'", "30, mtu: 9001", "link storage that has the mtu 9001, which is more than the 9000 of bond0"),
        ("mtu: 9000", "mtu: -1", "link bond0 that has the mtu -1; use 68 to 65535"),
        ("id: b,", "id: a,", "link bond0 that is built on b, which is not among the links"),
        ("id: b,", "", "link in place 4 that has no id"),
        ("id: storage", "id: a", "link bond0 that has the member a, which is not a physical link"),
        ("001122334455", "52-54-00-12-34-56", "link b that has the same MAC address as a"),
        ("001122334455", "0011223344", "link b that has the ethernet_mac_address 0011223344, which is not a MAC"),
        ("001122334455", "011122334455", "link b that has the ethernet_mac_address 01:11:22:33:44:55, which no NIC"),
        ("001122334455", "''", "link b that has no ethernet_mac_address"),
        ("type: phy", "type: \"wi\\nfi\"", "link a that has the type wi fi; use phy, bond or vlan"),
        (
            "networks:",
            "- {id: storage, type: vlan, vlan_link: bond0, vlan_id: 7}\nnetworks:",
            "link storage that is listed",
        ),
        (
            "networks:",
            "- {id: v, type: vlan, vlan_link: bond0, vlan_id: 30}\nnetworks:",
            "link v that is the same VLAN",
        ),
        ("slaac, link: bond0", "slaac, link: c", "network auto that is on c, which is not among the links"),
        ("slaac, link: bond0", "slaac, link: a", "network auto that is on a, a member of bond0; put it on the bond"),
        ("ipv6_slaac", "static", "network auto that has the type static; use ipv4, "),
        ("192.0.2.10", "2001:db8::1", "network four that has the ip_address 2001:db8::1, which is not an IPv4 address"),
        ("192.0.2.10", "224.0.0.1", "network four that has the ip_address 224.0.0.1/24, which no server can have"),
        ("192.0.2.10", "192.0.2.10/25", "network four that has 192.0.2.10/25 with a netmask that differs"),
        ("255.255.255.0", "255.0.255.0", "network four that has the impossible netmask 255.0.255.0 for 192.0.2.10"),
        ("255.255.255.0", "33", "network four that has the impossible netmask 33 for 192.0.2.10"),
        ("255.255.255.0", "", "network four that has no netmask for 192.0.2.10"),
        (", gateway: 192.0.2.1", "", "network four that has no gateway for its default route"),
        ("'fe80::1'", "192.0.2.1", "network six that has the gateway 192.0.2.1, which is not an IPv6 address"),
        ("'2001:db8::53'", "ns.example", "service that has the name server ns.example, which is not an IP address"),
    ] {
        assert!(BONDED.contains(from), "{from}");
        let error = parse(BONDED.replacen(from, to, 1).as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with(&format!("has a {expected}")), "{to}: {error}");
    }
}

#[test]
fn other_files_are_refused_without_being_quoted() {
    let many = format!("networks: [{}]", "{},".repeat(MAX_ENTRIES + 1));
    for (text, expected) in [
        (&b""[..], Error::NoNetworks),
        (b"links: []\nnetworks: []", Error::NoNetworks),
        (b"#cloud-config\npassword: hunter2", Error::NoNetworks),
        (b"interfaces:\n- name: eno1\n  type: ethernet\nroutes:\n  config: []", Error::MisplacedNmstate),
        (b"network:\n  version: 2", Error::OtherFormat("netplan")),
        (b"hunter2", Error::Malformed { line: Some(1) }),
        (b"links: []\nnetworks: hunter2", Error::Malformed { line: Some(2) }),
        (b"\x1f\x8b\x08\xff", Error::NotText),
        (b"\xff\xfea", Error::NotText),
        (many.as_bytes(), Error::TooMany("networks")),
        (&[b' '; MAX_BYTES + 1], Error::TooLarge),
    ] {
        assert_eq!(parse(text), Err(expected), "{:.60}", String::from_utf8_lossy(text));
    }
}

#[test]
fn yaml_that_nests_or_multiplies_without_end_is_refused() {
    let deep = format!("x: {}{}", "[".repeat(20_000), "]".repeat(20_000));
    let laughs: String = (1..30).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    for text in [deep, format!("a0: &a0 x\n{laughs}")] {
        assert!(matches!(parse(text.as_bytes()), Err(Error::Malformed { .. } | Error::NoNetworks)));
    }
}
