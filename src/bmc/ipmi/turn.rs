//! Who may run ipmitool, and what is remembered of a BMC between runs: its cipher suite and a rejected password.

use std::{net::SocketAddr, time::Duration};

use tokio::{
    sync::{MutexGuard, Semaphore, SemaphorePermit},
    time::{Instant, timeout_at},
};

use super::{
    Error, Ipmi, Result, probe,
    request::{Control, Reply, Request},
    tool::{self, Suite},
};
use crate::{bmc::Credentials, gate, lifecycle::LOGIN_BACK_OFF};

/// The processes of the whole fleet. BMCs that stalled last time queue apart, so that they cannot starve the rest.
pub struct Lanes {
    sound: Semaphore,
    stalled: Semaphore,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { sound: Semaphore::new(32), stalled: Semaphore::new(8) }
    }
}

#[derive(Default)]
pub struct Endpoint {
    /// The one that last opened a session.
    suite: Option<Suite>,
    stalled: bool,
    rejected: Option<Rejection>,
    /// A login that may have counted as failed is not tried with the other suite.
    pub one_try: bool,
}

struct Rejection {
    credentials: Credentials,
    at: Instant,
    error: Error,
}

impl Rejection {
    fn bars(&self, credentials: &Credentials) -> bool {
        self.credentials.same_login(credentials)
            && self.credentials.secret_digest == credentials.secret_digest
            && self.at.elapsed() < LOGIN_BACK_OFF.unsigned_abs()
    }
}

/// The sole right to talk to a BMC, which has just accepted a login.
pub struct Turn<'a> {
    bmc: &'a Ipmi,
    endpoint: MutexGuard<'a, Endpoint>,
    peer: SocketAddr,
    suite: Suite,
    _place: SemaphorePermit<'a>,
}

impl<'a> Turn<'a> {
    /// `reads` may be sent twice, once with each cipher suite.
    pub async fn begin<const N: usize>(
        bmc: &'a Ipmi,
        patience: Duration,
        reads: [Request; N],
    ) -> Result<(Self, [Reply; N])> {
        let deadline = Instant::now() + patience;
        let endpoint = timeout_at(deadline, bmc.endpoint.lock()).await.map_err(|_| Error::Crowded)?;
        if let Some(rejection) = endpoint.rejected.as_ref().filter(|rejection| rejection.bars(&bmc.credentials)) {
            return Err(rejection.error.clone());
        }
        let peer = probe::find(&bmc.address).await?;
        let lane = if endpoint.stalled { &bmc.lanes.stalled } else { &bmc.lanes.sound };
        let place = timeout_at(deadline, lane.acquire()).await.ok().and_then(|place| place.ok());
        let suite = endpoint.suite.unwrap_or_default();
        let mut turn = Self { bmc, endpoint, peer, suite, _place: place.ok_or(Error::Crowded)? };

        let error = match turn.log_in(reads).await {
            Ok(replies) => {
                (turn.endpoint.suite, turn.endpoint.rejected) = (Some(turn.suite), None);
                return Ok((turn, replies));
            }
            // Silence is an ordinary fault if the password has worked before.
            Err(Error::LoginUnanswered) if !bmc.credentials.known_good => Error::LoginIgnored,
            Err(error) => error,
        };
        match error {
            Error::Rejected | Error::LoginIgnored => {
                let credentials = bmc.credentials.clone();
                turn.endpoint.rejected = Some(Rejection { credentials, at: Instant::now(), error: error.clone() });
            }
            // New firmware may have dropped the suite without a word.
            _ => turn.endpoint.suite = None,
        }
        Err(error)
    }

    /// Some BMCs agree to a suite that they lack and then fail the login, so until one has worked, any failure is
    /// reason to try the other. A wrong password thus costs at most two logins.
    async fn log_in<const N: usize>(&mut self, reads: [Request; N]) -> Result<[Reply; N]> {
        let first = match self.send(reads).await {
            Ok(replies) => return Ok(replies),
            Err(error @ (Error::NoTool | Error::TooOld)) => return Err(error),
            Err(error @ (Error::Rejected | Error::LoginUnanswered)) if self.endpoint.one_try => return Err(error),
            Err(error) if self.endpoint.suite.is_some() && error != Error::NoSuite => return Err(error),
            Err(error) => error,
        };
        self.suite = self.suite.other();
        let second = self.send(reads).await;
        second.map_err(|second| if second == Error::NoSuite || first == Error::Rejected { first } else { second })
    }

    pub async fn send<const N: usize>(&mut self, requests: [Request; N]) -> Result<[Reply; N]> {
        let run = Box::pin(tool::run(self.bmc, self.peer, self.suite, &requests));
        let result = match requests.into_iter().all(Request::is_read) {
            true => run.await,
            false => gate::guard(run).await.map_err(|gate::Closed| Error::Gate)?,
        };
        self.endpoint.stalled = match &result {
            Ok(replies) => replies.contains(&Err(Error::Stalled)),
            Err(error) => matches!(error, Error::Stalled | Error::LoginUnanswered),
        };
        result
    }

    pub async fn control(&mut self, control: Control) -> Result<()> {
        let [reply] = self.send([Request::Control(control)]).await?;
        reply.map(drop)
    }
}
