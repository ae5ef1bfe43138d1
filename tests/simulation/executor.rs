//! Tasks on one thread and a clock that jumps, so that a seed decides every interleaving.

use std::{
    cell::{Cell, RefCell},
    future::poll_fn,
    rc::Rc,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Wake, Waker},
};

use futures::future::LocalBoxFuture;
use jiff::Timestamp;

/// Since the start of the run.
pub type Millis = i64;
pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const NEVER: Millis = Millis::MAX;

pub fn timestamp(time: Millis) -> Timestamp {
    Timestamp::from_millisecond(1_800_000_000 * SECOND + time).unwrap()
}

/// What the tasks of one process share.
#[derive(Default)]
pub struct Life {
    pub ended: Cell<bool>,
    pub frozen_until: Cell<Millis>,
}

#[derive(Default)]
pub struct Clock {
    now: Cell<Millis>,
    /// The earliest time that the task being polled waits for.
    alarm: Cell<Millis>,
    woken: Cell<bool>,
    spawned: RefCell<Vec<Task>>,
}

struct Task {
    life: Rc<Life>,
    future: LocalBoxFuture<'static, ()>,
    woken: Arc<Flag>,
    alarm: Millis,
}

#[derive(Default)]
struct Flag(AtomicBool);

impl Wake for Flag {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

impl Clock {
    pub fn now(&self) -> Millis {
        self.now.get()
    }

    /// Whether something other than the time has woken the task being polled.
    pub fn was_woken(&self) -> bool {
        self.woken.get()
    }

    pub fn spawn(&self, life: Rc<Life>, delay: Millis, future: impl Future<Output = ()> + 'static) {
        let task = Task { life, future: Box::pin(future), woken: Arc::default(), alarm: self.now() + delay };
        self.spawned.borrow_mut().push(task);
    }

    pub fn sleep(&self, delay: Millis) -> impl Future<Output = ()> {
        let until = self.now().saturating_add(delay);
        poll_fn(move |_| {
            if self.now() >= until {
                return Poll::Ready(());
            }
            self.alarm.set(self.alarm.get().min(until));
            Poll::Pending
        })
    }
}

#[derive(Default)]
pub struct Executor(Vec<Task>);

impl Executor {
    /// Runs the task that is due first, up to its next await. `tell` hears the time beforehand.
    pub fn step(&mut self, clock: &Clock, tell: impl FnOnce(Millis)) {
        self.0.retain(|task| !task.life.ended.get());
        let due = |task: &Task| {
            let wanted = if task.woken.0.load(Relaxed) { clock.now() } else { task.alarm };
            wanted.max(task.life.frozen_until.get())
        };
        let (time, index) = self.0.iter().map(due).zip(0..).min().expect("no task is left");
        assert_ne!(time, NEVER, "every task waits for another");
        clock.now.set(time);
        clock.alarm.set(NEVER);
        tell(time);

        let task: &mut Task = &mut self.0[index];
        clock.woken.set(task.woken.0.swap(false, Relaxed));
        let waker = Waker::from(task.woken.clone());
        match task.future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(()) => drop(self.0.remove(index)),
            Poll::Pending => task.alarm = clock.alarm.get(),
        }
        self.adopt(clock);
    }

    pub fn adopt(&mut self, clock: &Clock) {
        self.0.append(&mut clock.spawned.borrow_mut());
    }
}
