//! Which of a run's settings make a case, and which a variant of its mode.

use std::time::Duration;

use delay_proxy::model::Delay;
use passive_client::run;
use serde_json::{Map, Value, json};

use crate::graph::GraphSpec;
use crate::results::RunResult;

/// Settings by their names in `result.json`, in a fixed order.
pub type Settings = Map<String, Value>;

/// The settings of the run's case, and those in which it departs from its plain mode.
///
/// Whatever is not named here belongs to the case, so a new setting keeps runs apart by itself.
pub fn split(result: &RunResult) -> (Settings, Settings) {
    let setup = &result.setup;
    let head = json!({
        "program": result.program,
        "graph": setup.graph,
        "backend": result.backend,
        "route": result.route,
    });
    let mut case: Settings = [head, json!(setup)].into_iter().flat_map(fields).collect();
    case.insert("vlab_version".to_owned(), json!(result.details.vlab_version));
    if setup.graph.parse::<GraphSpec>().is_ok_and(|graph| graph.depends_on_seed()) {
        case.insert("graph_checksum".to_owned(), Value::Null);
    }

    let mut plain = run::Settings::default();
    plain.mode = result.mode;
    let mut variant = Settings::new();
    let (reads, writes) = (setup.required_reads, setup.required_writes);
    case.retain(|name, _| !matches!(name.as_str(), "required_reads" | "required_writes"));
    if (reads, writes) != plain.quorum_for(setup.replicas) {
        variant.insert("quorum".to_owned(), json!(format!("R{reads}W{writes}")));
    }
    let usual = json!({
        "pick": plain.pick,
        "skip": plain.skip,
        "markers": plain.markers,
        "monitors": plain.monitors,
        "monitor_rtt": setup.rtt.as_deref().and_then(far_delay).map(|far| far.to_string()),
        "clock_test": plain.clock_test,
        "skew_bound_s": plain.skew_bound.as_secs_f64(),
        "in_flight": plain.in_flight,
        "audit": plain.audit,
        "time_limit_s": null,
    });
    for (name, usual) in fields(usual) {
        let value = case.shift_remove(&name).filter(|value| !value.is_null() && *value != usual);
        variant.extend(value.map(|value| (name, value)));
    }
    (case, variant)
}

pub fn fields(object: Value) -> Settings {
    if let Value::Object(fields) = object { fields } else { Settings::new() }
}

/// None for delays drawn from a file, since a report reads only result folders.
fn far_delay(rtt: &str) -> Option<Delay> {
    rtt.rsplit('/').next().filter(|_| !rtt.contains("file:"))?.parse().ok()
}

/// The mean round trip added to the far nodes, if the settings tell.
pub fn far_rtt(settings: &Settings) -> Option<Duration> {
    settings["rtt"].as_str().map_or(Some(Duration::ZERO), |rtt| Some(far_delay(rtt)?.mean()))
}

pub fn show_name(name: &str) -> String {
    name.strip_suffix("_s").unwrap_or(name).replace('_', " ")
}

pub fn show_value(name: &str, value: &Value) -> String {
    match value {
        Value::Null => "none".to_owned(),
        Value::Bool(is_on) => if *is_on { "on" } else { "off" }.to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if name.ends_with("_s") => {
            format!("{} s", number.as_f64().unwrap_or_default())
        }
        Value::Array(items) if items.is_empty() => "none".to_owned(),
        Value::Array(items) => {
            items.iter().map(|item| show_value(name, item)).collect::<Vec<_>>().join("; ")
        }
        other => other.to_string(),
    }
}

/// As in `pick coin`, `markers` or `time limit 60 s`.
pub fn show(name: &str, value: &Value) -> String {
    match (name, value) {
        (_, Value::Bool(true)) => show_name(name),
        ("program" | "graph" | "quorum", _) => show_value(name, value),
        _ => format!("{} {}", show_name(name), show_value(name, value)),
    }
}
