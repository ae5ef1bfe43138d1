//! The controller's binary against a real API server, under the RBAC of `config/default`, with BMCs over real HTTP.
//! Run these through `hack/test`, which fetches what they need.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod annotations;
mod attachments;
mod baseline;
mod bounds;
mod cleaning;
mod consumers;
mod coreos;
mod crashes;
mod crowds;
mod deletion;
mod diagnose;
mod disconnected;
mod disk_images;
mod duplicates;
mod egress;
mod firmware;
mod holders;
mod install;
mod ipmi;
mod leadership;
mod lifecycle;
mod limits;
mod machines;
mod metal3_schema;
mod mirrors;
mod namespaces;
mod netboot;
mod networks;
mod observing;
mod oci;
mod quirks;
mod recordings;
mod redfish;
mod registration_errors;
mod rules;
mod secrets;
mod setup;
mod software_raid;
mod support;
mod sushy;
mod takeover;
mod trust;
mod vm;
