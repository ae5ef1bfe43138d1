//! The Lease of Metal3's operator, in any namespace that we may see. While it is held, the servers are not ours.

use std::{collections::BTreeMap, time::Duration};

use futures::StreamExt;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::{coordination::v1::Lease, core::v1::ObjectReference};
use kube::{
    Api, Client, Resource, ResourceExt,
    api::ListParams,
    runtime::watcher::{Config, Error, Event},
};
use tokio::time::sleep;

use super::{ApiError, Readiness, Stage, call};
use crate::{
    api::names::METAL3_LEASE,
    kubernetes,
    scope::{self, Scope},
    text,
};

/// That of Metal3's library.
const USUAL_DURATION_SECONDS: i32 = 15;
/// A Lease that seems to have been renewed this lately is watched for a whole term before it counts as expired.
const CLOCK_SKEW: SignedDuration = SignedDuration::from_mins(2);
const POLL: Duration = Duration::from_secs(1);
/// The role may be brought up to date while we run.
const DENIED_POLL: Duration = Duration::from_secs(60);

pub struct Metal3Lease {
    client: Client,
    scope: Scope,
    /// By namespace.
    terms: BTreeMap<String, Term>,
    denial_told: bool,
}

struct Term {
    lease: ObjectReference,
    holder: String,
    /// By the holder's clock.
    renewed: Timestamp,
    /// By ours, so that a holder whose clock is behind does not seem to have gone.
    seen_renewed: Option<Timestamp>,
    duration: SignedDuration,
}

impl Metal3Lease {
    /// The client writes one event for each wait, if it may.
    pub fn new(client: Client, scope: Scope) -> Self {
        Self { scope: scope.and_own(&client), client, terms: BTreeMap::new(), denial_told: false }
    }

    /// Asks once, and says who holds it.
    pub async fn holder(&mut self) -> Result<Option<String>, ApiError> {
        self.list().await?;
        Ok(self.held().map(Term::describe))
    }

    /// Asks anew each time: a watch that has silently broken would make a held Lease seem to expire.
    pub async fn until_free(&mut self, readiness: &Readiness) {
        let (mut told, mut failing) = (None, false);
        loop {
            match (self.list().await, self.held()) {
                (Ok(()), None) => break,
                (Ok(()), Some(term)) => {
                    failing = false;
                    let reason = format!(
                        "{}, so Rackwright does nothing; stop Metal3's operator to hand the hosts over",
                        term.describe()
                    );
                    readiness.waits(Stage::Turn, &reason);
                    if told.as_ref() != Some(&reason) {
                        tracing::warn!("{reason}");
                    }
                    let is_in_scope = self.scope.contains(term.lease.namespace.as_deref().unwrap_or_default());
                    if told.replace(reason.clone()).is_none() && is_in_scope {
                        let event = kubernetes::event(term.lease.clone(), "WaitingForMetal3", reason, false);
                        kubernetes::publish(self.client.clone(), event).await;
                    }
                }
                (Err(error), _) => {
                    let reason = format!("cannot find out whether Metal3 holds its Lease: {error}");
                    if !std::mem::replace(&mut failing, true) {
                        tracing::warn!("{reason}; trying again");
                    }
                    readiness.waits(Stage::Turn, reason);
                }
            }
            sleep(POLL).await;
        }
        if told.is_some() {
            tracing::info!("Metal3's Lease is free; taking over");
        }
        readiness.waits(Stage::Turn, "starting");
    }

    pub async fn until_held(&mut self) {
        loop {
            // A watcher would log each refusal.
            let apis = match self.visible().await {
                Ok((apis, _)) if !apis.is_empty() => apis,
                outcome => {
                    sleep(if outcome.is_ok() { DENIED_POLL } else { POLL }).await;
                    continue;
                }
            };
            let mut events = scope::watch(apis, Config::default().fields(&selector()));
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::InitApply(lease) | Event::Apply(lease)) => self.note(&lease, Timestamp::now()),
                    Ok(Event::Init | Event::InitDone | Event::Delete(_)) => {}
                    Err(
                        Error::InitialListFailed(kube::Error::Api(status))
                        | Error::WatchStartFailed(kube::Error::Api(status))
                        | Error::WatchFailed(kube::Error::Api(status))
                        | Error::WatchError(status),
                    ) if status.code == 403 => break,
                    Err(error) if crate::kubernetes::has_expired(&error) => {
                        tracing::debug!("the watch of Metal3's Lease has expired")
                    }
                    Err(error) => tracing::warn!(%error, "watching Metal3's Lease failed; trying again"),
                }
                if self.held().is_some() {
                    return;
                }
            }
            self.tell_denial();
            sleep(DENIED_POLL).await;
        }
    }

    async fn list(&mut self) -> Result<(), ApiError> {
        let (apis, leases) = self.visible().await?;
        let was_listed = |home: &str| apis.iter().any(|api| api.namespace().is_none_or(|listed| listed == home));
        let is_there = |home: &String| leases.iter().any(|lease| lease.metadata.namespace.as_ref() == Some(home));
        self.terms.retain(|home, _| is_there(home) || !was_listed(home));
        leases.iter().for_each(|lease| self.note(lease, Timestamp::now()));
        Ok(())
    }

    /// Where we may list, and what is there: the whole cluster, or failing that the namespaces of the scope.
    async fn visible(&mut self) -> Result<(Vec<Api<Lease>>, Vec<Lease>), ApiError> {
        let (mut apis, mut leases) = (Vec::new(), Vec::new());
        let narrower = self.scope.apis::<Lease>(&self.client).into_iter().filter(|api| api.namespace().is_some());
        let narrower: Vec<_> = narrower.collect();
        let has_fallback = !narrower.is_empty();
        for api in [Api::all(self.client.clone())].into_iter().chain(narrower) {
            let is_whole = api.namespace().is_none();
            match call(api.list(&ListParams::default().fields(&selector()))).await {
                Ok(found) if is_whole => return Ok((vec![api], found.items)),
                Ok(found) => {
                    apis.push(api);
                    leases.extend(found.items);
                }
                Err(ApiError::Refused(_)) if is_whole && has_fallback => {}
                Err(ApiError::Refused(_)) => self.tell_denial(),
                Err(error) => return Err(error),
            }
        }
        Ok((apis, leases))
    }

    fn note(&mut self, lease: &Lease, now: Timestamp) {
        let (namespace, spec) = (lease.namespace().unwrap_or_default(), lease.spec.clone().unwrap_or_default());
        let created = lease.creation_timestamp().map(|time| time.0);
        let renewed = spec.renew_time.or(spec.acquire_time).map(|time| time.0).or(created).unwrap_or(now);
        let seen_renewed = match self.terms.get(&namespace) {
            None => (now.duration_since(renewed) < CLOCK_SKEW).then_some(now),
            Some(earlier) if renewed > earlier.renewed => Some(now),
            Some(earlier) => earlier.seen_renewed.filter(|_| renewed == earlier.renewed),
        };
        let seconds = spec.lease_duration_seconds.unwrap_or(USUAL_DURATION_SECONDS);
        let term = Term {
            lease: lease.object_ref(&()),
            holder: spec.holder_identity.unwrap_or_default(),
            renewed,
            seen_renewed,
            duration: SignedDuration::from_secs(seconds.into()),
        };
        self.terms.insert(namespace, term);
    }

    fn held(&self) -> Option<&Term> {
        self.terms.values().find(|term| term.is_held(Timestamp::now()))
    }

    fn tell_denial(&mut self) {
        if !std::mem::replace(&mut self.denial_told, true) {
            tracing::warn!(
                "may not list and watch Leases, so a running Metal3 would go unnoticed; apply config/default again"
            );
        }
    }
}

impl Term {
    fn is_held(&self, now: Timestamp) -> bool {
        let renewed = self.renewed.max(self.seen_renewed.unwrap_or(Timestamp::MIN));
        !self.holder.is_empty() && now.duration_since(renewed) < self.duration
    }

    fn describe(&self) -> String {
        let namespace = self.lease.namespace.as_deref().unwrap_or_default();
        format!("Metal3 ({}) holds the Lease {namespace}/{METAL3_LEASE}", text::line(&self.holder, 200))
    }
}

fn selector() -> String {
    format!("metadata.name={METAL3_LEASE}")
}
