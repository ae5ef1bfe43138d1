//! The `rackwright` command line, one file a subcommand.

mod run;

use clap::{Parser, Subcommand};
pub use run::report_fatal;

/// A bare-metal provisioning controller for Kubernetes
#[derive(Parser)]
#[command(name = "rackwright", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Manage the BareMetalHosts of every namespace, in the cluster that kubectl would use
    Run(run::Arguments),
}

impl Cli {
    pub async fn execute(self) -> Result<(), Box<dyn std::error::Error>> {
        match self.command {
            Command::Run(arguments) => Ok(run::execute(arguments).await?),
        }
    }
}
