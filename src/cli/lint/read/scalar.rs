//! What kubectl takes a scalar without quotes for: YAML 1.1's booleans and Go's numbers, but no number in base 60.

use serde_json::Value;

pub fn unquoted(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Value::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Value::Bool(false),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

fn number(text: &str) -> Option<Value> {
    if !text.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) {
        return None;
    }
    let text = text.replace('_', "").to_ascii_lowercase();
    if let Some(integer) = integer(&text) {
        return Some(integer.into());
    }
    let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
    // It is sent as JSON, with no point after a whole number.
    let is_whole = float.fract() == 0.0 && float.abs() < i64::MAX as f64;
    Some(if is_whole { Value::from(float as i64) } else { Value::from(float) })
}

fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let prefixes = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)];
    let (digits, radix) =
        prefixes.into_iter().find_map(|(prefix, radix)| unsigned.strip_prefix(prefix).map(|digits| (digits, radix)))?;
    let magnitude = i64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with(['+', '-']))?;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The answers are those of `kubectl label --local -o json`, version 1.34.
    #[test]
    fn scalars_are_read_as_kubectl_reads_them() {
        for (text, value) in [
            ("yes", json!(true)),
            ("n", json!(false)),
            ("Null", json!(null)),
            ("525400123456", json!(525_400_123_456_i64)),
            ("5254001234e5", json!(525_400_123_400_000_i64)),
            ("001122334455", json!(155_826_477)),
            ("001122334489", json!(1_122_334_489)),
            ("0X1f", json!(31)),
            ("-0x1", json!(-1)),
            ("0o17", json!(15)),
            ("1_000", json!(1000)),
            ("1.0", json!(1)),
            (".5", json!(0.5)),
        ] {
            assert_eq!(unquoted(text), value, "{text}");
        }
        let texts =
            "oN 52:54:00:12:34:56 5254.0012.3456 5254001e2345 0b1122334455 2024-01-01 1+0 _1 1e 0x +inf nan +-1";
        for text in texts.split(' ') {
            assert_eq!(unquoted(text), text);
        }
    }
}
