//! The delay that was asked for, beside the one that the proxies achieved.

use std::collections::BTreeMap;

use delay_proxy::{DirectionStats, LinkStats};

use super::{fill, of_cases};
use crate::caveats::Caveats;
use crate::study::{Series, Study};
use crate::table::{Cell, Kind, Table};
use crate::units::Unit;

pub fn delay(study: &Study) -> Table {
    let labels = ["Links to", "One-way delay", "Kept up"];
    let figures = ["Asked round trip (ms)", "Achieved (ms)", "Worst p99 lateness (ms)"];
    let columns =
        [labels.map(|name| (Kind::Label, name)), figures.map(|name| (Kind::Figure, name))];
    let mut table = of_cases(study, "delay", "Asked and achieved delay", &columns.concat());
    fill(&mut table, study, |case| {
        let caveats =
            case.series.iter().map(Series::caveats).collect::<Caveats>() - Caveats::ADAPTIVE;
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
        let row = |((to_monitor, delay), links): ((bool, &String), Vec<_>)| {
            let peers = if to_monitor { "monitors" } else { "servers" };
            [
                vec![Cell::text(peers).with_caveats(caveats), Cell::text(delay)],
                delay_figures(&links),
            ]
            .concat()
        };
        alike.into_iter().map(row).collect()
    });
    table.note(if table.is_empty() {
        "Not measured: no run went through a proxy. Runs in virtual time and runs without a delay have none."
    } else {
        "The added delay as the proxies timed it, averaged over all traffic of all runs. Runs in virtual time have no proxy."
    });
    table
}

fn delay_figures(links: &[&LinkStats]) -> Vec<Cell> {
    let (ups, downs): (Vec<_>, Vec<_>) = links.iter().map(|link| (&link.up, &link.down)).unzip();
    let round_trip = |time: fn(&DirectionStats) -> f64| -> f64 {
        let one_way = |ways: &[&DirectionStats]| {
            let total: f64 = ways.iter().map(|way| time(way) * way.chunks as f64).sum();
            total / ways.iter().map(|way| way.chunks as f64).sum::<f64>()
        };
        one_way(&ups) + one_way(&downs)
    };
    let lateness = ups.iter().chain(&downs).map(|way| way.late_ms.p99).fold(0.0, f64::max);
    let kept_up = links.iter().filter(|link| link.kept_up).count();
    let times =
        [round_trip(|way| way.asked_ms.mean), round_trip(|way| way.achieved_ms.mean), lateness];
    let kept_up = Cell::text(format_args!("{kept_up} of {} links", links.len()));
    [kept_up].into_iter().chain(times.map(|time| Cell::figure(Some(time), Unit::Plain))).collect()
}
