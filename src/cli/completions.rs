#[derive(clap::Args)]
pub struct Arguments {}

pub fn execute(_: Arguments) -> Result<std::process::ExitCode, super::output::Error> {
    todo!()
}
