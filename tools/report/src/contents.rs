//! What a report holds, section by section.

use super::chart::Chart;
use super::figures::Plotter;
use super::request::{Abscissa, BENEFIT, Request};
use super::study::fields::{
    CONSISTENCY_FAULTS, CONVERGENCE, FAULTS, MODE, RECOVERY, RIGHT_SHARE, title,
};
use super::study::{Family, Measure, Study};
use super::table::Table;
use super::tables;

pub struct Contents {
    pub sections: Vec<Section>,
    /// Why each unreadable file or folder is so.
    pub left_out: Vec<String>,
    /// The figures that were asked for and cannot be drawn.
    pub undrawn: Vec<String>,
}

pub struct Section {
    pub heading: String,
    pub parts: Vec<Part>,
}

pub enum Part {
    /// Under a title.
    Figures(String, Vec<Chart>),
    Table(Table),
}

impl Contents {
    pub fn of(study: &Study, request: &Request) -> Self {
        let plotter = Plotter::new(study);
        let mut left_out = study.left_out.clone();
        let (mut sections, undrawn) = against_settings(study, &plotter, request);
        let asked_for = sections.len();
        let mut add = |heading: &str, charts: Vec<Chart>, tables: Vec<Table>| {
            let figures = (!charts.is_empty()).then(|| Part::Figures(heading.to_owned(), charts));
            let parts: Vec<_> =
                figures.into_iter().chain(tables.into_iter().map(Part::Table)).collect();
            if !parts.is_empty() {
                sections.push(Section { heading: heading.to_owned(), parts });
            }
        };
        add(
            "Beside the published times",
            vec![],
            vec![tables::published(study, &request.published)],
        );
        let [throughput, enabled] = plotter.curves(&mut left_out);
        add("Enabled nodes", enabled, vec![]);
        add("Throughput", throughput, vec![]);
        add("Where the time went", plotter.time_shares(), vec![tables::time_shares(study)]);
        add(
            "Benefit",
            vec![],
            vec![tables::benefit(study), tables::times(study), tables::comparisons(study)],
        );
        add("Counts", vec![], vec![tables::counts(study, request), tables::faults(study)]);
        add("Delay", vec![], vec![tables::delay(study)]);
        add("Warnings", vec![], vec![tables::warnings(study, &left_out), tables::runs(study)]);

        // A study with faults is about them, unless the user asks for something else.
        let place = match study.runs().any(|run| !run.faults.is_empty()) {
            true if request.is_empty() => 0,
            true => asked_for,
            false => sections.len() - 1,
        };
        sections.insert(place, recovery(study, &plotter));
        Self { sections, left_out, undrawn }
    }
}

fn recovery(study: &Study, plotter: &Plotter<'_>) -> Section {
    let measures = [Measure::TIME, Measure::MOVES, Measure::SPREAD];
    let mut charts: Vec<_> = measures.iter().flat_map(|&it| plotter.recoveries(it)).collect();
    // The three of one set of cases stand side by side.
    charts.sort_by_key(|chart| chart.stem.rsplit('-').next()?.parse::<usize>().ok());
    let heading = "Recovery".to_owned();
    let figures = (!charts.is_empty()).then(|| Part::Figures(heading.clone(), charts));
    let tables = tables::recoveries(study).into_iter().map(Part::Table);
    Section { heading, parts: figures.into_iter().chain(tables).collect() }
}

/// A section for each `x`, and a sentence for each wish that cannot be met.
fn against_settings(
    study: &Study,
    plotter: &Plotter<'_>,
    request: &Request,
) -> (Vec<Section>, Vec<String>) {
    let is_asked_for = !request.is_empty();
    let xs = if request.xs.is_empty() { usual_abscissas(study) } else { request.xs.clone() };
    let ys: Vec<&str> = match &request.ys[..] {
        [] => [&[RIGHT_SHARE, RECOVERY, CONVERGENCE, BENEFIT][..], &CONSISTENCY_FAULTS].concat(),
        asked => asked.iter().map(String::as_str).collect(),
    };
    let mut sections = Vec::new();
    let mut undrawn = Vec::new();
    for x in &xs {
        let words = plotter.words(x);
        let mut figures = Vec::new();
        let says_nothing = |y: &str| match (&*words, y) {
            // The section on recovery has that figure, fault by fault.
            (MODE | FAULTS, RECOVERY) => true,
            (FAULTS, CONVERGENCE | BENEFIT) => !study.faults_delay_convergence(),
            _ => false,
        };
        for y in ys.iter().filter(|y| is_asked_for || !says_nothing(y)) {
            let charts = plotter.against(x, y);
            if !charts.is_empty() {
                figures.push((title(y), charts));
            } else if is_asked_for && (!request.ys.is_empty() || *y == CONVERGENCE) {
                undrawn.push(format!(
                    "There is no figure of {y} against {words}: no run that converged has both."
                ));
            }
        }
        // Lone figures stand side by side, where sets of them would each fill a row.
        if figures.iter().all(|(_, charts)| charts.len() == 1) {
            let charts: Vec<Chart> = figures.drain(..).flat_map(|(_, charts)| charts).collect();
            figures.extend((!charts.is_empty()).then(|| (words.clone(), charts)));
        }
        let parts: Vec<_> =
            figures.into_iter().map(|(title, charts)| Part::Figures(title, charts)).collect();
        if !parts.is_empty() {
            sections.push(Section { heading: format!("Against {words}"), parts });
        }
    }
    (sections, undrawn)
}

/// Each setting that varies by itself, and the mode if that leaves some case out.
fn usual_abscissas(study: &Study) -> Vec<Abscissa> {
    let mut is_drawn = std::collections::HashSet::new();
    let mut settings = Vec::new();
    for setting in study.settings.varying() {
        let families: Vec<_> = study.families(setting).into_iter().filter(Family::varies).collect();
        settings.extend(families.first().map(|family| family.setting));
        is_drawn.extend(families.iter().flat_map(Family::members).map(|(case, _)| &case.choices));
    }
    // A trend says more than a row of names, so sizes come first.
    let has_trend = |setting: usize| {
        let variable = &study.settings.all()[setting];
        variable.name != "graph" && variable.values.iter().all(|value| value.magnitude.is_some())
    };
    settings.sort_by_key(|&setting| !has_trend(setting));
    if is_drawn.len() < study.cases.len() {
        settings.splice(..0, study.settings.position(MODE));
    }
    settings.into_iter().map(Abscissa::Setting).collect()
}
