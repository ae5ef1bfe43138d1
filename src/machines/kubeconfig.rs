//! A guest cluster's kubeconfig. Whoever can write its Secret must not thereby run a program in our pod or send our
//! files anywhere. Errors quote nothing of it.

use k8s_openapi::api::core::v1::Secret;
use kube::{
    Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::text;

/// HyperShift's, and Cluster API's.
const KEYS: [&str; 2] = ["kubeconfig", "value"];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("it has neither the key kubeconfig nor value")]
    NoKey,
    #[error("it holds no valid kubeconfig")]
    Invalid,
    #[error("its kubeconfig is refused, because {0} runs a command; use a token or client-certificate-data")]
    Command(&'static str),
    #[error("its kubeconfig is refused, because {0} reads a local file; put the data into the kubeconfig itself")]
    File(&'static str),
    #[error("its kubeconfig has no current-context with a usable cluster and user")]
    NoContext,
}

pub fn text_of(secret: &Secret) -> Result<String, Error> {
    let bytes = KEYS.iter().find_map(|key| secret.data.as_ref()?.get(*key)).ok_or(Error::NoKey)?;
    text::decode(&bytes.0).ok_or(Error::Invalid)
}

pub async fn parse(text: &str) -> Result<Config, Error> {
    let kubeconfig = Kubeconfig::from_yaml(text).map_err(|_| Error::Invalid)?;
    let users = kubeconfig.auth_infos.iter().filter_map(|named| named.auth_info.as_ref());
    let clusters = kubeconfig.clusters.iter().filter_map(|named| named.cluster.as_ref());
    let of_users = users.flat_map(|user| {
        [
            (user.exec.is_some(), Error::Command("exec")),
            (user.auth_provider.is_some(), Error::Command("auth-provider")),
            (user.token_file.is_some(), Error::File("tokenFile")),
            (user.client_certificate.is_some(), Error::File("client-certificate")),
            (user.client_key.is_some(), Error::File("client-key")),
        ]
    });
    let of_clusters =
        clusters.map(|cluster| (cluster.certificate_authority.is_some(), Error::File("certificate-authority")));
    if let Some((_, refusal)) = of_users.chain(of_clusters).find(|(present, _)| *present) {
        return Err(refusal);
    }
    Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.map_err(|_| Error::NoContext)
}
