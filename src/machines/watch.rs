//! Keeps the view's tables equal to an API server's.

use std::{collections::BTreeMap, fmt::Debug, time::Duration};

use futures::StreamExt;
use kube::{
    Api, Resource,
    api::ApiResource,
    runtime::watcher::{Config, Error, Event},
};
use serde::de::DeserializeOwned;

use super::{
    Editor, Home, State,
    view::{HostView, Table, name_of},
};
use crate::{
    api::{
        BareMetalHost,
        machine::{Machine, MachineSet},
    },
    scope,
};

const RETRY: Duration = Duration::from_secs(3);

type TableEdit<T> = Box<dyn FnOnce(&mut Table<T>) + Send>;

pub trait Watchable: Resource + Clone + DeserializeOwned + Debug + Send + 'static {}
impl<K: Resource + Clone + DeserializeOwned + Debug + Send + 'static> Watchable for K {}

pub async fn management(Home { client, scope }: Home, editor: Editor) {
    // Untyped, so that one host that does not parse cannot break the watch for all.
    let hosts = scope.untyped_apis(&client, &ApiResource::erase::<BareMetalHost>(&()));
    let (sets, machines) = (scope.apis::<MachineSet>(&client), scope.apis::<Machine>(&client));
    tokio::join!(
        keep_up("hosts", hosts, |host| Some(HostView::from(host)), &editor, |state| Some(&mut state.view.hosts)),
        keep_up("MachineSets", sets, Some, &editor, |state| Some(&mut state.view.sets)),
        keep_up("Machines", machines, Some, &editor, |state| Some(&mut state.view.machines)),
    );
}

async fn keep_up<K: Watchable, T: Send + 'static>(
    kind: &str,
    apis: Vec<Api<K>>,
    digest: fn(K) -> Option<T>,
    editor: &Editor,
    table: fn(&mut State) -> Option<&mut Table<T>>,
) {
    loop {
        match mirror(apis.clone(), digest, editor, table).await {
            kube::Error::Api(status) if status.code == 404 => {
                tracing::error!("cannot list {kind}; are the CRDs installed (oc create -R -f crds)?");
            }
            kube::Error::Api(status) if status.code == 403 => {
                tracing::error!("may not list {kind}; is config/machine-api applied?");
            }
            error => tracing::warn!(%error, "watching {kind} failed; trying again"),
        }
        editor.edit(move |state| table(state).into_iter().for_each(|table| table.listed = false));
        tokio::time::sleep(RETRY).await;
    }
}

/// Ends when a list or a watch cannot be begun. Objects with no digest are left out.
pub async fn mirror<K: Watchable, T: Send + 'static>(
    apis: Vec<Api<K>>,
    digest: fn(K) -> Option<T>,
    editor: &Editor,
    table: impl Fn(&mut State) -> Option<&mut Table<T>> + Clone + Send + 'static,
) -> kube::Error {
    let change = |change: TableEdit<T>| {
        let table = table.clone();
        editor.edit(move |state| table(state).map(change).unwrap_or_default());
    };
    let named = |mut object: K| {
        object.meta_mut().managed_fields = None;
        (name_of(&object), digest(object))
    };
    let mut events = scope::watch(apis, Config::default()).fuse();
    let mut list = BTreeMap::new();
    loop {
        match events.select_next_some().await {
            Ok(Event::Init) => list.clear(),
            Ok(Event::InitApply(object)) => {
                let (name, item) = named(object);
                list.extend(item.map(|item| (name, item)));
            }
            Ok(Event::InitDone) => {
                let items = std::mem::take(&mut list);
                change(Box::new(|table| *table = Table { listed: true, items }));
            }
            Ok(Event::Apply(object)) => {
                let (name, item) = named(object);
                change(Box::new(|table| table.put(name, item)));
            }
            Ok(Event::Delete(object)) => {
                let name = name_of(&object);
                list.remove(&name);
                change(Box::new(|table| table.put(name, None)));
            }
            Err(Error::InitialListFailed(error) | Error::WatchStartFailed(error)) => return error,
            Err(error) => tracing::debug!(%error, "a watch was interrupted"),
        }
    }
}
