//! MAC addresses, compared as six bytes however they were typed.

use std::{fmt, str::FromStr};

use macaddr::MacAddr6;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mac(MacAddr6);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("is not a MAC address; write six pairs of hex digits, such as 52:54:00:12:34:56")]
pub struct MacError;

/// Every Supermicro and every HPE server uses the same address on the USB link to its BMC.
const BMC_LINKS: [[u8; 6]; 2] = [[0xbe, 0x3a, 0xf2, 0xb6, 0x05, 0x9f], [0x0a, 0xca, 0xfe, 0xf0, 0x0d, 0x04]];

impl Mac {
    /// False for the addresses that many machines report.
    pub fn identifies_a_machine(self) -> bool {
        !self.0.is_nil() && !self.0.is_broadcast() && !BMC_LINKS.contains(&self.0.into_array())
    }
}

impl FromStr for Mac {
    type Err = MacError;

    fn from_str(text: &str) -> Result<Self, MacError> {
        let groups: Vec<&str> = text.trim().split([':', '-', '.']).collect();
        let regular = matches!(groups.len(), 1 | 2 | 3 | 6)
            && groups
                .iter()
                .all(|group| group.len() == 12 / groups.len() && group.bytes().all(|b| b.is_ascii_hexdigit()));
        if !regular {
            return Err(MacError);
        }
        groups.concat().parse().map(Self).map_err(|_| MacError)
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.to_string().to_ascii_lowercase())
    }
}

impl TryFrom<String> for Mac {
    type Error = MacError;

    fn try_from(text: String) -> Result<Self, MacError> {
        text.parse()
    }
}

impl From<Mac> for String {
    fn from(mac: Mac) -> Self {
        mac.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_one_address() {
        for text in [
            "52:54:00:ee:5e:a2",
            "52:54:00:EE:5E:A2",
            "52-54-00-EE-5e-a2",
            "5254.00ee.5ea2",
            "52.54.00.ee.5e.a2",
            "525400-ee5ea2",
            "525400EE5EA2",
            " 52:54:00:ee:5e:a2\n",
        ] {
            assert_eq!(text.parse::<Mac>().unwrap().to_string(), "52:54:00:ee:5e:a2", "{text:?}");
        }
    }

    #[test]
    fn near_misses_are_refused() {
        for text in
            ["", "52:54:00:ee:5e", "52:54:00:ee:5e:a2:01", "52:54:0:ee:5e:a22", "52:54:00:ee:5e:zz", "é2:54:00:ee:5e:a"]
        {
            assert_eq!(text.parse::<Mac>(), Err(MacError), "{text:?}");
        }
    }

    #[test]
    fn addresses_shared_by_many_machines_identify_none() {
        for text in ["00:00:00:00:00:00", "ff:ff:ff:ff:ff:ff", "BE:3A:F2:B6:05:9F", "0A:CA:FE:F0:0D:04"] {
            assert!(!text.parse::<Mac>().unwrap().identifies_a_machine(), "{text}");
        }
        assert!("52:54:00:00:00:01".parse::<Mac>().unwrap().identifies_a_machine());
    }
}
