//! The controller, and the tools around it.

use std::process::ExitCode;

use rackwright::cli::{self, Cli};

#[tokio::main]
async fn main() -> ExitCode {
    let command = Cli::from_environment();
    let failure = command.failure_code();
    command.execute().await.unwrap_or_else(|error| {
        cli::report_fatal(&error);
        failure
    })
}
