//! The annotations `reboot.metal3.io`, one power cycle, and `reboot.metal3.io/KEY`, which holds the server off.
//!
//! The plain annotation is its own record: it goes once the server was seen off, and the server is started only once
//! it has gone. So a crash neither loses a reboot nor repeats one.

mod reset;
pub mod restart;

use std::ops::ControlFlow::Continue;

pub use restart::Reset;
use serde::Deserialize;

use super::{
    Host, Power, PowerRequest, agent,
    decision::{Flow, Pass, Retry, Verified, fail},
    power,
};
use crate::{
    api::{ErrorType, State, names},
    text,
};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Options {
    mode: Mode,
    force: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Mode {
    #[default]
    #[serde(alias = "")]
    Soft,
    Hard,
}

/// What the annotations that count in the host's state ask for together.
pub struct Request<'a> {
    pub hard: bool,
    /// The first keyed annotation.
    pub hold: Option<&'a str>,
    plain: bool,
}

impl<'a> Request<'a> {
    pub fn of(host: &'a Host) -> Option<Self> {
        let counted: Vec<&str> =
            annotations(host).filter(|(_, value)| counts(host, value)).map(|(key, _)| key).collect();
        (!counted.is_empty()).then(|| Self {
            hard: annotations(host).any(|(_, value)| options(value).mode == Mode::Hard),
            hold: counted.iter().copied().find(|key| *key != names::REBOOT),
            plain: counted.contains(&names::REBOOT),
        })
    }

    /// Continues once the server is off, and only keyed annotations are left.
    pub fn obey(&self, pass: Pass, machine: &Verified) -> Flow {
        let host = pass.host;
        if host.spec.disable_power_off && machine.reading.power != Power::Off {
            let Some(hold) = self.hold else { return reset::send(pass, machine, self) };
            let message = format!(
                "the annotation {hold} asks to power off, but spec.disablePowerOff forbids that; remove one of them"
            );
            return fail(ErrorType::PowerManagement, message, Retry::OnChange);
        }
        // The agent has nothing to shut down.
        let hard = self.hard || host.record.agent.is_some();
        power::reach(pass, machine, if hard { PowerRequest::ForceOff } else { PowerRequest::Shutdown })?;
        if self.plain { pass.save(spend) } else { Continue(()) }
    }
}

fn annotations(host: &Host) -> impl Iterator<Item = (&str, &str)> {
    let all = host.annotations.iter().map(|(key, value)| (key.as_str(), value.as_str()));
    all.filter(|(key, _)| key.split('/').next() == Some(names::REBOOT))
}

fn parse(value: &str) -> serde_json::Result<Options> {
    if value.trim().is_empty() { Ok(Options::default()) } else { serde_json::from_str(value) }
}

fn options(value: &str) -> Options {
    parse(value).unwrap_or_default()
}

fn counts(host: &Host, value: &str) -> bool {
    host.state().is_provisioned() || options(value).force
}

fn complaint(key: &str, value: &str) -> Option<String> {
    let error = text::line(&text::without_value(&parse(value).err()?), 120);
    Some(format!(
        "the annotation {key} counts as soft, as it is neither empty nor like {{\"mode\": \"hard\"}} ({error})"
    ))
}

fn spend(host: &mut Host) {
    let value = host.annotations.remove(names::REBOOT).unwrap_or_default();
    if let Some(complaint) = complaint(names::REBOOT, &value) {
        host.warn("InvalidAnnotationValue", complaint);
    }
}

/// For a server that is restarted anyway: the request must not strike the next system.
pub fn discard(host: &mut Host) {
    if host.annotations.remove(names::REBOOT).is_some() {
        let message = format!("Discarded the annotation {}, as the host is {}", names::REBOOT, host.state());
        host.announce("RemoveAnnotation", message);
    }
}

/// For a host that is about to come to rest. Saved by itself, as annotations go only after the state is stored.
pub fn discard_if_ignored(pass: Pass) -> Flow {
    match pass.host.annotation(names::REBOOT) {
        Some(value) if !counts(pass.host, value) => pass.save(discard),
        _ => Continue(()),
    }
}

/// Comes before the BMC is read, which may fail.
pub fn note(pass: Pass) -> Flow {
    let host = pass.host;
    if host.record.seen_off && !is_annotated(host) {
        return pass.advance(|host| host.record.seen_off = false);
    }
    // A server that is meant to run is not taken to be off for as long as a slow BMC takes to say otherwise.
    if shows_unproven_off(host) && host.spec.online && host.state().is_provisioned() {
        return pass.save(|host| host.status.powered_on = true);
    }
    restart::note_answer(pass)?;
    reset::note_answer(pass)
}

pub fn is_annotated(host: &Host) -> bool {
    annotations(host).next().is_some()
}

/// Whoever asked would take `poweredOn: false` for the answer, though it is older than the question.
pub fn shows_unproven_off(host: &Host) -> bool {
    !host.status.powered_on && !host.record.seen_off && is_annotated(host)
}

/// In the states that do not follow `spec.online`. The work begins again once the annotations have gone.
pub fn interrupt_work(pass: Pass, machine: &Verified) -> Flow {
    let host = pass.host;
    if !matches!(host.state(), State::Inspecting | State::Provisioning | State::Deprovisioning) {
        return Continue(());
    }
    if *host.state() == State::Provisioning {
        discard_if_ignored(pass)?;
    }
    let Some(request) = Request::of(host).filter(|_| !host.deleted && host.record.stranger.is_none()) else {
        return Continue(());
    };
    pass.ensure(agent::end_boot)?;
    request.obey(pass, machine)?;
    let message = format!(
        "{} waits, because the annotation {} holds the server off; remove it",
        host.state(),
        request.hold.unwrap_or(names::REBOOT)
    );
    fail(host.work_error(), message, Retry::OnChange)
}

pub fn warnings(host: &Host) -> impl Iterator<Item = String> {
    let warning = |(key, value)| match counts(host, value) {
        true if matches!(host.state(), State::Unmanaged | State::Registering) => {
            Some(format!("the annotation {key} has no effect until the host is registered"))
        }
        true => complaint(key, value),
        false => Some(format!("the annotation {key} needs {{\"force\": true}} on a host that is not provisioned")),
    };
    annotations(host).filter_map(warning).take(4).chain(restart::warning(host))
}
