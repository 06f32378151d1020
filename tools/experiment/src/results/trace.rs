//! `trace.jsonl`: one line for each move, in order of time.

use std::io::{self, BufRead, Write};

use anyhow::Context;
use passive_client::run::TracedMove;
use serde::{Deserialize, Serialize};

use crate::spec::Names;

#[derive(Serialize, Deserialize)]
pub struct TraceLine {
    pub time_s: f64,
    /// `None` for an injected fault.
    pub client: Option<u32>,
    pub node: String,
    pub old: Option<String>,
    pub new: String,
    pub read: Vec<ReadState>,
}

#[derive(Serialize, Deserialize)]
pub struct ReadState {
    pub node: String,
    pub state: Option<String>,
    pub stale: bool,
    /// If it was stale, the state that the node had by then.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current: Option<String>,
}

pub fn write(out: &mut dyn Write, trace: &[TracedMove], names: &Names) -> io::Result<()> {
    for traced in trace {
        let read = traced.read.iter().map(|read| ReadState {
            node: names.get(read.node).into_owned(),
            state: read.state.clone(),
            stale: read.superseded_by.is_some(),
            current: read.superseded_by.clone(),
        });
        let line = TraceLine {
            time_s: traced.time.as_secs_f64(),
            client: traced.client,
            node: names.get(traced.node).into_owned(),
            old: traced.old.clone(),
            new: traced.new.clone(),
            read: read.collect(),
        };
        writeln!(out, "{}", serde_json::to_string(&line)?)?;
    }
    Ok(())
}

pub fn read(file: impl BufRead) -> anyhow::Result<Vec<TraceLine>> {
    let parse = |(number, line): (u64, io::Result<String>)| {
        serde_json::from_str(&line?).with_context(|| format!("line {number} is no move"))
    };
    (1..).zip(file.lines()).map(parse).collect()
}
