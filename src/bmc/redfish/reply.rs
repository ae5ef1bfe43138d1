//! One HTTP answer from a BMC, and lenient ways to look into Redfish JSON.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::text;

const MAX_URI: usize = 512;
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Messages by which a BMC says that it did nothing, and that it may in a moment.
pub const BUSY: [&str; 4] = [
    // iDRAC: just after another change, and while a configuration job runs.
    "SYS518",
    "RAC0679",
    // iLO: just after another power action, and while the server starts.
    "InvalidOperationForSystemState",
    "UnableToModifyDuringSystemPOST",
];

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    /// `Null` if the body was not JSON.
    pub body: Value,
    pub size: usize,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    /// Of a write, which a BMC may answer by pointing at what it has made.
    pub fn is_accepted(&self) -> bool {
        self.is_success() || matches!(self.status, 302 | 303)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().filter(|value| !value.is_empty())
    }

    pub fn etag(&self) -> Option<String> {
        let tag = match (self.header("etag"), &self.body["@odata.etag"]) {
            (Some(tag), _) => tag.to_owned(),
            (None, Value::String(tag)) => tag.clone(),
            (None, Value::Number(tag)) => tag.to_string(),
            _ => return None,
        };
        (!tag.trim_start_matches("W/").trim_matches('"').is_empty()).then_some(tag)
    }

    /// How long the BMC asks us to wait, within reason.
    pub fn pause(&self) -> Duration {
        let asked = self.header(RETRY_AFTER.as_str()).and_then(|text| match text.trim().parse() {
            Ok(seconds) => Some(Duration::from_secs(seconds)),
            Err(_) => {
                let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
                Some(Duration::try_from(date.duration_since(Timestamp::now())).unwrap_or_default())
            }
        });
        asked.unwrap_or(Duration::from_millis(500)).clamp(Duration::from_millis(100), LONGEST_PAUSE)
    }

    pub fn has_message(&self, key: &str) -> bool {
        self.message_keys().any(|found| found == key)
    }

    pub fn is_busy(&self) -> bool {
        !self.is_success() && BUSY.iter().any(|key| self.has_message(key))
    }

    /// The feature is not paid for, which says nothing of the password or the session.
    pub fn wants_a_licence(&self) -> bool {
        !self.is_success() && self.message_keys().any(|key| key.contains("License") || key == "LIC501")
    }

    /// All that the messages of a failure name: BMCs put a missing parameter in any of these places.
    pub fn clues(&self) -> String {
        let details = self.messages().flat_map(|message| {
            ["MessageArgs", "RelatedProperties", "Message"]
                .into_iter()
                .flat_map(move |name| one_or_many(&message[name]))
        });
        let details = details.chain([&self.body["error"]["message"]]).filter_map(Value::as_str);
        self.message_keys().chain(details).collect::<Vec<_>>().join(" ")
    }

    fn message_keys(&self) -> impl Iterator<Item = &str> {
        let ids = self.messages().map(|message| &message["MessageId"]).chain([&self.body["error"]["code"]]);
        ids.filter_map(|id| id.as_str()?.rsplit('.').next())
    }

    /// The BMC's own account of a failure, not yet cleaned.
    pub fn explanation(&self) -> String {
        let mut texts: Vec<&str> = self
            .messages()
            .filter_map(|message| message["Message"].as_str().or(message["MessageId"].as_str()))
            .collect();
        // A task's messages are its history, and end with what went wrong.
        if self.body["Messages"].is_array() {
            texts.drain(..texts.len().saturating_sub(3));
        }
        texts.truncate(3);
        let summary = self.body["error"]["message"]
            .as_str()
            .filter(|summary| !texts.contains(summary) && !summary.contains("ExtendedInfo"));
        summary.into_iter().chain(texts).collect::<Vec<_>>().join(" ")
    }

    fn messages(&self) -> impl Iterator<Item = &Value> {
        let places =
            [&self.body["error"]["@Message.ExtendedInfo"], &self.body["@Message.ExtendedInfo"], &self.body["Messages"]];
        places.into_iter().flat_map(one_or_many)
    }
}

/// BMCs put an object, or null, where the schema has an array.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(many) => many,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub fn link(value: &Value) -> Option<&str> {
    uri(&value["@odata.id"])
}

/// Links are stored and shown as they are.
pub fn uri(value: &Value) -> Option<&str> {
    value.as_str().filter(|uri| (1..=MAX_URI).contains(&uri.len()) && !uri.contains(text::is_unprintable))
}

pub fn string(value: &Value) -> String {
    text::line(value.as_str().unwrap_or_default(), 128)
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number| number.is_finite() && *number > 0.0)
}

pub fn lists(values: &Value, wanted: &str) -> bool {
    one_or_many(values).iter().any(|value| value.as_str().is_some_and(|value| value.eq_ignore_ascii_case(wanted)))
}

/// A BMC that lists no allowable values rules none out.
pub fn allows(allowable: &Value, wanted: &str) -> bool {
    one_or_many(allowable).is_empty() || lists(allowable, wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_and_is_capped() {
        for (header, millis) in [
            ("2", 2000),
            ("86400", 5000),
            ("Fri, 31 Dec 2100 23:59:59 GMT", 5000),
            ("Fri, 31 Dec 1999 23:59:59 GMT", 100),
            ("soon", 500),
        ] {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, header.parse().unwrap())]);
            assert_eq!(
                Reply { status: 503, headers, body: Value::Null, size: 0 }.pause().as_millis(),
                millis,
                "{header}"
            );
        }
    }
}
