//! Making every byte of a disk zero.

use crate::{
    agent::{
        buffer::{Buffer, is_zero},
        disk::{Disk, MIB, split},
        error::Result,
        job::Context,
    },
    protocol::Drive,
};

const SAMPLES: u64 = 64;

/// The drive is closed while the hardware works, so it comes back as another [`Disk`].
pub fn erase(job: &Context, drive: &Drive, disk: Disk) -> Result<Disk> {
    // On a disk that is mostly empty, samples would read as zeros even if the device had done nothing.
    let samples = samples(&disk);
    let mut mark = Buffer::new(disk.sector_bytes as usize);
    mark.fill(0xa5);
    samples.iter().try_for_each(|&offset| disk.write(offset, &mark))?;
    disk.sync()?;
    drop(disk);

    job.expect_unchanged([drive])?;
    job.go_on()?;
    let claimed = job.means.server.erase_in_hardware(drive, &job.means.log);
    let disk = job.open(drive)?;
    if claimed {
        if surviving_mark(&disk, &samples)?.is_none() {
            job.progress.advance(disk.bytes);
            return Ok(disk);
        }
        job.say(format!("{} does not read as zeros after erasing itself", disk.device));
    }

    job.say(format!("overwriting all of {}", disk.device));
    for part in split(0..disk.bytes, MIB) {
        disk.overwrite(part.clone())?;
        job.progress.advance(part.end - part.start);
    }
    disk.sync()?;
    if let Some(offset) = surviving_mark(&disk, &samples)? {
        disk.expect(offset, false)?;
    }
    Ok(disk)
}

/// Sectors spread evenly from the first to the last.
fn samples(disk: &Disk) -> Vec<u64> {
    let Some(last) = (disk.bytes / disk.sector_bytes).checked_sub(1) else { return Vec::new() };
    (0..SAMPLES).map(|index| last * index / (SAMPLES - 1) * disk.sector_bytes).collect()
}

fn surviving_mark(disk: &Disk, samples: &[u64]) -> Result<Option<u64>> {
    for &offset in samples {
        // What follows a mark is old data, or was.
        if !is_zero(&disk.read(offset, 64 << 10)?) {
            return Ok(Some(offset));
        }
    }
    Ok(None)
}
