//! Telling a proxy's failures from those of the server behind it.
//!
//! HTTPS is tunnelled, so every response is the server's. Over plain HTTP the proxy answers in the server's place, and
//! its 401 or 403 must not be taken for a wrong password of the server's.

use reqwest::{
    StatusCode,
    header::{HeaderMap, SERVER},
};
use url::Url;

use super::Proxy;
use crate::text;

/// How hyper's tunnel errors start. Their type is private.
const TUNNEL: &str = "tunnel error: ";

impl Proxy {
    /// What the proxy did, if a request for `url` failed before the server had a part in it.
    pub fn fault_in_error(&self, url: &Url, error: &reqwest::Error) -> Option<String> {
        if !error.is_connect() {
            return None;
        }
        let tunnel = text::causes(error).find_map(|cause| cause.to_string().strip_prefix(TUNNEL).map(String::from));
        Some(match tunnel.as_deref() {
            Some("proxy authorization required") => self.wants_login(StatusCode::PROXY_AUTHENTICATION_REQUIRED),
            Some("unsuccessful") => format!(
                "{self} refused a tunnel to the server, or could not reach it; see the proxy's log, and check {}",
                self.setting
            ),
            None if url.scheme() == "https" && error.is_timeout() => format!("no connection through {self} in time"),
            None if url.scheme() == "https" => return None,
            _ if error.is_timeout() => format!("no connection to {self} in time; check {}", self.setting),
            _ => format!("the connection to {self} failed: {}; check {}", text::root_cause(error), self.setting),
        })
    }

    /// What the proxy did, if this response is its own.
    pub fn fault_in_response(&self, url: &Url, status: StatusCode, headers: &HeaderMap) -> Option<String> {
        let code = status.as_u16();
        match code {
            _ if url.scheme() == "https" || code < 400 => None,
            407 => Some(self.wants_login(status)),
            401 if is_signed_by_a_proxy(headers) => Some(self.wants_login(status)),
            _ if is_signed_by_a_proxy(headers) => {
                Some(format!("{self} answered {code}: it refuses the server, or cannot reach it; see the proxy's log"))
            }
            502 | 504 => Some(format!("{self}, or a gateway behind it, answered {code}; see the proxy's log")),
            _ => None,
        }
    }

    fn wants_login(&self, status: StatusCode) -> String {
        format!("{self} answered {}: it wants another user name and password in {}", status.as_u16(), self.setting)
    }
}

/// By RFC 9209, or as Squid and Tinyproxy mark their error pages. What they relay keeps the server's own `Server`.
fn is_signed_by_a_proxy(headers: &HeaderMap) -> bool {
    let has = |name: &str, words: &str| {
        headers.get_all(name).iter().filter_map(|value| value.to_str().ok()).any(|value| value.contains(words))
    };
    has("proxy-status", "error=") || headers.contains_key("x-squid-error") || has(SERVER.as_str(), "tinyproxy")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_proxy_may_have_made_up_is_blamed_on_it() {
        let proxy = Proxy::parse("HTTP_PROXY", "p:1").unwrap();
        for (scheme, code, (name, value), blamed) in [
            ("http", 407, ("server", "x"), true),
            ("http", 502, ("server", "x"), true),
            ("http", 403, ("x-squid-error", "ERR_ACCESS_DENIED 0"), true),
            ("http", 503, ("proxy-status", "edge; error=dns_timeout"), true),
            ("http", 503, ("proxy-status", "edge; received-status=503"), false),
            ("http", 401, ("via", "1.1 tinyproxy"), false),
            ("https", 502, ("server", "x"), false),
        ] {
            let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
            let (url, status) = (format!("{scheme}://a.test").parse().unwrap(), StatusCode::from_u16(code).unwrap());
            assert_eq!(proxy.fault_in_response(&url, status, &headers).is_some(), blamed, "{scheme} {code} {value}");
        }
    }
}
