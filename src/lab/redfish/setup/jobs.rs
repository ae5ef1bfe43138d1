//! The long tasks: flashes, settings and volume changes. They run now, or in the server's next start.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use serde_json::{Value, json};

use crate::lab::{
    Server,
    behaviour::Oddity,
    lock,
    machine::{Engine, Machine},
    redfish::{Outcome, Reply, Request, tasks},
    service::Service,
    setup::{Job, JobKind, JobState},
};

const TICK: Duration = Duration::from_millis(20);

/// A test's say in how jobs end.
#[derive(Default)]
pub struct Fate {
    pub held: Mutex<bool>,
    pub next_failure: Mutex<Option<String>>,
}

#[derive(Clone)]
pub struct Handle {
    service: Arc<Service>,
    server: Server,
    index: usize,
}

impl Handle {
    pub fn open(service: &Arc<Service>, server: &Server, kind: JobKind, state: JobState) -> Self {
        let jobs = &mut server.machine().setup.jobs;
        jobs.push(Job { kind, state, polled: false, forgotten: false });
        Self { service: service.clone(), server: server.clone(), index: jobs.len() - 1 }
    }

    pub fn accepted(&self) -> Reply {
        let (id, job) = (id(&self.server, self.index), self.server.machine().setup.jobs[self.index].clone());
        let reply = if self.service.behaviour.has(Oddity::TaskInLocationOnly) {
            Reply::empty(202)
        } else {
            Reply::json(202, document(&self.service, &id, &job))
        };
        reply.header("location", tasks::monitor(&id))
    }

    /// Unless a loss of power has ended it.
    pub fn enter(&self, state: JobState) {
        let mut machine = self.server.machine();
        let job = &mut machine.setup.jobs[self.index];
        if job.state == JobState::Running {
            job.state = state;
        }
    }

    /// Waits for its turn, does the work and lets a boot that waited go on. Gives whether the work was done.
    pub async fn run(self, work: impl FnOnce(&mut Machine)) -> bool {
        self.wait_while(|state| *state == JobState::Scheduled).await;
        tokio::time::sleep(self.service.behaviour.task_delay).await;
        self.wait_while(|state| *state == JobState::Running && *lock(&self.service.fate.held)).await;
        let mut machine = self.server.machine();
        let job = &mut machine.setup.jobs[self.index];
        if job.state == JobState::Running {
            job.state = JobState::Ended(lock(&self.service.fate.next_failure).take().map_or(Ok(()), Err));
        }
        let (done, kind) = (job.state == JobState::Ended(Ok(())), job.kind);
        if done {
            work(&mut machine);
        } else if kind == JobKind::Settings {
            machine.setup.pending.clear();
        }
        machine.end_self_test();
        done
    }

    async fn wait_while(&self, waits: impl Fn(&JobState) -> bool) {
        let goes_on = || {
            let machine = self.server.machine();
            waits(&machine.setup.jobs[self.index].state) && !matches!(machine.engine, Engine::Retired)
        };
        while goes_on() {
            tokio::time::sleep(TICK).await;
        }
    }
}

pub fn forget_all(service: &Service) {
    for server in &service.servers {
        server.machine().setup.jobs.iter_mut().for_each(|job| job.forgotten = true);
    }
}

fn id(server: &Server, index: usize) -> String {
    format!("JID_{}_{index}", server.id())
}

fn shown(service: &Service) -> Vec<(String, &Server, usize)> {
    let mut shown = Vec::new();
    for server in &service.servers {
        for (index, job) in server.machine().setup.jobs.iter().enumerate() {
            let vanished = service.behaviour.has(Oddity::EndedTasksVanish) && matches!(job.state, JobState::Ended(_));
            if !job.forgotten && !vanished {
                shown.push((id(server, index), server, index));
            }
        }
    }
    shown
}

pub fn ids(service: &Service) -> Vec<String> {
    shown(service).into_iter().map(|(id, ..)| id).collect()
}

pub fn read(service: &Service, request: &Request, id: &str, by_monitor: bool) -> Outcome {
    let (_, server, index) = shown(service).into_iter().find(|job| job.0 == id).ok_or_else(|| request.not_found())?;
    let job = &mut server.machine().setup.jobs[index];
    if !std::mem::replace(&mut job.polled, true) && service.behaviour.has(Oddity::TasksAppearLate) {
        return Err(request.not_found());
    }
    match &job.state {
        _ if !by_monitor => request.read(document(service, id, job)),
        JobState::Ended(result) => {
            job.forgotten = service.behaviour.has(Oddity::MonitorDeletesTask);
            result.clone().map(|()| Reply::empty(204)).map_err(|why| Reply::error(400, "GeneralError", why))
        }
        _ => Ok(Reply::json(202, document(service, id, job))),
    }
}

fn document(service: &Service, id: &str, job: &Job) -> Value {
    let own_words = service.behaviour.has(Oddity::ScheduledLooksStarted);
    let (state, percent, message) = match &job.state {
        JobState::Scheduled if own_words => ("Starting", 0, None),
        JobState::Scheduled => ("Pending", 0, Some(("Base.1.12.ResetRequired", "The server must be reset."))),
        JobState::Running => ("Running", 50, None),
        JobState::Ended(Ok(())) => ("Completed", 100, None),
        JobState::Ended(Err(why)) => ("Exception", 100, Some(("Base.1.12.GeneralError", why.as_str()))),
    };
    let messages: Vec<_> = message.iter().map(|(id, text)| json!({"MessageId": id, "Message": text})).collect();
    let mut task = json!({
        "@odata.id": tasks::path(id),
        "@odata.type": "#Task.v1_4_3.Task",
        "Id": id,
        "Name": "Task",
        "TaskState": state,
        "TaskStatus": if state == "Exception" { "Critical" } else { "OK" },
        "TaskMonitor": tasks::monitor(id),
        "PercentComplete": percent,
        "Messages": messages,
    });
    if own_words && job.state == JobState::Scheduled {
        task["Oem"] = json!({"Dell": {"JobState": "Scheduled"}});
    }
    task
}
