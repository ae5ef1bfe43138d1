//! A file's documents, however it was saved. Each is parsed by itself, as kubectl does, so one mistake hides no other.

use serde::de::IgnoredAny;

use super::yaml;
use crate::{
    cli::lint::{
        node::Node,
        report::{Code, Problem},
    },
    text,
};

pub fn documents(bytes: &[u8], mut take: impl FnMut(Result<Node, Problem>)) {
    let text = as_text(bytes);
    if text.contains('\0') {
        let message = "this is no text file; save it as YAML or JSON, in UTF-8".to_owned();
        return take(Err(Problem { line: 1, code: Code::Syntax, message }));
    }
    let (mut start, mut start_line, mut offset) = (0, 1, 0);
    for (line, number) in text.split_inclusive('\n').zip(1..) {
        if let Some(rest) = after_separator(line) {
            section(text.get(start..offset).unwrap_or_default(), start_line, &mut take);
            (start, start_line) = (offset + line.len() - rest.len(), number);
        }
        offset += line.len();
    }
    section(text.get(start..).unwrap_or_default(), start_line, &mut take);
}

/// kubectl, too, replaces what is not UTF-8. `cat` leaves the byte order marks of later files in the middle.
fn as_text(bytes: &[u8]) -> String {
    let text = text::decode(bytes).unwrap_or_else(|| String::from_utf8_lossy(bytes).into_owned());
    text.replace('\u{feff}', "").replace("\r\n", "\n").replace('\r', "\n")
}

fn after_separator(line: &str) -> Option<&str> {
    line.strip_prefix("---").filter(|rest| rest.is_empty() || rest.starts_with([' ', '\t', '\n', '#']))
}

/// What lies between two separators: any number of JSON values, or YAML.
fn section(mut text: &str, mut line: usize, take: &mut impl FnMut(Result<Node, Problem>)) {
    let mut parse = |text: &str, line: usize| {
        if let Some(document) = yaml::parse(text, line).transpose() {
            take(document);
        }
    };
    while let Some((json, rest)) = split_off_json(text) {
        // JSON is YAML but for tabs, which it never has in a string.
        parse(&json.replace('\t', " "), line);
        line += json.matches('\n').count();
        text = rest;
    }
    if !text.trim().is_empty() {
        parse(text, line);
    }
}

fn split_off_json(text: &str) -> Option<(&str, &str)> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    text.split_at_checked(values.byte_offset())
}
