//! The index's rules, one example each.

use jiff::Timestamp;

use super::*;
use crate::identity::{BmcAddress, Fingerprint};

pub fn uid(n: usize) -> Uid {
    Uid(format!("uid-{n}"))
}

pub fn mac(n: usize) -> String {
    format!("52:54:00:00:{:02x}:{:02x}", n / 256, n % 256)
}

fn address(text: &str) -> BmcAddress {
    text.parse().unwrap()
}

/// Host `n` is older than host `n + 1`.
pub fn host(n: usize, boot_mac: usize, bmc: &str) -> Profile {
    Profile {
        name: ObjectName::new("metal", &format!("host-{n}")),
        created: Timestamp::from_second(n as i64).unwrap(),
        spec: vec![Key::Mac(mac(boot_mac).parse().unwrap()), Key::of_address(&address(bmc))],
        heeds_departures: true,
        ..Profile::default()
    }
}

pub fn holding(profile: &Profile, fingerprint: Fingerprint) -> Holding {
    let keys = profile.spec.iter().cloned().chain(Key::of_fingerprint(&fingerprint)).collect();
    Holding { machine: Machine { keys, fingerprint }, rank: Rank::Registered, verified: true }
}

fn holder(profile: Profile, fingerprint: Fingerprint, rank: Rank) -> Profile {
    Profile { holding: Some(Holding { rank, ..holding(&profile, fingerprint) }), ..profile }
}

fn print(uuid: usize, serial: &str, macs: &[usize]) -> Fingerprint {
    let macs: Vec<String> = macs.iter().map(|n| mac(*n)).collect();
    Fingerprint::new(&format!("00000000-0000-0000-0000-{uuid:012}"), serial, macs.iter().map(String::as_str))
}

fn index(profiles: &[Profile]) -> Claims {
    let mut claims = Claims::default();
    for (n, profile) in profiles.iter().enumerate().rev() {
        claims.observe(&uid(n), "1", profile.clone());
    }
    claims
}

fn blocked_by(claims: &Claims, n: usize) -> Vec<String> {
    claims.verdict(&uid(n)).conflicts.into_iter().map(|conflict| conflict.holder.host.name).collect()
}

#[test]
fn the_oldest_reservation_wins_and_a_refused_host_reserves_nothing() {
    let claims = index(&[host(0, 1, "redfish://a"), host(1, 1, "redfish://b"), host(2, 2, "redfish://b")]);
    assert_eq!([0, 1, 2].map(|n| blocked_by(&claims, n)), [vec![], vec!["host-0"], vec![]]);
}

#[test]
fn a_record_beats_an_older_reservation_and_the_mac_is_reported_first() {
    let claims =
        index(&[host(0, 1, "redfish://a"), holder(host(1, 1, "redfish://a"), print(1, "", &[1]), Rank::Registered)]);
    assert!(matches!(claims.verdict(&uid(0)).conflicts[..], [Conflict { key: Key::Mac(_), .. }]));
    assert!(blocked_by(&claims, 1).is_empty());
}

#[test]
fn taken_keys_stay_taken_until_another_version_is_seen() {
    let hosts = [host(0, 1, "redfish://a"), host(1, 2, "redfish://alias-of-a")];
    let mut claims = index(&hosts);
    assert!(claims.take(&uid(1), "1", holding(&hosts[1], print(1, "", &[9]))));
    claims.observe(&uid(1), "1", hosts[1].clone());
    assert!(!claims.take(&uid(0), "1", holding(&hosts[0], print(1, "", &[9]))));
    claims.observe(&uid(1), "2", hosts[1].clone());
    assert!(claims.take(&uid(0), "1", holding(&hosts[0], print(1, "", &[9]))));
}

#[test]
fn what_the_bmc_showed_is_forgotten_with_the_refusal() {
    let copy = host(0, 1, "redfish://a");
    let shown = holding(&copy, print(1, "", &[9])).machine;
    let mut claims = index(&[Profile { remembered: Some(shown.clone()), ..copy.clone() }]);
    claims.learn(&uid(0), "1", None, Some(shown));
    claims.observe(&uid(0), "2", copy);
    claims.observe(&uid(1), "1", holder(host(1, 2, "redfish://b"), print(1, "", &[9]), Rank::Registered));
    assert!(blocked_by(&claims, 0).is_empty());
}

#[test]
fn a_uuid_or_serial_counts_only_where_macs_cannot_tell() {
    for (held, found, clash) in [
        (print(1, "S", &[1]), print(1, "S", &[2]), false),
        (print(1, "", &[1]), print(1, "", &[]), true),
        (print(1, "", &[]), print(1, "", &[2]), true),
        (print(0, "S", &[]), print(2, "S", &[]), true),
        (print(1, "S", &[]), print(2, "S", &[]), false),
        (print(0, "", &[]), print(0, "", &[]), false),
    ] {
        let second = host(1, 2, "redfish://b");
        let mut claims = index(&[holder(host(0, 1, "redfish://a"), held.clone(), Rank::Registered), second.clone()]);
        assert_eq!(claims.take(&uid(1), "1", holding(&second, found.clone())), !clash, "{held} and {found}");
    }
}

#[test]
fn two_systems_behind_one_bmc_are_two_machines_even_with_one_uuid() {
    let second = host(1, 2, "redfish://a/redfish/v1/Systems/2");
    let first = holder(host(0, 1, "redfish://a/redfish/v1/Systems/1"), print(1, "S", &[]), Rank::Registered);
    assert!(index(&[first, second.clone()]).take(&uid(1), "1", holding(&second, print(1, "S", &[]))));
}

#[test]
fn ipmi_on_its_usual_port_is_the_only_redfish_system_at_that_address() {
    for (ipmi, only_system, clash) in
        [("127.0.0.9", true, true), ("127.0.0.9:6230", true, false), ("127.0.0.9", false, false)]
    {
        let mut redfish = holder(host(0, 1, "redfish://127.0.0.9"), print(1, "", &[1]), Rank::Registered);
        let keys = Key::of_system(&address("redfish://127.0.0.9"), &[], "/redfish/v1/Systems/1", only_system);
        redfish.holding.as_mut().unwrap().machine.keys.extend(keys);
        assert_eq!(
            blocked_by(&index(&[redfish, host(1, 2, ipmi)]), 1).len(),
            usize::from(clash),
            "{ipmi} {only_system}"
        );
    }
}

#[test]
fn the_higher_rank_keeps_a_shared_key_and_equals_both_lose() {
    use Rank::*;
    for (first, second, blocked) in [
        (Restored, Registered, [true, false]),
        (Restored, Inherited, [true, false]),
        (Inherited, Registered, [true, false]),
        (Inherited, Inherited, [true, true]),
    ] {
        let both =
            [(0, first), (1, second)].map(|(n, rank)| holder(host(n, 1, "redfish://a"), print(1, "", &[1]), rank));
        let claims = index(&both);
        assert_eq!([0, 1].map(|n| !blocked_by(&claims, n).is_empty()), blocked, "{first:?} and {second:?}");
    }
}

#[test]
fn a_disputed_endpoint_goes_to_the_host_whose_machine_it_shows() {
    let first = holder(host(0, 1, "redfish://a"), print(1, "", &[1]), Rank::Registered);
    let edited = host(1, 2, "redfish://a");
    let second = Profile {
        spec: edited.spec.clone(),
        ..holder(host(1, 2, "redfish://b"), print(2, "", &[2]), Rank::Registered)
    };
    let mut claims = index(&[first, second]);
    assert!(!claims.take(&uid(1), "1", holding(&edited, print(1, "", &[1]))));
    assert!(claims.take(&uid(1), "1", holding(&edited, print(2, "", &[2]))));
}

#[test]
fn a_holder_that_leaves_an_os_behind_keeps_its_waiter_out() {
    for has_os in [false, true] {
        let first = Profile { has_os, ..holder(host(0, 1, "redfish://a"), print(1, "", &[1]), Rank::Registered) };
        // The note is the opposite of the truth: a departure that was seen outdates it.
        let note = Holder { host: first.name.clone(), uid: uid(0), has_os: !has_os };
        let copy = Profile { noted: vec![note], ..host(1, 1, "redfish://a") };
        let mut claims = index(&[first, copy.clone()]);
        assert_eq!(claims.uninformed_waiter(&uid(0)), Some(copy.name.clone()));
        claims.remove(&uid(0));
        assert_eq!(claims.take(&uid(1), "1", holding(&copy, print(1, "", &[1]))), !has_os);
    }
}

#[test]
fn after_a_restart_the_note_decides_unless_its_host_slept() {
    for (has_os, asleep, kept_out) in [(true, false, true), (false, false, false), (false, true, true)] {
        let note = Holder { host: ObjectName::new("metal", "gone"), uid: uid(9), has_os };
        let claims = index(&[Profile { noted: vec![note], asleep, ..host(0, 1, "redfish://a") }]);
        assert_eq!(claims.verdict(&uid(0)).abandoned_by.is_some(), kept_out);
    }
}
