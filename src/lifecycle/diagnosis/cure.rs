//! What to do about a host, and what doing it sets off.

use jiff::Timestamp;

use super::{Cause, Rivals, Verdict, Vitals, erasures, holds::Hold, remedies};
use crate::{
    api::{State, names},
    identity::ObjectName,
    lifecycle::{Host, reboot, states::inspecting},
};

#[derive(Clone, Debug, PartialEq)]
pub struct Cure {
    pub advice: String,
    pub command: Option<Command>,
    /// Where following it can cut the power or erase a disk.
    pub warning: Option<String>,
}

/// Its words are not yet quoted. One such as `<MAC>` is for the user to fill in, and does no harm if it is left.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    /// For `oc` or `kubectl`, in the host's namespace.
    InNamespace(Vec<String>),
    InCluster(Vec<String>),
    Explain(ObjectName),
    /// The arguments of `rackwright probe`, in the host's namespace.
    Probe(Vec<String>),
}

/// What must be done first comes first. The cures for one error are alternatives.
pub fn cures(host: &Host, vitals: &Vitals, rivals: &Rivals, now: Timestamp) -> Vec<Cure> {
    let mut cures = Vec::new();
    if vitals.neglect(now).is_some() || vitals.is_overdue(now) {
        cures.push(remedies::find_the_controller());
    }
    cures.extend(Hold::all_of(host).into_iter().map(|hold| end(hold, host)));
    if vitals.error.is_some() {
        let cause = Cause::of(&host.status.error_message);
        let unknown = "This error has no known cure. Go by its message; it clears when its cause goes";
        cures.push(Cure::advise(cause.map_or(unknown, |cause| cause.advice)));
        cures.extend(cause.iter().flat_map(|cause| cause.remedies).filter_map(|remedy| remedy(host)));
        cures.extend([remedies::try_again(host), remedies::give_up_waiting(host)].into_iter().flatten());
    }
    let listed = rivals.blocked_by.iter().filter(|rival| rival.state.is_some());
    cures.extend(listed.map(|rival| Cure::run("Look at the other host", Command::Explain(rival.host.clone()))));
    cures
}

fn end(hold: Hold, host: &Host) -> Cure {
    match hold {
        Hold::Paused => {
            Cure::unannotate(host, "Once whoever paused the host has finished, let it go on", names::PAUSED)
        }
        Hold::Detached => Cure::unannotate(host, "To have the server managed again", names::DETACHED),
        Hold::KeptOff(key) => {
            Cure::unannotate(host, "Whoever holds the server off may be fencing it. If they have finished", key)
        }
        Hold::OtherFinalizers => {
            let words = ["get", "bmh", &host.name.name, "-o", "jsonpath={.metadata.finalizers}"];
            Cure::run("See whose finalizers they are", Command::in_namespace(&words))
        }
        Hold::Unmanaged => remedies::name_a_bmc(host),
        Hold::Delayed => {
            let words = ["-n", "<ITS-NAMESPACE>", "set", "env", "deployment/rackwright", "PROVISIONING_LIMIT=<NUMBER>"];
            Cure::run("Wait, or raise the controller's limit", Command::in_cluster(&words)).resuming(host)
        }
        Hold::Offline => remedies::switch_on(host),
    }
}

impl Command {
    pub(super) fn in_namespace(words: &[&str]) -> Self {
        Self::InNamespace(words.iter().map(|word| word.to_string()).collect())
    }

    pub(super) fn in_cluster(words: &[&str]) -> Self {
        Self::InCluster(words.iter().map(|word| word.to_string()).collect())
    }

    pub(super) fn patch(host: &Host, spec: serde_json::Value) -> Self {
        let patch = serde_json::json!({ "spec": spec }).to_string();
        Self::in_namespace(&["patch", "bmh", &host.name.name, "--type", "merge", "-p", &patch])
    }

    pub(super) fn annotate(host: &Host, key: &str, value: &str) -> Self {
        Self::in_namespace(&["annotate", "bmh", &host.name.name, "--overwrite", &format!("{key}={value}")])
    }
}

impl Cure {
    pub(super) fn advise(advice: &str) -> Self {
        Self { advice: advice.to_owned(), command: None, warning: None }
    }

    pub(super) fn run(advice: &str, command: Command) -> Self {
        Self { command: Some(command), ..Self::advise(advice) }
    }

    pub(super) fn patch(host: &Host, advice: &str, spec: serde_json::Value) -> Self {
        Self::run(advice, Command::patch(host, spec)).resuming(host)
    }

    pub(super) fn annotate(host: &Host, advice: &str, key: &str, value: &str) -> Self {
        Self::run(advice, Command::annotate(host, key, value)).resuming(host)
    }

    pub(super) fn unannotate(host: &Host, advice: &str, key: &str) -> Self {
        let mut next = host.clone();
        next.annotations.remove(key);
        Self::run(advice, Command::in_namespace(&["annotate", "bmh", &host.name.name, &format!("{key}-")]))
            .resuming(&next)
    }

    /// It comes before any warning that the cure has.
    pub(super) fn warn(self, warning: &str) -> Self {
        let later = self.warning.map(|later| format!(". {later}")).unwrap_or_default();
        Self { warning: Some(format!("{warning}{later}")), ..self }
    }

    /// For a cure after which `host` goes on with what its spec asks.
    pub(super) fn resuming(self, host: &Host) -> Self {
        Self { warning: what_follows(host), ..self }
    }
}

fn what_follows(host: &Host) -> Option<String> {
    if host.defect.is_some() {
        return Some("The host then goes on with what its spec asks, which can cut the power and erase disks".into());
    }
    let (spec, steps) = (&host.spec, erasures(host));
    let mut asked = steps.iter().filter(|step| step.asked_for);
    if let Some(next) = asked.clone().find(|step| step.verdict != Verdict::Nothing) {
        return Some(format!(
            "The host then goes on with {}, which can cut the power and erases disks",
            next.step.words()
        ));
    }
    if let Some(next) = asked.next() {
        return Some(format!("The host then goes on with {}, which can cut the power", next.step.words()));
    }
    let is_new = !host.state().is_past_registering() || *host.state() == State::Inspecting;
    let inspects = (is_new || inspecting::is_requested(host))
        && !spec.externally_provisioned
        && !host.inspection_disabled()
        && inspecting::wants_the_agent(host);
    let effects = [
        (!spec.online && !spec.disable_power_off, "spec.online is false, so a server that runs is then switched off"),
        (inspects, "If the controller has a ramdisk, the server is then restarted to be inspected"),
        (reboot::Request::of(host).is_some(), "A reboot annotation then cuts the power"),
        (*host.state() == State::Preparing, "Changes of firmware or BIOS settings then restart the server"),
    ];
    let effects: Vec<&str> = effects.into_iter().filter(|(applies, _)| *applies).map(|(_, words)| words).collect();
    (!effects.is_empty()).then(|| effects.join(". "))
}
