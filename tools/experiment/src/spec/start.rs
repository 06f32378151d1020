//! `--start`: the states that a run begins with.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

use passive_client::Registry;
use passive_client::run::{RunSpec, Start};
use serde::{Deserialize, Serialize};
use vlab_console::exit::{Failure, OrBadInput, Outcome};
use vlab_graphs::Answer;

use super::{NamedGraph, checksum};
use crate::lab::explain_run;

#[derive(Clone, Debug)]
pub struct StartFlag {
    pub start: Start,
    pub file: Option<PathBuf>,
}

impl FromStr for StartFlag {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let start = text.parse().unwrap_or(Start::File);
        Ok(Self { start, file: (start == Start::File).then(|| text.into()) })
    }
}

/// An `answer.csv`, with a row for each node of the graph.
#[derive(Clone, Serialize, Deserialize)]
pub struct StartRows {
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl StartFlag {
    pub fn read(&self, source: &NamedGraph) -> Outcome<Option<StartRows>> {
        let Some(path) = &self.file else { return Ok(None) };
        if !path.exists() {
            return Err(Failure::bad_input(format_args!(
                "--start takes zero, random or an answer.csv, and there is no file {}",
                path.display()
            )));
        }
        let answer = Answer::read(path).or_bad_input()?;
        let columns = answer.columns.clone();
        let names = source.graph.nodes().map(|node| source.graph.names().get(node).into_owned());
        Ok(Some(StartRows { columns, rows: answer.by_node(names).or_bad_input()? }))
    }
}

impl StartRows {
    pub fn checksum(&self) -> String {
        checksum(serde_json::json!(self).to_string())
    }

    /// The state of each node under the program of `spec`.
    pub fn states(
        &self,
        spec: &RunSpec,
        source: &NamedGraph,
        registry: &Registry,
    ) -> Outcome<Vec<String>> {
        let program = spec.in_memory(registry, &source.graph).map_err(explain_run)?;
        let state = |(node, row): (_, &Vec<String>)| {
            let cells: Vec<_> =
                self.columns.iter().zip(row).map(|(name, cell)| (&**name, &**cell)).collect();
            program.restore(node, &cells).map_err(|why| {
                let why = why.describe(|node| source.graph.names().get(node).into());
                Failure::bad_input(format_args!(
                    "{} cannot start from this file: {why}",
                    spec.program
                ))
            })
        };
        source.graph.nodes().zip(&self.rows).map(state).collect()
    }
}
