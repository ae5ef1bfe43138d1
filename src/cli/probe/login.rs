//! Where the user name and password come from. The password is never an argument, which anybody could read.

use std::{
    env,
    io::{self, IsTerminal, Read},
    os::unix::ffi::OsStringExt,
};

use clap::builder::BoolishValueParser;
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::Api;

use super::{names, prompt};
use crate::{
    bmc::Credentials,
    cli::cluster::Cluster,
    controller::credentials_in,
    identity::ObjectName,
    kubernetes::{self, ApiError},
    text,
};

pub const HOW_TO_GIVE: &str = "give --username, with the password in RACKWRIGHT_BMC_PASSWORD, by --password-stdin or \
                               at the prompt; or name a Secret in the cluster with --secret";
const PASSWORD: &str = "RACKWRIGHT_BMC_PASSWORD";
/// Room for the longest password in UTF-16.
const MAX_INPUT: u64 = 4096;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Login")]
pub struct Arguments {
    /// The BMC's user. The password is taken from RACKWRIGHT_BMC_PASSWORD, or else asked for at a terminal
    #[arg(long, env = "RACKWRIGHT_BMC_USERNAME", hide_env_values = true, value_name = "NAME")]
    username: Option<String>,
    /// Read the password from standard input instead
    #[arg(long, env = "RACKWRIGHT_PASSWORD_STDIN", value_parser = BoolishValueParser::new())]
    password_stdin: bool,
    /// Take both from this Secret in the cluster instead, and name it in the manifest
    #[arg(long, env = "RACKWRIGHT_BMC_SECRET", value_name = "NAME", value_parser = names::valid)]
    pub secret: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the password: {0}")]
    Input(#[from] io::Error),
    #[error("standard input is not one line of text; give it the password and nothing else")]
    NotALine,
    #[error("the login {0}")]
    Typed(String),
    #[error("the Secret {0} does not exist; check --secret and --namespace")]
    NoSecret(ObjectName),
    #[error("the Secret {0} cannot be read: {1}")]
    Unreadable(ObjectName, ApiError),
    #[error("the Secret {0} {1}")]
    Unusable(ObjectName, String),
}

pub struct Account {
    pub credentials: Credentials,
    /// The Secret that has them already.
    pub secret: Option<String>,
}

impl Arguments {
    /// `None` if the user name or the password was not given.
    pub async fn account(self, cluster: Option<&Cluster>) -> Result<Option<Account>, Error> {
        if let Some((name, cluster)) = self.secret.as_deref().zip(cluster) {
            let credentials = stored(cluster, name).await?;
            return Ok(Some(Account { credentials, secret: Some(name.to_owned()) }));
        }
        let Some(username) = self.username.clone().filter(|name| !name.is_empty()) else { return Ok(None) };
        let Some(password) = self.password()? else { return Ok(None) };
        // Through a Secret, so that what is tried is what the controller would make of the same text.
        let data = [("username", username.into_bytes()), ("password", password)];
        let data = data.into_iter().map(|(key, value)| (key.to_owned(), ByteString(value))).collect();
        let secret = Secret { data: Some(data), ..Secret::default() };
        // IPMI's refusal of a long password names "the Secret …".
        let credentials = credentials_in(&ObjectName::new("", "for this host"), &secret).map_err(Error::Typed)?;
        Ok(Some(Account { credentials, secret: None }))
    }

    fn password(&self) -> Result<Option<Vec<u8>>, Error> {
        let at_a_terminal = io::stdin().is_terminal();
        if self.password_stdin {
            return Ok(Some(if at_a_terminal { prompt::password()? } else { piped()? }));
        }
        match env::var_os(PASSWORD).filter(|password| !password.is_empty()) {
            Some(password) => Ok(Some(password.into_vec())),
            None => Ok(at_a_terminal.then(prompt::password).transpose()?),
        }
    }
}

/// Anything but one line is the wrong file, and not worth a failed login.
fn piped() -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_INPUT).read_to_end(&mut bytes)?;
    let line = text::decode(&bytes).filter(|line| !line.trim().contains(['\r', '\n']));
    line.map(String::into_bytes).ok_or(Error::NotALine)
}

async fn stored(cluster: &Cluster, name: &str) -> Result<Credentials, Error> {
    let api = Api::<Secret>::namespaced(cluster.client.clone(), &cluster.namespace);
    let place = ObjectName::new(&cluster.namespace, name);
    match kubernetes::call(api.get_opt(name)).await {
        Ok(Some(secret)) => credentials_in(&place, &secret).map_err(|fault| Error::Unusable(place, fault)),
        Ok(None) => Err(Error::NoSecret(place)),
        Err(error) => Err(Error::Unreadable(place, error)),
    }
}
