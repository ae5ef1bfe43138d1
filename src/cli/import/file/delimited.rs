//! CSV and its kin.
//!
//! Not the `csv` crate's reader, which tells neither whether a cell was quoted nor that a quote was never closed, and
//! takes a quote after a space for text. Each of those would alter a password.

use std::cmp::Reverse;

use encoding_rs::WINDOWS_1252;

use super::limits::{Exceeded, MAX_ROWS, Tally};
use crate::{
    cli::import::{
        field::Field,
        findings::Findings,
        header,
        refusal::Refusal,
        table::{Cell, Encoding, Kind, Row, Table, is_padding},
        values,
    },
    text,
};

const SEPARATORS: [char; 4] = [',', ';', '\t', '|'];
const LINE_ENDS: [char; 2] = ['\r', '\n'];
const CTRL_Z: char = '\u{1a}';
/// Excel quotes a TSV file's cells as it does a CSV file's. Other programs never do, and the file does not say which wrote it.
const QUOTES_IN_TSV: &str =
    "the quotes around a cell are dropped; if they are part of a password, save the sheet as CSV or xlsx instead";

pub fn read(bytes: &[u8], findings: &mut Findings) -> Result<Table, Refusal> {
    let (text, encoding) = decode(bytes)?;
    let text = text.trim_end_matches(|c: char| c == CTRL_Z || LINE_ENDS.contains(&c));
    let (declared, text) = declared_separator(text).map_or((None, text), |(separator, rest)| (Some(separator), rest));
    let separator = separator(text, declared);
    let rows = rows(text, separator, MAX_ROWS + 1)?;
    if rows.len() > MAX_ROWS {
        return Err(Exceeded::Rows.into());
    }
    for row in rows.iter().filter(|row| separator == '\t' && is_partly_quoted(row)) {
        findings.remark(row.number, None, QUOTES_IN_TSV);
    }
    Ok(Table { rows, encoding })
}

fn is_partly_quoted(row: &Row) -> bool {
    let quoted = row.cells.iter().filter(|cell| matches!(cell.kind, Kind::Quoted { .. })).count();
    (1..row.cells.len()).contains(&quoted)
}

fn decode(bytes: &[u8]) -> Result<(String, Encoding), Refusal> {
    // UTF-32 would pass for UTF-16 with a NUL after each character.
    match text::decode(bytes).filter(|text| !text.starts_with('\0')) {
        Some(text) => Ok((text, Encoding::Unicode)),
        None if bytes.contains(&0) => Err(Refusal::NotText),
        None => {
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
            Ok((WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned(), Encoding::Guessed))
        }
    }
}

/// Excel's `sep=;`, and the text after that line. Excel does not show it as a row.
fn declared_separator(text: &str) -> Option<(char, &str)> {
    let (line, rest) = text.split_at(text.find(LINE_ENDS)?);
    let (word, value) = line.trim_start_matches('"').split_once('=')?;
    let separator = value.chars().next().filter(|c| *c != '"' && word.eq_ignore_ascii_case("sep"))?;
    Some((separator, next_line(rest)))
}

/// The one that reveals a header. Counting them would let titles and passwords vote.
fn separator(text: &str, declared: Option<char>) -> char {
    let merit = |separator: &char| {
        let top = rows(text, *separator, header::WITHIN).unwrap_or_default();
        // A comment may list the columns too, with another separator.
        let full_rows = top.iter().filter(|row| row.cells.len() >= Field::REQUIRED.len()).count();
        Reverse((header::likeness(&top), full_rows))
    };
    declared.into_iter().chain(SEPARATORS).min_by_key(merit).unwrap_or(',')
}

fn rows(mut text: &str, separator: char, most: usize) -> Result<Vec<Row>, Exceeded> {
    let (mut rows, mut tally, mut number) = (Vec::new(), Tally::default(), 0);
    while !text.is_empty() && rows.len() < most {
        let (mut cells, mut width) = (Vec::new(), 0);
        text = loop {
            let (raw, kind, rest) = cell(text, separator);
            let cell = Cell { column: width, raw, kind };
            width += 1;
            if !cell.is_blank() {
                tally.count(Some(&cell))?;
                cells.push(cell);
            }
            match rest.strip_prefix(separator) {
                Some(rest) => text = rest,
                None => break next_line(rest),
            }
        };
        number += 1;
        if !cells.is_empty() {
            rows.push(Row { number, cells, width: Some(width) });
        }
    }
    Ok(rows)
}

fn next_line(at_line_end: &str) -> &str {
    at_line_end.strip_prefix("\r\n").or(at_line_end.strip_prefix(LINE_ENDS)).unwrap_or_default()
}

/// The first cell, and the text from its end. A bad quote is taken as a character, so that it spoils no later row.
fn cell(text: &str, separator: char) -> (String, Kind, &str) {
    let ends = |c: char| c == separator || LINE_ENDS.contains(&c);
    let pads = |c: char| is_padding(c) && !ends(c);
    let (bare, after_bare) = text.split_at(text.find(ends).unwrap_or(text.len()));
    let Some(inside) = text.trim_start_matches(pads).strip_prefix('"') else {
        return (bare.to_owned(), Kind::Text, after_bare);
    };
    if let Some((content, after_quote)) = unquote(inside) {
        let rest = after_quote.trim_start_matches(pads);
        if rest.chars().next().is_none_or(ends) && !has_swallowed_a_row(&content, separator) {
            let padded = !text.starts_with('"') || rest.len() < after_quote.len();
            return (content, Kind::Quoted { padded }, rest);
        }
    }
    (bare.to_owned(), Kind::BadQuote, after_bare)
}

/// What stands before the closing quote, and after it.
fn unquote(mut inside: &str) -> Option<(String, &str)> {
    let mut content = String::new();
    loop {
        let (part, rest) = inside.split_once('"')?;
        content.push_str(part);
        let Some(after_doubled) = rest.strip_prefix('"') else { return Some((content, rest)) };
        content.push('"');
        inside = after_doubled;
    }
}

/// A stray quote in one row can close a stray quote in an earlier one.
fn has_swallowed_a_row(content: &str, separator: char) -> bool {
    content.contains(LINE_ENDS)
        && content.split(separator).count() >= Field::REQUIRED.len()
        && values::names_a_machine(content)
}
