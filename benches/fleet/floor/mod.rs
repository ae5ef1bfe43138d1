//! The floor: a bare client repeats the controller's writes and BMC requests, and watches, reads and decides nothing.

mod script;

use std::{
    cell::{OnceCell, RefCell},
    collections::HashMap,
    fs,
};

use axum::http::{HeaderValue, Request, header::CONTENT_TYPE};
use futures::{StreamExt, stream::FuturesUnordered};
pub use script::Script;
use script::{Action, Step, Write};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Semaphore;

use crate::{
    MEDIUM, Options, hosts, lab,
    registration::Usage,
    report::{Report, Span, Target, figure, note},
    site::Site,
};

const TOKEN: &str = "x-auth-token";

pub async fn measure(script: &Script, controller_seconds: f64, options: &Options, report: &mut Report) {
    let (size, mut floor) = (script.size(), f64::INFINITY);
    let writes = script.steps().filter_map(Step::write).count();
    report.fact("Kubernetes writes, BMC requests", format_args!("{writes}, {}", script.steps().count() - writes));
    for &writers in &options.floor_writers {
        let site = Site::start(&format!("floor-{size}-{writers}"), size, options).await;
        let player = Player::new(&site, script, writers).await;
        note(format_args!("repeating the controller's requests, {writers} writes at once"));
        let start = Usage::of(&site, None);
        let clock = async { (site.all_available(|| {}).await, Usage::of(&site, None)) };
        let ((end, usage), ()) = tokio::join!(clock, player.play(script));
        let (seconds, all) = (Span { start: start.at, end }.seconds(), Span::since(start.at).seconds());
        let times = format!("{} s; its last request at {} s", figure(seconds), figure(all));
        report.fact(&format!("All `available`, with {writers} writes at once"), times);
        report.fact("… CPU a host", usage.of_others_since(&start, size));
        floor = floor.min(seconds);
    }
    let target = Target::AtMost(1.5).only_if(size == MEDIUM);
    report.goal("The controller's time against the fastest", controller_seconds / floor, "×", target);
    report.print(&format!("{size} hosts: the floor"));
}

struct Player<'a> {
    site: &'a Site,
    kubernetes: kube::Client,
    bmcs: reqwest::Client,
    writers: Semaphore,
    /// The last `resourceVersion` of each object.
    versions: RefCell<HashMap<String, String>>,
}

#[derive(Deserialize)]
struct Answer {
    metadata: Metadata,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: Option<String>,
}

impl<'a> Player<'a> {
    async fn new(site: &'a Site, script: &Script, writers: u16) -> Self {
        // The API server sets a kind up when it is first asked for, which the controller's watches do before its clock.
        for collection in script.collections() {
            let list = Request::get(format!("{collection}?limit=1")).body(Vec::new()).unwrap();
            site.admin.request_text(list).await.unwrap();
        }
        let authorities = reqwest::Certificate::from_pem_bundle(&fs::read(&site.lab.bundle).unwrap()).unwrap();
        Self {
            site,
            kubernetes: site.cluster.client("controller").await,
            bmcs: reqwest::Client::builder().no_proxy().tls_certs_only(authorities).build().unwrap(),
            writers: Semaphore::new(writers.into()),
            versions: RefCell::default(),
        }
    }

    async fn play(&self, script: &Script) {
        let hosts = self.site.create_hosts().for_each_concurrent(None, async |(n, created)| {
            self.remember(script::object("baremetalhosts", &hosts::name(n)), &created);
            self.follow(script.of_host(n)).await;
        });
        tokio::join!(hosts, self.follow(&script.shared));
    }

    async fn follow(&self, steps: &[Step]) {
        let (token, mut running, mut unfinished) = (OnceCell::new(), FuturesUnordered::new(), Vec::<usize>::new());
        for (index, step) in steps.iter().enumerate() {
            while unfinished.iter().any(|earlier| step.waits_for(&steps[*earlier])) {
                let finished = running.next().await;
                unfinished.retain(|earlier| Some(*earlier) != finished);
            }
            let token = &token;
            unfinished.push(index);
            running.push(async move {
                match &step.action {
                    Action::Write(write) => self.write(write).await,
                    Action::Ask(request) => self.ask(request, token).await,
                }
                index
            });
        }
        running.count().await;
    }

    async fn write(&self, write: &Write) {
        let mut body = write.body.clone();
        for path in ["/metadata/resourceVersion", "/preconditions/resourceVersion"] {
            if let Some(version) = body.pointer_mut(path) {
                *version = json!(write.object.as_ref().and_then(|object| self.versions.borrow().get(object).cloned()));
            }
        }
        // Only Secrets are written that this client has not made. Their patches go without a version.
        if let Some(metadata) = body.get_mut("metadata").and_then(|metadata| metadata.as_object_mut()) {
            metadata.retain(|key, value| key != "resourceVersion" || !value.is_null());
        }
        let request = Request::builder().method(&write.method).uri(&write.uri).header(CONTENT_TYPE, write.content_type);
        let request = request.body(body.to_string().into_bytes()).unwrap();
        let _turn = self.writers.acquire().await;
        let answer = self.kubernetes.request_text(request).await;
        let answer = answer.unwrap_or_else(|error| panic!("{} {}: {error}", write.method, write.uri));
        if let Some(object) = &write.object {
            self.remember(object.clone(), &answer);
        }
    }

    fn remember(&self, object: String, answer: &str) {
        let version = serde_json::from_str::<Answer>(answer).unwrap().metadata.resource_version;
        self.versions.borrow_mut().extend(version.map(|version| (object, version)));
    }

    async fn ask(&self, original: &lab::Request, token: &OnceCell<HeaderValue>) {
        let url = format!("https://{}{}", self.site.lab.address(original.host), original.path);
        let mut request = self.bmcs.request(original.method.parse().unwrap(), &url);
        if original.is_login() {
            request = request.json(&json!({ "UserName": hosts::USERNAME, "Password": hosts::PASSWORD }));
        } else if original.token {
            request = request.header(TOKEN, token.get().expect("no login came first"));
        }
        if hosts::hangs(original.host) {
            // It ends with the lab.
            return drop(tokio::spawn(request.send()));
        }
        let answer = request.send().await.unwrap();
        if let Some((_, status)) = original.answer {
            assert_eq!(answer.status(), status, "{url} had another answer for the controller");
        }
        if let Some(given) = answer.headers().get(TOKEN) {
            token.get_or_init(|| given.clone());
        }
        answer.bytes().await.unwrap();
    }
}
