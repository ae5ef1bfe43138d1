//! xlsx files. They arrive on standard input, so only their content tells what they are.

use std::io::Write;

use flate2::{Compression, write::DeflateEncoder};
use rust_xlsxwriter::{Format, Formula, Workbook, Worksheet};

use super::{saved::CLEAN, *};

/// Writes comma-separated lines as cells of text, with the first at `corner`.
fn fill(sheet: &mut Worksheet, corner: (u32, u16), lines: &str) {
    for (row, line) in (corner.0..).zip(lines.lines()) {
        sheet.write_row(row, corner.1, line.split(',')).unwrap();
    }
}

fn book(lines: &str, change: impl FnOnce(&mut Worksheet)) -> Vec<u8> {
    let mut book = Workbook::new();
    let sheet = book.add_worksheet();
    fill(sheet, (0, 0), lines);
    change(sheet);
    book.save_to_buffer().unwrap()
}

fn servers(count: u8) -> String {
    let rows: Vec<String> = (1..=count).map(|n| format!("{},pw", server(n))).collect();
    format!("{HEADER},label:unit\n{}", rows.join("\n"))
}

#[test]
fn a_workbook_reads_like_text_with_its_titles_merges_formulas_and_hidden_rows() {
    let clean = run(&["import", SAMPLE]).stdout;
    assert_eq!(import(book(CLEAN, |_| {})), Ran { code: 0, stdout: clean.clone(), stderr: String::new() });
    let ran = import(book("", |sheet| {
        fill(sheet, (3, 2), CLEAN);
        sheet.merge_range(0, 2, 0, 8, "Rack 12", &Format::new()).unwrap();
        sheet.merge_range(4, 6, 6, 6, "change-me", &Format::new()).unwrap();
        sheet.write_formula(5, 2, Formula::new(r#"="worker-"&2"#).set_result("worker-2")).unwrap();
        sheet.set_row_hidden(6).unwrap();
        sheet.write_string(1_048_575, 16_383, "far away").unwrap();
    }));
    assert_eq!((ran.code, &ran.stdout), (0, &clean), "{}", ran.stderr);
    assert_says(&ran, "hidden or filtered rows");
    assert_says(&ran, "row 1048576: left out");
}

#[test]
fn the_sheet_is_the_visible_one_with_the_header_or_must_be_named() {
    let with_sheets = |hide_the_old: bool| {
        let mut book = Workbook::new();
        fill(book.add_worksheet().set_name("Read me").unwrap(), (0, 0), "Exported today");
        fill(book.add_worksheet().set_name("Old").unwrap().set_hidden(hide_the_old), (0, 0), &servers(1));
        fill(book.add_worksheet().set_name("Rack 2").unwrap(), (0, 0), &servers(2));
        book.save_to_buffer().unwrap()
    };
    let ran = import(with_sheets(true));
    assert_eq!(objects(&ran).len(), 4);
    assert_says(&ran, "only the sheet \"Rack 2\" is read");
    assert_eq!(objects(&import_with(with_sheets(true), &["--sheet", "old"])).len(), 2);
    assert_refused(&import(with_sheets(false)), "give --sheet one of \"Old\", \"Rack 2\"");
    assert_refused(&import_with(with_sheets(false), &["--sheet", "Rack 3"]), "has no such sheet");
}

#[test]
fn a_password_of_digits_is_read_as_shown_with_a_note() {
    let ran = import(book(&servers(1), |sheet| {
        sheet.write_number(1, 4, 123_456_789_012_345.0).unwrap();
    }));
    assert_eq!(each(&ran, "/stringData/password"), ["123456789012345"]);
    assert_says(&ran, "note: row 2, column E (password): is stored as a number, and read as its digits");
    assert!(!ran.stderr.contains("1234"), "{}", ran.stderr);
}

#[test]
fn a_remark_beside_a_password_needs_no_header() {
    let ran = import(book(&format!("{HEADER}\n{},pw,being repaired", server(1)), |_| {}));
    assert_eq!(each(&ran, "/stringData/password"), ["pw"]);
    assert_says(&ran, "ignored: F (no header)");
}

#[test]
fn a_number_is_refused_where_its_digits_are_in_doubt() {
    let ran = import(book(&servers(1), |sheet| {
        sheet.write_number(1, 2, 525_400_123_456.0).unwrap();
        sheet.write_string(1, 4, " 007").unwrap();
        sheet.write_number(1, 5, 12).unwrap();
    }));
    assert_eq!(each(&ran, "/spec/bootMACAddress"), ["52:54:00:12:34:56"]);
    assert_eq!(each(&ran, "/stringData/password"), [" 007"]);
    assert_eq!(each(&ran, "/metadata/labels/unit"), ["12"]);

    let ran = import(book(&servers(8), |sheet| {
        sheet.write_number(1, 4, 987.5).unwrap();
        sheet.write_number_with_format(2, 4, 45_000, &Format::new().set_num_format("yyyy-mm-dd")).unwrap();
        sheet.write_boolean(3, 4, true).unwrap();
        sheet.write_formula(4, 4, Formula::new("=NA()").set_result("#N/A")).unwrap();
        sheet.write_formula(5, 4, "=A1").unwrap();
        sheet.write_number(6, 2, 1_122_334_455).unwrap();
        sheet.write_number(7, 2, 525_400_123_400.0).unwrap();
        sheet.write_number_with_format(8, 5, 7, &Format::new().set_num_format("000")).unwrap();
    }));
    let errors = [
        "row 2, column E (password): is stored as a number, which may not be what was typed; format the column as text",
        "row 3, column E (password): is stored as a date",
        "row 4, column E (password): is stored as a boolean",
        "row 5, column E (password): is stored as an error",
        "row 6, column E (password): is a formula",
        "row 7, column C (boot_mac): is stored as a number",
        "row 8, column C (boot_mac): is stored as a number",
        "row 9, column F (label:unit): is stored as a number",
    ];
    assert_errors(&ran, &errors);
    assert!(!ran.stderr.contains("987"), "{}", ran.stderr);
}

#[test]
fn a_workbook_that_grows_past_the_limit_is_refused() {
    // A part whose header says that it is empty.
    let mut part = DeflateEncoder::new([b"PK\x03\x04".as_slice(), [0; 26].as_slice()].concat(), Compression::fast());
    let blanks = vec![b' '; 65 << 20];
    part.write_all(&blanks).unwrap();
    assert_refused(&import(part.finish().unwrap()), "unpacks to more than the limit of 64 MiB");

    let long = "x".repeat(32_000);
    let repeated = book(&servers(1), |sheet| {
        sheet.merge_range(2, 0, 3000, 0, &long, &Format::new()).unwrap();
        for row in 2..=3000 {
            sheet.write_string(row, 1, "x").unwrap();
        }
    });
    assert_refused(&import(repeated), "unpacks to more than the limit of 64 MiB");
}
