//! A received request, and the checks that every resource makes of it.

use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::{HeaderMap, Method, Uri, request::Parts};
use serde_json::{Map, Value};

use super::{Outcome, ROOT, Reply};
use crate::lab::{Behaviour, behaviour::Oddity};

pub struct Request {
    pub method: Method,
    pub uri: Uri,
    headers: HeaderMap,
    /// Null if there was none, or it was not JSON.
    pub body: Value,
}

impl Request {
    pub fn new(head: Parts, body: &[u8]) -> Self {
        let body = serde_json::from_slice(body).unwrap_or_default();
        Self { method: head.method, uri: head.uri, headers: head.headers, body }
    }

    /// The path and query.
    pub fn target(&self) -> String {
        self.uri.path_and_query().map(ToString::to_string).unwrap_or_default()
    }

    /// The path below the service root, with any final slash ignored.
    pub fn segments(&self) -> Vec<&str> {
        self.uri.path().strip_prefix(ROOT).map(|path| path.split_terminator('/').collect()).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_read(&self) -> bool {
        matches!(self.method, Method::GET | Method::HEAD)
    }

    pub fn is_write(&self) -> bool {
        let logs_in_or_out = matches!(
            (self.method.as_str(), &self.segments()[..]),
            ("POST", ["SessionService", "Sessions"]) | ("DELETE", ["SessionService", "Sessions", _])
        );
        !self.is_read() && !logs_in_or_out
    }

    pub fn skip(&self) -> Result<usize, Reply> {
        let query = self.uri.query().unwrap_or_default();
        let Some((_, skip)) = url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "$skip") else {
            return Ok(0);
        };
        skip.parse().map_err(|_| Reply::error(400, "QueryParameterValueTypeError", "$skip must be a number."))
    }

    /// The body, provided that it is a JSON object and was sent with `method`.
    pub fn object(&self, method: Method) -> Result<Map<String, Value>, Reply> {
        if self.method != method {
            return Err(self.not_allowed());
        }
        if !self.header("content-type").is_some_and(|value| value.starts_with("application/json")) {
            return Err(Reply::error(415, "HeaderInvalid", "The Content-Type must be application/json."));
        }
        self.body.as_object().cloned().ok_or_else(|| Reply::error(400, "MalformedJSON", "The body is no JSON object."))
    }

    /// Answers a request for a read-only resource.
    pub fn read(&self, document: Value) -> Outcome {
        if self.is_read() { Ok(Reply::json(200, document)) } else { Err(self.not_allowed()) }
    }

    /// Like `read`, with an ETag if the BMC issues them.
    pub fn read_tagged(&self, behaviour: &Behaviour, mut document: Value) -> Outcome {
        if !behaviour.require_if_match {
            return self.read(document);
        }
        if behaviour.has(Oddity::AnyEtagNeeded) {
            return self.read(document);
        }
        if behaviour.has(Oddity::NumericEtag) {
            document["@odata.etag"] = digest(&document).into();
            return self.read(document);
        }
        let tag = etag(&document);
        document["@odata.etag"] = tag.clone().into();
        Ok(self.read(document)?.header("etag", tag))
    }

    /// The changes that a PATCH asks for, provided that its precondition holds for the `current` document.
    pub fn patch(&self, behaviour: &Behaviour, current: &Value) -> Result<Map<String, Value>, Reply> {
        let changes = self.object(Method::PATCH)?;
        let is_current = |tag: &str| match behaviour {
            odd if odd.has(Oddity::EtagRefused) => false,
            odd if odd.has(Oddity::NumericEtag) => tag == digest(current).to_string(),
            odd if odd.has(Oddity::StrongEtagOnly) => format!("W/{tag}") == etag(current),
            _ => tag == "*" || tag == etag(current),
        };
        match self.header("if-match") {
            _ if !behaviour.require_if_match => Ok(changes),
            Some(tag) if is_current(tag) => Ok(changes),
            None if behaviour.has(Oddity::EtagRefused) => Ok(changes),
            Some(_) => Err(Reply::error(412, "PreconditionFailed", "The ETag is not the resource's current one.")),
            None if behaviour.has(Oddity::AnyEtagNeeded) => {
                Err(Reply::error_of("Ami.1.0", 400, "PreconditionHeaderMissing", "The request needs a header."))
            }
            None => Err(Reply::error(428, "PreconditionRequired", "The request needs an If-Match header.")),
        }
    }

    pub fn not_found(&self) -> Reply {
        Reply::error(404, "ResourceMissingAtURI", format!("There is no resource at {}.", self.uri.path()))
    }

    fn not_allowed(&self) -> Reply {
        Reply::error(405, "OperationNotAllowed", format!("{} does not allow {}.", self.uri.path(), self.method))
    }
}

fn etag(document: &Value) -> String {
    format!("W/\"{:016x}\"", digest(document))
}

fn digest(document: &Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    document.to_string().hash(&mut hasher);
    hasher.finish()
}
