//! Requests to one repository of one registry. A login is sent only once the registry has asked for one.

use http_auth::ChallengeRef;
use reqwest::{
    Response, StatusCode,
    header::{AUTHORIZATION, HeaderMap, HeaderValue, WWW_AUTHENTICATE},
};
use serde_json::Value;
use url::Url;

use super::keyring::{Keyring, Login};
use crate::boot::images::{
    error,
    fetch::{Fetcher, Visit},
    location::Location,
    mirrors::{Place, Route},
    origin::Cause,
    request::shown,
};

const MAX_TOKEN_BYTES: usize = 1 << 20;

pub struct Registry<'a> {
    /// Its home is the repository's folder in the API.
    visit: Visit<'a>,
    repository: Location,
    login: Login,
    authorization: Option<HeaderValue>,
    /// The same without TLS, which a registry on this machine may do without.
    plain: Option<Visit<'a>>,
}

enum Challenge {
    Basic,
    /// With where to get the token.
    Bearer(Url),
}

impl<'a> Registry<'a> {
    pub fn new(fetcher: &'a Fetcher, route: &'a Route, place: &Place, keyring: &Keyring) -> error::Result<Self> {
        let repository = place.location.clone();
        let folder = repository.with_path(format!("/v2{}/", repository.path));
        let visit = fetcher.visit(route, &folder, place.scheme.unwrap_or("https"))?;
        let stays_here = |plain: &Visit<'_>| folder.is_loopback() && fetcher.origins.is_direct(&plain.home);
        let plain =
            fetcher.visit(route, &folder, "http").ok().filter(|plain| place.scheme.is_none() && stays_here(plain));
        Ok(Self { visit, login: keyring.login(&repository), repository, authorization: None, plain })
    }

    pub fn name(&self) -> String {
        format!("oci://{}", self.repository)
    }

    /// `path` is under the repository.
    pub async fn get(&mut self, path: &str, headers: HeaderMap) -> Result<Response, Cause> {
        let mut response = self.reach(path, &headers).await?;
        // Also when a token has run out in a long download.
        if response.status() == StatusCode::UNAUTHORIZED && self.is_own(&response) {
            self.authorization = Some(match self.challenge(response.headers())? {
                Challenge::Basic => self.basic().ok_or_else(|| self.refusal(response.status()))?,
                Challenge::Bearer(realm) => self.token(&realm).await?,
            });
            response = self.send(&self.visit, path, &headers).await?;
        }
        if is_refusal(&response) && self.is_own(&response) {
            Err(self.refusal(response.status()))
        } else {
            Ok(response)
        }
    }

    async fn reach(&mut self, path: &str, headers: &HeaderMap) -> Result<Response, Cause> {
        let plain = self.plain.take();
        let (cause, plain) = match (self.send(&self.visit, path, headers).await, plain) {
            (Err(cause), Some(plain)) => (cause, plain),
            (result, _) => return result,
        };
        let mut api = plain.home.clone();
        api.set_path("/v2/");
        // A server with TLS answers plain HTTP with a 400.
        let answer = plain.fetcher.origins.get(&api, HeaderMap::new()).await.ok().map(|response| response.status());
        if answer.is_none_or(|status| status == StatusCode::BAD_REQUEST) {
            return Err(cause);
        }
        self.visit = plain;
        self.send(&self.visit, path, headers).await
    }

    async fn send(&self, visit: &Visit<'_>, path: &str, headers: &HeaderMap) -> Result<Response, Cause> {
        let (mut url, mut headers) = (visit.home.clone(), headers.clone());
        url.set_path(&format!("{}{path}", visit.home.path()));
        headers.extend(self.authorization.clone().map(|authorization| (AUTHORIZATION, authorization)));
        visit.get(&url, headers).await
    }

    /// A server that the registry redirects to must not be able to ask for the login.
    fn is_own(&self, response: &Response) -> bool {
        response.url().origin() == self.visit.home.origin()
    }

    fn challenge(&self, headers: &HeaderMap) -> Result<Challenge, Cause> {
        let texts = headers.get_all(WWW_AUTHENTICATE).iter().filter_map(|header| header.to_str().ok());
        let offered: Vec<ChallengeRef<'_>> = texts.flat_map(http_auth::parse_challenges).flatten().collect();
        let find = |scheme: &str| offered.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case(scheme));
        let Some(bearer) = find("Bearer") else {
            let unknown = || Cause("the registry asks for a login that is neither Basic nor Bearer".into());
            return find("Basic").map(|_| Challenge::Basic).ok_or_else(unknown);
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let is_safe = |realm: &Url| realm.scheme() == "https" || realm.scheme() == self.visit.home.scheme();
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok()).filter(is_safe);
        let mut realm = realm.ok_or_else(|| Cause("the registry names no https:// URL for its tokens".into()))?;
        let own_scope = || format!("repository:{}:pull", self.repository.path.trim_start_matches('/'));
        let scope = parameter("scope").unwrap_or_else(own_scope);
        realm
            .query_pairs_mut()
            .extend_pairs(parameter("service").map(|name| ("service", name)))
            .append_pair("scope", &scope);
        Ok(Challenge::Bearer(realm))
    }

    /// Without a login it asks for an anonymous one, which public repositories need too.
    async fn token(&self, realm: &Url) -> Result<HeaderValue, Cause> {
        let failed = |Cause(cause)| Cause(format!("no token from {}: {cause}", shown(realm)));
        let headers = self.basic().map(|login| (AUTHORIZATION, login)).into_iter().collect();
        let response = self.visit.get(realm, headers).await.map_err(failed)?;
        if is_refusal(&response) {
            return Err(self.refusal(response.status()));
        }
        let body = self.visit.fetcher.read(response, MAX_TOKEN_BYTES).await.map_err(failed)?;
        let answer: Value = body.and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default();
        let token =
            ["token", "access_token"].iter().find_map(|field| answer[*field].as_str().filter(|t| !t.is_empty()));
        let header = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
        let mut header = header.ok_or_else(|| failed(Cause("its answer holds none".into())))?;
        header.set_sensitive(true);
        Ok(header)
    }

    fn basic(&self) -> Option<HeaderValue> {
        if let Login::Basic(header) = &self.login { Some(header.clone()) } else { None }
    }

    /// Many registries answer so for a repository that does not exist, too.
    fn refusal(&self, status: StatusCode) -> Cause {
        let registry = self.repository.with_path(String::new());
        let advice = match self.login {
            Login::NoSecret => "check the name, or give a login in image.ociAuthSecretName".to_owned(),
            Login::NoEntry => format!("the Secret of image.ociAuthSecretName has no entry for {registry}"),
            Login::Unusable => {
                format!(
                    "the Secret's entry for {registry} needs auth (base64 of USER:PASSWORD), or username and password"
                )
            }
            Login::Basic(_) => format!("check the name, and the login for {registry} in image.ociAuthSecretName"),
        };
        Cause(format!("the registry refused access ({}); {advice}", status.as_u16()))
    }
}

fn is_refusal(response: &Response) -> bool {
    matches!(response.status(), StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
}
