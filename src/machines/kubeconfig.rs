//! A guest cluster's kubeconfig. Whoever can write its Secret must not thereby run a program in our pod or send our
//! files anywhere. Errors quote nothing of it.

use base64::{Engine, prelude::BASE64_STANDARD};
use k8s_openapi::api::core::v1::Secret;
use kube::{
    Config,
    config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError},
};
use secrecy::ExposeSecret;

use crate::{
    egress::{ClusterError, Proxies, cluster_config},
    text,
};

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
    #[error("in its kubeconfig, {0}")]
    Field(&'static str),
}

pub fn text_of(secret: &Secret) -> Result<String, Error> {
    let bytes = KEYS.iter().find_map(|key| secret.data.as_ref()?.get(*key)).ok_or(Error::NoKey)?;
    text::decode(&bytes.0).ok_or(Error::Invalid)
}

pub fn parse(text: &str) -> Result<Config, Error> {
    let mut kubeconfig = Kubeconfig::from_yaml(text).map_err(|_| Error::Invalid)?;
    kubeconfig.auth_infos.iter_mut().filter_map(|named| named.auth_info.as_mut()).try_for_each(vet_user)?;
    kubeconfig.clusters.iter_mut().filter_map(|named| named.cluster.as_mut()).try_for_each(vet_cluster)?;
    // The variables were checked at the start.
    cluster_config(kubeconfig, &Proxies::from_environment()).map_err(|error| match error {
        ClusterError::Kubeconfig(KubeconfigError::LoadCertificateAuthority(_)) | ClusterError::Authority => {
            Error::Field("certificate-authority-data is no PEM in base64")
        }
        ClusterError::Proxy(_) => Error::Field("proxy-url is not that of an HTTP or HTTPS proxy"),
        ClusterError::Kubeconfig(_) => Error::NoContext,
    })
}

/// Equal for kubeconfigs that differ only in layout, order, line ends or what their current context does not use.
pub fn meaning(config: &Config) -> impl PartialEq + Send + Sync + use<> {
    let mut user = serde_json::to_value(&config.auth_info).unwrap_or_default();
    for field in ["client-certificate-data", "client-key-data"] {
        if let Some(pem) = user[field].as_str().and_then(|data| BASE64_STANDARD.decode(data).ok()) {
            user[field] = text::decode(&pem).as_deref().and_then(unwrapped).into();
        }
    }
    let authorities = config.root_cert.clone().map(std::collections::BTreeSet::from_iter);
    let way = (config.cluster_url.clone(), config.proxy_url.clone(), config.tls_server_name.clone());
    (way, authorities, config.accept_invalid_certs, user)
}

fn vet_user(user: &mut AuthInfo) -> Result<(), Error> {
    user.exec.as_ref().map_or(Ok(()), |_| Err(Error::Command("exec")))?;
    user.auth_provider.as_ref().map_or(Ok(()), |_| Err(Error::Command("auth-provider")))?;
    no_file(&mut user.token_file, "tokenFile")?;
    no_file(&mut user.client_certificate, "client-certificate")?;
    no_file(&mut user.client_key, "client-key")?;
    user.client_certificate_data = user.client_certificate_data.as_deref().and_then(unwrapped);
    for secret in [&mut user.client_key_data, &mut user.token] {
        *secret = secret.as_ref().and_then(|secret| unwrapped(secret.expose_secret())).map(Into::into);
    }
    let is_fit = user.token.as_ref().is_none_or(|token| token.expose_secret().chars().all(|c| c.is_ascii_graphic()));
    if is_fit { Ok(()) } else { Err(Error::Field("token has characters that no token has")) }
}

fn vet_cluster(cluster: &mut Cluster) -> Result<(), Error> {
    no_file(&mut cluster.certificate_authority, "certificate-authority")?;
    cluster.certificate_authority_data = cluster.certificate_authority_data.as_deref().and_then(unwrapped);
    cluster.server = cluster.server.as_deref().and_then(unwrapped);
    let is_url = cluster.server.as_ref().is_none_or(|url| url.starts_with("https://") || url.starts_with("http://"));
    if is_url { Ok(()) } else { Err(Error::Field("server does not start with https://")) }
}

fn no_file(path: &mut Option<String>, field: &'static str) -> Result<(), Error> {
    path.take().filter(|path| !path.is_empty()).map_or(Ok(()), |_| Err(Error::File(field)))
}

/// Without the line ends of a YAML block. `None` if it is empty.
fn unwrapped(text: &str) -> Option<String> {
    Some(text.split_whitespace().collect::<String>()).filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(cluster: &str, user: &str) -> Result<Config, Error> {
        let contexts = "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]";
        let clusters = format!("clusters: [{{name: c, cluster: {{{cluster}}}}}]");
        parse(&format!("{contexts}\n{clusters}\nusers: [{{name: u, user: {{{user}}}}}]"))
    }

    #[test]
    fn line_ends_and_empty_paths_do_not_matter() {
        let data = r"LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCkFB\nQUEKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=\n";
        let cluster =
            format!("server: 'https://[::1]', certificate-authority: '', certificate-authority-data: \"{data}\"");
        let config = parsed(&cluster, r#"token: "abc\n", tokenFile: """#).unwrap();
        assert_eq!(config.auth_info.token.unwrap().expose_secret(), "abc");
        assert_eq!((config.auth_info.token_file, config.root_cert), (None, Some(vec![vec![0; 3]])));
    }

    #[test]
    fn a_field_that_cannot_work_is_named() {
        for (cluster, user, field) in [
            ("server: '127.0.0.1:6443'", "token: abc", "server"),
            ("server: 'https://127.0.0.1'", "token: ab\u{e9}", "token"),
            ("server: 'https://[::1]', certificate-authority-data: '%'", "token: abc", "certificate-authority-data"),
        ] {
            let outcome = parsed(cluster, user);
            assert!(matches!(outcome, Err(Error::Field(fault)) if fault.starts_with(field)), "{field}");
        }
    }
}
