//! The closed set of causes that errors are sorted into. Metal3's status has no field for one, so it is told from the
//! message.
//!
//! A message names a step, then our account of what went wrong, and last the words of a BMC or a server. So the first
//! account in it decides, and the step counts only where there is none.

mod registration;
mod work;

use std::cmp::Reverse;

use Sign::{Anywhere, During, Says, Vaguely};

use super::remedies::Remedy;

pub struct Cause {
    /// Scripts rely on it.
    pub id: &'static str,
    pub title: &'static str,
    signs: &'static [Sign],
    pub(super) advice: &'static str,
    pub(super) remedies: &'static [Remedy],
}

/// Words of a message, in which one `*` stands for anything up to the next space.
enum Sign {
    /// It lies behind whatever else the message says.
    Anywhere(&'static str),
    Says(&'static str),
    /// An account that tells less than the step does.
    Vaguely(&'static str),
    During(&'static str),
}

impl Cause {
    pub fn of(message: &str) -> Option<&'static Self> {
        let first = |wanted: fn(&Sign) -> bool| {
            let signs = all().flat_map(|cause| cause.signs.iter().map(move |sign| (cause, sign)));
            let found = signs.filter(|(_, sign)| wanted(sign)).filter_map(|(cause, sign)| {
                Some(((sign.position(message)?, Reverse(sign.words().len())), cause, sign))
            });
            found.min_by_key(|(rank, ..)| *rank).map(|(_, cause, sign)| (cause, sign))
        };
        let found = match first(|sign| matches!(sign, Says(_) | Vaguely(_))) {
            clear @ Some((_, Says(_))) => clear,
            vague => first(|sign| matches!(sign, During(_))).or(vague),
        };
        let found = first(|sign| matches!(sign, Anywhere(_))).or(found).map(|(cause, _)| cause);
        // The agent names its own steps.
        let by_the_agent = message.contains(" failed: ") && !message.contains("BMC");
        found.or_else(|| all().find(|cause| by_the_agent && cause.id == work::AGENT_FAILED))
    }
}

fn all() -> impl Iterator<Item = &'static Cause> {
    registration::CAUSES.iter().chain(work::CAUSES)
}

impl Sign {
    fn words(&self) -> &'static str {
        let (Anywhere(words) | Says(words) | Vaguely(words) | During(words)) = *self;
        words
    }

    fn position(&self, message: &str) -> Option<usize> {
        let Some((before, after)) = self.words().split_once('*') else { return message.find(self.words()) };
        message.match_indices(before).map(|(at, _)| at).find(|at| {
            let rest = message.get(at + before.len()..).unwrap_or_default();
            rest.trim_start_matches(|c: char| c != ' ').starts_with(after)
        })
    }
}

/// A message of no known cause, less what differs from host to host: numbers, addresses, quotations and `names`.
pub fn outline(message: &str, names: &[&str]) -> String {
    let varies = |word: &str| {
        let bare = word.trim_matches(|c: char| !c.is_alphanumeric());
        let is_quoted = word.contains('"') || word.starts_with('\'');
        let is_a_place = bare.contains(['/', ':', '@']) || (bare.contains('.') && !bare.starts_with("spec."));
        is_quoted || is_a_place || bare.contains(|c: char| c.is_ascii_digit()) || names.contains(&bare)
    };
    let mut words: Vec<&str> = message.split_whitespace().map(|word| if varies(word) { "…" } else { word }).collect();
    words.dedup_by(|one, other| *one == "…" && *other == "…");
    if words.is_empty() { "An error with no message".into() } else { words.join(" ") }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs};

    use super::*;

    /// The product's source, with the lines of each string joined.
    fn product() -> String {
        let skipped = ["diagnosis", "tests", "tests.rs", "lab", "cli", "fuzz", "fuzz.rs"];
        let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).into_iter();
        let files = files.filter_entry(|entry| !skipped.iter().any(|name| entry.file_name() == *name));
        let mut source = String::new();
        for file in files.map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
            let text = fs::read_to_string(file.path()).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for line in code.lines().map(str::trim_start).filter(|line| !line.starts_with("//")) {
                source.push_str(line.strip_suffix('\\').unwrap_or(line));
            }
        }
        source
    }

    #[test]
    fn every_sign_is_still_in_the_code_that_writes_messages() {
        let source = product();
        for cause in all() {
            for part in cause.signs.iter().flat_map(|sign| sign.words().split('*')) {
                let part = part.trim_matches(|c: char| c == ' ' || c.is_ascii_digit());
                assert!(source.contains(part), "no message has {part:?}, by which {} is known", cause.id);
            }
        }
    }

    #[test]
    fn every_cause_has_a_name_of_its_own_and_is_known_by_each_of_its_signs() {
        assert_eq!(all().map(|cause| cause.id).collect::<BTreeSet<_>>().len(), all().count());
        for cause in all() {
            for words in cause.signs.iter().map(Sign::words) {
                assert_eq!(Cause::of(&words.replace('*', "x")).map(|found| found.id), Some(cause.id), "{words}");
            }
        }
    }

    #[test]
    fn the_first_account_decides_and_the_step_only_where_there_is_none() {
        for (message, expected) in [
            ("Powering on failed: the BMC at a:1 refused the connection: the port is closed", Some("portClosed")),
            ("Powering on failed: the BMC at a:1 answered 500 to POST /x", Some("power")),
            ("the BMC at a:1 answered 500 to GET /x: the Secret b does not exist", Some("bmcRefuses")),
            ("the BMC at a:1 answered 403 to GET /x", Some("bmcForbids")),
            ("the BMC at a:1 cannot be reached (no connection to the proxy p:1 in time)", Some("proxy")),
            ("cannot download oci://a/b: the registry refused access (401)", Some("registry")),
            ("Verifying /dev/sda failed: cancelled", Some("agentFailed")),
            ("Juggling failed: the BMC at a:1 dropped it", None),
        ] {
            assert_eq!(Cause::of(message).map(|cause| cause.id), expected, "{message}");
        }
    }

    #[test]
    fn an_outline_keeps_only_what_hosts_have_in_common() {
        let one = outline("Node 7f3a of alpha at https://a.example/x, \"p\" (10.0.0.1): spec.bmc is odd", &["alpha"]);
        assert_eq!(one, "Node … of … at … spec.bmc is odd");
        assert_eq!(outline("Node 11 of beta at b.example spec.bmc is odd", &["beta"]), one);
    }
}
