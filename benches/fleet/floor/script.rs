//! What the controller did until the clock stopped, as steps that another client can repeat.

use std::collections::BTreeSet;

use axum::http::Method;
use jiff::Timestamp;
use serde_json::Value;

use crate::{audit::Call, hosts::Owner, lab, report::Span, site::Site};

pub struct Script {
    /// By number, from 1.
    hosts: Vec<Vec<Step>>,
    /// The writes to objects that belong to no one host.
    pub shared: Vec<Step>,
}

pub struct Step {
    began: Timestamp,
    ended: Timestamp,
    pub action: Action,
}

pub enum Action {
    Write(Write),
    Ask(lab::Request),
}

pub struct Write {
    pub method: Method,
    pub uri: String,
    pub content_type: &'static str,
    pub body: Value,
    /// The path of the object's kind in its namespace.
    pub collection: String,
    /// Its resource and name, unless the API server chooses that.
    pub object: Option<String>,
}

impl Script {
    pub fn of(site: &mut Site, span: Span) -> Self {
        let mut script = Self { hosts: (0..site.size).map(|_| Vec::new()).collect(), shared: Vec::new() };
        // A write that was refused was not needed.
        for call in site.audit.with_bodies().calls(span).filter(|call| call.is_write() && call.succeeded()) {
            let steps = match call.owner {
                Some(Owner::Host(n)) => &mut script.hosts[n as usize - 1],
                _ => &mut script.shared,
            };
            steps.push(Step { began: call.received, ended: call.answered, action: Action::Write(Write::of(call)) });
        }
        site.lab.requests(span, |requests| {
            for request in requests {
                assert!(request.method == "GET" || request.is_login(), "the lab does not log what is written to a BMC");
                let (began, ended) = (request.received, request.answer.map_or(Timestamp::MAX, |(at, _)| at));
                script.hosts[request.host as usize - 1].push(Step { began, ended, action: Action::Ask(request) });
            }
        });
        for steps in script.hosts.iter_mut().chain([&mut script.shared]) {
            steps.sort_by_key(|step| step.began);
        }
        script
    }

    pub fn size(&self) -> u32 {
        self.hosts.len().try_into().unwrap()
    }

    pub fn of_host(&self, n: u32) -> &[Step] {
        &self.hosts[n as usize - 1]
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.hosts.iter().flatten().chain(&self.shared)
    }

    pub fn collections(&self) -> BTreeSet<&str> {
        self.steps().filter_map(|step| Some(step.write()?.collection.as_str())).collect()
    }
}

impl Step {
    pub fn write(&self) -> Option<&Write> {
        match &self.action {
            Action::Write(write) => Some(write),
            Action::Ask(_) => None,
        }
    }

    /// What overlapped for the controller may overlap again. The API server notes the end of a write after its client
    /// has the answer, so the times alone would let two writes to one object overlap.
    pub fn waits_for(&self, earlier: &Self) -> bool {
        let objects = [self, earlier].map(|step| step.write().and_then(|write| write.object.as_ref()));
        earlier.ended <= self.began || (objects[0].is_some() && objects[0] == objects[1])
    }
}

impl Write {
    fn of(call: &Call<Value>) -> Self {
        let mut body = call.body.clone().unwrap_or_default();
        // These would be preconditions that no new object meets. Elsewhere in a body, the old UIDs do no harm.
        for path in ["/metadata", "/preconditions"] {
            body.pointer_mut(path).and_then(Value::as_object_mut).map(|fields| fields.remove("uid"));
        }
        // The audit log has no content types.
        let (method, content_type) = match call.verb.as_str() {
            "create" => (Method::POST, "application/json"),
            "update" => (Method::PUT, "application/json"),
            "patch" if body.is_array() => (Method::PATCH, "application/json-patch+json"),
            "patch" if body.get("kind").is_some() => (Method::PATCH, "application/apply-patch+yaml"),
            "patch" => (Method::PATCH, "application/merge-patch+json"),
            _ => (Method::DELETE, "application/json"),
        };
        let (resource, name) = (&call.object.resource, &call.object.name);
        let (start, _) = call.uri.split_once(&format!("/{resource}")).unwrap();
        Self {
            method,
            uri: call.uri.clone(),
            content_type,
            collection: format!("{start}/{resource}"),
            object: body["metadata"].get("generateName").is_none().then(|| object(resource, name)),
            body,
        }
    }
}

pub fn object(resource: &str, name: &str) -> String {
    format!("{resource}/{name}")
}
