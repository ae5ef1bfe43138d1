//! Refusals that have nothing to do with what is asked: the BMC is busy, unlicensed, or fussy about a header.

use axum::http::Method;

use super::{Reply, Request, marks::Mark};
use crate::lab::{Server, behaviour::Oddity, service::Service};

pub fn check_licence(service: &Service, request: &Request) -> Result<(), Reply> {
    let has = |oddity| service.behaviour.has(oddity);
    if has(Oddity::Unlicensed) || (has(Oddity::MediaUnlicensed) && request.segments().contains(&"VirtualMedia")) {
        return Err(Reply::error_of("SMC.1.0", 403, "OemLicenseNotPassed", "Not licensed to perform this request."));
    }
    Ok(())
}

pub fn check(service: &Service, server: &Server, request: &Request) -> Result<(), Reply> {
    let (has, take) = (|oddity| service.behaviour.has(oddity), |mark| service.marks.take(server, mark));
    let segments = request.segments();
    let writes_media = request.is_write() && segments.contains(&"VirtualMedia");
    let resets = request.is_write() && segments.contains(&"ComputerSystem.Reset");
    let patches = request.method == Method::PATCH;

    let unavailable = |status| Reply::error_of("IDRAC.2.8", status, "SYS518", "The data sources are unavailable.");
    if has(Oddity::BusyAfterChange) && request.is_read() && take(Mark::BusyForReads) {
        return Err(unavailable(400));
    }
    if has(Oddity::BusyAfterChange) && writes_media && take(Mark::BusyForMedia) {
        return Err(unavailable(500));
    }
    if has(Oddity::BusyAfterReset) && resets && take(Mark::JustReset) {
        return Err(Reply::error_of("iLO.2.15", 400, "InvalidOperationForSystemState", "Not in this state."));
    }
    if has(Oddity::BusyInPost) && patches && !writes_media && take(Mark::InSelfTest) {
        return Err(Reply::error_of("iLO.2.15", 400, "UnableToModifyDuringSystemPOST", "The server is starting."));
    }
    if has(Oddity::SlowToStartAgain) && resets && request.body["ResetType"] == "On" && take(Mark::JustStopped) {
        return Err(Reply::error(409, "ActionParameterValueConflict", "The value conflicts with the server's state."));
    }
    if has(Oddity::NoEtagOnActions) && request.method == Method::POST && request.header("if-match").is_some() {
        return Err(Reply::error(412, "PreconditionFailed", "An action has no ETag."));
    }
    if has(Oddity::FickleEtag) && patches && !take(Mark::EtagJustRefused) {
        service.marks.leave(server, Mark::EtagJustRefused);
        return Err(Reply::error(412, "PreconditionFailed", "The ETag is not the resource's current one."));
    }
    Ok(())
}

/// After a request that was accepted.
pub fn note(service: &Service, server: &Server, request: &Request) {
    if !request.is_write() || service.behaviour.oddities.is_empty() {
        return;
    }
    let marks: &[Mark] = match request.body["ResetType"].as_str() {
        Some("On") => &[Mark::JustReset, Mark::InSelfTest],
        Some("ForceOff") => &[Mark::JustReset, Mark::JustStopped],
        Some(_) => &[Mark::JustReset],
        None if request.method == Method::PATCH || request.segments().contains(&"VirtualMedia") => {
            &[Mark::BusyForReads, Mark::BusyForMedia]
        }
        None => &[],
    };
    for &mark in marks {
        service.marks.leave(server, mark);
    }
}
