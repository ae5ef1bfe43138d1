//! The way to an API server. One that a kubeconfig names is reached as kubectl would reach it; the cluster that we run
//! in, directly.
//!
//! kube's own loader cannot be used, as it always reads the proxy variables: it fails on a `NO_PROXY` with a final comma
//! or spaces, matches no IPv6 address, and quotes a proxy's password in errors.

use kube::{
    Config,
    config::{ExecAuthCluster, Kubeconfig, KubeconfigError},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};
use url::Url;

use super::{MalformedProxy, Proxies, Proxy, no_proxy::NoProxy};

const LOOPBACK: &str = "localhost,127.0.0.0/8,::1";

#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error(transparent)]
    Kubeconfig(#[from] KubeconfigError),
    #[error("the cluster's certificate authority is not PEM")]
    Authority,
    #[error(transparent)]
    Proxy(#[from] MalformedProxy),
}

/// For the kubeconfig's current context.
pub fn cluster_config(kubeconfig: Kubeconfig, proxies: &Proxies) -> Result<Config, ClusterError> {
    let Kubeconfig { current_context, contexts, clusters, auth_infos, .. } = kubeconfig;
    let name = current_context.ok_or(KubeconfigError::CurrentContextNotSet)?;
    let context = contexts.into_iter().find(|named| named.name == name).and_then(|named| named.context);
    let context = context.ok_or(KubeconfigError::LoadContext(name))?;
    let cluster = clusters.into_iter().find(|named| named.name == context.cluster).and_then(|named| named.cluster);
    let cluster = cluster.ok_or(KubeconfigError::LoadClusterOfContext(context.cluster))?;
    let user = auth_infos.into_iter().find(|named| Some(&named.name) == context.user.as_ref());
    let server = cluster.server.as_deref().ok_or(KubeconfigError::MissingClusterUrl)?;
    // This reads the certificate authority, from wherever it is.
    let loaded = ExecAuthCluster::try_from(&cluster)?;

    let mut config = Config::new(server.parse().map_err(KubeconfigError::ParseClusterUrl)?);
    config.default_namespace = context.namespace.unwrap_or(config.default_namespace);
    config.root_cert = loaded.certificate_authority_data.as_deref().map(certificates).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.disable_compression = cluster.disable_compression.unwrap_or_default();
    config.tls_server_name = cluster.tls_server_name.clone();
    config.auth_info = user.and_then(|named| named.auth_info).unwrap_or_default();
    if let Some(exec) = config.auth_info.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        exec.cluster = Some(loaded);
    }
    if let Some(proxy) = proxy(server, cluster.proxy_url.as_deref(), proxies)? {
        config.proxy_url = Some(proxy.expose_url().as_str().parse().map_err(KubeconfigError::ParseProxyUrl)?);
    }
    Ok(config)
}

fn proxy(server: &str, named: Option<&str>, proxies: &Proxies) -> Result<Option<Proxy>, MalformedProxy> {
    if let Some(named) = named.filter(|named| !named.trim().is_empty()) {
        return Proxy::parse("proxy-url", named).map(Some);
    }
    let remote = Url::parse(server).ok().filter(|url| !NoProxy::parse(LOOPBACK).matches(url));
    // kubectl knows nothing of ALL_PROXY.
    let counts = |setting: &str| !setting.eq_ignore_ascii_case("ALL_PROXY");
    match remote.map_or(Ok(None), |url| proxies.for_url(&url)) {
        Err(fault) if counts(fault.setting) => Err(fault.clone()),
        chosen => Ok(chosen.ok().flatten().filter(|proxy| counts(proxy.setting)).cloned()),
    }
}

fn certificates(pem: &[u8]) -> Result<Vec<Vec<u8>>, ClusterError> {
    let found = CertificateDer::pem_slice_iter(pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem));
    found.map(|der| der.map(|der| der.to_vec()).map_err(|_| ClusterError::Authority)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::egress::proxy::tests::proxies;

    #[test]
    fn an_api_server_is_reached_as_kubectl_would() {
        let usual = "HTTPS_PROXY=me:pw@p:1 NO_PROXY=fd00::/8,192.0.2.0/24,site.test,";
        for (variables, cluster, expected) in [
            (usual, "server: 'https://api.test:6443'", Some("http://me:pw@p:1/")),
            (usual, "server: 'https://api.site.test:6443'", None),
            (usual, "server: 'https://[fd00::1]:6443'", None),
            (usual, "server: 'https://192.0.2.1'", None),
            (usual, "server: 'https://127.0.0.1:6443'", None),
            (usual, "server: 'https://192.0.2.1', proxy-url: 'http://own:2'", Some("http://own:2/")),
            ("ALL_PROXY=p:1", "server: 'https://api.test'", None),
            ("ALL_PROXY=socks5://p:1", "server: 'https://api.test'", None),
        ] {
            let contexts = "current-context: c\ncontexts: [{name: c, context: {cluster: c, namespace: ours}}]";
            let kubeconfig =
                Kubeconfig::from_yaml(&format!("{contexts}\nclusters: [{{name: c, cluster: {{{cluster}}}}}]"));
            let config = cluster_config(kubeconfig.unwrap(), &proxies(variables)).unwrap();
            assert_eq!(config.proxy_url.map(|url| url.to_string()).as_deref(), expected, "{cluster}");
            assert_eq!(config.default_namespace, "ours");
        }
    }
}
