//! The `rackwright` command line, one file or folder a subcommand.

mod cluster;
mod completions;
mod egress;
mod explain;
mod gather;
mod import;
mod invocation;
mod lint;
mod manifests;
mod new_host;
mod output;
mod probe;
mod run;
mod shell;
mod spelling;
mod status;

use std::{env, error::Error, process::ExitCode};

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
pub use gather::Redactor;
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
    Run(Box<run::Arguments>),
    /// Print the CRDs and the controller's deployment
    Manifests(manifests::Arguments),
    /// Turn a CSV, TSV or xlsx sheet into a Secret and a BareMetalHost for each row
    Import(import::Arguments),
    /// Check manifests for duplicates and other mistakes, with no cluster
    Lint(lint::Arguments),
    /// Read one BMC, change nothing, and print a manifest for its server
    Probe(probe::Arguments),
    /// Show the fleet by state, its errors by cause, and the hosts that are overdue
    Status(status::Arguments),
    /// Tell a host's story: what it waits for, what it would erase, and how to mend it
    Explain(explain::Arguments),
    /// Write one archive for a bug report, with no credentials, tokens or user data
    Gather(gather::Arguments),
    /// Print a script that completes these commands in a shell
    Completions(completions::Arguments),
}

impl Cli {
    /// Exits after `--help`, or a mistake in the arguments.
    pub fn from_environment() -> Self {
        let command = Self::command().bin_name(invocation::name());
        let matches = command.get_matches_from(invocation::subcommand_first(env::args_os().collect()));
        Self::from_arg_matches(&matches).unwrap_or_else(|error| error.exit())
    }

    /// A script must be able to tell `lint`'s findings from its not having run.
    pub fn failure_code(&self) -> ExitCode {
        if matches!(self.command, Command::Lint(_)) { ExitCode::from(2) } else { ExitCode::FAILURE }
    }

    pub async fn execute(self) -> Result<ExitCode, Box<dyn Error>> {
        let _ = crate::crypto_provider().install_default();
        // Only the controller ever opens it again, so no other command can write to a cluster or a BMC.
        crate::gate::close();
        Ok(match self.command {
            Command::Run(arguments) => run::execute(*arguments).await.map(|()| ExitCode::SUCCESS)?,
            Command::Manifests(arguments) => manifests::execute(arguments)?,
            Command::Import(arguments) => import::execute(arguments)?,
            Command::Lint(arguments) => lint::execute(arguments).await?,
            Command::Probe(arguments) => probe::execute(arguments).await?,
            Command::Status(arguments) => status::execute(arguments).await?,
            Command::Explain(arguments) => explain::execute(arguments).await?,
            Command::Gather(arguments) => gather::execute(arguments).await?,
            Command::Completions(arguments) => completions::execute(arguments)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_flag_has_a_variable() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands() {
            // KUBECONFIG may list several files, and is read where the flag is absent.
            let flags = command.get_arguments().filter(|flag| flag.get_long().is_some_and(|name| name != "kubeconfig"));
            for flag in flags {
                assert!(flag.get_env().is_some(), "{} --{}", command.get_name(), flag.get_id());
            }
        }
    }
}
