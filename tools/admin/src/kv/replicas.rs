//! `vlab kv route` and `replicas`: where a key is kept, and what each replica holds.

use bytes::Bytes;
use futures_util::future::join_all;
use serde_json::{Value, json};
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;
use voldemort_proto::{Copies, CopyState, Error, Versioned};

use super::notation::Notation;
use super::shell::Shell;
use crate::store::listed;

type Answer = Result<Vec<Versioned>, Error>;

impl Shell {
    pub fn route(&self, key: &str) -> Outcome {
        let placement = self.store.placement(&self.key(key)?);
        let partitions = &placement.partitions;
        let nodes = &placement.nodes;
        if self.json {
            output::json(&json!({"key": key, "partitions": partitions, "nodes": nodes}))?;
            return Ok(Exit::Done);
        }
        let mut rows = vec![["NODE", "PARTITION", "ADDRESS"].map(String::from).to_vec()];
        for (index, &node) in nodes.iter().enumerate() {
            let partition = partitions.get(index).map_or("-".to_owned(), u16::to_string);
            rows.push(vec![node.to_string(), partition, self.address(node)]);
        }
        output::line(output::table(&rows))?;
        Ok(Exit::Done)
    }

    /// Exits with 1 if a replica did not answer, or if they are in conflict.
    pub async fn replicas(&self, text: &str) -> Outcome {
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

    /// Voldemort keeps no trace of a delete, so one replica that missed it undoes it. Returns the
    /// nodes that may have.
    pub async fn warn_of_missed_delete(&self, key: &Bytes) -> Vec<u16> {
        let answers = self.ask_replicas(key).await;
        let missed = answers.iter().filter(|(_, answer)| !answer.as_ref().is_ok_and(Vec::is_empty));
        let missed: Vec<_> = missed.map(|(node, _)| *node).collect();
        if !missed.is_empty() {
            tracing::warn!(
                "not every replica took the delete: node {} may still hold the key, and then the \
                 key can return on all of them. Once every node is up, delete it again",
                listed(&missed)
            );
        }
        missed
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
