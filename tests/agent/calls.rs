//! Whom the agent talks to, and how it takes orders.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::StatusCode;
use rackwright::{
    agent::{self, Error, Log},
    protocol::{BootConfig, INSTANCE_HEADER, JobState, Task},
};
use rustls::version::{TLS12, TLS13};

use crate::support::{
    MIB, Rig,
    controller::{Controller, Mishap, TOKEN},
    image::Image,
    is_all,
    machine::{Inspection, Machine},
    read,
};

#[tokio::test]
async fn the_pinned_certificate_is_trusted_whatever_its_name_and_dates() {
    let mut instances = Vec::new();
    for version in [&TLS12, &TLS13] {
        let rig = Rig::calling(Controller::with_tls(version, true));
        let drive = rig.machine.blank_drive("sda", MIB, 512);
        let state = rig.outcome(rig.order(Task::Inspect)).await;
        assert!(matches!(state, JobState::Inspected(hardware) if hardware.hostname == "inspected"));
        assert_eq!(rig.last_call().unwrap().drives, [drive]);
        assert!(rig.last_call().unwrap().log.contains(&"Inspecting the hardware".to_owned()));

        let headers = rig.controller.headers.lock().unwrap();
        assert!(headers.iter().all(|each| each["authorization"] == format!("Bearer {TOKEN}")));
        assert!(headers.iter().all(|each| each[INSTANCE_HEADER] == headers[0][INSTANCE_HEADER]));
        instances.push(headers[0][INSTANCE_HEADER].clone());
    }
    assert_ne!(instances[0], instances[1]);
}

#[tokio::test]
async fn another_certificate_is_refused() {
    let mut controller = Controller::start();
    controller.config.certificate = Controller::start().config.certificate;
    let rig = Rig::calling(controller);
    rig.logs("not the one that the boot media names").await;
    assert!(rig.last_call().is_none());
}

#[tokio::test]
async fn the_pinned_certificate_without_its_key_is_refused() {
    for version in [&TLS12, &TLS13] {
        let rig = Rig::calling(Controller::with_tls(version, false));
        rig.logs("BadSignature").await;
        assert!(rig.last_call().is_none());
    }
}

#[tokio::test]
async fn unusable_settings_end_the_agent() {
    let good = Controller::start().config;
    for config in [
        BootConfig { url: good.url.replace("https", "http"), ..good.clone() },
        BootConfig { certificate: "abcd".into(), ..good.clone() },
        BootConfig { token: "two\nlines".into(), ..good.clone() },
    ] {
        let error = agent::run(&config, Arc::new(Machine::new()), Log::default()).await;
        assert!(matches!(error, Error::BootConfig(_)), "{error}");
    }
}

#[tokio::test]
async fn a_controller_that_repeats_itself_at_once_causes_neither_a_second_run_nor_a_flood() {
    let (rig, started) = (Rig::start(), Instant::now());
    *rig.controller.hasty.lock().unwrap() = true;
    let number = rig.order(Task::Inspect);
    let first = rig.outcome(number).await;
    *rig.machine.inspection.lock().unwrap() = Inspection::Panics;
    tokio::time::sleep(Duration::from_millis(1500)).await;
    assert_eq!(rig.outcome(number).await, first);
    assert!(rig.last_call().unwrap().sequence as u128 <= 4 + started.elapsed().as_millis() / 500);
}

#[tokio::test]
async fn a_panic_is_a_failed_job() {
    let rig = Rig::start();
    *rig.machine.inspection.lock().unwrap() = Inspection::Panics;
    rig.fails(Task::Inspect, "odd firmware").await;
    rig.succeeds(nothing()).await;
}

#[tokio::test]
async fn the_next_order_waits_for_the_last_job_while_calls_go_on() {
    let rig = Rig::start();
    *rig.controller.hasty.lock().unwrap() = true;
    *rig.machine.inspection.lock().unwrap() = Inspection::Hangs;
    rig.order(Task::Inspect);
    rig.reaches_step("Inspecting the hardware").await;
    let (second, sequence) = (rig.order(nothing()), rig.last_call().unwrap().sequence);
    rig.until("more calls", || rig.last_call().unwrap().sequence > sequence + 2).await;
    let job = rig.last_call().unwrap().job.unwrap();
    assert_eq!(
        (job.number, job.state),
        (second, JobState::Running { step: "Waiting for the last job to stop".into(), percent: None })
    );
    *rig.machine.inspection.lock().unwrap() = Inspection::Works;
    assert_eq!(rig.outcome(second).await, JobState::Done);
}

#[tokio::test]
async fn a_job_goes_on_while_calls_fail() {
    let rig = Rig::start();
    let drive = rig.machine.dirty_drive("sda", 16 * MIB, 512);
    rig.controller.mishaps.lock().unwrap().extend([Mishap::Status(StatusCode::NOT_FOUND); 3]);
    let number = rig.order(rig.install(&Image::plain(), &drive, &[]));
    rig.until("a request for the image", || !rig.controller.resumptions.lock().unwrap().is_empty()).await;
    rig.controller.answer_calls_with(Some(StatusCode::SERVICE_UNAVAILABLE));
    rig.logs("cannot call the controller: it answered 503").await;
    rig.logs("installed the image").await;
    rig.controller.answer_calls_with(None);
    assert_eq!(rig.outcome(number).await, JobState::Done);
    assert!(!rig.log.lines().concat().contains(TOKEN));
}

#[tokio::test]
async fn every_way_to_stop_a_write_lets_go_of_the_disk_and_leaves_it_unbootable() {
    for way in ["another order", "dismissal", "a power cut"] {
        let mut rig = Rig::start();
        let drive = rig.machine.dirty_drive("sda", 16 * MIB, 512);
        let (image, path) = (Image::plain(), rig.machine.path(&drive));
        rig.controller.mishaps.lock().unwrap().push_back(Mishap::Hang(5 << 19));
        rig.order(rig.install(&image, &drive, &[]));
        rig.reaches_step("Writing the image to /dev/sda").await;
        rig.until("some data", || read(&path, MIB, MIB) == image.raw[1 << 20..2 << 20]).await;
        match way {
            "another order" => rig.succeeds(nothing()).await,
            "dismissal" => {
                rig.controller.answer_calls_with(Some(StatusCode::UNAUTHORIZED));
                assert_eq!((&mut rig.agent).await.unwrap(), Error::Dismissed);
            }
            _ => {
                rig.agent.abort();
                rig.logs("cancelled").await;
            }
        }
        assert!(!rig.machine.has_open(&drive), "{way}");
        assert!(is_all(0, &read(&path, 0, MIB)), "{way}");
        assert_eq!(*rig.controller.resumptions.lock().unwrap(), [0], "{way}");
        assert!(rig.machine.made_bootable.lock().unwrap().is_empty(), "{way}");
    }
}

fn nothing() -> Task {
    Task::Clean(rackwright::protocol::Cleaning { method: Default::default(), drives: Vec::new() })
}
