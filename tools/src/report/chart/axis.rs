//! An axis with round ends and round ticks.

pub struct Axis {
    title: String,
    is_log: bool,
    /// Ascending; the first and the last are its ends.
    ticks: Vec<f64>,
}

impl Axis {
    /// From zero to the largest value, in steps of at least `least_step`.
    pub fn linear(title: &str, values: impl Iterator<Item = f64>, least_step: f64) -> Self {
        let largest = values.filter(|value| value.is_normal()).fold(0.0, f64::max);
        let largest = if largest > 0.0 { largest } else { 1.0 };
        let rough = (largest / 6.0).max(least_step);
        let step = round_numbers(rough, rough, &[1.0, 2.0, 5.0]).pop().unwrap_or(rough);
        let ticks = (0..=(largest / step).ceil() as u32).map(|tick| f64::from(tick) * step);
        Self { title: title.to_owned(), is_log: false, ticks: ticks.collect() }
    }

    /// Over the positive values.
    pub fn log(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let positive = values.filter(|&value| value > 0.0 && value.is_normal());
        let span = positive.map(|v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) = span.unwrap_or((1.0, 1.0));
        let leads: &[f64] = if high / low > 1e3 { &[1.0] } else { &[1.0, 2.0, 5.0] };
        let ticks = round_numbers(low, high.max(low * 1.01), leads);
        Self { title: format!("{title}, log scale"), is_log: true, ticks }
    }

    pub fn title(&self) -> &str {
        &self.title
    }

    /// Whether the value has a place on it.
    pub fn shows(&self, value: f64) -> bool {
        value.is_finite() && (!self.is_log || value >= self.ticks[0] * (1.0 - 1e-9))
    }

    /// From 0 at its start to 1 at its end. What lies beyond an end is put at that end.
    pub fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_log { value.ln() } else { value };
        let (low, high) = (self.ticks[0], self.ticks[self.ticks.len() - 1]);
        (scale(value.max(low).min(high)) - scale(low)) / (scale(high) - scale(low))
    }

    /// The share and the label of each tick.
    pub fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        self.ticks.iter().map(|&tick| (self.share(tick), label(tick)))
    }
}

/// The numbers with these leading digits, from the last not above `low` to the first not below
/// `high`.
fn round_numbers(low: f64, high: f64, leads: &[f64]) -> Vec<f64> {
    let powers = low.log10().floor() as i32 - 1..=high.log10().ceil() as i32 + 1;
    let all: Vec<f64> =
        powers.flat_map(|power| leads.iter().map(move |lead| lead * 10f64.powi(power))).collect();
    let first = all.iter().rposition(|&number| number <= low * (1.0 + 1e-9)).unwrap_or(0);
    let last = all.iter().position(|&number| number >= high * (1.0 - 1e-9)).unwrap_or(first);
    all[first..=last.max(first)].to_vec()
}

fn label(tick: f64) -> String {
    let (value, suffix) = match tick {
        1e6.. => (tick / 1e6, "M"),
        1e5.. => (tick / 1e3, "k"),
        _ => (tick, ""),
    };
    format!("{}{suffix}", format!("{value:.9}").trim_end_matches('0').trim_end_matches('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(
            labels(Axis::linear("", [0.27].into_iter(), 0.0)),
            "0 0.05 0.1 0.15 0.2 0.25 0.3"
        );
        assert_eq!(labels(Axis::linear("", [2.0].into_iter(), 1.0)), "0 1 2");
        assert_eq!(labels(Axis::linear("", [0.0].into_iter(), 1.0)), "0 1");
        assert_eq!(labels(Axis::log("", [0.0, 2.0, 60.0].into_iter())), "2 5 10 20 50 100");
        assert_eq!(labels(Axis::log("", [300.0, 2e6].into_iter())), "100 1000 10000 100k 1M 10M");
        assert_eq!(labels(Axis::log("", [1.0].into_iter())), "1 2");
    }
}
