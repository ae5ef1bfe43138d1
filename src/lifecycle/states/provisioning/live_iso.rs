//! A live ISO: the BMC or the firmware fetches it, the server boots it, and no disk is touched.

use std::ops::ControlFlow::Continue;

use crate::{
    api::{BootMode, ErrorType, Image},
    identity::{BmcAddress, BootMethod},
    lifecycle::{
        Host, Need,
        cd::Cd,
        decision::{Flow, Pass, Retry, Verified, fail, observe},
        record::{CdStep, Step},
        rules,
        site::Obstacle,
    },
};

pub fn mirror(pass: Pass, image: &Image) -> Flow<Option<String>> {
    match &pass.seen.iso_mirror {
        None => observe(Need::IsoMirror { url: image.url.clone() }),
        Some(Err(fault)) => fail(ErrorType::Provisioning, fault, Retry::BackOff),
        Some(Ok(mirror)) => Continue(mirror.clone()),
    }
}

pub fn boot(pass: Pass, machine: &Verified, image: &Image, step: CdStep) -> Flow {
    let cd = Cd {
        method: machine.address.boot,
        url: pass.host.record.iso_mirror.as_ref().unwrap_or(&image.url),
        name: "the ISO",
        mode: pass.host.spec.boot_mode.unwrap_or_default(),
        step,
        store_step: |host, step| {
            host.record.move_on(Step::Cd(step));
            // What runs from the ISO may write to any disk.
            if step == CdStep::Start {
                host.record.forget_idle_disks();
            }
        },
        give_up: |_| {},
    };
    cd.boot(pass, machine)
}

pub fn check(host: &Host, address: &BmcAddress, image: &Image) -> Result<(), String> {
    let spec = &host.spec;
    if address.boot == BootMethod::Ipxe {
        return Err(format!(
            "provisioning through {}:// needs network boot by iPXE, which cannot start a live ISO; use \
             redfish-virtualmedia:// or redfish-uefihttp:// in spec.bmc.address",
            address.scheme
        ));
    }
    if address.boot == BootMethod::UefiHttp && spec.boot_mode == Some(BootMode::Legacy) {
        return Err(Obstacle::NoUefi.to_string());
    }
    rules::url_fault(image).map_or(Ok(()), Err)
}
