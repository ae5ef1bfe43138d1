//! Gets an image's file from the first place that has it: its mirrors in order, and then its source.

use std::sync::Arc;

use reqwest::{Response, header::HeaderMap};

use super::{
    attempt::Attempt,
    download::{Download, hash},
    error::{Error, Result},
    fetch::{Fetcher, Tried, Visit},
    oci::{Registry, spell_digest},
    origin::Cause,
    request::{Home, Source, shown},
    store::{Held, Name, Store},
};

/// One place that may have the file.
pub enum Server<'a> {
    Web(Visit<'a>),
    /// With the blob's path under the repository.
    Registry(Box<Registry<'a>>, String),
}

impl Server<'_> {
    pub async fn get(&mut self, headers: HeaderMap) -> std::result::Result<Response, Cause> {
        match self {
            Self::Web(visit) => visit.get(&visit.home, headers).await,
            Self::Registry(registry, path) => registry.get(path, headers).await,
        }
    }

    pub fn name(&self) -> String {
        match self {
            Self::Web(visit) => shown(&visit.home),
            Self::Registry(registry, _) => format!("the disk image of {}", registry.name()),
        }
    }
}

/// What one place sent before it failed, the next goes on from.
pub async fn download(fetcher: &Fetcher, store: &Arc<Store>, source: &Source, attempt: &Attempt) -> Result<Held> {
    let route = match &source.home {
        Home::Web(url) => fetcher.web_route(url),
        Home::Registry(blob) => blob.artifact.route(fetcher),
    };
    let mut tried = Tried::default();
    for place in &route.places {
        let server = match &source.home {
            Home::Web(url) => Server::Web(fetcher.visit_web(&route, place, url)?),
            Home::Registry(blob) => {
                let registry = Registry::new(fetcher, &route, place, &blob.artifact.keyring)?;
                Server::Registry(Box::new(registry), format!("blobs/{}", spell_digest(&source.digest)))
            }
        };
        let name = server.name();
        match Download::new(&fetcher.origins, server, store, source, attempt).run().await {
            Ok(file) => return check_second_digest(file, name, source, attempt).await,
            Err(error) => {
                if matches!(error, Error::Mismatch { .. }) {
                    store.delete(&Name::download(&source.id()));
                }
                tried.note(error)?;
            }
        }
    }
    Err(tried.conclude(&route))
}

async fn check_second_digest(file: Held, url: String, source: &Source, attempt: &Attempt) -> Result<Held> {
    let Some(expected) = source.second_digest().cloned() else { return Ok(file) };
    attempt.begin("Checking the image's checksum");
    let check = move |attempt: &Attempt| {
        let found = hash(&file, expected.algorithm(), attempt)?.digest();
        if found == expected { Ok(file) } else { Err(Error::Mismatch { url, found, expected }) }
    };
    attempt.blocking(check).await
}
