//! An axis, with its ends and ticks.

use crate::wrap::{ems, widest, wrap};

/// If one value is this many times another, a linear axis would hide the smaller.
const WIDE_RATIO: f64 = 40.0;
/// The least width of a plot, in multiples of its font's size.
const PLOT_EMS: f64 = 24.0;
/// A logarithmic axis with more keeps only the powers of ten.
const MOST_TICKS: usize = 10;

#[derive(Clone)]
pub struct Axis {
    pub title: String,
    pub is_log: bool,
    pub(super) low: f64,
    pub(super) high: f64,
    /// Each with the lines of its label.
    ticks: Vec<(f64, Vec<String>)>,
    /// Whether the labels run upwards, for want of room.
    pub(super) has_turned_labels: bool,
}

impl Axis {
    /// From the first tick to the last.
    fn over(title: &str, is_log: bool, ticks: &[f64]) -> Self {
        Self {
            title: title.to_owned(),
            is_log,
            low: ticks[0],
            high: ticks[ticks.len() - 1],
            ticks: ticks.iter().map(|&tick| (tick, vec![label(tick)])).collect(),
            has_turned_labels: false,
        }
    }

    /// From zero to the largest value. Whole values get whole ticks.
    pub fn linear(title: &str, values: &[f64]) -> Self {
        let largest = positive_span(values).1;
        let is_whole = values.iter().all(|value| value.fract() == 0.0);
        let rough = (largest / 6.0).max(if is_whole { 1.0 } else { 0.0 });
        let step = round_numbers(rough, rough, &[1.0, 2.0, 5.0]).pop().unwrap_or(rough);
        let ticks = (0..=(largest / step).ceil() as u32).map(|tick| f64::from(tick) * step);
        Self::over(title, false, &ticks.collect::<Vec<_>>())
    }

    /// Over the positive values.
    pub fn log(title: &str, values: &[f64]) -> Self {
        let (low, high) = positive_span(values);
        let ticks = round_numbers(low, high.max(low * 1.01), &[1.0, 2.0, 5.0]);
        let mut axis = Self::over(title, true, &ticks);
        if ticks.len() > MOST_TICKS {
            axis.ticks.retain(|(_, label)| label[0].contains('1'));
        }
        axis
    }

    /// Logarithmic if the `main` values are all positive and lie far apart. It also covers the
    /// `others`.
    pub fn fitting(title: &str, main: &[f64], others: &[f64]) -> Self {
        let (least, most) = positive_span(main);
        let all = [main, others].concat();
        if most > least * WIDE_RATIO && !main.contains(&0.0) {
            Self::log(title, &all)
        } else {
            Self::linear(title, &all)
        }
    }

    /// For the ascending values of a setting, with a tick at each where there is room.
    pub fn at_values(title: &str, values: &[f64]) -> Self {
        let is_log = values[0] > 0.0 && values[values.len() - 1] >= 8.0 * values[0];
        let mut axis = Self::over(title, is_log, values);
        let collide = |pair: &[f64]| {
            let gap = axis.share(pair[1]) - axis.share(pair[0]);
            gap * PLOT_EMS < ems(&label(pair[1])) + 0.7
        };
        if axis.low == axis.high || values.windows(2).any(collide) {
            axis = if is_log { Self::log(title, values) } else { Self::linear(title, values) };
        }
        axis.padded()
    }

    /// The names stand at 0, 1, 2 and so on.
    pub fn of_names(title: &str, names: &[&str]) -> Self {
        let slot = PLOT_EMS / names.len() as f64 - 0.3;
        let words = names.iter().flat_map(|name| name.split(' '));
        let has_turned_labels = names.len() > 3 && widest(words) > slot;
        let width = if has_turned_labels { 12.0 } else { slot };
        let ticks = names.iter().enumerate().map(|(at, name)| (at as f64, wrap(name, width)));
        Self {
            title: title.to_owned(),
            is_log: false,
            low: -0.5,
            high: names.len() as f64 - 0.5,
            ticks: ticks.collect(),
            has_turned_labels,
        }
    }

    /// With room for the markers at its ends.
    fn padded(mut self) -> Self {
        const MARGIN: f64 = 0.06;
        if self.is_log {
            let factor = (self.high / self.low).powf(MARGIN);
            self.low /= factor;
            self.high *= factor;
        } else {
            let margin = (self.high - self.low) * MARGIN;
            self.low -= margin;
            self.high += margin;
        }
        self
    }

    pub fn titled(&self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self.clone() }
    }

    pub(super) fn heading(&self) -> String {
        if self.is_log { format!("{}, log scale", self.title) } else { self.title.clone() }
    }

    /// Whether the value has a place on it.
    pub(super) fn shows(&self, value: f64) -> bool {
        value.is_finite() && (!self.is_log || value >= self.low * (1.0 - 1e-9))
    }

    /// What lies beyond an end is put at that end.
    pub(super) fn clamp(&self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }

    /// From 0 at its start to 1 at its end.
    pub(super) fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.is_log { value.ln() } else { value };
        (scale(self.clamp(value)) - scale(self.low)) / (scale(self.high) - scale(self.low))
    }

    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, &[String])> {
        self.ticks.iter().map(|(value, lines)| (*value, &lines[..]))
    }
}

/// The least and the greatest positive value, or 1 for both if there is none.
fn positive_span(values: &[f64]) -> (f64, f64) {
    let positive = values.iter().filter(|&&value| value > 0.0 && value.is_normal());
    let spans = positive.map(|&value| (value, value));
    spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or((1.0, 1.0))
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
        axis.ticks().map(|(_, lines)| lines.concat()).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round_and_cover_the_values() {
        assert_eq!(labels(Axis::linear("", &[0.27])), "0 0.05 0.1 0.15 0.2 0.25 0.3");
        assert_eq!(labels(Axis::linear("", &[2.0])), "0 1 2");
        assert_eq!(labels(Axis::linear("", &[0.0])), "0 1");
        assert_eq!(labels(Axis::log("", &[0.0, 2.0, 60.0])), "2 5 10 20 50 100");
        assert_eq!(labels(Axis::log("", &[300.0, 2e6])), "1000 10000 100k 1M");
        assert_eq!(labels(Axis::log("", &[1.0])), "1 2");
    }

    #[test]
    fn a_setting_has_ticks_at_its_values_unless_they_would_collide() {
        assert_eq!(labels(Axis::at_values("", &[6.0, 12.0, 24.0, 48.0])), "6 12 24 48");
        assert_eq!(labels(Axis::at_values("", &[0.0, 1.0, 50.0])), "0 10 20 30 40 50");
    }

    #[test]
    fn a_zero_keeps_an_axis_linear() {
        assert!(Axis::fitting("", &[1.0, 100.0], &[0.0]).is_log);
        assert!(!Axis::fitting("", &[0.0, 1.0, 100.0], &[]).is_log);
    }
}
