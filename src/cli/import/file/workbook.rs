//! Choosing the sheet of an xlsx workbook.

use std::{cmp::Reverse, io::Cursor};

use calamine::{Reader, Sheet, SheetType, SheetVisible, Xlsx};

use super::{
    archive,
    limits::{Exceeded, MAX_PARTS, Tally},
    worksheet,
};
use crate::cli::{
    import::{
        findings::Findings,
        header,
        refusal::Refusal,
        table::{Encoding, Table},
    },
    output,
};

pub fn read(bytes: &[u8], wanted: Option<&str>, findings: &mut Findings) -> Result<Table, Refusal> {
    let survey = archive::survey(bytes)?;
    let mut book = Xlsx::new(Cursor::new(bytes))?;
    let sheets: Vec<Sheet> =
        book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect();
    if sheets.is_empty() {
        return Err(Refusal::NotXlsx);
    }
    if sheets.len() > MAX_PARTS {
        return Err(Exceeded::Parts.into());
    }
    let (mut read, mut tally) = (Vec::new(), Tally::default());
    for sheet in sheets.iter().filter(|sheet| is_candidate(sheet, wanted)) {
        read.push((sheet, worksheet::rows(&mut book, &sheet.name, &mut tally)?));
    }
    let headed: Vec<&Sheet> =
        read.iter().filter(|(_, rows)| header::find(rows).is_ok()).map(|(sheet, _)| *sheet).collect();
    if headed.len() > 1 {
        return Err(Refusal::SeveralSheets(names(headed)));
    }
    let best = read.into_iter().min_by_key(|(_, rows)| Reverse(header::likeness(rows)));
    let (sheet, rows) = best.ok_or_else(|| Refusal::NoSuchSheet(names(&sheets)))?;
    if wanted.is_none() && sheets.len() > 1 {
        findings.remark_on_the_file(format!("only the sheet {} is read; --sheet names another", names([sheet])));
    }
    if survey.has_hidden_rows {
        findings.remark_on_the_file("the workbook has hidden or filtered rows, which are read like any other".into());
    }
    Ok(Table { rows, encoding: Encoding::Unicode })
}

/// A hidden sheet is likely to be an old one.
fn is_candidate(sheet: &Sheet, wanted: Option<&str>) -> bool {
    match wanted {
        Some(name) => output::cell(name).to_lowercase() == output::cell(&sheet.name).to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    }
}

fn names<'a>(sheets: impl IntoIterator<Item = &'a Sheet>) -> String {
    let names: Vec<String> = sheets.into_iter().map(|sheet| format!("\"{}\"", sheet.name)).collect();
    output::cell(&names.join(", "))
}
