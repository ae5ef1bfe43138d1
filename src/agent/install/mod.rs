//! Installing an image.
//!
//! All that can be checked is checked before a disk is touched, the image's partition table included. The old table
//! goes first and the new one comes last, so a disk whose installation was cut short does not boot.

mod coreos;
mod feed;
mod finish;
mod piece;
mod source;
mod write;

use base64::{Engine, prelude::BASE64_STANDARD};

use self::feed::Feed;
use super::{
    clean,
    error::{Failure, Result},
    job::Context,
    table::{self, Sizes, Unfit},
    tls,
};
use crate::protocol::{
    Install, JobState, SLACK_BYTES,
    coreos::{BootFiles, boot_partition},
};

/// How the new system learns who it is.
pub enum Settings {
    ConfigDrive(Vec<u8>),
    Coreos(BootFiles),
}

impl Settings {
    pub fn config_drive(encoded: Option<String>) -> Result<Self> {
        decode(encoded).map(Self::ConfigDrive).ok_or(Failure::ConfigDrive)
    }

    pub fn coreos(encoded: Option<String>) -> Result<Self> {
        let files = decode(encoded).and_then(|json| serde_json::from_slice(&json).ok()).ok_or(Failure::BootFiles)?;
        coreos::check(&files).map(|()| Self::Coreos(files))
    }
}

fn decode(encoded: Option<String>) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(encoded?).ok().filter(|bytes| !bytes.is_empty())
}

pub fn install(job: &Context, order: &Install, settings: Settings) -> Result<JobState> {
    let Install { cleaning, drive, image } = order;
    let device = &drive.device;
    let all_drives = || cleaning.iter().flat_map(|cleaning| &cleaning.drives).chain([drive]);

    job.step(format!("Checking {device}"), 0)?;
    job.expect_unchanged(all_drives())?;
    let (config_drive, boot_files) = match settings {
        Settings::ConfigDrive(iso) => (iso, None),
        Settings::Coreos(files) => (Vec::new(), Some(files)),
    };
    let sizes = check_sizes(order, config_drive.len() as u64)?;

    job.step("Waiting for the image".into(), 0)?;
    let feed = Feed::start(job, image);
    let mut head = feed.head()?;
    job.step(format!("Fitting the image to {device}"), 0)?;
    let layout = table::fit(&mut head, sizes, tls::random().ok_or(Failure::NoRandomness)?)?;
    let boot = boot_files.map(|files| boot_partition(&head).map(|partition| (partition, files))).transpose()?;
    job.expect_unchanged(all_drives())?;

    if let Some(cleaning) = cleaning {
        clean::clean(job, cleaning)?;
    }

    let disk = job.open(drive)?;
    write::write(job, &disk, image, &feed)?;
    if let Some((partition, files)) = &boot {
        coreos::configure(job, &disk, partition, files)?;
    }
    finish::finish(job, &disk, head, &layout, config_drive)?;
    drop(disk);

    job.step(format!("Making {device} bootable"), 0)?;
    let failed = |source| Failure::Device { action: "set the firmware to boot", device: device.clone(), source };
    let has_loader = job.means.server.make_bootable(drive, &job.means.log).map_err(failed)?;
    job.say(format!("installed the image on {drive}"));
    Ok(if has_loader { JobState::Done } else { JobState::DoneWithoutLoader })
}

fn check_sizes(Install { drive, image, .. }: &Install, config_drive_bytes: u64) -> Result<Sizes> {
    if drive.read_only {
        return Err(Failure::ReadOnly(drive.device.clone()));
    }
    if !matches!(drive.sector_bytes, 512 | 4096) {
        return Err(Failure::OddSectors { device: drive.device.clone(), bytes: drive.sector_bytes });
    }
    let sector_bytes = drive.sector_bytes.into();
    if let Some(other) = image.sector_bytes.filter(|bytes| *bytes != drive.sector_bytes) {
        return Err(Unfit::SectorSize { image: other.into(), disk: sector_bytes }.into());
    }
    let needed = image.disk_bytes.saturating_add(config_drive_bytes + SLACK_BYTES);
    if drive.bytes() < needed {
        return Err(Failure::TooSmall { drive: drive.to_string(), needed });
    }
    Ok(Sizes { disk_bytes: drive.bytes(), sector_bytes, image_bytes: image.disk_bytes, config_drive_bytes })
}
