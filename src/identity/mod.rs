//! What names a machine, and which host holds it. No I/O.

mod address;
pub mod claims;
mod fingerprint;
mod key;
mod mac;

use std::fmt;

pub use address::{AddressError, BmcAddress, BmcHost, BootMethod, Protocol, comparable_path};
pub use fingerprint::{Comparison, Fingerprint, Serial, SystemUuid};
pub use key::Key;
pub use mac::{Mac, MacError};
use serde::{Deserialize, Serialize};

/// The namespace and name of a Kubernetes object.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObjectName {
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.to_owned(), name: name.to_owned() }
    }

    /// The shortest spelling that is clear to a reader of `reader`.
    pub fn seen_from(&self, reader: &Self) -> String {
        if self.namespace == reader.namespace { self.name.clone() } else { self.to_string() }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

/// `metadata.uid`: a host that is deleted and made again under its old name is another host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Uid(pub String);
