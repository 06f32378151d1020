//! One result for a person to read.

use passive_client::run::Verdict;

use super::{Backend, RunResult};
use crate::exit::Outcome;
use crate::experiment::Recovery;
use crate::output;

/// Three significant digits, or whole seconds.
pub fn format_seconds(seconds: f64) -> String {
    match seconds {
        100.0.. => format!("{seconds:.0} s"),
        10.0.. => format!("{seconds:.1} s"),
        1.0.. => format!("{seconds:.2} s"),
        _ => format!("{seconds:.3} s"),
    }
}

/// The result on standard output, as JSON or in words, and its warnings on standard error.
pub fn print_result(result: &RunResult, json: bool) -> Outcome<()> {
    result.details.warnings.iter().for_each(|warning| tracing::warn!("{}: {warning}", result.mode));
    Ok(if json { output::json(result) } else { output::line(summary(result)) }?)
}

fn summary(result: &RunResult) -> String {
    let RunResult { program, mode, route, seed, nodes, edges, moves, gets, puts, details, .. } =
        result;
    let (elapsed, reason) =
        (format_seconds(details.elapsed_s), details.reason.as_deref().unwrap_or_default());
    let verdict = match (result.verdict, result.convergence_s) {
        (Verdict::Converged, Some(time)) => {
            format!("converged in {}, answer checked", format_seconds(time))
        }
        (Verdict::Timeout, _) => format!("timeout after {elapsed}"),
        (Verdict::Wrong, _) => format!("wrong answer: {reason}"),
        (Verdict::Interrupted, _) => format!("interrupted after {elapsed}: {reason}"),
        _ => format!("failed: {reason}"),
    };
    let backend = match result.backend {
        Backend::Voldemort => "on Voldemort",
        Backend::Standin => "on the stand-in",
        Backend::Sim => "in virtual time",
    };
    let mut counts = format!("{moves} moves, {gets} gets, {puts} puts");
    let aborts = mode.is_monitored().then_some(result.aborts);
    for (count, name) in
        [(result.overlaps, "overlaps"), (aborts, "aborts"), (details.stale_writes, "stale writes")]
    {
        counts.extend(count.map(|count| format!(", {count} {name}")));
    }
    for Recovery { fault, recovery_s, .. } in &details.recoveries {
        counts += &match recovery_s {
            Some(time) => format!("\n  {fault}: recovered {} after its end", format_seconds(*time)),
            None => format!("\n  {fault}: no time to recover was measured"),
        };
    }
    format!(
        "{mode}: {verdict}\n  {program} of {nodes} nodes and {edges} edges {backend}, route {route}, seed {seed}: {counts}"
    )
}
