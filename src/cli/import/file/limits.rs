//! How much a file may hold. Blank rows and cells are not counted, as they are not kept.

use crate::cli::import::table::Cell;

pub const MAX_FILE_MIB: usize = 16;
pub const MAX_UNPACKED_MIB: usize = 64;
/// Also of sheets.
pub const MAX_PARTS: usize = 1000;
pub const MAX_ROWS: usize = 20_000;
const MAX_CELLS: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
pub enum Exceeded {
    #[error("is larger than the limit of {MAX_FILE_MIB} MiB")]
    File,
    #[error("unpacks to more than the limit of {MAX_UNPACKED_MIB} MiB; save the servers' sheet by itself")]
    Unpacked,
    #[error("has more than the limit of {MAX_PARTS} parts; save the servers' sheet by itself")]
    Parts,
    #[error("has more than the limit of {MAX_ROWS} rows; split it, or in a workbook name a smaller sheet with --sheet")]
    Rows,
    #[error(
        "has more than the limit of {MAX_CELLS} cells; remove columns, or in a workbook name one sheet with --sheet"
    )]
    Cells,
}

/// What has been kept so far. A workbook can repeat one long text in any number of cells.
#[derive(Default)]
pub struct Tally {
    cells: usize,
    bytes: usize,
}

impl Tally {
    pub fn count(&mut self, cell: Option<&Cell>) -> Result<(), Exceeded> {
        self.cells += 1;
        self.bytes += cell.map_or(0, |cell| cell.raw.len());
        if self.cells > MAX_CELLS {
            return Err(Exceeded::Cells);
        }
        if self.bytes > MAX_UNPACKED_MIB << 20 { Err(Exceeded::Unpacked) } else { Ok(()) }
    }
}
