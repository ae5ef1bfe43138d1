//! What gives a secret away in any text: a name before it, an address around it, or its own form.

use super::{MASK, address, names, split_where};
use crate::{lifecycle::baseline::mentions, text};

/// An END that is further off belongs to another block.
const MAX_PEM_BYTES: usize = 16 << 10;
/// A line of PEM has 64.
const MIN_BASE64_CHARS: usize = 48;
const UID_CHARS: usize = 36;
const SIGNATURE_CHARS: usize = 32;
const IMAGE_ID_CHARS: usize = 64;

pub fn without_secrets(text: &str) -> String {
    // Most of an inventory is such words.
    if text.len() < 20 && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        return text.to_owned();
    }
    let text = without_pem(text).replace("\\/", "/");
    let lines: Vec<_> = text.split('\n').map(|line| address::cleaned_in(&without_named_values(line))).collect();
    without_tokens(&lines.join("\n"))
}

pub fn without_pem(text: &str) -> String {
    let mut blocks = text.split("-----BEGIN ");
    let before = blocks.next().unwrap_or_default().to_owned();
    blocks.fold(before, |clean, block| clean + MASK + after_pem(block))
}

fn after_pem(block: &str) -> &str {
    let body = after_label(block);
    match body.split_once("-----END ") {
        Some((inside, end)) if inside.len() <= MAX_PEM_BYTES => after_label(end),
        _ => body.trim_start_matches(|c: char| is_base64(c) || c.is_whitespace() || "=\\".contains(c)),
    }
}

fn after_label(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == ' ').trim_start_matches('-')
}

pub fn without_tokens(text: &str) -> String {
    let text = without_runs(text, |c| c.is_ascii_alphanumeric() || "-_.~".contains(c), is_token);
    let text = without_runs(&text, is_base64, looks_random);
    text::without_iso_names(&text)
}

fn without_runs(text: &str, is_in_run: fn(char) -> bool, is_secret: fn(&str) -> bool) -> String {
    let (mut clean, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        let (gap, after) = split_where(rest, is_in_run);
        let (run, after) = split_where(after, |c| !is_in_run(c));
        clean.extend([gap, if is_secret(run) { MASK } else { run }]);
        rest = after;
    }
    clean
}

/// An agent's, an image's id with its signature, a JSON Web Token, or one of OpenShift's.
fn is_token(run: &str) -> bool {
    let is_hex = |part: &str, length: usize| part.len() == length && part.chars().all(|c| c.is_ascii_hexdigit());
    let mut pairs = run.split('.').zip(run.split('.').skip(1));
    pairs.any(|(uid, signature)| uid.len() >= UID_CHARS && is_hex(signature, SIGNATURE_CHARS))
        || run.split('.').any(|part| is_hex(part, IMAGE_ID_CHARS + SIGNATURE_CHARS))
        || (run.contains("eyJ") && run.len() >= 20)
        || run.contains("sha256~")
}

fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || "+/".contains(c)
}

/// A digest has one case, and a path has many slashes.
fn looks_random(run: &str) -> bool {
    let classes: [fn(&u8) -> bool; 3] = [u8::is_ascii_uppercase, u8::is_ascii_lowercase, u8::is_ascii_digit];
    run.len() >= MIN_BASE64_CHARS
        && classes.into_iter().all(|class| run.as_bytes().iter().any(class))
        && run.matches('/').count() <= run.len() / 12
        && !run.contains("redfish/")
}

fn without_named_values(line: &str) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_".contains(c);
    let (mut clean, mut rest) = (String::new(), line);
    while !rest.is_empty() {
        let (gap, after) = split_where(rest, is_in_name);
        let (name, after) = split_where(after, |c| !is_in_name(c));
        clean.extend([gap, name]);
        rest = after;
        // The host in a URL, or the module that has written a line of a log.
        if gap.ends_with('/') || gap.ends_with("::") {
            continue;
        }
        if let Some(value) = secret_after(name, after) {
            clean.extend([after.strip_suffix(value).unwrap_or_default(), MASK]);
            rest = if mentions(name, &names::HEADERS) { "" } else { after_value(value) };
        }
    }
    clean
}

/// The rest of the line, from where the secret that `name` announces begins.
fn secret_after<'a>(name: &str, after: &'a str) -> Option<&'a str> {
    let assigned = after.trim_start_matches(['\\', '"', '\'']).trim_start().strip_prefix([':', '=']);
    let value = assigned.or_else(|| after.strip_prefix(' '))?.trim_start();
    let (word, _) = split_where(value, char::is_whitespace);
    let is_quoted = value.trim_start_matches('\\').starts_with('"');
    let is_secret = match name {
        // The fields of an object have names of their own.
        _ if word.is_empty() || word.starts_with('{') => false,
        // serde's complaint about a field is not its value.
        _ if ["invalid type:", "unknown field `"].iter().any(|complaint| value.starts_with(complaint)) => false,
        // How serde and the API server quote what they refuse.
        "string" | "value" => is_quoted && assigned.is_some() == (name == "value"),
        "Bearer" | "bearer" | "Basic" => !["token", "auth"].iter().any(|noun| word.to_lowercase().starts_with(noun)),
        _ => (assigned.is_some() || name.starts_with("--")) && names::is_secret(name, word),
    };
    is_secret.then_some(value)
}

/// A value is a word, or is in quotes, which are escaped if the whole text is itself quoted.
fn after_value(value: &str) -> &str {
    let (escapes, rest) = split_where(value, |c| c != '\\');
    let mut inside = rest.chars();
    let Some(quote) = inside.next().filter(|c| "\"'`".contains(*c)) else {
        let (word, rest) = split_where(value, char::is_whitespace);
        // That may have been one more name.
        return if word.ends_with(':') { "" } else { rest };
    };
    let inside = inside.as_str();
    let mut halves = inside.match_indices(quote).filter_map(|(at, _)| inside.get(..at).zip(inside.get(at + 1..)));
    let closed = halves.find(|(before, _)| before.len() - before.trim_end_matches('\\').len() == escapes.len());
    closed.map_or("", |(_, after)| after)
}
