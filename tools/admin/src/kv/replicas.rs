//! `vlab kv replicas`: one key as each of its replicas holds it.

use bytes::Bytes;
use futures_util::future::join_all;
use serde_json::{Value, json};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;
use voldemort_proto::{Copies, CopyState, Error, Versioned};

use super::Shell;
use super::notation::Notation;

type Answer = Result<Vec<Versioned>, Error>;

impl Shell {
    /// Exits with 1 if a replica did not answer, or if they are in conflict.
    pub(super) async fn replicas(&self, text: &str) -> Outcome {
        let values = &self.values();
        let answers = self.ask_replicas(&self.key(text)?).await;
        let answered = answers.iter().filter_map(|(node, it)| Some((*node, it.clone().ok()?)));
        let copies: Copies = answered.collect();
        let states = copies.states();

        let mut rows =
            vec![["NODE", "ADDRESS", "STATE", "CLOCK", "VALUE"].map(String::from).to_vec()];
        for &(node, ref answer) in &answers {
            let address = self.address(node);
            let state = states.iter().find(|(id, _)| *id == node);
            let state = state.map_or("failed".to_owned(), |(_, state)| state.to_string());
            let versions = answer.as_deref().unwrap_or_default();
            let error = answer.as_ref().err().map(reason);
            if self.json {
                let versions: Vec<_> =
                    versions.iter().map(|version| describe(values, version)).collect();
                output::json(&json!({
                    "key": text, "node": node, "address": address, "state": state,
                    "versions": versions, "error": error,
                }))?;
                continue;
            }
            let row =
                |clock, last| vec![node.to_string(), address.clone(), state.clone(), clock, last];
            if versions.is_empty() {
                rows.push(row("-".to_owned(), error.unwrap_or_else(|| "(absent)".to_owned())));
            }
            for version in versions {
                let value = decoded(values, version).map(|value| value.to_string());
                let value =
                    value.unwrap_or_else(|| format!("(hex) {}", hex::encode(&version.value)));
                rows.push(row(version.clock.to_string(), value));
            }
        }
        if !self.json {
            output::line(output::table(&rows))?;
        }
        if states.iter().any(|(_, state)| *state == CopyState::Unconfirmed) {
            tracing::warn!(
                "only some replicas hold {text:?}. If it was deleted, delete it again; if not, a \
                 read of every replica copies it to the rest"
            );
        }
        let conflict = self.warn_of_conflict(text, &copies.versions());
        Ok(if conflict || states.len() < answers.len() { Exit::Failed } else { Exit::Done })
    }

    /// Voldemort keeps no trace of a delete, so one replica that missed it undoes it.
    pub(super) async fn warn_of_missed_delete(&self, key: &Bytes) {
        let answers = self.ask_replicas(key).await;
        let missed = answers.iter().filter(|(_, answer)| !answer.as_ref().is_ok_and(Vec::is_empty));
        let missed: Vec<_> = missed.map(|(node, _)| node.to_string()).collect();
        if !missed.is_empty() {
            let n = self.store.replication_factor();
            tracing::warn!(
                "not every replica took the delete: node {} may still hold the key, and then the \
                 key can return on all of them. Once every node is up, delete it again with \
                 --quorum {n},{n}",
                missed.join(", ")
            );
        }
    }

    async fn ask_replicas(&self, key: &Bytes) -> Vec<(u16, Answer)> {
        let nodes = self.store.replicas(key).into_iter();
        join_all(nodes.map(async |node| (node, self.store.replica(node).get(key.clone()).await)))
            .await
    }
}

fn reason(error: &Error) -> String {
    match error.failures() {
        [] => error.to_string(),
        [failure, ..] if failure.address == failure.advertised => failure.cause.to_string(),
        [failure, ..] => format!("{} (advertised as {})", failure.cause, failure.advertised),
    }
}

fn decoded(values: &Notation, version: &Versioned) -> Option<Value> {
    values.value(&version.value).ok()
}

/// One damaged copy must not hide the others, so it is shown in hex.
fn describe(values: &Notation, version: &Versioned) -> Value {
    let (field, value) = match decoded(values, version) {
        Some(value) => ("value", value),
        None => ("value_hex", hex::encode(&version.value).into()),
    };
    json!({field: value, "clock": version.clock.entries(), "timestamp": version.clock.timestamp()})
}
