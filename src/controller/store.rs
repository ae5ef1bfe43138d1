//! Writing one host. Every write carries the version that it was decided on.

use std::sync::Arc;

use jiff::Timestamp;
use kube::{
    Api,
    api::{ApiResource, DynamicObject, Patch, PatchParams},
};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{
    ApiError, Context, call, events,
    intake::Place,
    lanes::{Lane, TurnToAct},
    pass::Halt,
    secrets,
};
use crate::{
    api::BareMetalHost,
    lifecycle::{self, Host, Stored},
};

pub struct Store<'a> {
    context: &'a Arc<Context>,
    api: Api<DynamicObject>,
    pub stored: Arc<Stored>,
    /// The writing of the last save's event.
    pub event: Option<JoinHandle<()>>,
    /// Held by a new host while it registers.
    pub place: Option<Place>,
    pub turn: Option<TurnToAct>,
}

#[derive(Clone, Copy)]
enum Part {
    Metadata,
    Status,
}

impl<'a> Store<'a> {
    pub fn new(context: &'a Arc<Context>, stored: Arc<Stored>) -> Self {
        let resource = ApiResource::erase::<BareMetalHost>(&());
        Self {
            api: Api::namespaced_with(context.client.clone(), &stored.host.name.namespace, &resource),
            context,
            stored,
            event: None,
            place: None,
            turn: None,
        }
    }

    pub async fn save_record(&mut self, host: &Host) -> Result<(), Halt> {
        let Some(patch) = self.stored.record_patch(host) else { return Ok(()) };
        let result = self.patch(Part::Metadata, patch).await;
        if let Err(ApiError::Refused(reason)) = &result {
            self.report_refusal(reason).await;
        }
        self.settle(result).await
    }

    /// Writes only what differs, and turns the host's news into one event.
    pub async fn save(&mut self, host: &mut Host) -> Result<(), Halt> {
        if self.context.dry_run {
            return Ok(());
        }
        self.place.take_if(|_| host.status.error_type.is_some());
        self.save_record(host).await?;
        if let Some(patch) = self.stored.status_patch(host, Timestamp::now()) {
            let (earlier, before) = (self.stored.clone(), self.stored.state());
            let result = self.patch(Part::Status, patch).await;
            self.settle(result).await?;
            crate::metrics::status_saved(&earlier, host);
            if before != *host.state() {
                tracing::info!(from = %before, to = %host.state(), "changed state");
            }
        }
        let lane = if self.turn.is_some() { Lane::Intents } else { Lane::Events };
        self.event = events::publish(self.context, host, lane);
        match self.stored.spent_annotations_patch(host) {
            Some(patch) => {
                let result = self.patch(Part::Metadata, patch).await;
                self.settle(result).await
            }
            None => Ok(()),
        }
    }

    pub async fn release(&mut self) -> Result<(), Halt> {
        // The answer is of an object that may be gone, so it is left to the watch.
        let patch = Patch::Merge(self.stored.release_patch());
        let result = Lane::Hosts.take(call(self.api.patch(&self.stored.host.name.name, &parameters(), &patch))).await;
        self.settle(result.map(drop)).await
    }

    /// Brings the fleet up to date with the API server. `stored` stays the version that the pass knows.
    pub async fn refresh(&mut self) -> Result<(), Halt> {
        let object = call(self.api.get(&self.stored.host.name.name)).await?;
        if object.metadata.uid.as_ref() != Some(&self.stored.host.uid.0) {
            return Err(ApiError::Stale.into());
        }
        self.take_in(object);
        Ok(())
    }

    async fn patch(&mut self, part: Part, patch: Value) -> Result<(), ApiError> {
        let (name, patch) = (&self.stored.host.name.name, Patch::Merge(patch));
        let lane = match (&self.turn, &self.place) {
            (Some(_), _) => Lane::Intents,
            (None, Some(_)) => Lane::Newcomers,
            (None, None) => Lane::Hosts,
        };
        let object = match part {
            Part::Metadata => lane.take(call(self.api.patch(name, &parameters(), &patch))).await?,
            Part::Status => lane.take(call(self.api.patch_status(name, &parameters(), &patch))).await?,
        };
        self.stored = self.take_in(object);
        Ok(())
    }

    fn take_in(&self, object: DynamicObject) -> Arc<Stored> {
        let (stored, secrets) = self.context.fleet.answered(&self.stored, object);
        secrets::review_soon(self.context, secrets);
        stored
    }

    async fn settle(&mut self, result: Result<(), ApiError>) -> Result<(), Halt> {
        match result {
            Err(ApiError::Stale) => {
                self.refresh().await?;
                // Unchanged and yet not found: starting again at once would spin.
                Err(if self.context.fleet.has_moved_on(&self.stored) { Halt::Outdated } else { ApiError::Stale.into() })
            }
            other => Ok(other?),
        }
    }

    /// Without its record a host can do nothing, but its status can still say why.
    async fn report_refusal(&mut self, reason: &str) {
        let mut host = Host::clone(&self.stored.host);
        lifecycle::record_refused(&mut host, reason, &self.context.site, Timestamp::now());
        let Some(patch) = self.stored.status_patch(&host, Timestamp::now()) else { return };
        let earlier = self.stored.clone();
        match self.patch(Part::Status, patch).await {
            Ok(()) => {
                crate::metrics::status_saved(&earlier, &mut host);
                self.event = events::publish(self.context, &mut host, Lane::Events);
            }
            Err(error) => tracing::warn!(%error, "cannot write the status either"),
        }
    }
}

pub fn parameters() -> PatchParams {
    PatchParams { field_manager: Some("rackwright".into()), ..PatchParams::default() }
}
