//! Whether a Secret would do as a BMC's login. Nothing that it holds is repeated, not even a key.

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{metadata, repeats};
use crate::{
    cli::lint::{
        field::Field,
        node::Node,
        report::{Code, Place, Problem},
    },
    controller::read_credential,
    identity::ObjectName,
};

pub struct Secret {
    pub name: ObjectName,
    /// That of its name.
    pub line: usize,
    pub problems: Vec<Problem>,
    /// The user name and the password, as far as they can be read.
    login: Vec<String>,
}

impl Secret {
    /// `None` for another kind, and for a Secret that SOPS has encrypted.
    pub fn of(manifest: &Node, namespace: &str) -> Option<Self> {
        if manifest.text_of("kind") != Some("Secret") || manifest.get("sops").is_some() {
            return None;
        }
        let name = manifest.get("metadata")?.text_of("name")?;
        let line = manifest.line_of(&Field::of("metadata.name"));
        let (mut login, mut problems) = (Vec::new(), Vec::new());
        for key in ["username", "password"] {
            let [plain, encoded] = ["stringData", "data"].map(|map| manifest.at(&Field::of(map).key(key)));
            match credential(key, plain, encoded) {
                Ok(text) => login.push(text),
                Err(fault) => problems.push(problem(plain.or(encoded).map_or(line, |value| value.line), name, &fault)),
            }
        }
        for repeat in ["data", "stringData"].into_iter().filter_map(|map| manifest.get(map)).flat_map(Node::repeats) {
            problems.push(repeats::repeated(format!("a key of the Secret {name}"), repeat));
        }
        Some(Self { name: ObjectName::new(metadata::namespace_of(manifest, namespace), name), line, problems, login })
    }

    /// Each host's file may repeat a Secret that they share. A copy that was edited but not renamed is the mistake.
    pub fn replacing(&self, earlier: &Self, place: &Place) -> Option<Problem> {
        let differs = self.problems.is_empty() && earlier.problems.is_empty() && self.login != earlier.login;
        let fault = format!("is also at {place} with another login, and only the last counts; rename one of them");
        differs.then(|| problem(self.line, &self.name.name, &fault))
    }
}

fn problem(line: usize, name: &str, fault: &str) -> Problem {
    Problem { line, code: Code::InvalidSecret, message: format!("the Secret {name} {fault}") }
}

fn credential(key: &str, plain: Option<&Node>, encoded: Option<&Node>) -> Result<String, String> {
    let Some(value) = plain.or(encoded) else { return read_credential(key, None) };
    let text = value.text().ok_or_else(|| format!("has a {key} that is not read as text; put it in quotes"))?;
    let bytes = match plain {
        Some(_) => Ok(text.as_bytes().to_vec()),
        None => BASE64_STANDARD.decode(text.replace(['\r', '\n'], "")),
    };
    match bytes.ok().and_then(|bytes| String::from_utf8(bytes).ok()) {
        None => Err(format!("has a {key} under data that is not text in base64; encode it, or move it to stringData")),
        Some(text) => read_credential(key, Some(text.as_bytes())),
    }
}
