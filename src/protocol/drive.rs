//! A whole disk, as the agent sees it. CD drives, partitions and devices without a medium are none.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::api::Disk;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Drive {
    /// Such as `/dev/sda`. It may name another disk after the next boot.
    pub device: String,
    /// Its entry in `status.hardware.storage`.
    pub disk: Disk,
    /// The logical sector size.
    pub sector_bytes: u32,
    pub read_only: bool,
    /// Attached by USB, as sticks and a BMC's virtual media are.
    pub usb: bool,
}

impl Drive {
    pub fn bytes(&self) -> u64 {
        u64::try_from(self.disk.size_bytes).unwrap_or_default()
    }
}

impl fmt::Display for Drive {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({}", self.device, Size(self.bytes()))?;
        let disk = &self.disk;
        let wwn = if disk.serial_number.is_empty() { disk.wwn.as_str() } else { "" };
        for (label, text) in [("", disk.model.as_str()), ("serial ", &disk.serial_number), ("WWN ", wwn)] {
            if !text.is_empty() {
                write!(formatter, ", {label}{text}")?;
            }
        }
        for (applies, word) in [(self.usb, ", USB"), (self.read_only, ", read-only")] {
            if applies {
                formatter.write_str(word)?;
            }
        }
        formatter.write_str(")")
    }
}

/// A number of bytes, for people.
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
        match units.into_iter().find(|(shift, _)| self.0 >> shift > 0) {
            Some((shift, unit)) => {
                let number = format!("{:.1}", self.0 as f64 / (1_u64 << shift) as f64);
                write!(formatter, "{} {unit}", number.trim_end_matches(".0"))
            }
            None => write!(formatter, "{} bytes", self.0),
        }
    }
}
