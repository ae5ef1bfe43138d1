//! What a machine says about itself: its MACs, UUID and serial number.

use std::{collections::BTreeSet, fmt};

use serde::{Deserialize, Serialize};

use super::Mac;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<SystemUuid>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serial: Option<Serial>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub macs: BTreeSet<Mac>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Same,
    Different,
    /// The two readings have no kind of identifier in common.
    Incomparable,
}

impl Fingerprint {
    /// Drops whatever is blank, a placeholder, or common to many machines.
    pub fn new<'a>(uuid: &str, serial: &str, macs: impl IntoIterator<Item = &'a str>) -> Self {
        let macs = macs.into_iter().filter_map(|mac| mac.parse::<Mac>().ok());
        Self {
            uuid: SystemUuid::new(uuid),
            serial: Serial::new(serial),
            macs: macs.filter(|mac| mac.identifies_a_machine()).collect(),
        }
    }

    pub fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub fn compare(&self, other: &Self) -> Comparison {
        let uuids = self.uuid.zip(other.uuid).map(|(a, b)| a.either_order() == b.either_order());
        let serials = self.serial.as_ref().zip(other.serial.as_ref()).map(|(a, b)| a == b);
        let macs = (!self.macs.is_empty() && !other.macs.is_empty()).then(|| !self.macs.is_disjoint(&other.macs));
        // Vendors repeat UUIDs and serials, so the MACs have the last word where there are any.
        match uuids.filter(|same| !same).or(macs).or(uuids).or(serials) {
            Some(true) => Comparison::Same,
            Some(false) => Comparison::Different,
            None => Comparison::Incomparable,
        }
    }

    /// Adds a later reading of the same machine. Nothing is forgotten: BMCs list fewer NICs at times.
    pub fn merged_with(&self, later: &Self) -> Self {
        Self {
            uuid: later.uuid.or(self.uuid),
            serial: later.serial.clone().or_else(|| self.serial.clone()),
            macs: &self.macs | &later.macs,
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.uuid.map(|uuid| format!("UUID {uuid}")),
            self.serial.as_ref().map(|serial| format!("serial {serial}")),
            self.macs.first().map(|mac| format!("MAC {mac}")),
        ];
        let parts: Vec<String> = parts.into_iter().flatten().collect();
        if parts.is_empty() { formatter.write_str("no identifiers") } else { formatter.write_str(&parts.join(", ")) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SystemUuid(uuid::Uuid);

impl SystemUuid {
    fn new(text: &str) -> Option<Self> {
        // The default of AMI firmware whose board maker set none.
        const UNSET: SystemUuid = SystemUuid(uuid::uuid!("03000200-0400-0500-0006-000700080009"));
        let uuid = uuid::Uuid::try_parse(text.trim()).ok()?;
        (!uuid.is_nil() && !uuid.is_max() && Self(uuid).either_order() != UNSET.either_order()).then_some(Self(uuid))
    }

    /// One value for every byte order: SMBIOS reverses each of the first three fields, and IPMI all sixteen bytes.
    pub fn either_order(self) -> Self {
        let (mut uuid, mut least) = (self.0, self.0);
        // Taken in turns, the two pass through all eight orders that they can make together.
        for _ in 0..4 {
            let swapped = uuid::Uuid::from_bytes_le(uuid.into_bytes());
            uuid = uuid::Uuid::from_u128_le(swapped.as_u128());
            least = least.min(swapped).min(uuid);
        }
        Self(least)
    }
}

impl fmt::Display for SystemUuid {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Serial(String);

impl Serial {
    fn new(text: &str) -> Option<Self> {
        const PLACEHOLDERS: [&str; 16] = [
            "NA",
            "NONE",
            "NULL",
            "EMPTY",
            "UNKNOWN",
            "DEFAULTSTRING",
            "NOTSPECIFIED",
            "NOTAVAILABLE",
            "NOTAPPLICABLE",
            "SERIALNUMBER",
            "SYSTEMSERIALNUMBER",
            "CHASSISSERIALNUMBER",
            "TOBEFILLEDBYOEM",
            "0123456789",
            "1234567890",
            "123456789",
        ];
        let serial = text.trim().to_uppercase();
        let letters: String = serial.chars().filter(|c| c.is_alphanumeric()).collect();
        let filler = ['0', 'F', 'X'].iter().any(|filler| letters.chars().all(|c| c == *filler));
        (!filler && !PLACEHOLDERS.contains(&letters.as_str())).then_some(Self(serial))
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::{Comparison::*, *};

    const U1: &str = "4c4c4544-0035-3410-8050-000000000001";
    const U1_SWAPPED: &str = "44454C4C-3500-1034-8050-000000000001";
    const U2: &str = "4c4c4544-0035-3410-8050-000000000002";
    const M1: &str = "52:54:00:00:00:01";
    const M2: &str = "52:54:00:00:00:02";

    #[test]
    fn agreement() {
        let print = |uuid, serial, macs: &[&'static str]| Fingerprint::new(uuid, serial, macs.iter().copied());
        for (a, b, expected) in [
            (print(U1, "S", &[M1, M2]), print(U1, "T", &[M2]), Same),
            (print(U1, "", &[M1]), print(U1_SWAPPED, "", &[M1]), Same),
            (print(U1, "", &[M1]), print(U1, "", &[]), Same),
            (print("", "s ", &[M1]), print(U1, "S", &[]), Same),
            (print(U1, "S", &[M1]), print(U2, "S", &[M1]), Different),
            (print(U1, "S", &[M1]), print(U1, "S", &[M2]), Different),
            (print(U1, "S", &[]), print(U2, "S", &[]), Different),
            (print("", "S", &[]), print("", "T", &[]), Different),
            (print(U1, "", &[]), print("", "S", &[M1]), Incomparable),
            (print("", "", &[]), print("", "", &[]), Incomparable),
        ] {
            assert_eq!((a.compare(&b), b.compare(&a)), (expected, expected), "{a} against {b}");
        }
    }

    #[test]
    fn placeholders_are_dropped() {
        for serial in ["", "          ", "To be filled by O.E.M.", "0000000", "N/A", "Default string"] {
            assert!(Fingerprint::new("", serial, []).is_blank(), "{serial:?}");
        }
        for uuid in [
            "00000000-0000-0000-0000-000000000000",
            "FFFFFFFF-FFFF-FFFF-FFFF-FFFFFFFFFFFF",
            "00020003-0004-0005-0006-000700080009",
        ] {
            assert!(Fingerprint::new(uuid, "", ["", "BE:3A:F2:B6:05:9F"]).is_blank(), "{uuid}");
        }
        assert!(!Fingerprint::new("00000000-0000-0000-0000-7CC255000001", "", []).is_blank());
    }
}
