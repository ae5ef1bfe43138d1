//! The gate in front of every state: the host holds its keys, and its own machine answers at its address.

use std::{
    net::IpAddr,
    ops::ControlFlow::{Break, Continue},
};

use super::{
    Cause, Decision, Failure, Host, LOGIN_BACK_OFF, Need, Observed, Outcome, Power, Query, Reading, SecretState, agent,
    conditions,
    decision::{Flow, Pass, Retry, Verified, fail, observe, stop},
    power,
    record::{Claim, RejectedLogin},
    refusal,
    schedule::after,
};
use crate::{
    api::{CredentialsStatus, HostSpec, SecretRef, State, names},
    identity::{
        AddressError, BmcAddress, BmcHost, Comparison, Fingerprint, Key, Mac,
        claims::{Machine, Source},
    },
};

pub const NO_SECRET: &str = "spec.bmc.credentialsName is empty; name a Secret with the keys username and password";

pub fn verify(pass: Pass<'_>) -> Flow<Verified<'_>> {
    let host = pass.host;
    refusal::note(pass, candidate(host, pass.seen).map(|found| found.claim))?;
    refusal::before_contact(pass, Source::Spec)?;
    let address = well_formed(pass)?;
    if matches!(address.host, BmcHost::Name(_)) && pass.seen.addresses.is_none() {
        return observe(Need::Addresses(address));
    }
    refusal::before_contact(pass, Source::Dns)?;
    refusal::before_contact(pass, Source::Bmc)?;
    refusal::until_edited(pass)?;
    reachable(pass)?;

    let (secret, digest, kept) = credentials(pass)?;
    let reading = read(pass, &address, digest)?;
    if host.record.rejected_login.is_some() || host.status.good_credentials != secret {
        return pass.advance(|host| note_login(host, secret));
    }
    hold(pass)?;
    if !kept && !host.deleted {
        return observe(Need::SecretKept);
    }
    power::show(pass, reading.power)?;
    if host.status.provisioning.id.is_empty() || !conditions::shows_health(host, reading.health) {
        pass.ensure(|host| {
            if host.status.provisioning.id.is_empty() {
                host.status.provisioning.id = host.uid.0.clone();
            }
            conditions::set_health(host, reading.health, pass.now);
        })?;
    }
    Continue(Verified { address, reading })
}

fn note_login(host: &mut Host, secret: CredentialsStatus) {
    host.record.rejected_login = None;
    if host.status.good_credentials != secret {
        if host.status.good_credentials.credentials.is_none() || host.status.error_type == Some(host.access_error()) {
            host.announce("BMCAccessValidated", "The BMC accepted the credentials");
        }
        host.status.good_credentials = secret;
    }
}

/// What DNS and the BMC have told this pass, for the claims index.
pub fn evidence(host: &Host, seen: &Observed) -> (Option<Vec<Key>>, Option<Machine>) {
    let resolved = match (&seen.addresses, host.spec.bmc_address().parse()) {
        (Some(Ok(ips)), Ok(address)) => Some(Key::of_resolved(&address, ips)),
        _ => None,
    };
    (resolved, candidate(host, seen).map(|found| found.claim.machine()))
}

fn well_formed(pass: Pass) -> Flow<BmcAddress> {
    let spec = &pass.host.spec;
    let message = match spec.bmc_address().parse::<BmcAddress>() {
        Err(error) => address_fault(&error),
        Ok(address) => match mac_fault(spec, Some(&address)) {
            Some(fault) => fault,
            None => return Continue(address),
        },
    };
    fail(pass.host.access_error(), message, Retry::OnChange)
}

pub fn address_fault(error: &AddressError) -> String {
    format!("spec.bmc.address {error}")
}

pub fn mac_fault(spec: &HostSpec, address: Option<&BmcAddress>) -> Option<String> {
    let written = &spec.boot_mac_address;
    let error = written.parse::<Mac>().err()?;
    if !written.trim().is_empty() {
        return Some(format!("spec.bootMACAddress {:?} {error}", written.chars().take(64).collect::<String>()));
    }
    address.is_some_and(|address| address.scheme == "libvirt").then(|| {
        "libvirt:// needs spec.bootMACAddress; set it to the MAC of the NIC that boots from the network".into()
    })
}

fn reachable(pass: Pass) -> Flow {
    match &pass.seen.addresses {
        Some(Err(failure)) => fail(pass.host.access_error(), &failure.message, Retry::BackOff),
        _ => Continue(()),
    }
}

/// Gives the Secret's name and version, its digest, and whether it is protected from deletion.
fn credentials(pass: Pass<'_>) -> Flow<(CredentialsStatus, &str, bool)> {
    let Some(secret) = pass.host.secret() else {
        return credentials_error(pass, NO_SECRET.into(), Retry::OnChange);
    };
    let (name, namespace) = (&secret.name, &secret.namespace);
    match &pass.seen.secret {
        None => observe(Need::Secret),
        Some(SecretState::Missing) => {
            let message = format!(
                "the Secret {name} does not exist in namespace {namespace}; create it with the keys username and password"
            );
            credentials_error(pass, message, Retry::OnChange)
        }
        Some(SecretState::Unusable(fault)) => {
            credentials_error(pass, format!("the Secret {name} {fault}"), Retry::OnChange)
        }
        Some(SecretState::Unreadable(cause)) => {
            credentials_error(pass, format!("the Secret {name} cannot be read: {cause}"), Retry::BackOff)
        }
        Some(SecretState::Usable { version, digest, kept }) => {
            let credentials = Some(SecretRef { name: secret.name, namespace: secret.namespace });
            let tried = CredentialsStatus { credentials, credentials_version: version.clone() };
            if pass.host.status.tried_credentials != tried {
                return pass.advance(|host| host.status.tried_credentials = tried);
            }
            Continue((tried, digest, *kept))
        }
    }
}

fn credentials_error<T>(pass: Pass, message: String, retry: Retry) -> Flow<T> {
    stop(Outcome::Fail(Failure { kind: pass.host.access_error(), message, retry, reason: Some("BMCCredentialError") }))
}

fn read<'a>(pass: Pass<'a>, address: &BmcAddress, digest: &str) -> Flow<&'a Reading> {
    let (host, secret_name) = (pass.host, pass.host.spec.credentials_name());
    // Stored, so that not even a controller that keeps restarting can lock the account.
    let rejected = host.record.rejected_login.as_ref().filter(|rejected| {
        rejected.address == address.authority()
            && rejected.secret_digest == digest
            && pass.now < after(rejected.at, LOGIN_BACK_OFF)
    });
    if let Some(rejected) = rejected {
        return credentials_error(pass, rejected.message.clone(), Retry::NotBefore(after(rejected.at, LOGIN_BACK_OFF)));
    }

    let claim = host.record.claim.as_ref().filter(|claim| is_current(claim, host, pass.seen));
    let query = match (&pass.seen.reading, claim) {
        (Some(Err(failure)), _) if failure.cause == Cause::Credentials => {
            let message = format!(
                "{failure}; correct the Secret {secret_name}. BMCs lock accounts, so the next try is when its data \
                 changes, or in {} minutes",
                LOGIN_BACK_OFF.as_mins()
            );
            let rejected =
                RejectedLogin { address: address.authority(), secret_digest: digest.into(), at: pass.now, message };
            return pass.advance(|host| host.record.rejected_login = Some(rejected));
        }
        (Some(Err(failure)), _) => return fail(host.access_error(), &failure.message, Retry::BackOff),
        (Some(Ok(reading)), _) if reading.complete => return Continue(reading),
        (Some(Ok(reading)), Some(claim)) if !shows_news(&reading.fingerprint, &claim.fingerprint) => {
            return Continue(reading);
        }
        (None, Some(claim)) if a_glance_will_do(pass) => Query::Glance(claim.system.clone()),
        (_, Some(claim)) => Query::Identify(claim.system.clone()),
        (_, None) => Query::Locate,
    };
    observe(Need::Reading(address.clone(), query))
}

fn a_glance_will_do(pass: Pass) -> bool {
    let host = pass.host;
    host.status.error_type != Some(host.access_error())
        && pass.seen.verdict.conflicts.is_empty()
        && pass.seen.performed.is_empty()
}

fn shows_news(glance: &Fingerprint, known: &Fingerprint) -> bool {
    (glance.uuid.is_some() && glance.uuid != known.uuid) || (glance.serial.is_some() && glance.serial != known.serial)
}

fn is_current(claim: &Claim, host: &Host, seen: &Observed) -> bool {
    claim.target == host.target() && claim.ips == resolved(seen) && !host.record.restored && !host.replacing_hardware()
}

fn resolved(seen: &Observed) -> &[IpAddr] {
    seen.addresses.as_ref().and_then(|result| result.as_deref().ok()).unwrap_or_default()
}

/// The claim that this pass's reading calls for.
struct Candidate {
    claim: Claim,
    /// The fingerprint that the host holds, if the reading is of another machine.
    instead_of: Option<Fingerprint>,
}

fn candidate(host: &Host, seen: &Observed) -> Option<Candidate> {
    let reading = seen.reading.as_ref()?.as_ref().ok().filter(|reading| reading.complete)?;
    let old = host.record.claim.as_ref();
    let has_unlisted = |held: &Fingerprint| {
        reading.fingerprint.macs.difference(&reading.listed_macs).any(|mac| held.macs.contains(mac))
    };
    let mut claim = Claim {
        target: host.target(),
        ips: resolved(seen).to_vec(),
        system: reading.system.clone(),
        only_system: reading.only_system.or(old.map(|old| old.only_system)).unwrap_or_default(),
        fingerprint: reading.fingerprint.clone(),
        has_unlisted_macs: has_unlisted(&reading.fingerprint),
        agent_macs: old.filter(|_| !host.replacing_hardware()).map(|old| old.agent_macs.clone()).unwrap_or_default(),
        inherited: old.map_or(host.state().is_past_registering() && !host.record.restored, |old| old.inherited),
    };
    let Some(known) = host.known_fingerprint().filter(|_| !host.replacing_hardware()) else {
        return Some(Candidate { claim, instead_of: None });
    };
    let had_unlisted = old.is_some_and(|old| old.has_unlisted_macs);
    let as_listed = Fingerprint { macs: reading.listed_macs.clone(), ..reading.fingerprint.clone() };
    let agrees = match (known.compare(&reading.fingerprint), old) {
        (Comparison::Same, _) => true,
        // Adapters and the system's list may have no MAC in common, so like is compared with like.
        _ if !had_unlisted && known.compare(&as_listed) == Comparison::Same => true,
        (Comparison::Different, _) => false,
        // An inherited inventory came from an agent, which sees things that a BMC may not.
        (Comparison::Incomparable, None) => true,
        (Comparison::Incomparable, Some(old)) => {
            let (unmoved, blank) = (old.target.address == claim.target.address, reading.fingerprint.is_blank());
            // IPMI shows a UUID or nothing, so it can never confirm a serial or MACs that were inherited.
            let as_silent_as_before = old.target.is_ipmi() && claim.target.is_ipmi() && known.uuid.is_none() && blank;
            (known.is_blank() && (blank || unmoved)) || as_silent_as_before
        }
    };
    if !agrees {
        return Some(Candidate { claim, instead_of: Some(known) });
    }
    claim.fingerprint = known.merged_with(&reading.fingerprint);
    // A NIC moved here from another host must not stop this one's power from being managed.
    if reading.only_system.is_none() && *host.state() != State::Inspecting && !known.macs.is_empty() {
        claim.fingerprint.macs = known.macs;
    }
    claim.has_unlisted_macs = had_unlisted || has_unlisted(&claim.fingerprint);
    if let Some(macs) = agent::recognition::found_macs(host, seen, &claim) {
        claim.agent_macs = macs;
    }
    Some(Candidate { claim, instead_of: None })
}

fn hold(pass: Pass) -> Flow {
    let host = pass.host;
    let Some(Candidate { claim, instead_of }) = candidate(host, pass.seen) else { return refusal::after_contact(pass) };
    if let Some(known) = instead_of {
        if host.record.claim.as_ref().is_some_and(|old| old.target != claim.target) {
            refusal::after_contact(pass)?;
        }
        let holder = pass.seen.verdict.conflicts.first().map(|conflict| conflict.holder.host.seen_from(&host.name));
        let message = format!(
            "the BMC address leads to another machine ({}{}) than this host's ({known}), so nothing is sent to it; \
             correct the address, or if the mainboard or NICs were replaced, add the annotation {}",
            claim.fingerprint,
            holder.map(|holder| format!(", held by {holder}")).unwrap_or_default(),
            names::HARDWARE_REPLACED,
        );
        return fail(host.access_error(), message, Retry::BackOff);
    }
    refusal::after_contact(pass)?;
    if host.record.claim.as_ref() == Some(&claim) && !host.record.restored && !host.replacing_hardware() {
        return Continue(());
    }
    Break(Decision::Claim(pass.changed(|host| {
        if host.is_leaving_a_stranger() && !host.deleted {
            (host.status.hardware, host.record.operation) = (None, None);
            host.enter(State::Registering, pass.now);
        }
        if host.replacing_hardware() {
            host.annotations.remove(names::HARDWARE_REPLACED);
            host.announce("HardwareReplaced", format!("The host's machine is now {}", claim.fingerprint));
            agent::end_boot(host);
            (host.record.stranger, host.record.cleaned) = (None, None);
        }
        let found_off = matches!(&pass.seen.reading, Some(Ok(reading)) if reading.power == Power::Off);
        let from_cd = host.record.runs_from_cd();
        host.record.os_in_doubt |= host.record.restored && from_cd && found_off && host.spec.online;
        host.record.claim = Some(claim);
        host.record.restored = false;
    })))
}
