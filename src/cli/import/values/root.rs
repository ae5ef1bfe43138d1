//! The hints that choose the disk to install on.

use super::{Cell, is_padding, known};
use crate::{api::RootDeviceHints, lifecycle::is_device_name, text::is_unprintable};

/// How Linux spells the identifiers that are no plain WWN.
const WWID_PREFIXES: [&str; 3] = ["eui.", "nvme.", "uuid."];

pub fn device(cell: &Cell) -> Result<String, String> {
    let text = cell.as_typed()?;
    if is_device_name(text) && is_one_word(text) {
        return Ok(text.to_owned());
    }
    Err("must be /dev/NAME or /dev/disk/by-path/NAME; if the column holds something else, rename it (a serial is \
         root_serial, a WWN root_wwn)"
        .into())
}

pub fn serial(cell: &Cell) -> Result<String, String> {
    let text = known(cell)?;
    if text.contains(is_unprintable) {
        return Err("contains a line break or another control character; write one serial number".into());
    }
    Ok(text.to_owned())
}

/// Linux splits a long WWN, so that only `wwnWithExtension` matches all of it.
pub fn wwn(cell: &Cell) -> Result<RootDeviceHints, String> {
    let text = known(cell)?.to_ascii_lowercase();
    let digits = text.trim_start_matches("naa.").trim_start_matches("0x").replace(':', "");
    let is_hex = digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_wwid = is_one_word(&text) && WWID_PREFIXES.into_iter().any(|prefix| text.starts_with(prefix));
    match digits.len() {
        16 if is_hex => Ok(RootDeviceHints { wwn: format!("0x{digits}"), ..RootDeviceHints::default() }),
        32 if is_hex => Ok(RootDeviceHints { wwn_with_extension: format!("0x{digits}"), ..RootDeviceHints::default() }),
        _ if is_wwid => Ok(RootDeviceHints { wwn: text, ..RootDeviceHints::default() }),
        _ => Err("is not a WWN; write 16 or 32 hex digits, or an NVMe drive's eui.… as lsblk shows it".into()),
    }
}

fn is_one_word(text: &str) -> bool {
    !text.contains(|c: char| is_padding(c) || is_unprintable(c) || ",;".contains(c))
}
