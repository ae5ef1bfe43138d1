//! Findings, and how they are printed. Scripts rely on the codes and on the names in the JSON.

use std::fmt;

use serde::Serialize;

use crate::{
    cli::output::{self, count},
    identity::ObjectName,
    text,
};

const MAX_FILE_NAME: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Syntax,
    Limit,
    RepeatedKey,
    UnknownField,
    MissingField,
    WrongType,
    InvalidValue,
    InlineCredentials,
    InvalidAddress,
    InvalidMac,
    InvalidSpec,
    InvalidAnnotation,
    InvalidSecret,
    DuplicateName,
    DuplicateMac,
    DuplicateAddress,
    DuplicateMachine,
    Deprovisions,
    /// Shown, but no finding.
    Warning,
}

/// What is wrong at one line, before it is known of which file and host.
#[derive(Debug)]
pub struct Problem {
    pub line: usize,
    pub code: Code,
    pub message: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    /// How many files were read before this one.
    #[serde(skip)]
    order: usize,
    file: String,
    line: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    place: Place,
    host: Option<String>,
    code: Code,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    other: Option<Other>,
}

/// The second host of a duplicate.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Other {
    host: String,
    /// `None` for one that is only in the cluster.
    #[serde(flatten)]
    place: Option<Place>,
}

#[derive(Serialize)]
pub struct Report {
    pub files: usize,
    pub hosts: usize,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Finding>,
}

impl Place {
    pub fn start_of(file: &str, order: usize) -> Self {
        Self { order, file: text::blanked(file, MAX_FILE_NAME), line: 1 }
    }

    pub fn at_line(&self, line: usize) -> Self {
        Self { line, ..self.clone() }
    }
}

impl Finding {
    pub fn new(file: &Place, host: Option<&ObjectName>, problem: &Problem) -> Self {
        Self {
            place: file.at_line(problem.line),
            host: host.map(shown),
            code: problem.code,
            message: output::cell(&problem.message),
            other: None,
        }
    }

    pub fn shared_with(self, other: Other) -> Self {
        Self { other: Some(other), ..self }
    }

    fn to_line(&self) -> String {
        let place = output::paint(output::HEADING, &self.place);
        let host = self.host.as_ref().map(|host| format!("{host}: ")).unwrap_or_default();
        let style = if self.code == Code::Warning { output::DOUBTFUL } else { output::BAD };
        format!("{place}: {host}{} {}\n", self.message, output::paint(style, format_args!("[{}]", self.code)))
    }
}

impl Other {
    pub fn new(host: &ObjectName, place: Option<Place>) -> Self {
        Self { host: shown(host), place }
    }
}

impl Report {
    pub fn new(files: usize, hosts: usize, mut all: Vec<Finding>) -> Self {
        all.sort();
        all.dedup();
        let (warnings, findings) = all.into_iter().partition(|finding| finding.code == Code::Warning);
        Self { files, hosts, findings, warnings }
    }

    pub fn to_text(&self) -> String {
        let lines: String = self.warnings.iter().chain(&self.findings).map(Finding::to_line).collect();
        let (hosts, files) = (count(self.hosts, "host"), count(self.files, "file"));
        let findings = count(self.findings.len(), "finding");
        let warnings = match self.warnings.len() {
            0 => String::new(),
            number => format!(", {}", count(number, "warning")),
        };
        format!("{lines}Checked {hosts} in {files}: {findings}{warnings}\n")
    }
}

fn shown(host: &ObjectName) -> String {
    output::cell(&host.to_string())
}

impl fmt::Display for Code {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.file, self.line)
    }
}

impl fmt::Display for Other {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.place {
            Some(place) => write!(formatter, "{} at {place}", self.host),
            None => write!(formatter, "{} in the cluster", self.host),
        }
    }
}
