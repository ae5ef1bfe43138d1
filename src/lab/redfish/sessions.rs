//! Logging in and out, and the check of credentials on every other request.

use axum::http::Method;
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{Outcome, Reply, Request, collection, link};
use crate::lab::{lock, service::Service};

pub const SERVICE: &str = "/redfish/v1/SessionService";
pub const SESSIONS: &str = "/redfish/v1/SessionService/Sessions";

/// Returns the user's name.
pub fn authorize(service: &Service, request: &Request) -> Result<String, Reply> {
    let user = authenticate(service, request)?;
    if lock(&service.account).must_change_password {
        return Err(Reply::error(403, "PasswordChangeRequired", "The account's password must be changed first."));
    }
    Ok(user)
}

fn authenticate(service: &Service, request: &Request) -> Result<String, Reply> {
    let mut account = lock(&service.account);
    let user = match request.header("x-auth-token") {
        Some(token) => account.sessions.values().find(|open| open.token == token).map(|open| open.user.clone()),
        None => basic(request).filter(|(user, password)| account.attempt(user, password)).map(|(user, _)| user),
    };
    user.ok_or_else(Reply::unauthorized)
}

fn basic(request: &Request) -> Option<(String, String)> {
    let encoded = request.header("authorization")?.strip_prefix("Basic ")?;
    let decoded = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    decoded.split_once(':').map(|(username, password)| (username.into(), password.into()))
}

pub fn route(service: &Service, request: &Request, rest: &[&str]) -> Outcome {
    if !service.behaviour.sessions {
        return Err(request.not_found());
    }
    if request.method == Method::POST && rest == ["Sessions"] {
        return log_in(service, request);
    }
    // Not `authorize`: a user who must change their password may still log out.
    authenticate(service, request)?;
    let sessions = &mut lock(&service.account).sessions;
    match rest {
        [] => request.read(json!({
            "@odata.id": SERVICE,
            "@odata.type": "#SessionService.v1_1_8.SessionService",
            "Id": "SessionService",
            "Name": "Session Service",
            "ServiceEnabled": true,
            "Sessions": link(SESSIONS),
        })),
        ["Sessions"] => collection(service, request, SESSIONS, "Session", sessions.keys().copied().map(path)),
        ["Sessions", id] => {
            let id = id.parse().ok().filter(|id| sessions.contains_key(id)).ok_or_else(|| request.not_found())?;
            if request.method != Method::DELETE {
                return request.read(document(id));
            }
            sessions.remove(&id);
            Ok(Reply::empty(204))
        }
        _ => Err(request.not_found()),
    }
}

fn log_in(service: &Service, request: &Request) -> Outcome {
    let body = request.object(Method::POST)?;
    let field = |name: &str| {
        let missing = || Reply::error(400, "PropertyMissing", format!("The property {name} is required."));
        body.get(name).and_then(Value::as_str).ok_or_else(missing)
    };
    let mut account = lock(&service.account);
    if !account.attempt(field("UserName")?, field("Password")?) {
        return Err(Reply::unauthorized());
    }
    if service.behaviour.session_limit.is_some_and(|limit| account.sessions.len() >= limit) {
        return Err(Reply::error(503, "SessionLimitExceeded", "All sessions are in use."));
    }
    let (id, token) = account.open_session(field("UserName")?);
    Ok(Reply::json(201, document(id)).header("location", path(id)).header("x-auth-token", token))
}

fn path(id: usize) -> String {
    format!("{SESSIONS}/{id}")
}

fn document(id: usize) -> Value {
    json!({"@odata.id": path(id), "@odata.type": "#Session.v1_3_0.Session", "Id": id.to_string(), "Name": "Session"})
}
