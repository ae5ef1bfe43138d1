//! The flags of `rackwright run` that concern firmware and the integrity baseline.

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {}

impl Arguments {
    pub fn apply(&self, _site: &mut crate::lifecycle::Site) {}
}
