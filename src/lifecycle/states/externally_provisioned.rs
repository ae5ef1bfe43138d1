//! `externally provisioned`: somebody else's operating system, whose power we manage.

use std::ops::ControlFlow::Continue;

use jiff::Timestamp;

use crate::{
    api::State,
    lifecycle::{
        Host, agent,
        decision::{Flow, Pass, Verified},
        power,
        reboot::{
            self,
            restart::{Purpose, Reset},
        },
        record::{Os, Step},
    },
};

/// The flag means "leave what runs there alone", so it is obeyed before any change to the image.
pub fn take_over(pass: Pass) -> Flow {
    let state = pass.host.state();
    let can_leave = matches!(
        state,
        State::Inspecting | State::Preparing | State::Available | State::Provisioning | State::Provisioned
    );
    if pass.host.spec.externally_provisioned && can_leave {
        reboot::discard_if_ignored(pass)?;
        pass.advance(|host| enter(host, pass.now))
    } else {
        Continue(())
    }
}

pub fn enter(host: &mut Host, now: Timestamp) {
    let from_cd = matches!(host.record.step(), Some(Step::Cd(_))) || host.record.runs_from_cd();
    host.record.operation = None;
    host.record.forget_idle_disks();
    host.record.os = Some(Os { from_cd, ..Os::default() });
    host.record.power = None;
    host.record.reset.take_if(|reset| matches!(reset, Reset::Sent(Purpose::Start) | Reset::Accepted(Purpose::Start)));
    host.forget_failed_attempts();
    host.enter(State::ExternallyProvisioned, now);
}

pub fn step(pass: Pass, machine: &Verified) -> Flow {
    let spec = &pass.host.spec;
    agent::dismiss(pass, machine)?;
    if spec.externally_provisioned {
        return power::follow_online(pass, machine);
    }
    let from_cd = pass.host.record.runs_from_cd();
    let os = Os {
        image: spec.wanted_image().cloned(),
        custom_deploy: spec.wanted_custom_deploy().cloned(),
        from_cd,
        ..Os::default()
    };
    pass.advance(|host| host.enter_provisioned(os, pass.now))
}
