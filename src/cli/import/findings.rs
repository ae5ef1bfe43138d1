//! What is said on standard error: errors, which stop the import, and remarks, which do not.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::{self, Display},
};

use super::table::letters;
use crate::cli::output;

#[derive(Default)]
pub struct Findings {
    errors: Vec<String>,
    on_the_file: Vec<String>,
    /// Each is made once, with all the rows that it is about.
    on_rows: BTreeMap<(Option<Column>, String), Vec<usize>>,
    ignored: BTreeSet<Column>,
}

/// A column as a message names it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    pub index: usize,
    pub heading: Option<String>,
}

impl Display for Column {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({})", letters(self.index), self.heading.as_deref().unwrap_or("no header"))
    }
}

impl Findings {
    pub fn error(&mut self, row: usize, column: &Column, cause: impl Display) {
        self.errors.push(format!("error: row {row}, column {column}: {cause}"));
    }

    pub fn remark(&mut self, row: usize, column: Option<Column>, text: impl Display) {
        self.on_rows.entry((column, text.to_string())).or_default().push(row);
    }

    pub fn remark_on_the_file(&mut self, text: String) {
        self.on_the_file.push(text);
    }

    pub fn ignore(&mut self, column: Column) {
        self.ignored.insert(column);
    }

    pub fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }

    /// The errors come last, where a terminal still shows them.
    pub fn lines(self) -> Vec<String> {
        let mut remarks = self.on_the_file;
        if !self.ignored.is_empty() {
            let columns: Vec<String> = self.ignored.iter().map(Column::to_string).collect();
            remarks.push(format!("these columns are ignored: {}", output::cell(&columns.join(", "))));
        }
        for ((column, text), rows) in self.on_rows {
            let column = column.map(|column| format!(", column {column}")).unwrap_or_default();
            remarks.push(format!("{}{column}: {text}", listed(&rows)));
        }
        remarks.iter().map(|remark| format!("note: {remark}")).chain(self.errors).collect()
    }
}

fn listed(rows: &[usize]) -> String {
    let runs = rows.chunk_by(|row, next| row + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        one => one.iter().map(usize::to_string).collect(),
    });
    format!("{} {}", if rows.len() == 1 { "row" } else { "rows" }, runs.collect::<Vec<_>>().join(", "))
}
