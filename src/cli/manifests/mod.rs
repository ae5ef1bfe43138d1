//! `rackwright manifests`.

mod overlay;
mod site;

use std::process::ExitCode;

use clap::builder::BoolishValueParser;
use overlay::Overlay;

use super::output::{self, Reader};
use crate::api;

#[derive(clap::Args)]
pub struct Arguments {
    /// Which deployment to print. All but the default restart new hosts to inspect them, and clean their disks
    #[arg(long, env = "RACKWRIGHT_OVERLAY", value_name = "NAME", default_value = "default")]
    overlay: Overlay,
    #[command(flatten)]
    site: site::Arguments,
    /// Add MachineSets and Machines. Not for OpenShift, which has its own
    #[arg(long, env = "RACKWRIGHT_MACHINE_API", value_parser = BoolishValueParser::new())]
    machine_api: bool,
    /// Whether to print the CRDs. Omit them where Metal3's are installed [default: include; for openshift, omit]
    #[arg(long, env = "RACKWRIGHT_CRDS", value_name = "WHETHER")]
    crds: Option<Crds>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Crds {
    Include,
    Omit,
    Only,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("--machine-api does not go with --overlay openshift: OpenShift's own controllers serve its MachineSets")]
    MachinesOnOpenshift,
    #[error(transparent)]
    Site(#[from] site::Error),
    #[error("cannot write a CRD as YAML: {0}")]
    Crd(Box<serde_saphyr::SerializeError>),
    #[error(transparent)]
    Output(#[from] output::Error),
}

pub fn execute(arguments: Arguments) -> Result<ExitCode, Error> {
    let Arguments { overlay, site, machine_api, crds } = arguments;
    let rendering = overlay.rendering(machine_api).ok_or(Error::MachinesOnOpenshift)?;
    // OpenShift has every kind that the controller cannot do without.
    let crds = crds.unwrap_or(if overlay == Overlay::Openshift { Crds::Omit } else { Crds::Include });

    let mut documents = if crds == Crds::Omit { Vec::new() } else { definitions(machine_api)? };
    if crds != Crds::Only {
        documents.push(overlay::fill(rendering, &site.values(overlay)?));
    }
    let reader = output::print(&format!("---\n{}", documents.join("---\n")))?;
    if reader == Reader::Listening && crds != Crds::Only && site.image.is_none() {
        output::remark(format_args!("rackwright: the nodes must have {}; --image names another", overlay::IMAGE));
    }
    Ok(ExitCode::SUCCESS)
}

fn definitions(machine_api: bool) -> Result<Vec<String>, Error> {
    let machines = machine_api.then(|| [api::machine_crd(), api::machine_set_crd()]);
    let all = [api::crd()].into_iter().chain(api::companion_crds()).chain(machines.into_iter().flatten());
    all.map(|crd| serde_saphyr::to_string(&crd).map_err(|error| Error::Crd(Box::new(error)))).collect()
}
