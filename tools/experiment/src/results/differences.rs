//! Whether two folders hold the same figures.

use passive_client::run::Trace;
use serde_json::{Value, json};

use super::Folder;

/// Words, real times, the lab's own traffic, and what says who made the result and why.
const NO_FIGURES: &[&str] = &[
    "reason",
    "cvfs_unknown",
    "trace",
    "warnings",
    "wall_s",
    "load_s",
    "total_s",
    "control_requests",
    "vlab_version",
    "vlab_commit",
    "identity",
    "until_ci",
];

/// In words, each figure of `original` that `repeated` does not have. A later release may record
/// more, which is no difference.
pub fn differences(original: &Folder, repeated: &Folder) -> anyhow::Result<Vec<String>> {
    let then = original.read_fields()?.unwrap_or_default();
    let now = repeated.read_fields()?.unwrap_or_default();
    let mut found = Vec::new();
    for (name, then) in then.as_object().into_iter().flatten() {
        if !NO_FIGURES.contains(&name.as_str()) {
            compare(name, then, &now[name], &mut found);
        }
    }
    found.extend(
        original.files_differing_from(repeated).into_iter().map(|name| format!("{name} differs")),
    );
    if let Some(then) = original.read_trace()?
        && Some(moves_of(&then)) != repeated.read_trace()?.as_ref().map(moves_of)
    {
        found.push("trace.jsonl differs".to_owned());
    }
    Ok(found)
}

/// What every release has recorded of the moves, in an order that does not depend on the release.
fn moves_of(trace: &Trace) -> Vec<String> {
    let moves = trace.lines.iter().map(|line| {
        let read: Vec<_> = line.read.iter().map(|it| (&it.node, &it.state, &it.current)).collect();
        json!([line.time_s, line.client, line.node, line.old, line.new, read]).to_string()
    });
    let mut moves: Vec<_> = moves.collect();
    moves.sort_unstable();
    moves
}

fn compare(name: &str, then: &Value, now: &Value, found: &mut Vec<String>) {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            for (inner, then) in fields {
                compare(&format!("{name}.{inner}"), then, &now[inner], found);
            }
        }
        (Value::Array(items), Value::Array(others)) if items.len() == others.len() => {
            for (place, (then, now)) in items.iter().zip(others).enumerate() {
                compare(&format!("{name}[{place}]"), then, now, found);
            }
        }
        // What was not known then, as the cvfs of a full journal are without a trace, cannot differ.
        (Value::Null, _) if name.contains("cvfs") => {}
        // Another program may have saved 1.0 as 1.
        _ if then == now || (then.is_f64() || now.is_f64()) && then.as_f64() == now.as_f64() => {}
        _ => found.push(format!("{name} was {then} and is {now}")),
    }
}
