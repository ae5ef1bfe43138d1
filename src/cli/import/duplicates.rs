//! The rows that came before, by the keys of the controller's claims index.

use std::collections::HashMap;

use crate::identity::{BmcAddress, Key, Mac, Protocol};

/// Each method notes a row's value, and returns an earlier row that has it.
#[derive(Default)]
pub struct Seen {
    names: HashMap<String, usize>,
    keys: HashMap<Key, usize>,
}

impl Seen {
    pub fn name(&mut self, name: &str, row: usize) -> Option<usize> {
        Some(*self.names.entry(name.to_owned()).or_insert(row)).filter(|first| *first != row)
    }

    pub fn mac(&mut self, mac: Mac, row: usize) -> Option<usize> {
        self.claim(Vec::from_iter(Key::of_mac(mac)), row)
    }

    /// No BMC can be asked, so each is taken to have one system, unless rows name several by their paths.
    pub fn address(&mut self, address: &BmcAddress, row: usize) -> Option<usize> {
        let mut keys = vec![Key::of_address(address)];
        if address.protocol != Protocol::Ipmi {
            keys.extend(Key::of_system(address, &[], address.system.as_deref().unwrap_or_default(), true));
        }
        self.claim(keys, row)
    }

    fn claim(&mut self, keys: Vec<Key>, row: usize) -> Option<usize> {
        let earlier = keys.iter().flat_map(Key::rivals).find_map(|rival| self.keys.get(&rival).copied());
        for key in keys {
            self.keys.entry(key).or_insert(row);
        }
        earlier
    }
}
