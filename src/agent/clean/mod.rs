//! Cleaning: no drive is touched unless all are as ordered and could be opened.

mod erase;
pub mod metadata;

use super::{
    error::Result,
    job::{Context, in_parallel},
};
use crate::protocol::{CleanMethod, Cleaning, Drive};

pub fn clean(job: &Context, cleaning: &Cleaning) -> Result<()> {
    job.step("Checking the disks".into(), 0)?;
    job.expect_unchanged(&cleaning.drives)?;
    let mut drives: Vec<&Drive> = Vec::new();
    for drive in &cleaning.drives {
        if drive.read_only {
            job.say(format!("not cleaning {drive}"));
        } else if !drives.contains(&drive) {
            drives.push(drive);
        }
    }
    if drives.is_empty() {
        return Ok(());
    }
    let disks = drives.iter().map(|drive| Ok((*drive, job.open(drive)?))).collect::<Result<Vec<_>>>()?;

    let names = drives.iter().map(|drive| drive.device.as_str()).collect::<Vec<_>>().join(", ");
    let total_bytes = match cleaning.method {
        CleanMethod::Metadata => 0,
        CleanMethod::Full => disks.iter().map(|(_, disk)| disk.bytes).fold(0, u64::saturating_add),
    };
    job.step(format!("Cleaning {names}"), total_bytes)?;
    in_parallel(disks, |(drive, disk)| {
        // Also before a full erase: if that is cut short, no table is left to tell where the signatures were.
        metadata::clear(&disk)?;
        if cleaning.method == CleanMethod::Full {
            metadata::clear(&erase::erase(job, drive, disk)?)?;
        }
        job.say(format!("cleaned {drive}"));
        Ok(())
    })
}
