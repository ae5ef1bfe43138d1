//! Replies in Redfish's shapes: documents, errors and collections.

use axum::{
    Json,
    http::{HeaderValue, StatusCode},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::Request;
use crate::lab::service::Service;

/// Both sides are sent alike. Refusals are `Err` so that checks can use `?`.
pub type Outcome = Result<Reply, Reply>;

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: Vec<(&'static str, String)>,
    body: Option<Value>,
    compressed: bool,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: Vec::new(), body: None, compressed: false }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self { body: Some(body), ..Self::empty(status) }
    }

    /// `key` names a message of the Base registry. As on most BMCs, only the extended information is specific.
    pub fn error(status: u16, key: &str, message: impl Into<String>) -> Self {
        Self::error_of("Base.1.12", status, key, message)
    }

    pub fn error_of(registry: &str, status: u16, key: &str, message: impl Into<String>) -> Self {
        let error = json!({
            "code": "Base.1.12.GeneralError",
            "message": "The request failed. The extended information has details.",
            "@Message.ExtendedInfo": [{
                "@odata.type": "#Message.v1_1_1.Message",
                "MessageId": format!("{registry}.{key}"),
                "Message": message.into(),
                "Severity": "Critical",
            }],
        });
        Self::json(status, json!({"error": error}))
    }

    /// The same for a wrong password, a locked account and a stale token: a BMC does not say which.
    pub fn unauthorized() -> Self {
        Self::error(401, "NoValidSession", "The credentials were not accepted.")
            .header("www-authenticate", "Basic realm=\"Redfish\"")
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }

    pub fn compressed(self) -> Self {
        Self { compressed: true, ..self }.header("content-encoding", "gzip")
    }

    pub fn messages(&self) -> Option<&Value> {
        self.body.as_ref()?.get("error")?.get("@Message.ExtendedInfo")
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let mut response = match self.body {
            Some(body) if self.compressed => gzip(&body).map_err(|error| error.to_string()).into_response(),
            Some(body) => Json(body).into_response(),
            None => ().into_response(),
        };
        *response.status_mut() = status_code(self.status);
        response.headers_mut().insert("odata-version", HeaderValue::from_static("4.0"));
        for (name, value) in self.headers {
            if let Ok(value) = HeaderValue::try_from(value) {
                response.headers_mut().insert(name, value);
            }
        }
        response
    }
}

fn gzip(body: &Value) -> std::io::Result<Vec<u8>> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    serde_json::to_writer(&mut encoder, body)?;
    encoder.finish()
}

/// A fault may ask for a number that HTTP cannot carry.
pub fn status_code(status: u16) -> StatusCode {
    StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
}

pub fn link(path: impl Into<String>) -> Value {
    json!({"@odata.id": path.into()})
}

/// The page of a collection that the request asks for.
pub fn collection(
    service: &Service,
    request: &Request,
    path: &str,
    kind: &str,
    members: impl IntoIterator<Item = String>,
) -> Outcome {
    request.read(page(service, request, path, kind, members)?)
}

pub fn page(
    service: &Service,
    request: &Request,
    path: &str,
    kind: &str,
    members: impl IntoIterator<Item = String>,
) -> Result<Value, Reply> {
    let members: Vec<_> = members.into_iter().map(link).collect();
    let start = request.skip()?.min(members.len());
    let size = service.behaviour.page_size.unwrap_or(usize::MAX).max(1);
    let end = start.saturating_add(size).min(members.len());
    let mut page = json!({
        "@odata.id": path,
        "@odata.type": format!("#{kind}Collection.{kind}Collection"),
        "Name": format!("{kind} Collection"),
        "Members": members[start..end],
        "Members@odata.count": members.len(),
    });
    if end < members.len() {
        page["Members@odata.nextLink"] = format!("{path}?$skip={end}").into();
    }
    Ok(page)
}
