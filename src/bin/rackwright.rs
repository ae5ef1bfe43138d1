//! The controller.

use std::process::ExitCode;

use clap::Parser;
use rackwright::cli::Cli;

#[tokio::main]
async fn main() -> ExitCode {
    match Cli::parse().execute().await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            rackwright::cli::report_fatal(&error);
            ExitCode::FAILURE
        }
    }
}
