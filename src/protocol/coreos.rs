//! What both sides know of CoreOS: how its image is laid out, and the files that its first boot looks for.

use std::{collections::BTreeMap, io::Cursor, ops::Range};

use gptman::GPTHeader;
use serde::{Deserialize, Serialize};
use uuid::{Uuid, uuid};

/// How much of an image [`boot_partition`] needs.
pub const HEAD_BYTES: usize = 1 << 20;
/// Every CoreOS image has this disk GUID, until its first boot makes up another.
const UNBOOTED_DISK: Uuid = uuid!("00000000-0000-4000-a000-000000000001");
const ENTRY_BYTES: u32 = 128;

/// It has no `Debug`, because of the user data.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BootFiles {
    pub ignition: String,
    /// NetworkManager's keyfiles, by the names of their connections, which are letters and digits.
    pub connections: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the image is not CoreOS: {0}; use a CoreOS disk image for bare metal, such as rhcos-metal.x86_64.raw.gz")]
pub struct NotCoreos(&'static str);

/// Where the boot partition is, in bytes, by the GPT at the start of an image.
pub fn boot_partition(head: &[u8]) -> Result<Range<u64>, NotCoreos> {
    let header_at = |sector: u64| GPTHeader::read_from(&mut Cursor::new(head.get(sector as usize..)?)).ok();
    let found = [512, 4096].into_iter().find_map(|sector| Some((header_at(sector)?, sector)));
    let (header, sector) = found.ok_or(NotCoreos("it has no GPT"))?;
    // gptman trusts these numbers.
    let array_bytes = u64::from(header.number_of_partition_entries) * u64::from(ENTRY_BYTES);
    let array_end = header.partition_entry_lba.saturating_mul(sector).saturating_add(array_bytes);
    let sane = header.size_of_partition_entry == ENTRY_BYTES && array_end < head.len() as u64;
    let entries = sane.then(|| header.read_partitions(&mut Cursor::new(head), sector).ok()).flatten();
    let entries = entries.ok_or(NotCoreos("its GPT is damaged"))?;

    let named = |name| entries.iter().find(|entry| entry.is_used() && entry.partition_name.as_str() == name);
    let boot = named("root").and(named("boot")).ok_or(NotCoreos("it has no partitions named boot and root"))?;
    if header.disk_guid != UNBOOTED_DISK.to_bytes_le() {
        return Err(NotCoreos("its disk GUID is not that of a CoreOS that has yet to boot"));
    }
    let range = boot.starting_lba.saturating_mul(sector)..boot.ending_lba.saturating_add(1).saturating_mul(sector);
    if range.start < HEAD_BYTES as u64 || range.is_empty() {
        return Err(NotCoreos("its boot partition does not lie after the first MiB"));
    }
    Ok(range)
}

#[cfg(test)]
mod tests {
    use gptman::GPT;

    use super::*;

    const MIB: u64 = 1 << 20;

    fn head(sector: u64, guid: Uuid, names: [&str; 2]) -> Vec<u8> {
        let mut disk = Cursor::new(vec![0; 5 * MIB as usize]);
        let mut gpt = GPT::new_from(&mut disk, sector, guid.to_bytes_le()).unwrap();
        for (number, name) in (1..).zip(names) {
            let entry = &mut gpt[number];
            (entry.partition_type_guid, entry.unique_partition_guid) = ([2; 16], [number as u8; 16]);
            entry.starting_lba = u64::from(number) * MIB / sector;
            entry.ending_lba = entry.starting_lba + MIB / sector - 1;
            entry.partition_name = name.into();
        }
        gpt.write_into(&mut disk).unwrap();
        disk.into_inner()[..HEAD_BYTES].to_vec()
    }

    #[test]
    fn the_boot_partition_is_found_at_either_sector_size() {
        for sector in [512, 4096] {
            assert_eq!(boot_partition(&head(sector, UNBOOTED_DISK, ["root", "boot"])), Ok(2 * MIB..3 * MIB));
        }
    }

    #[test]
    fn other_images_are_refused() {
        let mut damaged = head(512, UNBOOTED_DISK, ["boot", "root"]);
        damaged[1030] ^= 1;
        for (head, words) in [
            (vec![], "no GPT"),
            (damaged, "damaged"),
            (head(512, UNBOOTED_DISK, ["boot", "home"]), "no partitions named"),
            (head(512, Uuid::from_u128(7), ["boot", "root"]), "disk GUID"),
        ] {
            assert!(boot_partition(&head).unwrap_err().to_string().contains(words), "{words}");
        }
    }
}
