//! The flags of `rackwright run` that limit provisioning.

use std::num::{NonZeroU32, ParseIntError};

use crate::lifecycle::{Limits, Site};

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Limits on provisioning")]
pub struct Arguments {
    /// How many attempts at one image may fail before the host gives up; 0 for no limit
    #[arg(long, env = "RACKWRIGHT_MAX_PROVISIONING_RETRIES", value_name = "N")]
    #[arg(default_value_t = Limits::USUAL_ATTEMPTS)]
    max_provisioning_retries: u32,
    /// How many hosts that boot by iPXE may be inspected, installed or cleaned at once; 0 for no limit
    #[arg(long, env = "PROVISIONING_LIMIT", value_name = "N")]
    #[arg(default_value_t = Limits::USUAL_SLOTS, value_parser = slots)]
    provisioning_limit: u32,
}

impl Arguments {
    pub fn apply(&self, site: &mut Site) {
        site.limits = Limits {
            attempts: NonZeroU32::new(self.max_provisioning_retries),
            slots: NonZeroU32::new(self.provisioning_limit),
        };
    }
}

/// A ConfigMap that was Metal3's may set the variable to nothing.
fn slots(text: &str) -> Result<u32, ParseIntError> {
    if text.trim().is_empty() { Ok(Limits::USUAL_SLOTS) } else { text.trim().parse() }
}
