//! Annotations that the controller would never see. A lost `clean-disks` or `paused` can cost a disk.

use super::{metadata, notes::Notes};
use crate::{
    api::names,
    cli::{
        lint::{field::Field, node::Node, report::Code},
        spelling,
    },
    lifecycle::review::ANNOTATIONS,
};

/// As between rackwright.io and rackwright.dev.
const MAX_TYPOS: usize = 3;

pub fn check(manifest: &Node, notes: &mut Notes) {
    for (key, _) in metadata::entries(manifest, "annotations").filter(|(key, _)| !is_known(key)) {
        let nearest = ANNOTATIONS.into_iter().map(|name| (spelling::typos(key, name), name)).min();
        let meant = nearest.filter(|(typos, _)| *typos <= MAX_TYPOS || key.starts_with("rackwright.dev/"));
        if let Some((_, meant)) = meant {
            let message = format!("unknown annotation {key}; did you mean {meant}?");
            notes.add(&Field::annotation(key), Code::InvalidAnnotation, message);
        }
    }
    for (key, _) in metadata::entries(manifest, "labels").filter(|(key, _)| is_known(key)) {
        let message = format!("{key} has no effect as a label; move it to metadata.annotations");
        notes.add(&Field::of("metadata.labels").key(key), Code::InvalidAnnotation, message);
    }
}

fn is_known(key: &str) -> bool {
    ANNOTATIONS.contains(&key) || key.split('/').next() == Some(names::REBOOT)
}
