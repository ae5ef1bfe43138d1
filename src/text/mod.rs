//! Other people's text: reading it however it was saved, and making it fit for a status, an event or a log.

pub mod address;

use std::error::Error;

/// Stands for a secret.
pub const MASK: &str = "***";

/// The name of a boot ISO is this and a secret in hex.
pub const SECRET_FILE_PREFIX: &str = "agent-";

/// Aliases of aliases let a few lines of YAML stand for any number of values.
pub const MAX_ALIASED_VALUES: usize = 100_000;

/// UTF-8 or UTF-16, told as YAML does: by a byte order mark, or by the zero half of a first character in ASCII.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |unit: fn([u8; 2]) -> u16| match bytes.as_chunks() {
        (pairs, []) => char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>().ok(),
        _ => None,
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [_, 0, ..] => utf16(u16::from_le_bytes)?,
        [0xfe, 0xff, ..] | [0, _, ..] => utf16(u16::from_be_bytes)?,
        _ => String::from_utf8(bytes.to_vec()).ok()?,
    };
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

/// Control characters, and those that reorder the text around them.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line of at most `limit` characters.
pub fn line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_unprintable(c)).filter(|word| !word.is_empty());
    words.flat_map(|word| [' '].into_iter().chain(word.chars())).skip(1).take(limit).collect()
}

/// At most `limit` characters, with a space for each that is unprintable.
pub fn blanked(text: &str, limit: usize) -> String {
    text.chars().take(limit).map(|c| if is_unprintable(c) { ' ' } else { c }).collect()
}

/// BMCs echo what they were sent: our own `secrets`, the login, query and fragment of a URL, and the name of a boot ISO.
pub fn without_secrets(text: &str, secrets: &[&str]) -> String {
    let known = secrets.iter().filter(|secret| !secret.is_empty());
    let text = known.fold(text.to_owned(), |text, secret| text.replace(secret, MASK));
    without_iso_names(&text.split(' ').map(address::stripped).collect::<Vec<_>>().join(" "))
}

pub fn without_iso_names(text: &str) -> String {
    let parts = text.split(SECRET_FILE_PREFIX).enumerate().map(|(index, part)| {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        if index > 0 && part.len() - rest.len() >= 8 { format!("{MASK}{rest}") } else { part.to_owned() }
    });
    parts.collect::<Vec<_>>().join(SECRET_FILE_PREFIX)
}

/// The error and its sources, including those that `io::Error` hides.
pub fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| match error.downcast_ref::<std::io::Error>() {
        Some(io) => io.get_ref().map(|inner| inner as &(dyn Error + 'static)),
        None => error.source(),
    })
}

pub fn root_cause(error: &(dyn Error + 'static)) -> String {
    line(&causes(error).last().unwrap_or(error).to_string(), 200)
}

/// serde's complaint, without the value that it quotes: user data or a password may stand where it should not.
pub fn without_value(error: &serde_json::Error) -> String {
    let said = error.to_string();
    if !["invalid type: ", "invalid value: ", "unknown variant "].iter().any(|start| said.starts_with(start)) {
        return said;
    }
    let found = split_where(&said, |c| "\"`,".contains(c)).0.trim_end();
    match said.rsplit_once(", expected ") {
        // Our name for the type would tell the reader nothing.
        Some((_, expected)) if expected.starts_with("struct ") => format!("{found}, expected a map"),
        Some((_, expected)) => format!("{found}, expected {expected}"),
        None => found.to_owned(),
    }
}

/// Before the first character that `stops`, and from it on.
pub fn split_where(text: &str, stops: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(stops).unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_has_no_control_characters_and_a_bounded_length() {
        assert_eq!(line(" a\r\n\tb\u{1b}[0m  ", 80), "a b [0m");
        assert_eq!(line("disk\u{202e}1\u{2066}\u{9b}2", 80), "disk 1 2");
        assert_eq!(line(&"é".repeat(500), 3), "ééé");
    }

    #[test]
    fn secrets_are_taken_out() {
        let echoed = "calvin refused for http://me:p@ss@files.test/a.iso?sig=abc at login";
        assert_eq!(without_secrets(echoed, &["calvin", ""]), "*** refused for http://files.test/a.iso at login");
        let echoed = "no agent-based mount of 'agent-0123456789abcdef0123456789abcdef.iso'";
        assert_eq!(without_secrets(echoed, &[]), "no agent-based mount of 'agent-***.iso'");
    }

    #[test]
    fn a_url_keeps_only_what_is_surely_its_place() {
        for (said, shown) in [
            ("https://files.test/a.iso#key", "https://files.test/a.iso"),
            ("https://files.test/a.iso?by=me@files.test&sig=abc", "https://***"),
            ("redfish://root:cal#vin@bmc.test", "redfish://***"),
            ("oci://quay.test/os@sha256:abcd", "oci://quay.test/os@sha256:abcd"),
            ("oci://me:calvin@quay.test/os@sha256:abcd", "oci://quay.test/os@sha256:abcd"),
            ("cannot get 'http://me:pw@files.test/a?s=1': 403", "cannot get 'http://files.test/a': 403"),
            (
                "at http://files.test/a\nwrite ipmi://HOST:PORT; or",
                "at http://files.test/a\nwrite ipmi://HOST:PORT; or",
            ),
        ] {
            assert_eq!(without_secrets(said, &[]), shown);
        }
    }
}
