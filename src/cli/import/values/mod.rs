//! One cell as one value. An error is the cause and its cure, and never repeats the cell.

pub mod address;
pub mod labels;
pub mod login;
pub mod root;

use uuid::Uuid;

use super::table::{Cell, Kind, RETYPE, is_error_value, is_padding, is_rounded_number};
use crate::{
    api::{
        ip_address,
        name_rules::{MAX_NAME_BYTES, is_name},
    },
    cli::new_host::NewHost,
    identity::{BmcAddress, Mac},
};

const PLACEHOLDERS: [&str; 10] = ["-", "?", "n/a", "na", "none", "tba", "tbd", "todo", "unknown", "dhcp"];

pub fn name(cell: &Cell) -> Result<String, String> {
    let name = cell.as_shown()?.to_ascii_lowercase();
    if Uuid::try_parse(&name).is_ok() {
        return Err("is a UUID, which a host's name must not be".into());
    }
    if !is_name(&name) || !is_name(&NewHost::secret_name(&name)) {
        let longest = MAX_NAME_BYTES - NewHost::secret_name("").len();
        return Err(format!(
            "cannot be a host's name; write up to {longest} letters, digits, hyphens and dots, with a letter or digit \
             at each end and beside each dot"
        ));
    }
    Ok(name)
}

pub fn mac(cell: &Cell) -> Result<Mac, String> {
    // Twelve digits have lost no leading zero, and a number that was rounded or read from 12E3 ends in 0.
    let is_whole = cell.kind == Kind::Digits && cell.text().len() == 12 && !cell.text().ends_with('0');
    let text = if is_whole { cell.text() } else { cell.as_typed()? };
    if is_rounded_number(text) {
        return Err(format!("is a number that a spreadsheet has rounded, so digits are lost; {RETYPE}"));
    }
    let text = text.replace(|c: char| matches!(c, '\u{2010}'..='\u{2015}' | '\u{2212}'), "-");
    let words: Vec<&str> = text.split(is_padding).filter(|word| !word.is_empty()).collect();
    let joint = if text.contains([':', '-', '.']) { "" } else { ":" };
    let mac = words.join(joint).parse::<Mac>().map_err(|error| error.to_string())?;
    if !mac.identifies_a_machine() {
        return Err("is an address that many machines report; write that of the NIC that boots the server".into());
    }
    Ok(mac)
}

/// Whether a MAC, an IP address or a BMC's URL is anywhere in the text.
pub fn names_a_machine(text: &str) -> bool {
    text.split(|c: char| is_padding(c) || ",;|\"".contains(c)).any(|word| {
        word.parse::<Mac>().is_ok()
            || ip_address(word).is_some()
            || (word.contains("://") && word.parse::<BmcAddress>().is_ok())
    })
}

/// For a field in which "TBD" would pass for a value.
fn known(cell: &Cell) -> Result<&str, String> {
    let text = cell.as_typed()?;
    if PLACEHOLDERS.contains(&text.to_lowercase().as_str()) || is_error_value(text) {
        return Err("stands for a value that is not known; write the value".into());
    }
    if is_rounded_number(text) {
        return Err(format!("is a number that a spreadsheet has rounded; {RETYPE}"));
    }
    Ok(text)
}
