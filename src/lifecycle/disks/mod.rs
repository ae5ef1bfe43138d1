//! Which of a server's disks is written, and which are erased.

pub mod cleaning;
pub mod raid;
pub mod root;
pub mod written;

pub use cleaning::{Policy, Scope};

use crate::protocol::Drive;

fn list<'a>(drives: impl IntoIterator<Item = &'a Drive>) -> String {
    let names: Vec<String> = drives.into_iter().map(Drive::to_string).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
