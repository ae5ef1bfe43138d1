#[derive(clap::Args)]
pub struct Arguments {}

pub async fn execute(_: Arguments) -> Result<std::process::ExitCode, super::output::Error> {
    todo!()
}
pub(super) fn report(_: &[kube::api::DynamicObject], _: jiff::Timestamp) -> impl serde::Serialize + use<> { 1 }
