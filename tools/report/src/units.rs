//! Figures as a person reads them.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Named elsewhere, as in the head of the column.
    Plain,
    /// A count, or the mean of some.
    Count,
    Percent,
    Factor,
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        match self {
            Self::Count if value.fract() == 0.0 => format!("{value:.0}"),
            Self::Plain | Self::Count => significant(value),
            // Rounding first, and adding zero, keeps "-0.0%" away.
            Self::Percent => format!("{:.1}%", (value * 10.0).round() / 10.0 + 0.0),
            Self::Factor => format!("×{}", significant(value)),
        }
    }

    /// The time saved, or else the speed-up itself.
    pub fn of_speedup(self, speedup: f64) -> f64 {
        if self == Self::Percent { 100.0 * (1.0 - 1.0 / speedup) } else { speedup }
    }

    pub fn name_as_benefit(self) -> &'static str {
        if self == Self::Percent { "% saved" } else { "speed-up" }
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
