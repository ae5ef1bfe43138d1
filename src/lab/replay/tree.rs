//! A recorded tree, and `$expand` as its service root advertises it.

use std::{collections::HashMap, fs, io, path::Path};

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use crate::{
    lab::{Error, Result, redfish::Reply},
    text,
};

pub const ROOT: &str = "/redfish/v1";
/// Links run in circles, so each further level multiplies the answer.
const MAX_LEVELS: u64 = 3;

/// What becomes of a `$expand` that the tree advertises. Any other gets 501.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Expansion {
    #[default]
    Whole,
    /// As on AMI: expanded resources lack these properties.
    Without(&'static [&'static str]),
    Refused(u16),
    Ignored,
}

#[derive(Clone)]
pub struct Tree {
    bodies: HashMap<String, Value>,
    failures: HashMap<String, u16>,
    expansion: Expansion,
}

impl Tree {
    /// From URI to body.
    pub fn new(bodies: Map<String, Value>) -> Self {
        let bodies = bodies.into_iter().map(|(uri, body)| (key(&uri), body)).collect();
        Self { bodies, failures: HashMap::new(), expansion: Expansion::default() }
    }

    pub fn load(file: &Path) -> Result<Self> {
        let invalid = |why: String| {
            let why = format!("{why}; a recording is one JSON object from URI to body");
            Error::file(file)(io::Error::new(io::ErrorKind::InvalidData, why))
        };
        let bytes = fs::read(file).map_err(Error::file(file))?;
        let json = text::decode(&bytes).ok_or_else(|| invalid("it is not text".into()))?;
        let tree = Self::new(serde_json::from_str(&json).map_err(|error| invalid(error.to_string()))?);
        if tree.bodies.contains_key(ROOT) { Ok(tree) } else { Err(invalid(format!("it has no {ROOT}"))) }
    }

    pub fn expanding(self, expansion: Expansion) -> Self {
        Self { expansion, ..self }
    }

    /// Answers `uri` with this status. In an expanded resource it stays a link.
    pub fn failing(mut self, uri: &str, status: u16) -> Self {
        self.bodies.remove(&key(uri));
        self.failures.insert(key(uri), status);
        self
    }

    pub(super) fn sessions(&self) -> Option<&str> {
        Some(self.bodies.get(ROOT)?["Links"]["Sessions"]["@odata.id"].as_str()?.trim_end_matches('/'))
    }

    pub(super) fn get(&self, path: &str, query: &str) -> Reply {
        let query = percent_decode_str(query).decode_utf8_lossy();
        let (expand, rest): (Vec<&str>, Vec<&str>) = query.split('&').partition(|part| part.starts_with("$expand="));
        let uri = key(&format!("{path}?{}", rest.join("&")));
        if let Some(status) = self.failures.get(&uri) {
            return Reply::error(*status, "GeneralError", "The request could not be completed.");
        }
        let Some(mut body) = self.bodies.get(&uri).cloned() else {
            return Reply::error(404, "ResourceMissingAtURI", format!("There is no resource at {uri}."));
        };
        let refusal = |status| Reply::error(status, "QueryNotSupported", "This $expand is not supported.");
        match (expand.first().map(|asked| self.advertised(asked.trim_start_matches("$expand="))), self.expansion) {
            (None, _) | (_, Expansion::Ignored) => {}
            (Some(None), _) => return refusal(501),
            (_, Expansion::Refused(status)) => return refusal(status),
            (Some(Some((_, levels))), _) if levels > MAX_LEVELS => return refusal(507),
            (Some(Some((kind, levels))), _) => self.expand(&mut body, kind, levels, false),
        }
        Reply::json(200, body)
    }

    /// The kind of expansion and its depth.
    fn advertised(&self, asked: &str) -> Option<(char, u64)> {
        let offer = &self.bodies.get(ROOT)?["ProtocolFeaturesSupported"]["ExpandQuery"];
        let kinds = [('.', "NoLinks"), ('~', "Links"), ('*', "ExpandAll")];
        let (kind, _) = kinds.into_iter().find(|(kind, name)| asked.starts_with(*kind) && offer[name] == true)?;
        let levels = match asked.strip_prefix(kind)? {
            "" => 1,
            _ if offer["Levels"] != true => return None,
            option => option.strip_prefix("($levels=")?.strip_suffix(')')?.parse().ok()?,
        };
        (1..=offer["MaxLevels"].as_u64().unwrap_or(1)).contains(&levels).then_some((kind, levels))
    }

    fn expand(&self, value: &mut Value, kind: char, levels: u64, under_links: bool) {
        let link = value.as_object().filter(|fields| fields.len() == 1).and_then(|_| value["@odata.id"].as_str());
        if let Some(uri) = link.map(key) {
            let wanted = levels > 0 && (kind == '*' || (kind == '~') == under_links);
            if let Some(body) = self.bodies.get(&uri).filter(|_| wanted) {
                *value = body.clone();
                if let (Expansion::Without(names), Value::Object(fields)) = (self.expansion, &mut *value) {
                    fields.retain(|name, _| !names.contains(&name.as_str()));
                }
                self.expand(value, kind, levels - 1, false);
            }
            return;
        }
        match value {
            Value::Array(items) => items.iter_mut().for_each(|item| self.expand(item, kind, levels, under_links)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.expand(field, kind, levels, under_links || name == "Links");
                }
            }
            _ => {}
        }
    }
}

/// Decoded, with no final slash and no empty query.
fn key(uri: &str) -> String {
    let uri = percent_decode_str(uri).decode_utf8_lossy();
    let (path, query) = uri.split_once('?').unwrap_or((&uri, ""));
    let path = path.trim_end_matches('/');
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
