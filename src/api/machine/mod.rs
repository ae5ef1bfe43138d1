//! The `machine.openshift.io/v1beta1` MachineSet and Machine resources, with OpenShift's field names and strings.

pub mod names;
mod provider;
mod set;
mod spec;
mod status;

pub use provider::*;
pub use set::*;
pub use spec::*;
pub use status::*;
