//! `vlab kv get` and `get-all`.

use std::io::IsTerminal;

use serde_json::json;
use vlab_console::cluster::explain;
use vlab_console::exit::{Exit, Failure, Outcome};
use vlab_console::output;
use voldemort_proto::{Versioned, latest};

use super::notation::{Notation, Origin};
use super::shell::Shell;

/// What a read found for one key.
struct Found<'a> {
    key: &'a str,
    /// Those to print.
    versions: Vec<Versioned>,
    siblings: usize,
    conflict: bool,
}

impl Shell {
    pub async fn get(&self, key: &str, all_siblings: bool) -> Outcome {
        let values = self.values();
        let versions = self.store.get(self.key(key)?).await.map_err(explain)?;
        let found = self.found(key, versions, all_siblings);
        if found.siblings > found.versions.len() {
            let siblings = found.siblings;
            tracing::warn!("this is the latest of {siblings} versions; --siblings prints them all");
        }
        if self.json {
            found.print_json(&values)?;
        } else {
            for version in &found.versions {
                let text = values.text(&version.value)?;
                if all_siblings {
                    print(&[&on_one_line(&text), b"\n"])?;
                } else if values.is_binary() && !std::io::stdout().is_terminal() {
                    print(&[&text])?;
                } else {
                    print(&[&text, b"\n"])?;
                }
            }
        }
        if found.siblings == 0 {
            return Err(Failure::failed(format_args!("the key {key:?} is absent")));
        }
        Ok(Exit::Done)
    }

    pub async fn get_all(&self, texts: &[String]) -> Outcome {
        let values = self.values();
        let notation = self.keys();
        let keys = texts.iter().map(|text| notation.read(text.as_bytes(), Origin::Lookup));
        let keys = keys.collect::<Outcome<Vec<_>>>()?;
        let stored = self.store.get_all(keys.clone()).await.map_err(explain)?;
        for (text, key) in texts.iter().zip(&keys) {
            let found = self.found(text, stored.get(key).cloned().unwrap_or_default(), false);
            if self.json {
                found.print_json(&values)?;
            } else if let Some(version) = found.versions.first() {
                let value = on_one_line(&values.text(&version.value)?);
                print(&[&on_one_line(text.as_bytes()), b"\t", &value, b"\n"])?;
            }
        }
        Ok(Exit::Done)
    }

    fn found<'a>(&self, key: &'a str, versions: Vec<Versioned>, all_siblings: bool) -> Found<'a> {
        let siblings = versions.len();
        let conflict = self.warn_of_conflict(key, &versions);
        let versions = if all_siblings { versions } else { Vec::from_iter(latest(versions)) };
        Found { key, versions, siblings, conflict }
    }
}

impl Found<'_> {
    fn print_json(&self, values: &Notation) -> Outcome<()> {
        if self.siblings == 0 {
            output::json(&json!({"key": self.key, "value": null, "siblings": 0, "absent": true}))?;
        }
        for version in &self.versions {
            let mut line = json!({
                "key": self.key,
                "value": values.value(&version.value)?,
                "clock": version.clock.entries(),
                "timestamp": version.clock.timestamp(),
                "siblings": self.siblings,
            });
            if self.conflict {
                line["conflict"] = true.into();
            }
            output::json(&line)?;
        }
        Ok(())
    }
}

fn print(pieces: &[&[u8]]) -> anyhow::Result<()> {
    output::stream(|out| pieces.iter().try_for_each(|piece| out.write_all(piece)))
}

/// With the escapes of tab-separated files, so that one value cannot pass for several.
fn on_one_line(text: &[u8]) -> Vec<u8> {
    let mut line = Vec::with_capacity(text.len());
    for &byte in text {
        match byte {
            b'\t' | b'\n' | b'\r' | b'\\' => line.extend(byte.escape_ascii()),
            _ => line.push(byte),
        }
    }
    line
}
