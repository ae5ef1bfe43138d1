//! One row as a host.

use std::{collections::BTreeMap, fmt::Display};

use super::{
    Choices,
    duplicates::Seen,
    field::Field,
    findings::Findings,
    header::Header,
    table::{Cell, Encoding, Kind, RETYPE, Row},
    values::{self, address::Address, labels, login, root},
};
use crate::{
    api::RootDeviceHints,
    bmc::{MAX_IPMI_PASSWORD, MAX_IPMI_USERNAME},
    cli::new_host::{Login, NewHost},
    identity::{Mac, Protocol},
};

const SEVERAL: &str = "if one BMC has several, end each address with its /redfish/v1/Systems/ID";

pub struct Server<'a> {
    pub row: &'a Row,
    pub header: &'a Header<'a>,
    pub encoding: Encoding,
    pub findings: &'a mut Findings,
}

impl<'a> Server<'a> {
    /// Every cell is read, so that one fault hides no other. A host is of no use while the findings have an error.
    pub fn read(mut self, choices: &Choices, seen: &mut Seen) -> Option<NewHost> {
        let name = self.name(seen);
        let address = self.address(choices.scheme.as_deref(), seen);
        let protocol = address.as_ref().map(|address| address.parsed.protocol);
        let boot_mac = self.boot_mac(protocol, seen);
        let login = self.login(protocol == Some(Protocol::Ipmi));
        let labels = self.labels();
        let root_device = self.root_device();
        for cell in self.row.cells.iter().filter(|cell| self.header.field_at(cell.column).is_none()) {
            self.findings.ignore(self.header.column(cell.column));
        }
        let address = address?;
        Some(NewHost {
            name: name?,
            namespace: choices.namespace.clone(),
            labels,
            address: address.text,
            protocol: address.parsed.protocol,
            verify_certificate: !choices.host.disable_certificate_verification,
            boot_mac,
            boot_mode: None,
            root_device: Some(root_device),
            login: login?,
            inspect_by_agent: choices.host.inspect_by_agent,
        })
    }

    fn name(&mut self, seen: &mut Seen) -> Option<String> {
        let name = self.required(&Field::Name, values::name)?;
        if let Some(first) = seen.name(&name, self.row.number) {
            self.error(&Field::Name, format_args!("is a duplicate of the name in row {first}"));
        }
        Some(name)
    }

    fn address(&mut self, scheme: Option<&str>, seen: &mut Seen) -> Option<Address> {
        let address = self.required(&Field::Address, |cell| Address::read(cell, scheme))?;
        if let Some(first) = seen.address(&address.parsed, self.row.number) {
            self.error(
                &Field::Address,
                format_args!("is a duplicate: it leads to the server in row {first}; {SEVERAL}"),
            );
        }
        if address.is_bare {
            self.remark(
                &Field::Address,
                "has no scheme, which means IPMI; for Redfish, add --scheme redfish-virtualmedia",
            );
        }
        Some(address)
    }

    fn boot_mac(&mut self, protocol: Option<Protocol>, seen: &mut Seen) -> Option<Mac> {
        match (self.header.cell(self.row, &Field::Mac), protocol) {
            (None, Some(Protocol::Ipmi)) => {
                self.error(&Field::Mac, "is empty, and IPMI cannot tell the server's MACs; fill it in")
            }
            (None, Some(_)) => self.remark(&Field::Mac, "is empty, so a mistyped BMC address would go unnoticed"),
            _ => {}
        }
        let mac = self.optional(&Field::Mac, values::mac)?;
        if let Some(first) = seen.mac(mac, self.row.number) {
            self.error(&Field::Mac, format_args!("is a duplicate of the MAC in row {first}"));
        }
        Some(mac)
    }

    fn login(&mut self, over_ipmi: bool) -> Option<Login> {
        let (header, encoding) = (self.header, self.encoding);
        // A stray space in a column of remarks says nothing about the sheet.
        let is_other_field = |cell: &Cell| header.field_at(cell.column).is_some_and(|field| *field != Field::Password);
        let sheet_pads = header.is_padded || self.row.cells.iter().any(|cell| is_other_field(cell) && cell.is_padded());
        let username = self.required(&Field::Username, |cell| login::username(cell, encoding));
        let password = self.required(&Field::Password, |cell| login::password(cell, sheet_pads, encoding));
        for (field, text, limit) in
            [(Field::Username, username, MAX_IPMI_USERNAME), (Field::Password, password, MAX_IPMI_PASSWORD)]
        {
            if header.cell(self.row, &field).is_some_and(|cell| cell.kind == Kind::Digits) {
                let doubt =
                    "is stored as a number, and read as its digits; if zeros were typed in front, they are lost";
                self.remark(&field, format_args!("{doubt}, so {RETYPE}"));
            }
            for doubt in login::doubts(text.unwrap_or_default(), encoding, over_ipmi.then_some(limit)) {
                self.remark(&field, doubt);
            }
        }
        Some(Login::Given { username: username?.to_owned(), password: password?.into() })
    }

    fn labels(&mut self) -> BTreeMap<String, String> {
        let (row, header, mut all) = (self.row, self.header, BTreeMap::new());
        for field in row.cells.iter().filter_map(|cell| header.field_at(cell.column)) {
            match field {
                Field::Labels => self.optional(field, |cell| labels::add_list(&mut all, cell.as_shown()?)),
                Field::Label(key) => self.optional(field, |cell| labels::add(&mut all, key, cell.as_shown()?)),
                _ => None,
            };
        }
        all
    }

    fn root_device(&mut self) -> RootDeviceHints {
        RootDeviceHints {
            device_name: self.optional(&Field::RootDevice, root::device).unwrap_or_default(),
            serial_number: self.optional(&Field::RootSerial, root::serial).unwrap_or_default(),
            ..self.optional(&Field::RootWwn, root::wwn).unwrap_or_default()
        }
    }

    fn required<T>(&mut self, field: &Field, read: impl FnOnce(&'a Cell) -> Result<T, String>) -> Option<T> {
        if self.header.cell(self.row, field).is_none() {
            self.error(field, "is empty; fill it in, or start the row's name with # to leave the row out");
        }
        self.optional(field, read)
    }

    fn optional<T>(&mut self, field: &Field, read: impl FnOnce(&'a Cell) -> Result<T, String>) -> Option<T> {
        read(self.header.cell(self.row, field)?).inspect_err(|cause| self.error(field, cause)).ok()
    }

    fn error(&mut self, field: &Field, cause: impl Display) {
        self.findings.error(self.row.number, &self.header.column_of(field), cause);
    }

    fn remark(&mut self, field: &Field, text: impl Display) {
        self.findings.remark(self.row.number, Some(self.header.column_of(field)), text);
    }
}
