//! `input.json.gz`: the graph, the partition and the start of a run that took any of them from a file.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::sync::Arc;

use anyhow::ensure;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use passive_client::{Graph, NodeId};
use serde::{Deserialize, Serialize};

use crate::spec::{Input, NamedGraph, Names, StartRows};

const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct KeptInput {
    format: u32,
    names: Names,
    /// In the order of [`Graph::edges`].
    edges: Vec<(NodeId, NodeId)>,
    weights: Option<Vec<f64>>,
    /// Each node's client.
    owners: Vec<u32>,
    #[serde(default)]
    start: Option<StartRows>,
}

pub fn write(out: &mut dyn Write, input: &Input) -> io::Result<()> {
    let graph = &input.source.graph;
    let weights = || graph.edges().map(|(a, b)| graph.weight(a, b)).collect();
    let kept = KeptInput {
        format: FORMAT,
        names: graph.names().clone(),
        edges: graph.edges().collect(),
        weights: graph.is_weighted().then(weights),
        owners: input.owners.clone(),
        start: input.start.as_deref().cloned(),
    };
    let mut zipped = BufWriter::new(GzEncoder::new(out, Compression::fast()));
    serde_json::to_writer(&mut zipped, &kept)?;
    zipped.into_inner().map_err(io::IntoInnerError::into_error)?.try_finish()
}

/// The caller compares the checksums with the result's.
pub fn read(file: impl Read, clients: u32) -> anyhow::Result<Input> {
    let KeptInput { format, names, edges, weights, owners, start } =
        serde_json::from_reader(BufReader::new(GzDecoder::new(file)))?;
    ensure!(format <= FORMAT, "it has format {format}, and this release reads up to {FORMAT}");
    let nodes = owners.len();
    ensure!(edges.iter().all(|&(a, b)| (a.max(b) as usize) < nodes), "an edge has no such node");
    let mut graph = Graph::from_edges(nodes, &edges);
    if let Some(weights) = weights {
        let weight = |edge| weights.get(edges.binary_search(&edge).ok()?).copied();
        graph = graph.with_weights(|a, b| weight((a, b)).unwrap_or(1.0));
    }
    let source =
        NamedGraph::new(graph.with_names(names.iter())).map_err(|failure| failure.error)?;
    Ok(Input { source: Arc::new(source), clients, owners, start: start.map(Arc::new) })
}
