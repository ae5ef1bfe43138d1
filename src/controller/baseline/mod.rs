//! The I/O of [`crate::lifecycle::baseline`]: starting the checks that are due, and keeping their reports for the passes.

mod check;
mod store;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use jiff::Timestamp;
use tokio::task::AbortHandle;
use tracing::Instrument;

use super::{
    Context,
    lanes::Lane,
    pass::{Halt, Pass},
};
use crate::{
    bmc::Bmc,
    identity::{ObjectName, Uid},
    lifecycle::baseline::{Need, Order, Report, Schedule, Suspects},
};

/// Enough for 10,000 hosts an hour whose BMCs take 45 s each.
const MAX_CHECKS: usize = 128;

/// Lasts as long as the controller. A restart loses nothing that the next check does not find again.
#[derive(Default)]
pub struct Memory(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    hosts: HashMap<Uid, Watch>,
    /// The BMCs that a check is reading. A second would leave no request free for a change of power.
    busy: HashSet<String>,
    /// Hosts that are gone are forgotten whenever the number known has doubled.
    sweep_at: usize,
}

struct Watch {
    order: Box<Order>,
    due: Timestamp,
    alarm: Option<Alarm>,
    checking: bool,
    report: Option<Report>,
    suspects: Suspects,
    /// The next check is a second look, which has no third.
    second_look: bool,
}

/// Wakes a host when its check is due.
struct Alarm(AbortHandle);

/// One check's hold on its host and its BMC, which ends however the check does.
struct Turn {
    context: Arc<Context>,
    host: ObjectName,
    uid: Uid,
    bmc: String,
    order: Box<Order>,
    schedule: Schedule,
    outcome: Option<(Report, Suspects)>,
}

pub async fn observe(pass: &mut Pass<'_>, need: Need) -> Result<(), Halt> {
    let order = need.order.clone();
    let report = pass.connected().ok().and_then(|bmc| attend(pass.context, &pass.host.name, &pass.host.uid, bmc, need));
    pass.seen.baseline.answer = Some((order, report));
    Ok(())
}

fn attend(context: &Arc<Context>, host: &ObjectName, uid: &Uid, bmc: Arc<dyn Bmc>, need: Need) -> Option<Report> {
    let (now, schedule) = (Timestamp::now(), Schedule::new(context.site.baseline_interval?, uid));
    let mut inner = context.baseline.lock();
    inner.sweep(context);
    let Inner { hosts, busy, .. } = &mut *inner;

    let known = hosts.get(uid);
    if known.is_none_or(|watch| watch.order != need.order) {
        let settled = schedule.once_settled(now);
        let due = match &need.order {
            order if order.asked_to_accept => now,
            order if known.is_some() || need.unreported || order.renews() => settled,
            _ => schedule.next_turn(now).max(settled),
        };
        hosts.insert(uid.clone(), Watch::new(need.order.clone(), due));
    }
    let watch = hosts.get_mut(uid)?;
    // A report that renews is shown before anything else is done, or the renewal would be made twice.
    let renewed = matches!(&watch.report, Some(Report::Compared { taken, .. }) if Some(*taken) != watch.order.taken);
    if watch.checking || renewed {
        return watch.report.clone();
    }
    if now < watch.due {
        watch.alarm.get_or_insert_with(|| Alarm::set(context, host, watch.due));
    } else if busy.len() >= MAX_CHECKS || Lane::Hosts.is_full() || !busy.insert(need.bmc.clone()) {
        watch.wait_until(schedule.shortly(now, fastrand::f64()), context, host);
    } else {
        watch.checking = true;
        let (report, suspects) = (watch.report.clone(), std::mem::take(&mut watch.suspects));
        drop(inner);
        let (context, host, uid) = (context.clone(), host.clone(), uid.clone());
        let turn = Turn { context, host, uid, bmc: need.bmc, order: need.order, schedule, outcome: None };
        tokio::spawn(turn.take(bmc, suspects).in_current_span());
        return report;
    }
    watch.report.clone()
}

impl Alarm {
    fn set(context: &Arc<Context>, host: &ObjectName, due: Timestamp) -> Self {
        let (context, host) = (context.clone(), host.clone());
        let ring = async move {
            // The timer's clock is not the one that `due` is told by.
            while let Ok(left) = due.duration_since(Timestamp::now()).try_into() {
                tokio::time::sleep(left).await;
            }
            context.fleet.wake(&host);
        };
        Self(tokio::spawn(ring).abort_handle())
    }
}

impl Drop for Alarm {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Memory {
    fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Inner {
    fn sweep(&mut self, context: &Context) {
        if self.hosts.len() > self.sweep_at {
            self.hosts.retain(|uid, _| context.fleet.is_staying(uid));
            self.sweep_at = self.hosts.len() * 2;
        }
    }
}

impl Watch {
    fn new(order: Box<Order>, due: Timestamp) -> Self {
        Self {
            order,
            due,
            alarm: None,
            checking: false,
            report: None,
            suspects: Suspects::default(),
            second_look: false,
        }
    }

    fn wait_until(&mut self, due: Timestamp, context: &Arc<Context>, host: &ObjectName) {
        (self.due, self.alarm) = (due, Some(Alarm::set(context, host, due)));
    }
}

impl Turn {
    async fn take(mut self, bmc: Arc<dyn Bmc>, suspects: Suspects) {
        self.outcome = check::run(&self, &*bmc, &suspects).await;
    }

    /// Whether the host, as it is stored now, would order the same check.
    fn is_wanted(&self) -> bool {
        let stored = self.context.fleet.stored(&self.uid);
        stored.and_then(|stored| Order::of(&stored.host)).as_ref() == Some(&*self.order)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let mut inner = self.context.baseline.lock();
        inner.busy.remove(&self.bmc);
        let Some(watch) = inner.hosts.get_mut(&self.uid).filter(|watch| watch.checking && watch.order == self.order)
        else {
            return;
        };
        let (report, suspects) = self.outcome.take().unzip();
        watch.suspects = suspects.unwrap_or_default();
        let conclusive = matches!(report, Some(Report::Compared { .. })) && watch.suspects.is_empty();
        (watch.checking, watch.second_look) = (false, !conclusive && !watch.second_look);
        let now = Timestamp::now();
        let due = if watch.second_look { self.schedule.once_settled(now) } else { self.schedule.next_turn(now) };
        watch.wait_until(due, &self.context, &self.host);
        if report.is_some() && report != watch.report {
            watch.report = report;
            self.context.fleet.wake(&self.host);
        }
    }
}
