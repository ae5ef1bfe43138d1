//! Whether the agent that calls is on the machine meant. A mistyped address or MAC alone must not wipe a stranger.

use std::collections::BTreeSet;

use crate::{
    api::names,
    identity::{Comparison, Fingerprint, Mac},
    lifecycle::{Host, Observed, record::Claim},
    protocol::Identity,
};

#[derive(Debug, PartialEq)]
pub enum Proof {
    Same,
    /// The BMC and the agent have no kind of identifier in common.
    Wanting,
    Stranger(String),
    /// It has the boot MAC, and only an IPMI GUID speaks against it. Some BMCs have one of their own.
    Doubted(String),
}

/// `confirmed` is whether the user vouches for the boot MAC.
pub fn judge(claim: &Claim, identity: &Identity, confirmed: bool) -> Proof {
    let (bmc, agent) = (&claim.fingerprint, fingerprint(identity));
    // A placeholder, as some tools write for "unknown", names no NIC.
    let boot_mac = claim.target.boot_mac.filter(|mac| mac.identifies_a_machine());
    if let Some(mac) = boot_mac.filter(|mac| !agent.macs.contains(mac)) {
        let macs: Vec<String> = agent.macs.iter().take(8).map(Mac::to_string).collect();
        return Proof::Stranger(format!(
            "the server at this BMC address has no NIC with spec.bootMACAddress {mac} (it has {}), so its disks are \
             left alone; correct the MAC or the address",
            if macs.is_empty() { "none".into() } else { macs.join(", ") }
        ));
    }
    // BMCs list only some NICs, so with the boot MAC found the lists need not overlap.
    let beside_macs = || bmc.compare(&Fingerprint { macs: BTreeSet::new(), ..agent.clone() });
    match (bmc.compare(&agent), boot_mac) {
        (Comparison::Same, _) => Proof::Same,
        (Comparison::Different, Some(_)) if beside_macs() == Comparison::Same => Proof::Same,
        (Comparison::Different, Some(_)) if claim.target.is_ipmi() && confirmed => Proof::Same,
        (Comparison::Different, Some(mac)) if claim.target.is_ipmi() => Proof::Doubted(format!(
            "the agent started on a machine ({agent}) whose UUID is not the BMC's GUID ({bmc}), so its disks are left \
             alone; check spec.bmc.address and spec.bootMACAddress. If they are of one server, add the annotation \
             {}={mac}",
            names::CONFIRMED_MACHINE
        )),
        (Comparison::Different, _) => Proof::Stranger(format!(
            "the agent started on another machine ({agent}) than the BMC describes ({bmc}), so its disks are left \
             alone; check spec.bmc.address and spec.bootMACAddress"
        )),
        (Comparison::Incomparable, _) => Proof::Wanting,
    }
}

/// The MACs that the host's own agent has found, for the claims index.
pub fn found_macs(host: &Host, seen: &Observed, claim: &Claim) -> Option<BTreeSet<Mac>> {
    let boot = host.record.agent.as_ref().filter(|boot| !boot.over && !host.replacing_hardware())?;
    let identity = &boot.contact(seen)?.call.identity;
    matches!(judge(claim, identity, confirms_boot_mac(host)), Proof::Same | Proof::Wanting)
        .then(|| fingerprint(identity).macs)
}

pub fn confirmed_mac(host: &Host) -> Option<Mac> {
    host.annotation(names::CONFIRMED_MACHINE)?.parse().ok()
}

pub fn confirms_boot_mac(host: &Host) -> bool {
    confirmed_mac(host).is_some_and(|mac| host.target().boot_mac == Some(mac))
}

pub fn fingerprint(identity: &Identity) -> Fingerprint {
    Fingerprint::new(&identity.uuid, &identity.serial, identity.macs.iter().map(String::as_str))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{lifecycle::record::Target, protocol::Firmware};

    const U1: &str = "4c4c4544-0035-3410-8050-000000000001";
    const U1_SWAPPED: &str = "44454C4C-3500-1034-8050-000000000001";
    const U2: &str = "4c4c4544-0035-3410-8050-000000000002";
    const M1: &str = "52:54:00:00:00:01";
    const M2: &str = "52:54:00:00:00:02";

    #[test]
    fn the_agent_must_agree_with_the_bmc_and_have_the_boot_mac() {
        type Side = (&'static str, &'static str, &'static [&'static str]);
        let cases: [(&str, Side, Side, &str); 11] = [
            (M1, (U1, "S", &[M1]), (U1_SWAPPED, "S", &[M1, M2]), "same"),
            ("", (U1, "S", &[]), (U1, "", &[M1]), "same"),
            (M2, (U1, "S", &[M1]), (U1, "", &[M2]), "same"),
            (M2, ("", "S", &[M1]), (U1, "S", &[M2]), "same"),
            ("00:00:00:00:00:00", (U1, "S", &[M1]), (U1, "S", &[M1]), "same"),
            (M2, (U1, "S", &[M1]), (U1, "S", &[M1]), "stranger"),
            (M1, (U1, "S", &[M1]), (U2, "S", &[M1]), "stranger"),
            ("", (U1, "S", &[M1]), (U1, "S", &[M2]), "stranger"),
            (M2, ("", "", &[M1]), (U1, "S", &[M2]), "stranger"),
            (M2, ("", "", &[]), (U1, "S", &[M1]), "stranger"),
            (M1, ("", "", &[]), (U1, "S", &[M1]), "wanting"),
        ];
        for (boot_mac, bmc, agent, expected) in cases {
            let claim = Claim {
                target: Target { address: String::new(), boot_mac: boot_mac.parse().ok() },
                ips: Vec::new(),
                system: String::new(),
                only_system: true,
                fingerprint: Fingerprint::new(bmc.0, bmc.1, bmc.2.iter().copied()),
                has_unlisted_macs: false,
                agent_macs: BTreeSet::new(),
                inherited: false,
            };
            let macs = agent.2.iter().map(|mac| mac.to_string()).collect();
            let identity = Identity { uuid: agent.0.into(), serial: agent.1.into(), macs, booted_by: Firmware::Uefi };
            let found = match judge(&claim, &identity, true) {
                Proof::Same => "same",
                Proof::Wanting => "wanting",
                Proof::Stranger(_) => "stranger",
                Proof::Doubted(_) => "doubted",
            };
            assert_eq!(found, expected, "boot MAC {boot_mac:?}, BMC {bmc:?}, agent {agent:?}");
        }
    }
}
