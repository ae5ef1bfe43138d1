//! The flags of `rackwright run` that limit provisioning.

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {}

impl Arguments {
    pub fn apply(&self, _site: &mut crate::lifecycle::Site) {}
}
