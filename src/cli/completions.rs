//! `rackwright completions`.

use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::aot::{Shell, generate};

use super::{Cli, output};

#[derive(clap::Args)]
pub struct Arguments {
    /// The shell that is to read the script
    shell: Shell,
}

pub fn execute(arguments: Arguments) -> Result<ExitCode, output::Error> {
    // The generator panics if a write fails, as one to a closed pipe would.
    let mut script = Vec::<u8>::new();
    generate(arguments.shell, &mut Cli::command(), "rackwright", &mut script);
    output::print(&String::from_utf8_lossy(&script))?;
    Ok(ExitCode::SUCCESS)
}
