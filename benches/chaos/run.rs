//! What all parts of a run share: its settings, its clock, and its count of faults.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    fmt::Display,
    ops::Range,
    path::Path,
    time::{Duration, Instant},
};

use fastrand::Rng;
use jiff::Timestamp;
use tokio::time::{sleep, timeout};

use crate::{faults::Trouble, support::World};

pub struct Settings {
    pub seed: u64,
    pub hosts: u32,
    pub replicas: usize,
    pub chaos: Duration,
    /// How long the hosts have, once the faults have stopped.
    pub recovery: Duration,
}

impl Settings {
    pub fn from_environment() -> Self {
        let positive = |name, default| number(name).inspect(|n| assert!(*n > 0, "{name} is 0")).unwrap_or(default);
        Self {
            seed: number("SEED").unwrap_or_else(|| fastrand::u32(..).into()),
            hosts: positive("HOSTS", 200).try_into().unwrap(),
            replicas: positive("REPLICAS", 2).try_into().unwrap(),
            chaos: Duration::from_secs(positive("CHAOS_SECONDS", 600)),
            // The longest back-off, and then the longest wait for a shutdown.
            recovery: Duration::from_secs(positive("RECOVERY_SECONDS", 300 + 180)),
        }
    }
}

fn number(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

pub struct Run {
    pub settings: Settings,
    pub world: World,
    began: Instant,
    strikes: RefCell<BTreeMap<Trouble, usize>>,
}

impl Run {
    pub fn begin(settings: Settings, world: World) -> Self {
        Self { settings, world, began: Instant::now(), strikes: RefCell::default() }
    }

    /// A folder that is kept.
    pub fn logs(&self) -> &Path {
        &self.world.cluster().dir
    }

    pub fn is_chaotic(&self) -> bool {
        self.began.elapsed() < self.settings.chaos
    }

    /// Cuts a pause short that would last beyond the faults.
    pub fn within_the_chaos(&self, pause: Duration) -> Duration {
        pause.min(self.settings.chaos.saturating_sub(self.began.elapsed()))
    }

    pub fn is_overdue(&self) -> bool {
        self.began.elapsed() >= self.settings.chaos + self.settings.recovery
    }

    pub fn struck(&self, kind: Trouble, times: usize) {
        *self.strikes.borrow_mut().entry(kind).or_default() += times;
    }

    pub fn strikes(&self, kind: Trouble) -> usize {
        self.strikes.borrow().get(&kind).copied().unwrap_or_default()
    }

    pub fn say(&self, what: impl Display) {
        eprintln!("{} {:4} s  {what}", clock(Instant::now()), self.began.elapsed().as_secs());
    }
}

/// As the controller's log would show it.
pub fn clock(time: Instant) -> String {
    (Timestamp::now() - time.elapsed()).strftime("%H:%M:%S%.3f").to_string()
}

pub fn seconds(rng: &mut Rng, range: Range<u64>) -> Duration {
    Duration::from_millis(rng.u64(range.start * 1000..range.end * 1000))
}

/// Repeats a request that is safe to repeat, through whatever the API server suffers.
pub async fn insist<T, F: Future<Output = kube::Result<T>>>(request: impl Fn() -> F) -> T {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        let failure = match timeout(Duration::from_secs(30), request()).await {
            Ok(Ok(answer)) => return answer,
            Ok(Err(kube::Error::Api(status))) if matches!(status.code, 400 | 422) => panic!("{status}"),
            Ok(Err(error)) => error.to_string(),
            Err(elapsed) => elapsed.to_string(),
        };
        assert!(Instant::now() < deadline, "the API server keeps failing: {failure}");
        sleep(Duration::from_millis(fastrand::u64(200..1000))).await;
    }
}
