//! How far a task has come. In doubt it is running, because the other answers are leave to restart the server.

use serde_json::Value;

use crate::{
    bmc::redfish::{
        Error, Redfish, Result, allowance,
        reply::{Reply, link, one_or_many},
    },
    lifecycle::setup::TaskState,
    text,
};

/// Messages by which a task says that it goes on at the server's next start. The last is an iDRAC's.
const AWAITS_START: [&str; 4] = ["ResetRequired", "AwaitToUpdate", "AwaitToActivate", "JCP001"];

impl Redfish {
    pub(super) async fn read_task(&self, link: &str) -> Result<TaskState> {
        let reply = self.get_with_retries(link).await?;
        let failed = |reply: &Reply| {
            let why = Some(self.session.explanation(reply)).filter(|why| !why.is_empty());
            TaskState::Failed(why.unwrap_or_else(|| "the BMC gives no reason".into()))
        };
        // A monitor ends by giving the answer of the operation itself.
        let is_a_monitor = link.to_lowercase().contains("mon");
        match (reply.status, progress(&reply.body)) {
            (404 | 410, _) => Ok(TaskState::Gone),
            (_, Some(TaskState::Failed(_))) => Ok(failed(&reply)),
            (200..300, Some(state)) => Ok(state),
            (202, None) => Ok(TaskState::Running { percent: None }),
            (201 | 204, None) => Ok(TaskState::Done),
            (200, None) if reply.size == 0 || (is_a_monitor && reply.body.is_object()) => Ok(TaskState::Done),
            (200, None) => Err(Error::Malformed(text::line(link, 200))),
            (400 | 409, None) if is_a_monitor && !reply.is_busy() => Ok(failed(&reply)),
            _ => Err(self.session.refusal(&reply, "GET", link)),
        }
    }

    pub(super) async fn read_open_tasks(&self) -> Result<Vec<String>> {
        let root = self.checked_root().await?;
        let Some(service) = self.get_optional(link(&root["Tasks"]).or(link(&root["TaskService"]))).await? else {
            return Ok(Vec::new());
        };
        let mut open = Vec::new();
        // Not `parts`, which would follow a task that answers 202 to its end.
        for task in self.members(&service["Tasks"]).await? {
            let state = allowance::separate(self.read_task(&task)).await?;
            if matches!(state, TaskState::Running { .. } | TaskState::AwaitsStart) {
                open.push(task);
            }
        }
        Ok(open)
    }
}

/// `None` if this is no task or job. A failure comes without its reason.
fn progress(task: &Value) -> Option<TaskState> {
    let job_state = task["Oem"]["Dell"]["JobState"].as_str().or(task["JobState"].as_str());
    let state = task["TaskState"].as_str().or(job_state)?;
    // Earlier messages stay in the list when the task moves on.
    let last_message = one_or_many(&task["Messages"]).last().and_then(|message| message["MessageId"].as_str());
    let says_it_waits =
        last_message.and_then(|id| id.rsplit('.').next()).is_some_and(|key| AWAITS_START.contains(&key));
    let asked_to_wait = task["Payload"]["JsonBody"].as_str().is_some_and(|request| request.contains("\"OnReset\""));
    Some(match state {
        "Exception" | "Killed" | "Cancelled" | "Failed" | "CompletedWithErrors" => TaskState::Failed(String::new()),
        "Completed" if task["TaskStatus"] == "Critical" => TaskState::Failed(String::new()),
        "Completed" => TaskState::Done,
        _ if job_state == Some("Scheduled") => TaskState::AwaitsStart,
        "New" | "Starting" | "Pending" | "Suspended" if says_it_waits => TaskState::AwaitsStart,
        // Otherwise `Pending` may be a place in a queue, from which a flash starts at any moment.
        "New" | "Pending" if asked_to_wait => TaskState::AwaitsStart,
        _ => {
            let percent = task["PercentComplete"].as_u64().and_then(|percent| u8::try_from(percent).ok());
            TaskState::Running { percent: percent.filter(|percent| *percent <= 100) }
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_task_that_says_so_awaits_a_start() {
        let message = |key: &str| json!({ "MessageId": format!("Update.1.0.{key}") });
        let moved_on = [message("AwaitToUpdate"), message("InstallingOnComponent")];
        for (task, waits) in [
            (json!({ "TaskState": "Pending" }), false),
            (json!({ "TaskState": "Unheard of", "PercentComplete": 300 }), false),
            (json!({ "TaskState": "Pending", "Messages": moved_on }), false),
            (json!({ "TaskState": "Running", "Messages": [message("ResetRequired")] }), false),
            (json!({ "TaskState": "Pending", "Messages": message("AwaitToUpdate") }), true),
            (json!({ "TaskState": "New", "Payload": { "JsonBody": r#"{"ApplyTime":"OnReset"}"# } }), true),
            (json!({ "JobState": "Scheduled" }), true),
        ] {
            let wanted = if waits { TaskState::AwaitsStart } else { TaskState::Running { percent: None } };
            assert_eq!(progress(&task), Some(wanted), "{task}");
        }
    }

    #[test]
    fn fuzz_tasks() {
        let messages = json!([{ "MessageId": "Update.1.0.AwaitToUpdate" }]);
        let samples = ["Running", "Completed"]
            .map(|state| json!({ "TaskState": state, "PercentComplete": 5, "Messages": messages }));
        crate::fuzz::json(&samples, |task| {
            match progress(task)? {
                TaskState::Done => assert_eq!(task["TaskState"], "Completed"),
                TaskState::Running { percent } => assert!(percent <= Some(100)),
                _ => {}
            }
            Some(())
        });
    }
}
