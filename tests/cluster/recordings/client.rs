//! The controller's BMC client by itself.

use std::sync::Arc;

use rackwright::{
    bmc::{Bmc, Bmcs, Credentials},
    egress::Egress,
    identity::ObjectName,
    lab::install_crypto_provider,
};

/// A second one for the same address shares the first one's session, and what it has learned, while that lasts.
pub fn connect(address: &str) -> Arc<dyn Bmc> {
    thread_local! {
        // Loading the system's CAs takes a while, and connections must not outlive their test's runtime.
        static BMCS: Bmcs = Bmcs::new(&Egress::default()).unwrap();
    }
    install_crypto_provider();
    let credentials = Credentials {
        username: "admin".into(),
        password: "password".into(),
        secret: ObjectName::new("default", "bmc"),
        secret_digest: String::new(),
        known_good: false,
    };
    BMCS.with(|bmcs| bmcs.connect(&address.parse().unwrap(), false, &credentials).unwrap())
}
