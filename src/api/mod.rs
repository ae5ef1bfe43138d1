//! The `metal3.io/v1alpha1` BareMetalHost and its companions. Field names and strings are Metal3's, exactly.
//!
//! Doc comments on these types become the descriptions in `oc explain`.

mod companions;
mod crd;
mod hardware;
pub mod machine;
pub mod name_rules;
pub mod names;
mod node_address;
mod rules;
mod spec;
mod state;
mod status;

pub use companions::*;
pub use crd::{companion_crds, crd, machine_crd, machine_set_crd};
pub use hardware::*;
pub use node_address::{NodeAddress, NodeAddressError, dns_name, ip_address};
pub use spec::*;
pub use state::State;
pub use status::*;

/// Metal3 leaves zero values out, and so do we.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
