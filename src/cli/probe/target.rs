//! The address as a person types it, and as a manifest spells it.

use std::net::Ipv6Addr;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::identity::{AddressError, BmcAddress, BootMethod, Protocol, comparable_path};

const NOT_IN_A_PATH: &AsciiSet = &CONTROLS.add(b' ').add(b'@').add(b'\\').add(b'?').add(b'#');

pub struct Target {
    pub address: BmcAddress,
    pub form: Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A `spec.bmc.address`, whose scheme says how to boot.
    Spec,
    /// With `http://` or `https://`.
    Web,
    /// With no scheme. A spec would mean IPMI, but nobody who types this does.
    Bare,
}

impl Target {
    pub fn read(typed: &str) -> Result<Self, AddressError> {
        let typed = typed.trim();
        let (spec, form) = match typed.split_once("://") {
            Some((scheme, rest)) if ["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()) => {
                (format!("redfish+{scheme}://{rest}"), Form::Web)
            }
            None if typed.parse::<Ipv6Addr>().is_ok() => (format!("redfish://[{typed}]"), Form::Bare),
            None if is_plainly_ipmi(typed) => (format!("ipmi://{typed}"), Form::Spec),
            None if !typed.is_empty() && !has_a_scheme(typed) => (format!("redfish://{typed}"), Form::Bare),
            _ => (typed.to_owned(), Form::Spec),
        };
        let mut address: BmcAddress = spec.parse()?;
        // A URL from a browser ends in the page that was open.
        address.system.take_if(|path| form != Form::Spec && !comparable_path(path).starts_with("/redfish/v1/systems/"));
        Ok(Self { address, form })
    }

    /// `None` leaves the choice to what the BMC offers.
    pub fn boot_method(&self) -> Option<BootMethod> {
        (self.form == Form::Spec).then_some(self.address.boot)
    }

    /// For the system at `path`, which the BMC has written. `None` if no address can name it.
    pub fn spelt(&self, method: BootMethod, path: &str) -> Option<String> {
        let address = &self.address;
        let scheme = match method {
            _ if self.form == Form::Spec => address.scheme.as_str(),
            BootMethod::VirtualMedia => "redfish-virtualmedia",
            BootMethod::Ipxe => "redfish",
            BootMethod::UefiHttp => "redfish-uefihttp",
        };
        let plain = if address.protocol == (Protocol::Redfish { tls: false }) { "+http" } else { "" };
        let mut spelt = format!("{scheme}{plain}://{}", address.host);
        let defaults: BmcAddress = spelt.parse().ok()?;
        if address.port != defaults.port {
            spelt += &format!(":{}", address.port);
        }
        spelt.extend(utf8_percent_encode(path, NOT_IN_A_PATH));
        if address.privilege != defaults.privilege {
            spelt += &format!("?privilegelevel={}", address.privilege);
        }
        // A path with no slash in front would run into the host's name, and send the password elsewhere.
        let read: BmcAddress = spelt.parse().ok()?;
        let same_system = comparable_path(read.system.as_deref().unwrap_or_default()) == comparable_path(path);
        (read.authority() == address.authority() && same_system).then_some(spelt)
    }
}

/// As in `redfish:bmc7`, but not `bmc7:8443`.
fn has_a_scheme(typed: &str) -> bool {
    typed.starts_with(|c: char| c.is_ascii_alphabetic())
        && typed.split_once(':').is_some_and(|(_, rest)| {
            rest.split(['/', '?']).next().is_some_and(|port| !port.bytes().all(|byte| byte.is_ascii_digit()))
        })
}

fn is_plainly_ipmi(typed: &str) -> bool {
    !has_a_scheme(typed) && (typed.ends_with(":623") || typed.to_ascii_lowercase().contains("?privilegelevel="))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_people_type_becomes_a_spec_s_address() {
        for (typed, expected) in [
            (" BMC7 ", "redfish-virtualmedia://bmc7"),
            ("bmc7:8443", "redfish-virtualmedia://bmc7:8443"),
            ("redfish:8443", "redfish-virtualmedia://redfish:8443"),
            ("fd00::7", "redfish-virtualmedia://[fd00::7]"),
            ("[fd00::7]:8443", "redfish-virtualmedia://[fd00::7]:8443"),
            ("HTTPS://bmc7:443/restgui/start.html?x#login", "redfish-virtualmedia://bmc7"),
            ("http://bmc7/redfish/v1/Systems/2/", "redfish-virtualmedia+http://bmc7/redfish/v1/Systems/2"),
            ("idrac-redfish+https://bmc7/redfish/v1/Systems/A", "idrac-redfish://bmc7/redfish/v1/Systems/A"),
            ("redfish:bmc7", "redfish://bmc7"),
            ("bmc7:623", "ipmi://bmc7"),
            ("bmc7:6230?privilegelevel=operator", "ipmi://bmc7:6230?privilegelevel=OPERATOR"),
        ] {
            let target = Target::read(typed).unwrap();
            let path = target.address.system.clone().unwrap_or_default();
            assert_eq!(target.spelt(BootMethod::VirtualMedia, &path).as_deref(), Some(expected), "{typed}");
        }
    }

    #[test]
    fn no_path_leads_away_from_the_bmc() {
        let target = Target::read("bmc7").unwrap();
        let spelt = |path| target.spelt(BootMethod::Ipxe, path);
        for path in [".other.example/1", ":8443/1", "https://other.example/redfish/v1/Systems/1", "/a/../b"] {
            assert_eq!(spelt(path), None, "{path}");
        }
        assert_eq!(spelt("/redfish/v1/Systems/a b@c").unwrap(), "redfish://bmc7/redfish/v1/Systems/a%20b%40c");
    }
}
