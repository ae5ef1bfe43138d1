//! From the YAML parser's events to nodes, with aliases and merge keys resolved as kubectl resolves them.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, StrInput, Tag};

use super::{MAX_FILE_BYTES, scalar, syntax};
use crate::cli::lint::{
    node::{Content, Node, Repeat},
    report::{Code, Problem},
};

const MAX_DEPTH: usize = 64;
const MAX_VALUES: usize = 10_000_000;
/// How many times its own size a document may grow by aliases.
const MAX_GROWTH: usize = 100;
/// What a copied value counts for, apart from its text.
const VALUE_BYTES: usize = 8;

/// `text` starts in the file's line `first_line`.
pub fn parse(text: &str, first_line: usize) -> Result<Option<Node>, Problem> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let mut builder = Builder {
        events: Parser::new_from_str_with_options(text, options),
        text,
        lines_before: first_line.saturating_sub(1),
        anchors: HashMap::new(),
        budget: Budget { values: MAX_VALUES, copied_bytes: text.len().saturating_mul(MAX_GROWTH).min(MAX_FILE_BYTES) },
    };
    let mut document = None;
    while let Some((event, _)) = builder.event()? {
        if matches!(event, Event::DocumentStart(..))
            && let Some(node) = builder.node(0)?.filter(|node| !node.is_null())
        {
            if document.is_some() {
                let message = "kubectl would drop this second object; put a line of --- above it".to_owned();
                return Err(Problem { line: node.line, code: Code::Syntax, message });
            }
            document = Some(node);
        }
    }
    Ok(document)
}

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    lines_before: usize,
    anchors: HashMap<usize, Node>,
    budget: Budget,
}

impl<'a> Builder<'a> {
    /// With its line.
    fn event(&mut self) -> Result<Option<(Event<'a>, usize)>, Problem> {
        match self.events.next() {
            None => Ok(None),
            Some(Ok((event, span))) => Ok(Some((event, self.lines_before + span.start.line()))),
            Some(Err(error)) => Err(self.refusal(&error)),
        }
    }

    fn refusal(&self, error: &ScanError) -> Problem {
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return Limit::Depth.at(self.lines_before + error.marker().line());
        }
        let (line, cause) = syntax::explain(error, self.text);
        syntax::problem(self.lines_before + line, &cause)
    }

    /// `None` at the end of the collection around it.
    fn node(&mut self, depth: usize) -> Result<Option<Node>, Problem> {
        let Some((event, line)) = self.event()? else { return Ok(None) };
        let exceeded = |limit: Limit| limit.at(line);
        self.budget.spend(depth).map_err(exceeded)?;
        let (content, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => (Content::Scalar(value(&text, style, tag.as_deref())), anchor),
            Event::SequenceStart(_, anchor, _) => (self.sequence(depth + 1)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.mapping(depth + 1)?, anchor),
            Event::Alias(anchor) => {
                let original =
                    self.anchors.get(&anchor).ok_or_else(|| syntax::problem(line, "an alias is inside its anchor"))?;
                self.budget.spend_on_copy(original, depth).map_err(exceeded)?;
                return Ok(Some(original.clone()));
            }
            _ => return Ok(None),
        };
        let node = Node { line, content };
        if anchor != 0 {
            self.budget.spend_on_copy(&node, depth).map_err(exceeded)?;
            self.anchors.insert(anchor, node.clone());
        }
        Ok(Some(node))
    }

    fn sequence(&mut self, depth: usize) -> Result<Content, Problem> {
        let mut items = Vec::new();
        while let Some(item) = self.node(depth)? {
            items.push(item);
        }
        Ok(Content::Sequence(items))
    }

    fn mapping(&mut self, depth: usize) -> Result<Content, Problem> {
        let (mut fields, mut repeats) = (BTreeMap::<String, Node>::new(), Vec::new());
        let mut written = HashMap::new();
        while let Some(Node { line, content }) = self.node(depth)? {
            let key = match content {
                Content::Scalar(Value::String(key)) => key,
                Content::Scalar(other) => other.to_string(),
                _ => {
                    return Err(syntax::problem(
                        line,
                        "a key is a list or a mapping; if this is a template, render it first",
                    ));
                }
            };
            if key.starts_with(syntax::is_odd_space) {
                return Err(syntax::problem(line, syntax::ODD_SPACE));
            }
            let Some(value) = self.node(depth)? else { break };
            if key != "<<" {
                let earlier = written.insert(key.clone(), line);
                repeats.extend(earlier.map(|earlier_line| Repeat { key: key.clone(), line, earlier_line }));
                fields.insert(key, Node { line, ..value });
                continue;
            }
            let merged = if let Content::Sequence(items) = value.content { items } else { vec![value] };
            // The first of them wins. Against YAML's rule, kubectl also lets them win over the keys above.
            for source in merged.into_iter().rev() {
                let Content::Mapping { fields: theirs, repeats: their_repeats } = source.content else {
                    return Err(syntax::problem(line, "<< takes a mapping, or a list of them"));
                };
                fields.extend(theirs);
                repeats.extend(their_repeats);
            }
        }
        Ok(Content::Mapping { fields: fields.into_iter().collect(), repeats })
    }
}

fn value(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    let is_text = match tag {
        Some(tag) => tag.core_suffix().is_none_or(|name| name == "str"),
        None => style != ScalarStyle::Plain,
    };
    if is_text { text.into() } else { scalar::unquoted(text) }
}

/// What a document has left.
struct Budget {
    values: usize,
    copied_bytes: usize,
}

#[derive(Clone, Copy)]
enum Limit {
    Depth,
    Values,
    Growth,
}

impl Budget {
    fn spend(&mut self, depth: usize) -> Result<(), Limit> {
        self.values = self.values.checked_sub(1).ok_or(Limit::Values)?;
        if depth > MAX_DEPTH { Err(Limit::Depth) } else { Ok(()) }
    }

    fn spend_on_copy(&mut self, node: &Node, depth: usize) -> Result<(), Limit> {
        self.spend(depth)?;
        self.spend_on_text(node.text().unwrap_or_default())?;
        node.repeats().iter().try_for_each(|repeat| self.spend_on_text(&repeat.key))?;
        match &node.content {
            Content::Scalar(_) => Ok(()),
            Content::Sequence(items) => items.iter().try_for_each(|item| self.spend_on_copy(item, depth + 1)),
            Content::Mapping { fields, .. } => fields.iter().try_for_each(|(key, value)| {
                self.spend_on_text(key)?;
                self.spend_on_copy(value, depth + 1)
            }),
        }
    }

    fn spend_on_text(&mut self, text: &str) -> Result<(), Limit> {
        self.copied_bytes = self.copied_bytes.checked_sub(VALUE_BYTES + text.len()).ok_or(Limit::Growth)?;
        Ok(())
    }
}

impl Limit {
    fn at(self, line: usize) -> Problem {
        let cause = match self {
            Self::Depth => format!("it is nested more than {MAX_DEPTH} deep"),
            Self::Values => format!("it has more than {MAX_VALUES} values"),
            Self::Growth => {
                format!("its aliases make it over {MAX_GROWTH} times as large, or larger than a file may be")
            }
        };
        Problem { line, code: Code::Limit, message: format!("this document is not checked, because {cause}") }
    }
}
