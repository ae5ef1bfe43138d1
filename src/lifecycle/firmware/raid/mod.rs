//! Hardware RAID. The plan is made anew after each change, so a restart needs to remember none.

mod plan;
#[cfg(test)]
mod tests;

use std::ops::ControlFlow::Continue;

use self::plan::Plan;
use super::{
    RootVolume,
    job::{self, Job},
    kept::{self, Rebuild},
    proof, seen,
};
use crate::{
    api::HardwareRaidVolume,
    identity::Protocol,
    lifecycle::{
        Host, Power,
        decision::{Flow, Pass, Verified},
        setup::{Change, RaidController},
    },
    text,
};

fn wanted(host: &Host) -> Option<&Vec<HardwareRaidVolume>> {
    let applied = host.status.provisioning.raid.as_ref().and_then(|raid| raid.hardware_volumes.as_ref());
    let applied = applied.filter(|_| host.record.takeover.raid_in_doubt.is_none());
    host.spec.raid.as_ref()?.hardware_volumes.as_ref().filter(|volumes| Some(*volumes) != applied)
}

pub fn is_pending(host: &Host) -> bool {
    wanted(host).is_some()
}

/// Continues once the status shows the volumes that are wanted.
pub fn begin_next(pass: Pass, machine: &Verified) -> Flow {
    let Some(wanted) = wanted(pass.host) else { return Continue(()) };
    let refuse = |cause: &str| job::postpone(pass, format!("spec.raid.hardwareRAIDVolumes is not applied: {cause}"));
    if machine.address.protocol == Protocol::Ipmi && !wanted.is_empty() {
        return refuse("IPMI cannot manage RAID; use a Redfish address");
    }
    let advice = match machine.reading.power {
        Power::Off => " (some show their controllers only while the server is on; set spec.online)",
        _ => "",
    };
    let controllers = match seen::raid(pass, machine)? {
        Err(failure) => return refuse(&format!("{failure}{advice}")),
        Ok(controllers) if controllers.is_empty() && !wanted.is_empty() => {
            return refuse(&format!("the BMC shows no RAID controller{advice}"));
        }
        Ok(controllers) => controllers,
    };
    let plan = match Plan::new(wanted, controllers) {
        Ok(plan) => plan,
        Err(fault) => return refuse(&fault),
    };
    if !plan.delete.is_empty() && pass.host.record.takeover.raid_in_doubt == Some(pass.host.generation) {
        let losses = plan.losses();
        return refuse(&format!(
            "Metal3 left other volumes than it asks for, and making them anew erases {losses}. Any edit to the spec allows that; remove the list to keep them"
        ));
    }
    let deletion = plan.delete.first().map(|volume| Change::DeleteVolume { link: volume.link.clone() });
    let Some(change) = deletion.or_else(|| plan.create.first().map(|volume| volume.change())) else {
        return pass.advance(|host| {
            host.status.provisioning.raid.get_or_insert_default().hardware_volumes = Some(wanted.clone());
            host.record.takeover.raid_in_doubt = None;
            host.record.firmware.root_volume = plan.first.map(|it| RootVolume { wwn: it.wwn.clone(), bytes: it.bytes });
        });
    };
    if let Some(missing) = proof::missing(pass, machine)? {
        return refuse(&missing);
    }
    let volumes = kept::digest(wanted);
    match pass.host.record.firmware.rebuild.as_ref().filter(|rebuild| rebuild.volumes == volumes) {
        None => return announce(pass, &plan, volumes),
        // Deleting what has just been made would go on for ever.
        Some(Rebuild { creating: true, .. }) if !plan.delete.is_empty() => {
            return refuse(&format!("the controller made another volume than was asked for: {}", plan.losses()));
        }
        Some(Rebuild { creating: false, .. }) if plan.delete.is_empty() => {
            return pass.advance(|host| host.record.firmware.rebuild = Some(Rebuild { volumes, creating: true }));
        }
        Some(_) => {}
    }
    let failure = Job::begin(pass, machine, change, links(controllers))?;
    refuse(&format!("reading the BMC's tasks failed: {failure}"))
}

/// Stored first: from here on, the status must not say that the old volumes are there.
fn announce(pass: Pass, plan: &Plan, volumes: String) -> Flow {
    pass.save(|host| {
        host.status.provisioning.raid.iter_mut().for_each(|raid| raid.hardware_volumes = None);
        let record = &mut host.record;
        (record.cleaned, record.root_disk, record.firmware.root_volume) = (None, None, None);
        record.firmware.rebuild = Some(Rebuild { volumes, creating: false });
        let message = format!("Changing RAID volumes, which erases {}", plan.losses());
        host.announce("RAIDChangeStarted", text::line(&message, 900));
    })
}

fn links(controllers: &[RaidController]) -> Vec<String> {
    controllers.iter().flat_map(|controller| &controller.volumes).map(|volume| volume.link.clone()).collect()
}
