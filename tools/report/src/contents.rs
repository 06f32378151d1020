//! What a report holds, section by section.

use vlab_console::exit::describe;
use vlab_experiment::results::Folder;

use super::chart::Chart;
use super::diagram::Diagram;
use super::figures::Plotter;
use super::request::{Abscissa, BENEFIT, Request, TIME_SHARE, VIEWS};
use super::study::fields::{CONVERGENCE, CVF_RATE, FAULTS, MODE, RECOVERY, RIGHT_SHARE};
use super::study::{Family, Measure, Study};
use super::table::Table;
use super::tables;

/// As many as the paper's widest table has. A study with more gets their views only on request.
const FEW_CASES: usize = 6;

pub struct Contents {
    pub(super) sections: Vec<Section>,
    /// Why each unreadable file or folder is so.
    pub left_out: Vec<String>,
    /// The figures that were asked for and cannot be drawn.
    pub undrawn: Vec<String>,
}

pub struct Section {
    pub heading: &'static str,
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
    /// The folder of a traced run, and one of its cvfs as SVG.
    pub diagram: Option<(String, String)>,
    /// Whether its tables open only on a click.
    pub is_folded: bool,
}

impl Section {
    fn new(
        heading: &'static str,
        charts: Vec<Chart>,
        tables: impl IntoIterator<Item = Option<Table>>,
    ) -> Self {
        Self {
            heading,
            charts,
            tables: tables.into_iter().flatten().collect(),
            diagram: None,
            is_folded: false,
        }
    }
}

impl Contents {
    pub fn of(study: &Study, request: &Request) -> Self {
        let plotter = Plotter::new(study);
        let mut left_out = study.left_out.clone();
        let (trends, undrawn) = against_settings(study, &plotter, request);
        let views = if study.cases.len() <= FEW_CASES { &VIEWS[..] } else { &request.views };
        let mut inside = plotter.curves(views, &mut left_out);
        if views.contains(&TIME_SHARE) {
            inside.extend(plotter.time_shares());
        }
        let counters: Vec<_> = request.ys.iter().map(|y| &**y).filter(|y| *y != BENEFIT).collect();
        let details = [
            tables::times(study),
            tables::comparisons(study),
            tables::counts(study, &counters),
            tables::time_shares(study),
            tables::delay(study),
        ];
        let benefits = [tables::benefit(study), tables::published(study, &request.published)];
        let mut sections = vec![
            // Only a study with faults has this section, and then it is about them.
            recovery(study, &plotter),
            Section::new("Relapses", Vec::new(), [tables::legitimacy(study)]),
            Section::new("Benefit", Vec::new(), benefits),
            Section::new("Against each setting", trends, []),
            Section::new("Inside the runs", inside, []),
            Section {
                diagram: first_cvf(study, &mut left_out),
                ..Section::new("The first cvf", Vec::new(), [])
            },
            Section { is_folded: true, ..Section::new("More tables", Vec::new(), details) },
            Section::new("Warnings", Vec::new(), [tables::warnings(study, &left_out)]),
        ];
        sections.retain(|section| {
            !(section.charts.is_empty() && section.tables.is_empty() && section.diagram.is_none())
        });
        Self { sections, left_out, undrawn }
    }
}

/// Of the first traced run that had any.
fn first_cvf(study: &Study, left_out: &mut Vec<String>) -> Option<(String, String)> {
    let run = study.runs().find(|run| run.result.spec.run.trace && run.outcome().cvfs > Some(0))?;
    let trace = Folder::at(study.root.join(&run.folder)).read_trace();
    let trace = trace.map_err(|error| left_out.push(describe(&error))).ok()??;
    Some((run.folder.display().to_string(), Diagram::of_cvf(&trace, 1)?.svg()))
}

fn recovery(study: &Study, plotter: &Plotter<'_>) -> Section {
    let measures = [Measure::TIME, Measure::MOVES, Measure::SPREAD];
    let charts = measures.into_iter().filter_map(|measure| plotter.recoveries(measure)).collect();
    let tables =
        [tables::steady_faults, tables::recovery_times, tables::recovery_benefits, tables::damage];
    Section::new("Recovery", charts, tables.map(|table| table(study)))
}

/// The figures, and a sentence for each wish that cannot be met.
fn against_settings(
    study: &Study,
    plotter: &Plotter<'_>,
    request: &Request,
) -> (Vec<Chart>, Vec<String>) {
    let xs = if request.xs.is_empty() { usual_abscissas(study) } else { request.xs.clone() };
    let mut charts = Vec::new();
    let mut undrawn = Vec::new();
    for x in &xs {
        let words = plotter.words(x);
        let mut found: Vec<_> = request.ys.iter().map(|y| (&**y, plotter.against(x, y))).collect();
        if request.ys.is_empty() {
            let ys = usual_ordinates(study, &words, request);
            found.push((CONVERGENCE, ys.iter().find_map(|y| plotter.against(x, y))));
        }
        for (y, chart) in found {
            if chart.is_none() && !request.is_empty() {
                undrawn.push(format!(
                    "There is no figure of {y} against {words}: no run that is averaged has both."
                ));
            }
            charts.extend(chart);
        }
    }
    if request.is_empty() && study.runs().any(|run| run.counter(CVF_RATE) > Some(0.0)) {
        charts.extend(xs.first().and_then(|x| plotter.against(x, CVF_RATE)));
    }
    (charts, undrawn)
}

/// What to draw against `x`: the first of these that the study measured.
fn usual_ordinates(study: &Study, x: &str, request: &Request) -> &'static [&'static str] {
    // The section on recovery draws that time against the modes and the faults.
    match x {
        _ if !request.is_empty() => &[RIGHT_SHARE, RECOVERY, CONVERGENCE],
        FAULTS if !study.faults_delay_convergence() => &[RIGHT_SHARE],
        FAULTS | MODE => &[RIGHT_SHARE, CONVERGENCE],
        _ => &[RIGHT_SHARE, RECOVERY, CONVERGENCE],
    }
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
