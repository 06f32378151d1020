//! The top of the page: what was run, what came out, and what to beware of.

use std::collections::{BTreeMap, BTreeSet};

use vlab_console::output::counted;

use super::caveats::Caveats;
use super::compare::Pair;
use super::contents::Contents;
use super::escape::xml;
use super::study::{Row, Run, Series, Study};
use super::tables::{RUNS, STRIKES};
use super::units::Unit;

/// Of a setting with more values, only the first and the last are named.
const MOST_VALUES: usize = 8;

/// What a reader must know before trusting a figure.
pub fn alerts(study: &Study, contents: &Contents) -> String {
    let unconverged = study.runs().filter(|run| !run.has_converged()).count();
    let with = |caveat| study.runs().filter(|run| run.caveats().contains(caveat)).count();
    let is_unstable = |run: &&Run| run.faults.caveats_of_strikes().contains(Caveats::UNSTABLE);
    let unstable = match study.runs().filter(is_unstable).count() {
        0 => None,
        count => Some(format!(
            "In {} a fault struck before the system was stable. § marks the figures that this affects.",
            counted(count, "run")
        )),
    };
    let findings = [
        (unconverged, "run", "did not converge to a right answer; no mean includes such runs"),
        (
            with(Caveats::DISTORTED_LEFT_OUT),
            "run",
            "had distorted delays; no mean includes such runs without --with-distorted",
        ),
        (
            with(Caveats::DISTORTED),
            "run",
            "had distorted delays; ! marks the means that include such runs",
        ),
        (with(Caveats::UNCHECKED), "run", "ended in an answer that nothing checked"),
        (with(Caveats::WARNED), "run", "gave warnings"),
        (contents.left_out.len(), "file", "could not be read"),
    ];
    let found = findings.into_iter().filter(|(count, ..)| *count > 0);
    let text: String =
        found.map(|(count, noun, what)| format!("{} {what}. ", counted(count, noun))).collect();
    let warnings = (!text.is_empty()).then(|| text + "See <a href=\"#warnings\">Warnings</a>.");
    let alerts =
        warnings.into_iter().chain(unstable).chain(contents.undrawn.iter().map(|text| xml(text)));
    alerts.map(|text| format!("<p class=\"alert\">{text}</p>\n")).collect()
}

/// The entries of a description list.
pub fn facts(study: &Study) -> String {
    let releases: BTreeSet<_> = study.runs().map(Run::release).collect();
    let facts = [
        ("Command", commands(study)),
        ("Made by", releases.iter().map(|release| xml(&format!("vlab {release}"))).collect()),
        ("Runs", vec![runs(study)]),
        ("Varied", varied(study)),
        ("Found", benefits_over_cases(study)),
    ];
    let mut html = String::new();
    for (term, values) in facts.iter().filter(|(_, values)| !values.is_empty()) {
        html += &format!("<dt>{term}</dt>");
        html.extend(values.iter().map(|value| format!("<dd>{value}</dd>\n")));
    }
    html
}

/// Those that made the runs, in the order in which they were given.
fn commands(study: &Study) -> Vec<String> {
    let made = study.runs().filter_map(|run| run.made_by.as_ref());
    let in_order: BTreeSet<_> = made.map(|made| (&made.time, &made.command)).collect();
    let mut seen = BTreeSet::new();
    let distinct = in_order.into_iter().filter(|(_, command)| seen.insert(*command));
    let mut lines: Vec<_> = distinct.map(|(_, it)| format!("<code>{}</code>", xml(it))).collect();
    if lines.len() > MOST_VALUES {
        let others = lines.split_off(MOST_VALUES);
        let summary = counted(others.len(), "more command");
        lines.push(format!(
            "<details><summary>{summary}</summary>{}</details>",
            others.join("<br>")
        ));
    }
    lines
}

fn runs(study: &Study) -> String {
    let mut runs = format!(
        "{} in {}. {}",
        counted(study.run_count(), "run"),
        counted(study.cases.len(), "case"),
        study.backends.origin()
    );
    if let Some(share) = study.runs().filter_map(|run| run.outcome().until_ci).reduce(f64::max) {
        let percent = (share * 1e4).round() / 100.0;
        runs += &format!(
            " The count of seeds was adaptive: seeds were added, up to a limit, until the interval was within {percent}% of the mean."
        );
    }
    runs += &format!(" <a href=\"{RUNS}\">{RUNS}</a> has every figure of every run");
    if study.has_strikes() {
        runs += &format!(", and <a href=\"{STRIKES}\">{STRIKES}</a> of every strike");
    }
    runs + "."
}

fn varied(study: &Study) -> Vec<String> {
    let mut lines = Vec::new();
    for variable in study.settings.varying().map(|setting| &study.settings.all()[setting]) {
        let values: Vec<&str> = variable.values.iter().map(|value| &*value.text).collect();
        let values = match values[..] {
            [first, .., last] if values.len() > MOST_VALUES => {
                format!("{} values from {first} to {last}", values.len())
            }
            _ => values.join(", "),
        };
        lines.push(xml(&format!("{}: {values}", variable.words())));
    }
    lines
}

/// The least and the greatest benefit of each comparison that several cases have a mean for.
fn benefits_over_cases(study: &Study) -> Vec<String> {
    let mut alike = BTreeMap::<_, Vec<Pair<'_>>>::new();
    for pair in study.cases.iter().flat_map(|case| case.pairs()) {
        alike.entry((Row::of(pair.series), Row::of(pair.baseline))).or_default().push(pair);
    }
    let lines = alike.values().filter_map(|pairs| {
        let benefits = pairs.iter().map(Pair::benefit).filter(|benefit| benefit.bound.is_none());
        let summaries: Vec<_> = benefits.map(|benefit| benefit.in_its_unit().0).collect();
        let mut means: Vec<_> = summaries.iter().filter_map(|it| Some(it.estimate?.mean)).collect();
        means.sort_by(f64::total_cmp);
        let [least, .., most] = means[..] else { return None };
        let unit = pairs[0].unit().readable_down_to(least);
        Some(xml(&format!(
            "{}: {} {}{} over {} cases{}",
            pairs[0].name(study, Series::title),
            if unit == Unit::Percent { "time saved" } else { "speed-up" },
            unit.show_span((least, most)),
            summaries.iter().map(|summary| summary.caveats).collect::<Caveats>().marks(),
            means.len(),
            if means.len() < pairs.len() { ", without those that have no mean" } else { "" },
        )))
    });
    lines.collect()
}
