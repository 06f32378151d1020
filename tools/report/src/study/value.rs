//! The values of a setting, and their order: the paper's, and otherwise by size.

use std::cmp::Ordering;

use serde_json::Value as Json;

use super::order::place;

const FIRST_VALUES: [&str; 10] = [
    "planar-coloring",
    "coloring",
    "matching",
    "social",
    "regular",
    "planar",
    "least",
    "sequential",
    "random",
    "master",
];

pub struct Value {
    /// No other value of the setting has the same.
    pub text: String,
    pub json: Json,
    pub magnitude: Option<f64>,
    /// Whether every run that has it has it by default.
    pub is_default: bool,
}

/// A default that has no size, such as no fault, comes first, as the baseline of the others.
pub fn in_order(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| {
        let kind = value.text.split(':').next().unwrap_or_default();
        let is_plain = value.is_default && value.magnitude.is_none();
        (!is_plain || FIRST_VALUES.contains(&kind), place(kind, &FIRST_VALUES))
    };
    let size = |value: &Value| value.magnitude.unwrap_or_default();
    let by_words = || words(&a.text).partial_cmp(&words(&b.text)).unwrap_or(Ordering::Equal);
    rank(a).cmp(&rank(b)).then(size(a).total_cmp(&size(b))).then_with(by_words)
}

/// The text in pieces, with its numbers as numbers, so that `5%` comes before `10%`.
fn words(text: &str) -> Vec<(Option<f64>, &[u8])> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let pieces = text.as_bytes().chunk_by(|a, b| is_numeric(a) == is_numeric(b));
    let number =
        |piece: &[u8]| str::from_utf8(piece).ok().filter(|_| is_numeric(&piece[0]))?.parse().ok();
    pieces.map(|piece| (number(piece), piece)).collect()
}
