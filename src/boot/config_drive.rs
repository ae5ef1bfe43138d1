//! The config drive: the ISO 9660 image from which cloud-init or Ignition learns who the server is. No I/O.
//!
//! What goes in comes from Secrets, so no error quotes any of it.

use std::io::Cursor;

use hadris_iso::read::PathSeparator;
use hadris_iso::write::options::{CreationFeatures, IsoFormatOptions};
use hadris_iso::write::{InputEntry, InputTree, IsoImageWriter};
use serde_json::{Map, Value};

use crate::{
    identity::{ObjectName, Uid},
    intake::{self, TooManyValues},
};

const LABEL: &str = "config-2";
const FOLDERS: [&str; 2] = ["2012-08-10", "latest"];
/// Kubernetes' limit for a Secret.
const MAX_SECRET_BYTES: usize = 1 << 20;
/// Leaves room for a Secret to grow as JSON, and keeps the drive well under the 64 MiB that images expect at most.
const MAX_FILE_BYTES: usize = 4 << 20;

/// Those of [`json_map`] complete the sentence "the Secret X ...".
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("is larger than {} MiB", MAX_SECRET_BYTES >> 20)]
    SecretTooLarge,
    #[error(transparent)]
    Values(#[from] TooManyValues),
    #[error("has too many values or aliases, or nests them too deeply")]
    Intricate,
    #[error("is not text: save it as UTF-8")]
    NotText,
    #[error("is not valid YAML or JSON{}", .0.map(|(line, column)| format!(" (line {line}, column {column})")).unwrap_or_default())]
    Syntax(Option<(u64, u64)>),
    #[error("holds {0} YAML documents, where one is expected")]
    SeveralDocuments(usize),
    #[error("holds {0}, where a YAML or JSON map of keys to values is expected")]
    NotAMap(&'static str),
    #[error("the config drive's {0} would be larger than {limit} MiB", limit = MAX_FILE_BYTES >> 20)]
    FileTooLarge(&'static str),
    #[error("cannot make the config drive: {0}")]
    Iso(#[from] hadris_iso::write::Error),
}

/// It has no `Debug`, because of the user data.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Contents {
    pub meta_data: Vec<u8>,
    pub user_data: Option<Vec<u8>>,
    pub network_data: Option<Vec<u8>>,
}

/// The image bears the time of its making, so two builds of the same contents differ.
pub fn build(contents: &Contents) -> Result<Vec<u8>, Error> {
    let given = [
        ("meta_data.json", Some(&contents.meta_data)),
        ("network_data.json", contents.network_data.as_ref()),
        ("user_data", contents.user_data.as_ref()),
    ];
    let mut files = Vec::new();
    for (name, bytes) in given {
        match bytes {
            Some(bytes) if bytes.len() > MAX_FILE_BYTES => return Err(Error::FileTooLarge(name)),
            Some(bytes) => files.push(InputEntry::file(name, bytes.clone())),
            None => {}
        }
    }
    let folders = FOLDERS.map(|name| InputEntry::directory(name, files.clone()));
    let tree = InputTree::new(PathSeparator::ForwardSlash, vec![InputEntry::directory("openstack", folders.into())]);

    let options = IsoFormatOptions {
        volume_name: LABEL.to_owned(),
        system_id: None,
        volume_set_id: None,
        publisher_id: None,
        preparer_id: None,
        application_id: None,
        sector_size: 2048,
        features: CreationFeatures::extensions(),
        path_separator: PathSeparator::ForwardSlash,
        // Strictly, a label has neither lower case nor a dash.
        strict_charset: false,
    };
    let mut image = Cursor::new(Vec::new());
    IsoImageWriter::create(&mut image, tree, options)?;
    Ok(image.into_inner())
}

/// `meta_data.json`: Metal3's defaults, which the `given` keys add to or replace.
pub fn meta_data(name: &ObjectName, uid: &Uid, given: Map<String, Value>) -> Vec<u8> {
    let defaults = [
        ("uuid", &uid.0),
        ("metal3-namespace", &name.namespace),
        ("metal3-name", &name.name),
        ("name", &name.name),
        ("local-hostname", &name.name),
        ("local_hostname", &name.name),
    ];
    let defaults = defaults.map(|(key, value)| (key.to_owned(), Value::from(value.as_str())));
    Value::Object(defaults.into_iter().chain(given).collect()).to_string().into_bytes()
}

/// Reads a YAML or JSON map, in UTF-8 or UTF-16. An empty file is an empty map.
pub fn json_map(bytes: &[u8]) -> Result<Map<String, Value>, Error> {
    if bytes.len() > MAX_SECRET_BYTES {
        return Err(Error::SecretTooLarge);
    }
    let text = crate::text::decode(bytes).filter(|text| !text.contains('\0')).ok_or(Error::NotText)?;
    intake::check_secret(&text)?;
    // Not all JSON is YAML: think of tabs and surrogate pairs.
    match serde_json::from_str(&text).or_else(|_| yaml(&text))? {
        Value::Object(map) => Ok(map),
        Value::Null => Ok(Map::new()),
        Value::Array(_) => Err(Error::NotAMap("a list")),
        Value::Bool(_) | Value::Number(_) | Value::String(_) => Err(Error::NotAMap("a single value")),
    }
}

fn yaml(text: &str) -> Result<Value, Error> {
    // Without these, the country `no`, the rack `007` and the serial `12_34` would not arrive as written.
    let options = serde_saphyr::options! {
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        underscored_numbers_as_strings: true,
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: intake::MAX_ALIASED_VALUES },
        budget: serde_saphyr::budget! { max_total_scalar_bytes: MAX_FILE_BYTES },
    };
    let mut documents: Vec<Value> =
        serde_saphyr::from_str_multiple_with_options(text, options).map_err(|error| explain(&error))?;
    documents.retain(|document| !document.is_null());
    match documents.len() {
        0 | 1 => Ok(documents.pop().unwrap_or_default()),
        count => Err(Error::SeveralDocuments(count)),
    }
}

fn explain(error: &serde_saphyr::Error) -> Error {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};
    let mut cause = error.without_snippet();
    while let AliasError { error, .. } = cause {
        cause = error.without_snippet();
    }
    match cause {
        Budget { .. } | AliasReplayLimitExceeded { .. } => Error::Intricate,
        _ => Error::Syntax(error.location().map(|at| (at.line(), at.column()))),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(bytes: impl AsRef<[u8]>) -> Value {
        json_map(bytes.as_ref()).unwrap().into()
    }

    fn refusal(bytes: impl AsRef<[u8]>) -> String {
        json_map(bytes.as_ref()).unwrap_err().to_string()
    }

    #[test]
    fn a_map_reads_the_same_however_it_was_saved() {
        let expected = json!({ "site": "Zürich 🏔", "vlans": [7] });
        let yaml = "---\n# ours\nsite: Zürich 🏔\nvlans:\n- 7\n---\n";
        let json = "{\n\t\"site\": \"Z\\u00fcrich \\ud83c\\udfd4\",\n\t\"vlans\": [7]\n}\n";
        for clean in [yaml, json] {
            for text in [clean.to_owned(), clean.replace('\n', "\r\n"), format!("\u{feff}{clean}")] {
                assert_eq!(read(&text), expected);
                assert_eq!(read(text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), expected);
                assert_eq!(read(text.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>()), expected);
            }
        }
    }

    #[test]
    fn nothing_is_an_empty_map() {
        for text in ["", " \r\n", "\u{feff}", "# later\n", "---\n", "null", "{}"] {
            assert_eq!(read(text), json!({}), "{text:?}");
        }
    }

    #[test]
    fn what_only_looks_like_a_number_or_a_boolean_stays_as_written() {
        for text in ["52:54:00:12:34:56", "007", "12_34", "no", "on", "10.0.0.1", "2030-01-02"] {
            assert_eq!(read(format!("key: {text}")), json!({ "key": text }));
        }
        assert_eq!(read("mtu: 9000\nup: true\n7: x"), json!({ "mtu": 9000, "up": true, "7": "x" }));
    }

    #[test]
    fn a_refusal_says_what_is_wrong_and_quotes_nothing() {
        assert!(refusal("a: 1\nb: hunter2: x\n").starts_with("is not valid YAML or JSON (line 2, column "));
        assert!(refusal("too-large: 525400e12345").contains("(line 1, column 12)"));
        assert!(refusal("hunter2").starts_with("holds a single value,"));
        assert!(refusal("- hunter2").starts_with("holds a list,"));
        assert!(refusal("a: 1\n---\nb: 2").starts_with("holds 2 YAML documents"));
        for text in ["a: *hunter2", "hunter2: 1\nhunter2: 2", "a: !!int hunter2", "{\"a\": \"hunter2"] {
            assert!(!refusal(text).contains("hunter2"));
        }
        for bytes in [&b"\x1f\x8b\x08\x00"[..], b"\xff\xfea", b"a: \0"] {
            assert_eq!(refusal(bytes), "is not text: save it as UTF-8");
        }
    }

    #[test]
    fn input_that_would_exhaust_memory_or_the_stack_is_refused() {
        assert_eq!(refusal(vec![b' '; MAX_SECRET_BYTES + 1]), "is larger than 1 MiB");
        refusal(format!("a: {}{}", "[".repeat(100_000), "]".repeat(100_000)));
        refusal(format!("a: &a {}\nb: [{}]", "x".repeat(500_000), "*a,".repeat(50)));
    }

    #[test]
    fn given_metadata_adds_to_and_replaces_the_defaults() {
        let given = json_map(b"local-hostname: db.example\nrack: 4").unwrap();
        let written = meta_data(&ObjectName::new("east", "db"), &Uid("u-1".to_owned()), given);
        let expected = json!({
            "uuid": "u-1", "metal3-namespace": "east", "metal3-name": "db", "name": "db",
            "local-hostname": "db.example", "local_hostname": "db", "rack": 4,
        });
        assert_eq!(serde_json::from_slice::<Value>(&written).unwrap(), expected);
    }
}
