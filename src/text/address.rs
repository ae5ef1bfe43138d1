//! The parts of a URL or a BMC address, including one that no parser takes: those are the ones that get into messages.

use super::{MASK, split_where};

/// An `@` before these is part of an image's name.
const DIGESTS: [&str; 2] = ["sha256:", "sha512:"];
const CLOSERS: [char; 10] = ['"', '\'', '\\', ')', '}', '>', ',', '.', ';', ':'];

#[derive(Clone, Copy)]
pub struct Parts<'a> {
    /// With its `://`, or empty.
    pub scheme: &'a str,
    pub login: Option<&'a str>,
    /// Host, port and path.
    pub place: &'a str,
    /// The query, the fragment, or whatever else follows.
    pub extra: &'a str,
}

impl<'a> Parts<'a> {
    pub fn of(text: &'a str) -> Self {
        let scheme = text.split_once("://").filter(|(scheme, _)| scheme.chars().all(is_in_scheme));
        let (scheme, rest) = text.split_at(scheme.map_or(0, |(scheme, _)| scheme.len() + "://".len()));
        let mut halves = rest.rmatch_indices('@').filter_map(|(at, _)| rest.get(..at).zip(rest.get(at + 1..)));
        let halves = halves.find(|(_, after)| !DIGESTS.iter().any(|digest| after.starts_with(digest)));
        let (place, extra) = split_where(halves.map_or(rest, |(_, after)| after), ends_the_place);
        Self { scheme, login: halves.map(|(login, _)| login), place, extra }
    }

    /// The `@` may as well be in a query, or in a password after the address, so what follows it may be no host.
    pub fn has_a_doubtful_place(&self) -> bool {
        self.login.is_some_and(|login| login.contains(ends_the_place))
    }
}

/// What stands before an address in a word of prose, the address if there is one, and what stands after it.
pub fn unwrapped(word: &str) -> (&str, &str, &str) {
    let (word, after) = word.split_at(word.trim_end_matches(CLOSERS).len());
    let lead = word.split_once("://").map(|(lead, _)| lead.trim_end_matches(is_in_scheme));
    let (before, address) = word.split_at(lead.filter(|lead| !lead.contains(['@', '?'])).map_or(0, str::len));
    (before, address, after)
}

/// The word with no login, query or fragment in its URL.
pub(super) fn stripped(word: &str) -> String {
    if !word.contains("://") {
        return word.to_owned();
    }
    let (before, address, after) = unwrapped(word);
    let parts = Parts::of(address);
    if parts.has_a_doubtful_place() {
        return [before, parts.scheme, MASK, after].concat();
    }
    let (prose, _) = split_where(parts.extra, |c| "?#".contains(c));
    [before, parts.scheme, parts.place, prose, after].concat()
}

fn is_in_scheme(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+-.".contains(c)
}

fn ends_the_place(c: char) -> bool {
    "?#;".contains(c) || c.is_whitespace()
}
