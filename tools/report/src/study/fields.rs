//! The fields of `result.json` that the report knows by name.

use std::sync::LazyLock;

use serde_json::{Value, json};
use vlab_experiment::results::Counts;

pub const MODE: &str = "mode";
pub const RELEASE: &str = "vlab_version";
pub const SEED: &str = "seed";
pub const CONVERGENCE: &str = "convergence_s";
pub const FAULTS: &str = "faults";
pub const RECOVERY: &str = "recovery_s";
pub const RIGHT_SHARE: &str = "right_share";
pub const STABLE_SHARE: &str = "stable_share";
pub const LEGITIMATE_SHARE: &str = "legitimate_share";
pub const RELAPSES: &str = "relapses";
pub const CVF_RATE: &str = "cvfs_per_1000_moves";
pub const CONSISTENCY_FAULTS: [&str; 5] = [CVF_RATE, "cvfs", "overlaps", "aborts", "stale_writes"];
/// The counters that share out the clients' time, with their titles.
pub const ACTIVITIES: [(&str, &str); 4] = [
    ("time_share.locks", "Locks"),
    ("time_share.reads", "Reads"),
    ("time_share.writes", "Writes"),
    ("time_share.backoff", "Back-off or idle"),
];

/// The counters that a result also gives up to its last change.
pub static COUNTS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let counts = Counts { time_share: Some(Default::default()), ..Counts::default() };
    flatten(json!(counts)).into_iter().map(|(name, _)| name).collect()
});

pub fn is_count(counter: &str) -> bool {
    COUNTS.iter().any(|count| count == counter)
}

/// The fields of an object, with those of inner ones under names like `time_share.locks`.
pub fn flatten(object: Value) -> Vec<(String, Value)> {
    let Value::Object(fields) = object else { return Vec::new() };
    let mut flat = Vec::new();
    for (name, value) in fields {
        if value.is_object() {
            let inner = flatten(value).into_iter();
            flat.extend(inner.map(|(inner, value)| (format!("{name}.{inner}"), value)));
        } else {
            flat.push((name, value));
        }
    }
    flat
}

/// As in `Stale writes` or `Elapsed (s)`.
pub fn title(name: &str) -> String {
    let words = match name.rsplit_once('_') {
        Some((quantity @ ("convergence" | "recovery"), "s")) => format!("{quantity} time (s)"),
        Some(("right", "share")) => "share of time right".to_owned(),
        Some(("legitimate", "share")) => "share of time legitimate".to_owned(),
        Some(("stable", "share")) => "share of time stable".to_owned(),
        Some((quantity, unit @ ("s" | "ms" | "hops"))) => format!("{quantity} ({unit})"),
        _ => name.to_owned(),
    };
    let mut words = words.replace('_', " ").replace('.', ": ");
    if let Some(first) = words.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    words
}

/// The [`title`] without its unit.
pub fn quantity(name: &str) -> String {
    title(name).split(" (").next().unwrap_or_default().to_owned()
}

pub fn show_value(name: &str, value: &Value) -> String {
    let joined =
        |parts: Vec<String>| if parts.is_empty() { "none".into() } else { parts.join("; ") };
    match value {
        Value::Null => "none".to_owned(),
        Value::Bool(is_on) => if *is_on { "on" } else { "off" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if name.ends_with("_s") => {
            format!("{} s", number.as_f64().unwrap_or_default())
        }
        Value::Number(number) => number.to_string(),
        Value::Array(items) => joined(items.iter().map(|item| show_value(name, item)).collect()),
        Value::Object(fields) => joined(
            fields.iter().map(|(key, value)| format!("{key}={}", show_value("", value))).collect(),
        ),
    }
}
