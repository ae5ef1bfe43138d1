//! Carries out changes, at once or as tasks that a client must follow.

use std::{
    collections::HashSet,
    fmt::Display,
    sync::{Arc, Mutex},
};

use serde_json::{Value, json};

use super::{Outcome, Reply, Request, collection, link, setup::jobs};
use crate::lab::{behaviour::Oddity, lock, service::Service};

pub const SERVICE: &str = "/redfish/v1/TaskService";
const TASKS: &str = "/redfish/v1/TaskService/Tasks";

#[derive(Default)]
pub struct Tasks {
    /// By task id, `None` while the task runs.
    outcomes: Mutex<Vec<Option<Outcome>>>,
    polled: Mutex<HashSet<usize>>,
}

pub async fn perform(service: &Arc<Service>, change: impl Future<Output = Outcome> + Send + 'static) -> Outcome {
    if service.behaviour.tasks { Ok(start(service, change)) } else { change.await }
}

pub fn start(service: &Arc<Service>, change: impl Future<Output = Outcome> + Send + 'static) -> Reply {
    let id = {
        let mut tasks = lock(&service.tasks.outcomes);
        tasks.push(None);
        tasks.len() - 1
    };
    let service = service.clone();
    tokio::spawn(async move {
        tokio::time::sleep(service.behaviour.task_delay).await;
        let outcome = change.await;
        lock(&service.tasks.outcomes)[id] = Some(outcome);
    });
    running(id)
}

pub fn route(service: &Service, request: &Request, rest: &[&str]) -> Outcome {
    let tasks = lock(&service.tasks.outcomes);
    let find = |id: &str| id.parse().ok().filter(|id: &usize| *id < tasks.len()).ok_or_else(|| request.not_found());
    match rest {
        [] => request.read(json!({
            "@odata.id": SERVICE,
            "@odata.type": "#TaskService.v1_1_4.TaskService",
            "Id": "TaskService",
            "Name": "Task Service",
            "Tasks": link(TASKS),
        })),
        ["Tasks"] => collection(
            service,
            request,
            TASKS,
            "Task",
            (0..tasks.len()).map(path).chain(jobs::ids(service).into_iter().map(path)),
        ),
        [place @ ("Tasks" | "TaskMonitors"), id] if id.starts_with("JID_") => {
            jobs::read(service, request, id, *place == "TaskMonitors")
        }
        ["Tasks", id] => find(id).and_then(|id| request.read(document(id, tasks[id].as_ref()))),
        ["TaskMonitors", id] if request.is_read() => {
            let id = find(id)?;
            if service.behaviour.has(Oddity::TasksAppearLate) && lock(&service.tasks.polled).insert(id) {
                return Err(request.not_found());
            }
            tasks[id].clone().unwrap_or_else(|| Ok(running(id)))
        }
        _ => Err(request.not_found()),
    }
}

pub fn path(id: impl Display) -> String {
    format!("{TASKS}/{id}")
}

pub fn monitor(id: impl Display) -> String {
    format!("{SERVICE}/TaskMonitors/{id}")
}

fn running(id: usize) -> Reply {
    Reply::json(202, document(id, None)).header("location", monitor(id)).header("retry-after", 1)
}

fn document(id: usize, outcome: Option<&Outcome>) -> Value {
    let (state, status, messages) = match outcome {
        None => ("Running", "OK", None),
        Some(Ok(_)) => ("Completed", "OK", None),
        Some(Err(refusal)) => ("Exception", "Critical", refusal.messages()),
    };
    json!({
        "@odata.id": path(id),
        "@odata.type": "#Task.v1_4_3.Task",
        "Id": id.to_string(),
        "Name": "Task",
        "TaskState": state,
        "TaskStatus": status,
        "TaskMonitor": monitor(id),
        "Messages": messages.unwrap_or(&json!([])),
    })
}
