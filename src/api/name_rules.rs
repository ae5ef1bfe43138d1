//! What Kubernetes takes as a name, a namespace or a label.

pub const MAX_NAME_BYTES: usize = 253;
/// Of a label's value, and of one part of a DNS name.
pub const MAX_LABEL_BYTES: usize = 63;

/// These complete "must be" and "write".
pub const NAME_RULE: &str =
    "up to 253 lower-case letters, digits, hyphens and dots, with a letter or digit at each end";
pub const NAMESPACE_RULE: &str = "up to 63 lower-case letters, digits and hyphens";
pub const LABEL_RULE: &str =
    "up to 63 letters, digits, hyphens, underscores and dots, with a letter or digit at each end";

pub fn is_name(name: &str) -> bool {
    name.len() <= MAX_NAME_BYTES && name.split('.').all(is_part)
}

/// Unlike an object's name, it has a limit for each part.
pub fn is_dns_name(name: &str) -> bool {
    is_name(name) && name.split('.').all(is_namespace)
}

/// An empty one stands for none.
pub fn is_namespace(name: &str) -> bool {
    name.is_empty() || (name.len() <= MAX_LABEL_BYTES && is_part(name))
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    prefix.is_none_or(is_name) && !name.is_empty() && is_label_value(name)
}

pub fn is_label_value(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    text.is_empty() || (text.len() <= MAX_LABEL_BYTES && has_plain_ends(text) && text.chars().all(is_allowed))
}

fn is_part(text: &str) -> bool {
    has_plain_ends(text) && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

fn has_plain_ends(text: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_plain) && text.ends_with(is_plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_rule_takes_what_the_api_server_takes() {
        let rules: [fn(&str) -> bool; 5] = [is_name, is_dns_name, is_namespace, is_label_key, is_label_value];
        let (long, too_long) = ("a".repeat(64), "a".repeat(254));
        for (text, expected) in [
            ("a-1", "yyyyy"),
            ("a.b", "yy-yy"),
            ("A_b", "---yy"),
            ("a.b/C", "---y-"),
            ("", "--y-y"),
            ("a-.b", "---yy"),
            ("a-", "-----"),
            ("A/b", "-----"),
            (long.as_str(), "y----"),
            (too_long.as_str(), "-----"),
        ] {
            assert_eq!(rules.map(|rule| if rule(text) { "y" } else { "-" }).concat(), expected, "{text}");
        }
    }
}
