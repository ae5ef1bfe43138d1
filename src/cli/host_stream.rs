//! A fleet's hosts, one at a time. As plain JSON, ten thousand of them would take far more memory than what we keep.

use std::sync::Arc;

use futures::{StreamExt, stream::BoxStream};
use kube::{
    api::DynamicObject,
    runtime::watcher::{self, Config, Event},
};

use super::cluster::{Cluster, Error, host_kind};
use crate::{
    kubernetes::{self, ApiError},
    lifecycle::{Host, Stored},
    scope,
};

pub type Events = BoxStream<'static, watcher::Result<Event<DynamicObject>>>;

/// The watch itself begins only when this is read past its first list.
pub fn open(cluster: &Cluster, place: Option<&str>) -> Events {
    scope::watch(vec![cluster.api(&host_kind(), place)], Config::default())
}

/// Reads the first list, and gives up at the first failure.
pub async fn list(events: &mut Events, mut each: impl FnMut(DynamicObject)) -> Result<(), Error> {
    loop {
        let next = async {
            match events.next().await {
                Some(Err(watcher::Error::InitialListFailed(error))) => Err(error),
                other => Ok(other),
            }
        };
        match kubernetes::call(next).await {
            Ok(Some(Ok(Event::InitApply(object)))) => each(object),
            Ok(Some(Ok(Event::InitDone)) | None) => return Ok(()),
            Ok(Some(Ok(_))) => {}
            Ok(Some(Err(error))) => {
                return Err(Error::List(host_kind().plural, ApiError::Unavailable(error.to_string())));
            }
            Err(ApiError::Stale) => return Err(Error::NoSuchKind(host_kind().kind)),
            Err(error) => return Err(Error::List(host_kind().plural, error)),
        }
    }
}

/// As the controller would read it.
pub fn read(object: &DynamicObject) -> Arc<Host> {
    Stored::read(object.metadata.clone(), &object.data, None).host
}
