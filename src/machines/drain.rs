//! One try at emptying a Node: cordon it, and evict what runs there. Pods are never deleted, so budgets hold.

use std::sync::Arc;

use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::{
    Api, Client, ResourceExt,
    api::{ListParams, Patch, PatchParams, PostParams},
};
use serde_json::{Value, json};

use super::{
    connection::Connection,
    view::{Drain, DrainTarget, NodeView, some_of},
};
use crate::{
    kubernetes::{ApiError, call, is_valid_name},
    text,
};

const EVICTIONS_AT_ONCE: usize = 8;

pub async fn try_once(connection: Option<Arc<Connection>>, target: DrainTarget) -> Drain {
    let Some(connection) = connection else { return Drain::Blocked("the cluster is not connected".into()) };
    drain(&connection.client, &target).await.unwrap_or_else(|error| Drain::Blocked(text::line(&error.to_string(), 400)))
}

async fn drain(client: &Client, target: &DrainTarget) -> Result<Drain, ApiError> {
    // It comes from a Machine's status, and goes into a URL.
    if !is_valid_name(&target.name) {
        return Ok(Drain::Blocked("status.nodeRef.name is not a valid name for a Node; correct it".into()));
    }
    let nodes = Api::<Node>::all(client.clone());
    let node = call(nodes.get_opt(&target.name)).await?.map(NodeView::from);
    let Some(node) = node.filter(|node| node.uid == target.uid) else { return Ok(Drain::Done) };
    if !node.cordoned {
        let cordon = json!({ "metadata": { "uid": node.uid }, "spec": { "unschedulable": true } });
        call(nodes.patch(&target.name, &PatchParams::default(), &Patch::Merge(cordon))).await?;
    }

    let on_node = ListParams::default().fields(&format!("spec.nodeName={}", target.name));
    let pods = call(Api::<Pod>::all(client.clone()).list(&on_node)).await?.items;
    // No kubelet is there to confirm that a pod has ended.
    let given_up = |pod: &Pod| node.silent && pod.metadata.deletion_timestamp.is_some();
    let pods: Vec<_> =
        pods.into_iter().filter(|pod| !belongs_to_the_node(pod) && !given_up(pod) && !came_back(pod, target)).collect();
    if pods.is_empty() {
        return Ok(Drain::Done);
    }
    let waiting = format!("waiting for pods to end: {}", some_of(pods.iter().map(name_of)));
    let running = pods.into_iter().filter(|pod| pod.metadata.deletion_timestamp.is_none());
    let evictions = stream::iter(running).map(|pod| evict(client, pod, node.silent)).buffered(EVICTIONS_AT_ONCE);
    let refusal = evictions.collect::<Vec<_>>().await.into_iter().find_map(Result::err);
    Ok(refusal.map_or(Drain::Waiting(waiting), Drain::Blocked))
}

/// Such a pod would come back at once.
fn belongs_to_the_node(pod: &Pod) -> bool {
    pod.annotations().contains_key("kubernetes.io/config.mirror")
        || pod.owner_references().iter().any(|owner| owner.controller == Some(true) && owner.kind == "DaemonSet")
}

/// The replacement of an evicted pod that tolerates the cordon. Evicting those would never end.
fn came_back(pod: &Pod, target: &DrainTarget) -> bool {
    let mut tolerations = pod.spec.iter().flat_map(|spec| spec.tolerations.iter().flatten());
    pod.creation_timestamp().is_some_and(|created| created.0 > target.since)
        && tolerations.any(|toleration| {
            matches!(toleration.key.as_deref(), None | Some("" | "node.kubernetes.io/unschedulable"))
                && matches!(toleration.effect.as_deref(), None | Some("" | "NoSchedule"))
        })
}

async fn evict(client: &Client, pod: Pod, at_once: bool) -> Result<(), String> {
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": { "name": pod.name_any() },
        // A StatefulSet's next pod has the same name, on another Node.
        "deleteOptions": { "preconditions": { "uid": pod.uid() }, "gracePeriodSeconds": at_once.then_some(1) },
    });
    let pods = Api::<Pod>::namespaced(client.clone(), &pod.namespace().unwrap_or_default());
    match call(pods.create_subresource::<_, Value>("eviction", &pod.name_any(), &PostParams::default(), &eviction))
        .await
    {
        Ok(_) | Err(ApiError::Stale) => Ok(()),
        Err(error) => Err(format!("cannot evict the pod {}: {}", name_of(&pod), text::line(&error.to_string(), 400))),
    }
}

fn name_of(pod: &Pod) -> String {
    format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any())
}
