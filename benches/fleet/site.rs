//! All that one run has before its clock starts: an API server, the BMCs, the Secrets and a watch.

use std::time::{Duration, Instant};

use axum::http::{Request, header::CONTENT_TYPE};
use futures::{Stream, StreamExt, stream};
use jiff::Timestamp;
use kube::Client;
use serde_json::{Value, json};
use tokio::{sync::watch, task::JoinSet, time::timeout};

use crate::{
    Options,
    audit::Audit,
    board::Board,
    cluster::Cluster,
    hosts::{self, NAMESPACE},
    lab::Lab,
    process,
    report::note,
};

pub const CREATIONS_AT_ONCE: usize = 16;
const PROGRESS_EVERY: Duration = Duration::from_secs(15);

pub struct Site {
    pub size: u32,
    pub board: watch::Receiver<Board>,
    _watch: JoinSet<()>,
    pub audit: Audit,
    pub admin: Client,
    shared_secret: bool,
    pub lab: Lab,
    pub cluster: Cluster,
}

impl Site {
    pub async fn start(name: &str, size: u32, options: &Options) -> Self {
        note(format_args!("{name}: starting an API server and {size} BMCs"));
        let dir = process::fresh_dir(name);
        let (lab, cluster) = (Lab::start(size, &dir), Cluster::start(&dir).await);
        let (admin, shared_secret) = (cluster.client("admin").await, options.shared_secret);
        create(&admin, "/api/v1/namespaces", json!({ "metadata": { "name": NAMESPACE } })).await;
        let secrets = format!("/api/v1/namespaces/{NAMESPACE}/secrets");
        let secret = |n| create(&admin, &secrets, hosts::secret(&hosts::secret_name(n, shared_secret)));
        stream::iter(1..=if shared_secret { 1 } else { size }).map(secret).buffered(CREATIONS_AT_ONCE).count().await;
        let ((board, _watch), audit) = (Board::follow(admin.clone()), Audit::open(&dir.join("audit.log")));
        let site = Self { size, board, _watch, audit, admin, shared_secret, lab, cluster };
        site.until("the first list", || {}, |board| board.listed).await;
        site
    }

    /// Yields each host's number, in order, and the API server's answer.
    pub fn create_hosts(&self) -> impl Stream<Item = (u32, String)> {
        let create = move |n| async move { (n, self.create_host(&hosts::name(n), n).await) };
        stream::iter(1..=self.size).map(create).buffered(CREATIONS_AT_ONCE)
    }

    /// For server `n`.
    pub async fn create_host(&self, name: &str, n: u32) -> String {
        let secret = hosts::secret_name(n, self.shared_secret);
        let host = hosts::manifest(name, n, &self.lab.address(n).to_string(), &secret);
        create(&self.admin, &format!("/apis/metal3.io/v1alpha1/namespaces/{NAMESPACE}/baremetalhosts"), host).await
    }

    /// When the watch showed the last host with a healthy BMC as `available`.
    pub async fn all_available(&self, check: impl FnMut()) -> Timestamp {
        let healthy = hosts::healthy(self.size);
        self.until("every healthy host to be available", check, |board| board.available.len() == healthy).await;
        self.board.borrow().last_arrival
    }

    /// Longer than anything takes that is not stuck.
    pub fn patience(&self) -> Duration {
        Duration::from_mins(10) + Duration::from_millis(300) * self.size
    }

    /// Calls `check` now and then, which panics if there is no point in waiting.
    pub async fn until(&self, what: &str, mut check: impl FnMut(), condition: impl Fn(&Board) -> bool) {
        let (mut board, start) = (self.board.clone(), Instant::now());
        while timeout(PROGRESS_EVERY, async { board.wait_for(&condition).await.map(drop).unwrap() }).await.is_err() {
            check();
            let board = board.borrow();
            let (available, baselines) = (board.available.len(), board.with_baseline.len());
            note(format_args!("waiting for {what}: {available} are available, {baselines} have a baseline"));
            assert!(start.elapsed() < self.patience(), "gave up waiting for {what}");
        }
    }
}

async fn create(client: &Client, collection: &str, object: Value) -> String {
    let request = Request::post(collection).header(CONTENT_TYPE, "application/json").body(object.to_string().into());
    client.request_text(request.unwrap()).await.unwrap()
}
