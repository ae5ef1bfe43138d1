//! Sheets that give no manifests.

use super::*;

#[test]
fn every_fault_is_given_with_the_spreadsheets_row_and_column() {
    let long = "n".repeat(250);
    let ran = import(format!(
        "\"A title of\ntwo lines\"\n\n{HEADER},labels,label:rack,root_device\n\
         w_1,redfish://a.example,52:54:00:ab:cd,admin,sesame\n\
         {long},redfish://admin:sesame@b.example,5.25E+11,,sesame\n\
         \n\
         7261636b-7772-4967-8874-000000000001,ipmi://192.168.010.1,00:00:00:00:00:00,admin, \n\
         {},sesame,a/b/c=d,not valid,/dev/disk/by-id/x\n\
         {},sesame,rack=a,b\n\
         {},sesame\n",
        server(4),
        server(5),
        server(6),
    ));
    let errors = [
        "row 4, column A (name): cannot be a host's name; write up to 249",
        "row 4, column C (boot_mac): is not a MAC address",
        "row 5, column A (name): cannot be a host's name",
        "row 5, column B (bmc_address): contains a user name or password",
        "row 5, column C (boot_mac): is a number that a spreadsheet has rounded",
        "row 5, column D (username): is empty",
        "row 7, column A (name): is a UUID",
        "row 7, column B (bmc_address): has an IP address with leading zeros",
        "row 7, column C (boot_mac): is an address that many machines report",
        "row 7, column E (password): is empty",
        "row 8, column F (labels): has a label key",
        "row 8, column G (label:rack): has a label value",
        "row 8, column H (root_device): must be /dev/NAME",
        "row 9, column G (label:rack): gives a second value",
    ];
    assert_errors(&ran, &errors);
    assert!(!ran.stderr.contains("sesame"), "{}", ran.stderr);
}

#[test]
fn duplicates_are_found_in_any_spelling_and_two_systems_of_a_chassis_are_none() {
    let ran = import(format!(
        "{HEADER}\n\
         w1,redfish://bmc.example/redfish/v1/Systems/1,52:54:00:ab:cd:01,admin,pw\n\
         W1,redfish://bmc.example/redfish/v1/Systems/2,5254.00AB.CD01,admin,pw\n\
         w3,idrac-virtualmedia+https://BMC.example.:443/redfish/v1/systems/2/,52:54:00:ab:cd:03,admin,pw\n\
         w4,redfish://bmc.example,52:54:00:ab:cd:04,admin,pw\n\
         w5,redfish://192.168.0.5,52:54:00:ab:cd:05,admin,pw\n\
         w6,192.168.0.5,52:54:00:ab:cd:06,admin,pw\n\
         w7,ipmi://192.168.0.5:6230,52:54:00:ab:cd:07,admin,pw\n"
    ));
    let errors = [
        "row 3, column A (name): is a duplicate of the name in row 2",
        "row 3, column C (boot_mac): is a duplicate of the MAC in row 2",
        "row 4, column B (bmc_address): is a duplicate: it leads to the server in row 3",
        "row 5, column B (bmc_address): is a duplicate: it leads to the server in row 2",
        "row 7, column B (bmc_address): is a duplicate: it leads to the server in row 6",
    ];
    assert_errors(&ran, &errors);
}

#[test]
fn a_row_that_could_be_a_server_is_never_taken_for_a_note() {
    let (one, two) = (server(1), server(2));
    for (sheet, error) in [
        (format!("{HEADER}\n{one},pw\nw2\n"), "row 3, column B (bmc_address): is empty"),
        (format!("{HEADER}\n{one},pw\n{};pw\n", two.replace(',', ";")), "row 3, column A (name): cannot be"),
        (format!("{HEADER}\n{one},pw\n{},pw\n", two.replace("w2", "#REF!")), "row 3, column A (name): cannot be"),
        (format!("{two},pw\n{HEADER}\n{one},pw\n"), "row 1, column B (bmc_address): looks like a server"),
        (format!("rack,{HEADER}\nr1,{one},pw\n# r1,{two},pw\n"), "row 3, column A (rack): starts with #"),
    ] {
        let ran = import(&sheet);
        assert_eq!((ran.code, ran.stdout.as_str()), (1, ""), "{sheet}");
        assert_says(&ran, error);
    }
}

#[test]
fn a_file_that_is_no_rack_sheet_says_what_it_lacks() {
    assert_refused(&import(""), "standard input is empty");
    assert_refused(&import(HEADER), "has no server below its header");
    assert_refused(&import(format!("{},pw", server(1))), "has no header");
    assert_refused(&import("Rack\nname,IP,BMC MAC,user,password\n"), "row 2 with no column for bmc_address, boot_mac");
    assert_refused(&import(b"\x89PNG\r\n\x1a\n\0\0"), "is neither text nor an xlsx workbook");
    assert_refused(&import(b"\xff\xfe\0\0n\0\0\0"), "is neither text nor an xlsx workbook");
    assert_refused(&import(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"), "is an xls workbook");
    assert_refused(&import(b"PK\x03\x04 and no more"), "is damaged");
    assert_refused(&import_with(HEADER, &["--sheet", "Rack"]), "has no sheets");
    assert_refused(&run(&["import", "missing.csv"]), "missing.csv cannot be read");
}

#[test]
fn text_past_a_limit_is_refused() {
    assert_refused(&import(vec![b'x'; (16 << 20) + 1]), "is larger than the limit of 16 MiB");
    assert_refused(&import(format!("{HEADER}\n{}", "x\n".repeat(20_000))), "the limit of 20000 rows");
    let long = format!("{HEADER}\n{},{}", server(1), "x".repeat(1025));
    assert_errors(&import(long), &["row 2, column E (password): is longer than 1024 bytes"]);
}
