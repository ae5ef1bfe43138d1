//! `deprovisioning`: undoes what the record says was done, and nothing else.

use std::ops::ControlFlow::Continue;

use crate::{
    api::{ErrorType, State},
    lifecycle::{
        Effect, Host, Power, PowerRequest,
        agent::{self, Plan, Ready, Work},
        cd,
        decision::{Flow, Pass, Retry, Verified, fail},
        disks::{Policy, Scope, cleaning, written},
        power,
        reboot::{
            self,
            restart::{self, Purpose},
        },
        record::{CdStep, CleanedStage, Step},
    },
    protocol::Task,
};

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let (host, record) = (pass.host, &pass.host.record);
    let running = record.os.is_some() || (record.may_have_booted() && !restart::is_owed(host));
    let dirty = record.has_used_a_disk();
    let cleaning = match pass.seen.site.ramdisk_for(host) {
        Ok(ramdisk) if cleaning::is_owed(host, &pass.seen.site) => {
            Policy::required(pass)?.map(|policy| (ramdisk, policy))
        }
        _ => None,
    };
    if let Some((ramdisk, policy)) = cleaning {
        // Booting the agent stops the system, in a way that is undone if the machine proves to be a stranger.
        let work =
            Work { ramdisk, purpose: Policy::purpose(Some(policy), &State::Deprovisioning), limit: policy.limit() };
        work.run(pass, machine, |agent| plan(pass, policy, agent))?;
    } else if dirty || !agent::is_up(pass, machine) {
        // It may be in the middle of a write.
        agent::dismiss(pass, machine)?;
        // A reset would only start the system on the disk again, and one that was handed over is not ours to stop.
        let stays = host.spec.disable_power_off && (dirty || host.spec.externally_provisioned);
        if stays && host.deleted && running && machine.reading.power != Power::Off {
            return pass.enter(State::Deleting);
        }
        stop_the_system(pass, machine, running)?;
    }
    reboot::discard_if_ignored(pass)?;
    let skipped =
        pass.seen.site.ramdisk_for(host).err().filter(|_| cleaning::is_wanted(host) && record.root_disk.is_some());
    let complete = |host: &mut Host| {
        if cleaning.is_some() {
            Work::close(host);
            host.record.cleaned.iter_mut().for_each(|cleaned| cleaned.stage = CleanedStage::Clean);
        } else if dirty {
            host.record.cleaned = None;
        }
        if let Some(obstacle) = &skipped {
            host.warn("CleaningSkipped", format!("Deprovisioned, but the disks were not cleaned, because {obstacle}"));
        }
        host.record.os = None;
        (host.record.os_in_doubt, host.record.no_loader) = (false, false);
        (host.record.operation, host.record.iso_by_http, host.record.iso_mirror) = (None, false, None);
        host.status.provisioning.image = None;
        host.status.provisioning.custom_deploy = None;
        restart::close(host, machine, pass.now);
        reboot::discard(host);
        host.announce("DeprovisioningComplete", "Deprovisioned");
        host.enter(if host.deleted { State::PoweringOffBeforeDelete } else { State::Available }, pass.now);
    };
    // With the agent up, the next image's order could follow in this same pass.
    if record.agent.is_some() { pass.save(complete) } else { pass.advance(complete) }
}

fn stop_the_system(pass: Pass, machine: &Verified, running: bool) -> Flow {
    let record = &pass.host.record;
    let must_stay_on = pass.host.spec.disable_power_off;
    if running && !must_stay_on {
        power::reach(pass, machine, PowerRequest::ForceOff)?;
    }
    let step = match record.step() {
        _ if record.runs_from_cd() => CdStep::Start,
        Some(Step::Cd(step)) => step,
        _ => CdStep::Eject,
    };
    if step != CdStep::Eject && !record.iso_by_http {
        cd::tend(pass, machine, Effect::EjectCd, "Ejecting the ISO")?;
    }
    if matches!(step, CdStep::Stop | CdStep::Start) {
        pass.require(machine, Effect::StopBootingFromCd, "Clearing the boot override")?;
    }
    if running && must_stay_on {
        restart::once(pass, machine, Purpose::StopSystem)?;
    }
    Continue(())
}

fn plan(pass: Pass, policy: Policy, agent: &Ready) -> Flow<Plan> {
    agent.may_touch_disks(pass.host)?;
    let all = agent.contact.call.drives.as_slice();
    let drives = match policy.scope {
        Scope::All if all.is_empty() => Err("the agent finds no disk to clean; check the server's disks, or set \
                                             spec.automatedCleaningMode to disabled"
            .to_owned()),
        Scope::All => Ok(all.to_vec()),
        Scope::Root => written::find_again(all, pass.host),
    };
    let drives = drives.map_or_else(|fault| fail(ErrorType::Provisioning, fault, Retry::OnChange), Continue)?;
    let mut host = Box::new(pass.host.clone());
    let task = Task::Clean(policy.order(&drives, &mut host));
    Continue(Plan { task, activity: "Cleaning the disks".into(), host })
}
