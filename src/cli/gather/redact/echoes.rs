//! Secrets that are known by value, and that a message may repeat with nothing to mark them.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashSet},
    iter,
};

use super::MASK;

/// A shorter one would be found inside ordinary words.
const MIN_BYTES: usize = 6;

/// By length, so that a text costs no more in a fleet with thousands of them.
#[derive(Default)]
pub struct Echoes(BTreeMap<usize, HashSet<String>>);

impl Echoes {
    pub fn of(secrets: HashSet<String>) -> Self {
        let mut echoes = Self::default();
        for secret in secrets.into_iter().filter(|secret| secret.len() >= MIN_BYTES) {
            echoes.0.entry(secret.len()).or_default().insert(secret);
        }
        echoes
    }

    pub fn removed_from(&self, text: &str) -> String {
        let gaps = text.match_indices(|c: char| !c.is_alphanumeric());
        let mut longest_first = BTreeSet::<(Reverse<usize>, &str)>::new();
        for rest in iter::once(text).chain(gaps.filter_map(|(at, gap)| text.get(at + gap.len()..))) {
            for (&length, secrets) in &self.0 {
                let echo = rest.get(..length).filter(|start| secrets.contains(*start));
                longest_first.extend(echo.map(|echo| (Reverse(length), echo)));
            }
        }
        longest_first.into_iter().fold(text.to_owned(), |text, (_, echo)| text.replace(echo, MASK))
    }
}
