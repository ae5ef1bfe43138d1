//! The API server's faults. One at a time, as a restart resets the metrics.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use fastrand::Rng;
use tokio::time::sleep;

use super::Trouble;
use crate::{
    relay::Relay,
    run::{Run, insist, seconds},
    support::{Objects, Value, json},
};

pub const KINDS: [Trouble; 3] = [Trouble::ApiThrottle, Trouble::ExpiredWatch, Trouble::ApiRestart];
const FLOW_CONTROL: &str = "flowcontrol.apiserver.k8s.io/v1";
/// Time to make a new watch cache, and well within the leader's lease.
const CUT_OFF: Duration = Duration::from_secs(3);

pub struct ApiServer<'a> {
    run: &'a Run,
    addr: SocketAddr,
    relay: Relay,
    /// The controller's, which leads through the relay.
    pub kubeconfig: PathBuf,
}

impl<'a> ApiServer<'a> {
    pub async fn new(run: &'a Run) -> Self {
        let cluster = run.world.cluster();
        let addr: SocketAddr = cluster.admin_config().await.cluster_url.authority().unwrap().as_str().parse().unwrap();
        let relay = Relay::start((Ipv4Addr::LOCALHOST, 0).into()).await;
        relay.lead_to(vec![addr]);
        let direct = fs::read_to_string(cluster.dir.join("controller.kubeconfig")).unwrap();
        let kubeconfig = run.world.dir.path().join("relayed.kubeconfig");
        fs::write(&kubeconfig, direct.replace(&addr.to_string(), &relay.addr.to_string())).unwrap();

        // With no seats of its own, a level serves one request at a time.
        let limited =
            json!({ "nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": { "type": "Reject" } });
        let levels = Objects::new(&run.world.client, FLOW_CONTROL, "PriorityLevelConfiguration", None);
        levels.create("chaos", json!({ "spec": { "type": "Limited", "limited": limited } })).await;
        let schemas = Objects::new(&run.world.client, FLOW_CONTROL, "FlowSchema", None);
        schemas.create("chaos", flow_schema("nobody")).await;
        Self { run, addr, relay, kubeconfig }
    }

    pub async fn misbehave(&self, mut rng: Rng) {
        for kind in KINDS.into_iter().cycle().take_while(|_| self.run.is_chaotic()) {
            self.run.say(format!("{kind:?}"));
            match kind {
                Trouble::ApiThrottle => self.throttle(seconds(&mut rng, 10..20)).await,
                Trouble::ExpiredWatch => self.expire_watches().await,
                _ => {
                    self.run.world.cluster().restart_api_server().await;
                    self.run.struck(kind, 1);
                }
            }
            sleep(self.run.within_the_chaos(seconds(&mut rng, 15..45))).await;
        }
    }

    async fn throttle(&self, time: Duration) {
        let schema = Objects::new(&self.run.world.client, FLOW_CONTROL, "FlowSchema", None).named("chaos");
        let before = self.rejections().await;
        insist(|| schema.try_patch(flow_schema("rackwright"))).await;
        sleep(time).await;
        insist(|| schema.try_patch(flow_schema("nobody"))).await;
        self.run.struck(Trouble::ApiThrottle, self.rejections().await - before);
    }

    async fn rejections(&self) -> usize {
        let request = || axum::http::Request::get("/metrics").body(Vec::new()).unwrap();
        let metrics = insist(|| self.run.world.client.request_text(request())).await;
        let ours = metrics.lines().filter(|line| {
            line.starts_with("apiserver_flowcontrol_rejected_requests_total{") && line.contains("flow_schema=\"chaos\"")
        });
        ours.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
    }

    /// A change to a CRD makes the API server drop that kind's watch cache, and so all history that a watch could
    /// resume from. A restart does so too, but may cost the leader its lease before it can be told.
    async fn expire_watches(&self) {
        let world = &self.run.world;
        let crds = Objects::new(&world.client, "apiextensions.k8s.io/v1", "CustomResourceDefinition", None);
        let (crd, category) = (crds.named("baremetalhosts.metal3.io"), format!("chaos{}", fastrand::u32(..)));
        self.relay.cut();
        insist(|| crd.try_patch(json!({ "spec": { "names": { "categories": [category] } } }))).await;
        sleep(CUT_OFF).await;
        self.relay.lead_to(vec![self.addr]);
    }
}

fn flow_schema(account: &str) -> Value {
    let subject =
        json!({ "kind": "ServiceAccount", "serviceAccount": { "namespace": "rackwright-system", "name": account } });
    let all =
        json!({ "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true });
    json!({ "spec": {
        "priorityLevelConfiguration": { "name": "chaos" },
        "matchingPrecedence": 500,
        "rules": [{ "subjects": [subject], "resourceRules": [all] }],
    } })
}
