//! Going down a table. A row that could be a server is read as one or refused, and one below the header that is left
//! out is named.

use super::{
    Choices,
    duplicates::Seen,
    field::Field,
    findings::Findings,
    header::{self, Header},
    refusal::Refusal,
    server::Server,
    shift,
    table::{Cell, Kind, Row, Table, is_error_value},
    values,
};
use crate::{api::dns_name, cli::new_host::NewHost};

const TOTALS: [&str; 6] = ["total", "totals", "subtotal", "sum", "count", "end"];

enum Meaning<'a> {
    Server,
    Note,
    /// A server with this cell, which starts with `#`, in front.
    PerhapsCommentedOut(&'a Cell),
}

pub fn hosts(table: &Table, choices: &Choices, findings: &mut Findings) -> Result<Vec<NewHost>, Refusal> {
    let at = header::find(&table.rows)?;
    let first = table.rows.get(at).ok_or(Refusal::Empty)?;
    let mut header = Header::new(first, findings).ok_or(Refusal::Faults)?;
    for row in table.rows.iter().take(at).filter(|row| is_misplaced_server(row, &header)) {
        let cause = format!("looks like a server, but is above the header in row {}; move it down", first.number);
        findings.error(row.number, &header.column_of(&Field::Address), cause);
    }
    let (mut hosts, mut seen) = (Vec::new(), Seen::default());
    for row in table.rows.iter().skip(at + 1) {
        if header::is_one(row) {
            header = Header::new(row, findings).ok_or(Refusal::Faults)?;
            continue;
        }
        match meaning(row, &header) {
            Meaning::Note => findings.remark(row.number, None, "left out, as a note, a total or a comment"),
            Meaning::PerhapsCommentedOut(cell) => {
                let cause = "starts with #, so the row may be a comment; remove the #, or move it to the name";
                findings.error(row.number, &header.column(cell.column), cause);
            }
            Meaning::Server if shift::is_aligned(row, &header, findings) => {
                let server = Server { row, header: &header, encoding: table.encoding, findings: &mut *findings };
                hosts.extend(server.read(choices, &mut seen));
            }
            Meaning::Server => {}
        }
    }
    if findings.has_errors() {
        return Err(Refusal::Faults);
    }
    if hosts.is_empty() { Err(Refusal::NoServers) } else { Ok(hosts) }
}

fn meaning<'a>(row: &'a Row, header: &Header) -> Meaning<'a> {
    let cell = |field: Field| header.cell(row, &field);
    let (name, address) = (cell(Field::Name), cell(Field::Address));
    if name.is_some_and(is_marked) || row.cells.iter().all(is_rule) {
        return Meaning::Note;
    }
    let has_a_machine = has_access(row, header) || row.cells.iter().any(|cell| values::names_a_machine(&cell.raw));
    let first = row.cells.first();
    if let Some(first) = first.filter(|cell| is_marked(cell)) {
        // A password may start with anything.
        let is_login = matches!(header.field_at(first.column), Some(Field::Username | Field::Password));
        return match (is_login, has_a_machine) {
            (true, false) if name.is_none() && address.is_none() => Meaning::Note,
            (true, _) => Meaning::Server,
            (false, true) => Meaning::PerhapsCommentedOut(first),
            (false, false) => Meaning::Note,
        };
    }
    let is_begun = cell(Field::Username).or(cell(Field::Password)).is_some()
        || name.is_some_and(|name| values::name(name).is_ok())
        || address.and_then(|address| dns_name(address.text())).is_some_and(|host| host.contains('.'));
    let is_total = first.is_some_and(|cell| TOTALS.contains(&cell.text().to_lowercase().trim_end_matches(':')));
    if has_a_machine || (is_begun && !is_total) { Meaning::Server } else { Meaning::Note }
}

/// Titles may mention addresses, so it takes more to be a server above the header, where sorting can put one.
fn is_misplaced_server(row: &Row, header: &Header) -> bool {
    let names_a_machine =
        |field: Field| header.cell(row, &field).is_some_and(|cell| values::names_a_machine(&cell.raw));
    has_access(row, header)
        && (names_a_machine(Field::Address) || names_a_machine(Field::Mac))
        && matches!(meaning(row, header), Meaning::Server)
}

fn has_access(row: &Row, header: &Header) -> bool {
    [Field::Address, Field::Username, Field::Password].iter().all(|field| header.cell(row, field).is_some())
}

fn is_marked(cell: &Cell) -> bool {
    cell.text().starts_with('#') && !is_error_value(cell.text())
}

/// As under the header of a table that was printed.
fn is_rule(cell: &Cell) -> bool {
    cell.kind == Kind::Text && cell.text().chars().all(|c| "-=:+".contains(c))
}
