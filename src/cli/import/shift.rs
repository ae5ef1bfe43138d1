//! Whether a row's cells are under their headings. A quote or a separator in a password that is not quoted moves them.

use super::{
    field::Field,
    findings::Findings,
    header::Header,
    table::{Cell, Kind, Row},
};

const QUOTE_IT: &str = "in CSV, a cell with the separator or a quote in it needs quotes around it, and its own doubled";

pub fn is_aligned(row: &Row, header: &Header, findings: &mut Findings) -> bool {
    if let Some((cell, cause)) = fault(row, header) {
        findings.error(row.number, &header.column(cell.column), format_args!("{cause}; {QUOTE_IT}"));
        return false;
    }
    let may_be_cut = |password: &Cell| password.kind == Kind::Text && row.cell(password.column + 1).is_none();
    if is_too_wide(row, header) && header.cell(row, &Field::Password).is_some_and(may_be_cut) {
        let text = "is followed by more separators than the header has; if they are part of it, put it in quotes";
        findings.remark(row.number, Some(header.column_of(&Field::Password)), text);
    }
    true
}

fn is_too_wide(row: &Row, header: &Header) -> bool {
    row.width > header.row.width
}

fn fault<'a>(row: &'a Row, header: &Header) -> Option<(&'a Cell, &'static str)> {
    if let Some(cell) = row.cells.iter().find(|cell| cell.kind == Kind::BadQuote) {
        return Some((cell, "opens a quote that is not closed where the cell ends"));
    }
    if let Some(cell) = row.cells.iter().find(|cell| header.row.width.is_some_and(|width| cell.column >= width)) {
        return Some((cell, "the row has more cells than the header"));
    }
    let password = header.cell(row, &Field::Password)?.column;
    let next = row.cells.iter().find(|cell| cell.column > password)?;
    // Neither a workbook's cell nor one in quotes can have been cut at a separator.
    let is_bare_text = row.width.is_some() && row.cell(password)?.kind == Kind::Text;
    if is_bare_text && next.column == password + 1 && header.row.cell(next.column).is_none() {
        return Some((next, "may be the rest of the password; if it is not, give this column a header"));
    }
    // Spare separators do no harm where a piece of a password would fail its column's check.
    let is_checked =
        matches!(header.field_at(next.column), Some(Field::Mac | Field::Labels | Field::RootDevice | Field::RootWwn));
    (is_too_wide(row, header) && !is_checked)
        .then_some((next, "may be the rest of the password, as the row has more cells than the header"))
}
