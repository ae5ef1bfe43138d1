//! Installing an image.
//!
//! All that can be checked is checked before a disk is touched, the image's partition table included. The old table
//! goes first and the new one comes last, so a disk whose installation was cut short does not boot.

mod coreos;
mod feed;
mod finish;
mod piece;
mod raid;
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
    Install, JobState, PackedImage, SLACK_BYTES,
    coreos::{BootFiles, boot_partition},
    raid::Array,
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

pub fn install(job: &Context, order: &Install, arrays: &[Array], settings: Settings) -> Result<JobState> {
    let Install { cleaning, drive, image } = order;
    let mirror = raid::boot_mirror(arrays);
    let targets = mirror.map_or(std::slice::from_ref(drive), |mirror| &mirror.members);
    let device = targets.iter().map(|target| target.device.as_str()).collect::<Vec<_>>().join(", ");
    let members = || arrays.iter().flat_map(|array| &array.members);
    let all_drives = || cleaning.iter().flat_map(|cleaning| &cleaning.drives).chain([drive]).chain(members());

    job.step(format!("Checking {device}"), 0)?;
    job.expect_unchanged(all_drives())?;
    raid::check(job, arrays, drive)?;
    let (config_drive, boot_files) = match settings {
        Settings::ConfigDrive(iso) => (iso, None),
        Settings::Coreos(files) => (Vec::new(), Some(files)),
    };
    let sizes = check_sizes(order, mirror, config_drive.len() as u64)?;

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
    raid::make(job, arrays)?;

    // On a mirror's member, md's superblock lies past the cut.
    let open = |target| Ok(job.open(target)?.cut_to(sizes.disk_bytes));
    let disks = targets.iter().map(open).collect::<Result<Vec<_>>>()?;
    let mut begun = Some(feed);
    for disk in &disks {
        let feed = begun.take().map_or_else(|| feed_past_head(job, image), Ok)?;
        write::write(job, disk, image, &feed)?;
        if let Some((partition, files)) = &boot {
            coreos::configure(job, disk, partition, files)?;
        }
    }
    for disk in disks {
        finish::finish(job, &disk, head.clone(), &layout, config_drive.clone())?;
    }

    job.step(format!("Making {device} bootable"), 0)?;
    let failed = |source| Failure::Device { action: "set the firmware to boot", device: device.clone(), source };
    let has_loader = job.means.server.make_bootable(targets, &job.means.log).map_err(failed)?;
    targets.iter().for_each(|target| job.say(format!("installed the image on {target}")));
    Ok(if has_loader { JobState::Done } else { JobState::DoneWithoutLoader })
}

fn feed_past_head(job: &Context, image: &PackedImage) -> Result<Feed> {
    let feed = Feed::start(job, image);
    feed.head().map(|_| feed)
}

fn check_sizes(
    Install { drive, image, .. }: &Install,
    mirror: Option<&Array>,
    config_drive_bytes: u64,
) -> Result<Sizes> {
    if drive.read_only {
        return Err(Failure::ReadOnly(drive.device.clone()));
    }
    if !matches!(drive.sector_bytes, 512 | 4096) {
        return Err(Failure::OddSectors { device: drive.device.clone(), bytes: drive.sector_bytes });
    }
    let sector_bytes = drive.sector_bytes.into();
    let made_for = image.sector_bytes.unwrap_or(drive.sector_bytes);
    let mut targets = mirror.iter().flat_map(|mirror| &mirror.members).chain([drive]);
    if let Some(other) = targets.find(|target| target.sector_bytes != made_for) {
        return Err(Unfit::SectorSize { image: made_for.into(), disk: other.sector_bytes.into() }.into());
    }
    let needed = image.disk_bytes.saturating_add(config_drive_bytes + SLACK_BYTES);
    let disk_bytes = mirror.map_or(drive.bytes(), |mirror| mirror.member_bytes);
    if disk_bytes < needed {
        return Err(Failure::TooSmall { drive: mirror.map_or(drive.to_string(), Array::to_string), needed });
    }
    Ok(Sizes { disk_bytes, sector_bytes, image_bytes: image.disk_bytes, config_drive_bytes })
}
