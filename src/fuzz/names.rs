//! Addresses, names and lines of text.

use super::*;
use crate::{
    api::NodeAddress,
    identity::{BmcAddress, Mac, Protocol},
};

#[test]
fn bmc_addresses() {
    let samples = [
        "redfish-virtualmedia+https://BMC.test.:8443/redfish/v1/Systems/System.Embedded.1/",
        "idrac-redfish+http://[2001:db8::1]/redfish/v1",
        "ipmi://192.0.2.10:6230?privilegelevel=OPERATOR",
        "192.0.2.10",
    ];
    text(&samples, |input| {
        let address: BmcAddress = accepted(input.parse())?;
        let (scheme, authority) = (&address.scheme, address.authority());
        let spelt = match address.protocol {
            Protocol::Ipmi => format!("{scheme}://{authority}?privilegelevel={}", address.privilege),
            Protocol::Redfish { tls } => {
                let transport = if tls { "https" } else { "http" };
                format!("{scheme}+{transport}://{authority}{}", address.system.as_deref().unwrap_or_default())
            }
        };
        assert_fit(&spelt, 4096);
        // Escapes may have made it too long.
        assert!(spelt.len() > 1024 || spelt.parse::<BmcAddress>().ok() == Some(address), "{spelt}");
        Some(())
    });
}

#[test]
fn an_unknown_scheme_is_not_echoed_as_it_is() {
    for scheme in ["red\u{202e}fish".to_owned(), "a".repeat(1000)] {
        assert!(accepted(format!("{scheme}://bmc.test").parse::<BmcAddress>()).is_none());
    }
}

#[test]
fn macs() {
    text(&["52:54:00:aB:cd:01", " 52-54-00-AB-CD-01\n", "5254.00ab.cd01", "525400abcd01"], |input| {
        let spelt = input.parse::<Mac>().ok()?.to_string();
        let digits = |text: &str| text.to_lowercase().replace(|c: char| !c.is_ascii_hexdigit(), "");
        assert_eq!((spelt.len(), digits(&spelt)), (17, digits(input)));
        Some(())
    });
}

#[test]
fn node_addresses() {
    text(&["Node-1.example.com., 192.0.2.9; [2001:DB8::9]"], |input| {
        let address: NodeAddress = accepted(input.parse())?;
        let entries: Vec<_> = address.ips.iter().map(ToString::to_string).chain(address.names.clone()).collect();
        assert_eq!(entries.join(",").parse(), Ok(address));
        Some(())
    });
}

#[test]
fn lines() {
    let samples =
        [&b"refused calvin for http://me:pw@files.test/agent-0123456789abcdef.iso"[..], b"\xff\xfea\0\n\0b\0"];
    bytes(&samples, |input| {
        let input = crate::text::decode(input)?;
        assert_fit(&crate::text::blanked(&input, 40), 40);
        assert_fit(&crate::text::line(&input, 40), 40);
        let cleaned = crate::text::without_secrets(&input, &["calvin"]);
        assert!(!cleaned.contains("calvin") && !cleaned.contains("agent-01234567"), "{cleaned}");
        Some(())
    });
}
