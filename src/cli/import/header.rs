//! Finding the header, and which column holds which field.

use std::{cmp::Reverse, collections::BTreeMap};

use super::{
    field::{Field, Fit},
    findings::{Column, Findings},
    refusal::Refusal,
    table::{Cell, Row},
    values::labels,
};
use crate::text;

/// How many rows that are not blank are searched for it.
pub const WITHIN: usize = 100;
const MAX_HEADING_SHOWN: usize = 60;

pub struct Header<'a> {
    pub row: &'a Row,
    pub is_padded: bool,
    columns: BTreeMap<Field, usize>,
    fields: BTreeMap<usize, Field>,
}

/// The place in `rows` of the first that names every required field.
pub fn find(rows: &[Row]) -> Result<usize, Refusal> {
    let names = |fields: &[Field]| fields.iter().map(Field::name).collect::<Vec<_>>().join(", ");
    let (at, row) = likeliest(rows).ok_or(Refusal::Empty)?;
    match missing(row).as_slice() {
        [] => Ok(at),
        few if few.len() <= 3 => Err(Refusal::MissingColumns { row: row.number, missing: names(few) }),
        _ => Err(Refusal::NoHeader { rows: WITHIN, columns: names(&Field::REQUIRED) }),
    }
}

/// How many required fields the best of these rows names.
pub fn likeness(rows: &[Row]) -> usize {
    likeliest(rows).map_or(0, |(_, row)| Field::REQUIRED.len() - missing(row).len())
}

pub fn is_one(row: &Row) -> bool {
    missing(row).is_empty()
}

fn likeliest(rows: &[Row]) -> Option<(usize, &Row)> {
    rows.iter().take(WITHIN).enumerate().min_by_key(|(_, row)| missing(row).len())
}

fn missing(row: &Row) -> Vec<Field> {
    let named: Vec<Field> = row.cells.iter().filter_map(|cell| Some(Field::of(cell.text())?.0)).collect();
    Field::REQUIRED.into_iter().filter(|field| !named.contains(field)).collect()
}

impl<'a> Header<'a> {
    /// `None` if it leaves in doubt what the rows below it mean.
    pub fn new(row: &'a Row, findings: &mut Findings) -> Option<Self> {
        let is_padded = row.cells.iter().any(Cell::is_padded);
        let mut header = Self { row, is_padded, columns: BTreeMap::new(), fields: BTreeMap::new() };
        let mut named: Vec<((Field, Fit), &Cell)> =
            row.cells.iter().filter_map(|cell| Some((Field::of(cell.text())?, cell))).collect();
        named.sort_by_key(|((_, fit), _)| Reverse(*fit));
        // Or else the user name of one account could be paired with the password of another.
        let login = [Field::Username, Field::Password];
        let has_a_bmcs_login =
            login.iter().all(|half| named.iter().any(|((field, fit), _)| field == half && *fit > Fit::Loose));
        let mut is_clear = true;
        for ((field, fit), cell) in named {
            let may_yield = has_a_bmcs_login || !login.contains(&field);
            if let Field::Label(key) = &field
                && let Err(cause) = labels::check_key(key)
            {
                findings.error(row.number, &header.column(cell.column), cause);
            }
            match header.cell(row, &field) {
                Some(first) if may_yield && Field::of(first.text()).is_some_and(|(_, surer)| surer > fit) => {}
                Some(first) => {
                    let (other, name) = (header.column(first.column), field.name());
                    let cause = format!("column {other} may be the {name} too; remove or rename one of the two");
                    findings.error(row.number, &header.column(cell.column), cause);
                    is_clear = false;
                }
                None => {
                    header.columns.insert(field.clone(), cell.column);
                    header.fields.insert(cell.column, field.clone());
                }
            }
        }
        is_clear.then_some(header)
    }

    pub fn cell<'r>(&self, row: &'r Row, field: &Field) -> Option<&'r Cell> {
        row.cell(*self.columns.get(field)?)
    }

    pub fn field_at(&self, column: usize) -> Option<&Field> {
        self.fields.get(&column)
    }

    pub fn column(&self, index: usize) -> Column {
        Column { index, heading: self.row.cell(index).map(|cell| text::line(cell.text(), MAX_HEADING_SHOWN)) }
    }

    /// For a field that the header has, as it has every required one.
    pub fn column_of(&self, field: &Field) -> Column {
        self.column(self.columns.get(field).copied().unwrap_or_default())
    }
}
