//! The watch over a fleet's hosts. It begins with a list of its own, so that no change falls between the two.

use futures::{StreamExt, stream::BoxStream};
use kube::{
    api::DynamicObject,
    runtime::watcher::{self, Config, Event},
};

use crate::{
    cli::cluster::{Cluster, Error, host_kind},
    kubernetes::{self, ApiError},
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
            Err(error) => return Err(Error::of_list(&host_kind(), error)),
        }
    }
}
