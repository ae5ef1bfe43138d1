//! `rackwright explain`: why one host stands where it does, what its next step would erase, and how to mend it.

mod find;
mod report;
mod text;
mod timeline;

use std::process::ExitCode;

use jiff::Timestamp;
use report::Report;

use super::{cluster, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// NAME, bmh/NAME or NAMESPACE/NAME
    host: String,
    #[command(flatten)]
    output: output::Arguments,
    #[command(flatten)]
    cluster: cluster::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Find(#[from] find::Error),
    #[error(transparent)]
    Output(#[from] output::Error),
}

pub async fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let cluster = arguments.cluster.connect()?;
    let found = find::find(&cluster, &arguments.host).await?;
    let events = timeline::events(&cluster, &found.host).await;
    let now = Timestamp::now();
    arguments.output.print(&Report::of(&found, events, &arguments.cluster, now), |report| text::render(report, now))?;
    Ok(ExitCode::SUCCESS)
}
