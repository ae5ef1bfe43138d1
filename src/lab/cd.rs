//! What a simulated server makes of a CD. It runs no kernel, so all that matters is the agent's configuration: a file
//! in a cpio archive that starts at a sector.

use std::{fs, io::Read, path::Path};

use serde_json::json;

use super::{Error, Result};
use crate::protocol::{BootConfig, CONFIG_FILE};

const SECTOR_BYTES: usize = 2048;
const CPIO_MAGIC: &[u8] = b"070701";
/// The configuration must end within this many bytes of its archive's start.
const SLOT_BYTES: usize = 256 << 10;
const SLOT_MARKER: &[u8] = b"RACKWRIGHT-CONFIG-SLOT";

/// Writes a ramdisk directory whose ISO only simulated servers can boot.
pub fn stand_in_ramdisk(dir: &Path) -> Result<()> {
    let filler = b"A stand-in for the agent's ISO.\n".repeat(1024);
    let mut iso = [&filler, SLOT_MARKER].concat();
    iso.resize(filler.len() + SLOT_BYTES, 0);
    iso.extend(&filler);
    let slot = json!({"offset": filler.len(), "length": SLOT_BYTES});
    let [kernel, initramfs] = [0, 2048].map(|offset| json!({"offset": offset, "length": 2001}));
    let linux = json!({"kernel": kernel, "initramfs": initramfs, "arguments": "quiet"});
    let manifest = json!({"version": 2, "architecture": "x86_64", "secureBoot": true, "slot": slot, "linux": linux});
    fs::create_dir_all(dir)
        .and_then(|()| fs::write(dir.join("agent.iso"), iso))
        .and_then(|()| fs::write(dir.join("ramdisk.json"), format!("{manifest}\n")))
        .map_err(Error::file(dir))
}

/// Looks for the configuration in an image as it goes by, keeping no more than a slot and a chunk of it.
#[derive(Default)]
pub struct Scanner {
    /// Starts at a sector.
    pending: Vec<u8>,
    config: Option<BootConfig>,
}

impl Scanner {
    pub fn feed(&mut self, chunk: &[u8]) {
        self.pending.extend(chunk);
        self.scan(SLOT_BYTES);
    }

    pub fn finish(mut self) -> Option<BootConfig> {
        self.scan(0);
        self.config
    }

    /// Stops at an archive of which fewer than `wanted` bytes have come.
    fn scan(&mut self, wanted: usize) {
        let mut rest = self.pending.as_slice();
        while let Some(next) = rest.get(SECTOR_BYTES..).or((wanted == 0 && !rest.is_empty()).then_some(&[])) {
            if rest.starts_with(CPIO_MAGIC) {
                if rest.len() < wanted {
                    break;
                }
                // As in a kernel, a later archive overrides an earlier one.
                self.config = config_in(&rest[..rest.len().min(SLOT_BYTES)]).or(self.config.take());
            }
            rest = next;
        }
        self.pending.drain(..self.pending.len() - rest.len());
    }
}

fn config_in(mut archive: &[u8]) -> Option<BootConfig> {
    loop {
        let mut file = cpio::NewcReader::new(archive).ok().filter(|file| !file.entry().is_trailer())?;
        if file.entry().name().trim_start_matches("./").trim_start_matches('/') == CONFIG_FILE {
            let mut json = Vec::new();
            file.read_to_end(&mut json).ok()?;
            return serde_json::from_slice(&json).ok();
        }
        archive = file.finish().ok()?;
    }
}

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use super::*;

    fn archive(files: &[(&str, &[u8])]) -> Vec<u8> {
        let files = files.iter().map(|(name, content)| (cpio::NewcBuilder::new(name), Cursor::new(content)));
        cpio::write_cpio(files, Vec::new()).unwrap()
    }

    fn token(image: &[u8], chunk_bytes: usize) -> Option<String> {
        let mut scanner = Scanner::default();
        for chunk in image.chunks(chunk_bytes) {
            scanner.feed(chunk);
            assert!(scanner.pending.len() <= SLOT_BYTES);
        }
        scanner.finish().map(|config| config.token)
    }

    #[test]
    fn the_configuration_is_found_at_a_sector_only_however_the_image_is_cut() {
        let json = br#"{"url": "https://127.0.0.1:1", "certificate": "", "token": "secret"}"#;
        let slot = archive(&[("other", &[1; 5000]), (CONFIG_FILE, json)]);
        for (offset, found) in [(400 * SECTOR_BYTES, true), (400 * SECTOR_BYTES + 512, false)] {
            for tail in [0, 2 * SLOT_BYTES] {
                let mut image = archive(&[("init", &[2; 2 * SLOT_BYTES])]);
                image.resize(offset, 0);
                image.extend(&slot);
                image.resize(image.len() + tail, 0);
                for chunk_bytes in [5, SECTOR_BYTES, 100_001, image.len()] {
                    assert_eq!(token(&image, chunk_bytes).as_deref(), found.then_some("secret"));
                }
            }
        }
        assert_eq!(token(&archive(&[(CONFIG_FILE, json)]), 7).as_deref(), Some("secret"));
        assert_eq!(token(&archive(&[(CONFIG_FILE, b"{")]), 7), None);
    }
}
