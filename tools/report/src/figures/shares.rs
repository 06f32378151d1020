//! Where the clients' time went.

use super::Plotter;
use crate::caveats::Caveats;
use crate::chart::{Bar, Chart, Plot, Shares};
use crate::study::Case;
use crate::study::fields::ACTIVITIES;

impl Plotter<'_> {
    pub fn time_shares(&self) -> Vec<Chart> {
        self.study
            .cases
            .iter()
            .zip(1..)
            .map(|(case, number)| self.time_share(case, number))
            .collect()
    }

    fn time_share(&self, case: &Case, number: usize) -> Chart {
        let mut bars = Vec::new();
        let mut caveats = Caveats::empty();
        for series in &case.series {
            let shares = ACTIVITIES.map(|(counter, _)| series.summary(counter));
            let percentages = match shares.map(|share| share.estimate) {
                [Some(a), Some(b), Some(c), Some(d)] => {
                    Ok([a, b, c, d].map(|share| 100.0 * share.mean))
                }
                _ => Err(series.why_no_figure()),
            };
            bars.push(Bar { label: series.title() + &shares[0].caveats.marks(), percentages });
            caveats |= shares[0].caveats - Caveats::FEW_SEEDS;
        }
        let axis = "Share of the clients' time (%)";
        let plot = Plot::Shares(Shares { axis, parts: ACTIVITIES.map(|(_, title)| title), bars });
        let title = "Where the time went".to_owned();
        self.chart(format!("time-share-{number}"), title, &case.choices, plot, caveats)
    }
}
