//! The flags that say how BMCs are reached, which `run` and `probe` share.

use std::{env, ffi::OsString, path::Path, sync::Arc};

use crate::egress::{BrokenBundle, Egress, MalformedProxy, Proxies, Proxy, Trust};

const BMC_PROXY: &str = "RACKWRIGHT_BMC_PROXY";

// No value has a parser, whose error would quote a password and refuse an empty variable.
#[derive(clap::Args)]
#[group(skip)]
pub struct ToBmcs {
    /// An HTTP proxy for all Redfish BMCs, to which HTTP_PROXY, HTTPS_PROXY and NO_PROXY do not apply. Only the variable
    /// may hold a password [default: none]
    #[arg(long, env = BMC_PROXY, hide_env_values = true, value_name = "URL")]
    bmc_proxy: Option<String>,
    /// CAs and self-signed certificates to trust for BMCs, beside the system's: a PEM file or a folder of them. Reloaded
    /// when it changes
    #[arg(long, env = "RACKWRIGHT_BMC_CA_BUNDLE", value_name = "PATH")]
    bmc_ca_bundle: Option<OsString>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Proxy(#[from] MalformedProxy),
    #[error("--bmc-proxy has a password, which anybody can read in the list of processes; set {BMC_PROXY} instead")]
    PasswordInFlag,
    #[error("cannot use {0}: {1}")]
    Bundle(&'static str, BrokenBundle),
}

impl ToBmcs {
    pub fn set_up(self) -> Result<Egress, Error> {
        Ok(Egress::new(bmc_proxies(self.bmc_proxy)?, trust("--bmc-ca-bundle", self.bmc_ca_bundle)?))
    }
}

fn bmc_proxies(given: Option<String>) -> Result<Proxies, Error> {
    let Some(text) = given.filter(|text| !text.trim().is_empty()) else { return Ok(Proxies::default()) };
    let is_variable = env::var(BMC_PROXY).is_ok_and(|value| value == text);
    let proxy = Proxy::parse(if is_variable { BMC_PROXY } else { "--bmc-proxy" }, &text)?;
    if proxy.has_password() && !is_variable {
        return Err(Error::PasswordInFlag);
    }
    tracing::info!("Redfish BMCs are reached through {proxy}");
    Ok(Proxies::always(proxy))
}

pub fn trust(flag: &'static str, path: Option<OsString>) -> Result<Option<Arc<Trust>>, Error> {
    let followed = path.filter(|path| !path.is_empty()).map(|path| Trust::follow(flag, Path::new(&path)));
    followed.transpose().map_err(|error| Error::Bundle(flag, error))
}
