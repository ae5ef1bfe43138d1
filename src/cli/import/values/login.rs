//! User names and passwords. A wrong one can lock a BMC's account, so what may not be as it was typed is refused or
//! remarked on, and never repaired.

use encoding_rs::WINDOWS_1252;

use crate::{
    cli::import::table::{Cell, Encoding, Kind, is_error_value, is_rounded_number, unpadded},
    controller::MAX_CREDENTIAL_BYTES,
    text::is_unprintable,
};

pub fn username(cell: &Cell, encoding: Encoding) -> Result<&str, String> {
    let text = cell.as_shown()?;
    if text.contains(is_unprintable) {
        return Err("contains a line break or another control character; remove it".into());
    }
    checked(text, encoding)
}

/// Space around it is the sheet's only if the sheet pads other cells too.
pub fn password(cell: &Cell, sheet_pads: bool, encoding: Encoding) -> Result<&str, String> {
    cell.as_shown()?;
    checked(if sheet_pads && cell.kind == Kind::Text { unpadded(&cell.raw) } else { cell.raw.as_str() }, encoding)
}

fn checked(text: &str, encoding: Encoding) -> Result<&str, String> {
    if text.trim().len() > MAX_CREDENTIAL_BYTES {
        return Err(format!("is longer than {MAX_CREDENTIAL_BYTES} bytes"));
    }
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err("lost a character when the file was converted; type it again, and save as CSV UTF-8".into());
    }
    // Either shows that these bytes are not Windows-1252, whatever the rest of the file is.
    let is_utf8 = || std::str::from_utf8(&WINDOWS_1252.encode(text).0).is_ok();
    let has_unassigned = || text.contains(|c: char| c.is_control() && !c.is_ascii());
    if is_guess(text, encoding) && (is_utf8() || has_unassigned()) {
        return Err("is not ASCII, in a file of mixed or unknown encoding; check it, and save as CSV UTF-8".into());
    }
    Ok(text)
}

fn is_guess(text: &str, encoding: Encoding) -> bool {
    encoding == Encoding::Guessed && !text.is_ascii()
}

/// What the user should know about a value that is kept as it is.
pub fn doubts(text: &str, encoding: Encoding, ipmi_limit: Option<usize>) -> Vec<String> {
    let doubts = [
        (text.trim() != text, "has white space around it, which is kept, though the controller ignores it"),
        (
            unpadded(text) != text.trim() || text.trim().contains(is_unprintable),
            "contains a line break or an invisible character, which is kept",
        ),
        (
            is_error_value(text) || is_rounded_number(text) || text.starts_with("=\""),
            "is kept as it is, but looks like a spreadsheet's formula, error or rounded number",
        ),
        (
            is_guess(text, encoding),
            "is not ASCII and the file is not Unicode, so it was read as Windows-1252; if the file is not from a \
             Western Windows, save it as CSV UTF-8 and import it again",
        ),
    ];
    let too_long = ipmi_limit.filter(|limit| text.trim().len() > *limit);
    let too_long =
        too_long.map(|limit| format!("is longer than the {limit} bytes that IPMI takes, so the login will fail"));
    doubts.into_iter().filter(|(holds, _)| *holds).map(|(_, doubt)| doubt.to_owned()).chain(too_long).collect()
}
