//! Windows, their medians, and the table.

use serde::{Deserialize, Serialize};
use serde_json::json;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;

use super::{Kind, Operation, name_of};

/// What a contender reports after each window.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Window {
    pub ops: u64,
    pub seconds: f64,
    /// User and system time of the whole process.
    pub cpu_seconds: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    /// Resident memory at the window's end, where the system tells it.
    pub memory_bytes: Option<u64>,
}

/// One contender's windows of one operation.
pub struct Series {
    /// `None` stands for the peer.
    kind: Option<Kind>,
    pub operation: Operation,
    pub windows: Vec<Window>,
}

/// Medians over the windows, or their ratios to the peer's.
#[derive(Clone, Copy, Serialize)]
struct Figures {
    rate: f64,
    cpu_us: f64,
    p50_us: f64,
    p99_us: f64,
    /// Not a number if it is unknown, which JSON writes as null.
    memory_bytes: f64,
}

pub fn label(kind: Option<Kind>) -> String {
    kind.map_or("peer".to_owned(), |kind| name_of(&kind))
}

impl Series {
    pub fn new(kind: Option<Kind>, operation: Operation) -> Self {
        Self { kind, operation, windows: Vec::new() }
    }

    fn median(&self, figure: impl Fn(&Window) -> f64) -> f64 {
        let mut values: Vec<f64> = self.windows.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values[(values.len() - 1) / 2].midpoint(values[values.len() / 2])
    }

    fn figures(&self) -> Figures {
        Figures {
            rate: self.median(|window| window.ops as f64 / window.seconds),
            cpu_us: self.median(|window| 1e6 * window.cpu_seconds / window.ops as f64),
            p50_us: self.median(|window| window.p50_us),
            p99_us: self.median(|window| window.p99_us),
            memory_bytes: self
                .median(|window| window.memory_bytes.map_or(f64::NAN, |bytes| bytes as f64)),
        }
    }
}

impl Figures {
    fn over(self, peer: Self) -> Self {
        Self {
            rate: self.rate / peer.rate,
            cpu_us: self.cpu_us / peer.cpu_us,
            p50_us: self.p50_us / peer.p50_us,
            p99_us: self.p99_us / peer.p99_us,
            memory_bytes: self.memory_bytes / peer.memory_bytes,
        }
    }

    /// Each figure as the table has it, with its number of decimals.
    fn cells(self, megabyte: f64) -> [(f64, usize); 5] {
        [
            (self.rate, 0),
            (self.cpu_us, 1),
            (self.p50_us, 0),
            (self.p99_us, 0),
            (self.memory_bytes / megabyte, 1),
        ]
    }
}

pub fn print(all: &[Series], as_json: bool) -> Outcome {
    let header = ["OP", "CONTENDER", "OPS/S", "CPU US/OP", "P50 US", "P99 US", "MEMORY MB"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for series in all {
        let operation = name_of(&series.operation);
        let contender = label(series.kind);
        let figures = series.figures();
        let peer =
            all.iter().find(|peer| peer.kind.is_none() && peer.operation == series.operation);
        let ratios =
            peer.filter(|_| series.kind.is_some()).map(|peer| figures.over(peer.figures()));
        if as_json {
            output::json(&json!({
                "op": operation, "contender": contender, "median": figures,
                "ratio_to_peer": ratios, "windows": series.windows,
            }))?;
        }
        let cells =
            figures.cells(1e6).into_iter().enumerate().map(|(column, (figure, decimals))| {
                match ratios
                    .map(|ratios| ratios.cells(1.0)[column].0)
                    .filter(|ratio| ratio.is_finite())
                {
                    _ if figure.is_nan() => "-".to_owned(),
                    Some(ratio) => format!("{figure:.decimals$} ({ratio:.2}x)"),
                    None => format!("{figure:.decimals$}"),
                }
            });
        rows.push([operation, contender].into_iter().chain(cells).collect());
    }
    if !as_json {
        output::line(output::table(&rows))?;
    }
    Ok(Exit::Done)
}
