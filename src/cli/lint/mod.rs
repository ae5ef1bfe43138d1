//! `rackwright lint`: what the API server or the controller would say of some manifests, before they are applied.
//!
//! `read` makes files into trees that know their lines, `check` judges one object, and `survey` keeps what `duplicates`
//! needs to judge them together. A manifest may hold passwords anywhere, so a message names fields and quotes no text
//! that could not be understood.

mod check;
mod duplicates;
mod field;
mod node;
mod read;
mod removals;
mod report;
mod survey;

use std::{path::PathBuf, process::ExitCode};

use clap::builder::BoolishValueParser;
use serde_json::json;

use self::{read::Source, removals::Applied, report::Report, survey::Survey};
use super::{
    cluster::{self, Cluster, read_host},
    invocation, output,
};
use crate::identity::claims::Profile;

#[derive(clap::Args)]
pub struct Arguments {
    /// YAML or JSON files, folders of them, or - for standard input [default: standard input]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also check against the hosts that the cluster has, in every namespace
    #[arg(long, env = "RACKWRIGHT_CLUSTER", value_parser = BoolishValueParser::new())]
    cluster: bool,
    #[command(flatten)]
    output: output::Arguments,
    #[command(flatten)]
    connection: cluster::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] read::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Output(#[from] output::Error),
}

pub async fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let report = match examine(&arguments).await {
        Ok(report) => report,
        Err(error) => {
            // Whoever asked for JSON will parse what we print.
            arguments.output.print(&json!({ "error": error.to_string() }), |_| String::new())?;
            return Err(error);
        }
    };
    if report.hosts == 0 && report.findings.is_empty() {
        output::remark("rackwright: found no BareMetalHost in the input");
    }
    arguments.output.print(&report, Report::to_text)?;
    Ok(if report.findings.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn examine(arguments: &Arguments) -> Result<Report, Error> {
    let sources = read::sources(&arguments.files)?;
    let cluster = arguments.cluster.then(|| arguments.connection.connect()).transpose()?;
    let namespace = cluster.as_ref().map(|cluster| &cluster.namespace).or(arguments.connection.namespace.as_ref());
    let existing = match &cluster {
        Some(cluster) => existing_hosts(cluster).await?,
        None => Vec::new(),
    };
    let mut survey = Survey::new(namespace.map_or("default", String::as_str), existing);
    for source in &sources {
        survey.add_file(&source.name(), &source.bytes()?);
    }
    let report = survey.into_report();
    if !report.findings.is_empty() && sources.iter().any(Source::is_kustomization) {
        output::remark(format_args!(
            "rackwright: a kustomization's patches were read as whole manifests; to check what it builds, run: \
             {} kustomize FOLDER | {} lint",
            invocation::client(),
            invocation::name()
        ));
    }
    Ok(report)
}

async fn existing_hosts(cluster: &Cluster) -> Result<Vec<(Profile, Applied)>, cluster::Error> {
    let keep = |object| {
        let host = read_host(&object);
        (host.profile(), Applied::of(&host, &object))
    };
    let all = cluster.all_hosts(Some(cluster.namespace.as_str()), keep).await?;
    if all.one_namespace_only {
        output::remark(format_args!(
            "rackwright: you may not list the hosts of every namespace, so only those in {} are compared",
            output::cell(&cluster.namespace)
        ));
    }
    Ok(all.hosts)
}
