//! `rackwright gather`: one archive for a bug report.
//!
//! The archive takes nothing but what [`redact`] has passed, and no request is ever made for a Secret.

mod archive;
mod collect;
mod contents;
mod logs;
mod redact;

use std::{path::PathBuf, process::ExitCode};

use jiff::Timestamp;
use serde::Serialize;

pub use self::redact::Redactor;
use self::{archive::Destination, contents::Contents};
use super::{
    cluster,
    output::{self, DOUBTFUL, HEADING, cell, paint},
};
use crate::protocol::Size;

#[derive(clap::Args)]
pub struct Arguments {
    /// The archive to write, which must not exist [default: rackwright-gather-TIME.tar.gz]
    #[arg(long, env = "RACKWRIGHT_GATHER_FILE", value_name = "PATH", value_parser = file)]
    file: Option<PathBuf>,
    #[command(flatten)]
    output: output::Arguments,
    #[command(flatten)]
    cluster: cluster::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
    #[error(transparent)]
    Unreachable(#[from] collect::Unreachable),
    #[error(transparent)]
    Archive(#[from] archive::Error),
    #[error(transparent)]
    Output(#[from] output::Error),
}

#[derive(Serialize)]
struct Summary {
    file: String,
    bytes: usize,
    #[serde(flatten)]
    contents: Contents,
}

pub async fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let now = Timestamp::now();
    let folder = format!("rackwright-gather-{}", now.strftime("%Y%m%d-%H%M%SZ"));
    let path = arguments.file.unwrap_or_else(|| format!("{folder}.tar.gz").into());
    let destination = Destination::check(&path)?;
    let cluster = arguments.cluster.connect()?;
    let (entries, contents) = contents::of(collect::everything(&cluster).await?, cluster.place(), now);
    let bytes = destination.write(&folder, &entries, now)?;
    arguments.output.print(&Summary { file: path.display().to_string(), bytes, contents }, as_text)?;
    Ok(ExitCode::SUCCESS)
}

/// Other tools take `-` for standard output, where ours has the summary.
fn file(path: &str) -> Result<PathBuf, &'static str> {
    if path == "-" { Err("the archive cannot go to standard output; name a file") } else { Ok(path.into()) }
}

fn as_text(Summary { file, bytes, contents }: &Summary) -> String {
    let place = match &contents.namespace {
        Some(namespace) => format!("the namespace {namespace} (-A gathers them all)"),
        None => "every namespace".to_owned(),
    };
    let mut lines = vec![
        paint(HEADING, format!("Wrote {} ({})", cell(file), Size(*bytes as u64))),
        format!("Hosts: {}, from {}", contents.hosts, cell(&place)),
        format!("Files: {}", contents.files.len()),
    ];
    if !contents.unread.is_empty() {
        lines.push(paint(DOUBTFUL, "Not read:"));
        let rows = contents.unread.iter().map(|unread| vec![unread.what.clone(), unread.why.clone()]);
        lines.extend(output::table(rows).iter().map(|row| format!("  {row}")));
    }
    lines.push("Credentials, tokens and user data are left out. Names, addresses, MACs and serials are in it.".into());
    lines.join("\n") + "\n"
}
