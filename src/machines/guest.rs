//! Follows one cluster's Nodes and certificate requests, and says when it cannot. A guest is also probed, since a watch
//! on a cluster that has fallen silent looks like one on a cluster in which nothing happens.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures::FutureExt;
use k8s_openapi::api::core::v1::{Namespace, Node, Secret};
use kube::{Api, Client, Config};

use super::{
    Editor,
    connection::Connection,
    kubeconfig,
    view::{Cluster, ClusterId, NodeView, Request},
    watch::mirror,
};
use crate::{
    identity::ObjectName,
    kubernetes::{call, is_valid_name},
    text,
};

const PROBE_EVERY: Duration = Duration::from_secs(5);
const PROBE_PATIENCE: Duration = Duration::from_secs(10);
const PROBATION: Duration = Duration::from_secs(2);
const RETRY: Duration = Duration::from_secs(2);
const UNUSABLE: &str = "its token, certificates, key or proxy-url are not usable";

pub async fn follow(id: ClusterId, own: Arc<Connection>, editor: Editor) {
    loop {
        let ending = match &id {
            ClusterId::Own => Err(watch(&id, &own.client, &editor).await),
            ClusterId::Guest(secret) => {
                // The client library panics on some of what a kubeconfig can hold.
                let visit = AssertUnwindSafe(visit(&id, secret, &own.client, &editor)).catch_unwind();
                visit.await.unwrap_or_else(|_| Err(UNUSABLE.into()))
            }
        };
        let failed = ending.is_err();
        let problem = ending.err().map(|cause| format!("cannot use {id}: {}", text::line(&cause, 400)));
        edit_cluster(&editor, &id, move |cluster| {
            if let Some(problem) = problem.as_ref().filter(|_| cluster.problem != problem) {
                tracing::warn!("{problem}");
            }
            cluster.lose(problem);
        });
        if failed {
            tokio::time::sleep(RETRY).await;
        }
    }
}

fn edit_cluster(editor: &Editor, id: &ClusterId, edit: impl FnOnce(&mut Cluster) + Send + 'static) {
    let id = id.clone();
    editor.edit(move |state| state.view.clusters.get_mut(&id).map(edit).unwrap_or_default());
}

/// Ends well when the kubeconfig changes, or the cluster behind it.
async fn visit(id: &ClusterId, secret: &ObjectName, own: &Client, editor: &Editor) -> Result<(), String> {
    let config = read(own, secret).await?;
    let meaning = kubeconfig::meaning(&config);
    let connection = Connection::new(config).map_err(|_| UNUSABLE)?;
    let client = connection.client.clone();
    let uid = probe(&client).await?;
    let (same_id, same_uid) = (id.clone(), uid.clone());
    editor.edit(move |state| drop(state.connections.insert(same_id, Arc::new(connection))));
    edit_cluster(editor, id, |cluster| cluster.uid = same_uid);
    let keep_probing = async {
        loop {
            tokio::time::sleep(PROBE_EVERY).await;
            let is_changed = kubeconfig::meaning(&read(own, secret).await?) != meaning;
            if is_changed || probe(&client).await? != uid {
                return Ok(());
            }
        }
    };
    tokio::select! {
        ending = keep_probing => ending,
        cause = watch(id, &client, editor) => Err(cause),
    }
}

async fn read(own: &Client, secret: &ObjectName) -> Result<Config, String> {
    if !is_valid_name(&secret.name) {
        return Err("no Secret can have that name".into());
    }
    let found = call(Api::<Secret>::namespaced(own.clone(), &secret.namespace).get_opt(&secret.name)).await;
    let found = found.map_err(|error| format!("cannot read the Secret: {error}"))?.ok_or("there is no such Secret")?;
    kubeconfig::text_of(&found).and_then(|text| kubeconfig::parse(&text)).map_err(|error| error.to_string())
}

/// Gives the cluster's identity.
async fn probe(client: &Client) -> Result<String, String> {
    let namespaces = Api::<Namespace>::all(client.clone());
    match tokio::time::timeout(PROBE_PATIENCE, namespaces.get("kube-system")).await {
        Ok(answer) => answer.map(|found| found.metadata.uid.unwrap_or_default()).map_err(|error| cause_of(&error)),
        Err(_) => Err(format!("it did not answer in {} s", PROBE_PATIENCE.as_secs())),
    }
}

/// Ends only with the cause of a failure.
async fn watch(id: &ClusterId, client: &Client, editor: &Editor) -> String {
    let (for_nodes, for_requests) = (id.clone(), id.clone());
    let nodes = mirror(
        vec![Api::all(client.clone())],
        |node: Node| Some(NodeView::from(node)),
        editor,
        move |state| state.view.clusters.get_mut(&for_nodes).map(|cluster| &mut cluster.nodes),
    );
    let requests = mirror(vec![Api::all(client.clone())], Request::if_pending, editor, move |state| {
        state.view.clusters.get_mut(&for_requests).map(|cluster| &mut cluster.requests)
    });
    let forgive = async {
        tokio::time::sleep(PROBATION).await;
        edit_cluster(editor, id, |cluster| cluster.problem = None);
        std::future::pending().await
    };
    tokio::select! {
        never = forgive => never,
        error = nodes => cause_of(&error),
        error = requests => cause_of(&error),
    }
}

fn cause_of(error: &kube::Error) -> String {
    match error {
        kube::Error::Api(status) if status.code == 401 => "it rejects the credentials".into(),
        kube::Error::Api(status) if status.code == 403 => {
            "it denies access; its user needs the rights of the ClusterRole rackwright-nodes".into()
        }
        // Whatever answers at that address would otherwise be quoted to the Secret's author.
        kube::Error::Api(status) => format!("it answers with status {}", status.code),
        kube::Error::SerdeError(_) => "what answers there is no API server".into(),
        error => text::without_secrets(&text::causes(error).last().map(ToString::to_string).unwrap_or_default(), &[]),
    }
}
