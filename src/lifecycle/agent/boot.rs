//! One boot of the agent, from pointing the server at it to undoing that.

use std::ops::ControlFlow::Continue;

use jiff::Timestamp;

use super::{
    Ready, change_boot, end_boot,
    recognition::{self, Proof},
};
use crate::{
    lifecycle::{
        Contact, Effect, Host, Need, Power, PowerRequest, Ramdisk,
        cd::{self, Cd},
        conditions,
        decision::{Flow, Pass, Retry, Verified, fail, observe},
        power,
        reboot::restart::{self, Purpose},
        record::{AgentBoot, CdStep, Claim, NetworkBoot, Stranger},
        schedule::after,
        setback, slots,
    },
    protocol::JobState,
};

/// Continues once the agent is calling from the machine meant, and its MACs are claimed.
/// `working` is whether the record's job is the one that the caller waits for.
pub(super) fn ready<'a>(pass: Pass<'a>, machine: &Verified, ramdisk: &Ramdisk, working: bool) -> Flow<Ready<'a>> {
    let host = pass.host;
    turn_away_stranger(pass, machine)?;
    setback::sit_out(pass)?;
    let mode = host.spec.boot_mode.unwrap_or_default();
    // Once the agent has called, it does not matter how it came.
    let as_asked = |boot: &AgentBoot| {
        (working || boot.mode == mode) && (boot.instance.is_some() || boot.network == host.network_boot())
    };
    let Some(boot) = host.record.agent.as_ref().filter(|boot| !boot.over && as_asked(boot)) else {
        return begin(pass, machine);
    };
    if pass.seen.agent.fetched {
        pass.ensure(|host| change_boot(host, |boot| boot.fetched = true))?;
    }
    let Some(started) = boot.started else {
        slots::take(pass)?;
        let cd = Cd {
            method: machine.address.boot,
            url: &pass.seen.agent.media_url,
            name: "the agent's ISO",
            mode,
            step: boot.step,
            store_step: |host, step| change_boot(host, |boot| boot.step = step),
            give_up: end_boot,
        };
        cd.boot(pass, machine)?;
        return pass.advance(|host| change_boot(host, |boot| boot.started = Some(pass.now)));
    };
    if boot.instance.is_none() {
        return first_call(pass, machine, ramdisk, boot, started);
    }
    let contact = still_there(pass, machine, ramdisk, boot, working)?;

    let Some(claim) = &host.record.claim else { return pass.advance(end_boot) };
    let proof = recognition::judge(claim, &contact.call.identity, recognition::confirms_boot_mac(host));
    let doubtful = matches!(proof, Proof::Doubted(_));
    if let Proof::Stranger(message) | Proof::Doubted(message) = proof {
        let stranger = Stranger { generation: host.edits(), message, restart: boot.was_on, doubtful };
        return pass.advance(|host| host.record.stranger = Some(stranger));
    }
    if recognition::fingerprint(&contact.call.identity).macs != claim.agent_macs {
        // A whole reading makes `access` claim them.
        machine.fully_identified()?;
    }
    Continue(Ready { contact, proven: proof == Proof::Same })
}

fn begin<T>(pass: Pass, machine: &Verified) -> Flow<T> {
    let host = pass.host;
    if !host.spec.preprovisioning_network_data_name.is_empty() {
        match &pass.seen.boot_network {
            None => return observe(Need::BootNetwork),
            Some(Err(fault)) => return fail(host.work_error(), fault, Retry::Poll),
            Some(Ok(())) => {}
        }
    }
    slots::take(pass)?;
    let network = host.network_boot();
    if let Some(earlier) = host.record.agent.as_ref().filter(|_| network.is_some()) {
        eject(pass, machine, earlier)?;
    }
    let was_on = host.record.agent.as_ref().map_or(machine.reading.power != Power::Off, |earlier| earlier.was_on);
    let boot = AgentBoot::new(pass.now, host.spec.boot_mode.unwrap_or_default(), network, was_on);
    pass.advance(|host| host.record.agent = Some(boot))
}

fn first_call<T>(pass: Pass, machine: &Verified, ramdisk: &Ramdisk, boot: &AgentBoot, started: Timestamp) -> Flow<T> {
    if let Some(contact) = &pass.seen.agent.contact {
        return pass.advance(|host| change_boot(host, |boot| boot.instance = Some(contact.instance.clone())));
    }
    // While we were down, its calls went unanswered.
    let deadline =
        after(started, ramdisk.boot_limit).max(after(pass.seen.listening_since, ramdisk.silence_limit(false)));
    let limit = ramdisk.boot_limit.as_secs();
    if pass.now < deadline {
        return pass.wait("Waiting for the agent's first call".into(), started, deadline);
    }
    let message = match (machine.reading.power, boot.fetched) {
        (Power::Off, _) => "the server was switched off before its agent called".to_owned(),
        (_, false) => format!("the agent did not call within {limit} s, and {}", never_fetched(boot.network)),
        (_, true) => format!(
            "{}, but no call came within {limit} s; look at the server's console, and check that it gets an address \
             and can reach --advertise-url",
            match boot.network {
                None => "the BMC fetched the agent's ISO",
                Some(NetworkBoot::UefiHttp) => "the server fetched the agent's ISO",
                Some(NetworkBoot::Ipxe { .. }) => "the server fetched its iPXE script",
            }
        ),
    };
    if !may_have_restarted_a_stranger(pass.host, boot) {
        return setback::suffer(pass, &message, end_boot);
    }
    let message = format!(
        "{message}. Check spec.bmc.address too: its server was running, and is not restarted again until the spec is \
         edited"
    );
    pass.advance(|host| {
        end_boot(host);
        host.record.stranger = Some(Stranger { generation: host.edits(), message, restart: true, doubtful: false });
    })
}

/// iPXE sends a server with another MAC to its disk, so no agent is there to give a wrong address away.
fn may_have_restarted_a_stranger(host: &Host, boot: &AgentBoot) -> bool {
    let Some(NetworkBoot::Ipxe { mac: Some(mac) }) = boot.network else { return false };
    let has_it = |claim: &Claim| claim.fingerprint.macs.contains(&mac) || claim.agent_macs.contains(&mac);
    boot.was_on && !boot.fetched && !host.record.claim.as_ref().is_some_and(has_it)
}

fn never_fetched(network: Option<NetworkBoot>) -> String {
    match network {
        None => {
            "the BMC never fetched its ISO; check that the BMC can reach --advertise-url, or offer plain HTTP with \
                 --http-listen"
                .into()
        }
        Some(NetworkBoot::UefiHttp) => "the server never fetched its ISO; check that its firmware has HTTP boot \
                                        enabled, gets an address and can reach --http-listen"
            .into(),
        Some(NetworkBoot::Ipxe { mac }) => format!(
            "{} never asked for an iPXE script; check that the server boots from the provisioning network by such a \
             NIC, and that DHCP there leads to --http-listen",
            mac.map_or("the NICs that the BMC lists".into(), |mac| format!("spec.bootMACAddress {mac}"))
        ),
    }
}

fn still_there<'a>(
    pass: Pass<'a>,
    machine: &Verified,
    ramdisk: &Ramdisk,
    boot: &AgentBoot,
    working: bool,
) -> Flow<&'a Contact> {
    let (contact, restarted) = (boot.contact(pass.seen), pass.seen.agent.restarted);
    let heard = contact.map_or(pass.seen.listening_since, |contact| contact.at);
    let state = contact.and_then(|contact| boot.state_of_job(&contact.call));
    // One that died while idle, just before its next order, has failed at nothing. A new boot has no such excuse.
    let working = working && (contact.is_none() || state.is_some() || boot.jobs == 1);
    let limit = ramdisk.silence_limit(working && !restarted);
    let (deadline, off) = (after(heard, limit), machine.reading.power == Power::Off);
    // What it has reported as finished stays so, whatever became of it afterwards.
    let finished = working && boot.job_has_ended(pass.seen);
    match contact {
        Some(contact) if finished || (pass.now < deadline && !off) => return Continue(contact),
        None if pass.now < deadline && !off => {
            return pass.wait("Waiting for the agent to call again".into(), heard, deadline);
        }
        _ if !working => return pass.advance(end_boot),
        _ => {}
    }
    let what = match (off, restarted) {
        (true, _) => "the server was switched off while its agent was at work".to_owned(),
        (false, true) => "the server restarted while its agent was at work".to_owned(),
        (false, false) => format!("the agent has been quiet for {} s", limit.as_secs()),
    };
    let last_seen = match (state, &boot.job) {
        (Some(JobState::Running { step, percent }), _) => super::job::progress(step, *percent),
        (_, job) => job.as_ref().map(|job| job.activity.clone()).unwrap_or_default(),
    };
    setback::suffer(pass, &format!("{what}; last seen: {last_seen}"), |host| {
        contact.inspect(|contact| conditions::set_agent_log(host, &contact.call.log, pass.now));
        end_boot(host);
    })
}

/// Puts somebody else's server back as it was found, and leaves it so until the host is edited.
fn turn_away_stranger(pass: Pass, machine: &Verified) -> Flow {
    let Some(stranger) = &pass.host.record.stranger else { return Continue(()) };
    dismiss(pass, machine)?;
    // Only here, where the agent gets to look again: elsewhere a deletion would go on to cut the stranger's power.
    if pass.host.deleted && pass.host.edits() > stranger.generation {
        return pass.advance(|host| host.record.stranger = None);
    }
    fail(pass.host.work_error(), &stranger.message, Retry::OnChange)
}

/// Whether the agent was brought up and has not been given up. It may have died since.
pub fn is_up(pass: Pass, machine: &Verified) -> bool {
    let up = |boot: &AgentBoot| !boot.over && boot.instance.is_some();
    pass.host.record.agent.as_ref().is_some_and(up)
        && pass.host.record.stranger.is_none()
        && machine.reading.power != Power::Off
        && pass.seen.site.ramdisk.is_some()
}

/// Continues once the server has nothing of the agent's left: not its CD, nor the override, nor the agent itself.
pub fn dismiss(pass: Pass, machine: &Verified) -> Flow {
    let record = &pass.host.record;
    if let Some(boot) = &record.agent {
        let stopping = record.power.as_ref().is_some_and(|change| change.request == PowerRequest::ForceOff);
        let must_stay_on = pass.host.spec.disable_power_off;
        let running = (stopping && !must_stay_on) || runs_the_ramdisk(pass, machine, boot)?;
        if running && !must_stay_on {
            power::reach(pass, machine, PowerRequest::ForceOff)?;
        }
        eject(pass, machine, boot)?;
        pass.require(machine, Effect::StopBootingFromCd, "Clearing the boot override")?;
        if running && must_stay_on {
            restart::once(pass, machine, Purpose::StopAgent)?;
        }
        return pass.advance(|host| {
            host.record.agent = None;
            restart::close(host, machine, pass.now);
        });
    }
    match &record.stranger {
        Some(stranger) if stranger.restart => {
            power::reach(pass, machine, PowerRequest::On)?;
            pass.advance(|host| host.record.stranger = Some(Stranger { restart: false, ..stranger.clone() }))
        }
        Some(stranger) if stranger.generation != pass.host.generation && !pass.host.deleted => {
            pass.advance(|host| host.record.stranger = None)
        }
        Some(stranger) if stranger.doubtful && recognition::confirms_boot_mac(pass.host) => {
            pass.advance(|host| host.record.stranger = None)
        }
        _ => Continue(()),
    }
}

fn eject(pass: Pass, machine: &Verified, boot: &AgentBoot) -> Flow {
    match boot.network {
        None => cd::tend(pass, machine, Effect::EjectCd, "Ejecting the agent's ISO"),
        Some(_) => Continue(()),
    }
}

/// Somebody may have started a system of their own since, whose power must not be cut.
fn runs_the_ramdisk(pass: Pass, machine: &Verified, boot: &AgentBoot) -> Flow<bool> {
    let ramdisk = pass.seen.site.ramdisk.as_ref();
    let started = boot.step == CdStep::Start && !restart::is_owed(pass.host);
    let Some(ramdisk) = ramdisk.filter(|_| !boot.over && started) else { return Continue(false) };
    if boot.instance.is_none() || machine.reading.power == Power::Off {
        return Continue(true);
    }
    let contact = boot.contact(pass.seen);
    let heard = contact.map_or(pass.seen.listening_since, |contact| contact.at);
    let deadline = after(heard, ramdisk.silence_limit(false));
    if contact.is_none() && pass.now < deadline {
        return pass.wait("Waiting to hear whether the agent still runs".into(), heard, deadline);
    }
    Continue(pass.now < deadline)
}
