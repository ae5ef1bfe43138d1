pub mod controller;
pub mod image;
pub mod machine;

use std::{
    ffi::OsStr,
    fs::File,
    io::Write,
    os::unix::fs::FileExt,
    path::Path,
    process::{Command, Output, Stdio},
    sync::Arc,
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rackwright::{
    agent::{self, Log},
    protocol::{Call, CleanMethod, Cleaning, Drive, Install, JobState, Order, Task},
};
use tokio::task::JoinHandle;

use self::{controller::Controller, image::Image, machine::Machine};

pub const MIB: u64 = 1 << 20;
pub const DIRT: u8 = 0xdd;
pub const CONFIG_DRIVE: &[u8] = b"stands for an ISO, which the agent does not look into";

/// An agent that runs on a machine and calls a controller.
pub struct Rig {
    pub controller: Controller,
    pub machine: Arc<Machine>,
    pub agent: JoinHandle<agent::Error>,
    pub log: Log,
}

impl Rig {
    pub fn start() -> Self {
        Self::calling(Controller::start())
    }

    pub fn calling(controller: Controller) -> Self {
        let (machine, log, config) = (Arc::new(Machine::new()), Log::default(), controller.config.clone());
        let (server, agent_log) = (machine.clone(), log.clone());
        let agent = tokio::spawn(async move { agent::run(&config, server, agent_log).await });
        Self { controller, machine, agent, log }
    }

    pub fn order(&self, task: Task) -> u32 {
        self.order_with(task, Some(BASE64_STANDARD.encode(CONFIG_DRIVE)))
    }

    pub fn order_with(&self, task: Task, config_drive: Option<String>) -> u32 {
        let number = self.controller.order.borrow().as_ref().map_or(1, |order| order.number + 1);
        self.controller.order.send_replace(Some(Order { number, task, config_drive }));
        number
    }

    pub fn last_call(&self) -> Option<Call> {
        self.controller.calls.lock().unwrap().last().cloned()
    }

    pub async fn outcome(&self, number: u32) -> JobState {
        let ended = || {
            let job = self.last_call()?.job.filter(|job| job.number == number)?;
            Some(job.state).filter(|state| !matches!(state, JobState::Running { .. }))
        };
        self.until("the job's end", || ended().is_some()).await;
        ended().unwrap()
    }

    pub async fn succeeds(&self, task: Task) {
        assert_eq!(self.outcome(self.order(task)).await, JobState::Done);
    }

    pub async fn fails(&self, task: Task, words: &str) {
        let state = self.outcome(self.order(task)).await;
        assert!(matches!(&state, JobState::Failed { message, .. } if message.contains(words)), "{words}: {state:?}");
    }

    pub async fn reaches_step(&self, name: &str) {
        let state = || Some(self.last_call()?.job?.state);
        self.until(name, || matches!(state(), Some(JobState::Running { step, .. }) if step == name)).await;
    }

    pub async fn logs(&self, words: &str) {
        self.until(words, || self.log.lines().iter().any(|line| line.contains(words))).await;
    }

    pub async fn until(&self, what: &str, condition: impl Fn() -> bool) {
        for _ in 0..12_000 {
            if condition() {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("waited in vain for {what}: {:#?}", self.log.lines());
    }

    /// Offers the image, and gives the task that installs it.
    pub fn install(&self, image: &Image, drive: &Drive, cleaned: &[&Drive]) -> Task {
        *self.controller.extents.lock().unwrap() = image.extents.clone();
        let cleaning = Some(cleaning(CleanMethod::Metadata, cleaned)).filter(|_| !cleaned.is_empty());
        Task::Install(Box::new(Install { cleaning, drive: drive.clone(), image: image.packed.clone() }))
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.agent.abort();
    }
}

pub fn cleaning(method: CleanMethod, drives: &[&Drive]) -> Cleaning {
    Cleaning { method, drives: drives.iter().copied().cloned().collect() }
}

pub fn read(path: &Path, offset: u64, length: u64) -> Vec<u8> {
    let mut bytes = vec![0; length as usize];
    File::open(path).unwrap().read_exact_at(&mut bytes, offset).unwrap();
    bytes
}

pub fn write(path: &Path, offset: u64, bytes: &[u8]) {
    File::options().write(true).open(path).unwrap().write_all_at(bytes, offset).unwrap();
}

pub fn is_all(byte: u8, bytes: &[u8]) -> bool {
    bytes == vec![byte; bytes.len()]
}

/// Runs a program with these words and then `last` as its arguments.
pub fn attempt(words: &str, last: impl AsRef<OsStr>, input: &str) -> Output {
    let mut words = words.split(' ');
    let program = words.next().unwrap();
    let mut child = Command::new(program)
        .env("PATH", format!("{}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()))
        .env("LC_ALL", "C")
        .args(words)
        .arg(last)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| panic!("cannot run {program}, which hack/vm-tools installs: {error}"));
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    child.wait_with_output().unwrap()
}

/// All that a program which must succeed prints.
pub fn tool(words: &str, last: impl AsRef<OsStr>, input: &str) -> String {
    let output = attempt(words, last, input);
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{words}: {text}");
    text
}

/// What blkid finds in a part of a file.
pub fn probe(path: &Path, offset: u64, bytes: u64) -> String {
    let output = attempt(&format!("blkid -p -O {offset} -S {bytes}"), path, "");
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}
