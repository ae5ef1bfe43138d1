//! One file a state. Each `step` runs only after `access::verify` has passed.

pub mod available;
pub mod deprovisioning;
pub mod externally_provisioned;
pub mod inspecting;
pub mod preparing;
pub mod provisioned;
pub mod provisioning;
pub mod registering;
