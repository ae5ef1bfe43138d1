//! `customDeploy: install_coreos`: a disk image like any other, but that the spec need not name it.
//!
//! The default image is looked up only for an order that has yet to go out, and is never compared with what a host
//! runs or is writing. So when it changes, as it does with every OpenShift upgrade, nothing happens.

use std::ops::ControlFlow::Continue;

use crate::{
    api::{ErrorType, HostSpec, INSTALL_COREOS, Image},
    lifecycle::{
        Need,
        decision::{Flow, Pass, Retry, fail, observe},
        disks::root::{self, Wish},
    },
    protocol::{Drive, PackedImage},
};

pub fn check(spec: &HostSpec) -> Result<(), String> {
    match spec.wanted_custom_deploy() {
        Some(deploy) if !spec.installs_coreos() => Err(format!(
            "spec.customDeploy.method \"{}\" is unknown: the only one supported is {INSTALL_COREOS}",
            crate::text::line(&deploy.method, 64)
        )),
        Some(_) if spec.wanted_image().is_some_and(Image::is_live_iso) => {
            Err(format!("{INSTALL_COREOS} writes a disk image, and spec.image is a live ISO; remove one of the two"))
        }
        _ => Ok(()),
    }
}

/// The spec's image; or, where `install_coreos` names none, the site's or else the cluster's.
pub fn image<'a>(pass: Pass<'a>, sector_bytes: u32) -> Flow<&'a Image> {
    if let Some(image) = pass.host.spec.wanted_image().or(pass.seen.site.coreos_image.as_ref()) {
        return Continue(image);
    }
    match &pass.seen.coreos_image {
        Some((asked, Ok(image))) if *asked == sector_bytes => Continue(image),
        Some((asked, Err(fault))) if *asked == sector_bytes => {
            let message = format!(
                "{INSTALL_COREOS} has no image, because {fault}; start the controller with --coreos-image, or set \
                 spec.image as well"
            );
            fail(ErrorType::Provisioning, message, Retry::Poll)
        }
        _ => observe(Need::CoreosImage { sector_bytes }),
    }
}

/// The sector size of the disk that would be taken if only the image were made for it.
pub fn sectors_wanted(drives: &[Drive], wish: &Wish, image: &PackedImage, extra_bytes: u64) -> Option<u32> {
    root::choose(drives, wish, image, extra_bytes).err()?;
    let for_any = PackedImage { sector_bytes: None, ..image.clone() };
    root::choose(drives, wish, &for_any, extra_bytes).ok().map(|drive| drive.sector_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::{Disk, RootDeviceHints};

    #[test]
    fn the_image_is_changed_only_for_a_disk_that_it_would_not_suit() {
        let drive = |device: &str, sector_bytes| {
            let disk = Disk { size_bytes: 1 << 40, ..Disk::default() };
            Drive { device: device.into(), disk, sector_bytes, ..Drive::default() }
        };
        let drives = [drive("/dev/sda", 4096), drive("/dev/sdb", 512)];
        let named = |name: &str| Wish::Hints(RootDeviceHints { device_name: name.into(), ..Default::default() });
        for (wish, made_for, expected) in [
            (named("/dev/sda"), 512, Some(4096)),
            (named("/dev/sda"), 4096, None),
            (named("/dev/sdb"), 4096, Some(512)),
            (named("/dev/sdc"), 512, None),
            (Wish::Any, 512, None),
        ] {
            let image = PackedImage { id: String::new(), disk_bytes: 1, data_bytes: 1, sector_bytes: Some(made_for) };
            assert_eq!(sectors_wanted(&drives, &wish, &image, 0), expected);
        }
    }
}
