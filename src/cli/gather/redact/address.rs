//! Masking addresses. Unlike a message of the controller's, an archive shows where something was taken out, and also
//! loses what only looks like an address or like half a login.

use percent_encoding::percent_decode_str;

use super::{MASK, split_where};
use crate::{
    identity::BmcAddress,
    text::address::{Parts, unwrapped},
};

/// How far the `@` is looked for after a password that has spaces.
const MAX_LOGIN_WORDS: usize = 8;

pub struct Address<'a> {
    whole: &'a str,
    parts: Parts<'a>,
}

impl<'a> Address<'a> {
    pub fn of(text: &'a str) -> Self {
        let whole = text.trim();
        Self { whole, parts: Parts::of(whole) }
    }

    /// As it is written, and as it is sent.
    pub fn passwords(&self) -> Vec<String> {
        let Some(login) = self.parts.login else { return Vec::new() };
        let password = login.split_once(':').map_or(login, |(_, password)| password);
        vec![password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]
    }

    pub fn path(&self) -> &'a str {
        self.parts.place.split_once('/').map_or("", |(_, path)| path)
    }

    /// For a field that should hold one address and nothing else.
    pub fn alone(&self) -> String {
        let is_in_host = |c: char| c.is_alphanumeric() || ".-_:[]%".contains(c);
        let (authority, _) = split_where(self.parts.place, |c| c == '/');
        if authority.chars().all(is_in_host) { self.cleaned() } else { format!("{}{MASK}", self.parts.scheme) }
    }

    pub fn without_path(&self) -> String {
        let (authority, path) = split_where(self.parts.place, |c| c == '/');
        if path.len() <= 1 {
            return self.alone();
        }
        let place = format!("{authority}/{MASK}");
        Address { whole: self.whole, parts: Parts { place: &place, extra: "", ..self.parts } }.alone()
    }

    fn cleaned(&self) -> String {
        let Parts { scheme, login, place, extra } = self.parts;
        // A baseline keeps what follows the last `@`, which may be the rest of a query.
        if self.parts.has_a_doubtful_place() || place.contains('&') || self.has_half_a_login() {
            return format!("{scheme}{MASK}");
        }
        let login = if login.is_some() { format!("{MASK}@") } else { String::new() };
        let is_privilege = extra.strip_prefix("?privilegelevel=").is_some_and(|it| it.chars().all(char::is_alphabetic));
        match extra.chars().next() {
            Some(first) if !is_privilege => format!("{scheme}{login}{place}{first}{MASK}"),
            _ => format!("{scheme}{login}{place}{extra}"),
        }
    }

    /// What stands for the port is none, as when a message was cut off before the `@`.
    fn has_half_a_login(&self) -> bool {
        let (authority, _) = split_where(self.parts.place, |c| "/,\"'".contains(c));
        let end = authority.rsplit(']').next().unwrap_or_default();
        let is_ipv6 = end.matches(':').count() > 1 && end.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c));
        let is_port = |port: &str| port.len() <= 5 && port.chars().all(|c| c.is_ascii_digit());
        end.split_once(':').is_some_and(|(_, port)| !is_port(port))
            && !is_ipv6
            && self.whole.parse::<BmcAddress>().is_err()
    }
}

/// Cleans each address in a line of prose.
pub fn cleaned_in(line: &str) -> String {
    let (mut words, mut clean) = (line.split(' '), Vec::new());
    while let Some(word) = words.next() {
        let goes_on =
            find(word).is_some_and(|(_, address, _)| address.parts.login.is_none() && address.has_half_a_login());
        let last = words.clone().take(if goes_on { MAX_LOGIN_WORDS } else { 0 }).position(|word| word.contains('@'));
        let whole: Vec<_> = [word].into_iter().chain(words.by_ref().take(last.map_or(0, |last| last + 1))).collect();
        clean.push(cleaned_word(&whole.join(" ")));
    }
    clean.join(" ")
}

fn cleaned_word(word: &str) -> String {
    if word.to_ascii_lowercase().contains("%3a%2f%2f") {
        return MASK.to_owned();
    }
    find(word)
        .map_or_else(|| word.to_owned(), |(before, address, after)| format!("{before}{}{after}", address.cleaned()))
}

/// With what stands before and after it.
fn find(word: &str) -> Option<(&str, Address<'_>, &str)> {
    let (before, rest, after) = unwrapped(word);
    let address = Address::of(rest);
    // Redfish's messages are full of words such as Members@odata.count.
    let has_password = address.parts.login.is_some_and(|login| login.contains(':'));
    let has_query = rest.split_once('?').is_some_and(|(_, query)| query.contains('='));
    (!address.parts.scheme.is_empty() || has_password || has_query).then_some((before, address, after))
}
