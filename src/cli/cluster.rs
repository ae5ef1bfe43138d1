//! Finding and reading a cluster, with kubectl's flags.

use std::{
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use clap::builder::BoolishValueParser;
use kube::{
    Api, Client, Config,
    api::{ApiResource, DynamicObject, ListParams},
    config::{InClusterError, Kubeconfig, KubeconfigError},
};

use crate::{
    api::{
        BareMetalHost,
        name_rules::{NAMESPACE_RULE, is_namespace},
    },
    egress::{ClusterError, MalformedProxy, Proxies, cluster_config},
    kubernetes::{self, ApiError},
    lifecycle::{Host, Stored},
    scope, text,
};

const PAGE: u32 = 500;

/// Under this name clap leaves it to the flag's parser to say `None`.
pub type NamespaceOrNone = Option<String>;

#[derive(Clone, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Cluster")]
pub struct Arguments {
    /// The namespace [default: the context's]
    #[arg(short, long, env = "RACKWRIGHT_NAMESPACE", value_parser = namespace_or_none)]
    #[arg(default_value = "", hide_default_value = true)]
    pub namespace: NamespaceOrNone,
    /// Every namespace, whatever --namespace says
    #[arg(short = 'A', long, env = "RACKWRIGHT_ALL_NAMESPACES", value_parser = BoolishValueParser::new())]
    pub all_namespaces: bool,
    /// The kubeconfig's context to use [default: its current one]
    #[arg(long, env = "RACKWRIGHT_CONTEXT")]
    pub context: Option<String>,
    /// The kubeconfig [default: those in KUBECONFIG, else ~/.kube/config, else the pod's account]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Proxy(MalformedProxy),
    #[error("cannot find a cluster; set KUBECONFIG, or run in a pod: (kubeconfig: {0}), (in a pod: {1})")]
    NoCluster(Box<ClusterError>, Box<InClusterError>),
    #[error("cannot use the kubeconfig: {0}")]
    Named(Box<ClusterError>),
    #[error("the kubeconfig has no context \"{0}\"; it has: {1}")]
    NoSuchContext(String, String),
    #[error("cannot use the cluster's configuration: {0}")]
    Connect(Box<kube::Error>),
    #[error("the cluster does not know the kind {0}; install Rackwright's CRDs, which `rackwright manifests` prints")]
    NoSuchKind(String),
    #[error("cannot list {0}: {1}{advice}", advice = advice(.1))]
    List(String, ApiError),
}

fn advice(error: &ApiError) -> &'static str {
    match error {
        ApiError::Unavailable(_) => "; check that the context's cluster can be reached, and that you are logged in",
        ApiError::Stale | ApiError::Refused(_) => "",
    }
}

impl Error {
    pub fn of_list(kind: &ApiResource, error: ApiError) -> Self {
        match error {
            ApiError::Stale => Self::NoSuchKind(kind.kind.clone()),
            other => Self::List(kind.plural.clone(), other),
        }
    }

    pub fn is_forbidden(&self) -> bool {
        matches!(self, Self::List(_, ApiError::Refused(_)))
    }
}

pub struct AllHosts<T> {
    pub hosts: Vec<T>,
    /// The user may list no others.
    pub one_namespace_only: bool,
}

/// Its client can only read.
pub struct Cluster {
    pub client: Client,
    /// From the flag, else the context.
    pub namespace: String,
    all_namespaces: bool,
}

impl Arguments {
    pub fn connect(&self) -> Result<Cluster, Error> {
        let context = self.context.as_deref().and_then(non_empty);
        let config = find(self.kubeconfig.as_deref(), context, &Proxies::from_environment())?;
        let namespace = self.namespace.clone().or_else(|| non_empty(&config.default_namespace));
        let namespace = namespace.unwrap_or_else(|| "default".to_owned());
        let client = kubernetes::client(config).map_err(|error| Error::Connect(error.into()))?;
        Ok(Cluster { client, namespace, all_namespaces: self.all_namespaces })
    }
}

/// The controller's. It passes over no missing file in `KUBECONFIG`, as the next one may lead to another cluster.
pub fn find_to_manage(proxies: &Proxies) -> Result<Config, Error> {
    configure(Kubeconfig::read().map_err(ClusterError::from), false, proxies)
}

fn find(file: Option<&Path>, context: Option<String>, proxies: &Proxies) -> Result<Config, Error> {
    let is_named = file.is_some() || context.is_some();
    let found = file.map_or_else(read_the_usual, Kubeconfig::read_from).map_err(ClusterError::from);
    if let (Ok(found), Some(wanted)) = (&found, &context) {
        let names: Vec<&str> = found.contexts.iter().map(|known| known.name.as_str()).collect();
        if !names.contains(&wanted.as_str()) {
            let names = if names.is_empty() { "none".to_owned() } else { text::line(&names.join(", "), 500) };
            return Err(Error::NoSuchContext(text::line(wanted, 200), names));
        }
    }
    let chosen = found.map(|found| Kubeconfig { current_context: context.or(found.current_context), ..found });
    configure(chosen, is_named, proxies)
}

/// A user who has named a file or a context never gets the pod's own cluster instead.
fn configure(chosen: Result<Kubeconfig, ClusterError>, is_named: bool, proxies: &Proxies) -> Result<Config, Error> {
    let mut config = match chosen.and_then(|chosen| cluster_config(chosen, proxies)) {
        Ok(config) => config,
        Err(ClusterError::Proxy(error)) => return Err(Error::Proxy(error)),
        Err(error) if is_named => return Err(Error::Named(error.into())),
        Err(first) => Config::incluster().map_err(|second| Error::NoCluster(first.into(), second.into()))?,
    };
    config.apply_debug_overrides();
    Ok(config)
}

/// As kubectl does, this passes over the files in `KUBECONFIG` that do not exist.
fn read_the_usual() -> Result<Kubeconfig, KubeconfigError> {
    let listed = env::var_os("KUBECONFIG").unwrap_or_default();
    let files: Vec<PathBuf> =
        env::split_paths(&listed).filter(|file| !matches!(file.try_exists(), Ok(false))).collect();
    if files.is_empty() {
        return Kubeconfig::read();
    }
    files.iter().try_fold(Kubeconfig::default(), |all, file| all.merge(Kubeconfig::read_from(file)?))
}

fn non_empty(name: &str) -> Option<String> {
    (!name.is_empty()).then(|| name.to_owned())
}

/// In a URL, an empty namespace would mean all of them.
pub fn namespace_or_none(name: &str) -> Result<NamespaceOrNone, String> {
    namespace(name).map(|name| non_empty(&name))
}

/// The name goes into URLs and manifests.
pub fn namespace(name: &str) -> Result<String, String> {
    if is_namespace(name) {
        return Ok(name.to_owned());
    }
    Err(format!("\"{}\" cannot be a namespace; write {NAMESPACE_RULE}", text::line(name, 126)))
}

pub fn host_kind() -> ApiResource {
    ApiResource::erase::<BareMetalHost>(&())
}

/// As the controller would read it.
pub fn read_host(object: &DynamicObject) -> Arc<Host> {
    Stored::read(object.metadata.clone(), &object.data, None).host
}

impl Cluster {
    /// Where the flags say to look. `None` is everywhere.
    pub fn place(&self) -> Option<&str> {
        (!self.all_namespaces).then_some(&self.namespace)
    }

    pub fn api(&self, kind: &ApiResource, place: Option<&str>) -> Api<DynamicObject> {
        scope::untyped_api(&self.client, kind, place)
    }

    /// Untyped, so that one object that makes no sense hides no other. One at a time, because ten thousand hosts as
    /// plain JSON would take far more memory than what is kept of them.
    pub async fn each_host(&self, place: Option<&str>, take: impl FnMut(DynamicObject)) -> Result<(), Error> {
        self.each(&host_kind(), place, ListParams::default(), take).await
    }

    /// A host in any namespace can hold a machine, but the user may be allowed only the `fallback`.
    pub async fn all_hosts<T>(
        &self,
        fallback: Option<&str>,
        keep: impl Fn(DynamicObject) -> T,
    ) -> Result<AllHosts<T>, Error> {
        let mut hosts = Vec::new();
        let everywhere = self.each_host(None, |object| hosts.push(keep(object))).await;
        match everywhere {
            Err(error) if error.is_forbidden() && fallback.is_some() => hosts.clear(),
            other => return other.map(|()| AllHosts { hosts, one_namespace_only: false }),
        }
        self.each_host(fallback, |object| hosts.push(keep(object))).await?;
        Ok(AllHosts { hosts, one_namespace_only: true })
    }

    pub async fn list(
        &self,
        kind: &ApiResource,
        place: Option<&str>,
        selectors: ListParams,
    ) -> Result<Vec<DynamicObject>, Error> {
        let mut all = Vec::new();
        self.each(kind, place, selectors, |object| all.push(object)).await?;
        Ok(all)
    }

    async fn each(
        &self,
        kind: &ApiResource,
        place: Option<&str>,
        selectors: ListParams,
        mut take: impl FnMut(DynamicObject),
    ) -> Result<(), Error> {
        let (api, mut request) = (self.api(kind, place), selectors.limit(PAGE));
        loop {
            let page = kubernetes::call(api.list(&request)).await.map_err(|error| Error::of_list(kind, error))?;
            page.items.into_iter().for_each(&mut take);
            match page.metadata.continue_.filter(|token| !token.is_empty()) {
                Some(token) => request = request.continue_token(&token),
                None => return Ok(()),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_cluster_that_is_unavailable_is_said_to_be_out_of_reach() {
        let said = |error| Error::of_list(&host_kind(), error).to_string();
        assert!(said(ApiError::Unavailable("down".into())).contains("down; check that the context's cluster"));
        assert_eq!(said(ApiError::Refused("no".into())), "cannot list baremetalhosts: no");
    }
}
