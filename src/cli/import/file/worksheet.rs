//! The cells of one sheet of a workbook. They are read one by one: calamine's ranges take memory for every blank cell
//! between two that are far apart.

use std::{
    collections::{BTreeMap, HashSet},
    io::Cursor,
};

use calamine::{DataRef, Dimensions, Style, Xlsx};

use super::limits::{Exceeded, MAX_ROWS, Tally};
use crate::cli::import::{
    refusal::Refusal,
    table::{Cell, Kind, Row},
};

type Book<'a> = Xlsx<Cursor<&'a [u8]>>;

/// A spreadsheet keeps 15 digits.
const EXACT_BELOW: f64 = 1e15;
const PLAIN_FORMATS: [&str; 3] = ["General", "0", "@"];

pub fn rows(book: &mut Book<'_>, sheet: &str, tally: &mut Tally) -> Result<Vec<Row>, Refusal> {
    let mut rows = cells(book, sheet, tally)?;
    for area in book.merge_cells_by_sheet_name(sheet)? {
        merge(&mut rows, area, tally)?;
    }
    rows.retain(|row| !row.cells.is_empty());
    Ok(rows)
}

fn cells(book: &mut Book<'_>, sheet: &str, tally: &mut Tally) -> Result<Vec<Row>, Refusal> {
    let uncalculated = uncalculated(book, sheet)?;
    let mut reader = book.worksheet_cells_reader(sheet)?;
    let mut rows = BTreeMap::<u32, Vec<Cell>>::new();
    while let Some((found, style)) = reader.next_cell_with_style_id()? {
        let (row, column) = found.get_position();
        let (raw, kind) = if uncalculated.contains(&(row, column)) {
            (String::new(), Kind::Uncalculated)
        } else {
            content(found.get_value(), reader.styles().get(style))
        };
        let cell = Cell { column: column as usize, raw, kind };
        if !cell.is_blank() {
            tally.count(Some(&cell))?;
            rows.entry(row).or_default().push(cell);
        }
        if rows.len() > MAX_ROWS {
            return Err(Exceeded::Rows.into());
        }
    }
    let row = |(index, mut cells): (u32, Vec<Cell>)| {
        cells.sort_by_key(|cell| cell.column);
        Row { number: index as usize + 1, cells, width: None }
    };
    Ok(rows.into_iter().map(row).collect())
}

/// A program that writes formulas and cannot work them out leaves no result, or 0.
fn uncalculated(book: &mut Book<'_>, sheet: &str) -> Result<HashSet<(u32, u32)>, Refusal> {
    let (mut reader, mut places) = (book.worksheet_cells_reader(sheet)?, HashSet::new());
    while let Some(cell) = reader.next_cell_with_formula_metadata()? {
        if cell.formula.is_some() && matches!(cell.value, DataRef::Empty | DataRef::Float(0.0)) {
            places.insert(cell.pos);
        }
    }
    Ok(places)
}

fn content(value: &DataRef<'_>, style: Option<&Style>) -> (String, Kind) {
    let format = style.and_then(|style| style.number_format.as_ref());
    let is_plain =
        format.is_none_or(|format| PLAIN_FORMATS.iter().any(|plain| plain.eq_ignore_ascii_case(&format.format_code)));
    let stored = |what: &'static str| (String::new(), Kind::Stored(what));
    match value {
        DataRef::Empty => (String::new(), Kind::Text),
        DataRef::String(text) => (text.clone(), Kind::Text),
        DataRef::SharedString(text) => ((*text).to_owned(), Kind::Text),
        DataRef::Float(number) if is_plain && number.fract() == 0.0 && (0.0..EXACT_BELOW).contains(number) => {
            (number.to_string(), Kind::Digits)
        }
        DataRef::Float(_) | DataRef::Int(_) => stored("a number"),
        DataRef::Bool(_) => stored("a boolean"),
        DataRef::Error(_) => stored("an error"),
        _ => stored("a date or time"),
    }
}

/// Merged downwards, a value holds for every row. Merged sideways, as in a title, it stays in its first column.
fn merge(rows: &mut [Row], area: Dimensions, tally: &mut Tally) -> Result<(), Exceeded> {
    let [top, bottom] = [area.start.0, area.end.0].map(|index| index as usize + 1);
    let [left, right] = [area.start.1, area.end.1].map(|column| column as usize);
    let first = rows.partition_point(|row| row.number < top);
    let shown = rows.get(first).filter(|row| row.number == top).and_then(|row| row.cell(left)).cloned();
    for row in rows.iter_mut().skip(first).take_while(|row| row.number <= bottom) {
        tally.count(shown.as_ref())?;
        // LibreOffice keeps what a merge has covered, where nobody sees it.
        row.cells.retain(|cell| !(left..=right).contains(&cell.column));
        if let Some(cell) = &shown {
            let at = row.cells.partition_point(|cell| cell.column < left);
            row.cells.insert(at, cell.clone());
        }
    }
    Ok(())
}
