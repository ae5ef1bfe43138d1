//! Making what an agent says fit for a status. The patterns name every field, so that a new one cannot be overlooked.

use super::{Call, Drive, Identity, JobState, MAX_LOG_LINE_CHARS, MAX_LOG_LINES};
use crate::{
    api::{Bios, Cpu, Disk, Firmware, Hardware, Lldp, Nic, SystemVendor},
    text,
};

const MAX_MACS: usize = 256;
/// More than our agent ever sends.
const MAX_FIELD_CHARS: usize = 512;

impl Call {
    pub fn tidied(mut self) -> Self {
        let Self { identity, drives, job, log, sequence: _, makes_arrays: _ } = &mut self;
        let line = |words: &mut String| *words = text::line(words, MAX_LOG_LINE_CHARS);
        *log = log.split_off(log.len().saturating_sub(MAX_LOG_LINES));
        log.iter_mut().for_each(line);
        let Identity { uuid, serial, macs, booted_by: _ } = identity;
        macs.truncate(MAX_MACS);
        fields([uuid, serial].into_iter().chain(macs));
        for Drive { device, disk: own, sector_bytes: _, read_only: _, usb: _ } in drives {
            fields([device]);
            disk(own);
        }
        match job.as_mut().map(|job| &mut job.state) {
            Some(JobState::Running { step, percent: _ }) => line(step),
            Some(JobState::Failed { step, message, untouched: _ }) => {
                line(step);
                *message = text::line(message, 2 * MAX_LOG_LINE_CHARS);
            }
            Some(JobState::Inspected(found)) => hardware(found),
            Some(JobState::Done | JobState::DoneWithoutLoader) | None => {}
        }
        self
    }
}

/// Spaces stay as they are: an order must name a drive exactly as the agent does.
fn fields<'a>(all: impl IntoIterator<Item = &'a mut String>) {
    all.into_iter().for_each(|field| *field = text::blanked(field, MAX_FIELD_CHARS));
}

fn hardware(hardware: &mut Hardware) {
    let Hardware { hostname, system_vendor, firmware, cpu, nics, storage, ram_mebibytes: _ } = hardware;
    let SystemVendor { manufacturer, product_name, serial_number } = system_vendor;
    let Firmware { bios: Bios { date, vendor, version } } = firmware;
    let Cpu { arch, model, flags, clock_megahertz: _, count: _ } = cpu;
    fields([hostname, manufacturer, product_name, serial_number, date, vendor, version, arch, model]);
    fields(flags);
    for Nic { name, model, mac, ip, pci_address, vlans, lldp, speed_gbps: _, pxe: _, vlan_id: _ } in nics {
        fields([name, model, mac, ip, pci_address]);
        fields(vlans.iter_mut().map(|vlan| &mut vlan.name));
        if let Some(Lldp { switch_id, port_id, switch_system_name }) = lldp {
            fields([switch_id, port_id, switch_system_name]);
        }
    }
    storage.iter_mut().for_each(disk);
}

fn disk(disk: &mut Disk) {
    let Disk {
        name,
        alternate_names,
        vendor,
        model,
        serial_number,
        wwn,
        wwn_vendor_extension,
        wwn_with_extension,
        hctl,
        kind: _,
        rotational: _,
        size_bytes: _,
    } = disk;
    fields([name, vendor, model, serial_number, wwn, wwn_vendor_extension, wwn_with_extension, hctl]);
    fields(alternate_names);
}
