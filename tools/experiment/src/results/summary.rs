//! One result for a person to read.

use passive_client::run::{
    Counts, Figures, MonitorView, PredicateReport, Recovery, Verdict, Violation,
};
use vlab_console::exit::Outcome;
use vlab_console::output::{self, counted};

use super::record::RunResult;
use crate::spec::Backend;
use crate::stats::mean;

/// The summary spells out this many violations of a predicate.
const VIOLATIONS_SHOWN: usize = 5;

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
/// `name` tells the run from the others of its command.
pub fn print_result(name: &str, result: &RunResult, json: bool) -> Outcome<()> {
    result.outcome.warnings.iter().for_each(|warning| tracing::warn!("{name}: {warning}"));
    if let Some(why) = &result.outcome.distortion {
        tracing::warn!(
            "{name}: distorted, so its times enter no average: {why}; \
             use fewer clients on each host, a longer --rtt, or --sim"
        );
    }
    if json {
        return Ok(output::json(result)?);
    }
    let mark = if result.outcome.distorted { " (distorted)" } else { "" };
    Ok(output::line(format_args!("{name}: {}{mark}\n  {}", verdict(result), details(result)))?)
}

fn verdict(RunResult { outcome, .. }: &RunResult) -> String {
    let elapsed = format_seconds(outcome.elapsed_s);
    let reason = outcome.reason.as_deref().unwrap_or_default();
    match (outcome.verdict, outcome.convergence_s) {
        (Verdict::Converged, Some(time)) if outcome.relapses.is_some() => {
            format!("legitimate after {}{}", format_seconds(time), relapses(outcome))
        }
        (Verdict::Converged, Some(last_change)) if !outcome.recoveries.is_empty() => {
            let first = outcome
                .first_convergence_s
                .map(|time| format!("first stable after {}, ", format_seconds(time)));
            let check =
                if outcome.checked == Some(false) { "nothing checked" } else { "answer checked" };
            format!(
                "converged; {}last change at {}, {check}",
                first.unwrap_or_default(),
                format_seconds(last_change)
            )
        }
        (Verdict::Converged, Some(time)) if outcome.checked == Some(false) => {
            let time = format_seconds(time);
            format!("converged in {time}; the script has no check, so nothing was checked")
        }
        (Verdict::Converged, Some(time)) => {
            format!("converged in {}, answer checked", format_seconds(time))
        }
        (Verdict::Timeout, _) => format!("timeout after {elapsed}: {reason}"),
        (Verdict::Wrong, _) => format!("wrong answer: {reason}"),
        (Verdict::Interrupted, _) => format!("interrupted after {elapsed}: {reason}"),
        _ => format!("failed: {reason}"),
    }
}

fn relapses(outcome: &Figures) -> String {
    let Some((share, end)) = outcome.legitimate_share.zip(outcome.observed_s) else {
        return String::new();
    };
    let end = format_seconds(end);
    match outcome.relapses.unwrap_or_default() {
        0 => format!(", and without a relapse until {end}"),
        count => format!(
            ", and then for {:.2}% of the time until {end}, with {} ({} by a cvf)",
            100.0 * share,
            counted(count as usize, "relapse"),
            outcome.relapses_by_cvf.unwrap_or_default()
        ),
    }
}

fn details(RunResult { spec, outcome, .. }: &RunResult) -> String {
    let backend = match spec.setup.backend {
        Backend::Voldemort => "on Voldemort",
        Backend::Standin => "on the stand-in",
        Backend::Sim => "in virtual time",
    };
    let Counts { moves, gets, puts, overlaps, false_alarms, aborts, switches, .. } =
        outcome.at_convergence.unwrap_or(outcome.whole_run);
    let mut text = format!(
        "{} of {} nodes and {} edges {backend}, route {}, seed {}: {moves} moves, {gets} gets, {puts} puts",
        spec.run.program, outcome.nodes, outcome.edges, spec.run.route, spec.run.seed,
    );
    let aborts = spec.run.plan().is_monitored().then_some(aborts);
    let switches = spec.run.notices_to_switch().and(Some(switches));
    let false_alarms =
        if spec.run.monitor_view == MonitorView::Replicas { false_alarms } else { None };
    let optional = [
        (overlaps, "overlap", "overlaps"),
        (false_alarms, "false alarm", "false alarms"),
        (aborts, "abort", "aborts"),
        (switches, "switch", "switches"),
        (outcome.cvfs, "cvf", "cvfs"),
        (outcome.stale_writes, "write on a superseded state", "writes on a superseded state"),
    ];
    for (count, one, many) in optional {
        text.extend(
            count.map(|count| format!(", {count} {}", if count == 1 { one } else { many })),
        );
    }
    if outcome.at_convergence.is_none() {
        text += " in the whole run";
    }
    if let Some(close @ 1..) = outcome.close_cvfs {
        text += &format!("\n  {close} of the cvfs rest on an order that clock skew could reverse");
    }
    text.extend(outcome.watched_predicates.iter().map(predicate));
    let mut faults: Vec<&str> = Vec::new();
    for Recovery { fault, .. } in &outcome.recoveries {
        if !faults.contains(&&**fault) {
            faults.push(fault);
            text += &format!("\n  {fault}: {}", recovery(fault, outcome));
        }
    }
    text
}

fn predicate(report: &PredicateReport) -> String {
    let count = report.violations.len();
    let mut text = format!("\n  {}: {}", report.predicate, counted(count, "violation"));
    if let Some(known) = report.known_until_s {
        text += &format!(" in the first {}", format_seconds(known));
    }
    if report.false_alarms > 0 {
        text += &format!(", {}", counted(report.false_alarms as usize, "false alarm"));
    }
    if !report.terms_never_held.is_empty() {
        text += &format!("; {} never held", report.terms_never_held.join(", "));
    }
    text.extend(report.violations.iter().take(VIOLATIONS_SHOWN).map(violation));
    if count > VIOLATIONS_SHOWN {
        text += &format!("\n    and {} more in result.json", count - VIOLATIONS_SHOWN);
    }
    text
}

fn violation(found: &Violation) -> String {
    let lasting = match found.until_s {
        Some(until) => format!("for {}", format_seconds(until - found.from_s)),
        None => "on".to_owned(),
    };
    let doubt = if found.close { ", which is within the clocks' skew" } else { "" };
    let notice = match found.latency_s {
        Some(latency) => format!("detected after {:.1} ms", latency * 1e3),
        None => "missed by the monitor".to_owned(),
    };
    format!("\n    from {} {lasting}{doubt}, {notice}", format_seconds(found.from_s))
}

fn recovery(fault: &str, outcome: &Figures) -> String {
    let percent = |share: f64| format!("{:.1}%", 100.0 * share);
    if let Some(steady) = outcome.steady_faults.iter().find(|steady| steady.fault == fault)
        && let Some(stable) = steady.stable_share.map(percent)
    {
        let right = steady.right_share.map(|share| format!(" and right for {}", percent(share)));
        return format!(
            "{} strikes; stable for {stable}{} of the time",
            steady.strikes,
            right.unwrap_or_default()
        );
    }
    let strikes: Vec<_> =
        outcome.recoveries.iter().filter(|strike| strike.fault == fault).collect();
    let times: Vec<_> = strikes.iter().filter_map(|strike| strike.recovery_s).collect();
    let Some(time) = mean(&times).map(format_seconds) else {
        return "no time to recover was measured".to_owned();
    };
    let mut text = format!("recovered {time} after its end");
    if let [strike] = strikes[..] {
        text.extend(strike.moves.map(|moves| format!(", in {moves} moves")));
        text.extend(strike.spread_hops.map(|hops| format!(" within {hops} hops")));
    } else {
        text += &format!(", as the mean of {} strikes", times.len());
    }
    if strikes.iter().any(|strike| strike.stable_before == Some(false)) {
        text += "; the system was not stable before";
    }
    text
}
