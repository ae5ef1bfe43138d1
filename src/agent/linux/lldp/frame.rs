//! Reads what a switch says about itself (IEEE 802.1AB). Anyone on the cable can send anything.

use std::{collections::BTreeMap, net::IpAddr};

use crate::{
    agent::linux::root::printable,
    api::{Lldp, Vlan},
};

const END: u8 = 0;
const CHASSIS_ID: u8 = 1;
const PORT_ID: u8 = 2;
const TIME_TO_LIVE: u8 = 3;
const SYSTEM_NAME: u8 = 5;
const ORGANISATIONAL: u8 = 127;
const PORT_VLAN: [u8; 4] = [0x00, 0x80, 0xc2, 1];
const VLAN_NAME: [u8; 4] = [0x00, 0x80, 0xc2, 3];
const MAX_VLANS: usize = 128;
const MAX_VLAN_NAME_BYTES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Neighbour {
    pub lldp: Lldp,
    /// The untagged VLAN, or 0.
    pub vlan_id: i32,
    pub vlans: Vec<Vlan>,
}

/// `payload` follows the Ethernet header. `None` for a damaged frame, and for one that says goodbye.
pub fn parse(payload: &[u8]) -> Option<Neighbour> {
    let mut fields = fields(payload);
    let (Some((CHASSIS_ID, chassis)), Some((PORT_ID, port)), Some((TIME_TO_LIVE, seconds))) =
        (fields.next(), fields.next(), fields.next())
    else {
        return None;
    };
    seconds.first_chunk().filter(|seconds| **seconds != [0, 0])?;
    let lldp = Lldp { switch_id: identifier(chassis, 4)?, port_id: identifier(port, 3)?, ..Lldp::default() };
    let mut neighbour = Neighbour { lldp, ..Neighbour::default() };
    let mut vlans = BTreeMap::new();
    for (kind, value) in fields {
        match (kind, value.split_first_chunk()) {
            (SYSTEM_NAME, _) => neighbour.lldp.switch_system_name = printable(value),
            (ORGANISATIONAL, Some((&PORT_VLAN, body))) => neighbour.vlan_id = vlan_id(body).unwrap_or_default(),
            (ORGANISATIONAL, Some((&VLAN_NAME, body))) => vlans.extend(named_vlan(body)),
            _ => {}
        }
    }
    neighbour.vlans = vlans.into_iter().take(MAX_VLANS).map(|(id, name)| Vlan { id, name }).collect();
    Some(neighbour)
}

/// Each has 7 bits of type and 9 of length.
fn fields(mut rest: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[high, low], after) = rest.split_first_chunk()?;
        let value;
        (value, rest) = after.split_at_checked(u16::from_be_bytes([high & 1, low]).into())?;
        (high >> 1 != END).then_some((high >> 1, value))
    })
}

/// The subtype after the one for a MAC is the one for a network address.
fn identifier(value: &[u8], mac_subtype: u8) -> Option<String> {
    let (&subtype, id) = value.split_first().filter(|(_, id)| !id.is_empty())?;
    let address = match id {
        [1, address @ ..] => <[u8; 4]>::try_from(address).ok().map(IpAddr::from),
        [2, address @ ..] => <[u8; 16]>::try_from(address).ok().map(IpAddr::from),
        _ => None,
    };
    let is_text = str::from_utf8(id).is_ok_and(|text| !text.trim_end_matches('\0').contains(char::is_control));
    Some(match address.filter(|_| subtype == mac_subtype + 1) {
        Some(address) => address.to_string(),
        None if is_text && !(subtype == mac_subtype && id.len() == 6) => printable(id),
        None => id.iter().take(32).map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(":"),
    })
}

fn vlan_id(body: &[u8]) -> Option<i32> {
    Some(u16::from_be_bytes(*body.first_chunk()?).into()).filter(|id| (1..=4094).contains(id))
}

fn named_vlan(body: &[u8]) -> Option<(i32, String)> {
    let [_, _, length, name @ ..] = body else { return None };
    Some((vlan_id(body)?, printable(name.get(..usize::from(*length).min(MAX_VLAN_NAME_BYTES))?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHASSIS: (u8, &[u8]) = (CHASSIS_ID, b"\x04\x44\x4c\x48\x41\x42\x43");
    const PORT: (u8, &[u8]) = (PORT_ID, b"\x05Ethernet1/7");
    const ALIVE: (u8, &[u8]) = (TIME_TO_LIVE, b"\x00\x78");

    fn frame(fields: &[(u8, &[u8])]) -> Vec<u8> {
        let encode = |(kind, value): &(u8, &[u8])| {
            [&(u16::from(*kind) << 9 | u16::try_from(value.len()).unwrap()).to_be_bytes()[..], value].concat()
        };
        fields.iter().flat_map(encode).collect()
    }

    fn from_a_switch() -> Vec<u8> {
        frame(&[
            CHASSIS,
            PORT,
            ALIVE,
            (6, &[b'x'; 300]),
            (SYSTEM_NAME, b"leaf-1\x1b\n.example\0"),
            (ORGANISATIONAL, b"\x00\x80\xc2\x01\x00\x64"),
            (ORGANISATIONAL, b"\x00\x12\x0f\x01\x03\x6c"),
            (ORGANISATIONAL, b"\x00\x80\xc2\x03\x00\xc8\x07storage"),
            (ORGANISATIONAL, b"\x00\x80\xc2\x03\x00\x64\x04prov"),
            (ORGANISATIONAL, b"\x00\x80\xc2\x03\x0f\xff\x08reserved"),
            (ORGANISATIONAL, b"\x00\x80\xc2\x03\x00\x07\xffshort"),
            (END, b""),
            (SYSTEM_NAME, b"padding"),
        ])
    }

    #[test]
    fn a_switch_is_described() {
        let expected = Neighbour {
            lldp: Lldp {
                switch_id: "44:4c:48:41:42:43".into(),
                port_id: "Ethernet1/7".into(),
                switch_system_name: "leaf-1  .example".into(),
            },
            vlan_id: 100,
            vlans: vec![Vlan { id: 100, name: "prov".into() }, Vlan { id: 200, name: "storage".into() }],
        };
        assert_eq!(parse(&from_a_switch()), Some(expected));
    }

    #[test]
    fn each_kind_of_identifier_is_readable() {
        for (value, expected) in [
            (&b"\x03\x00\x1c\x73\x00\x00\x07"[..], "00:1c:73:00:00:07"),
            (b"\x04\x01\xc0\x00\x02\x01", "192.0.2.1"),
            (b"\x07517\0", "517"),
            (b"\x07\x01\xff", "01:ff"),
        ] {
            assert_eq!(parse(&frame(&[CHASSIS, (PORT_ID, value), ALIVE])).unwrap().lldp.port_id, expected);
        }
    }

    #[test]
    fn frames_that_describe_no_switch_are_dropped() {
        for fields in [
            &[][..],
            &[CHASSIS, PORT],
            &[PORT, CHASSIS, ALIVE],
            &[(CHASSIS_ID, b"\x04"), PORT, ALIVE],
            &[CHASSIS, PORT, (TIME_TO_LIVE, b"\0\0")],
        ] {
            assert_eq!(parse(&frame(fields)), None, "{fields:?}");
        }
    }

    #[test]
    fn fuzz_frames() {
        crate::fuzz::bytes(&[from_a_switch()], |input| {
            let Neighbour { lldp, vlan_id, vlans } = parse(input)?;
            assert!(vlans.iter().map(|vlan| vlan.id).chain([vlan_id]).all(|id| (0..=4094).contains(&id)));
            crate::fuzz::assert_all_fit(&serde_json::json!([lldp, vlans]), 256);
            Some(())
        });
    }
}
