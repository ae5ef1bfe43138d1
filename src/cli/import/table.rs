//! A sheet's cells, whatever the file's format. Blank cells and rows are left out, and the rest keep their places.

/// What Excel writes to a CSV file for a formula that failed.
const ERROR_VALUES: [&str; 8] = ["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#SPILL!", "#VALUE!"];

pub struct Table {
    pub rows: Vec<Row>,
    pub encoding: Encoding,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Unicode,
    /// The file does not say, and was read as Windows-1252.
    Guessed,
}

pub struct Row {
    /// As a spreadsheet shows it.
    pub number: usize,
    /// From left to right.
    pub cells: Vec<Cell>,
    /// How many cells a line of text has, blank ones included.
    pub width: Option<usize>,
}

#[derive(Clone)]
pub struct Cell {
    /// From 0.
    pub column: usize,
    /// With its padding, and without its quotes.
    pub raw: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Text,
    /// `padded` tells of space outside the quotes.
    Quoted {
        padded: bool,
    },
    /// It opens a quote, and does not end where that is closed.
    BadQuote,
    /// A workbook's number that is shown as its digits, though more may have been typed.
    Digits,
    /// What else a workbook has made of it, such as "a date".
    Stored(&'static str),
    Uncalculated,
}

impl Row {
    pub fn cell(&self, column: usize) -> Option<&Cell> {
        self.cells.get(self.cells.binary_search_by_key(&column, |cell| cell.column).ok()?)
    }
}

impl Cell {
    /// Without padding, or the `="…"` that keeps Excel from making a number of it.
    pub fn text(&self) -> &str {
        let text = unpadded(&self.raw);
        text.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).map_or(text, unpadded)
    }

    /// The text, if it is sure to be what was typed.
    pub fn as_typed(&self) -> Result<&str, String> {
        let stored = |what: &str| format!("is stored as {what}, which may not be what was typed; {RETYPE}");
        match self.kind {
            Kind::Text | Kind::Quoted { .. } | Kind::BadQuote => Ok(self.text()),
            Kind::Digits => Err(stored("a number")),
            Kind::Stored(what) => Err(stored(what)),
            Kind::Uncalculated => Err(
                "is a formula whose stored result is missing or 0; save the file from a spreadsheet, or type the value"
                    .into(),
            ),
        }
    }

    /// The text, where what a reader of the sheet sees is good enough.
    pub fn as_shown(&self) -> Result<&str, String> {
        if self.kind == Kind::Digits { Ok(self.text()) } else { self.as_typed() }
    }

    pub fn is_blank(&self) -> bool {
        self.as_typed().is_ok_and(str::is_empty)
    }

    pub fn is_padded(&self) -> bool {
        self.kind == Kind::Quoted { padded: true } || unpadded(&self.raw) != self.raw
    }
}

pub const RETYPE: &str = "format the column as text, and type the value again";

/// White space, and the invisible characters that come along with text copied from a page or a mail.
pub fn is_padding(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{feff}')
}

pub fn unpadded(text: &str) -> &str {
    text.trim_matches(is_padding)
}

pub fn is_error_value(text: &str) -> bool {
    ERROR_VALUES.contains(&text)
}

/// As in 5.25E+11, which is how a spreadsheet saves a long row of digits.
pub fn is_rounded_number(text: &str) -> bool {
    text.to_ascii_uppercase().contains("E+") && text.replace(',', ".").parse::<f64>().is_ok()
}

/// A to Z, then AA.
pub fn letters(column: usize) -> String {
    let before = if column < 26 { String::new() } else { letters(column / 26 - 1) };
    format!("{before}{}", char::from(b'A' + (column % 26) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_have_a_spreadsheets_letters() {
        assert_eq!([0, 25, 26, 701, 702, 16383].map(letters), ["A", "Z", "AA", "ZZ", "AAA", "XFD"]);
    }
}
