//! A BMC's address. One that the API understands is kept as written; `--scheme` completes the others.

use std::net::Ipv6Addr;

use super::{Cell, known};
use crate::identity::{AddressError, BmcAddress, BmcHost, Protocol};

const UNKNOWN_SCHEME: &str = "has no scheme that names a kind of BMC; start it with redfish-virtualmedia://, another \
                              Redfish scheme or ipmi://, or give --scheme for HOST:PORT and https:// addresses";

pub struct Address {
    pub text: String,
    pub parsed: BmcAddress,
    /// It has no scheme even now.
    pub is_bare: bool,
}

/// For clap.
pub fn scheme(text: &str) -> Result<String, String> {
    let scheme = text.trim_end_matches("://").to_ascii_lowercase();
    if is_scheme(&scheme) {
        Ok(scheme)
    } else {
        Err("write redfish-virtualmedia, another Redfish scheme, or ipmi".into())
    }
}

fn is_scheme(word: &str) -> bool {
    !word.contains(':') && format!("{word}://bmc.example").parse::<BmcAddress>().is_ok()
}

impl Address {
    pub fn read(cell: &Cell, scheme: Option<&str>) -> Result<Self, String> {
        let written = known(cell)?;
        if written.split_once(':').is_some_and(|(word, _)| is_scheme(word)) {
            return Self::parse(written.to_owned());
        }
        let Some((web, rest)) = written.split_once("://") else { return Self::bare(written, scheme) };
        let base = scheme.and_then(|scheme| scheme.split('+').next());
        let base = base.filter(|base| is_scheme(&format!("{base}+https"))).ok_or(UNKNOWN_SCHEME)?;
        match web.to_ascii_lowercase().as_str() {
            "https" => Self::parse(format!("{base}://{rest}"))?.with_a_sound_path(rest),
            "http" => Self::parse(format!("{base}+http://{rest}"))?.with_a_sound_path(rest),
            _ => Err(UNKNOWN_SCHEME.into()),
        }
    }

    fn bare(written: &str, scheme: Option<&str>) -> Result<Self, String> {
        let place = if written.parse::<Ipv6Addr>().is_ok() { format!("[{written}]") } else { written.to_owned() };
        let address = Self::parse(scheme.map_or_else(|| place.clone(), |scheme| format!("{scheme}://{place}")))?;
        // A URL may leave parts out, but in a sheet they were lost, as when dots are taken to group thousands.
        if matches!(address.parsed.host, BmcHost::Ip(_)) && !place.starts_with('[') && place.matches('.').count() < 3 {
            return Err("is no whole IP address; write four numbers with dots between them".into());
        }
        Self { is_bare: scheme.is_none(), ..address }.with_a_sound_path(&place)
    }

    fn parse(text: String) -> Result<Self, String> {
        match text.parse::<BmcAddress>() {
            Ok(parsed) => Ok(Self { text, parsed, is_bare: false }),
            // Its own message repeats what stands before the colon.
            Err(AddressError::UnknownScheme(_)) => Err(UNKNOWN_SCHEME.into()),
            Err(AddressError::Credentials) => {
                Err("contains a user name or password; move them to their columns".into())
            }
            Err(error) => Err(error.to_string()),
        }
    }

    /// Neither a prefix length nor the page of a web console is a system.
    fn with_a_sound_path(self, place: &str) -> Result<Self, String> {
        let path = place.split_once('/').map_or("", |(_, path)| path).to_ascii_lowercase();
        match (path.starts_with("redfish/"), self.parsed.protocol) {
            _ if path.is_empty() => Ok(self),
            (true, Protocol::Redfish { .. }) => Ok(self),
            (true, Protocol::Ipmi) => Err("has a Redfish path and no Redfish scheme; add one, or give --scheme".into()),
            (false, _) => Err("has something after the host that is no Redfish path; remove it".into()),
        }
    }
}
