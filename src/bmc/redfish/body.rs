//! From an HTTP response to a [`Reply`], within the limits on its size as it arrives, unpacked and parsed.

use std::{io::Read, time::Duration};

use reqwest::Response;
use serde_json::Value;

use super::{Error, Result, allowance, reply::Reply, transport::MAX_REPLY_MIB};
use crate::intake::{Refusal, Room, weight};

const MAX_REGISTRY_MIB: usize = 16;

static REPLIES: Room = Room::new(64 << 20);
static REGISTRIES: Room = Room::new(64 << 20);

/// How large a reply may be, and the memory in which it arrives.
#[derive(Clone, Copy)]
pub enum Class {
    Ordinary,
    /// Large and slow, and asked of all new hosts at once: a few would leave other replies no room.
    Registry,
}

/// `timeout` is that of the whole request.
pub async fn read(mut response: Response, class: Class, timeout: Duration) -> Result<Reply> {
    let (max_mib, room): (usize, &Room) = match class {
        Class::Ordinary => (MAX_REPLY_MIB, &REPLIES),
        Class::Registry => (MAX_REGISTRY_MIB, &REGISTRIES),
    };
    let limit = max_mib << 20;
    let too_large = || Error::TooMuch(format!("a reply of more than {max_mib} MiB"));
    let (status, declared) = (response.status().as_u16(), response.content_length());
    let headers = std::mem::take(response.headers_mut());
    let gathered = room.gather(response.bytes_stream(), declared, limit, timeout / 2).await;
    let mut bytes = gathered.map_err(|refusal| match refusal {
        Refusal::TooLarge => too_large(),
        Refusal::Crowded => Error::Crowded,
        Refusal::Broken(error) => Error::of_request(&error, timeout),
    })?;
    // An iLO keeps its registries compressed, and sends them so unasked.
    if headers.get("content-encoding").is_some_and(|encoding| encoding == "gzip") {
        let mut plain = Vec::new();
        let read = flate2::read::GzDecoder::new(&bytes[..]).take(limit as u64 + 1).read_to_end(&mut plain);
        match read {
            Ok(size) if size > limit => return Err(too_large()),
            Ok(_) => bytes = plain,
            Err(_) => {}
        }
    }
    Ok(Reply { status, headers, body: parse(&bytes)?, size: bytes.len() })
}

/// `Null` for what is not JSON.
pub fn parse(bytes: &[u8]) -> Result<Value> {
    let text = String::from_utf8_lossy(bytes);
    let json = text.trim_start_matches('\u{feff}');
    allowance::spend(weight(json.as_bytes()), || serde_json::from_str(json).unwrap_or_default())
}
