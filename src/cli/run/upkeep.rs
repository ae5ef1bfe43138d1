//! The flags of `rackwright run` that concern firmware and the integrity baseline.

use jiff::SignedDuration;

use crate::lifecycle::Site;

#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// How often an idle host's BIOS settings and firmware versions are read, such as 30m; 0 is never
    #[arg(long, env = "RACKWRIGHT_FIRMWARE_INTERVAL", value_name = "TIME", default_value = "1h", value_parser = interval)]
    firmware_interval: SignedDuration,
    /// How often a server is compared with its integrity baseline, such as 30m; 0 is never
    #[arg(long, env = "RACKWRIGHT_BASELINE_INTERVAL", value_name = "TIME", default_value = "1h", value_parser = interval)]
    baseline_interval: SignedDuration,
}

impl Arguments {
    pub fn apply(&self, site: &mut Site) {
        site.firmware_interval = Some(self.firmware_interval).filter(SignedDuration::is_positive);
        site.baseline_interval = Some(self.baseline_interval).filter(SignedDuration::is_positive);
    }
}

fn interval(text: &str) -> Result<SignedDuration, &'static str> {
    if text == "0" {
        return Ok(SignedDuration::ZERO);
    }
    let allowed = SignedDuration::from_secs(1)..=SignedDuration::from_hours(365 * 24);
    let parsed = text.parse().ok().filter(|time: &SignedDuration| time.is_zero() || allowed.contains(time));
    parsed.ok_or("give a time from 1s to 8760h with its unit, such as 90s, 30m or 12h, or 0 for never")
}
