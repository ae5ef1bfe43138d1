//! `spec.bmc.address`. Errors never repeat the address, which may hold a password.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
    str::FromStr,
};

use percent_encoding::percent_decode_str;
use url::{Host, Url};

pub(super) const IPMI_PORT: u16 = 623;
/// The default comes first.
const PRIVILEGES: [&str; 4] = ["ADMINISTRATOR", "OPERATOR", "USER", "CALLBACK"];
const MAX_LENGTH: usize = 1024;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BmcAddress {
    /// As written, without `+http` or `+https`.
    pub scheme: String,
    pub protocol: Protocol,
    pub boot: BootMethod,
    pub host: BmcHost,
    pub port: u16,
    /// The system's URI; `None` asks the BMC for its only one.
    pub system: Option<String>,
    /// The level of an IPMI session, in upper case.
    pub privilege: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Redfish { tls: bool },
    Ipmi,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BootMethod {
    VirtualMedia,
    Ipxe,
    UefiHttp,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum BmcHost {
    Ip(IpAddr),
    Name(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum AddressError {
    #[error("is empty; set it, for example to redfish-virtualmedia://HOST/redfish/v1/Systems/1")]
    Empty,
    #[error("is longer than {MAX_LENGTH} characters")]
    TooLong,
    #[error("has the unknown scheme \"{0}\"; use redfish-virtualmedia://, another Redfish scheme, or ipmi://")]
    UnknownScheme(String),
    #[error("contains a user name or password; move them to the Secret that spec.bmc.credentialsName names")]
    Credentials,
    #[error("has an IP address with leading zeros, which can be read as octal; remove them")]
    LeadingZeros,
    #[error("has an unknown privilegelevel; use ADMINISTRATOR or OPERATOR")]
    Privilege,
    #[error("is malformed ({0}); write SCHEME://HOST[:PORT]/redfish/v1/Systems/ID, with an IPv6 address in brackets")]
    Malformed(String),
}

impl FromStr for BmcAddress {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let text = text.trim();
        if text.is_empty() {
            return Err(AddressError::Empty);
        }
        if text.len() > MAX_LENGTH {
            return Err(AddressError::TooLong);
        }
        // Anywhere, because a password may contain the slash that would end the authority.
        if text.contains('@') {
            return Err(AddressError::Credentials);
        }
        if text.contains(|c: char| c.is_whitespace() || crate::text::is_unprintable(c) || c == '\\') {
            return Err(AddressError::Malformed("it contains a space or a backslash".into()));
        }
        let (scheme, rest) = split_scheme(text);
        let (protocol, boot) =
            classify(&scheme).ok_or_else(|| AddressError::UnknownScheme(crate::text::line(&scheme, 64)))?;
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        if authority.is_empty() {
            return Err(AddressError::Malformed("it has no host".into()));
        }

        // Parsed as HTTP so that every spelling of an IP address is recognised.
        let url = Url::parse(&format!("http://{rest}")).map_err(|error| AddressError::Malformed(error.to_string()))?;
        let written_port = url.port().or_else(|| has_port(authority).then_some(80));
        let port = written_port.unwrap_or(match protocol {
            Protocol::Redfish { tls: true } => 443,
            Protocol::Redfish { tls: false } => 80,
            Protocol::Ipmi => IPMI_PORT,
        });
        if port == 0 {
            return Err(AddressError::Malformed("port 0".into()));
        }
        let system = match protocol {
            Protocol::Redfish { .. } if !matches!(comparable_path(url.path()).as_str(), "" | "/redfish/v1") => {
                Some(without_spare_slashes(url.path()))
            }
            _ => None,
        };
        let scheme = scheme.split('+').next().unwrap_or_default().to_owned();
        let privilege = if protocol == Protocol::Ipmi { privilege_of(&url)? } else { PRIVILEGES[0] };
        Ok(Self { scheme, protocol, boot, host: host_of(&url, authority)?, port, system, privilege })
    }
}

fn split_scheme(text: &str) -> (String, &str) {
    if let Some((scheme, rest)) = text.split_once("://") {
        return (scheme.to_ascii_lowercase(), rest);
    }
    match text.split_once(':') {
        Some((scheme, rest)) if scheme.starts_with(|c: char| c.is_ascii_alphabetic()) => {
            (scheme.to_ascii_lowercase(), rest)
        }
        _ => ("ipmi".to_owned(), text),
    }
}

fn classify(scheme: &str) -> Option<(Protocol, BootMethod)> {
    let (base, tls) = match scheme.split_once('+') {
        None if matches!(scheme, "ipmi" | "libvirt") => return Some((Protocol::Ipmi, BootMethod::Ipxe)),
        None => (scheme, true),
        Some((base, "https")) => (base, true),
        Some((base, "http")) => (base, false),
        Some(_) => return None,
    };
    let boot = match base {
        "redfish" | "ilo5-redfish" | "idrac-redfish" => BootMethod::Ipxe,
        "redfish-virtualmedia" | "ilo5-virtualmedia" | "idrac-virtualmedia" => BootMethod::VirtualMedia,
        "redfish-uefihttp" => BootMethod::UefiHttp,
        _ => return None,
    };
    Some((Protocol::Redfish { tls }, boot))
}

fn privilege_of(url: &Url) -> Result<&'static str, AddressError> {
    let asked = url.query_pairs().find(|(key, value)| key.eq_ignore_ascii_case("privilegelevel") && !value.is_empty());
    let Some((_, asked)) = asked else { return Ok(PRIVILEGES[0]) };
    PRIVILEGES.into_iter().find(|level| level.eq_ignore_ascii_case(&asked)).ok_or(AddressError::Privilege)
}

fn has_port(authority: &str) -> bool {
    authority.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok())
}

fn host_of(url: &Url, authority: &str) -> Result<BmcHost, AddressError> {
    match url.host() {
        Some(Host::Ipv4(ip)) => unambiguous(ip, authority).map(|ip| BmcHost::Ip(ip.into())),
        Some(Host::Ipv6(ip)) => Ok(BmcHost::Ip(IpAddr::from(ip).to_canonical())),
        Some(Host::Domain(name)) if name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-._".contains(&b)) => {
            Ok(BmcHost::Name(name.to_owned()))
        }
        _ => Err(AddressError::Malformed("the host is neither an IP address nor a DNS name".into())),
    }
}

/// A spreadsheet's `010` means ten and a URL's means eight: guessing would reach somebody else's BMC.
fn unambiguous(ip: Ipv4Addr, authority: &str) -> Result<Ipv4Addr, AddressError> {
    let written = authority.split(':').next().unwrap_or_default();
    let octal = |part: &str| part.starts_with('0') && part.parse::<u64>().is_ok_and(|decimal| decimal > 7);
    if written.split('.').any(octal) { Err(AddressError::LeadingZeros) } else { Ok(ip) }
}

/// A Redfish path with its case, escapes and spare slashes removed: BMCs vary all three.
pub fn comparable_path(path: &str) -> String {
    without_spare_slashes(&percent_decode_str(path).decode_utf8_lossy().to_lowercase())
}

fn without_spare_slashes(path: &str) -> String {
    path.split('/').filter(|part| !part.is_empty()).flat_map(|part| ["/", part]).collect()
}

impl BmcAddress {
    pub fn authority(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }
}

impl fmt::Display for BmcHost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ip(IpAddr::V6(ip)) => write!(formatter, "[{ip}]"),
            Self::Ip(ip) => ip.fmt(formatter),
            Self::Name(name) => name.fmt(formatter),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> BmcAddress {
        text.parse().unwrap_or_else(|error| panic!("{text}: {error}"))
    }

    #[test]
    fn every_redfish_scheme_takes_both_suffixes() {
        use BootMethod::*;
        for (scheme, boot) in [
            ("redfish", Ipxe),
            ("ilo5-redfish", Ipxe),
            ("idrac-redfish", Ipxe),
            ("redfish-virtualmedia", VirtualMedia),
            ("ilo5-virtualmedia", VirtualMedia),
            ("idrac-virtualmedia", VirtualMedia),
            ("redfish-uefihttp", UefiHttp),
        ] {
            for (suffix, tls, port) in [("", true, 443), ("+https", true, 443), ("+http", false, 80)] {
                let address = parse(&format!("{scheme}{suffix}://bmc.test/redfish/v1/Systems/1"));
                assert_eq!((address.protocol, address.boot, address.port), (Protocol::Redfish { tls }, boot, port));
            }
        }
    }

    #[test]
    fn hosts_ports_and_paths() {
        for (text, authority, system) in [
            ("redfish://BMC.test", "bmc.test:443", None),
            ("redfish://bmc.test:80/redfish/v1/", "bmc.test:80", None),
            ("redfish:bmc.test/", "bmc.test:443", None),
            ("redfish://[0:0::1]:8000//redfish/v1/Systems/A/?x=1", "[::1]:8000", Some("/redfish/v1/Systems/A")),
            ("redfish://[::80]", "[::80]:443", None),
            ("redfish://[::ffff:127.0.0.1]", "127.0.0.1:443", None),
            ("redfish://127.000.000.001", "127.0.0.1:443", None),
            ("127.0.0.5", "127.0.0.5:623", None),
            ("127.0.0.5:6230", "127.0.0.5:6230", None),
            ("bmc1", "bmc1:623", None),
            ("ipmi://bmc1?privilegelevel=OPERATOR", "bmc1:623", None),
        ] {
            let address = parse(text);
            assert_eq!((address.authority().as_str(), address.system.as_deref()), (authority, system), "{text}");
        }
    }

    #[test]
    fn faults_are_named() {
        for (text, words) in [
            (" ", "is empty"),
            ("https://bmc.test", "unknown scheme \"https\""),
            ("ipmi+http://bmc.test", "unknown scheme"),
            ("bmc1?privilegelevel=root", "unknown privilegelevel"),
            ("bmc1:6230", "unknown scheme \"bmc1\""),
            ("redfish://root:se/cret@bmc.test", "move them to the Secret"),
            ("redfish://127.0.0.010", "leading zeros"),
            ("redfish:///redfish/v1/Systems/1", "no host"),
            ("redfish://::1/redfish", "malformed"),
            ("redfish://bmc.test:99999", "invalid port"),
            ("redfish://bmc .test", "space"),
            ("redfish://127.0.0.256", "malformed"),
        ] {
            let message = text.parse::<BmcAddress>().unwrap_err().to_string();
            assert!(message.contains(words) && !message.contains("cret@"), "{text}: {message}");
        }
    }
}
