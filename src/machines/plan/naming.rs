//! The names of a set's Machines. They look random, but follow from the set and a serial number.
//!
//! The next Machines always get the lowest free numbers. So whoever decides on an old view, or again after a lost
//! answer or a crash, asks for the same names, and the API server refuses the second of each. The set's annotation
//! moves the lowest number past Machines that are deleted, so that names do not come back.

use kube::ResourceExt;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::{
    api::machine::{MachineSet, names},
    machines::view::View,
};

/// Those of Kubernetes' generated names, which spell no words.
const LETTERS: &[u8] = b"bcdfghjklmnpqrstvwxz2456789";
/// A whole name then fits a label's value.
const MAX_PREFIX: usize = 58;

pub fn prefix(set: &MachineSet) -> String {
    format!("{}-", set.name_any())
}

fn names(set: &MachineSet) -> impl Iterator<Item = (u64, String)> {
    let first: u32 = set.annotations().get(names::NEXT_MACHINE).and_then(|text| text.parse().ok()).unwrap_or_default();
    let (prefix, uid) = (prefix(set), set.uid().unwrap_or_default());
    (u64::from(first)..).map(move |serial| {
        let hash = xxh3_64_with_seed(uid.as_bytes(), serial);
        let letter = |place| char::from(LETTERS[(hash >> (12 * place)) as usize % LETTERS.len()]);
        (serial, prefix.chars().take(MAX_PREFIX).chain((0..5).map(letter)).collect())
    })
}

pub fn free_names<'a>(set: &'a MachineSet, view: &'a View) -> impl Iterator<Item = String> {
    let namespace = set.namespace().unwrap_or_default();
    names(set).map(|(_, name)| name).filter(move |name| view.machines.get(&namespace, name).is_none())
}

/// What the annotation should become, if it should change.
pub fn next_serial(set: &MachineSet, view: &View) -> Option<u64> {
    let namespace = set.namespace().unwrap_or_default();
    let machines = names(set).map_while(|(serial, name)| Some((serial, view.machines.get(&namespace, &name)?)));
    machines.filter(|(_, machine)| super::is_deleted(machine)).last().map(|(serial, _)| serial + 1)
}
