//! Seeded mutation fuzzing. `FUZZ_CASES` and `FUZZ_SEED` make a run longer or another, as `hack/fuzz` does.
//!
//! A target parses its input, asserts what must hold of the result, and gives `None` if the parser refused it. Those of
//! public parsers are here, and the others beside their parsers. Each has `fuzz` in its name.

mod documents;
pub mod gpt;
mod hosts;
mod mutate;
mod names;

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;

use crate::text::is_unprintable;

const USUAL_CASES: u64 = 400;

pub fn bytes(samples: &[impl AsRef<[u8]>], target: impl Fn(&[u8]) -> Option<()>) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |text| text.parse().expect(name));
    let (cases, seed) = (setting("FUZZ_CASES", USUAL_CASES), setting("FUZZ_SEED", 1));
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    for sample in &samples {
        assert!(target(sample).is_some(), "the sample {} is refused", sample.escape_ascii());
    }
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(seed), 0);
    for case in 0..cases {
        let input = mutate::mutant(&samples, &mut random);
        let outcome = catch_unwind(AssertUnwindSafe(|| target(&input)));
        let outcome = outcome.unwrap_or_else(|_| panic!("case {case} of seed {seed}: b\"{}\"", input.escape_ascii()));
        accepted += u64::from(outcome.is_some() && !samples.contains(&input.as_slice()));
    }
    assert!(accepted > 0 || cases < USUAL_CASES, "no mutant got past the parser, so no invariant was tried");
}

pub fn text(samples: &[impl AsRef<[u8]>], target: impl Fn(&str) -> Option<()>) {
    bytes(samples, |input| target(&String::from_utf8_lossy(input)));
}

pub fn json(samples: &[Value], target: impl Fn(&Value) -> Option<()>) {
    let samples: Vec<String> = samples.iter().map(Value::to_string).collect();
    bytes(&samples, |input| target(&serde_json::from_slice(input).ok()?));
}

/// That it could stand in a status.
#[track_caller]
pub fn assert_fit(text: &str, limit: usize) {
    assert!(text.chars().count() <= limit && !text.contains(is_unprintable), "unfit for a status: {text:?}");
}

/// Of every string in it.
#[track_caller]
pub fn assert_all_fit(value: &Value, limit: usize) {
    match value {
        Value::String(text) => assert_fit(text, limit),
        Value::Array(items) => items.iter().for_each(|item| assert_all_fit(item, limit)),
        Value::Object(fields) => fields.values().for_each(|field| assert_all_fit(field, limit)),
        _ => {}
    }
}

/// What was parsed. A refusal must be fit for a status.
#[track_caller]
pub fn accepted<T>(result: Result<T, impl ToString>) -> Option<T> {
    result.map_err(|error| assert_fit(&error.to_string(), 900)).ok()
}

#[test]
#[should_panic(expected = "of seed")]
fn a_planted_fault_is_found() {
    json(&[serde_json::json!({ "a": [{ "name": "text" }] })], |value| {
        assert_all_fit(value, 1000);
        Some(())
    });
}
