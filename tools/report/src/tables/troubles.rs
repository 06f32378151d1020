//! The tables that say how far the runs can be trusted.

use std::collections::BTreeMap;

use delay_proxy::{DirectionStats, LinkStats};

use super::parts::of_cases;
use crate::caveats::Caveats;
use crate::study::{Run, Series, Study};
use crate::table::{Cell, Kind, Record, Table};
use crate::units::Unit;

/// What could not be read, what went wrong, and what the runs warned of.
pub fn warnings(study: &Study, left_out: &[String]) -> Option<Table> {
    let mut troubles = BTreeMap::<(String, &str), Vec<&Run>>::new();
    for run in study.runs() {
        for trouble in run.troubles() {
            troubles.entry(trouble).or_default().push(run);
        }
    }
    let unread = left_out.iter().map(|why| (("left out".to_owned(), &**why), Vec::new()));
    let rows = unread.chain(troubles).map(|((kind, message), runs)| {
        let name = match &runs[..] {
            [] => "-".to_owned(),
            [run] => run.folder.display().to_string(),
            [run, others @ ..] => format!("{} and {} more", run.folder.display(), others.len()),
        };
        let caveats = runs.iter().map(|run| run.caveats()).collect::<Caveats>() - Caveats::ADAPTIVE;
        Record::under("")
            .label("Run", name)
            .with(Kind::Label, "Kind", Cell::text(kind).with_caveats(caveats))
            .with(Kind::Prose, "Message", Cell::text(message))
    });
    let mut table = Table::of("warnings", "Warnings", rows)?;
    table.caveats = study.backends;
    Some(table)
}

/// The delay that was asked for, beside the one that the proxies achieved.
pub fn delay(study: &Study) -> Option<Table> {
    let rows = study.cases.iter().flat_map(|case| {
        let runs = case.series.iter().flat_map(|series| &series.runs);
        let links = runs.flat_map(|run| &run.outcome().proxies).flat_map(|proxy| &proxy.links);
        let mut alike = BTreeMap::<_, Vec<_>>::new();
        for link in links.filter(|link| link.up.chunks > 0 && link.down.chunks > 0) {
            alike.entry((link.name.starts_with("monitor"), &link.up.delay)).or_default().push(link);
        }
        let mut alike: Vec<_> = alike.into_iter().collect();
        alike.sort_by_key(|((to_monitor, _), links)| {
            (*to_monitor, (links[0].up.asked_ms.mean * 1e3) as u64)
        });
        let caveats = case.series.iter().map(Series::caveats).collect::<Caveats>();
        alike.into_iter().map(move |((to_monitor, delay), links)| {
            let peers = Cell::text(if to_monitor { "monitors" } else { "servers" });
            let kept_up = links.iter().filter(|link| link.kept_up).count();
            let lateness = links.iter().map(|link| link.up.late_ms.p99.max(link.down.late_ms.p99));
            Record::under(study.name(&case.choices))
                .with(Kind::Label, "Links to", peers.with_caveats(caveats - Caveats::ADAPTIVE))
                .label("One-way delay", delay)
                .label("Kept up", format_args!("{kept_up} of {} links", links.len()))
                .figure("Asked round trip (ms)", round_trip(&links, |way| way.asked_ms.mean))
                .figure("Achieved (ms)", round_trip(&links, |way| way.achieved_ms.mean))
                .figure(
                    "Worst p99 lateness (ms)",
                    Cell::figure(lateness.reduce(f64::max), Unit::Plain),
                )
        })
    });
    let notes = ["The added delay as the proxies timed it, averaged over all traffic of all runs."];
    of_cases(study, ("delay", "Asked and achieved delay"), &notes, rows)
}

/// Weighted by the traffic of each link.
fn round_trip(links: &[&LinkStats], time: fn(&DirectionStats) -> f64) -> Cell {
    let (ups, downs): (Vec<_>, Vec<_>) = links.iter().map(|link| (&link.up, &link.down)).unzip();
    let means = [ups, downs].map(|ways| {
        let total: f64 = ways.iter().map(|way| time(way) * way.chunks as f64).sum();
        total / ways.iter().map(|way| way.chunks as f64).sum::<f64>()
    });
    Cell::figure(Some(means.iter().sum()), Unit::Plain)
}
