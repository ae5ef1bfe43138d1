//! Why a file gives no manifests. Each message follows the file's name.

use std::io;

use super::file::Exceeded;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("cannot be read: {0}")]
    Unreadable(#[from] io::Error),
    #[error(transparent)]
    TooLarge(#[from] Exceeded),
    #[error("is neither text nor an xlsx workbook; save it as CSV UTF-8 or xlsx")]
    NotText,
    #[error("is an xls workbook, or one that needs a password; save it as xlsx with no password, or as CSV UTF-8")]
    OldOrLocked,
    /// The parser's own error may quote a cell.
    #[error("is damaged, or is a zip file but no xlsx workbook (ods, xlsb, Numbers); save it as xlsx or CSV UTF-8")]
    NotXlsx,
    #[error("is text, which has no sheets; leave out --sheet")]
    NoSheets,
    #[error("has no such sheet; give --sheet one of {0}")]
    NoSuchSheet(String),
    #[error("has the header on several sheets; give --sheet one of {0}")]
    SeveralSheets(String),
    #[error("is empty")]
    Empty,
    #[error("has no header; one of its first {rows} rows must name the columns {columns}")]
    NoHeader { rows: usize, columns: String },
    #[error("has a header in row {row} with no column for {missing}; add or rename columns")]
    MissingColumns { row: usize, missing: String },
    #[error("has no server below its header")]
    NoServers,
    #[error("was not imported; mend each error above")]
    Faults,
}

impl From<calamine::XlsxError> for Refusal {
    fn from(_: calamine::XlsxError) -> Self {
        Self::NotXlsx
    }
}
