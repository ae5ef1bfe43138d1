//! Which proxy a URL goes through. A proxy's URL may hold a password, so no error or `Debug` quotes it.

use std::fmt;

use url::{Host, Url};

use super::no_proxy::{NoProxy, is_plain_name};

#[derive(Clone)]
pub struct Proxy {
    url: Url,
    /// The variable that names it.
    pub(super) setting: &'static str,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{setting} {fault}; write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")]
pub struct MalformedProxy {
    pub(super) setting: &'static str,
    fault: String,
}

impl Proxy {
    pub fn parse(setting: &'static str, text: &str) -> Result<Self, MalformedProxy> {
        let malformed = |fault: &str| MalformedProxy { setting, fault: fault.to_owned() };
        let text = text.trim();
        let (scheme, rest) = text.split_once("://").unwrap_or(("http", text));
        if !["http", "https"].iter().any(|known| scheme.eq_ignore_ascii_case(known)) {
            return Err(malformed("is not an HTTP or HTTPS proxy, and no other kind is supported"));
        }
        // The start of such a password would pass for the host and port.
        if rest.rsplit_once('@').is_some_and(|(login, _)| login.contains(['/', '\\', '?', '#'])) {
            return Err(malformed("has one of / \\ ? # before its @, where they must be %2F %5C %3F %23"));
        }
        let mut url =
            Url::parse(&format!("{scheme}://{rest}")).map_err(|error| malformed(&format!("is not a URL ({error})")))?;
        if matches!(url.host(), Some(Host::Domain(name)) if !is_plain_name(name)) {
            return Err(malformed("has characters that no host name has"));
        }
        url.set_path("");
        url.set_query(None);
        url.set_fragment(None);
        Ok(Self { url, setting })
    }

    pub fn has_password(&self) -> bool {
        self.url.password().is_some()
    }

    /// With the password.
    pub(super) fn expose_url(&self) -> &Url {
        &self.url
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, port) = (self.url.host_str(), self.url.port_or_known_default());
        write!(f, "the proxy {}:{}", host.unwrap_or_default(), port.unwrap_or_default())
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// By default there are none. A malformed one fails only the requests that it is for: they must not go round it.
#[derive(Clone, Debug, Default)]
pub struct Proxies {
    http: Option<Result<Proxy, MalformedProxy>>,
    https: Option<Result<Proxy, MalformedProxy>>,
    except: NoProxy,
}

impl Proxies {
    pub fn always(proxy: Proxy) -> Self {
        Self { http: Some(Ok(proxy.clone())), https: Some(Ok(proxy)), except: NoProxy::default() }
    }

    pub fn from_environment() -> Self {
        Self::from_variables(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
    }

    pub(super) fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Self {
        let first = |names: &[&'static str]| {
            names.iter().find_map(|name| Some((*name, variable(name).filter(|value| !value.trim().is_empty())?)))
        };
        let proxy = |names: &[&'static str]| first(names).map(|(name, value)| Proxy::parse(name, &value));
        Self {
            http: proxy(&["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]),
            https: proxy(&["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]),
            except: NoProxy::parse(&first(&["NO_PROXY", "no_proxy"]).map(|(_, list)| list).unwrap_or_default()),
        }
    }

    pub fn for_url(&self, url: &Url) -> Result<Option<&Proxy>, &MalformedProxy> {
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http };
        proxy.as_ref().filter(|_| !self.except.matches(url)).map(Result::as_ref).transpose()
    }

    pub fn faults(&self) -> impl Iterator<Item = &MalformedProxy> {
        [&self.http, &self.https].into_iter().flatten().filter_map(|proxy| proxy.as_ref().err())
    }

    pub fn is_empty(&self) -> bool {
        self.http.is_none() && self.https.is_none()
    }

    /// The entries of `NO_PROXY` that have no effect.
    pub fn ignored(&self) -> &[String] {
        &self.except.ignored
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;

    /// From "NAME=value NAME=value".
    pub fn proxies(variables: &str) -> Proxies {
        let value = |name: &str| variables.split(' ').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
        Proxies::from_variables(|name| value(name).map(String::from))
    }

    #[test]
    fn the_most_specific_variable_that_is_not_empty_counts() {
        for (variables, expected) in [
            ("", [None, None]),
            ("HTTP_PROXY=a:1", [Some("a:1"), None]),
            ("HTTP_PROXY= http_proxy=http://a HTTPS_PROXY=HTTPS://b/ https_proxy=c", [Some("a:80"), Some("b:443")]),
            ("all_proxy=me:p@ss@[::1]:1 https_proxy=b:2", [Some("[::1]:1"), Some("b:2")]),
            ("ALL_PROXY=socks5://unused http_proxy=a:1 https_proxy=b:2", [Some("a:1"), Some("b:2")]),
            ("ALL_PROXY=a:1 NO_PROXY= no_proxy=.test:80", [None, Some("a:1")]),
        ] {
            let proxies = proxies(variables);
            let chosen = ["http://x.test", "https://x.test"]
                .map(|url| proxies.for_url(&url.parse().unwrap()).unwrap().map(|proxy| format!("{proxy:?}")));
            assert_eq!(chosen, expected.map(|at| at.map(|at| format!("the proxy {at}"))), "{variables}");
        }
    }

    #[test]
    fn a_malformed_proxy_is_explained_and_not_quoted() {
        for (text, words) in [
            ("socks5://me:s3cr3t@a:1", "no other kind"),
            ("http://me:1/s3cr3t@a:1", "%2F"),
            ("http://me:s3cr3t#@a:1", "%23"),
            ("http://me:s3cr3t", "invalid port"),
            ("http://me:s3cr3t@", "empty host"),
            ("http://me:s3cr3t@{{proxy}}", "no host name"),
        ] {
            let message = Proxy::parse("HTTP_PROXY", text).unwrap_err().to_string();
            assert!(message.starts_with("HTTP_PROXY ") && message.contains(words), "{message}");
            assert!(!message.contains("s3cr3t"), "{message}");
        }
    }
}
