//! Makes sure that no write lands after the power has gone, without relying on the agent to stop.
//!
//! A thread cannot be killed, nor an open file taken from it. So a disk that is still open is replaced by a copy of
//! itself, and what the thread writes from then on goes to a file without a name.

use std::{
    fs::{self, File},
    io::{self, Read, Seek},
    path::Path,
};

use rustix::{
    fs::{SeekFrom, seek},
    io::Errno,
};

/// The lock lasts as long as the file or any clone of it, which tells [`revoke`] whether there is one.
pub fn lend(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).write(true).open(path)?;
    file.lock_shared()?;
    Ok(file)
}

pub fn revoke(path: &Path) -> io::Result<()> {
    let disk = File::open(path)?;
    if disk.try_lock().is_ok() {
        return Ok(());
    }
    let copy_path = path.with_extension("copy");
    let mut copy = File::create(&copy_path)?;
    copy.set_len(disk.metadata()?.len())?;
    let mut end = 0;
    loop {
        let start = match seek(&disk, SeekFrom::Data(end)) {
            Err(Errno::NXIO) => return fs::rename(copy_path, path),
            start => start?,
        };
        end = seek(&disk, SeekFrom::Hole(start))?;
        (&disk).seek(io::SeekFrom::Start(start))?;
        copy.seek(io::SeekFrom::Start(start))?;
        io::copy(&mut (&disk).take(end - start), &mut copy)?;
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{FileExt, MetadataExt};

    use super::*;

    #[test]
    fn what_was_written_before_stays_and_nothing_lands_after() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("disk.raw");
        File::create(&path).unwrap().set_len(1 << 40).unwrap();
        let lent = lend(&path).unwrap().try_clone().unwrap();
        let offsets = [0, 5 << 30, (1 << 40) - 6];
        offsets.iter().for_each(|&offset| lent.write_all_at(b"before", offset).unwrap());
        revoke(&path).unwrap();
        offsets.iter().for_each(|&offset| lent.write_all_at(b"after!", offset).unwrap());

        let disk = File::open(&path).unwrap();
        for offset in offsets {
            let mut found = [0; 6];
            disk.read_exact_at(&mut found, offset).unwrap();
            assert_eq!(&found, b"before");
        }
        assert!(disk.metadata().unwrap().blocks() < 1 << 16, "the copy is sparse");
    }
}
