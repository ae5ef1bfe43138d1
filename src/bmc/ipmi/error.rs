//! Each way in which IPMI fails, in words that say what to change. A message must read the same at every retry.

use crate::{
    gate,
    lifecycle::{BmcFailure, Cause},
    text,
};

// Completion codes.
pub const NO_PRIVILEGE: u8 = 0xd4;
const UNSPECIFIED: u8 = 0xff;
/// Busy, timed out, no response to be had, a duplicate, being updated, starting up.
const NOT_NOW: [u8; 6] = [0xc0, 0xc3, 0xce, 0xcf, 0xd1, 0xd2];

/// Each message completes "the BMC at HOST:PORT …".
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error(
        "does not listen for IPMI: the UDP port is closed; enable IPMI over LAN on it, or give its Redfish address \
         (an address with no scheme means IPMI)"
    )]
    PortClosed,
    #[error(
        "does not answer IPMI; check the address, that IPMI over LAN is enabled and that UDP gets through, or give \
         its Redfish address (an address with no scheme means IPMI)"
    )]
    Silent,
    #[error("cannot be reached ({0}); check the address, and the route from the controller to the BMC")]
    Unreachable(String),
    #[error("has a name that was not found in DNS; correct spec.bmc.address, or use the BMC's IP address")]
    NoAddress,
    #[error("stopped answering in the middle of an IPMI exchange; check the network, or restart the BMC")]
    Stalled,
    #[error("speaks only IPMI 1.5, which is not supported; update its firmware")]
    TooOld,
    #[error("accepts neither cipher suite 17 nor 3 at this privilege level; enable one of them on it")]
    NoSuite,
    #[error("has no IPMI session to spare; end some, or restart the BMC")]
    NoSession,
    #[error("rejected the user name or password")]
    Rejected,
    #[error("did not answer the login; check the network, or restart the BMC")]
    LoginUnanswered,
    #[error("ignored the login, as some do with an unknown user name")]
    LoginIgnored,
    #[error(
        "refused the privilege level; add ?privilegelevel= to spec.bmc.address with one that the account has, and \
         that is OPERATOR or ADMINISTRATOR"
    )]
    Privilege,
    #[error("answered {request} with the completion code {code:#04x} ({meaning})")]
    Code { request: &'static str, code: u8, meaning: String },
    #[error("did not keep the boot override")]
    NotKept,
    #[error("has no virtual CD or HTTP boot over IPMI; use its redfish-virtualmedia:// address")]
    NoMedia,
    #[error("showed another GUID just before a write, which was not sent; check who has this address")]
    Swapped,
    #[error("was not asked in time, because too many BMCs are slow to answer IPMI")]
    Crowded,
    #[error("needs the program ipmitool, which is not on the controller's PATH; install it")]
    NoTool,
    #[error("could not be asked, because ipmitool failed: {0}")]
    Tool(String),
    #[error("may not have got a write, because ipmitool was ended when the controller's Lease was not renewed in time")]
    Overdue,
    #[error("was left, as {}", gate::Closed)]
    Gate,
}

impl Error {
    pub fn at(self, authority: &str) -> BmcFailure {
        let cause = match &self {
            Self::Rejected | Self::LoginIgnored => Cause::Credentials,
            Self::Privilege | Self::NotKept | Self::NoMedia | Self::Gate => Cause::Refused,
            // After an unspecified error, a write may have happened.
            Self::Code { code, .. } if *code != UNSPECIFIED && !NOT_NOW.contains(code) => Cause::Refused,
            _ => Cause::Unanswered,
        };
        BmcFailure { cause, message: format!("the BMC at {authority} {self}") }
    }

    /// The BMC lacks what was asked for, as opposed to "not now" or "not you".
    pub fn is_unsupported(&self) -> bool {
        matches!(self, Self::Code { code, .. } if !NOT_NOW.contains(code))
    }

    /// Why ipmitool did not get to the end of its requests. Its exit status is the same for every cause.
    pub fn of_session(stderr: &str, timed_out: bool) -> Self {
        let said = |words: &[&str]| stderr.lines().any(|line| words.iter().all(|word| line.contains(word)));
        if said(&["HMAC is invalid"]) || said(&["RAKP", " name"]) || said(&["RAKP", "integrity check"]) {
            Self::Rejected
        } else if said(&["RAKP", " role"]) || said(&["Set Session Privilege Level", "failed: "]) {
            Self::Privilege
        } else if said(&["insufficient resources"]) {
            Self::NoSession
        } else if said(&["Error in open session response"]) || said(&["algorithm", "not what we requested"]) {
            Self::NoSuite
        } else if said(&["no response from RAKP"]) {
            Self::LoginUnanswered
        } else if said(&["does not support IPMI v2"]) {
            Self::TooOld
        } else if let Some(line) = stderr.lines().find(|line| line.contains("indicates an error")) {
            Self::Tool(text::line(line, 200))
        } else if timed_out || said(&["Unable to establish"]) {
            Self::Stalled
        } else {
            Self::Tool(text::line(stderr.lines().rfind(|line| !line.trim().is_empty()).unwrap_or("no reply"), 200))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_session_is_explained() {
        for (said, expected) in [
            ("> RAKP 2 HMAC is invalid", Error::Rejected),
            ("RAKP 2 message indicates an error : unauthorized name", Error::Rejected),
            ("RAKP 2 message indicates an error : unauthorized role requested", Error::Privilege),
            ("Set Session Privilege Level to ADMINISTRATOR failed: Unknown (0x81)", Error::Privilege),
            ("Set Session Privilege Level to ADMINISTRATOR failed", Error::Stalled),
            ("Error in open session response message : insufficient resources for session", Error::NoSession),
            ("Error in open session response message : invalid role", Error::NoSuite),
            ("Authentication algorithm 0x01 is not what we requested 0x03", Error::NoSuite),
            ("> Error: no response from RAKP 1 message", Error::LoginUnanswered),
            ("This BMC does not support IPMI v2 / RMCP+", Error::TooOld),
            ("Get Auth Capabilities error", Error::Stalled),
        ] {
            let stderr = format!("{said}\nError: Unable to establish IPMI v2 / RMCP+ session\n");
            assert_eq!(Error::of_session(&stderr, false), expected, "{said}");
        }
    }
}
