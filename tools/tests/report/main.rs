//! `vlab report`, as a user runs it.

mod figures;
mod files;
mod recovery;
mod sameness;
mod studies;
mod tables;
mod text;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::{Value, json};

type Row = HashMap<String, String>;

/// A working folder, with results under `runs`.
struct Lab(tempfile::TempDir);

impl Lab {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes a result with chosen figures into `runs/FOLDER`.
    fn add(&self, folder: &str, mode: &str, seed: u64, seconds: f64, changes: Value) {
        let mut result = json!({
            "format": 1, "verdict": "converged", "backend": "sim", "program": "coloring",
            "mode": mode, "route": "master", "seed": seed, "nodes": 10, "edges": 30,
            "convergence_s": seconds, "wall_s": 1.0, "gets": 5, "puts": 4, "moves": 3,
            "overlaps": null, "aborts": 0, "graph": "regular:10", "rtt": "2ms/50ms",
            "replicas": 3, "required_reads": 1, "required_writes": if mode == "seq" { 3 } else { 1 },
            "counters_complete": true, "clients": 10, "machines": 6, "at_convergence": {"gets": 2},
        });
        for (name, value) in changes.as_object().unwrap() {
            result[name] = value.clone();
        }
        self.write(&format!("runs/{folder}/result.json"), result.to_string());
    }

    /// Runs `vlab` with arguments that are separated by spaces.
    fn vlab(&self, arguments: &str) -> Output {
        let mut command = Command::new(env!("CARGO_BIN_EXE_vlab"));
        command.current_dir(self.0.path()).env_remove("VLAB_BOOTSTRAP");
        command.args(arguments.split_whitespace()).output().unwrap()
    }

    /// Draws the report, and gives what `--json` prints.
    fn report(&self) -> Value {
        self.report_with("")
    }

    fn report_with(&self, flags: &str) -> Value {
        let output = self.vlab(&format!("report runs --json {flags}"));
        assert!(output.status.success(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// Draws the report, and gives the comparison that it prints.
    fn printed(&self) -> String {
        String::from_utf8(self.vlab("report runs").stdout).unwrap()
    }

    fn file(&self, name: &str) -> String {
        fs::read_to_string(self.path("runs/report").join(name)).unwrap()
    }

    fn rows(&self, name: &str) -> Vec<Row> {
        let text = self.file(name);
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    fn column(&self, name: &str, heading: &str) -> Vec<String> {
        self.rows(name).iter().map(|row| row[heading].clone()).collect()
    }

    /// The texts that a figure shows. It must be well-formed XML.
    fn texts(&self, name: &str) -> Vec<String> {
        let svg = self.file(name);
        assert!(!svg.contains("NaN") && !svg.contains("inf"), "{svg}");
        let document = roxmltree::Document::parse(&svg).unwrap();
        let texts = document.descendants().filter(|node| node.has_tag_name("text"));
        texts.filter_map(|node| Some(node.text()?.to_owned())).collect()
    }
}

fn files(report: &Value) -> Vec<&str> {
    report["files"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()).collect()
}

#[track_caller]
fn assert_near(cell: &str, expected: f64) {
    assert!((cell.parse::<f64>().unwrap() - expected).abs() < 1e-3, "{cell} is not {expected}");
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
