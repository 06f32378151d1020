//! Reading the recorded files.

use serde_json::Value;

pub fn lines(name: &str) -> Vec<Value> {
    let path = format!("{}/tests/recorded/{name}.jsonl", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn text<'a>(line: &'a Value, field: &str) -> &'a str {
    line[field].as_str().unwrap_or_default()
}

/// The bytes of a line's `request` or `reply`.
pub fn bytes(line: &Value, part: &str) -> Vec<u8> {
    let Some(runs) = line[format!("{part}_runs")].as_array() else {
        return hex::decode(text(line, &format!("{part}_hex"))).unwrap();
    };
    let run = |run: &Value| {
        hex::decode(run[0].as_str().unwrap()).unwrap().repeat(run[1].as_u64().unwrap() as usize)
    };
    runs.iter().flat_map(run).collect()
}
