//! What a BMC's certificate says, for comparing with the one in its own console.

use std::net::IpAddr;

use jiff::Timestamp;
use serde::Serialize;
use sha2::{Digest, Sha256};
use x509_parser::{extensions::GeneralName, parse_x509_certificate};

use crate::cli::output::cell;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Certificate {
    pub trusted: bool,
    pub why_not: Option<&'static str>,
    pub subject: String,
    pub issuer: String,
    pub names: Vec<String>,
    pub not_before: Option<Timestamp>,
    pub not_after: Option<Timestamp>,
    /// As browsers and `openssl x509 -fingerprint` write it.
    pub sha256: String,
}

impl Certificate {
    /// One that cannot be parsed still has a fingerprint.
    pub fn read(der: &[u8], distrust: Option<&'static str>) -> Self {
        let pairs: Vec<String> = Sha256::digest(der).iter().map(|byte| format!("{byte:02X}")).collect();
        let known = Self { trusted: distrust.is_none(), why_not: distrust, sha256: pairs.join(":"), ..Self::default() };
        let Ok((_, parsed)) = parse_x509_certificate(der) else { return known };
        let names: Vec<String> = match parsed.subject_alternative_name() {
            Ok(Some(names)) => names.value.general_names.iter().filter_map(name).collect(),
            _ => Vec::new(),
        };
        let (subject, issuer) = (cell(&parsed.subject().to_string()), cell(&parsed.issuer().to_string()));
        let not_before = Timestamp::from_second(parsed.validity().not_before.timestamp()).ok();
        let not_after = Timestamp::from_second(parsed.validity().not_after.timestamp()).ok();
        Self { subject, issuer, names, not_before, not_after, ..known }
    }
}

fn name(name: &GeneralName<'_>) -> Option<String> {
    match name {
        GeneralName::DNSName(name) => Some(cell(name)),
        GeneralName::IPAddress(bytes) => {
            let ip = <[u8; 4]>::try_from(*bytes).map(IpAddr::from);
            ip.or_else(|_| <[u8; 16]>::try_from(*bytes).map(IpAddr::from)).ok().map(|ip| ip.to_string())
        }
        _ => None,
    }
}
