//! A look into a workbook's zip file before calamine opens it, which unpacks without limit and hides hidden rows.
//!
//! Every part is found by its signature and unpacked, because the sizes and the directory that a file gives can lie.

use std::io::Read;

use flate2::bufread::DeflateDecoder;

use super::limits::{Exceeded, MAX_PARTS, MAX_UNPACKED_MIB};

pub const PART: &[u8] = b"PK\x03\x04";

pub struct Survey {
    /// On any sheet.
    pub has_hidden_rows: bool,
}

pub fn survey(bytes: &[u8]) -> Result<Survey, Exceeded> {
    // A part may be stored as it is.
    let mut has_hidden_rows = hides_a_row(bytes);
    let mut left = (MAX_UNPACKED_MIB as u64) << 20;
    let starts = bytes.windows(PART.len()).enumerate().filter(|(_, window)| *window == PART);
    for (earlier, packed) in starts.filter_map(|(at, _)| after_header(bytes.get(at..)?)).enumerate() {
        if earlier == MAX_PARTS {
            return Err(Exceeded::Parts);
        }
        let (mut decoder, mut part) = (DeflateDecoder::new(packed), Vec::new());
        // What does not unpack is a picture, or is calamine's to refuse.
        let _ = (&mut decoder).take(left + 1).read_to_end(&mut part);
        left = left.checked_sub(decoder.total_in().max(part.len() as u64)).ok_or(Exceeded::Unpacked)?;
        has_hidden_rows |= hides_a_row(&part);
    }
    Ok(Survey { has_hidden_rows })
}

/// The header's fixed part ends with the lengths of a name and of extra fields.
fn after_header(part: &[u8]) -> Option<&[u8]> {
    let ([.., name_low, name_high, extra_low, extra_high], rest) = part.split_first_chunk::<30>()?;
    let length = |bytes: [u8; 2]| usize::from(u16::from_le_bytes(bytes));
    rest.get(length([*name_low, *name_high]) + length([*extra_low, *extra_high])..)
}

fn hides_a_row(xml: &[u8]) -> bool {
    String::from_utf8_lossy(xml).split("<row ").skip(1).any(|row| {
        let attributes = row.split('>').next().unwrap_or_default();
        attributes.contains("hidden=\"1\"") || attributes.contains("hidden=\"true\"")
    })
}
