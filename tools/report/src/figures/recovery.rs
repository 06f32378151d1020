//! Each mode's recovery against the size of the fault.

use std::collections::BTreeMap;

use vlab_experiment::stats::mean;

use super::heights::{Heights, share_scale};
use super::{Draft, Plotter, name, point};
use crate::chart::{Axis, Chart, Line, Lines, Panel, Plot, Style};
use crate::study::fields::{FAULTS, quantity, title};
use crate::study::{Choice, Family, Measure};

/// One fault of one timetable.
struct Fault<'a> {
    timetable: Option<Choice>,
    text: &'a str,
    kind: Option<&'a str>,
    /// The nodes that a strike hit, as a mean over every mode.
    size: Option<f64>,
}

/// The faults of one panel, each with its place on the axis.
struct Layout<'a> {
    places: Vec<(Fault<'a>, f64)>,
    axis: Axis,
    /// If they stand by size.
    kind: Option<&'a str>,
}

impl Plotter<'_> {
    /// For each set of cases that differ only in their faults, a panel for each kind of fault that
    /// came in several sizes, and one for the other faults.
    pub fn recoveries(&self, measure: Measure) -> Option<Chart> {
        let mut draft = Draft::default();
        for family in self.study.families(self.study.settings.position(FAULTS)?) {
            for layout in self.layouts(&family) {
                self.add_recovery(&mut draft, &family, layout, measure);
            }
        }
        share_scale(&mut draft.panels, Heights::axis);
        let title = format!("{} for each fault", quantity(measure.name));
        self.chart(draft, &name(measure.name, "fault size"), title)
    }

    fn layouts<'a>(&self, family: &Family<'a>) -> Vec<Layout<'a>> {
        let mut kinds = BTreeMap::<_, Vec<Fault<'a>>>::new();
        for fault in faults_of(family) {
            kinds.entry(fault.size.and(fault.kind)).or_default().push(fault);
        }
        let mut layouts = Vec::new();
        let mut others = Vec::new();
        for (kind, mut faults) in kinds {
            let size = |fault: &Fault<'_>| fault.size.unwrap_or_default();
            faults.sort_by(|a, b| size(a).total_cmp(&size(b)));
            let sizes: Vec<f64> = faults.iter().map(size).collect();
            let mut distinct = sizes.clone();
            distinct.dedup();
            if kind.is_none() || distinct.len() < 2 {
                others.extend(faults);
                continue;
            }
            let axis = Axis::at_values("Nodes hit", &distinct);
            layouts.push(Layout { places: faults.into_iter().zip(sizes).collect(), axis, kind });
        }
        if !others.is_empty() {
            let names: Vec<String> = others.iter().map(|it| self.name_among(it, &others)).collect();
            let axis = Axis::of_names("Fault", &names.iter().map(|it| &**it).collect::<Vec<_>>());
            let places = others.into_iter().zip((0..).map(f64::from)).collect();
            layouts.push(Layout { places, axis, kind: None });
        }
        layouts
    }

    /// With its timetable, if several have that fault.
    fn name_among(&self, fault: &Fault<'_>, all: &[Fault<'_>]) -> String {
        let is_repeated = all.iter().filter(|other| other.text == fault.text).count() > 1;
        let timetable = fault.timetable.map(|choice| &self.study.settings.value(choice).text);
        match timetable.filter(|timetable| is_repeated && *timetable != fault.text) {
            Some(timetable) => format!("{} (in {timetable})", fault.text),
            None => fault.text.to_owned(),
        }
    }

    fn add_recovery(
        &self,
        draft: &mut Draft,
        family: &Family<'_>,
        layout: Layout<'_>,
        measure: Measure,
    ) {
        let mut lines = Vec::new();
        let mut missing = Vec::new();
        for (row, members) in &family.rows {
            let label = self.study.title_of(members[0].1, row);
            let mut points = Vec::new();
            for (fault, x) in &layout.places {
                let mut all = members.iter().map(|(_, series)| series);
                let found = all.find(|series| series.choice(family.setting) == fault.timetable);
                let Some(series) = found else { continue };
                let summary = series.recovery(fault.text, measure);
                points.push(point(*x, summary));
                draft.caveats |= summary.caveats;
            }
            if points.iter().any(|point| point.y.is_nan()) {
                missing.push(label.clone());
            }
            if points.iter().any(|point| point.y.is_finite()) {
                lines.push(Line { label, pen: self.pen(row), points, events: Vec::new() });
            }
        }
        if lines.is_empty() {
            return;
        }

        if layout.kind.is_some()
            && !self.study.settings.shared().any(|it| it.setting == family.setting)
        {
            let texts: Vec<_> = layout.places.iter().map(|(fault, _)| fault.text).collect();
            draft.note(format!("The faults: {}.", texts.join("; ")));
        }
        let mut remarks = Vec::new();
        if !missing.is_empty() {
            remarks
                .push(format!("No point where no recovery was measured: {}.", missing.join("; ")));
        }
        let y = Heights::of(&lines, &layout.axis).axis(&title(measure.name));
        let mut title = self.study.name(&family.rest);
        title.extend(layout.kind.map(|kind| format!(": {kind}")));
        let style = if layout.kind.is_some() { Style::Trends } else { Style::Dots };
        let plot = Plot::Lines(Lines { x: layout.axis, y, lines, style });
        draft.panels.push(Panel { title, plot, remarks });
    }
}

/// In the order of the timetables.
fn faults_of<'a>(family: &Family<'a>) -> Vec<Fault<'a>> {
    let mut timetables = BTreeMap::<_, Vec<_>>::new();
    for (_, series) in family.members() {
        timetables.entry(series.choice(family.setting)).or_default().push(series);
    }
    let mut faults = Vec::<Fault<'a>>::new();
    for (timetable, members) in timetables {
        for text in members.iter().flat_map(|series| series.faults()) {
            if faults.iter().any(|known| known.timetable == timetable && known.text == text) {
                continue;
            }
            let strikes = || members.iter().flat_map(|series| series.strikes_of(text));
            let kind = strikes().find_map(|strike| strike.kind.as_deref());
            let sizes: Vec<f64> =
                strikes().filter_map(|strike| Some(strike.nodes_hit? as f64)).collect();
            let size = mean(&sizes).map(|size| (size * 10.0).round() / 10.0);
            faults.push(Fault { timetable, text, kind, size });
        }
    }
    faults
}
