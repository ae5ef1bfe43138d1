use super::*;
use crate::fuzz::{self, gpt::IMAGE_BYTES};

const DISK_BYTES: u64 = 64 * MIB;

fn surveyed(head: &[u8]) -> Survey {
    let read = |offset: u64, length: usize| {
        let (mut bytes, there) = (vec![0; length], head.get(offset as usize..).unwrap_or_default());
        let shared = length.min(there.len());
        bytes[..shared].copy_from_slice(&there[..shared]);
        Ok(bytes)
    };
    survey(&read, DISK_BYTES, 512).unwrap()
}

#[test]
fn tables() {
    fuzz::bytes(&fuzz::gpt::samples(), |input| {
        let mut head = fuzz::gpt::head(input);
        let Survey { partitions, outlying_tables } = surveyed(&head);
        assert!(partitions.iter().chain(&outlying_tables).all(|range| !range.is_empty() && range.end <= DISK_BYTES));

        let sizes =
            Sizes { disk_bytes: DISK_BYTES, sector_bytes: 512, image_bytes: IMAGE_BYTES, config_drive_bytes: 1 };
        let Layout { config_drive, gpt } = fuzz::accepted(fit(&mut head, sizes, [7; 16]))?;
        assert!(config_drive.start >= IMAGE_BYTES && config_drive.end <= DISK_BYTES);
        assert!(surveyed(&head).partitions.contains(&config_drive));
        if let Some(GptMove { old_backup, backup_offset, backup }) = gpt {
            assert!(backup_offset >= config_drive.end && backup_offset + backup.len() as u64 == DISK_BYTES);
            assert!(old_backup.end <= IMAGE_BYTES);
        }
        Some(())
    });
}
