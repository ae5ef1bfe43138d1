//! Following each job to its end. Only a job that waits for the server's next start lets the pass go on.

use std::ops::ControlFlow::Continue;

use jiff::SignedDuration;

use super::{
    Answer, Need,
    job::{End, Job, Stage},
    seen, wishes,
};
use crate::{
    api::ErrorType,
    lifecycle::{
        Cause, Host, Power,
        decision::{Flow, Pass, Retry, Verified, fail},
        host::stamp,
        schedule::after,
        setup::{Change, TaskState},
    },
};

/// The user has looked, and says that the BMC is not at work.
pub const ALL_CLEAR: &str = "rackwright.dev/no-firmware-task";

/// Until a flash that cannot be seen is an error. A new task may not show at once.
const DOUBT: SignedDuration = SignedDuration::from_secs(5);
const TASK_LIMIT: SignedDuration = SignedDuration::from_hours(3);
/// Each note of a running task is a write.
const NOTE_EVERY: SignedDuration = SignedDuration::from_mins(1);
/// How long a flash that cannot be seen is taken to last.
const UNSEEN_FLASH: SignedDuration = SignedDuration::from_mins(20);
/// The same for other changes; also how long a volume gets to show before the server is restarted for it.
const SHORT_WAIT: SignedDuration = SignedDuration::from_mins(2);
/// From a start of the server or the BMC until a change shows.
const SHOW_LIMIT: SignedDuration = SignedDuration::from_mins(20);

/// Comes before the BMC is read again, which may fail.
pub fn note_answer(pass: Pass) -> Flow {
    let Some(job) = pass.host.record.firmware.jobs.iter().find(|job| job.stage == Stage::Asked) else {
        return Continue(());
    };
    let Some((_, answer)) = pass.seen.firmware.answer.as_ref().filter(|(asked, _)| *asked == job.since) else {
        return seen::need(Need::Answer { asked: job.since, run: job.run });
    };
    pass.save(|host| match answer {
        Answer::NeverSent => host.record.firmware.jobs.retain(|other| other != job),
        Answer::Given(Err(failure)) if failure.cause == Cause::Refused => {
            job.end(host, End::NotBegun(failure.to_string()), pass.now);
        }
        Answer::Given(Ok(task)) => change(host, job, |job| {
            (job.accepted, job.task) = (true, task.clone());
            job.enter(if task.is_some() { Stage::Running } else { Stage::Settling }, pass.now);
        }),
        Answer::Given(Err(_)) | Answer::Lost => change(host, job, |job| job.enter(Stage::Unseen, pass.now)),
    })
}

/// Ends the waits that rest on a guess. What was staged is still started and checked, and no flash is repeated.
pub fn note_all_clear(pass: Pass) -> Flow {
    if pass.host.annotation(ALL_CLEAR).is_none() {
        return Continue(());
    }
    pass.save(|host| {
        host.annotations.remove(ALL_CLEAR);
        for job in host.record.firmware.jobs.iter_mut().filter(|job| !job.is_staged()) {
            if job.stage == Stage::Running && pass.now < after(job.since, TASK_LIMIT) {
                continue;
            }
            if let Some(task) = job.task.take() {
                job.other_tasks.push(task);
                (job.stage, job.accepted) = (Stage::Unseen, false);
            }
            (job.since, job.successor_seen, job.all_clear) = (after(pass.now, -TASK_LIMIT), None, true);
        }
    })
}

/// A BMC that is being flashed falls silent, and that is no error.
pub fn await_the_bmc(pass: Pass) -> Flow {
    let silent = matches!(&pass.seen.reading, Some(Err(failure)) if failure.cause != Cause::Credentials);
    match pass.host.record.firmware.jobs.iter().find(|job| silent && job.flashes() == Some("bmc")) {
        Some(job) => wait(pass, job, "waiting for the BMC to restart", SHOW_LIMIT + UNSEEN_FLASH),
        None => Continue(()),
    }
}

pub fn jobs(pass: Pass, machine: &Verified) -> Flow {
    let jobs = &pass.host.record.firmware.jobs;
    for job in jobs {
        match (job.stage, machine.reading.power) {
            (Stage::AwaitsStop, Power::Off) => move_on(pass, job, Stage::AwaitsStart)?,
            (Stage::AwaitsStart, Power::On | Power::Changing | Power::Unknown) => {
                pass.advance(|host| change(host, job, |job| job.note_start(pass.now)))?
            }
            _ => {}
        }
    }
    jobs.iter().try_for_each(|job| {
        let scheduled = follow_task(pass, job)?;
        follow_effect(pass, machine, job, scheduled)
    })
}

/// Continues if no task is known to run, and gives whether one is scheduled.
fn follow_task(pass: Pass, job: &Job) -> Flow<bool> {
    let Some(link) = &job.task else { return Continue(false) };
    match (seen::task(pass, link)?, job.stage) {
        (Ok(TaskState::Running { percent }), Stage::Running) => {
            let progress = percent.map_or_else(|| "the BMC is at work".into(), |percent| format!("{percent}%"));
            hold_on(pass, job, &progress)
        }
        (Ok(TaskState::Running { .. }), _) => move_on(pass, job, Stage::Running),
        (Ok(TaskState::Failed(cause)), _) => end(pass, job, End::Failed(cause.clone())),
        (Ok(TaskState::Done), _) => pass.advance(|host| {
            change(host, job, |job| {
                job.task = None;
                job.enter(Stage::Settling, pass.now);
            })
        }),

        (Ok(TaskState::AwaitsStart), Stage::Running | Stage::Unseen) => {
            move_on(pass, job, if job.started { Stage::Settling } else { Stage::AwaitsStop })
        }
        (Ok(TaskState::AwaitsStart), _) => Continue(true),
        (Ok(TaskState::Gone), Stage::Running) => move_on(pass, job, Stage::Unseen),
        (Ok(TaskState::Gone), _) | (Err(_), Stage::AwaitsStart) => Continue(false),
        (Err(failure), _) => hold_on(pass, job, &format!("the task cannot be read: {failure}")),
    }
}

fn follow_effect(pass: Pass, machine: &Verified, job: &Job, scheduled: bool) -> Flow {
    if job.stage == Stage::AwaitsStart {
        return Continue(());
    }
    if job.stage == Stage::Unseen && !job.all_clear {
        look_for_the_task(pass, job)?;
    }
    if !scheduled && let Some(version) = effect(pass, machine, job)? {
        return end(pass, job, End::Done(version));
    }
    let is_bmc = job.flashes() == Some("bmc");
    match job.stage {
        Stage::Asked | Stage::Running | Stage::AwaitsStop | Stage::AwaitsStart => Continue(()),
        Stage::Unseen => unseen(pass, machine, job),
        Stage::Settling if job.started || is_bmc => {
            if let Change::Settings(settings) = &job.change
                && !wishes::still_names(pass, settings)?
            {
                return end(pass, job, End::Dropped);
            }
            wait(pass, job, "waiting for the change to show", SHOW_LIMIT)?;
            give_up(pass, job)
        }
        Stage::Settling => {
            if job.is_raid() {
                wait(pass, job, "waiting for the change to show", SHORT_WAIT)?;
            }
            move_on(pass, job, Stage::AwaitsStop)
        }
    }
}

/// Continues if the BMC shows no task that could be this job's. The only new one may be another's, but then ours is over.
fn look_for_the_task(pass: Pass, job: &Job) -> Flow {
    let open = match seen::open_tasks(pass)? {
        Ok(open) => open,
        Err(failure) if failure.cause == Cause::Refused => return Continue(()),
        Err(failure) => return wait(pass, job, &format!("the BMC's tasks cannot be read: {failure}"), TASK_LIMIT),
    };
    let known = |link: &&String| job.other_tasks.contains(link) || job.task.as_ref() == Some(link);
    match open.iter().filter(|link| !known(link)).collect::<Vec<_>>().as_slice() {
        [] => Continue(()),
        // Ours has vanished. It may go on as one of these, or unseen, so their end proves nothing.
        links if job.accepted => links.iter().take(16).try_for_each(|link| match seen::task(pass, link)? {
            Ok(TaskState::Running { .. }) | Err(_) => {
                if job.successor_seen.is_none_or(|seen| pass.now >= after(seen, NOTE_EVERY)) {
                    return pass.advance(|host| change(host, job, |job| job.successor_seen = Some(pass.now)));
                }
                hold_on(pass, job, "the BMC has a task that may be this one")
            }
            Ok(_) => Continue(()),
        }),
        [link] => pass.advance(|host| {
            change(host, job, |job| {
                job.other_tasks.extend(job.task.replace((*link).clone()));
                job.enter(Stage::Running, pass.now);
            })
        }),
        _ => wait(pass, job, "the BMC has several tasks that may be this one", TASK_LIMIT),
    }
}

fn unseen(pass: Pass, machine: &Verified, job: &Job) -> Flow {
    if let Change::Settings(wanted) = &job.change
        && let Ok(Some(bios)) = seen::bios(pass, machine)?
        && !job.started
        && wanted.iter().all(|(name, value)| bios.pending.get(name) == Some(value))
    {
        return move_on(pass, job, Stage::AwaitsStop);
    }
    let limit = if job.flashes().is_some() || job.started { UNSEEN_FLASH } else { SHORT_WAIT };
    let limit = limit
        + job
            .successor_seen
            .map_or(SignedDuration::ZERO, |seen| seen.duration_since(job.since).max(SignedDuration::ZERO));
    let progress = "the BMC shows no task for it, and may be at work";
    let deadline = after(job.since, limit);
    // A BMC that restarts with its new firmware forgets its tasks.
    if job.flashes().is_some_and(|component| component != "bmc") && pass.now < deadline {
        wait(pass, job, progress, DOUBT)?;
        let message = format!(
            "{} is in doubt: {progress}. It is not sent again, and the power is left alone until {}; then a start of the \
             server shows whether it worked. If you see that the BMC is idle, the annotation {ALL_CLEAR} ends the wait",
            job.activity(),
            stamp(deadline).0
        );
        return fail(error_type(pass), message, Retry::BackOff);
    }
    wait(pass, job, progress, limit)?;
    match job.flashes() {
        _ if job.started => give_up(pass, job),
        Some("bmc") => give_up(pass, job),
        None if !job.accepted => {
            end(pass, job, End::NotBegun("the BMC gave no answer, and nothing has changed".into()))
        }
        // It may have been staged, and then only a start can tell.
        _ => move_on(pass, job, Stage::AwaitsStop),
    }
}

/// `Some` once the change shows, with the version after a flash. What cannot be read does not show.
fn effect<'a>(pass: Pass<'a>, machine: &Verified, job: &Job) -> Flow<Option<&'a str>> {
    let shows = match &job.change {
        Change::Flash { component, .. } => {
            let version = seen::versions(pass, machine)?.ok().and_then(|versions| versions.get(component));
            return Continue(version.filter(|new| !new.is_empty() && !job.before.contains(new)).map(String::as_str));
        }
        Change::Settings(wanted) => seen::bios(pass, machine)?
            .ok()
            .and_then(Option::as_ref)
            .is_some_and(|bios| wanted.iter().all(|(name, value)| bios.current.get(name) == Some(value))),
        Change::SecureBoot(on) => matches!(seen::secure_boot(pass, machine)?, Ok(Some(state)) if state.enabled == *on),
        Change::DeleteVolume { link } => seen::raid(pass, machine)?.is_ok_and(|controllers| {
            !controllers.is_empty() && controllers.iter().flat_map(|it| &it.volumes).all(|it| it.link != *link)
        }),
        Change::CreateVolume { .. } => seen::raid(pass, machine)?.is_ok_and(|controllers| {
            controllers.iter().flat_map(|it| &it.volumes).any(|volume| !job.before.contains(&volume.link))
        }),
    };
    Continue(shows.then_some(""))
}

fn give_up(pass: Pass, job: &Job) -> Flow {
    let reported_done = job.accepted && job.task.is_none();
    let before = job.before.first().map_or("", String::as_str);
    let verdict = match job.flashes() {
        // The image holds the version that was there.
        Some(_) if reported_done => End::Done(before),
        Some(_) => End::Failed(format!("the BMC never said how it ended, and the version is still {before}")),
        None => End::Failed(format!("it had not taken effect {} minutes after a restart", SHOW_LIMIT.as_mins())),
    };
    end(pass, job, verdict)
}

/// A task that may be running is never given up by us: past its deadline, that is for the user to do.
fn hold_on<T>(pass: Pass, job: &Job, progress: &str) -> Flow<T> {
    wait(pass, job, progress, TASK_LIMIT)?;

    let message = format!(
        "{} has not ended after {} hours ({progress}), and the power is left alone until it does; end the task on the \
         BMC, or if you see that nothing runs there, add the annotation {ALL_CLEAR}",
        job.activity(),
        TASK_LIMIT.as_hours()
    );
    fail(error_type(pass), message, Retry::BackOff)
}

fn error_type(pass: Pass) -> ErrorType {
    if pass.host.state().is_provisioned() { ErrorType::Servicing } else { ErrorType::Preparation }
}

/// Continues once the job has been in its stage for `limit`.
fn wait(pass: Pass, job: &Job, progress: &str, limit: SignedDuration) -> Flow {
    let deadline = after(job.since, limit);
    if pass.now >= deadline {
        return Continue(());
    }
    pass.wait(format!("{}: {progress}", job.activity()), job.since, deadline)
}

fn move_on<T>(pass: Pass, job: &Job, stage: Stage) -> Flow<T> {
    pass.advance(|host| change(host, job, |job| job.enter(stage, pass.now)))
}

fn end<T>(pass: Pass, job: &Job, end: End) -> Flow<T> {
    pass.advance(|host| job.end(host, end, pass.now))
}

fn change(host: &mut Host, job: &Job, change: impl FnOnce(&mut Job)) {
    host.record.firmware.jobs.iter_mut().find(|other| *other == job).map(change);
}
