//! `--dry-run`: the real decisions on real readings, up to each host's first write.

mod rehearsal;

use std::{collections::BTreeMap, sync::Arc};

use futures::{StreamExt, stream};
use kube::{
    Api,
    api::{ApiResource, DynamicObject, ListParams},
};
use rehearsal::Rehearsal;

use super::{ApiError, Context, Parts, call, companions, fleet::uid_of};
use crate::{api::BareMetalHost, identity::ObjectName, lifecycle::Forecast};

const HOSTS_AT_ONCE: usize = 64;
const PAGE: u32 = 500;
/// What one host finds at its BMC may make a duplicate of another, whose answer may in turn matter to a third.
const ROUNDS: usize = 4;

#[derive(Debug, thiserror::Error)]
pub enum DryRunError {
    #[error("cannot list hosts; is the CRD installed (oc create -f crds)?")]
    NoCrd,
    #[error("cannot list hosts: {0}")]
    List(ApiError),
    #[error("the dry run was stopped before its end")]
    Stopped,
}

/// The gate must be closed.
pub async fn dry_run(
    parts: Parts,
    stop: impl Future<Output = ()>,
) -> Result<BTreeMap<ObjectName, Forecast>, DryRunError> {
    let context = Context::new(parts, None, true);
    let mut rehearsals = list(&context).await?;
    let result = tokio::select! {
        () = rehearse(&context, &mut rehearsals) => Ok(()),
        () = companions::watch(&context) => Err(DryRunError::Stopped),
        () = stop => Err(DryRunError::Stopped),
    };
    context.stop().await;
    result.map(|()| rehearsals.into_iter().filter_map(Rehearsal::into_forecast).collect())
}

async fn list(context: &Context) -> Result<Vec<Rehearsal>, DryRunError> {
    let mut rehearsals = Vec::new();
    for api in context.scope.untyped_apis(&context.client, &ApiResource::erase::<BareMetalHost>(&())) {
        list_from(context, &api, &mut rehearsals).await?;
    }
    context.fleet.mark_listed();
    Ok(rehearsals)
}

async fn list_from(
    context: &Context,
    api: &Api<DynamicObject>,
    rehearsals: &mut Vec<Rehearsal>,
) -> Result<(), DryRunError> {
    let mut parameters = ListParams::default().limit(PAGE);
    loop {
        let page = call(api.list(&parameters)).await.map_err(|error| match error {
            ApiError::Stale => DryRunError::NoCrd,
            other => DryRunError::List(other),
        })?;
        for mut object in page.items {
            object.metadata.managed_fields = None;
            context.fleet.watched(object.clone());
            rehearsals.push(Rehearsal::new(uid_of(&object), object));
        }
        parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if parameters.continue_token.is_none() {
            return Ok(());
        }
    }
}

async fn rehearse(context: &Arc<Context>, rehearsals: &mut [Rehearsal]) {
    for _ in 0..ROUNDS {
        let due = rehearsals.iter_mut().filter(|rehearsal| rehearsal.is_due(context));
        stream::iter(due).for_each_concurrent(HOSTS_AT_ONCE, |rehearsal| rehearsal.run(context)).await;
    }
}
