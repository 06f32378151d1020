//! Windows, their medians, one histogram over all of them, and the table.

use serde::{Deserialize, Serialize};
use serde_json::json;
use vlab_console::exit::{Exit, Outcome};
use vlab_console::output;

use super::workload::{Kind, Operation, Workload, label, name_of};
use crate::load::{Latencies, median};

/// What a contender reports after each window.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    /// The requests that succeeded.
    pub ops: u64,
    pub seconds: f64,
    /// User and system time of the whole process.
    pub cpu_seconds: f64,
    pub p50_us: f64,
    pub p99_us: f64,
    /// Resident memory at the window's end, where the system tells it.
    pub memory_bytes: Option<u64>,
    #[serde(default)]
    pub errors: u64,
    /// Writes that did not reach a replica, whether or not their puts succeeded.
    #[serde(default)]
    pub missed_writes: u64,
    /// Each latency, with how many requests had it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub latencies_us: Vec<(u64, u64)>,
}

/// One contender's windows of one operation.
pub struct Series {
    /// `None` stands for the peer.
    kind: Option<Kind>,
    pub operation: Operation,
    windows: Vec<Window>,
    latencies: Latencies,
}

/// Medians over the windows, or their ratios to the peer's. Here and in [`Overall`], a figure that
/// is unknown is not a number, which JSON writes as null.
#[derive(Clone, Copy, Serialize)]
struct Medians {
    rate: f64,
    cpu_us: f64,
    p50_us: f64,
    p99_us: f64,
    memory_bytes: f64,
}

/// Taken over every request of every window.
#[derive(Clone, Copy, Serialize)]
struct Overall {
    p50_us: f64,
    p99_us: f64,
    p999_us: f64,
    max_us: f64,
    errors: u64,
    missed_writes: u64,
}

impl Series {
    pub fn new(kind: Option<Kind>, operation: Operation) -> Self {
        Self { kind, operation, windows: Vec::new(), latencies: Latencies::default() }
    }

    pub fn add(&mut self, mut window: Window) {
        for (micros, count) in std::mem::take(&mut window.latencies_us) {
            self.latencies.add(micros, count);
        }
        self.windows.push(window);
    }

    fn medians(&self) -> Medians {
        let of = |figure: fn(&Window) -> f64| median(self.windows.iter().map(figure));
        Medians {
            rate: of(|window| window.ops as f64 / window.seconds),
            cpu_us: of(|window| 1e6 * window.cpu_seconds / (window.ops + window.errors) as f64),
            p50_us: of(|window| window.p50_us),
            p99_us: of(|window| window.p99_us),
            memory_bytes: of(|window| window.memory_bytes.map_or(f64::NAN, |bytes| bytes as f64)),
        }
    }

    fn overall(&self) -> Overall {
        // A peer need not report its latencies.
        let is_known = self.latencies.count() > 0;
        let [p50_us, p99_us, p999_us, max_us] = [0.5, 0.99, 0.999, 1.0]
            .map(|quantile| if is_known { self.latencies.micros_at(quantile) } else { f64::NAN });
        let errors = self.windows.iter().map(|window| window.errors).sum();
        let missed_writes = self.windows.iter().map(|window| window.missed_writes).sum();
        Overall { p50_us, p99_us, p999_us, max_us, errors, missed_writes }
    }

    /// Each figure of the table, with its number of decimals.
    fn columns(&self) -> [(f64, usize); 7] {
        let Medians { rate, cpu_us, memory_bytes, .. } = self.medians();
        let Overall { p50_us, p99_us, p999_us, max_us, .. } = self.overall();
        let memory = memory_bytes / 1e6;
        [(rate, 0), (cpu_us, 1), (p50_us, 0), (p99_us, 0), (p999_us, 0), (max_us, 0), (memory, 1)]
    }

    fn row(&self, peer: Option<&Self>) -> Vec<String> {
        let mut row = vec![name_of(&self.operation), label(self.kind)];
        let peers = peer.map_or([(f64::NAN, 0); 7], Self::columns);
        for ((figure, decimals), (peers, _)) in self.columns().into_iter().zip(peers) {
            row.push(match figure / peers {
                _ if figure.is_nan() => "-".to_owned(),
                ratio if ratio.is_finite() => format!("{figure:.decimals$} ({ratio:.2}x)"),
                _ => format!("{figure:.decimals$}"),
            });
        }
        row.push(self.overall().errors.to_string());
        row
    }
}

impl Medians {
    fn over(self, peer: Self) -> Self {
        Self {
            rate: self.rate / peer.rate,
            cpu_us: self.cpu_us / peer.cpu_us,
            p50_us: self.p50_us / peer.p50_us,
            p99_us: self.p99_us / peer.p99_us,
            memory_bytes: self.memory_bytes / peer.memory_bytes,
        }
    }
}

pub fn print(all: &[Series], workload: &Workload, as_json: bool) -> Outcome {
    let header = "OP,CONTENDER,OPS/S,CPU US/OP,P50 US,P99 US,P99.9 US,MAX US,MEMORY MB,ERRORS";
    let mut rows = vec![header.split(',').map(String::from).collect()];
    for series in all {
        let is_peer = |other: &&Series| other.kind.is_none() && other.operation == series.operation;
        let peer = if series.kind.is_some() { all.iter().find(is_peer) } else { None };
        rows.push(series.row(peer));
        if as_json {
            output::json(&json!({
                "op": name_of(&series.operation),
                "contender": label(series.kind),
                "asked_rate": workload.rate,
                "put_reads_version": workload.put_reads_version(),
                "median": series.medians(),
                "overall": series.overall(),
                "ratio_to_peer": peer.map(|peer| series.medians().over(peer.medians())),
                "windows": series.windows,
            }))?;
        }
    }
    if !as_json {
        output::line(output::table(&rows))?;
    }
    let missed: u64 = all.iter().map(|series| series.overall().missed_writes).sum();
    if missed > 0 {
        tracing::warn!("{missed} writes did not reach their replica");
    }
    if !workload.put_reads_version() && all.iter().any(|series| series.operation != Operation::Get)
    {
        output::note(
            "These puts omit the version read that an application's put makes first; \
             --read-version includes it.",
        );
    }
    Ok(Exit::Done)
}
