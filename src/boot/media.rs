//! Each host's boot ISO. Its URL is the only credential that a BMC can present.

use std::{ops::Range, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    http::{HeaderMap, Method, StatusCode, header},
    response::Response,
    routing::get,
};

use super::{Keys, Routes, agent_api, keys::Purpose, refusal};
use crate::{
    identity::Uid,
    lifecycle::Ticket,
    protocol::{BootConfig, network::NetworkData},
    text::SECRET_FILE_PREFIX,
};

pub fn routes() -> Router<Routes> {
    Router::new().route("/media/{host}/{file}", get(iso))
}

/// The secret is in the file's name, as some BMCs refuse a query and some tell CDs apart by name alone.
pub fn path(keys: &Keys, host: &Uid, ticket: &Ticket) -> String {
    format!("/media/{}/{SECRET_FILE_PREFIX}{}.iso", host.0, keys.secret(Purpose::Media, host, ticket))
}

async fn iso(
    State(routes): State<Routes>,
    Path((host, file)): Path<(String, String)>,
    method: Method,
    headers: HeaderMap,
) -> Result<Response, StatusCode> {
    if !routes.hosts.are_listed() {
        return Err(StatusCode::SERVICE_UNAVAILABLE);
    }
    let (host, boot) = (Uid(host), &routes.boot);
    let secret = file.strip_prefix(SECRET_FILE_PREFIX).and_then(|rest| rest.strip_suffix(".iso")).unwrap_or_default();
    let is_meant = |ticket: &Ticket| ticket.media && boot.keys.accepts(Purpose::Media, &host, ticket, secret);
    let ticket = routes.hosts.ticket(&host).filter(is_meant).ok_or_else(|| refusal(StatusCode::NOT_FOUND))?;

    let size = boot.settings.ramdisk.size();
    let reply = Response::builder()
        .header(header::ACCEPT_RANGES, "bytes")
        .header(header::CONTENT_TYPE, "application/octet-stream")
        .header(header::CACHE_CONTROL, "no-store");
    let (reply, range) = match headers.get(header::RANGE).and_then(|range| asked_range(range.to_str().ok()?, size)) {
        None => (reply, 0..size),
        Some(range) if range.is_empty() => {
            let reply = reply.status(StatusCode::RANGE_NOT_SATISFIABLE);
            (reply.header(header::CONTENT_RANGE, format!("bytes */{size}")), 0..0)
        }
        Some(range) => {
            let reply = reply.status(StatusCode::PARTIAL_CONTENT);
            (reply.header(header::CONTENT_RANGE, format!("bytes {}-{}/{size}", range.start, range.end - 1)), range)
        }
    };
    let reply = reply.header(header::CONTENT_LENGTH, range.end - range.start);
    let body = if method == Method::HEAD || range.is_empty() {
        Body::empty()
    } else {
        let config = config(&routes, &host, &ticket).await;
        let bytes =
            config.and_then(|config| boot.settings.ramdisk.read(&config, range).map_err(|error| error.to_string()));
        let bytes = bytes.map_err(|error| {
            tracing::warn!(host = host.0, error, "cannot make a boot ISO");
            StatusCode::SERVICE_UNAVAILABLE
        })?;
        boot.sessions.note_fetch(&host, &ticket);
        Body::from_stream(routes.while_allowed(host, ticket, |current| current.media, bytes))
    };
    reply.body(body).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

pub async fn config(routes: &Routes, host: &Uid, ticket: &Ticket) -> Result<Arc<BootConfig>, String> {
    let boot = &routes.boot;
    if let Some(config) = boot.sessions.config(host, ticket) {
        return Ok(config);
    }
    let network = routes.hosts.network(host).await?;
    let addresses: Vec<_> = network.iter().flat_map(NetworkData::static_addresses).collect();
    let (url, other_urls) = boot.settings.agent_urls.for_peer(&addresses);
    let (certificate, token) = (boot.keys.certificate_digest.clone(), agent_api::token(routes, host, ticket));
    let config = BootConfig { url, other_urls, certificate, token, network };
    Ok(boot.sessions.keep_config(host, ticket, config))
}

/// `None` for a header that is to be ignored, as one with several ranges may be. Empty if it lies past the end.
fn asked_range(header: &str, size: u64) -> Option<Range<u64>> {
    let (unit, range) = header.split_once('=')?;
    let (first, last) = range.trim().split_once('-').filter(|_| unit.trim().eq_ignore_ascii_case("bytes"))?;
    match (first, last) {
        ("", suffix) => Some(size.saturating_sub(suffix.parse().ok()?)..size),
        (first, "") => Some(first.parse().ok()?..size),
        (first, last) => {
            let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
            (first <= last).then(|| first..size.min(last.saturating_add(1)))
        }
    }
}

#[cfg(test)]
mod fuzz;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges() {
        for (header, expected) in [
            ("bytes=0-0", Some(0..1)),
            ("bytes=10-", Some(10..100)),
            ("Bytes= 90-18446744073709551615", Some(90..100)),
            ("bytes=-30", Some(70..100)),
            ("bytes=-300", Some(0..100)),
            ("bytes=5-4", None),
            ("bytes=0-1,5-6", None),
            ("bytes=-", None),
            ("sectors=0-1", None),
        ] {
            assert_eq!(asked_range(header, 100), expected, "{header}");
        }
        for past_the_end in ["bytes=100-", "bytes=200-300", "bytes=-0"] {
            assert!(asked_range(past_the_end, 100).unwrap().is_empty(), "{past_the_end}");
        }
    }
}
