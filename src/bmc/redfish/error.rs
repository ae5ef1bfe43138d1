//! Each way in which a BMC fails, in words that say what to change.
//!
//! A message must read the same at every retry: a new one is a new event.

use std::{io, time::Duration};

use super::reply::BUSY;
use crate::{
    lifecycle::{BmcFailure, Cause},
    text,
};

const MAX_MESSAGE_CHARS: usize = 2000;
const UNTRUSTABLE: &str = "it is self-signed or malformed";

/// Each message completes "the BMC at HOST:PORT …".
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("refused the connection: the port is closed; check the address and port, and that the BMC is up")]
    PortClosed,
    #[error("cannot be reached ({0}); check the address, and the route from the controller to the BMC")]
    Unreachable(String),
    #[error("did not answer within {} s; check the address, or restart the BMC", .0.as_secs())]
    Silent(Duration),
    #[error("broke the connection ({0}); check the port, and whether the scheme needs +http or +https")]
    Connection(String),
    #[error("does not speak TLS; if it serves plain HTTP, add +http to the scheme, as in redfish-virtualmedia+http://")]
    NotTls,
    #[error(
        "has a TLS certificate that is not trusted ({0}); add its CA to the controller's --bmc-ca-bundle, or set \
         spec.bmc.disableCertificateVerification: true"
    )]
    Untrusted(&'static str),
    #[error(
        "has a TLS certificate that is not trusted ({}); add it or its CA to the controller's --bmc-ca-bundle, or set \
         spec.bmc.disableCertificateVerification: true",
        UNTRUSTABLE
    )]
    Untrustable,
    #[error("failed the TLS handshake ({0}); it needs TLS 1.2 or later with a modern cipher, so update its firmware")]
    Handshake(String),
    #[error(
        "is not a Redfish service (/redfish/v1/ {0}); check the address, the port, whether the scheme should have +http, and that Redfish is enabled"
    )]
    NotRedfish(String),
    #[error("rejected the user name or password")]
    Rejected,
    #[error("wants a password even for /redfish/v1/, so it may not be a Redfish service, and rejected ours")]
    RejectedAtRoot,
    #[error("twice gave no clear answer to a login (it {0}), as some do to a wrong password")]
    LoginInDoubt(String),
    #[error("gave no clear answer to the login (it {0}), as some do to a wrong password")]
    OnlyLoginInDoubt(String),
    #[error("redirects to HTTPS; remove +http from the scheme, and the port unless HTTPS has another than 443")]
    WantsTls,
    #[error("demands that the account's password be changed first; change it on the BMC, then in the Secret")]
    PasswordChangeRequired,
    #[error("has no system {path}; set the path in spec.bmc.address to one that it has: {known}")]
    NoSuchSystem { path: String, known: String },
    #[error("has several systems that can be reset; add one to spec.bmc.address: {0}")]
    SeveralSystems(String),
    #[error("has no system that can be reset; check that it is a server's BMC, or add one to spec.bmc.address: {0}")]
    NoSystem(String),
    #[error(
        "points to another origin, {0}, where credentials are not sent; if that is the BMC, put its host and port in spec.bmc.address"
    )]
    OtherOrigin(String),
    #[error("sent too much: {0}; check the address")]
    TooMuch(String),
    #[error("sent large replies while other BMCs' took up the memory for those; it will be asked again")]
    Crowded,
    #[error("sent something other than a JSON object for {0}; check the address, or restart the BMC")]
    Malformed(String),
    #[error("answered {status} to {request}{detail}")]
    Status {
        status: u16,
        request: String,
        detail: String,
        /// For `mentions`, not for people.
        clues: String,
    },
    #[error("{0}")]
    Unable(String),
    /// Of a write that must not be repeated, so never a refusal.
    #[error("{0}")]
    MayHaveActed(Box<Error>),
}

impl Error {
    pub fn at(self, authority: &str) -> BmcFailure {
        let cause = match &self {
            _ if self.is_about_the_password() => Cause::Credentials,
            _ if self.is_refusal() => Cause::Refused,
            _ => Cause::Unanswered,
        };
        BmcFailure { cause, message: text::blanked(&format!("the BMC at {authority} {self}"), MAX_MESSAGE_CHARS) }
    }

    pub fn is_about_the_password(&self) -> bool {
        matches!(self, Self::Rejected | Self::RejectedAtRoot | Self::LoginInDoubt(_) | Self::OnlyLoginInDoubt(_))
    }

    /// What is wrong with the certificate, if that is the fault.
    pub fn distrust(&self) -> Option<&'static str> {
        match self {
            Self::Untrusted(why) => Some(*why),
            Self::Untrustable => Some(UNTRUSTABLE),
            _ => None,
        }
    }

    pub fn wants_a_licence(&self) -> bool {
        self.mentions(&["OemLicenseNotPassed", "LicenseKeyRequired", "LicenseRequired", "LIC501"])
    }

    /// The BMC understood and said no, as opposed to "not now".
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Status { status, .. } => !matches!(status, 408 | 429 | 502..=504) && !self.is_busy(),
            Self::Unable(_) => true,
            _ => false,
        }
    }

    /// The BMC did nothing, and may in a moment.
    pub fn is_busy(&self) -> bool {
        self.mentions(&BUSY)
    }

    /// Whether the BMC's answer has one of `words` as a message's key, a property's name or a word of its text.
    pub fn mentions(&self, words: &[&str]) -> bool {
        let Self::Status { clues, .. } = self else { return false };
        clues.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| words.contains(&word))
    }

    pub fn has_status(&self, wanted: u16) -> bool {
        matches!(self, Self::Status { status, .. } if *status == wanted)
    }

    pub fn is_about_the_etag(&self) -> bool {
        self.has_status(412) || self.has_status(428) || self.mentions(&["PreconditionHeaderMissing"])
    }

    /// A BMC may fail after it has done what was asked.
    pub fn of_unrepeatable_write(self) -> Self {
        match self {
            Self::Status { status: 400..500, .. } if self.is_busy() => Self::Unable(self.to_string()),
            Self::Status { status: 400..500, .. } => self,
            _ if self.is_refusal() => Self::MayHaveActed(Box::new(self)),
            _ => self,
        }
    }

    pub fn is_absent(&self) -> bool {
        matches!(self, Self::Status { status: 404 | 405 | 410 | 501, .. })
    }

    pub fn of_request(error: &reqwest::Error, timeout: Duration) -> Self {
        if let Some(tls) = text::causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>()) {
            return match tls {
                rustls::Error::InvalidMessage(_) => Self::NotTls,
                rustls::Error::InvalidCertificate(fault) => {
                    certificate_fault(fault).map_or(Self::Untrustable, Self::Untrusted)
                }
                other => Self::Handshake(text::line(&other.to_string(), 200)),
            };
        }
        let refused = |cause: &io::Error| cause.kind() == io::ErrorKind::ConnectionRefused;
        let closed =
            |cause: &io::Error| matches!(cause.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::ConnectionReset);
        let io_errors = || text::causes(error).filter_map(|cause| cause.downcast_ref::<io::Error>());
        if io_errors().any(refused) {
            Self::PortClosed
        } else if error.is_connect() && !io_errors().any(closed) {
            Self::Unreachable(if error.is_timeout() { "no connection in time".into() } else { text::root_cause(error) })
        } else if error.is_timeout() {
            Self::Silent(timeout)
        } else {
            Self::Connection(text::root_cause(error))
        }
    }
}

/// rustls's own words include the time of day.
fn certificate_fault(fault: &rustls::CertificateError) -> Option<&'static str> {
    use rustls::CertificateError::*;
    Some(match fault {
        Expired | ExpiredContext { .. } => "it has expired",
        NotValidYet | NotValidYetContext { .. } => "it is not valid yet",
        NotValidForName | NotValidForNameContext { .. } => "it is for another name",
        UnknownIssuer => "its issuer is unknown",
        _ => return None,
    })
}
