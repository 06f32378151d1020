//! All the results of one report, with the names that tell its cases apart.

use std::path::Path;

use passive_client::run::{Mode, Verdict};
use serde_json::Value;

use super::cases::{self, Case, Run, Series};
use super::gather::gather;
use super::settings::{self, Settings};

pub struct Study {
    /// The name of the folder that was read.
    pub title: String,
    pub left_out: Vec<String>,
    pub(super) cases: Vec<Case>,
    /// The settings besides program and graph in which the cases differ.
    pub(super) differing: Vec<String>,
}

impl Study {
    pub fn read(root: &Path) -> anyhow::Result<Self> {
        let mut found = gather(root)?;
        found.runs.sort_by_key(|run| run.result.seed);
        let mut cases = cases::group(found.runs);
        for case in &mut cases {
            case.series.sort_by_cached_key(series_order);
        }
        cases.sort_by_cached_key(case_order);
        let root = root.canonicalize()?;
        let title = root.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned();
        Ok(Self { title, left_out: found.left_out, differing: differing(&cases), cases })
    }

    pub fn run_count(&self) -> usize {
        self.runs().count()
    }

    pub(super) fn series(&self) -> impl Iterator<Item = (&Case, &Series)> {
        self.cases.iter().flat_map(|case| case.series.iter().map(move |series| (case, series)))
    }

    pub(super) fn runs(&self) -> impl Iterator<Item = &Run> {
        self.series().flat_map(|(_, series)| &series.runs)
    }

    pub(super) fn unconverged_count(&self) -> usize {
        self.runs().filter(|run| run.result.verdict != Verdict::Converged).count()
    }

    /// As in `matching, social:10000, partition metis`.
    pub(super) fn name(&self, case: &Case) -> String {
        self.name_without(case, "")
    }

    pub(super) fn name_without(&self, case: &Case, omitted: &str) -> String {
        let names = ["program", "graph"].into_iter().chain(self.differing.iter().map(|n| &**n));
        let shown = names.filter(|&name| name != omitted);
        let shown = shown.filter_map(|name| Some(settings::show(name, case.settings.get(name)?)));
        shown.collect::<Vec<_>>().join(", ")
    }

    /// The settings that every case has.
    pub(super) fn shared_settings(&self) -> Settings {
        let mut shared = self.cases[0].settings.clone();
        shared.retain(|name, value| {
            !value.is_null() && self.cases.iter().all(|case| case.settings.get(name) == Some(value))
        });
        shared
    }
}

fn differing(cases: &[Case]) -> Vec<String> {
    let same = |name: &str, a: &Case, b: &Case| a.settings.get(name) == b.settings.get(name);
    let differs = |name: &str| match name {
        "program" | "graph" => false,
        // It adds nothing unless two graphs go by one name.
        "graph_checksum" => {
            cases.iter().any(|a| cases.iter().any(|b| same("graph", a, b) && !same(name, a, b)))
        }
        _ => cases.iter().any(|case| !same(name, case, &cases[0])),
    };
    let mut names = Vec::new();
    for name in cases.iter().flat_map(|case| case.settings.keys()) {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    names.retain(|name| differs(name));
    names
}

/// The order of the paper's rows.
pub(super) fn mode_rank(mode: Mode) -> usize {
    use Mode::*;
    let order = [Seq, EveS, EveAs, Rollback, RollbackStrict, Fast];
    order.iter().position(|&other| other == mode).unwrap_or(order.len())
}

pub(super) fn series_order(series: &Series) -> (usize, usize, String) {
    (mode_rank(series.mode), series.variant.len(), series.label())
}

/// The order of the paper's columns, then by size, route and round trip.
fn case_order(case: &Case) -> impl Ord + use<> {
    let text = |name| case.settings.get(name).and_then(Value::as_str).unwrap_or_default();
    let rank = |name, order: &[&str]| {
        order.iter().position(|start| text(name).starts_with(start)).unwrap_or(order.len())
    };
    (
        (rank("program", &["planar-coloring", "coloring", "matching"]), text("program").to_owned()),
        rank("graph", &["social:", "regular:", "planar:"]),
        (case.series[0].runs[0].result.nodes, text("graph").to_owned()),
        (rank("partition", &["sequential"]), rank("route", &["master"])),
        settings::far_rtt(&case.settings),
    )
}
