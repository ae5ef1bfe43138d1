//! `rackwright run --dry-run`.

use super::{Error, Work, egress::Ways};
use crate::{
    bmc::Bmcs,
    cli::output,
    controller::{self, Metal3Lease, Parts},
    kubernetes,
    lifecycle::Impact,
};

/// Listens on no port and opens no image cache, so it can run beside a controller.
pub async fn execute(work: Work, ways: Ways, stop: impl Future<Output = ()>) -> Result<(), Error> {
    let client = kubernetes::client(ways.to_cluster)?;
    let (mut site, isos) = work.ramdisk.describe(&client, &ways.to_images).await?;
    work.limits.apply(&mut site);
    work.upkeep.apply(&mut site);
    // It decides nothing, and is many requests.
    site.baseline_interval = None;

    let parts =
        Parts { client: client.clone(), bmcs: Bmcs::new(&ways.to_bmcs)?, site, isos, scope: work.scope.clone() };
    let forecasts = controller::dry_run(parts, stop).await?;
    let count = |impact| forecasts.values().filter(|forecast| forecast.impact == impact).count();
    let mut lines: Vec<String> = forecasts.iter().map(|(name, forecast)| format!("{name} {forecast}")).collect();
    lines.push(format!(
        "\nHosts: {}. Servers left as they are: {}. Servers changed: {}. Errors: {}.",
        forecasts.len(),
        count(Impact::Nothing),
        count(Impact::Changes),
        count(Impact::Error)
    ));
    match Metal3Lease::new(client, work.scope).holder().await {
        Ok(Some(holder)) => lines.push(format!("{holder}. None of this would begin until that is free.")),
        Ok(None) => {}
        Err(error) => lines.push(format!("Metal3's Lease could not be read: {error}")),
    }
    if work.machines.is_asked_for() {
        lines.push("A dry run does not cover MachineSets, Machines and Nodes.".into());
    }
    lines.push("This was a dry run: nothing was written, but for logging in to BMCs and out again.".into());
    output::print(&format!("{}\n", lines.join("\n")))?;
    Ok(())
}
