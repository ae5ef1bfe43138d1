//! What can be told of a BIOS setting from its name and value. Every vendor has names of its own, so these are guesses.

use xxhash_rust::xxh3::xxh3_64;

use super::part::Part;
use crate::text;

const MAX_VALUE: usize = 200;

pub fn part_of(name: &str) -> Part {
    if mentions(name, &["boot", "csm", "uefi"]) { Part::BootSettings } else { Part::Settings }
}

/// The other parts that may look different once this setting has changed.
pub fn governed_by(name: &str) -> impl Iterator<Item = Part> {
    let words: [(Part, &[&str]); 5] = [
        (Part::SecureBoot, &["secureboot"]),
        (Part::Cpus, &["thread", "logicalproc", "smt", "cores", "coredisable", "ccd"]),
        (Part::Memory, &["memopmode", "memorymode", "mirror", "sparing", "memprotection"]),
        (Part::Nics, &["nic", "lom", "slot"]),
        (Part::Disks, &["sata", "nvme", "raid", "vmd", "slot"]),
    ];
    words.into_iter().filter(move |(_, words)| mentions(name, words)).map(|(part, _)| part)
}

/// `None` for a setting that has no place in a baseline.
pub fn value_to_keep(name: &str, value: &str) -> Option<String> {
    if changes_by_itself(name, value) || may_be_secret(name, value) {
        return None;
    }
    let value = text::without_iso_names(&value.split(' ').map(as_stored).collect::<Vec<_>>().join(" "));
    if value.chars().count() <= MAX_VALUE {
        return Some(value);
    }
    Some(format!("{}… {:016x}", text::line(&value, MAX_VALUE), xxh3_64(value.as_bytes())))
}

/// A URL with no login or query. This is part of the stored format, where another spelling would show as drift, so it
/// must not follow what messages do.
fn as_stored(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    let rest = rest.rsplit_once('@').map_or(rest, |(_, host)| host);
    format!("{scheme}://{}", rest.split_once('?').map_or(rest, |(path, _query)| path))
}

fn changes_by_itself(name: &str, value: &str) -> bool {
    let is_a_moment = value.chars().all(|c| c.is_ascii_digit() || ":/-+. TZ".contains(c))
        && (value.contains(':') || value.matches(['/', '-']).count() >= 2);
    (is_a_moment && mentions(name, &["time", "date", "clock", "rtc"]))
        || mentions(name, &["onetime", "bootnext", "bootcount", "poweronhours"])
}

/// The BMC's client leaves out what it knows for a password. Whoever may read ConfigMaps or events sees the rest.
pub fn may_be_secret(name: &str, value: &str) -> bool {
    let is_a_switch = ["enabled", "disabled", "locked", "unlocked", "true", "false"].contains(&&*value.to_lowercase());
    mentions(name, &["passw", "passphrase", "pwd", "secret"]) && !is_a_switch
}

pub fn mentions(name: &str, words: &[&str]) -> bool {
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    words.iter().any(|word| name.contains(word))
}
