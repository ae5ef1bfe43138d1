//! `rackwright probe`. The report goes to standard error, so that standard output holds nothing but manifests.

mod boot;
mod certificate;
mod holders;
mod login;
mod manifest;
mod names;
mod prompt;
mod report;
mod steps;
mod target;
mod text;

use std::{io, process::ExitCode};

use self::{
    report::{Failure, Report},
    steps::Probe,
    target::Target,
};
use super::{
    cluster, egress,
    new_host::NewHost,
    output::{self, Format},
    run::on_signal,
};
use crate::{
    bmc::{SetupError, survey::Surveyor},
    identity::{AddressError, Mac},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// HOST[:PORT], https://HOST or http://HOST for Redfish, ipmi://HOST, or any spec.bmc.address
    // It has no parser, whose error would quote a password.
    address: String,
    #[command(flatten)]
    output: output::Arguments,
    #[command(flatten)]
    to_bmcs: egress::ToBmcs,
    #[command(flatten)]
    login: login::Arguments,
    #[command(flatten)]
    manifest: manifest::Arguments,
    #[command(flatten)]
    cluster: cluster::Arguments,
}

/// What keeps a probe from starting. What goes wrong later is part of its report.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the address contains a user name or password; remove them, and {}", login::HOW_TO_GIVE)]
    CredentialsInAddress,
    #[error("the address {0}")]
    Address(AddressError),
    #[error("libvirt:// needs --boot-mac; give the MAC of the NIC that boots from the network")]
    NoBootMac,
    #[error(transparent)]
    Egress(#[from] egress::Error),
    #[error(transparent)]
    Tls(#[from] SetupError),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Login(#[from] login::Error),
    #[error("cannot catch signals: {0}")]
    Signals(io::Error),
    #[error(transparent)]
    Output(#[from] output::Error),
}

pub async fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let Arguments { address, output, to_bmcs, login, manifest, cluster } = arguments;
    let target = read_address(&address, manifest.boot_mac)?;
    let surveyor = Surveyor::new(&to_bmcs.set_up()?)?;
    let wants_cluster =
        login.secret.is_some() || cluster.all_namespaces || cluster.context.is_some() || cluster.kubeconfig.is_some();
    let connection = wants_cluster.then(|| cluster.connect()).transpose()?;
    let account = login.account(connection.as_ref()).await?;
    // Not before the prompt, which Ctrl-C must still end.
    let stop = on_signal().map_err(Error::Signals)?;

    let mut report = Report::new(&target);
    let verify = !manifest.host.disable_certificate_verification;
    let probe = Probe { target, surveyor, verify, account, manifest, cluster, connection, stop };
    let outcome = Box::pin(probe.run(&mut report, output.output)).await;
    let hosts = outcome.unwrap_or_else(|failure: Failure| {
        report.failure = Some(failure);
        Vec::new()
    });
    report.objects = hosts.iter().flat_map(NewHost::objects).collect();

    let remarks = match output.output {
        Format::Text => text::findings(&report) + &text::failure(&report),
        Format::Json => text::failure(&report),
    };
    text::show(&remarks);
    output.print(&report, |_| hosts.iter().map(NewHost::to_yaml).collect())?;
    Ok(if report.failure.is_some() { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn read_address(typed: &str, boot_mac: Option<Mac>) -> Result<Target, Error> {
    match Target::read(typed) {
        Err(AddressError::Credentials) => Err(Error::CredentialsInAddress),
        Err(error) => Err(Error::Address(error)),
        Ok(target) if target.address.scheme == "libvirt" && boot_mac.is_none() => Err(Error::NoBootMac),
        Ok(target) => Ok(target),
    }
}
