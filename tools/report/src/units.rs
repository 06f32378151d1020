//! Figures as a person reads them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Named elsewhere, as in the head of the column.
    Plain,
    /// A count, or the mean of some.
    Count,
    Percent,
    /// A percentage of time saved, shown as the speed-up that it stands for.
    PercentAsFactor,
    Factor,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Count if value.fract() == 0.0 => format!("{value:.0}"),
            Self::Plain | Self::Count => significant(value),
            // Rounding first, and adding zero, keeps "-0.0%" away.
            Self::Percent => format!("{:.1}%", (value * 10.0).round() / 10.0 + 0.0),
            Self::PercentAsFactor => Self::Factor.show(100.0 / (100.0 - value)),
            Self::Factor => format!("×{}", significant(value)),
        }
    }

    /// The time saved, or else the speed-up itself.
    pub fn of_speedup(self, speedup: f64) -> f64 {
        if self == Self::Percent { 100.0 * (1.0 - 1.0 / speedup) } else { speedup }
    }

    /// The unit in which to show a benefit whose lowest figure is this. Nobody can read "-1978%
    /// saved", so whatever takes more than twice as long is a ratio.
    pub fn readable_down_to(self, lowest: f64) -> Self {
        if self == Self::Percent && lowest < -100.0 { Self::PercentAsFactor } else { self }
    }

    /// Of the bare figure, as a spreadsheet gets it.
    pub fn name_as_benefit(self) -> &'static str {
        if self == Self::Factor { "speed-up" } else { "% saved" }
    }

    /// Without the unit, for a narrow column.
    pub fn show_span_briefly(self, (low, high): (f64, f64)) -> String {
        format!("[{}, {}]", self.show(low), self.show(high)).replace(['%', '×'], "")
    }

    pub fn show_span(self, (low, high): (f64, f64)) -> String {
        format!("{} to {}", self.show(low), self.show(high))
    }
}

/// Three significant digits, or all the whole ones.
fn significant(value: f64) -> String {
    let magnitude = if value == 0.0 { 2.0 } else { value.abs().log10().floor() };
    format!("{value:.*}", (2.0 - magnitude).clamp(0.0, 9.0) as usize)
}
