//! Reads and changes UEFI's global variables in the flash image of a stopped OVMF. No I/O.
//!
//! The image is a firmware volume that starts with EDK II's authenticated variable store: a log of records, each a
//! header, a name and a value. Other variables, Secure Boot's keys among them, are carried over as they are.

use std::{io, ops::Range};

use super::uefi::utf16;

const STORE_GUID: [u8; 16] = uuid::uuid!("aaf32c78-947b-439a-a180-2e144ec37792").to_bytes_le();
const GLOBAL_GUID: [u8; 16] = uuid::uuid!("8be4df61-93ca-11d2-aa0d-00e098032b8c").to_bytes_le();
const STORE_HEADER_BYTES: usize = 28;
const RECORD_HEADER_BYTES: usize = 60;
const RECORD_START: [u8; 2] = [0xaa, 0x55];
const ERASED: u8 = 0xff;

// A record's states.
const ADDED: u8 = 0x3f;
/// Still good, unless the record that was to replace it got written.
const BEING_REPLACED: u8 = 0x3e;

/// Non-volatile, and visible both to boot loaders and at run time.
const ATTRIBUTES: u32 = 7;

pub struct Variables {
    flash: Vec<u8>,
    log: Range<usize>,
    records: Vec<Record>,
}

struct Record {
    /// From the attributes to the key index.
    properties: Vec<u8>,
    /// The vendor's GUID and the name.
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Variables {
    pub fn parse(flash: Vec<u8>) -> io::Result<Self> {
        let log =
            log(&flash).ok_or_else(|| io::Error::other("it holds no UEFI variables; remove it to start afresh"))?;
        let (mut rest, mut records) = (&flash[log.clone()], Vec::<Record>::new());
        while let Some((state, record)) = take_record(&mut rest) {
            if matches!(state, ADDED | BEING_REPLACED) {
                records.retain(|earlier| earlier.key != record.key);
                records.push(record);
            }
        }
        Ok(Self { flash, log, records })
    }

    pub fn get(&self, name: &str) -> Option<&[u8]> {
        let key = key(name);
        self.records.iter().find(|record| record.key == key).map(|record| record.value.as_slice())
    }

    pub fn remove(&mut self, name: &str) {
        let key = key(name);
        self.records.retain(|record| record.key != key);
    }

    /// As in UEFI, an empty value removes the variable.
    pub fn set(&mut self, name: &str, value: &[u8]) {
        self.remove(name);
        if !value.is_empty() {
            let properties = [&ATTRIBUTES.to_le_bytes()[..], &[0; 28]].concat();
            self.records.push(Record { properties, key: key(name), value: value.into() });
        }
    }

    pub fn into_flash(mut self) -> io::Result<Vec<u8>> {
        let mut log = Vec::new();
        for Record { properties, key, value } in &self.records {
            let [name_bytes, value_bytes] = [key.len() - 16, value.len()].map(|bytes| (bytes as u32).to_le_bytes());
            log.extend([&RECORD_START[..], &[ADDED, 0], properties, &name_bytes, &value_bytes, key, value].concat());
            log.resize(log.len().next_multiple_of(4), ERASED);
        }
        if log.len() > self.log.len() {
            return Err(io::Error::other("its UEFI variables leave no room; remove it to start afresh"));
        }
        log.resize(self.log.len(), ERASED);
        self.flash[self.log].copy_from_slice(&log);
        Ok(self.flash)
    }
}

fn key(name: &str) -> Vec<u8> {
    [&GLOBAL_GUID[..], &utf16(name), &[0, 0]].concat()
}

fn length_at(bytes: &[u8], offset: usize) -> Option<usize> {
    u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?).try_into().ok()
}

fn log(flash: &[u8]) -> Option<Range<usize>> {
    let start = usize::from(u16::from_le_bytes(*flash.get(48..)?.first_chunk()?));
    let store = flash.get(start..).filter(|store| store.starts_with(&STORE_GUID))?;
    let log = start + STORE_HEADER_BYTES..start.checked_add(length_at(store, 16)?)?;
    flash.get(log.clone()).map(|_| log)
}

fn take_record(log: &mut &[u8]) -> Option<(u8, Record)> {
    let header = log.first_chunk::<RECORD_HEADER_BYTES>().filter(|header| header.starts_with(&RECORD_START))?;
    // The power went while the header was being written, so its lengths mean nothing.
    let torn = header[2] == ERASED;
    let (name_bytes, value_bytes) = if torn { (0, 0) } else { (length_at(header, 36)?, length_at(header, 40)?) };
    let name_end = RECORD_HEADER_BYTES.checked_add(name_bytes)?;
    let end = name_end.checked_add(value_bytes)?;
    let (key, value) = (log.get(44..name_end)?.into(), log.get(name_end..end)?.into());
    let record = (header[2], Record { properties: header[4..36].into(), key, value });
    *log = log.get(end.next_multiple_of(4)..).unwrap_or_default();
    Some(record)
}
