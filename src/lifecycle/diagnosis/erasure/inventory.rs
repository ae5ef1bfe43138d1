//! What `status.hardware` can and cannot tell of a server's disks.

use crate::{
    api::Disk,
    lifecycle::{Host, disks::root},
    protocol::{Drive, PackedImage},
};

pub fn disks(host: &Host) -> &[Disk] {
    host.status.hardware.as_ref().map(|hardware| hardware.storage.as_slice()).unwrap_or_default()
}

/// Empty unless an agent has taken the inventory.
pub fn drives(host: &Host) -> Vec<Drive> {
    root::inspected(host, &image_of(0))
}

/// One that suits any sector size.
pub fn image_of(disk_bytes: u64) -> PackedImage {
    PackedImage { id: String::new(), disk_bytes, data_bytes: 0, sector_bytes: None }
}

/// Why there are no [`drives`].
pub fn lack(host: &Host) -> &'static str {
    match disks(host) {
        [] => "No inspection has listed the server's disks",
        _ => "Only the BMC has listed the disks. The agent may find others, under other names",
    }
}
