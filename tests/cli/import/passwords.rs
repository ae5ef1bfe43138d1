//! A password comes out as it went in, or not at all.

use super::*;

const PASSWORD: &str = "/stringData/password";

#[test]
fn no_password_is_altered_or_changes_the_structure() {
    let passwords = [
        "007",
        "1e10",
        "0x1F",
        "no",
        "null",
        "#hash",
        "=1+1",
        "=\"007\"",
        "a,b;c|d\te",
        "\"quoted\"",
        "it's \\n",
        " outer ",
        "x\n---\nkind: Pod",
        "x\r\ny",
        "{a: [b]} &c *d !e",
        "pa\u{308}ß\u{1f511}",
        "\u{1b}[2J",
    ];
    for separator in [b',', b';', b'\t', b'|'] {
        // First in the row, where a # could be taken for a comment.
        let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
        writer.write_record(["password", "name", "bmc_address", "boot_mac", "username"]).unwrap();
        for (n, password) in (1..).zip(passwords) {
            writer.write_record([password].into_iter().chain(server(n).split(','))).unwrap();
        }
        let ran = import(writer.into_inner().unwrap());
        assert_eq!(each(&ran, PASSWORD), passwords);
        assert_eq!(objects(&ran).len(), 2 * passwords.len());
        assert!(!ran.stderr.contains("outer") && !ran.stderr.contains('\u{1b}'), "{}", ran.stderr);
    }
}

#[test]
fn space_around_a_password_is_dropped_only_where_it_is_the_sheets_padding() {
    let (one, two, three) = (server(1), server(2).replace(',', ", "), server(3).replace(',', ", "));
    let ran = import(format!("{HEADER}\n{one}, alone \n{two}, padded \n{three}, \" quoted \"\n"));
    assert_eq!(each(&ran, PASSWORD), [" alone ", "padded", " quoted "]);
    assert_says(&ran, "rows 2, 4, column E (password): has white space around it, which is kept");
    assert_eq!(each(&import(format!("{HEADER},remarks\n{one}, alone ,spare \n")), PASSWORD), [" alone "]);
}

#[test]
fn quotes_that_a_tsv_file_may_have_meant_are_remarked_on() {
    let ran = import(format!("{HEADER}\n{},plain\n{},\"quoted\"\n", server(1), server(2)).replace(',', "\t"));
    assert_eq!(each(&ran, PASSWORD), ["plain", "quoted"]);
    assert_says(&ran, "note: row 3: the quotes around a cell are dropped");
}

#[test]
fn a_legacy_encoding_is_a_guess_that_is_told_and_a_mixed_one_is_refused() {
    let sheet = |password: &[u8]| {
        let top = format!("\n{HEADER}\n{},", server(1));
        [b"Halle S\xfcd".as_slice(), top.as_bytes(), password].concat()
    };
    let ran = import(sheet(b"p\xe4ss\x80"));
    assert_eq!(each(&ran, PASSWORD), ["päss€"]);
    assert_says(&ran, "row 3, column E (password): is not ASCII and the file is not Unicode");
    assert_eq!(import(sheet(b"plain")).stderr, "");
    assert_errors(&import(sheet("päss".as_bytes())), &["row 3, column E (password): is not ASCII"]);
}

#[test]
fn what_a_spreadsheet_or_ipmi_may_spoil_is_remarked_on() {
    let long = "x".repeat(21);
    let ran = import(format!("{HEADER}\n{},1.23457E+11\n{},{long}\n", server(1), server(2).replace("redfish", "ipmi")));
    assert_eq!(each(&ran, PASSWORD), ["1.23457E+11", long.as_str()]);
    assert_says(&ran, "row 2, column E (password): is kept as it is, but looks like");
    assert_says(&ran, "row 3, column E (password): is longer than the 20 bytes that IPMI takes");
}

#[test]
fn a_stray_quote_or_separator_is_an_error_and_shifts_nothing() {
    let [one, two, three] = [1, 2, 3].map(server);
    for (sheet, error) in [
        (format!("{HEADER}\n{one},\"sesame\n{two},pw\n"), "row 2, column E (password): opens a quote"),
        (format!("{HEADER}\n{one},\"sesame\"x\n"), "row 2, column E (password): opens a quote"),
        (format!("{HEADER}\n{one},\"sesame\n{two},pw\"\n{three},pw"), "row 2, column E (password): opens a quote"),
        (format!("{HEADER}\n{one},open,sesame\n"), "row 2, column F (no header): the row has more cells"),
        (format!("{HEADER},\n{one},open,sesame\n"), "row 2, column F (no header): may be the rest"),
        (format!("{HEADER},notes\n{one},open,sesame,\n"), "row 2, column F (notes): may be the rest"),
        (format!("{HEADER},a,b\n{one},open,,sesame,,\n"), "row 2, column G (b): may be the rest"),
        (format!("{HEADER},labels\n{one},open,sesame,\n"), "row 2, column F (labels): is no list"),
        (format!("{HEADER}\nw1,sesame:x,52:54:00:ab:cd:01,admin,pw"), "row 2, column B (bmc_address): has no scheme"),
    ] {
        let ran = import(sheet);
        assert_errors(&ran, &[error]);
        assert!(!ran.stderr.contains("sesame"), "{}", ran.stderr);
    }
}
