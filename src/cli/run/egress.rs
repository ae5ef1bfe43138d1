//! The flags and variables of `rackwright run` that concern proxies and CA bundles.

use std::ffi::OsString;

use kube::Config;

use crate::{
    cli::{
        cluster,
        egress::{self, ToBmcs, trust},
    },
    egress::{Egress, Proxies},
    text,
};

#[derive(clap::Args)]
#[group(id = "egress")]
pub struct Arguments {
    #[command(flatten)]
    to_bmcs: ToBmcs,
    /// The same for the servers and registries that images come from, and their proxy
    #[arg(long, env = "RACKWRIGHT_IMAGE_CA_BUNDLE", value_name = "PATH")]
    image_ca_bundle: Option<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Flag(#[from] egress::Error),
    #[error(transparent)]
    Cluster(#[from] cluster::Error),
}

pub struct Ways {
    pub to_bmcs: Egress,
    pub to_images: Egress,
    pub to_cluster: Config,
}

impl Arguments {
    pub fn set_up(self) -> Result<Ways, Error> {
        let proxies = Proxies::from_environment();
        if let Some(fault) = proxies.faults().next() {
            tracing::warn!("no image can be fetched through a proxy: {fault}");
        }
        for entry in proxies.ignored().iter().filter(|_| !proxies.is_empty()) {
            let entry = text::line(&text::without_secrets(entry, &[]), 100);
            tracing::warn!("ignoring {entry:?} in NO_PROXY: it is not a name, an address or a network");
        }
        Ok(Ways {
            to_bmcs: self.to_bmcs.set_up()?,
            to_images: Egress::new(proxies.clone(), trust("--image-ca-bundle", self.image_ca_bundle)?),
            to_cluster: cluster::find_to_manage(&proxies)?,
        })
    }
}
