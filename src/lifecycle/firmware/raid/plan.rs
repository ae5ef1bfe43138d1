//! From the volumes that are wanted and those that exist, to those that must go and come.

use std::collections::BTreeMap;

use crate::{
    api::HardwareRaidVolume as Wanted,
    lifecycle::setup::{Change, RaidController, RaidDrive, RaidVolume},
};

const GIB: u64 = 1 << 30;

#[derive(Debug)]
pub struct Plan<'a> {
    pub delete: Vec<&'a RaidVolume>,
    pub create: Vec<NewVolume<'a>>,
    /// The first of those wanted, if it exists.
    pub first: Option<&'a RaidVolume>,
}

#[derive(Debug)]
pub struct NewVolume<'a> {
    pub name: String,
    pub drives: Vec<&'a RaidDrive>,
    controller: &'a RaidController,
    wanted: &'a Wanted,
}

/// The bytes that are taken on each drive, by its link.
type Use<'a> = BTreeMap<&'a str, u64>;

impl<'a> Plan<'a> {
    /// An error unless all of it can be done, so that nothing is deleted for a spec that does not fit.
    pub fn new(wanted: &'a [Wanted], controllers: &'a [RaidController]) -> Result<Self, String> {
        let kept = matches(wanted, controllers);
        let mut taken = usage(kept.values().copied());
        let reserved: Vec<&Wanted> = wanted.iter().filter(|volume| !volume.physical_disks.is_empty()).collect();
        let mut create = Vec::new();
        for (index, volume) in wanted.iter().enumerate().filter(|(index, _)| !kept.contains_key(index)) {
            let name = if volume.name.is_empty() { format!("volume-{}", index + 1) } else { volume.name.clone() };
            let (controller, drives) = place(volume, controllers, &taken, &reserved)
                .map_err(|fault| format!("volume {} {fault}", index + 1))?;
            let share = size(volume).map_or(u64::MAX, |bytes| share(&volume.level, drives.len(), bytes));
            drives.iter().for_each(|drive| take(&mut taken, &drive.link, share));
            create.push(NewVolume { name, drives, controller, wanted: volume });
        }
        let existing = controllers.iter().flat_map(|controller| &controller.volumes);
        let delete = existing.filter(|volume| kept.values().all(|kept| kept.link != volume.link)).collect();
        Ok(Self { delete, create, first: kept.get(&0).copied() })
    }

    /// The volumes that go, and the drives that are written to.
    pub fn losses(&self) -> String {
        let deleted = self.delete.iter().map(|volume| {
            format!("the volume {} (RAID {}, {:.1} GiB)", volume.name, volume.level, volume.bytes as f64 / GIB as f64)
        });
        let created = self.create.iter().map(|volume| {
            let ids: Vec<&str> = volume.drives.iter().map(|drive| drive.id.as_str()).collect();
            format!("the drives {} (for {})", ids.join(", "), volume.name)
        });
        deleted.chain(created).collect::<Vec<_>>().join("; ")
    }
}

impl NewVolume<'_> {
    pub fn change(&self) -> Change {
        Change::CreateVolume {
            controller: self.controller.link.clone(),
            name: self.name.clone(),
            level: self.wanted.level.clone(),
            drives: self.drives.iter().map(|drive| drive.link.clone()).collect(),
            bytes: size(self.wanted),
        }
    }
}

/// The volumes that stay, by their place in the spec. The exact wishes choose first, or a vague one could take theirs.
fn matches<'a>(wanted: &[Wanted], controllers: &'a [RaidController]) -> BTreeMap<usize, &'a RaidVolume> {
    let mut order: Vec<_> = wanted.iter().enumerate().collect();
    order.sort_by_key(|(_, it)| {
        let vague = [size(it).is_none(), it.number_of_physical_disks.is_none(), it.rotational.is_none()];
        (it.name.is_empty(), it.physical_disks.is_empty(), it.controller.is_empty(), vague)
    });
    let mut kept = BTreeMap::<usize, &RaidVolume>::new();
    for (index, wish) in order {
        let all = controllers.iter().flat_map(|controller| controller.volumes.iter().map(move |it| (controller, it)));
        let free = all.filter(|(_, volume)| kept.values().all(|kept| kept.link != volume.link));
        let fitting = free.filter(|(controller, volume)| fits(wish, controller, volume)).map(|(_, volume)| volume);
        if let Some(volume) = fitting.min_by_key(|volume| volume.name != format!("volume-{}", index + 1)) {
            kept.insert(index, volume);
        }
    }
    kept
}

fn fits(wanted: &Wanted, controller: &RaidController, volume: &RaidVolume) -> bool {
    let drives: Vec<&RaidDrive> = controller.drives.iter().filter(|it| volume.drives.contains(&it.link)).collect();
    let named = &wanted.physical_disks;
    // Controllers round sizes, and keep some of each drive for themselves.
    let is_the_size = match size(wanted) {
        Some(bytes) => volume.bytes.abs_diff(bytes) <= (bytes / 100).max(GIB / 8),
        None => {
            let taken = usage(&controller.volumes);
            let is_full = |it: &&RaidDrive| taken.get(it.link.as_str()).is_some_and(|used| *used >= it.bytes / 10 * 9);
            drives.is_empty() || drives.iter().any(is_full)
        }
    };
    volume.level == wanted.level
        && (wanted.name.is_empty() || wanted.name == volume.name)
        && (wanted.controller.is_empty() || wanted.controller == controller.id)
        && (named.is_empty() || (named.len() == drives.len() && drives.iter().all(|it| named.contains(&it.id))))
        && wanted.number_of_physical_disks.is_none_or(|count| usize::try_from(count) == Ok(volume.drives.len()))
        && drives.iter().all(|drive| is_of_the_kind(wanted, drive))
        && is_the_size
}

/// An error's words follow "volume N".
fn place<'a>(
    wanted: &Wanted,
    controllers: &'a [RaidController],
    taken: &Use,
    reserved: &[&Wanted],
) -> Result<(&'a RaidController, Vec<&'a RaidDrive>), String> {
    let (level, count) = (&wanted.level, drive_count(wanted)?);
    let mut fault = None;
    for controller in controllers.iter().filter(|it| wanted.controller.is_empty() || wanted.controller == it.id) {
        let drives = if controller.levels.as_ref().is_some_and(|levels| !levels.contains(level)) {
            Err(format!("is RAID {level}, which the controller {} does not offer", controller.id))
        } else if wanted.physical_disks.is_empty() {
            choose(wanted, count, controller, taken, reserved)
        } else {
            named(wanted, controller, taken)
        };
        match drives {
            Ok(drives) => return Ok((controller, drives)),
            Err(cause) => fault = fault.or(Some(cause)),
        }
    }
    Err(fault.unwrap_or_else(|| {
        let ids: Vec<&str> = controllers.iter().map(|controller| controller.id.as_str()).collect();
        format!("names the controller {:?}, and the BMC shows only {}", wanted.controller, ids.join(", "))
    }))
}

fn drive_count(wanted: &Wanted) -> Result<usize, String> {
    let (level, named) = (wanted.level.as_str(), wanted.physical_disks.len());
    let (least, even) = match level {
        "0" => (1, false),
        "1" => (2, false),
        "2" | "5" => (3, false),
        "6" => (4, false),
        "1+0" => (4, true),
        "5+0" => (6, true),
        "6+0" => (8, true),
        _ => return Err(format!("has the unknown level {level:?}")),
    };
    let number = wanted.number_of_physical_disks.map(|number| usize::try_from(number).unwrap_or_default());
    if named > 0 && number.is_some_and(|number| number != named) {
        return Err("has a numberOfPhysicalDisks that is not the number of its physicalDisks".into());
    }
    let count = number.unwrap_or(if named > 0 { named } else { least });
    if count < least || (even && count % 2 == 1) {
        return Err(format!(
            "is RAID {level}, which needs {least} drives or more{}",
            if even { ", in pairs" } else { "" }
        ));
    }
    Ok(count)
}

/// Drives that are named may be shared between volumes.
fn named<'a>(wanted: &Wanted, controller: &'a RaidController, taken: &Use) -> Result<Vec<&'a RaidDrive>, String> {
    let names = &wanted.physical_disks;
    let needed = size(wanted).map_or(1, |bytes| share(&wanted.level, names.len(), bytes));
    let find = |(index, id): (usize, &String)| match controller.drives.iter().find(|drive| drive.id == *id) {
        None => {
            let ids: Vec<&str> = controller.drives.iter().map(|drive| drive.id.as_str()).collect();
            Err(format!("names the drive {id:?}, and the controller {} has only {}", controller.id, ids.join(", ")))
        }
        Some(_) if names[..index].contains(id) => Err(format!("names the drive {id} twice")),
        Some(drive) if !is_of_the_kind(wanted, drive) => {
            Err(format!("names the drive {id}, which contradicts rotational"))
        }
        Some(drive) if drive.bytes.saturating_sub(taken.get(drive.link.as_str()).copied().unwrap_or(0)) < needed => {
            Err(format!("does not fit on the drive {id}; a volume with no sizeGibibytes takes all that is left"))
        }
        Some(drive) => Ok(drive),
    };
    names.iter().enumerate().map(find).collect()
}

/// Unused drives of one kind, as near to each other in size as can be, and of those the smallest that will do.
fn choose<'a>(
    wanted: &Wanted,
    count: usize,
    controller: &'a RaidController,
    taken: &Use,
    reserved: &[&Wanted],
) -> Result<Vec<&'a RaidDrive>, String> {
    let needed = size(wanted).map_or(1, |bytes| share(&wanted.level, count, bytes));
    let is_reserved = |drive: &RaidDrive| {
        let here = reserved.iter().filter(|other| other.controller.is_empty() || other.controller == controller.id);
        here.flat_map(|other| &other.physical_disks).any(|id| *id == drive.id)
    };
    let mut free: Vec<&RaidDrive> = (controller.drives.iter())
        .filter(|drive| !taken.contains_key(drive.link.as_str()) && !is_reserved(drive))
        .filter(|drive| drive.bytes >= needed && is_of_the_kind(wanted, drive))
        .collect();
    free.sort_by_key(|drive| (drive.rotational, drive.bytes));
    let alike = free.windows(count).filter(|drives| drives[0].rotational == drives[count - 1].rotational);
    let best = alike.min_by_key(|drives| (drives[count - 1].bytes - drives[0].bytes, drives[0].bytes));
    best.map(<[_]>::to_vec).ok_or_else(|| {
        format!(
            "needs {count} unused drives of one kind that are large enough, which the controller {} does not have",
            controller.id
        )
    })
}

fn is_of_the_kind(wanted: &Wanted, drive: &RaidDrive) -> bool {
    wanted.rotational.is_none() || wanted.rotational == drive.rotational
}

fn size(wanted: &Wanted) -> Option<u64> {
    let gibibytes = u64::try_from(wanted.size_gibibytes?).ok().filter(|size| *size > 0)?;
    Some(gibibytes.saturating_mul(GIB))
}

/// What a volume takes of each of its drives.
fn share(level: &str, drives: usize, bytes: u64) -> u64 {
    let with_data = match level {
        "0" => drives,
        "1" => 1,
        "1+0" => drives / 2,
        "6" | "5+0" => drives.saturating_sub(2),
        "6+0" => drives.saturating_sub(4),
        _ => drives.saturating_sub(1),
    };
    bytes.div_ceil(with_data.max(1) as u64)
}

fn usage<'a>(volumes: impl IntoIterator<Item = &'a RaidVolume>) -> Use<'a> {
    let mut taken = Use::new();
    for volume in volumes {
        let share = share(&volume.level, volume.drives.len(), volume.bytes);
        volume.drives.iter().for_each(|link| take(&mut taken, link, share));
    }
    taken
}

fn take<'a>(taken: &mut Use<'a>, link: &'a str, bytes: u64) {
    let used = taken.entry(link).or_default();
    *used = used.saturating_add(bytes);
}
