//! Sending a write whose work goes on after the answer, so that its caller can tell whether it may have begun.

use std::time::Duration;

use reqwest::Method;
use serde_json::Value;
use tokio::time::sleep;

use crate::bmc::redfish::{
    Error, Redfish, Result,
    reply::{Reply, link, uri},
    transport::Request,
    write::{BUSY_LIMIT, POLLS_FOR_A_NEW_TASK, Pauses},
};

/// A BIOS can take over a minute to answer, and some BMCs fetch an image first.
pub const PATIENCE: Duration = Duration::from_secs(180);
/// It goes into the record.
const MAX_TASK_LINK: usize = 2048;

impl Redfish {
    /// Repeats the request only after an answer of 4xx that says "not now". `secrets` are in `body`.
    pub(super) async fn begin(
        &self,
        method: Method,
        link: &str,
        body: Option<&Value>,
        secrets: &[&str],
    ) -> Result<Reply> {
        let mut pauses = Pauses::within(BUSY_LIMIT);
        loop {
            let mut request = Request::new(method.clone(), link, body);
            request.timeout = PATIENCE;
            let mut reply = self.session.send(&request, &self.credentials).await?;
            if reply.is_accepted() {
                return Ok(reply);
            }
            if reply.status >= 500 || !reply.is_busy() || !pauses.take().await {
                strike_out(&mut reply.body, secrets);
                return Err(self.session.refusal(&reply, method.as_str(), link).of_unrepeatable_write());
            }
        }
    }

    /// The task that an answer names, once it has appeared: from here on, its absence means that it is gone.
    ///
    /// The Task resource is preferred to its monitor, as reading an XCC's monitor deletes a task that has ended.
    pub(super) async fn task_in(&self, reply: &Reply) -> Option<String> {
        let is_about_a_task = |location: &&str| {
            reply.status == 202 || ["/task", "/jobs/"].iter().any(|word| location.to_lowercase().contains(word))
        };
        let named = own_link(&reply.body).or(reply.header("location").filter(is_about_a_task));
        let named = self.session.transport.local_part(named.or(uri(&reply.body["TaskMonitor"]))?);
        let named = named.filter(|link| link.len() <= MAX_TASK_LINK)?;
        for _ in 0..POLLS_FOR_A_NEW_TASK {
            match self.get_with_retries(&named).await {
                Ok(poll) if poll.status == 404 => sleep(poll.pause()).await,
                Ok(poll) => {
                    let own = own_link(&poll.body).and_then(|own| self.session.transport.local_part(own));
                    return own.or(Some(named));
                }
                Err(_) => break,
            }
        }
        Some(named)
    }
}

fn own_link(task: &Value) -> Option<&str> {
    let is_a_task = task["TaskState"].is_string() || task["@odata.type"].as_str()?.starts_with("#Task.");
    link(task).filter(|_| is_a_task)
}

/// For a failure of the reads that come before a write.
pub fn nothing_begun(error: Error) -> Error {
    if error.is_about_the_password() { error } else { Error::Unable(error.to_string()) }
}

/// For whatever goes wrong after a write was accepted.
pub fn begun(error: Error) -> Error {
    Error::MayHaveActed(Box::new(error))
}

pub fn named_no_task(work: &str) -> Error {
    begun(Error::Unable(format!("accepted {work} and named no task, so its end cannot be told")))
}

fn strike_out(value: &mut Value, secrets: &[&str]) {
    match value {
        Value::String(text) => secrets.iter().for_each(|secret| *text = text.replace(secret, "***")),
        Value::Array(values) => values.iter_mut().for_each(|value| strike_out(value, secrets)),
        Value::Object(values) => values.values_mut().for_each(|value| strike_out(value, secrets)),
        _ => {}
    }
}
