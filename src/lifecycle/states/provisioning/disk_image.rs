//! A disk image. Everything that can be checked is checked before the one order that cleans and writes, so that a
//! mistake in the spec costs no data.

use std::ops::ControlFlow::Continue;

use jiff::SignedDuration;

use super::coreos;
use crate::{
    api::{BootMode, ErrorType, INSTALL_COREOS, Image, State},
    lifecycle::{
        Host, ImageState, Need, Ramdisk,
        agent::{self, Plan, Ready, Work},
        decision::{Flow, Pass, Retry, Verified, fail, observe},
        disks::{
            Policy, Scope,
            raid::{self, Request},
            root::Wish,
            written::{self, Placement},
        },
        profiles,
        record::{CleanedStage, Coreos, DiskStep, Operation, Step},
        schedule::after,
        site::Obstacle,
    },
    protocol::{Call, Firmware, Install, JobState, PackedImage, Task},
};

const FETCH_LIMIT: SignedDuration = SignedDuration::from_hours(12);
const WRITE_LIMIT: SignedDuration = SignedDuration::from_hours(12);

pub fn ramdisk<'a>(pass: Pass<'a>) -> Result<&'a Ramdisk, String> {
    pass.seen.site.ramdisk_for(pass.host).map_err(|obstacle| match obstacle {
        Obstacle::NoRamdisk => "writing a disk image needs a ramdisk, and none is configured; start the controller \
                                with --ramdisk, or give an ISO with format: live-iso"
            .into(),
        other => format!("a disk image cannot be written, because {other}"),
    })
}

/// Continues once the server is on, having started from the disk.
pub fn install(pass: Pass, machine: &Verified, operation: &Operation, step: DiskStep) -> Flow {
    match step {
        DiskStep::Check | DiskStep::Write => write(pass, machine, operation),
        DiskStep::Written | DiskStep::Launch => super::launch::step(pass, machine, step),
    }
}

fn write(pass: Pass, machine: &Verified, operation: &Operation) -> Flow {
    let ramdisk = or_fail(ramdisk(pass))?;
    let policy = Policy::required(pass)?;
    let work = Work {
        ramdisk,
        purpose: Policy::purpose(policy, &State::Provisioning),
        limit: WRITE_LIMIT + policy.map(Policy::limit).unwrap_or_default(),
    };
    if !work.is_ordered(pass.host) {
        // Before the server is so much as restarted.
        or_fail(Request::of(&pass.host.spec, policy))?;
        inputs(pass, operation)?;
    } else if !work.has_ended(pass) && !is_cached(pass, operation)? {
        // A controller that has restarted with an empty cache must fetch the image again for the agent. One
        // that has taken over an order with no signature must see that the host's own logins lead to the image.
        if let failure @ ImageState::Failed { .. } = image_state(pass, &operation.image, operation.digest.as_ref())? {
            packed(pass, failure)?;
        }
    }
    let result = work.run(pass, machine, |agent| plan(pass, operation, policy, agent))?;
    pass.advance(|host| {
        Work::close(host);
        agent::end_boot(host);
        host.record.no_loader = *result == JobState::DoneWithoutLoader;
        host.record.cleaned.iter_mut().for_each(|cleaned| cleaned.stage = CleanedStage::Used);
        host.record.move_on(Step::Disk(DiskStep::Written));
    })
}

/// A write that is under way must not depend on a registry, a Secret or a sums file.
fn is_cached(pass: Pass, operation: &Operation) -> Flow<bool> {
    match (pass.seen.cached, &operation.packed) {
        (None, Some(id)) => observe(Need::Cached { id: id.clone() }),
        (cached, _) => Continue(cached == Some(true)),
    }
}

/// Gives the image, and the size of the config drive.
fn inputs<'a>(pass: Pass<'a>, operation: &Operation) -> Flow<(&'a PackedImage, u64)> {
    let wanted =
        coreos::image(pass, operation.coreos.map_or(Coreos::USUAL_SECTOR_BYTES, |coreos| coreos.sector_bytes))?;
    if *wanted != operation.image {
        return pass
            .advance(|host| change(host, |operation| (operation.image, operation.digest) = (wanted.clone(), None)));
    }
    let config_drive_bytes = config_drive_bytes(pass)?;
    let state = image_state(pass, &operation.image, operation.digest.as_ref())?;
    // A sums file is read until the image is there, and not again: its publisher may move on in the middle of a write.
    let digest = match state {
        ImageState::Ready { digest, .. } => Some(digest.clone()),
        ImageState::Working { .. } => operation.digest.clone(),
        ImageState::Failed { .. } => None,
    };
    pass.ensure(|host| change(host, |operation| operation.digest = digest))?;
    Continue((packed(pass, state)?, config_drive_bytes))
}

/// Continues once the image is in the cache, the config drive can be made, and no disk is known to be wanting.
pub fn check(pass: Pass) -> Flow {
    let image = coreos::image(pass, Coreos::USUAL_SECTOR_BYTES)?;
    let config_drive_bytes = config_drive_bytes(pass)?;
    let image = packed(pass, image_state(pass, image, None)?)?;
    // A misspelt annotation has an error of its own, before anything is cleaned.
    let policy = Policy::of(pass.host, &pass.seen.site).unwrap_or(Some(Policy::default()));
    written::foresee(pass.host, policy, image, config_drive_bytes).map_or_else(
        |fault| {
            let field = if pass.host.spec.installs_coreos() { "spec.customDeploy" } else { "spec.image" };
            let message = format!("the running system is kept until {field} is removed, because {fault}");
            fail(ErrorType::Provisioning, message, Retry::OnChange)
        },
        Continue,
    )
}

fn config_drive_bytes(pass: Pass) -> Flow<u64> {
    match &pass.seen.config_drive {
        None => observe(Need::ConfigDrive),
        Some(Err(fault)) => fail(ErrorType::Provisioning, fault, Retry::Poll),
        Some(Ok(bytes)) => Continue(*bytes),
    }
}

fn image_state<'a>(pass: Pass<'a>, image: &Image, digest: Option<&String>) -> Flow<&'a ImageState> {
    match &pass.seen.image {
        Some((asked, state)) if asked == image => Continue(state),
        _ => observe(Need::Image { image: image.clone(), digest: digest.cloned() }),
    }
}

fn packed<'a>(pass: Pass, state: &'a ImageState) -> Flow<&'a PackedImage> {
    match state {
        ImageState::Ready { image, .. } => Continue(image),
        ImageState::Failed { message, retry_at } if pass.host.spec.wanted_image().is_none() => {
            let message =
                format!("the default image of {INSTALL_COREOS} cannot be used (see --coreos-image): {message}");
            fail(ErrorType::Provisioning, message, retry_at.map_or(Retry::Poll, Retry::NotBefore))
        }
        ImageState::Failed { message, retry_at } => {
            fail(ErrorType::Provisioning, message, retry_at.map_or(Retry::OnChange, Retry::NotBefore))
        }
        ImageState::Working { step, percent, since } if pass.now < after(*since, FETCH_LIMIT) => {
            pass.wait(agent::progress(step, *percent), *since, after(*since, FETCH_LIMIT))
        }
        ImageState::Working { step, .. } => {
            let message = format!("{step} has taken over {} hours; check its server", FETCH_LIMIT.as_hours());
            fail(ErrorType::Provisioning, message, Retry::BackOff)
        }
    }
}

fn plan(pass: Pass, operation: &Operation, policy: Option<Policy>, agent: &Ready) -> Flow<Plan> {
    let (image, config_drive_bytes) = inputs(pass, operation)?;
    agent.may_touch_disks(pass.host)?;
    let call = &agent.contact.call;
    let mode = pass.host.spec.boot_mode.unwrap_or_default();
    if mode == BootMode::UefiSecureBoot && call.identity.booted_by != Firmware::UefiSecureBoot {
        let message = "spec.bootMode is UEFISecureBoot, but the server started with Secure Boot off, and its BMC did \
                       not switch it on; do so in the firmware's set-up, check that keys are enrolled, or use UEFI";
        return fail(ErrorType::Provisioning, message, Retry::OnChange);
    }
    if let Some(begun) = operation.coreos.filter(|coreos| coreos.default_image)
        && let Some(sector_bytes) =
            coreos::sectors_wanted(&call.drives, &Wish::of(pass.host), image, config_drive_bytes)
    {
        pass.ensure(|host| change(host, |operation| operation.coreos = Some(Coreos { sector_bytes, ..begun })))?;
    }
    let placement = or_fail(place(pass.host, policy, call, image, config_drive_bytes))?;
    let stale_copies = or_fail(placement.stale_copies(&call.drives, pass.host, policy))?;

    let name = operation.has_default_image().then(|| format!(" {}", file_name(&operation.image)));
    let activity = format!("Writing the image{} to {}", name.unwrap_or_default(), placement.describe());
    let mut host = Box::new(pass.host.clone());
    let root_disk = placement.to_record();
    let cleaning = policy.filter(|policy| !policy.is_met(&host, &root_disk)).map(|policy| match policy.scope {
        Scope::Root => policy.order(&[placement.drives(), stale_copies].concat(), &mut host),
        Scope::All => policy.order(&call.drives, &mut host),
    });
    host.record.cleaned.take_if(|_| policy.is_none());
    host.record.root_disk = Some(root_disk);
    host.status.provisioning.boot_mode = Some(mode);
    host.status.provisioning.root_device_hints = profiles::effective_hints(&host);
    note_volumes(&mut host);
    change(&mut host, |operation| {
        operation.ordered_again = operation.step == Step::Disk(DiskStep::Write);
        (operation.step, operation.packed) = (Step::Disk(DiskStep::Write), Some(image.id.clone()));
    });
    let other_firmware = (mode == BootMode::Legacy) != (call.identity.booted_by == Firmware::Bios);
    let note = if other_firmware { "; the firmware did not follow spec.bootMode" } else { "" };
    host.announce(if cleaning.is_some() { "CleaningStarted" } else { "WritingStarted" }, format!("{activity}{note}"));
    let install = Box::new(Install { cleaning, drive: placement.root, image: image.clone() });
    let task = match placement.arrays {
        arrays if !arrays.is_empty() => Task::InstallWithRaid(install, arrays),
        _ if operation.coreos.is_some() => Task::InstallCoreos(install),
        _ => Task::Install(install),
    };
    Continue(Plan { task, activity, host })
}

fn place(
    host: &Host,
    policy: Option<Policy>,
    call: &Call,
    image: &PackedImage,
    config_drive_bytes: u64,
) -> Result<Placement, String> {
    if !call.makes_arrays && Request::of(&host.spec, policy)?.is_some() {
        return Err("the agent's ramdisk is too old for spec.raid.softwareRAIDVolumes, so no disk was touched; \
                    build it again with hack/ramdisk, restart the controller, and switch spec.online off and on"
            .into());
    }
    written::place(host, policy, &call.drives, image, config_drive_bytes)
}

/// The status was last brought up to date in `preparing`, and the spec may have been edited since.
fn note_volumes(host: &mut Host) {
    let volumes = raid::volumes(&host.spec);
    let noted = &mut host.status.provisioning.raid;
    if noted.as_ref().and_then(|raid| raid.software_volumes.as_deref()).unwrap_or_default() != volumes {
        noted.get_or_insert_default().software_volumes = Some(volumes.to_vec());
    }
}

fn or_fail<T>(outcome: Result<T, String>) -> Flow<T> {
    outcome.map_or_else(|fault| fail(ErrorType::Provisioning, fault, Retry::OnChange), Continue)
}

/// Without the query, which is often a signature.
fn file_name(image: &Image) -> String {
    let path = image.url.split(['?', '#']).next().unwrap_or_default();
    crate::text::line(path.rsplit('/').next().unwrap_or_default(), 100)
}

fn change(host: &mut Host, change: impl FnOnce(&mut Operation)) {
    host.record.operation.as_mut().map(change);
}
