#[derive(clap::Args)]
pub struct Arguments {}

pub async fn execute(_: Arguments) -> Result<std::process::ExitCode, super::output::Error> {
    todo!()
}
