//! From the names on the command line to documents.

mod documents;
mod scalar;
mod sources;
mod syntax;
mod yaml;

pub use documents::documents;
pub use sources::{Error, Source, sources};

const MAX_FILE_MIB: usize = 128;
const MAX_FILE_BYTES: usize = MAX_FILE_MIB << 20;
