//! Which mirror a live ISO is to come from. A BMC takes one URL and knows no rules, so the choice is made for it.

use std::{sync::Arc, time::Duration};

use reqwest::header::{HeaderMap, HeaderValue, RANGE};
use tokio::{sync::watch, time::timeout};
use url::Url;

use super::{
    OpenError,
    error::Result,
    fetch::{Fetcher, Tried},
    mirrors::Mirrors,
    origin::{Cause, Origins},
};
use crate::egress::Egress;

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Isos {
    origins: Origins,
    /// `None` while they are not known.
    mirrors: watch::Sender<Option<Arc<Mirrors>>>,
}

impl Isos {
    pub fn new(egress: &Egress) -> std::result::Result<Self, OpenError> {
        Ok(Self { origins: Origins::new(egress, PATIENCE).map_err(OpenError::Tls)?, mirrors: watch::Sender::new(None) })
    }

    pub fn set_mirrors(&self, mirrors: Option<Mirrors>) {
        self.mirrors.send_replace(mirrors.map(Arc::new));
    }

    /// The first mirror that has the file, or `None` for the source. The error is a whole message for a host's status.
    pub async fn mirror_for(&self, source: &str) -> std::result::Result<Option<String>, String> {
        let Ok(source) = Url::parse(source) else { return Ok(None) };
        let mut rules = self.mirrors.subscribe();
        let known = timeout(PATIENCE, rules.wait_for(Option::is_some)).await.ok().and_then(|known| known.ok()?.clone());
        let mirrors = known.ok_or("the cluster's mirror sets cannot be listed; see the controller's log")?;
        let fetcher = Fetcher { origins: self.origins.clone(), mirrors, patience: PATIENCE };
        first_with_the_file(&fetcher, &source).await.map_err(|error| error.to_string())
    }
}

async fn first_with_the_file(fetcher: &Fetcher, source: &Url) -> Result<Option<String>> {
    let (route, mut tried) = (fetcher.web_route(source), Tried::default());
    for place in &route.places {
        let visit = fetcher.visit_web(&route, place, source)?;
        // It is not asked, as the BMC may well reach what the controller cannot.
        if visit.home == *source {
            return Ok(None);
        }
        let first_byte = HeaderMap::from_iter([(RANGE, HeaderValue::from_static("bytes=0-0"))]);
        match visit.get(&visit.home, first_byte).await {
            Ok(response) if response.status().is_success() => return Ok(Some(visit.home.into())),
            Ok(response) => tried.note(Cause::of_status(response.status()).at(&visit.home))?,
            Err(cause) => tried.note(cause.at(&visit.home))?,
        }
    }
    Err(tried.conclude(&route))
}
