//! The problems of one object, and the fields that they concern, so that one mistake is told once.

use std::{collections::BTreeSet, iter};

use crate::cli::lint::{
    field::Field,
    node::Node,
    report::{Code, Problem},
};

pub struct Notes<'a> {
    manifest: &'a Node,
    problems: Vec<Problem>,
    blamed: BTreeSet<Field>,
}

impl<'a> Notes<'a> {
    pub fn on(manifest: &'a Node) -> Self {
        Self { manifest, problems: Vec::new(), blamed: BTreeSet::new() }
    }

    pub fn add(&mut self, field: &Field, code: Code, message: String) {
        self.problems.push(Problem { line: self.manifest.line_of(field), code, message });
        self.blame(field);
    }

    /// For one that leaves the field's value as good as any.
    pub fn add_problem(&mut self, problem: Problem) {
        self.problems.push(problem);
    }

    pub fn blame(&mut self, field: &Field) {
        self.blamed.insert(field.clone());
    }

    /// Whether something was said of this field, of one within it, or of one around it.
    pub fn blames(&self, field: &Field) -> bool {
        self.blamed.range(field.clone()..).next().is_some_and(|next| next.is_within(field))
            || iter::successors(field.parent(), Field::parent).any(|outer| self.blamed.contains(&outer))
    }

    pub fn into_problems(self) -> Vec<Problem> {
        self.problems
    }
}
