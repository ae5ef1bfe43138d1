//! `spec.raid.softwareRAIDVolumes`: what can be said of it without seeing a disk.

mod members;
#[cfg(test)]
mod tests;

pub use members::place;

use super::{Policy, Scope};
use crate::{
    api::{HostSpec, INSTALL_COREOS, Image, RootDeviceHints, SoftwareRaidVolume},
    lifecycle::Host,
    protocol::raid::Layout,
};

const FIELD: &str = "spec.raid.softwareRAIDVolumes";

/// Volumes that make sense together.
pub struct Request<'a> {
    volumes: Vec<Volume<'a>>,
    /// The image goes to a plain disk, and all volumes are for data.
    pub(super) plain_root: Option<&'a RootDeviceHints>,
}

struct Volume<'a> {
    index: usize,
    name: &'static str,
    layout: Layout,
    /// `None` for as much as the disks hold.
    bytes: Option<u64>,
    /// Empty for whichever are left.
    disks: &'a [RootDeviceHints],
}

pub fn volumes(spec: &HostSpec) -> &[SoftwareRaidVolume] {
    spec.raid.as_ref().and_then(|raid| raid.software_volumes.as_deref()).unwrap_or_default()
}

pub fn warnings(host: &Host) -> Option<String> {
    let idle = !volumes(&host.spec).is_empty() && host.spec.wanted_image().is_some_and(Image::is_live_iso);
    idle.then(|| format!("{FIELD} has no effect on a live ISO"))
}

impl<'a> Request<'a> {
    /// `None` if the spec has no volume. `policy` is the host's cleaning.
    pub fn of(spec: &'a HostSpec, policy: Option<Policy>) -> Result<Option<Self>, String> {
        let given = volumes(spec);
        let Some(first) = given.first() else { return Ok(None) };
        if given.len() > 2 || first.level != "1" {
            return Err(format!("{FIELD} takes one or two volumes, and the first must have level 1"));
        }
        if spec.installs_coreos() {
            return Err(format!(
                "{INSTALL_COREOS} cannot be combined with {FIELD}; remove the volumes, and have Ignition make them"
            ));
        }
        let hints = spec.root_device_hints.as_ref().filter(|hints| **hints != RootDeviceHints::default());
        let root = root_index(given, hints)?;
        let volume = |(index, volume)| Volume::of(index, volume, root);
        let volumes = given.iter().enumerate().map(volume).collect::<Result<Vec<_>, _>>()?;
        let keeps_disks = policy.is_none_or(|policy| policy.scope == Scope::Root);
        if let Some(volume) = volumes.iter().find(|volume| keeps_disks && volume.disks.is_empty()) {
            return Err(format!(
                "{} would take every disk, although the cleaning settings ask to keep some; name its disks in physicalDisks",
                volume.field()
            ));
        }
        Ok(Some(Self { volumes, plain_root: hints.filter(|_| root.is_none()) }))
    }

    pub fn least_disks(&self) -> usize {
        self.volumes.iter().map(Volume::least_disks).sum::<usize>() + usize::from(self.plain_root.is_some())
    }

    pub fn names_every_disk(&self) -> bool {
        self.volumes.iter().all(|volume| !volume.disks.is_empty())
    }
}

/// Which volume gets the image, if any.
fn root_index(volumes: &[SoftwareRaidVolume], hints: Option<&RootDeviceHints>) -> Result<Option<usize>, String> {
    let marked: Vec<_> = (0..).zip(volumes).filter(|(_, volume)| volume.root_volume).map(|(index, _)| index).collect();
    match (marked.as_slice(), hints.map(|hints| hints.device_name.trim())) {
        ([], None) => Ok(Some(0)),
        ([index], None) => Ok(Some(*index)),
        // Under Metal3 the volumes are /dev/md0 and /dev/md1, and hints name them so.
        ([], Some("/dev/md1")) if volumes.len() > 1 => Ok(Some(1)),
        ([], Some(name)) => Ok(name.starts_with("/dev/md").then_some(0)),
        _ => Err(format!("only one of {FIELD} may have rootVolume, and then spec.rootDeviceHints must be absent")),
    }
}

impl<'a> Volume<'a> {
    fn of(index: usize, given: &'a SoftwareRaidVolume, root: Option<usize>) -> Result<Self, String> {
        let is_root = root == Some(index);
        let layout = match given.level.as_str() {
            "1" if is_root => Layout::BootMirror,
            _ if is_root => return Err(format!("{FIELD}[{index}] is the root volume, so it must have level 1")),
            "1" => Layout::Mirror,
            "0" => Layout::Stripes,
            "1+0" => Layout::MirroredStripes,
            _ => return Err(format!("{FIELD}[{index}].level must be 0, 1 or 1+0")),
        };
        let name = match (root, index) {
            _ if is_root => "root",
            (None, 1) => "data2",
            _ => "data",
        };
        let gib = u64::try_from(given.size_gibibytes.unwrap_or_default())
            .map_err(|_| format!("{FIELD}[{index}].sizeGibibytes must not be negative"))?;
        let bytes = (gib > 0).then(|| gib.saturating_mul(1 << 30));
        let volume = Self { index, name, layout, bytes, disks: &given.physical_disks };
        if (1..volume.least_disks()).contains(&volume.disks.len()) {
            return Err(format!("{} needs at least {} physicalDisks", volume.field(), volume.least_disks()));
        }
        Ok(volume)
    }

    fn field(&self) -> String {
        format!("{FIELD}[{}]", self.index)
    }

    fn least_disks(&self) -> usize {
        if self.layout == Layout::MirroredStripes { 4 } else { 2 }
    }
}
