//! URLs and BMC addresses, including those that no parser takes: they are the ones that get into bug reports.

use percent_encoding::percent_decode_str;

use super::{MASK, split_where};
use crate::identity::BmcAddress;

/// An `@` before these is part of an image's name.
const DIGESTS: [&str; 2] = ["sha256:", "sha512:"];
const CLOSERS: [char; 10] = ['"', '\'', '\\', ')', '}', '>', ',', '.', ';', ':'];
/// How far the `@` is looked for after a password that has spaces.
const MAX_LOGIN_WORDS: usize = 8;

pub struct Address<'a> {
    whole: &'a str,
    /// With its `://`, or empty.
    scheme: &'a str,
    login: Option<&'a str>,
    /// Host, port and path.
    place: &'a str,
    /// The query, the fragment, or whatever else follows.
    extra: &'a str,
}

impl<'a> Address<'a> {
    pub fn of(text: &'a str) -> Self {
        let whole = text.trim();
        let scheme = whole.split_once("://").filter(|(scheme, _)| scheme.chars().all(is_in_scheme));
        let (scheme, rest) = whole.split_at(scheme.map_or(0, |(scheme, _)| scheme.len() + "://".len()));
        let mut halves = rest.rmatch_indices('@').filter_map(|(at, _)| rest.get(..at).zip(rest.get(at + 1..)));
        let halves = halves.find(|(_, after)| !DIGESTS.iter().any(|digest| after.starts_with(digest)));
        let (place, extra) = split_where(halves.map_or(rest, |(_, after)| after), ends_the_place);
        Self { whole, scheme, login: halves.map(|(login, _)| login), place, extra }
    }

    /// As it is written, and as it is sent.
    pub fn passwords(&self) -> Vec<String> {
        let Some(login) = self.login else { return Vec::new() };
        let password = login.split_once(':').map_or(login, |(_, password)| password);
        vec![password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into_owned()]
    }

    pub fn path(&self) -> &'a str {
        self.place.split_once('/').map_or("", |(_, path)| path)
    }

    /// For a field that should hold one address and nothing else.
    pub fn alone(&self) -> String {
        let is_in_host = |c: char| c.is_alphanumeric() || ".-_:[]%".contains(c);
        let (authority, _) = split_where(self.place, |c| c == '/');
        if authority.chars().all(is_in_host) { self.cleaned() } else { format!("{}{MASK}", self.scheme) }
    }

    pub fn without_path(&self) -> String {
        let (authority, path) = split_where(self.place, |c| c == '/');
        if path.len() <= 1 {
            return self.alone();
        }
        let place = format!("{authority}/{MASK}");
        Address { whole: self.whole, scheme: self.scheme, login: self.login, place: &place, extra: "" }.alone()
    }

    fn cleaned(&self) -> String {
        let Self { scheme, login, place, extra, .. } = *self;
        // That `@` may as well be in a query, or in a password after the address, so what follows may be no host.
        if login.is_some_and(|login| login.contains(ends_the_place)) || self.has_half_a_login() {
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
        let (authority, _) = split_where(self.place, |c| "/,\"'".contains(c));
        let end = authority.rsplit(']').next().unwrap_or_default();
        let is_ipv6 = end.matches(':').count() > 1 && end.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c));
        let is_port = |port: &str| port.len() <= 5 && port.chars().all(|c| c.is_ascii_digit());
        end.split_once(':').is_some_and(|(_, port)| !is_port(port))
            && !is_ipv6
            && self.whole.parse::<BmcAddress>().is_err()
    }
}

fn is_in_scheme(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-.".contains(c)
}

fn ends_the_place(c: char) -> bool {
    "?#;".contains(c) || c.is_whitespace()
}

/// Cleans each address in a line of prose.
pub fn cleaned_in(line: &str) -> String {
    let (mut words, mut clean) = (line.split(' '), Vec::new());
    while let Some(word) = words.next() {
        let goes_on = find(word).is_some_and(|(_, address, _)| address.login.is_none() && address.has_half_a_login());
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
    let (word, after) = word.split_at(word.trim_end_matches(CLOSERS).len());
    let lead = word.split_once("://").map(|(lead, _)| lead.trim_end_matches(is_in_scheme));
    let lead = lead.filter(|lead| !lead.contains(['@', '?']));
    let (before, rest) = word.split_at(lead.map_or(0, str::len));
    let address = Address::of(rest);
    // Redfish's messages are full of words such as Members@odata.count.
    let has_password = address.login.is_some_and(|login| login.contains(':'));
    let has_query = rest.split_once('?').is_some_and(|(_, query)| query.contains('='));
    (lead.is_some() || has_password || has_query).then_some((before, address, after))
}
