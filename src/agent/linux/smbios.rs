//! The sizes of the memory modules, which only the raw SMBIOS table tells. Offsets are those of DMTF's DSP0134.

const MEMORY_ARRAY: u8 = 16;
const MEMORY_DEVICE: u8 = 17;
const END_OF_TABLE: u8 = 127;
/// Uses of an array: video memory, flash, non-volatile RAM and cache.
const NOT_SYSTEM_MEMORY: std::ops::RangeInclusive<u8> = 4..=7;
const PERSISTENT_MEMORY: u8 = 0x1f;

/// `None` if no module is listed, or one of unknown size.
pub fn memory_bytes(table: &[u8]) -> Option<u64> {
    let of_kind = |kind| structures(table).filter(move |structure| structure.first() == Some(&kind));
    let other_arrays: Vec<[u8; 2]> = of_kind(MEMORY_ARRAY)
        .filter(|array| array.get(5).is_some_and(|purpose| NOT_SYSTEM_MEMORY.contains(purpose)))
        .filter_map(|array| field(array, 2))
        .collect();
    let mut modules = of_kind(MEMORY_DEVICE)
        .filter(|device| field(device, 4).is_some_and(|array| !other_arrays.contains(&array)))
        .filter(|device| device.get(0x12) != Some(&PERSISTENT_MEMORY));
    modules.try_fold(0_u64, |sum, module| sum.checked_add(module_bytes(module)?)).filter(|sum| *sum > 0)
}

fn module_bytes(module: &[u8]) -> Option<u64> {
    match u16::from_le_bytes(field(module, 0x0c)?) {
        0xffff => None,
        0x7fff => Some(u64::from(u32::from_le_bytes(field(module, 0x1c)?) & 0x7fff_ffff) << 20),
        kibibytes @ 0x8000.. => Some(u64::from(kibibytes & 0x7fff) << 10),
        mebibytes => Some(u64::from(mebibytes) << 20),
    }
}

/// The formatted part of each. The strings after it end with two zeros.
fn structures(mut table: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let &[kind, length] = table.first_chunk()?;
        let (structure, strings) = table.split_at_checked(length.into())?;
        table = strings.get(strings.windows(2).position(|pair| pair == [0, 0])? + 2..)?;
        (kind != END_OF_TABLE && length >= 4).then_some(structure)
    })
}

fn field<const N: usize>(structure: &[u8], offset: usize) -> Option<[u8; N]> {
    structure.get(offset..)?.first_chunk().copied()
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn module(array: u8, size: u16, extended: u32) -> Vec<u8> {
        let mut bytes = [0; 0x28];
        bytes[..5].copy_from_slice(&[MEMORY_DEVICE, 0x28, 0, 0x11, array]);
        bytes[0x0c..0x0e].copy_from_slice(&size.to_le_bytes());
        bytes[0x1c..0x20].copy_from_slice(&extended.to_le_bytes());
        [&bytes[..], b"DIMM A1\0Samsung\0\0"].concat()
    }

    fn array(handle: u8, purpose: u8) -> Vec<u8> {
        vec![MEMORY_ARRAY, 7, handle, 0, 3, purpose, 6, 0, 0]
    }

    #[test]
    fn modules_of_system_memory_are_summed() {
        let mut optane = module(1, 0x7fff, 131_072);
        optane[0x12] = PERSISTENT_MEMORY;
        for (structures, mebibytes) in [
            (vec![array(1, 3), module(1, 16384, 0), module(1, 0, 0), module(1, 0x7fff, 65536)], Some(81920)),
            (vec![module(1, 0x8000 | 2048, 0)], Some(2)),
            (vec![module(1, 8192, 0), module(2, 16, 0), array(2, 5), optane], Some(8192)),
            (vec![module(1, 8192, 0), vec![END_OF_TABLE, 4, 0, 0, 0, 0], module(1, 8192, 0)], Some(8192)),
            (vec![module(1, 8192, 0), module(1, 0xffff, 0)], None),
            (vec![vec![1, 0, 0, 0], module(1, 8192, 0)], None),
            (vec![], None),
        ] {
            assert_eq!(memory_bytes(&structures.concat()).map(|bytes| bytes >> 20), mebibytes);
        }
    }

    #[test]
    fn a_module_that_is_cut_short_does_not_count() {
        let table = module(1, 0x7fff, 65536);
        assert!((0..table.len()).all(|length| memory_bytes(&table[..length]).is_none()));
    }

    #[test]
    fn fuzz_tables() {
        let sample = [array(1, 3), module(1, 16384, 0), module(1, 0x7fff, 65536), array(2, 5)].concat();
        crate::fuzz::bytes(&[sample], |table| {
            assert!(structures(table).map(|structure| structure.len() + 2).sum::<usize>() <= table.len());
            memory_bytes(table).map(|bytes| assert!(bytes > 0 && bytes.is_multiple_of(1024)))
        });
    }
}
