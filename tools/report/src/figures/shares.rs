//! Where the clients' time went.

use super::{Draft, Plotter};
use crate::caveats::Caveats;
use crate::chart::{Bar, Chart, Panel, Plot, Shares};
use crate::study::fields::ACTIVITIES;

impl Plotter<'_> {
    /// With a panel for each case that measured them.
    pub fn time_shares(&self) -> Option<Chart> {
        let mut draft = Draft::default();
        for case in &self.study.cases {
            let mut bars = Vec::new();
            for series in &case.series {
                let shares = ACTIVITIES.map(|(counter, _)| series.summary(counter).in_percent());
                let percentages = match shares.map(|share| share.estimate) {
                    [Some(a), Some(b), Some(c), Some(d)] => Ok([a, b, c, d].map(|it| it.mean)),
                    _ => Err(series.why_no_figure()),
                };
                bars.push(Bar { label: series.title() + &shares[0].caveats.marks(), percentages });
                draft.caveats |= shares[0].caveats - Caveats::FEW_SEEDS;
            }
            if bars.iter().any(|bar| bar.percentages.is_ok()) {
                let parts = ACTIVITIES.map(|(_, title)| title);
                let plot =
                    Plot::Shares(Shares { axis: "Share of the clients' time (%)", parts, bars });
                let title = self.study.name(&case.choices);
                draft.panels.push(Panel { title, plot, remarks: Vec::new() });
            }
        }
        self.chart(draft, "time share by mode", "Where the time went".to_owned())
    }
}
