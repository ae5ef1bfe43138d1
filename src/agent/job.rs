//! One order being carried out, on a thread of its own, so that no disk can hold up a call.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread,
};

use tokio::{
    runtime::Handle,
    sync::{oneshot, watch},
};
use tokio_util::sync::CancellationToken;

use super::{
    Log, Server, clean,
    client::Client,
    disk::Disk,
    error::{Failure, Result},
    install::{self, Settings},
    progress::{Progress, Step},
};
use crate::protocol::{Drive, Job, JobState, Order, Task};

/// What every job of one boot works with.
#[derive(Clone)]
pub struct Means {
    pub server: Arc<dyn Server>,
    pub client: Client,
    pub log: Log,
}

/// A job, seen from outside. Dropping it cancels the job.
pub struct Running {
    pub number: u32,
    progress: Arc<Progress>,
    /// Marked as seen up to the last report.
    steps: watch::Receiver<Step>,
    cancel: CancellationToken,
    outcome: oneshot::Receiver<JobState>,
}

impl Running {
    pub fn start(order: Order, means: &Means) -> Self {
        let (sender, outcome) = oneshot::channel();
        let (progress, cancel) = (Arc::new(Progress::default()), CancellationToken::new());
        progress.begin("Starting".into(), 0);
        let context = Context {
            means: means.clone(),
            progress: progress.clone(),
            cancel: cancel.clone(),
            runtime: Handle::current(),
            opened_a_disk: AtomicBool::new(false),
        };
        let running = Self { number: order.number, steps: progress.steps(), progress, cancel, outcome };
        if let Err(error) = thread::Builder::new().spawn(move || sender.send(context.carry_out(order)).is_ok()) {
            means.log.say(Failure::Thread(error).to_string());
        }
        running
    }

    pub fn report(&mut self) -> Job {
        let step = self.steps.borrow_and_update().clone();
        let percent = self.progress.percent_of(&step);
        Job { number: self.number, state: JobState::Running { step: step.name, percent } }
    }

    /// Ready once the step is no longer the one last reported.
    pub fn next_step(&self) -> impl Future<Output = ()> + use<> {
        let mut steps = self.steps.clone();
        async move {
            let _ = steps.changed().await;
        }
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// Ready once, when the job has let go of every disk.
    pub async fn ended(&mut self) -> Job {
        let state = (&mut self.outcome).await.unwrap_or_else(|_| JobState::Failed {
            step: self.steps.borrow().name.clone(),
            message: "the agent could not start a thread".into(),
            untouched: true,
        });
        Job { number: self.number, state }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// A job, seen from inside.
pub struct Context {
    pub means: Means,
    pub progress: Arc<Progress>,
    pub cancel: CancellationToken,
    pub runtime: Handle,
    opened_a_disk: AtomicBool,
}

impl Context {
    fn carry_out(&self, order: Order) -> JobState {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.dispatch(order)));
        outcome.unwrap_or_else(|panic| Err(bug(panic.as_ref()))).unwrap_or_else(|failure| {
            let step = self.progress.steps().borrow().name.clone();
            self.say(format!("{step}: {failure}"));
            JobState::Failed { step, message: failure.to_string(), untouched: !self.opened_a_disk.load(SeqCst) }
        })
    }

    fn dispatch(&self, order: Order) -> Result<JobState> {
        match order.task {
            Task::Inspect => {
                self.step("Inspecting the hardware".into(), 0)?;
                let hardware = self.means.server.inspect(&self.means.log).map_err(Failure::Inspection)?;
                Ok(JobState::Inspected(Box::new(hardware)))
            }
            Task::Clean(cleaning) => clean::clean(self, &cleaning).map(|()| JobState::Done),
            Task::Install(install) => {
                install::install(self, &install, &[], Settings::config_drive(order.config_drive)?)
            }
            Task::InstallCoreos(install) => {
                install::install(self, &install, &[], Settings::coreos(order.config_drive)?)
            }
            Task::InstallWithRaid(install, arrays) => {
                install::install(self, &install, &arrays, Settings::config_drive(order.config_drive)?)
            }
        }
    }

    pub fn say(&self, line: String) {
        self.means.log.say(line);
    }

    pub fn go_on(&self) -> Result<()> {
        if self.cancel.is_cancelled() { Err(Failure::Cancelled) } else { Ok(()) }
    }

    pub fn step(&self, name: String, total_bytes: u64) -> Result<()> {
        self.go_on()?;
        self.means.log.say(&name);
        self.progress.begin(name, total_bytes);
        Ok(())
    }

    pub fn expect_unchanged<'a>(&self, drives: impl IntoIterator<Item = &'a Drive>) -> Result<()> {
        let present = self.means.server.drives();
        let changed = drives.into_iter().find(|drive| !present.contains(drive));
        changed.map_or(Ok(()), |drive| Err(Failure::DriveChanged(drive.to_string())))
    }

    /// Looks again once the drive is open, because only from then on can its name not pass to another disk.
    pub fn open(&self, drive: &Drive) -> Result<Disk> {
        self.go_on()?;
        let disk = Disk::new(self.means.server.open(drive), drive, self.cancel.clone())?;
        self.expect_unchanged([drive])?;
        self.opened_a_disk.store(true, SeqCst);
        Ok(disk)
    }
}

/// Runs `work` on a thread for each item. Of several failures, one that is not a mere consequence is returned.
pub fn in_parallel<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> Result<()> + Sync) -> Result<()> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> =
            items.into_iter().map(|item| thread::Builder::new().spawn_scoped(scope, move || work(item))).collect();
        let failures = threads.into_iter().filter_map(|thread| match thread {
            Ok(thread) => thread.join().map_or_else(|panic| Some(bug(panic.as_ref())), Result::err),
            Err(error) => Some(Failure::Thread(error)),
        });
        failures.min_by_key(|failure| matches!(failure, Failure::Cancelled)).map_or(Ok(()), Err)
    })
}

fn bug(panic: &(dyn Any + Send)) -> Failure {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    Failure::Bug(text.unwrap_or("a panic").into())
}
