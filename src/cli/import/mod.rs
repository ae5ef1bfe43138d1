//! `rackwright import`: a rack sheet in, manifests out.
//!
//! `file` turns bytes into a `table`, `header` says what its columns mean, `rows` tells servers from notes, and
//! `server` makes a host of each. No message repeats a cell below the header: any of them may be a misplaced password.

mod duplicates;
mod field;
mod file;
mod findings;
mod header;
mod refusal;
mod rows;
mod server;
mod shift;
mod table;
mod values;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use findings::Findings;
use refusal::Refusal;

use super::{
    cluster,
    new_host::{self, NewHost},
    output,
};

/// The output is where someone would add an image, and `apply` removes what the last `apply` had and this one lacks.
const PREAMBLE: &str = "# Give a host its image with `kubectl patch`, not in a file that you apply. Applying a later import\n\
                        # would take that image away, which erases the server. `rackwright lint --cluster` finds that.\n";

#[derive(clap::Args)]
#[command(
    after_help = "The header needs name, bmc_address, boot_mac, username and password, or their usual synonyms. \
                        It may have labels, label:KEY, root_device, root_serial and root_wwn."
)]
pub struct Arguments {
    /// A CSV, TSV or xlsx file, or - for standard input
    file: PathBuf,
    /// The sheet of a workbook [default: the visible one that has the header]
    #[arg(long, env = "RACKWRIGHT_SHEET", value_name = "NAME")]
    sheet: Option<String>,
    #[command(flatten)]
    choices: Choices,
}

// What holds for every host. A doc comment would become the command's help.
#[derive(clap::Args)]
#[group(skip)]
struct Choices {
    /// The namespace to write into the manifests [default: none]
    #[arg(short, long, env = "RACKWRIGHT_NAMESPACE", value_parser = cluster::namespace_or_none)]
    #[arg(default_value = "", hide_default_value = true)]
    namespace: cluster::NamespaceOrNone,
    /// The scheme for bare IPs, names and https:// URLs, such as redfish-virtualmedia [default: bare means IPMI]
    #[arg(long, env = "RACKWRIGHT_SCHEME", value_parser = values::address::scheme)]
    scheme: Option<String>,
    #[command(flatten)]
    host: new_host::Arguments,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} {1}")]
    Refused(String, Refusal),
    #[error(transparent)]
    Output(#[from] output::Error),
}

pub fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let path = Some(arguments.file.as_path()).filter(|path| *path != Path::new("-"));
    let source = path.map_or_else(|| "standard input".to_owned(), |path| output::cell(&path.to_string_lossy()));
    let mut findings = Findings::default();
    let hosts = file::read(path, arguments.sheet.as_deref(), &mut findings)
        .and_then(|table| rows::hosts(&table, &arguments.choices, &mut findings));
    for line in findings.lines() {
        output::remark(format_args!("{source}: {line}"));
    }
    let hosts = hosts.map_err(|refusal| Error::Refused(source, refusal))?;
    let manifests: String = hosts.iter().map(NewHost::to_yaml).collect();
    output::print(&format!("{PREAMBLE}{manifests}"))?;
    Ok(ExitCode::SUCCESS)
}
