//! Which name was meant.

const MAX_COMPARED: usize = 100;
/// Jaro-Winkler similarities: the least that is worth a guess, and what we grant where that measure does badly.
const SIMILAR: f64 = 0.78;
const A_PART: f64 = 0.85;
const ONE_TYPO: f64 = 0.95;

/// Without case and punctuation.
pub fn bare(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).take(MAX_COMPARED).map(|c| c.to_ascii_lowercase()).collect()
}

pub fn typos(written: &str, name: &str) -> usize {
    if written == name { 0 } else { strsim::osa_distance(&bare(written), &bare(name)) }
}

pub fn nearest<'a>(written: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let written = bare(written);
    let scored = names.map(|name| (similarity(&written, &bare(name)), name));
    scored.filter(|(score, _)| *score >= SIMILAR).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}

fn similarity(written: &str, name: &str) -> f64 {
    let least = match strsim::osa_distance(written, name) {
        1 => ONE_TYPO,
        _ if written.len() >= 3 && name.contains(written) => A_PART,
        _ => 0.0,
    };
    strsim::jaro_winkler(written, name).max(least)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_name_is_found_unless_none_is_near() {
        let names = ["bmc", "bootMACAddress", "bootMode", "image", "metaData", "online"];
        for (written, meant) in [
            ("boot_mac_address", Some("bootMACAddress")),
            ("bootMAC", Some("bootMACAddress")),
            ("macAddress", Some("bootMACAddress")),
            ("bootmod", Some("bootMode")),
            ("bcm", Some("bmc")),
            ("onlien", Some("online")),
            ("rack", None),
        ] {
            assert_eq!(nearest(written, names.into_iter()), meant, "{written}");
        }
    }
}
