//! Requests under the mirror rules. Redirects are followed here, where each can be checked against them.

use std::{sync::Arc, time::Duration};

use reqwest::{
    Response, StatusCode,
    header::{AUTHORIZATION, HeaderMap, LOCATION},
};
use url::Url;

use super::{
    digest::{Algorithm, Digest},
    error::{Error, Result, Retry},
    location::Location,
    mirrors::{Kind, Mirrors, Place, Route},
    origin::{Cause, Origins},
    request::shown,
    sums,
};
use crate::intake::{Refusal, Room};

const MAX_REDIRECTS: usize = 10;

static ARRIVING: Room = Room::new(32 << 20);

/// The rules stay as they were when the work began.
pub struct Fetcher {
    pub origins: Origins,
    pub mirrors: Arc<Mirrors>,
    /// For a whole answer that is read into memory.
    pub patience: Duration,
}

/// The requests that go to one place of a route, and to wherever that sends them.
pub struct Visit<'a> {
    pub fetcher: &'a Fetcher,
    pub route: &'a Route,
    pub home: Url,
}

/// What went wrong at each place so far.
#[derive(Default)]
pub struct Tried(Vec<Error>);

impl Fetcher {
    /// A file has a name, as a tag does, and an image's digest is known: so both kinds of set apply.
    pub fn web_route(&self, url: &Url) -> Route {
        self.mirrors.route(&Location::of(url), &[Kind::Digests, Kind::Tags])
    }

    /// A mirror gets neither the login nor the query of the source's URL.
    pub fn visit_web<'a>(&'a self, route: &'a Route, place: &Place, source: &Url) -> Result<Visit<'a>> {
        if place.location == route.source && place.scheme.is_none_or(|scheme| scheme == source.scheme()) {
            return Ok(Visit { fetcher: self, route, home: source.clone() });
        }
        self.visit(route, &place.location, place.scheme.unwrap_or(source.scheme()))
    }

    pub fn visit<'a>(&'a self, route: &'a Route, location: &Location, scheme: &str) -> Result<Visit<'a>> {
        let invalid = || Error::Fetch { url: location.to_string(), cause: "that is no valid URL".into() };
        Ok(Visit { fetcher: self, route, home: location.url(scheme).ok_or_else(invalid)? })
    }

    /// The digest that a sums file has for an image.
    pub async fn look_up(&self, sums: &Url, image: &Url, algorithm: Option<Algorithm>) -> Result<Digest> {
        let (route, mut tried) = (self.web_route(sums), Tried::default());
        for place in &route.places {
            match self.visit_web(&route, place, sums)?.look_up(image, algorithm).await {
                Ok(digest) => return Ok(digest),
                Err(error) => tried.note(error)?,
            }
        }
        Err(tried.conclude(&route))
    }

    /// The body of a 200, or `None` if it has more than `limit` bytes.
    pub async fn read(&self, response: Response, limit: usize) -> std::result::Result<Option<Vec<u8>>, Cause> {
        if response.status() != StatusCode::OK {
            return Err(Cause::of_status(response.status()));
        }
        let declared = response.content_length();
        let read = async {
            match ARRIVING.gather(response.bytes_stream(), declared, limit, self.patience / 2).await {
                Ok(body) => Ok(Some(body)),
                Err(Refusal::TooLarge) => Ok(None),
                Err(Refusal::Crowded) => Err(Cause("too many other large sums files or manifests are arriving".into())),
                Err(Refusal::Broken(error)) => Err(self.origins.cause(error)),
            }
        };
        let late = |_| Err(Cause(format!("it did not arrive in {} s", self.patience.as_secs())));
        tokio::time::timeout(self.patience, read).await.unwrap_or_else(late)
    }
}

impl Visit<'_> {
    /// A login, in the URL or in the headers, goes no further than the URL's own origin.
    pub async fn get(&self, first: &Url, mut headers: HeaderMap) -> std::result::Result<Response, Cause> {
        let (mut url, mut at_home) = (first.clone(), true);
        for _ in 0..=MAX_REDIRECTS {
            if self.is_barred(&url) {
                let origin = url.origin().ascii_serialization();
                return Err(Cause(format!("it refers to {origin}, which NeverContactSource rules out")));
            }
            let response = self.fetcher.origins.get(&url, headers.clone()).await?;
            let moved = matches!(response.status().as_u16(), 301..=303 | 307 | 308);
            let Some(target) = response.headers().get(LOCATION).filter(|_| moved) else { return Ok(response) };
            let target = str::from_utf8(target.as_bytes()).ok().and_then(|target| url.join(target).ok());
            url = target
                .filter(|target| matches!(target.scheme(), "http" | "https"))
                .ok_or_else(|| Cause("it redirects to a URL that cannot be fetched over HTTP".into()))?;
            at_home &= url.origin() == first.origin();
            if !at_home {
                headers.remove(AUTHORIZATION);
            } else if url.username().is_empty() {
                let _ = (url.set_username(first.username()), url.set_password(first.password()));
            }
        }
        Err(Cause("too many redirects".into()))
    }

    fn is_barred(&self, url: &Url) -> bool {
        let mirrors = &self.fetcher.mirrors;
        if Location::of(url).is_on_server_of(&Location::of(&self.home)) {
            // A mirror may itself be in a domain that is barred.
            return mirrors.bars_url(url) && !mirrors.bars_url(&self.home);
        }
        // A registry's token service is on its server, but not under the path that a rule names.
        let Route { source, never_contact_source, .. } = self.route;
        mirrors.bars_url(url) || (*never_contact_source && Location::of(url).is_on_server_of(source))
    }

    async fn look_up(&self, image: &Url, algorithm: Option<Algorithm>) -> Result<Digest> {
        let url = &self.home;
        let response = self.get(url, HeaderMap::new()).await.map_err(|cause| cause.at(url))?;
        let file = self.fetcher.read(response, sums::MAX_BYTES).await.map_err(|cause| cause.at(url))?;
        file.ok_or(sums::Fault::TooLarge)
            .and_then(|file| sums::find(&file, image, algorithm))
            .map_err(|fault| Error::Sums { url: shown(url), fault })
    }
}

impl Tried {
    /// Gives back an error that no other place could mend.
    pub fn note(&mut self, error: Error) -> Result<()> {
        if !error.is_of_the_place() {
            return Err(error);
        }
        tracing::debug!(%error, "not found at this place");
        self.0.push(error);
        Ok(())
    }

    pub fn conclude(mut self, route: &Route) -> Error {
        if let Some(only) = (self.0.len() == 1 && !route.never_contact_source).then(|| self.0.pop()).flatten() {
            return only;
        }
        let retry = if self.0.iter().all(|error| error.retry() == Retry::Cheap) { Retry::Cheap } else { Retry::Costly };
        let mut failures: Vec<String> = self.0.iter().map(Error::to_string).collect();
        if route.places.is_empty() {
            failures
                .push("no mirror applies (a tag needs an ImageTagMirrorSet, a digest an ImageDigestMirrorSet)".into());
        }
        if route.never_contact_source {
            failures.push(format!("NeverContactSource rules out {}", super::error::line(&route.source.to_string())));
        }
        Error::Nowhere { failures, retry }
    }
}
