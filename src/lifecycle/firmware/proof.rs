//! A mistyped BMC address alone must not flash, reconfigure or erase a stranger.

use std::ops::ControlFlow::Continue;

use crate::{
    api::names,
    lifecycle::{
        agent::recognition,
        decision::{Flow, Pass, Verified},
    },
};

/// Gives why the server may not be changed, if it may not.
pub fn missing(pass: Pass, machine: &Verified) -> Flow<Option<String>> {
    let host = pass.host;
    let Some(claim) = host.record.claim.as_ref().filter(|_| host.record.stranger.is_none()) else {
        return Continue(Some("the agent found another server at spec.bmc.address; correct it".into()));
    };
    let Some(mac) = claim.target.boot_mac.filter(|mac| mac.identifies_a_machine()) else {
        let blank = claim.fingerprint.is_blank();
        return Continue(blank.then(|| "the BMC does not say which server it is; set spec.bootMACAddress".into()));
    };
    if claim.fingerprint.macs.contains(&mac) || claim.agent_macs.contains(&mac) {
        return Continue(None);
    }
    machine.fully_identified()?;
    let listed = &machine.reading.fingerprint.macs;
    let lists_none = listed.is_empty() && claim.agent_macs.is_empty();
    if listed.contains(&mac) || (lists_none && recognition::confirms_boot_mac(host)) {
        return Continue(None);
    }
    let vouch = format!(", or vouch for it with the annotation {}={mac}", names::CONFIRMED_MACHINE);
    Continue(Some(format!(
        "neither the BMC nor the agent has seen spec.bootMACAddress {mac} on this server; correct the MAC or the \
         address, or have the agent inspect the host{}",
        if lists_none { &vouch } else { "" }
    )))
}
