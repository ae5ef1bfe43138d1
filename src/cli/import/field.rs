//! What a column can hold, and the headings that people give it.
//!
//! A heading that is as likely to mean something else ("IP", "BMC MAC", "OS password") names no field.

use super::table::unpadded;

const BMCS: [&str; 10] = ["bmc", "idrac", "ilo", "ipmi", "redfish", "xcc", "imm", "cimc", "irmc", "oob"];
const NAMES: [&str; 10] =
    ["name", "hostname", "host", "server", "servername", "node", "nodename", "machine", "machinename", "bmh"];
/// Beside one of `BMCS`.
const ADDRESSES: [&str; 11] =
    ["", "address", "addr", "ip", "ipaddress", "ipaddr", "url", "uri", "endpoint", "host", "hostname"];
/// Beside "MAC".
const NICS: [&str; 11] =
    ["", "boot", "pxe", "pxeboot", "provisioning", "host", "nic", "nic1", "bootnic", "pxenic", "provisioningnic"];
const USERNAMES: [&str; 6] = ["username", "user", "userid", "login", "loginname", "account"];
const PASSWORDS: [&str; 5] = ["password", "pass", "passwd", "pwd", "pw"];
/// The longer of two that start alike comes first.
const ROOT_DISKS: [&str; 8] =
    ["rootdevicehints", "rootdevicehint", "rootdevice", "rootdisk", "installdisk", "bootdisk", "osdisk", "root"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Field {
    Name,
    Address,
    Mac,
    Username,
    Password,
    Labels,
    /// The values of the label with this key.
    Label(String),
    RootDevice,
    RootSerial,
    RootWwn,
}

impl Field {
    pub const REQUIRED: [Self; 5] = [Self::Name, Self::Address, Self::Mac, Self::Username, Self::Password];

    pub fn of(heading: &str) -> Option<Self> {
        if let Some((word, key)) = heading.split_once([':', '.'])
            && matches!(squeezed(word).as_str(), "label" | "labels")
        {
            return Some(if key.is_empty() { Self::Labels } else { Self::Label(unpadded(key).to_owned()) });
        }
        let heading = squeezed(heading).replace("optional", "").replace("required", "");
        if let Some(rest) = beside_a_bmc(&heading) {
            return if ADDRESSES.contains(&rest) { Some(Self::Address) } else { Self::of_login(rest) };
        }
        let nic = heading.replace("address", "").replace("addr", "");
        match heading.as_str() {
            "address" => Some(Self::Address),
            "labels" | "label" | "hostlabels" | "k8slabels" | "kuberneteslabels" => Some(Self::Labels),
            name if NAMES.contains(&name) => Some(Self::Name),
            _ if beside(&nic, "mac").is_some_and(|nic| NICS.contains(&nic)) => Some(Self::Mac),
            other => Self::of_login(other).or_else(|| Self::of_root_disk(other)),
        }
    }

    fn of_login(heading: &str) -> Option<Self> {
        let username = USERNAMES.contains(&heading).then_some(Self::Username);
        username.or(PASSWORDS.contains(&heading).then_some(Self::Password))
    }

    fn of_root_disk(heading: &str) -> Option<Self> {
        match ROOT_DISKS.into_iter().find_map(|disk| heading.strip_prefix(disk))? {
            // A column "root" is as likely to hold that user's password.
            "" | "name" | "path" | "devicename" if heading != "root" => Some(Self::RootDevice),
            "serial" | "serialnumber" => Some(Self::RootSerial),
            "wwn" => Some(Self::RootWwn),
            _ => None,
        }
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Name => "name",
            Self::Address => "bmc_address",
            Self::Mac => "boot_mac",
            Self::Username => "username",
            Self::Password => "password",
            Self::Labels => "labels",
            Self::Label(_) => "label:KEY",
            Self::RootDevice => "root_device",
            Self::RootSerial => "root_serial",
            Self::RootWwn => "root_wwn",
        }
    }

    /// Whether this heading beats a synonym.
    pub fn is_named_exactly(&self, heading: &str) -> bool {
        match self {
            // Beside "BMC password", "Password" is more likely the operating system's.
            Self::Username | Self::Password => heading == self.name(),
            _ => squeezed(heading) == squeezed(self.name()),
        }
    }
}

fn squeezed(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

fn beside<'a>(heading: &'a str, word: &str) -> Option<&'a str> {
    heading.strip_prefix(word).or(heading.strip_suffix(word))
}

/// The "ip" of "iDRAC9 IP", "IP (BMC)" and "iLO/iDRAC IP".
fn beside_a_bmc(heading: &str) -> Option<&str> {
    fn once(heading: &str) -> Option<&str> {
        BMCS.into_iter().find_map(|bmc| beside(heading, bmc))
    }
    let rest = std::iter::successors(once(heading), |&rest| once(rest)).last()?;
    Some(rest.trim_start_matches(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headings_are_known_however_they_are_written_and_lookalikes_are_not() {
        for (field, headings) in [
            (Some(Field::Name), "name|Hostname|Host Name|SERVER|Node name *|#name"),
            (Some(Field::Address), "BMC-Address|BMC IP|iDRAC|iLO 5|BMC URL|IP (BMC)|iLO/iDRAC IP|iDRAC9 IP address"),
            (Some(Field::Mac), "bootMACAddress|PXE MAC|MAC address|MAC Address (PXE)|NIC 1 MAC|boot_mac (optional)"),
            (Some(Field::Username), "User|user name|BMC user|IPMI login"),
            (Some(Field::Password), "PASSWORD|BMC password|Password (iDRAC)|ipmi_pass"),
            (Some(Field::Labels), "Labels|labels:"),
            (Some(Field::Label("example.com/Rack".into())), "label:example.com/Rack|Label: example.com/Rack"),
            (Some(Field::RootDevice), "Root Device|root disk|rootDeviceHints.deviceName"),
            (Some(Field::RootSerial), "root_serial|Root disk serial number"),
            (Some(Field::RootWwn), "root_wwn|rootDeviceHints.wwn"),
            (None, "BMC MAC|iDRAC MAC|MAC (iLO)|IP|IP address|OS password|Root password|root|Serial|BMC firmware|#"),
        ] {
            for heading in headings.split('|') {
                assert_eq!(Field::of(heading), field, "{heading}");
            }
        }
    }
}
