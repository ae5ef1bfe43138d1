//! What a recording lacks: logging in and out, and the count of what was asked.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    body::Bytes,
    extract::State,
    http::{Method, request::Parts},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;

use super::{Tree, tree::ROOT};
use crate::lab::{
    lock,
    redfish::{Reply, Request},
};

const USERNAME: &str = "admin";
const PASSWORD: &str = "password";

pub struct Service {
    pub tree: Tree,
    pub delay: Duration,
    pub requests: Vec<String>,
    /// Tokens by the session's path.
    pub sessions: HashMap<String, String>,
    pub logins: usize,
    pub most_at_once: usize,
    /// Each request under way holds a clone, also one whose client hangs up.
    under_way: Arc<()>,
}

pub async fn receive(State(service): State<Arc<Mutex<Service>>>, head: Parts, body: Bytes) -> Response {
    let request = Request::new(head, &body);
    let (_under_way, delay) = {
        let mut service = lock(&service);
        service.requests.push(format!("{} {}", request.method, request.target()));
        service.most_at_once = service.most_at_once.max(Arc::strong_count(&service.under_way));
        (service.under_way.clone(), service.delay)
    };
    if !delay.is_zero() {
        tokio::time::sleep(delay).await;
    }
    lock(&service).answer(&request).into_response()
}

impl Service {
    pub fn new(tree: Tree) -> Self {
        Self {
            tree,
            delay: Duration::ZERO,
            requests: Vec::new(),
            sessions: HashMap::new(),
            logins: 0,
            most_at_once: 0,
            under_way: Arc::default(),
        }
    }

    fn answer(&mut self, request: &Request) -> Reply {
        let path = request.uri.path().trim_end_matches('/');
        if request.method == Method::POST && self.tree.sessions() == Some(path) {
            return self.log_in(request, path);
        }
        if !(request.is_read() && path == ROOT || self.admits(request)) {
            return Reply::unauthorized();
        }
        if request.is_read() {
            return self.tree.get(path, request.uri.query().unwrap_or_default());
        }
        if request.method == Method::DELETE && self.sessions.remove(path).is_some() {
            return Reply::empty(204);
        }
        Reply::error(405, "OperationNotAllowed", "A recording cannot be changed.")
    }

    fn admits(&self, request: &Request) -> bool {
        let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("{USERNAME}:{PASSWORD}")));
        match request.header("x-auth-token") {
            Some(token) => self.sessions.values().any(|open| open == token),
            None => request.header("authorization") == Some(basic.as_str()),
        }
    }

    fn log_in(&mut self, request: &Request, sessions: &str) -> Reply {
        if request.body["UserName"] != USERNAME || request.body["Password"] != PASSWORD {
            return Reply::unauthorized();
        }
        self.logins += 1;
        let (path, token) = (format!("{sessions}/{}", self.logins), format!("{:032x}", fastrand::u128(..)));
        self.sessions.insert(path.clone(), token.clone());
        Reply::json(201, json!({ "@odata.id": path })).header("location", path).header("x-auth-token", token)
    }
}
