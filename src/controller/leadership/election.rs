//! Our own Lease: winning it, renewing it and giving it up. Every write names the version that it replaces.

use std::{net::SocketAddr, pin::pin, time::Duration};

use futures::StreamExt;
use jiff::Timestamp;
use k8s_openapi::{api::coordination::v1::Lease, apimachinery::pkg::apis::meta::v1::MicroTime};
use kube::{
    Api, Client, ResourceExt,
    api::PostParams,
    runtime::watcher::{self, watcher},
};
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};

use super::term::{Sighting, Timing, holder};
use crate::{
    api::names::OUR_LEASE,
    boot::Leader,
    controller::{Readiness, Stage},
    gate::{self, Moment},
    text,
};

const ADDRESS: &str = "rackwright.dev/leader-address";
const QUICK_RETRY: Duration = Duration::from_millis(250);
const RESIGN_PATIENCE: Duration = Duration::from_secs(3);

pub struct Candidate {
    /// The pod's or the machine's.
    pub name: String,
    pub namespace: String,
    /// Where the other replicas reach its TLS listener, if it has one.
    pub address: Option<SocketAddr>,
    pub timing: Timing,
}

pub struct Election {
    api: Api<Lease>,
    candidate: Candidate,
    /// No other process has it, not even this one once it has started afresh.
    identity: String,
    leader: watch::Sender<Leader>,
    /// We have tried to write our name, so it may be there.
    has_stood: bool,
}

pub struct Renewal {
    lease: Lease,
    sent: Moment,
}

#[derive(Debug, thiserror::Error)]
pub enum Loss {
    #[error("the Lease has been taken or deleted")]
    Taken,
    #[error("the Lease was not renewed in time")]
    Expired,
}

#[derive(Debug, thiserror::Error)]
enum Fault {
    #[error("another replica wrote it first")]
    Outrun,
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Unavailable(String),
}

impl Election {
    /// Its client passes the gate by.
    pub fn new(mut config: kube::Config, candidate: Candidate) -> kube::Result<Self> {
        // The client's own pauses grow longer than a term.
        config.default_retry = false;
        Ok(Self {
            api: Api::namespaced(Client::try_from(config)?, &candidate.namespace),
            identity: format!("{}_{:016x}", candidate.name, fastrand::u64(..)),
            candidate,
            leader: watch::Sender::new(Leader::Unknown),
            has_stood: false,
        })
    }

    pub fn leader(&self) -> watch::Receiver<Leader> {
        self.leader.subscribe()
    }

    /// Stands by until the Lease is ours, and opens the gate.
    pub(super) async fn win(&mut self, readiness: &Readiness) -> Renewal {
        let timing = self.candidate.timing;
        // It only says when to read again: a watch that has silently broken would make a held Lease seem to expire.
        let changes =
            watcher(self.api.clone(), watcher::Config::default().fields(&format!("metadata.name={OUR_LEASE}")));
        let mut changes = pin!(changes.then(|change| sleep(change.map_or(timing.retry, |_| Duration::ZERO))));
        let (mut sighting, mut told) = (None, String::new());
        loop {
            let news = match self.try_to_win(&mut sighting).await {
                Ok(Ok(renewal)) => {
                    gate::open(Some(renewal.sent + timing.renew));
                    self.leader.send_replace(Leader::Here);
                    tracing::info!(identity = self.identity, "leading");
                    return renewal;
                }
                Ok(Err(leader)) => {
                    readiness.stands_by();
                    Ok(format!("standing by for {leader}"))
                }
                Err(Fault::Outrun) => Ok(told.clone()),
                Err(fault) => {
                    let reason = format!("cannot use the Lease {}/{OUR_LEASE}: {fault}", self.candidate.namespace);
                    sighting.iter_mut().for_each(|sighting| sighting.note_outage(timing));
                    // An outage strikes every replica, and must not take them all out of their Service.
                    if sighting.is_none() || matches!(fault, Fault::Refused(_)) {
                        readiness.waits(Stage::Turn, &reason);
                    }
                    Err(reason)
                }
            };
            match &news {
                Ok(words) if *words != told => tracing::info!("{words}"),
                Err(words) if *words != told => tracing::warn!("{words}; trying again"),
                _ => {}
            }
            told = news.unwrap_or_else(|words| words);
            let remaining = sighting.as_ref().map_or(timing.retry, |sighting| sighting.expiry().remaining());
            let _ = timeout(remaining.clamp(QUICK_RETRY, timing.retry), changes.next()).await;
        }
    }

    /// Names the leader if that is another.
    async fn try_to_win(&mut self, sighting: &mut Option<Sighting>) -> Result<Result<Renewal, String>, Fault> {
        let lease = self.read().await?;
        *sighting = Sighting::after(sighting.take(), lease.as_ref(), self.candidate.timing, Moment::now());
        let is_running = sighting.as_ref().is_some_and(|sighting| Moment::now() < sighting.expiry());
        // It is ours already if the answer to our last try was lost.
        if is_running && !lease.as_ref().is_some_and(|lease| self.is_ours(lease)) {
            let address = lease.as_ref().and_then(|lease| lease.annotations().get(ADDRESS)?.parse().ok());
            let leader = address.map_or(Leader::Unknown, Leader::At);
            self.leader.send_if_modified(|known| std::mem::replace(known, leader) != leader);
            let name = lease.as_ref().and_then(holder).unwrap_or("the last holder of the deleted Lease");
            return Ok(Err(text::line(name, 300)));
        }
        self.has_stood = true;
        self.sign(lease.unwrap_or_default()).await.map(Ok)
    }

    /// Moves the gate's deadline on with each renewal, until the Lease is lost.
    pub(super) async fn hold(&self, mut last: Renewal) -> Loss {
        let timing = self.candidate.timing;
        loop {
            sleep((last.sent + timing.retry).remaining()).await;
            last = match self.renew(last).await {
                Ok(renewal) => renewal,
                Err(loss) => return loss,
            };
            gate::extend(last.sent + timing.renew);
        }
    }

    /// This may go on past the gate's deadline, as a renewal that succeeds proves that nobody else has led meanwhile.
    async fn renew(&self, last: Renewal) -> Result<Renewal, Loss> {
        let timing = self.candidate.timing;
        let (expiry, mut grace, mut known) = (last.sent + timing.lease, Duration::ZERO, Some(last.lease));
        while Moment::now() < expiry + grace {
            let attempt = async {
                let lease = if known.is_some() { known.take() } else { self.read().await? };
                match lease.filter(|lease| self.is_ours(lease)) {
                    Some(lease) => self.sign(lease).await.map(Some),
                    None => Ok(None),
                }
            };
            let outcome = attempt.await;
            match outcome {
                Ok(Some(renewal)) if Moment::now() < expiry + grace => return Ok(renewal),
                Ok(Some(_)) => break,
                Ok(None) => return Err(Loss::Taken),
                Err(Fault::Outrun) => {}
                // A process that was frozen past its term gets none.
                Err(fault) if grace.is_zero() && Moment::now() < expiry => {
                    tracing::warn!("cannot renew the Lease: {fault}; trying again");
                    grace = timing.grace();
                }
                Err(_) => sleep(QUICK_RETRY).await,
            }
        }
        Err(Loss::Expired)
    }

    /// Lets a standby take over at once. The gate must be closed.
    pub(super) async fn resign(self) {
        self.leader.send_replace(Leader::Unknown);
        let release = async {
            // A renewal that was cut short may still land.
            while matches!(self.release().await.inspect_err(complain), Err(Fault::Outrun)) {}
        };
        if self.has_stood && timeout(RESIGN_PATIENCE, release).await.is_err() {
            complain(&unanswered());
        }
    }

    async fn release(&self) -> Result<(), Fault> {
        let Some(mut lease) = self.read().await?.filter(|lease| self.is_ours(lease)) else { return Ok(()) };
        lease.spec.get_or_insert_default().holder_identity = None;
        lease.annotations_mut().remove(ADDRESS);
        self.ask(self.api.replace(OUR_LEASE, &PostParams::default(), &lease)).await.map(drop)
    }

    async fn sign(&self, mut lease: Lease) -> Result<Renewal, Fault> {
        let (was_ours, exists) = (self.is_ours(&lease), lease.metadata.resource_version.is_some());
        lease.metadata.name = Some(OUR_LEASE.into());
        match self.candidate.address {
            Some(address) => lease.annotations_mut().insert(ADDRESS.into(), address.to_string()),
            None => lease.annotations_mut().remove(ADDRESS),
        };
        let (spec, now) = (lease.spec.get_or_insert_default(), Some(MicroTime(Timestamp::now())));
        if !was_ours {
            spec.acquire_time.clone_from(&now);
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        (spec.holder_identity, spec.renew_time) = (Some(self.identity.clone()), now);
        spec.lease_duration_seconds = self.candidate.timing.lease.as_secs().try_into().ok();

        let (sent, parameters) = (Moment::now(), PostParams::default());
        let lease = match exists {
            true => self.ask(self.api.replace(OUR_LEASE, &parameters, &lease)).await?,
            false => self.ask(self.api.create(&parameters, &lease)).await?,
        };
        Ok(Renewal { lease, sent })
    }

    async fn read(&self) -> Result<Option<Lease>, Fault> {
        self.ask(self.api.get_opt(OUR_LEASE)).await
    }

    async fn ask<T>(&self, request: impl Future<Output = kube::Result<T>>) -> Result<T, Fault> {
        let answer = timeout(self.candidate.timing.request_limit(), request).await.map_err(|_| unanswered())?;
        answer.map_err(|error| match error {
            kube::Error::Api(status) => match status.code {
                409 => Fault::Outrun,
                403 => Fault::Refused(format!("{}; apply config/default again, or set POD_NAMESPACE", status.message)),
                400 | 404 | 422 => Fault::Refused(status.message),
                _ => Fault::Unavailable(status.message),
            },
            error => Fault::Unavailable(error.to_string()),
        })
    }

    fn is_ours(&self, lease: &Lease) -> bool {
        holder(lease) == Some(&self.identity)
    }
}

fn unanswered() -> Fault {
    Fault::Unavailable("the API server did not answer".into())
}

fn complain(fault: &Fault) {
    if !matches!(fault, Fault::Outrun) {
        tracing::warn!("cannot give up the Lease, so it has to run out: {fault}");
    }
}
