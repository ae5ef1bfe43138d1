//! Changing Redfish resources: ETags, tasks, and reading the effect back.
//!
//! A write that got no answer may have happened, so it is not repeated here: its caller must look first.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::{
    Error, Redfish, Result,
    reply::{Reply, link},
    transport::Request,
};

impl Redfish {
    /// Success does not prove the effect: a task may vanish or outlast `patience`.
    pub(super) async fn post(&self, link: &str, body: &Value, patience: Duration) -> Result<()> {
        self.write(Request::new(Method::POST, link, Some(body)), patience).await
    }

    pub(super) async fn patch(&self, link: &str, body: &Value, patience: Duration) -> Result<()> {
        let mut retries_left = 2;
        loop {
            let current = self.get(link).await?;
            // Some services hand out a weak tag and then accept only its strong form.
            let tag = current.etag().map(|tag| if retries_left == 0 { tag.trim_start_matches("W/") } else { tag });
            let mut request = Request::new(Method::PATCH, link, Some(body));
            request.if_match = tag;
            match self.write(request, patience).await {
                Err(Error::Status { status: 412, .. }) if retries_left > 0 => retries_left -= 1,
                result => return result,
            }
        }
    }

    /// Reads `link` until it shows what a write should have done.
    pub(super) async fn comes_to_show(
        &self,
        link: &str,
        patience: Duration,
        done: impl Fn(&Value) -> bool,
    ) -> Result<bool> {
        let deadline = Instant::now() + patience;
        loop {
            if done(&self.get(link).await?.body) {
                return Ok(true);
            }
            if Instant::now() >= deadline {
                return Ok(false);
            }
            sleep(Duration::from_secs(1)).await;
        }
    }

    async fn write(&self, mut request: Request<'_>, patience: Duration) -> Result<()> {
        request.timeout = patience;
        let reply = self.session.send(&request, &self.credentials).await?;
        match self.await_task(reply, patience).await? {
            Some(reply) if !reply.is_success() && !matches!(reply.status, 302 | 303) => {
                Err(self.session.refusal(&reply, request.method.as_str(), request.link))
            }
            _ => Ok(()),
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
        let deadline = Instant::now() + patience;
        while Instant::now() < deadline {
            sleep(reply.pause()).await;
            reply = self.get_with_retries(&monitor).await?;
            match (reply.status, reply.body["TaskState"].as_str()) {
                (_, Some(state @ ("Exception" | "Killed" | "Cancelled"))) => {
                    return Err(Error::Unable(format!(
                        "ended its task in {state}: {}",
                        self.session.explanation(&reply)
                    )));
                }
                (404 | 410, _) => return Ok(None),
                (_, Some("Completed")) => return Ok(Some(reply)),
                (202, _) | (200, Some(_)) => {}
                _ => return Ok(Some(reply)),
            }
        }
        Ok(None)
    }
}
