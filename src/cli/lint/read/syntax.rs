//! Syntax errors by their likely cause, and without the characters that the parser quotes, which may start a password.

use serde_saphyr::granit_parser::{ErrorKind, ScanError};

use crate::cli::lint::report::{Code, Problem};

pub const ODD_SPACE: &str =
    "this line has a no-break or other unusual space, as text from a web page may; type its spaces again";

pub fn is_odd_space(c: char) -> bool {
    c.is_whitespace() && !c.is_ascii()
}

pub fn problem(line: usize, cause: &str) -> Problem {
    Problem { line, code: Code::Syntax, message: format!("not valid YAML or JSON: {cause}") }
}

/// The line of `text` that is to blame, and why. The parser may stop a line before or after it.
pub fn explain(error: &ScanError, text: &str) -> (usize, String) {
    let line = error.marker().line();
    let lines_from = |first: usize| text.lines().zip(1_usize..).skip(first.saturating_sub(1));
    if let Some((_, line)) = lines_from(line.saturating_sub(1)).take(2).find(|(text, _)| relies_on_odd_space(text)) {
        return (line, ODD_SPACE.to_owned());
    }
    let cause = match error.kind() {
        ErrorKind::TabNotAllowed
        | ErrorKind::TabInIndentation
        | ErrorKind::TabInBlockIndentation
        | ErrorKind::TabInPlainScalar => {
            let indented = lines_from(line).find(|(text, _)| text.trim_start_matches(' ').starts_with('\t'));
            return (indented.map_or(line, |(_, line)| line), "this line has a tab; indent with spaces".to_owned());
        }
        ErrorKind::MappingValueNotAllowed => {
            "this line is indented too far, the key above lacks a colon and a space, or a value with a colon needs quotes"
        }
        ErrorKind::SimpleKeyExpected => "a key needs a colon and a space after it",
        ErrorKind::ExpectedBlockMappingKey | ErrorKind::ExpectedBlockSequenceEntry => {
            "this line is not indented like those above it, or has a value that needs quotes"
        }
        ErrorKind::UnexpectedCharacter { .. } => {
            "a character is not allowed here; if it is part of a value, put that in quotes"
        }
        ErrorKind::MismatchedFlowCollectionEnd { .. } | ErrorKind::UnclosedFlowCollection { .. } => {
            "a bracket is not closed"
        }
        other => return (line, other.to_string()),
    };
    (line, cause.to_owned())
}

/// To indent, or after a key or a list's dash.
fn relies_on_odd_space(line: &str) -> bool {
    line.split_once(is_odd_space).is_some_and(|(before, _)| before.trim().is_empty() || before.ends_with([':', '-']))
}
