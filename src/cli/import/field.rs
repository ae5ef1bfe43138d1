//! What a column can hold, and the headings that people give it.
//!
//! A heading that is as likely to mean something else ("IP", "BMC MAC", "OS password") names no field.

use super::table::unpadded;

const BMCS: &[&str] =
    &["bmc", "idrac", "drac", "ilo", "ipmi", "redfish", "xcc", "imm", "cimc", "irmc", "oob", "outofband"];
const NAMES: &[&str] =
    &["name", "hostname", "host", "server", "servername", "node", "nodename", "machine", "machinename", "bmh"];
const OTHER_NAMES: &[&str] = &["fqdn", "hostnamefqdn", "serverhostname", "devicename", "systemname", "computername"];
/// Beside one of `BMCS`.
const ADDRESSES: &[&str] =
    &["address", "addr", "ip", "ipaddress", "ipaddr", "url", "uri", "endpoint", "host", "hostname", "fqdn", "dnsname"];
/// Beside one of `BMCS` and another word, these add nothing.
const FILLERS: &[&str] = &["management", "mgmt", "admin", "root", "v4", "v6"];
const FROM_THE_MAKER: &[&str] = &["default", "unique"];
const OTHER_ADDRESSES: &[&str] = &["address", "managementip", "managementipaddress", "mgmtip", "mgmtipaddress"];
/// Beside "MAC".
const BOOT_NICS: &[&str] = &[
    "boot",
    "pxe",
    "pxeboot",
    "provisioning",
    "bootnic",
    "pxenic",
    "provisioningnic",
    "bootinterface",
    "pxeinterface",
];
const OTHER_NICS: &[&str] = &["", "1", "host", "server", "primary", "nic", "nic1", "lom1", "eth0", "eno1"];
const USERNAMES: &[&str] = &["username", "user", "userid", "login", "loginname", "account"];
const PASSWORDS: &[&str] = &["password", "pass", "passwd", "pwd", "pw"];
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

/// How surely a heading means its field. Of several columns for one field, the surest is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Loose,
    Close,
    Exact,
}

impl Field {
    pub const REQUIRED: [Self; 5] = [Self::Name, Self::Address, Self::Mac, Self::Username, Self::Password];

    pub fn of(heading: &str) -> Option<(Self, Fit)> {
        if let Some((word, key)) = heading.split_once([':', '.'])
            && matches!(squeezed(word).as_str(), "label" | "labels")
        {
            let field = if key.is_empty() { Self::Labels } else { Self::Label(unpadded(key).to_owned()) };
            return Some((field, Fit::Close));
        }
        let heading = squeezed(heading).replace("optional", "").replace("required", "");
        let (field, fit) = beside_a_bmc(&heading).map_or_else(|| Self::of_plain(&heading), Self::of_bmc)?;
        // Beside "BMC password", "password" is more likely the operating system's.
        let is_exact = heading == squeezed(field.name()) && !matches!(field, Self::Username | Self::Password);
        Some((field, if is_exact { Fit::Exact } else { fit }))
    }

    fn of_bmc(rest: &str) -> Option<(Self, Fit)> {
        if rest.is_empty() {
            return Some((Self::Address, Fit::Loose));
        }
        // What the maker set may since have been changed to what another column holds.
        let fit = if FROM_THE_MAKER.iter().any(|word| rest.contains(*word)) { Fit::Loose } else { Fit::Close };
        let rest = FILLERS.iter().chain(FROM_THE_MAKER).fold(rest.to_owned(), |rest, filler| rest.replace(*filler, ""));
        let field = if ADDRESSES.contains(&rest.as_str()) { Self::Address } else { Self::of_login(&rest)? };
        Some((field, fit))
    }

    fn of_plain(heading: &str) -> Option<(Self, Fit)> {
        let mac = heading.replace("address", "").replace("addr", "");
        let is_mac_of = |nics: &[&str]| beside(&mac, "mac").is_some_and(|nic| nics.contains(&nic));
        Some(match heading {
            "labels" | "label" | "hostlabels" | "k8slabels" | "kuberneteslabels" => (Self::Labels, Fit::Close),
            _ if NAMES.contains(&heading) => (Self::Name, Fit::Close),
            _ if OTHER_NAMES.contains(&heading) => (Self::Name, Fit::Loose),
            _ if OTHER_ADDRESSES.contains(&heading) => (Self::Address, Fit::Loose),
            _ if is_mac_of(BOOT_NICS) => (Self::Mac, Fit::Close),
            _ if is_mac_of(OTHER_NICS) => (Self::Mac, Fit::Loose),
            _ => (Self::of_login(heading).or_else(|| Self::of_root_disk(heading))?, Fit::Loose),
        })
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
        BMCS.iter().find_map(|bmc| beside(heading, bmc))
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
            (Some(Field::Name), "name|Hostname|Host Name|SERVER|Node name *|#name|FQDN|Device Name|ComputerName"),
            (Some(Field::Address), "BMC-Address|BMC IP|iDRAC|iLO 5|BMC URL|IP (BMC)|iLO/iDRAC IP|iDRAC9 IP address"),
            (Some(Field::Address), "Mgmt IP|OOB Mgmt IP|BMC IPv4 address|iLO DNS name|Out-of-band IP|DRAC IP"),
            (Some(Field::Mac), "eth0 MAC|MAC 1|Primary MAC address|Boot interface MAC"),
            (Some(Field::Password), "iDRAC default password|BMC unique password|iDRAC root password"),
            (None, "iLO admin|BMC root|Mgmt MAC|MAC 2"),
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
                assert_eq!(Field::of(heading).map(|(field, _)| field), field, "{heading}");
            }
        }
    }
}
