//! IPMI requests as bytes, and their replies as ipmitool prints them.
//!
//! All go through its command `raw`: the output of the others differs between versions, and so do their boot flags.

use uuid::Uuid;

use super::{Error, Result, error::NO_PRIVILEGE};
use crate::{api::BootMode, lifecycle::Power, text};

/// Echoed after each request, because one that fails prints nothing.
const END: &str = "end";

/// What follows the completion code.
pub type Reply = Result<Vec<u8>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    ChassisStatus,
    SystemGuid,
    Control(Control),
    /// Otherwise the BMC drops the boot flags unless the server is started within 60 s.
    KeepBootFlags,
    /// Marks the boot flags as not yet seen by the firmware.
    RenewBootInfo,
    SetBootFlags(Option<Override>),
    GetBootFlags,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Off = 0,
    On = 1,
    Reset = 3,
    Shutdown = 5,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Override {
    pub device: Device,
    pub mode: BootMode,
    pub persistent: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Network = 1,
    Disk = 2,
    Cd = 5,
    RemoteCd = 8,
}

impl Request {
    pub fn is_read(self) -> bool {
        matches!(self, Self::ChassisStatus | Self::SystemGuid | Self::GetBootFlags)
    }

    /// The network function, the command and its data.
    fn bytes(self) -> Vec<u8> {
        match self {
            Self::ChassisStatus => vec![0, 1],
            Self::SystemGuid => vec![6, 0x37],
            Self::Control(control) => vec![0, 2, control as u8],
            Self::KeepBootFlags => vec![0, 8, 3, 0x08],
            Self::RenewBootInfo => vec![0, 8, 4, 1, 1],
            Self::SetBootFlags(None) => vec![0, 8, 5, 0, 0, 0, 0, 0],
            Self::SetBootFlags(Some(Override { device, mode, persistent })) => {
                let flags = 0x80 | (u8::from(persistent) << 6) | (u8::from(mode != BootMode::Legacy) << 5);
                vec![0, 8, 5, flags, (device as u8) << 2, 0, 0, 0]
            }
            Self::GetBootFlags => vec![0, 9, 5, 0, 0],
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::ChassisStatus => "Get Chassis Status",
            Self::SystemGuid => "Get System GUID",
            Self::Control(_) => "Chassis Control",
            Self::KeepBootFlags | Self::RenewBootInfo | Self::SetBootFlags(_) => "Set System Boot Options",
            Self::GetBootFlags => "Get System Boot Options",
        }
    }

    /// `line` is like "Unable to send RAW command (… cmd=0x2 rsp=0xd4): Insufficient privilege level".
    fn failure(self, line: &str) -> Error {
        let answer = line.split_once("rsp=0x").and_then(|(_, rest)| rest.split_once("):"));
        match answer.and_then(|(code, meaning)| Some((u8::from_str_radix(code, 16).ok()?, meaning))) {
            Some((NO_PRIVILEGE, _)) => Error::Privilege,
            Some((code, meaning)) => Error::Code { request: self.name(), code, meaning: text::line(meaning, 80) },
            None => Error::Stalled,
        }
    }
}

/// For ipmitool's `exec`, which runs them all in one session and goes on after a failure.
pub fn script(requests: &[Request]) -> String {
    let lines = requests.iter().map(|request| {
        let bytes: Vec<String> = request.bytes().iter().map(|byte| format!("{byte:#04x}")).collect();
        format!("raw {}\necho {END}\n", bytes.join(" "))
    });
    lines.collect()
}

/// `None` unless the script ran to its end.
pub fn replies<const N: usize>(requests: &[Request; N], stdout: &str, stderr: &str) -> Option<[Reply; N]> {
    let mut failures = stderr.lines().filter(|line| line.starts_with("Unable to send RAW command"));
    let mut lines = stdout.lines().map(str::trim);
    let mut replies = Vec::new();
    for request in requests {
        let mut data: Option<Vec<u8>> = None;
        loop {
            let line = lines.next()?;
            if line == END {
                break;
            }
            let bytes: Option<Vec<u8>> = line.split_whitespace().map(|hex| u8::from_str_radix(hex, 16).ok()).collect();
            // ipmitool prints a few of its complaints here too.
            if let Some(bytes) = bytes {
                data.get_or_insert_default().extend(bytes);
            }
        }
        replies.push(data.ok_or_else(|| request.failure(failures.next().unwrap_or_default())));
    }
    replies.try_into().ok()
}

pub fn power(status: &[u8]) -> Power {
    status.first().map_or(Power::Unknown, |state| if state & 1 == 1 { Power::On } else { Power::Off })
}

/// In the byte order of SMBIOS, which most BMCs use. Fingerprints agree in the others too.
pub fn guid(bytes: &[u8]) -> Option<Uuid> {
    bytes.first_chunk().copied().map(Uuid::from_bytes_le)
}

/// The bit that says whether the flags are valid is left out, as some BMCs never set it and others always do.
pub fn boots_from(flags: &[u8], device: Device) -> Option<bool> {
    flags.get(3).map(|byte| (byte >> 2) & 0xf == device as u8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_failure_goes_to_its_own_request() {
        let requests = [Request::KeepBootFlags, Request::RenewBootInfo, Request::SystemGuid, Request::GetBootFlags];
        let stdout = "end \n\nend \nend \n 01 05 80\n 04\nend \n";
        let stderr = "Unable to send RAW command (channel=0x0 netfn=0x0 lun=0x0 cmd=0x8 rsp=0x80): Unknown (0x80)\n\
                      RAW RSP (0 bytes)\nUnable to send RAW command (channel=0x0 netfn=0x6 lun=0x0 cmd=0x37)\n";
        let [kept, renewed, guid, flags] = replies(&requests, stdout, stderr).unwrap();
        assert!(kept.unwrap_err().is_unsupported());
        assert_eq!((renewed, guid, flags), (Ok(vec![]), Err(Error::Stalled), Ok(vec![1, 5, 0x80, 4])));
        assert_eq!(replies(&requests, "\nend \n", stderr), None);
    }
}
