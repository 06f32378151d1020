//! The comparison that a terminal shows.

use std::path::PathBuf;

use vlab_console::output;
use vlab_experiment::results::RunResult;

use super::caveats::Caveats;
use super::compare::{Benefit, Pair};
use super::escape::printable;
use super::study::fields::{CONVERGENCE, CVF_RATE, RELAPSES};
use super::study::{Case, Leniency, Run, Series, Study, Summary};
use super::units::Unit;

/// More comparisons across settings than this are left to the report's page.
const MOST_PAIRS_OF_CASES: usize = 24;
const BENEFIT_HEAD: [&str; 3] = ["benefit", "paired seeds", "saved or speed-up"];

/// The modes and cases of one sweep side by side.
pub fn comparison(results: &[RunResult]) -> String {
    let runs =
        results.iter().map(|result| Run::new(PathBuf::new(), result.clone(), Leniency::default()));
    comparison_of_study(&Study::of(runs.collect(), Leniency::default()))
}

pub fn comparison_of_study(study: &Study) -> String {
    let has_repeats = study.series().any(|series| series.seeds().len() > 1);
    let mut printer = Printer { study, has_repeats, caveats: study.backends };
    let mut parts: Vec<String> = study.cases.iter().map(|case| printer.case(case)).collect();

    let mut across = study.pairs_of_cases();
    across.retain(|(_, pairs)| pairs.iter().any(Pair::takes_time));
    let count: usize = across.iter().map(|(_, pairs)| pairs.len()).sum();
    if count > MOST_PAIRS_OF_CASES {
        parts.push(format!("The report's table `comparisons` has {count} more, across settings."));
    } else {
        parts.extend(across.iter().map(|(name, pairs)| named(name, &printer.benefits(pairs))));
    }

    parts.extend(note_on_distortion(study));
    parts.extend(study.note_on_idle_monitors());
    let mut notes = vec![printer.caveats.origin()];
    notes.extend(study.note_on_some_modes().as_deref().map(printable));
    notes.extend(printer.caveats.notes());
    if printer.caveats.contains(Caveats::FEW_SEEDS) {
        notes.push("Use --repeat 5 or more.".to_owned());
    }
    parts.push(notes.join("\n"));
    parts.join("\n\n")
}

/// The reason of the first distorted run. The report's page has them all.
fn note_on_distortion(study: &Study) -> Option<String> {
    let mut distorted = study.runs().map(Run::outcome).filter(|outcome| outcome.distorted);
    let reason = printable(distorted.next()?.distortion.as_deref().unwrap_or_default());
    Some(match distorted.count() {
        0 => format!("One run is distorted: {reason}."),
        others => format!("{} runs are distorted. In the first, {reason}.", others + 1),
    })
}

fn named(name: &str, rows: &[Vec<String>]) -> String {
    format!("{}\n{}", printable(name), output::table(rows))
}

struct Printer<'a> {
    study: &'a Study,
    has_repeats: bool,
    /// Of all that it has printed.
    caveats: Caveats,
}

impl Printer<'_> {
    fn case(&mut self, case: &Case) -> String {
        let has_faults = case.series.iter().any(|series| !series.runs[0].faults.is_empty());
        let heading = if has_faults { "first convergence (s)" } else { "convergence (s)" };
        let mut rows = vec![self.head(["mode", "runs", heading])];
        for series in &case.series {
            let labels = [series.label(), series.verdicts()];
            rows.push(self.row(labels, "", series.summary(CONVERGENCE), Unit::Plain));
        }
        self.add_column(&mut rows, "cvfs per 1,000 moves", case, |it| it.summary(CVF_RATE));
        self.add_column(&mut rows, "relapses", case, |it| it.summary(RELAPSES));
        self.add_column(&mut rows, "not legitimate (%)", case, Series::percent_not_legitimate);
        let pairs = case.pairs();
        if pairs.iter().any(Pair::takes_time) {
            rows.push(Vec::new());
            rows.extend(self.benefits(&pairs));
        }
        let mut parts = vec![named(&self.study.name(&case.choices), &rows)];

        let mut faults = Vec::new();
        for fault in case.series.iter().flat_map(Series::faults) {
            if !faults.contains(&fault) {
                faults.push(fault);
                parts.push(self.recovery(case, &pairs, fault));
            }
        }
        parts.join("\n\n")
    }

    /// Adds each series' mean to its row, unless none has one.
    fn add_column(
        &mut self,
        rows: &mut [Vec<String>],
        heading: &str,
        case: &Case,
        summary: fn(&Series) -> Summary,
    ) {
        let summaries: Vec<_> = case.series.iter().map(summary).collect();
        if summaries.iter().all(|summary| summary.estimate.is_none()) {
            return;
        }
        rows[0].push(heading.to_owned());
        for (row, Summary { estimate, caveats }) in rows[1..].iter_mut().zip(summaries) {
            self.caveats |= caveats;
            let mean = estimate.map(|it| Unit::Count.show(it.mean) + &caveats.marks());
            row.push(mean.unwrap_or_else(|| "-".to_owned()));
        }
    }

    fn recovery(&mut self, case: &Case, pairs: &[Pair<'_>], fault: &str) -> String {
        let mut rows = vec![self.head(["mode", "strikes timed", "recovery (s)"])];
        for series in case.series.iter().filter(|series| series.faults().contains(&fault)) {
            let labels = [series.label(), series.timed_strikes(fault)];
            rows.push(self.row(labels, "", series.recovery_time(fault), Unit::Plain));
        }
        let pairs: Vec<_> = pairs.iter().filter(|it| it.faults().any(|it| it == fault)).collect();
        if !pairs.is_empty() {
            rows.extend([Vec::new(), self.head(BENEFIT_HEAD)]);
            rows.extend(pairs.iter().map(|pair| self.benefit(pair, &pair.recovery(fault))));
        }
        named(&format!("Recovery from `{fault}`"), &rows)
    }

    fn benefits(&mut self, pairs: &[Pair<'_>]) -> Vec<Vec<String>> {
        let mut rows = vec![self.head(BENEFIT_HEAD)];
        rows.extend(pairs.iter().map(|pair| self.benefit(pair, &pair.benefit())));
        rows
    }

    fn benefit(&mut self, pair: &Pair<'_>, benefit: &Benefit) -> Vec<String> {
        let labels = [pair.name(self.study, Series::label), benefit.paired_seeds()];
        let (summary, unit) = benefit.in_its_unit();
        self.row(labels, benefit.sign(), summary, unit)
    }

    fn head(&self, headings: [&str; 3]) -> Vec<String> {
        let spread = ["range", "95% interval"].into_iter().filter(|_| self.has_repeats);
        headings.into_iter().chain(spread).map(String::from).collect()
    }

    fn row(
        &mut self,
        labels: [String; 2],
        sign: &str,
        summary: Summary,
        unit: Unit,
    ) -> Vec<String> {
        self.caveats |= summary.caveats;
        let or_dash = |text: Option<String>| text.unwrap_or_else(|| "-".to_owned());
        let mean = or_dash(summary.estimate.map(|found| sign.to_owned() + &unit.show(found.mean)));
        let mut row = labels.map(|label| printable(&label)).to_vec();
        row.push(mean + &summary.caveats.marks());
        if self.has_repeats {
            let repeated = summary.estimate.filter(|found| found.samples > 1 && sign.is_empty());
            let spans = [
                repeated.map(|found| (found.min, found.max)),
                repeated.and_then(|found| found.ci95),
            ];
            row.extend(spans.map(|span| or_dash(span.map(|span| unit.show_span(span)))));
        }
        row
    }
}
