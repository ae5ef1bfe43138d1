//! Keys that are written twice in one mapping. kubectl keeps the last and says nothing.

use std::fmt::Display;

use super::notes::Notes;
use crate::cli::lint::{
    field::Field,
    node::{Node, Repeat},
    report::{Code, Problem},
};

pub fn check(manifest: &Node, notes: &mut Notes) {
    match joined_objects(manifest) {
        Some(problem) => notes.add_problem(problem),
        None => collect(manifest, &Field::default(), notes),
    }
}

/// Of any kind, since the object that is lost may be a host.
pub fn joined_objects(manifest: &Node) -> Option<Problem> {
    let repeat = manifest.repeats().iter().find(|repeat| repeat.key == "kind")?;
    let message = format!(
        "kind is also on line {}, so the object above would be lost; put a line of --- between the two",
        repeat.earlier_line
    );
    Some(Problem { line: repeat.line, code: Code::RepeatedKey, message })
}

pub fn repeated(what: impl Display, repeat: &Repeat) -> Problem {
    let message = format!("{what} is also on line {}, and only the last counts; remove one", repeat.earlier_line);
    Problem { line: repeat.line, code: Code::RepeatedKey, message }
}

fn collect(node: &Node, field: &Field, notes: &mut Notes) {
    for repeat in node.repeats() {
        notes.add_problem(repeated(field.key(&repeat.key), repeat));
    }
    for (key, value) in node.fields().filter(|(_, value)| value.text().is_none()) {
        collect(value, &field.key(key), notes);
    }
    for (index, item) in node.items().unwrap_or_default().iter().enumerate() {
        collect(item, &field.index(index), notes);
    }
}
