//! The way from the top of an object to one of its values.

use std::fmt;

const MAX_SHOWN_KEY: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Field(Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Key(String),
    Index(usize),
}

impl Field {
    /// From names with dots between them.
    pub fn of(dotted: &str) -> Self {
        Self(dotted.split('.').map(|key| Step::Key(key.to_owned())).collect())
    }

    pub fn annotation(name: &str) -> Self {
        Self::of("metadata.annotations").key(name)
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Step::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Step::Index(index))
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// A field is within itself, too.
    pub fn is_within(&self, outer: &Self) -> bool {
        self.0.starts_with(&outer.0)
    }

    pub fn parent(&self) -> Option<Self> {
        self.0.split_last().map(|(_, steps)| Self(steps.to_vec()))
    }

    fn then(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

impl fmt::Display for Field {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Index(index) => write!(formatter, "[{index}]")?,
                Step::Key(key) => {
                    // In `{password:secret}` the value is part of the key.
                    let name = key.split_inclusive([':', '=']).next().unwrap_or_default();
                    // Escaped, as a key may be wrong only by a character that cannot be seen.
                    let shown: String = name.chars().take(MAX_SHOWN_KEY).flat_map(char::escape_debug).collect();
                    let cut = if name.len() < key.len() { "…" } else { "" };
                    write!(formatter, "{}{shown}{cut}", if position == 0 { "" } else { "." })?;
                }
            }
        }
        Ok(())
    }
}
