//! Making md arrays. None is left running: the image goes to each member of a mirror as to a plain disk, so each copy
//! is read back, and a job that is cut short leaves nothing that holds a disk.

use crate::{
    agent::{
        clean::metadata,
        error::{Failure, Result},
        job::Context,
    },
    protocol::{
        Drive,
        raid::{Array, Layout, RESERVED_BYTES},
    },
};

pub fn boot_mirror(arrays: &[Array]) -> Option<&Array> {
    arrays.iter().find(|array| array.layout == Layout::BootMirror)
}

/// What can be known before a disk is touched. `root` is the order's drive.
pub fn check(job: &Context, arrays: &[Array], root: &Drive) -> Result<()> {
    let mut taken = Vec::from_iter(boot_mirror(arrays).is_none().then_some(root));
    for array in arrays {
        if !job.means.server.makes_arrays() {
            return Err(failure(array, "the ramdisk has no mdadm"));
        }
        if array.layout == Layout::BootMirror && array.members.first() != Some(root) {
            return Err(failure(array, "it does not start with the root disk"));
        }
        for member in &array.members {
            let fault = match member {
                _ if member.read_only => "is read-only",
                _ if member.bytes() < array.member_bytes.saturating_add(RESERVED_BYTES) => "is too small",
                _ if taken.contains(&member) => "is used twice",
                _ => {
                    taken.push(member);
                    continue;
                }
            };
            return Err(failure(array, format!("{member} {fault}")));
        }
    }
    Ok(())
}

pub fn make(job: &Context, arrays: &[Array]) -> Result<()> {
    for array in arrays {
        job.step(format!("Making the RAID volume \"{}\"", array.name), 0)?;
        let disks = array.members.iter().map(|member| job.open(member)).collect::<Result<Vec<_>>>()?;
        // Also where nothing is cleaned: an old superblock would rival the new, and old contents would show through.
        for (member, disk) in array.members.iter().zip(disks) {
            metadata::clear(&disk)?;
            let start = array.data_offset(member);
            metadata::clear_within(&disk, start..start + array.member_bytes)?;
        }
        job.expect_unchanged(&array.members)?;
        job.go_on()?;
        job.means.server.make_array(array).map_err(|error| failure(array, error))?;
        job.say(format!("made {array}"));
    }
    Ok(())
}

fn failure(array: &Array, fault: impl ToString) -> Failure {
    Failure::Array { name: array.name.clone(), fault: fault.to_string() }
}
