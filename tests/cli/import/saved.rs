//! Text files as people save them.

use super::*;

pub const CLEAN: &str = include_str!("../../../config/samples/rack.csv");

fn each_line(change: impl Fn(&str) -> String) -> String {
    CLEAN.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn however_a_sheet_is_saved_the_output_is_the_same() {
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let reversed = |line: &str| line.rsplit(',').collect::<Vec<_>>().join(",");
    let texts = [
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        format!("sep=^\r\n{}", CLEAN.replace(',', "^")),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().to_owned(),
        format!("{CLEAN},,,,,,\n   \n\n\u{1a}"),
        format!("\"Rack 12; hall B\n# Exported: 1, 2, 3, 4, 5, 6, 7, 8\n\n{CLEAN}"),
        format!("# {header}\n{}", CLEAN.replace(',', ";")),
        format!("```csv\n{CLEAN}```\n"),
        format!("{}\n{body}", header.to_uppercase().replace('_', " ")),
        format!("{header}\n{}", body.replace('\n', ",,\n")),
        CLEAN.replace(",\n", "\n"),
        CLEAN.replace(',', ", "),
        CLEAN.replace(',', "\u{a0},\u{200b}"),
        CLEAN.replace("worker", "Worker"),
        CLEAN.replace("52:54:00:ee:5e:", "52 54 00 EE 5E "),
        CLEAN.replace("52:54:00:ee:5e:", "525400-ee5e"),
        each_line(|line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(|line| format!(" \"{}\" ", line.replace(',', "\" , \""))),
        format!("#TYPE System.Management.Automation.PSCustomObject\n{CLEAN}\"#worker-4\",\"ipmi://bmc-4.example\"\n"),
        each_line(|line| format!(",,{line},")),
        each_line(|line| format!("{line},Remarks")),
        each_line(reversed),
        each_line(|line| format!("| {} |\n|---|---|", line.replace(',', " | "))),
        CLEAN.replace("worker-3", &format!("{header}\nworker-3")),
    ];
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let marked = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    let wide = [utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes), utf16(CLEAN, u16::to_le_bytes)];
    let clean = run(&["import", SAMPLE]).stdout;
    for sheet in texts.map(String::into_bytes).into_iter().chain(wide) {
        let ran = import(&sheet);
        assert_eq!((ran.code, &ran.stdout), (0, &clean), "{}\n{}", String::from_utf8_lossy(&sheet), ran.stderr);
    }
}

#[test]
fn a_data_centres_sheet_reads_like_a_clean_one_and_what_is_left_out_is_named() {
    let file = "test-fixtures/sheets/data-centre.csv";
    let ran = run(&["import", file]);
    assert_eq!((ran.code, &ran.stdout), (0, &run(&["import", SAMPLE]).stdout), "{}", ran.stderr);
    let notes = [
        format!("{file}: note: these columns are ignored: C (IP), D (iDRAC MAC)\n"),
        format!("{file}: note: rows 5, 8, 12: left out, as a note, a total or a comment\n"),
    ];
    assert_eq!(ran.stderr, notes.concat());
}

#[test]
fn a_second_header_holds_for_the_rows_below_it() {
    let ran = import(format!(
        "{HEADER}\n{},first\npassword,user,mac,bmc,host\nsecond,root,,redfish://bmc-2.example,w2\n",
        server(1)
    ));
    assert_eq!(each(&ran, "/stringData/password"), ["first", "second"]);
}

#[test]
fn the_surer_of_two_columns_is_read_and_two_alike_are_refused() {
    let ran = import(format!("Server,{HEADER}\nR650,{},pw\n", server(1)));
    assert_eq!(each(&ran, "/metadata/name"), ["w1-bmc", "w1"]);
    assert_says(&ran, "ignored: A (Server)");
    let ran = import(format!(
        "FQDN,BMC,MAC,username,password,Hostname,BMC IP,PXE MAC,bmc_username,BMC password\n\
         w1.example,iDRAC,52:54:00:00:00:09,core,for-the-os,{},for-the-bmc\n",
        server(1)
    ));
    assert_eq!(each(&ran, "/stringData"), [json!({ "username": "admin", "password": "for-the-bmc" })]);
    assert_says(&ran, "ignored: A (FQDN), B (BMC), C (MAC), D (username), E (password)\n");
    let ran = import(format!("Host,BMC,MAC,User,Password,Server,Pass\n{},pw,R650,pw\n", server(1)));
    assert_errors(&ran, &["row 1, column F (Server): column A (Host) may be", "row 1, column G (Pass): column E"]);
    for (more, error) in [
        ("BMC user", "row 1, column D (User): column F (BMC user) may be"),
        ("BMC password", "row 1, column E (Password): column F (BMC password) may be"),
        ("iDRAC default password", "row 1, column F (iDRAC default password): column E (Password) may be"),
    ] {
        assert_errors(&import(format!("Host,BMC,MAC,User,Password,{more}\n{},pw,other\n", server(1))), &[error]);
    }
}
