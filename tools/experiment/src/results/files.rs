//! The files of a result folder that hold the answer, the graph, the curves and the trace.

use std::io::{self, BufRead, Write};

use anyhow::Context;
use passive_client::run::Collected;
use passive_client::{Column, Graph, NodeId};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vlab_graphs::csv_cell;

use crate::spec::Names;

pub fn write_answer(out: &mut dyn Write, columns: &[Column], names: &Names) -> io::Result<()> {
    let mut table = csv::Writer::from_writer(out);
    let mut write_row = |first: &str, rest: Vec<&str>| {
        table.write_record([first].into_iter().chain(rest).map(|text| csv_cell(text).into_owned()))
    };
    write_row("node", columns.iter().map(|column| &*column.name).collect())?;
    for row in 0..columns.first().map_or(0, |column| column.cells.len()) {
        let cells = columns.iter().map(|column| &*column.cells[row]);
        write_row(&names.get(row as NodeId), cells.collect())?;
    }
    table.flush()
}

pub fn write_edges(out: &mut dyn Write, graph: &Graph, names: &Names) -> io::Result<()> {
    vlab_graphs::write::sheet(out, &graph.clone().with_names(names.iter()))
}

pub fn write_curves(out: &mut dyn Write, collected: &Collected) -> io::Result<()> {
    writeln!(out, "curve,time_s,value")?;
    for (time, rate) in &collected.throughput {
        writeln!(out, "operations_per_s,{},{rate:.1}", time.as_secs_f64())?;
    }
    for (time, count) in &collected.enabled {
        writeln!(out, "enabled_nodes,{},{count}", time.as_secs_f64())?;
    }
    Ok(())
}

pub fn write_json_lines(out: &mut dyn Write, lines: &[impl Serialize]) -> io::Result<()> {
    lines.iter().try_for_each(|line| writeln!(out, "{}", serde_json::to_string(line)?))
}

pub fn read_json_lines<T: DeserializeOwned>(file: impl BufRead) -> anyhow::Result<Vec<T>> {
    let lines = (1..).zip(file.lines()).map(|(number, line): (u64, _)| {
        // From text, serde_json's arbitrary precision garbles the numbers of a flattened struct.
        let parsed = serde_json::from_str(&line?).and_then(serde_json::from_value);
        parsed.with_context(|| format!("line {number} is damaged"))
    });
    lines.collect()
}
