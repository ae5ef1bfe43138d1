//! What the API server would refuse by a kind's schema. No message repeats a value.

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::{kinds::Kind, notes::Notes};
use crate::cli::{
    lint::{
        field::Field,
        node::{Content, Node},
        report::Code,
    },
    spelling,
};

/// Gives the object without what is wrong in it, and with an empty value for each required field that it then lacks.
pub fn check(manifest: &Node, kind: &Kind, notes: &mut Notes) -> Value {
    let mut walk = Walk { manifest, kind, notes: &mut *notes, missing: Vec::new() };
    let object = walk.value(manifest, &kind.schema, &Field::default()).unwrap_or_default();
    // Last, because the field may prove to be misspelt or misplaced.
    for field in walk.missing {
        if !notes.blames(&field) {
            notes.add(&field, Code::MissingField, format!("{field} is required"));
        }
    }
    object
}

struct Walk<'a, 'n> {
    manifest: &'a Node,
    kind: &'a Kind,
    notes: &'a mut Notes<'n>,
    missing: Vec<Field>,
}

impl Walk<'_, '_> {
    fn value(&mut self, node: &Node, schema: &Value, field: &Field) -> Option<Value> {
        if let Some(fault) = type_fault(node, schema) {
            self.notes.add(field, Code::WrongType, format!("{field} {fault}"));
            return None;
        }
        if let Some(fault) = value_fault(node, schema) {
            self.notes.add(field, Code::InvalidValue, format!("{field} {fault}"));
            return None;
        }
        Some(match &node.content {
            Content::Scalar(value) => value.clone(),
            Content::Sequence(items) => {
                let items = items.iter().enumerate();
                items.filter_map(|(index, item)| self.value(item, &schema["items"], &field.index(index))).collect()
            }
            Content::Mapping { .. } => self.object(node, schema, field),
        })
    }

    fn object(&mut self, node: &Node, schema: &Value, parent: &Field) -> Value {
        let (properties, mut object) = (schema["properties"].as_object(), Map::new());
        for (key, value) in node.entries() {
            let key = key.as_str();
            match (schema["properties"].get(key).or(schema.get("additionalProperties")), properties) {
                (Some(_), _) if value.is_null() => {}
                (Some(schema), _) => {
                    object.extend(self.value(value, schema, &parent.key(key)).map(|value| (key.to_owned(), value)));
                }
                (None, Some(properties)) => self.unknown(parent, key, value, properties),
                (None, None) => {}
            }
        }
        for key in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            if !object.contains_key(key) {
                self.missing.push(parent.key(key));
                object.insert(key.to_owned(), empty(&schema["properties"][key]));
            }
        }
        Value::Object(object)
    }

    fn unknown(&mut self, parent: &Field, key: &str, value: &Node, siblings: &Map<String, Value>) {
        let field = parent.key(key);
        let is_login = is_credential(key) || value.fields().any(|(inner, _)| is_credential(inner));
        let nearest = spelling::nearest(key, siblings.keys().map(String::as_str));
        if is_login && self.kind.is_host() && parent.is_within(&Field::of("spec")) {
            let message = format!(
                "{field} is no field, and credentials do not belong in a host; move them to a Secret with the keys \
                 username and password, and name it in spec.bmc.credentialsName"
            );
            self.notes.add(&field, Code::InlineCredentials, message);
            return;
        }
        let differs_in_case = nearest.is_some_and(|name| spelling::typos(key, name) == 0);
        let home = self.kind.home_of(key).filter(|_| !differs_in_case).cloned();
        let guesses: Vec<Field> = home.into_iter().chain(nearest.map(|name| parent.key(name))).collect();
        // In `{password: abc,def}` the rest of the value is a key with none.
        if value.is_null() && guesses.is_empty() {
            return;
        }
        let absent: Vec<&Field> = guesses.iter().filter(|guess| self.manifest.at(guess).is_none()).collect();
        absent.iter().for_each(|guess| self.notes.blame(guess));
        let hint = match (absent.as_slice(), guesses.first()) {
            ([first, second], _) if first != second => format!("; did you mean {first} or {second}?"),
            ([only, ..], _) => format!("; did you mean {only}?"),
            ([], Some(present)) => format!("; did you mean {present}?"),
            ([], None) => String::new(),
        };
        self.notes.add(&field, Code::UnknownField, format!("unknown field {field}{hint}"));
    }
}

fn is_credential(key: &str) -> bool {
    let key = spelling::bare(key);
    ["username", "password", "passwd"].iter().any(|word| key.contains(word))
        || ["user", "login", "pass", "pwd"].contains(&key.as_str())
}

fn empty(schema: &Value) -> Value {
    match schema["type"].as_str() {
        Some("string") => json!(""),
        Some("boolean") => json!(false),
        Some("integer" | "number") => json!(0),
        Some("array") => json!([]),
        _ => json!({}),
    }
}

fn type_fault(node: &Node, schema: &Value) -> Option<String> {
    let found = match &node.content {
        Content::Scalar(Value::Null) => "null",
        Content::Scalar(Value::Bool(_)) => "boolean",
        Content::Scalar(Value::Number(number)) if number.is_i64() => "integer",
        Content::Scalar(Value::Number(_)) => "number",
        Content::Scalar(_) => "string",
        Content::Sequence(_) => "array",
        Content::Mapping { .. } => "object",
    };
    let takes_either = schema["x-kubernetes-int-or-string"] == true;
    let wanted = if takes_either { "string" } else { schema["type"].as_str()? };
    if found == wanted || (found == "integer" && (takes_either || wanted == "number")) {
        return None;
    }
    let cure = match (wanted, found) {
        ("string", "boolean" | "integer" | "number") => "; put it in quotes",
        ("boolean" | "integer" | "number", "string") => "; write it without quotes",
        ("object", "string") => "; each key in it needs a colon and an ordinary space",
        _ => "",
    };
    Some(format!("must be {}, but is read as {}{cure}", in_words(wanted), in_words(found)))
}

fn in_words(schema_type: &str) -> &str {
    match schema_type {
        "null" => "nothing",
        "boolean" => "true or false",
        "integer" => "a whole number",
        "number" => "a number",
        "string" => "text",
        "array" => "a list",
        "object" => "a mapping",
        other => other,
    }
}

fn value_fault(node: &Node, schema: &Value) -> Option<String> {
    let outside = |amount: f64, [least, most]: [&str; 2], verb: &str, unit: &str| {
        let short = schema[least].as_f64().filter(|least| amount < *least).map(|least| format!("least {least}"));
        let over = schema[most].as_f64().filter(|most| amount > *most).map(|most| format!("most {most}"));
        short.or(over).map(|bound| format!("must {verb} at {bound}{unit}"))
    };
    match &node.content {
        Content::Sequence(items) => outside(items.len() as f64, ["minItems", "maxItems"], "have", " entries"),
        Content::Scalar(Value::Number(number)) => outside(number.as_f64()?, ["minimum", "maximum"], "be", ""),
        Content::Scalar(Value::String(text)) => text_fault(text, schema)
            .or_else(|| outside(text.chars().count() as f64, ["minLength", "maxLength"], "have", " characters")),
        _ => None,
    }
}

fn text_fault(text: &str, schema: &Value) -> Option<String> {
    let choices: Vec<&str> = schema["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
    match choices.as_slice() {
        [] => {}
        all if all.contains(&text) => {}
        [only] => return Some(format!("must be {only}")),
        all => return Some(format!("must be one of {}", all.join(", "))),
    }
    if schema["format"] == "date-time" && text.parse::<Timestamp>().is_err() {
        return Some("must be a time such as 2026-01-31T12:00:00Z".to_owned());
    }
    let pattern = schema["pattern"].as_str()?;
    (!fits(text, pattern)?).then(|| format!("must match {pattern}"))
}

/// `None` for any pattern but `^[…]+$`. Our CRDs have no other, which spares us a regular expression engine.
fn fits(text: &str, pattern: &str) -> Option<bool> {
    let class = pattern.strip_prefix("^[")?.strip_suffix("]+$").filter(|class| !class.contains(['[', '\\', '^']))?;
    let (mut ranges, mut rest) = (Vec::new(), class.as_bytes());
    while let [first, after @ ..] = rest {
        let (last, after) = if let [b'-', last, after @ ..] = after { (last, after) } else { (first, after) };
        ranges.push(*first..=*last);
        rest = after;
    }
    Some(!text.is_empty() && text.bytes().all(|byte| ranges.iter().any(|range| range.contains(&byte))))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api;

    fn assert_understood(schema: &Value) {
        let checked = "type properties additionalProperties items required enum pattern format minimum maximum minItems \
                       maxItems minLength maxLength x-kubernetes-int-or-string";
        let left_to_others = "description title default nullable x-kubernetes-map-type x-kubernetes-validations";
        for keyword in schema.as_object().unwrap().keys() {
            assert!(checked.split(' ').chain(left_to_others.split(' ')).any(|known| known == keyword), "{keyword}");
        }
        if let Some(pattern) = schema["pattern"].as_str() {
            assert_eq!(fits("", pattern), Some(false), "{pattern}");
        }
        let properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
        properties.chain(schema.get("items")).chain(schema.get("additionalProperties")).for_each(assert_understood);
    }

    #[test]
    fn no_spec_has_a_keyword_or_a_pattern_that_would_go_unchecked() {
        for crd in api::companion_crds().into_iter().chain([api::crd()]) {
            assert_understood(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]);
        }
    }

    #[test]
    fn a_class_has_ranges_and_single_characters() {
        for (text, expected) in [("eno1.5_a-B", true), ("en o", false), ("a/b", false), ("é", false)] {
            assert_eq!(fits(text, "^[a-zA-Z0-9._-]+$"), Some(expected), "{text}");
        }
    }
}
