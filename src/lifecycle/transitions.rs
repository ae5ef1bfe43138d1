//! Every move that a host can make between states.
//!
//! It decides nothing. `docs/states.md` is drawn from it, and a debug build checks each move against it.

use crate::api::State::{self, *};

#[derive(Clone, Debug, PartialEq)]
pub struct Move {
    pub to: State,
    pub kind: Kind,
    pub when: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Usual,
    Deletion,
    /// After a restore, or a mistake in the spec.
    Repair,
}

const HANDED_OVER: Move = usual(ExternallyProvisioned, "externallyProvisioned is set");

const NEVER_REGISTERED: Move = deletion(Deleting, "deleted");
const TO_POWER_OFF: Move = deletion(PoweringOffBeforeDelete, "deleted");
const TO_DEPROVISION: Move = deletion(Deprovisioning, "deleted");
const TO_KEEP_THE_SYSTEM: Move = deletion(ExternallyProvisioned, "deleted with externallyProvisioned");
const LEFT_AS_IT_IS: Move = deletion(Deleting, "deleted while detached or in conflict, or deletion gives up");

const READDRESSED: Move = repair(Registering, "an address that led to the wrong server is changed");
const UNDELETED: Move = repair(Registering, "the status was restored onto a host that is not deleted");
// These two are made as the host is read, and not by `Host::enter`.
const RECALLED: Move = repair(Provisioned, "the record has an installed image");
const RECALLED_AS_EXTERNAL: Move = repair(ExternallyProvisioned, "the record has a system with no image");

pub fn moves_from(state: &State) -> Vec<Move> {
    match state {
        New => vec![
            usual(Registering, "spec.bmc is set"),
            usual(Unmanaged, "spec.bmc is empty"),
            NEVER_REGISTERED,
            RECALLED,
            RECALLED_AS_EXTERNAL,
        ],
        Unmanaged => vec![usual(Registering, "spec.bmc is added"), NEVER_REGISTERED],
        Registering => vec![
            usual(Inspecting, "the machine is held"),
            usual(Preparing, "inspection is disabled, or was done before a restore"),
            usual(ExternallyProvisioned, "held, with externallyProvisioned"),
            usual(Unmanaged, "spec.bmc is removed before a machine is held"),
            NEVER_REGISTERED,
            READDRESSED,
            RECALLED,
            RECALLED_AS_EXTERNAL,
        ],
        Inspecting => {
            vec![usual(Preparing, "done or disabled"), HANDED_OVER, TO_POWER_OFF, LEFT_AS_IT_IS, READDRESSED]
        }
        Preparing => vec![usual(Available, "done"), HANDED_OVER, TO_POWER_OFF, LEFT_AS_IT_IS, READDRESSED],
        Available => vec![
            usual(Provisioning, "online, with an image"),
            usual(Inspecting, "inspect.metal3.io is added"),
            usual(Preparing, "firmware, settings, RAID or hints change"),
            HANDED_OVER,
            TO_POWER_OFF,
            LEFT_AS_IT_IS,
            READDRESSED,
        ],
        Provisioning => vec![
            usual(Provisioned, "the image is started"),
            usual(Deprovisioning, "the image is withdrawn, or the attempt fails"),
            HANDED_OVER,
            TO_DEPROVISION,
            TO_KEEP_THE_SYSTEM,
            LEFT_AS_IT_IS,
            READDRESSED,
        ],
        Provisioned => vec![
            usual(Deprovisioning, "the image is removed or changed"),
            HANDED_OVER,
            TO_DEPROVISION,
            TO_KEEP_THE_SYSTEM,
            LEFT_AS_IT_IS,
            READDRESSED,
        ],
        ExternallyProvisioned => {
            vec![usual(Provisioned, "externallyProvisioned is cleared"), TO_POWER_OFF, LEFT_AS_IT_IS, READDRESSED]
        }
        Deprovisioning => vec![
            usual(Available, "the system is gone"),
            deletion(PoweringOffBeforeDelete, "the system is gone"),
            deletion(Deleting, "disablePowerOff leaves the system running"),
            LEFT_AS_IT_IS,
            READDRESSED,
        ],
        PoweringOffBeforeDelete => vec![deletion(Deleting, "done"), LEFT_AS_IT_IS, UNDELETED],
        Deleting => vec![UNDELETED],
        Unknown(_) => Vec::new(),
    }
}

/// Those that a new host can reach, along its usual way first.
pub fn states() -> Vec<State> {
    let (mut states, mut ahead) = (Vec::<State>::new(), vec![New]);
    while let Some(state) = ahead.pop() {
        if !states.contains(&state) {
            ahead.extend(moves_from(&state).into_iter().rev().map(|step| step.to));
            states.push(state);
        }
    }
    states
}

pub(super) fn is_listed(from: &State, to: &State) -> bool {
    moves_from(from).iter().any(|listed| listed.to == *to)
}

const fn usual(to: State, when: &'static str) -> Move {
    Move { to, kind: Kind::Usual, when }
}

const fn deletion(to: State, when: &'static str) -> Move {
    Move { to, kind: Kind::Deletion, when }
}

const fn repair(to: State, when: &'static str) -> Move {
    Move { to, kind: Kind::Repair, when }
}
