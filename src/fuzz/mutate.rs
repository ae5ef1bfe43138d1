//! Small changes to a valid sample, most of which leave enough of it to get deep into its parser.

use fastrand::Rng;
use serde_json::{Value, json};

const MARKS: &[u8] = b"\0\t\n\r \"#%&'()*+,-./0:;=?@[\\]{|}\x7f\xff";
const WORDS: [&str; 24] = [
    "",
    "0",
    "-1",
    "010",
    "255",
    "4095",
    "65536",
    "4294967296",
    "18446744073709551615",
    "1e308",
    "null",
    "true",
    "::",
    "..",
    "://",
    "%2f",
    "%1b",
    "\u{1b}[2J",
    "\u{202e}",
    "\u{feff}",
    "\u{130}\u{df}\u{1f4be}",
    "\"a\\nb\\e\"",
    "&a [*a]",
    "9999-12-30T22:00:00Z",
];

pub fn mutant(samples: &[&[u8]], random: &mut Rng) -> Vec<u8> {
    let mut input = samples[random.usize(..samples.len())].to_vec();
    let changes = 1 + random.usize(..4) * random.usize(..2);
    match serde_json::from_slice::<Value>(&input) {
        Ok(mut value) if random.u8(..4) > 0 => {
            (0..changes).for_each(|_| change_value(&mut value, random));
            return value.to_string().into_bytes();
        }
        _ => (0..changes).for_each(|_| change_bytes(&mut input, samples[random.usize(..samples.len())], random)),
    }
    input
}

fn change_bytes(input: &mut Vec<u8>, other: &[u8], random: &mut Rng) {
    // Binary formats are mostly zeros, and their fields lie near what is not.
    let tries: [usize; 4] = std::array::from_fn(|_| random.usize(..=input.len()));
    let at = tries.into_iter().find(|at| input.get(*at) != Some(&0)).unwrap_or(tries[0]);
    let end = input.len().min(at + (1 << random.u8(..4)));
    let word = WORDS[random.usize(..WORDS.len())].bytes();
    match random.u8(..12) {
        0 | 1 => input[at..end].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
        2 => input[at..end].fill([0, 0x7f, 0x80, 0xff][random.usize(..4)]),
        3 => random.fill(&mut input[at..end]),
        4 => input.insert(at, MARKS[random.usize(..MARKS.len())]),
        5 => drop(input.drain(at..end)),
        6 => input.truncate(at),
        7 => drop(input.splice(at..at, word)),
        8 => drop(input.splice(around(input, at, |byte| byte.is_ascii_alphanumeric()), word)),
        9 => {
            let repeated = input[at..end].repeat(1 << random.u8(..11));
            input.splice(at..at, repeated);
        }
        kind => {
            // A word or a line of another sample.
            let belongs = |byte: u8| if kind == 10 { byte.is_ascii_graphic() } else { byte != b'\n' };
            let piece = &other[around(other, random.usize(..=other.len()), belongs)];
            input.splice(around(input, at, belongs), piece.iter().copied());
        }
    }
}

fn around(bytes: &[u8], at: usize, belongs: impl Fn(u8) -> bool) -> std::ops::Range<usize> {
    let before = bytes[..at].iter().rev().take_while(|byte| belongs(**byte)).count();
    at - before..at + bytes[at..].iter().take_while(|byte| belongs(**byte)).count()
}

fn change_value(value: &mut Value, random: &mut Rng) {
    let mut children: Vec<&mut Value> = match value {
        Value::Object(fields) => fields.values_mut().collect(),
        Value::Array(items) => items.iter_mut().collect(),
        _ => Vec::new(),
    };
    if !children.is_empty() && random.u8(..8) > 0 {
        return change_value(children.swap_remove(random.usize(..children.len())), random);
    }
    let word = WORDS[random.usize(..WORDS.len())];
    *value = match (value.take(), random.u8(..6)) {
        (Value::String(text), 0) => json!(text + "\u{1b}\n\u{202e}x"),
        (Value::String(text), 1) => json!(text + &"é".repeat(1500)),
        (Value::String(text), 2 | 3) => {
            let mut bytes = text.into_bytes();
            change_bytes(&mut bytes, word.as_bytes(), random);
            json!(String::from_utf8_lossy(&bytes))
        }
        (Value::Number(_), 0..4) => {
            [json!(0), json!(-1), json!(u32::MAX), json!(i64::MAX), json!(u64::MAX)][random.usize(..5)].clone()
        }
        (Value::Bool(flag), 0..4) => json!(!flag),
        (Value::Array(items), 0..=2) => items.iter().cycle().take(random.usize(..40)).cloned().collect(),
        (Value::Object(mut fields), 0..4) => {
            let key = fields.keys().nth(random.usize(..=fields.len())).cloned().unwrap_or_default();
            let moved = fields.remove(&key).filter(|_| random.bool());
            fields.extend(moved.map(|field| (key + word, field)));
            Value::Object(fields)
        }
        (old, 4) => [json!([old]), json!({}), json!([]), Value::Null][random.usize(..4)].clone(),
        _ => serde_json::from_str(word).unwrap_or_else(|_| json!(word)),
    };
}
