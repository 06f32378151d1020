//! The vertical axis for means and their whiskers.

use crate::chart::{Axis, Line, Panel, Plot};

/// If anything is this many times the least mean, a linear axis would hide how the small ones differ.
const WIDE_RATIO: f64 = 12.0;
/// Beside a logarithmic x axis, a linear one would make steady growth look explosive.
const WIDE_RATIO_OVER_LOG: f64 = 3.0;

/// What an axis must cover.
#[derive(Default)]
pub struct Heights {
    means: Vec<f64>,
    whisker_ends: Vec<f64>,
    is_over_log: bool,
}

impl Heights {
    pub fn of(lines: &[Line], x: &Axis) -> Self {
        let mut heights = Self::default();
        heights.add(lines, x);
        heights
    }

    fn add(&mut self, lines: &[Line], x: &Axis) {
        for point in lines.iter().flat_map(|line| &line.points).filter(|it| it.y.is_finite()) {
            self.means.push(point.y);
            self.whisker_ends.extend(point.span.into_iter().flat_map(|(low, high)| [low, high]));
        }
        self.is_over_log |= x.is_log;
    }

    pub fn axis(&self, title: &str) -> Axis {
        let least = self.means.iter().copied().fold(f64::INFINITY, f64::min);
        let all = [&self.means[..], &self.whisker_ends].concat();
        let most = all.iter().copied().fold(0.0, f64::max);
        let wide_ratio = if self.is_over_log { WIDE_RATIO_OVER_LOG } else { WIDE_RATIO };
        if least > 0.0 && most > least * wide_ratio {
            Axis::log(title, &all)
        } else {
            Axis::linear(title, &all)
        }
    }

    /// It shows where there is no speed-up.
    pub fn speedup_axis(&self, title: &str) -> Axis {
        Axis::log(title, &[&self.means[..], &self.whisker_ends, &[1.0]].concat())
    }
}

/// Gives panels one scale, so that the eye can compare them.
pub fn share_scale(panels: &mut [Panel], axis: fn(&Heights, &str) -> Axis) {
    let plots = panels.iter_mut().filter_map(|panel| match &mut panel.plot {
        Plot::Lines(plot) => Some(plot),
        Plot::Shares(_) => None,
    });
    let plots: Vec<_> = plots.collect();
    let mut heights = Heights::default();
    plots.iter().for_each(|plot| heights.add(&plot.lines, &plot.x));
    let shared = axis(&heights, "");
    for plot in plots {
        plot.y = shared.titled(&plot.y.title);
    }
}
