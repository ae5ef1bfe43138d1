//! Changing Redfish resources: ETags, tasks, a BMC that is busy, and reading the effect back.
//!
//! A write is repeated here only if the BMC has said that it did not do it. One that got no answer may have happened,
//! so its caller must look first.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    Error, Redfish, Result, allowance,
    reply::{Reply, link},
    transport::Request,
};

/// An iDRAC is busy for up to 20 s after a change.
pub const BUSY_LIMIT: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);
/// A task's address may be handed out before there is anything at it.
pub const POLLS_FOR_A_NEW_TASK: usize = 6;

/// A resource as it was read, which is all that a PATCH of it needs.
pub struct Resource {
    pub path: String,
    pub body: Value,
    etag: Option<String>,
}

impl Resource {
    pub fn unread(path: &str) -> Self {
        Self { path: path.to_owned(), body: Value::Null, etag: None }
    }
}

#[derive(Clone, Copy)]
enum Wait {
    ForTheAnswer(Duration),
    ForTheTask(Duration),
}

/// What the BMC says of a write that it has not refused.
#[derive(Clone, Copy, PartialEq)]
pub enum Written {
    Done,
    /// Its task vanished or took too long.
    Unknown,
}

impl From<Option<Reply>> for Written {
    fn from(last: Option<Reply>) -> Self {
        if last.is_some() { Self::Done } else { Self::Unknown }
    }
}

/// Growing pauses between attempts, up to a limit.
pub struct Pauses {
    next: Duration,
    deadline: Instant,
}

impl Pauses {
    pub fn within(limit: Duration) -> Self {
        Self { next: FIRST_PAUSE, deadline: Instant::now() + limit }
    }

    /// Returns false, at once, when the time is up.
    pub async fn take(&mut self) -> bool {
        if Instant::now() >= self.deadline {
            return false;
        }
        sleep(self.next).await;
        self.next = (self.next * 2).min(LONGEST_PAUSE);
        true
    }
}

/// What to send as `If-Match`. BMCs disagree, and say so only by refusing.
#[derive(Clone, Copy)]
enum Precondition {
    AsRead,
    ReadAgain,
    WithoutWeakness,
    Nothing,
    Any,
}

impl Redfish {
    pub(super) async fn resource(&self, path: &str) -> Result<Resource> {
        let reply = self.get(path).await?;
        Ok(Resource { path: path.to_owned(), etag: reply.etag(), body: reply.body })
    }

    /// Never with `If-Match`, which an iDRAC 10 refuses on an action.
    pub(super) async fn post(&self, link: &str, body: &Value, patience: Duration) -> Result<Written> {
        self.write_when_free(Method::POST, link, body, None, Wait::ForTheTask(patience)).await.map(Written::from)
    }

    /// For a caller that must look again before it tries a busy BMC again.
    pub(super) async fn post_once(&self, link: &str, body: &Value, patience: Duration) -> Result<Written> {
        self.write(Request::new(Method::POST, link, Some(body)), Wait::ForTheTask(patience)).await.map(Written::from)
    }

    pub(super) async fn patch(&self, resource: &Resource, body: &Value, patience: Duration) -> Result<Written> {
        self.patch_and(Wait::ForTheTask(patience), resource, body).await.map(Written::from)
    }

    /// Gives the first answer, and leaves a task in it to the caller.
    pub(super) async fn begin_patch(&self, resource: &Resource, body: &Value, patience: Duration) -> Result<Reply> {
        let answer = self.patch_and(Wait::ForTheAnswer(patience), resource, body).await;
        answer.map_err(Error::of_unrepeatable_write)?.ok_or(Error::Silent(patience))
    }

    async fn patch_and(&self, wait: Wait, resource: &Resource, body: &Value) -> Result<Option<Reply>> {
        use Precondition::{Any, AsRead, Nothing, ReadAgain, WithoutWeakness};
        let mut etag = resource.etag.clone();
        let mut fallbacks = if etag.is_some() { vec![Any, Nothing, WithoutWeakness, ReadAgain] } else { vec![Any] };
        let mut precondition = AsRead;
        loop {
            if matches!(precondition, ReadAgain) {
                etag = self.get(&resource.path).await?.etag();
            }
            let if_match = match precondition {
                AsRead | ReadAgain => etag.as_deref(),
                WithoutWeakness => etag.as_deref().map(|tag| tag.trim_start_matches("W/")),
                Nothing => None,
                Any => Some("*"),
            };
            let result = self.write_when_free(Method::PATCH, &resource.path, body, if_match, wait).await;
            match fallbacks.pop() {
                Some(next) if result.as_ref().is_err_and(Error::is_about_the_etag) => precondition = next,
                _ => return result,
            }
        }
    }

    /// Reads `link` until it shows what a write should have done, and gives that reading.
    pub(super) async fn comes_to_show(
        &self,
        link: &str,
        patience: Duration,
        done: impl Fn(&Value) -> bool,
    ) -> Result<Option<Value>> {
        let deadline = Instant::now() + patience;
        loop {
            let body = allowance::separate(self.get(link)).await?.body;
            if done(&body) {
                return Ok(Some(body));
            }
            if Instant::now() >= deadline {
                return Ok(None);
            }
            sleep(FIRST_PAUSE).await;
        }
    }

    async fn write_when_free(
        &self,
        method: Method,
        link: &str,
        body: &Value,
        if_match: Option<&str>,
        wait: Wait,
    ) -> Result<Option<Reply>> {
        let mut pauses = Pauses::within(BUSY_LIMIT);
        loop {
            let mut request = Request::new(method.clone(), link, Some(body));
            request.if_match = if_match;
            let result = self.write(request, wait).await;
            if !result.as_ref().is_err_and(Error::is_busy) || !pauses.take().await {
                return result;
            }
        }
    }

    async fn write(&self, mut request: Request<'_>, wait: Wait) -> Result<Option<Reply>> {
        let (Wait::ForTheAnswer(patience) | Wait::ForTheTask(patience)) = wait;
        request.timeout = patience;
        let reply = self.session.send(&request, &self.credentials).await?;
        let last = match wait {
            Wait::ForTheAnswer(_) => Some(reply),
            Wait::ForTheTask(_) => self.await_task(reply, patience).await?,
        };
        match last {
            Some(reply) if !reply.is_accepted() => {
                Err(self.session.refusal(&reply, request.method.as_str(), request.link))
            }
            last => Ok(last),
        }
    }

    /// The final answer behind a 202, or `None` if it cannot be known.
    pub(super) async fn await_task(&self, mut reply: Reply, patience: Duration) -> Result<Option<Reply>> {
        if reply.status != 202 {
            return Ok(Some(reply));
        }
        let location = reply.header("location").or(reply.body["TaskMonitor"].as_str()).or(link(&reply.body));
        let Some(monitor) = location.and_then(|location| self.session.transport.local_part(location)) else {
            return Ok(None);
        };
        let (deadline, mut polls_to_appear) = (Instant::now() + patience, POLLS_FOR_A_NEW_TASK);
        while Instant::now() < deadline {
            sleep(reply.pause()).await;
            reply = allowance::separate(self.get_with_retries(&monitor)).await?;
            let failed =
                |how: &str| Error::Unable(format!("ended its task in {how}: {}", self.session.explanation(&reply)));
            match (reply.status, reply.body["TaskState"].as_str()) {
                (_, Some(state @ ("Exception" | "Killed" | "Cancelled"))) => return Err(failed(state)),
                (_, Some("Completed")) if reply.body["TaskStatus"] == "Critical" => return Err(failed("failure")),
                (404, _) if polls_to_appear > 1 => polls_to_appear -= 1,
                (404 | 410, _) => return Ok(None),
                (_, Some("Completed")) => return Ok(Some(reply)),
                (202, _) | (200, Some(_)) => polls_to_appear = 0,
                // This may be about the poll rather than the task, so it is no leave to write again.
                _ if reply.is_busy() || matches!(reply.status, 401 | 403 | 405) => return Ok(None),
                _ => return Ok(Some(reply)),
            }
        }
        Ok(None)
    }
}
