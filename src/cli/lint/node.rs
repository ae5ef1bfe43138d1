//! A document as kubectl would understand it, with the line of each value.

use serde_json::Value;

use super::field::{Field, Step};

#[derive(Clone)]
pub struct Node {
    /// For a value in a mapping, that of its key.
    pub line: usize,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Scalar(Value),
    Sequence(Vec<Node>),
    Mapping {
        /// Sorted by key, and each key once. A map would take several times the memory.
        fields: Vec<(String, Node)>,
        repeats: Vec<Repeat>,
    },
}

/// A key that is written again in one mapping.
#[derive(Clone)]
pub struct Repeat {
    pub key: String,
    pub line: usize,
    pub earlier_line: usize,
}

impl Node {
    pub fn is_null(&self) -> bool {
        matches!(self.content, Content::Scalar(Value::Null))
    }

    pub fn text(&self) -> Option<&str> {
        if let Content::Scalar(Value::String(text)) = &self.content { Some(text) } else { None }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Content::Sequence(items) = &self.content { Some(items) } else { None }
    }

    /// Without those that are null, which mostly count as absent.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Self)> {
        self.entries().iter().map(|(key, value)| (key.as_str(), value)).filter(|(_, value)| !value.is_null())
    }

    pub fn repeats(&self) -> &[Repeat] {
        if let Content::Mapping { repeats, .. } = &self.content { repeats } else { &[] }
    }

    /// `None` for a null, too.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).filter(|value| !value.is_null())
    }

    pub fn text_of(&self, key: &str) -> Option<&str> {
        self.get(key)?.text()
    }

    pub fn at(&self, field: &Field) -> Option<&Self> {
        field.steps().iter().try_fold(self, |node, step| node.child(step)).filter(|value| !value.is_null())
    }

    /// For a field that is not there, that of the nearest one around it.
    pub fn line_of(&self, field: &Field) -> usize {
        let mut node = self;
        for step in field.steps() {
            let Some(child) = node.child(step) else { break };
            node = child;
        }
        node.line
    }

    /// Gives a mapping this field, unless it has one.
    pub fn imply(&mut self, key: &str, text: &str) {
        if let Content::Mapping { fields, .. } = &mut self.content
            && let Err(position) = position(fields, key)
        {
            fields.insert(position, (key.to_owned(), Self { line: self.line, content: Content::Scalar(text.into()) }));
        }
    }

    fn child(&self, step: &Step) -> Option<&Self> {
        match step {
            Step::Key(key) => self.entry(key),
            Step::Index(index) => self.items()?.get(*index),
        }
    }

    fn entry(&self, key: &str) -> Option<&Self> {
        let entries = self.entries();
        entries.get(position(entries, key).ok()?).map(|(_, value)| value)
    }

    /// With those that are null.
    pub fn entries(&self) -> &[(String, Self)] {
        if let Content::Mapping { fields, .. } = &self.content { fields } else { &[] }
    }
}

fn position(fields: &[(String, Node)], key: &str) -> Result<usize, usize> {
    fields.binary_search_by(|(other, _)| other.as_str().cmp(key))
}
