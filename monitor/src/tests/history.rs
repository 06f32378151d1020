//! Random histories of one edge, with the true times that a monitor never sees.

use crate::Section;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

pub const MS: u64 = 1_000_000;

#[derive(Clone, Copy, Debug)]
pub struct Stay {
    pub section: Section,
    pub start: u64,
    pub end: u64,
    /// How far the client's clock is ahead.
    pub offset: u64,
}

impl Stay {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.section.side != other.section.side && self.start < other.end && other.start < self.end
    }
}

/// How a history is drawn. Sections last 1 to 20 ms and belong to a random side.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub sections: usize,
    pub sides: u8,
    /// The chance that a section ignores the lock and starts at a random point of the one before.
    /// The others start up to 50 ms after all earlier ones have ended.
    pub broken: f64,
    /// The chance that `seen` is up to 50 ms out of date.
    pub stale: f64,
    /// Each side's clock is ahead by a fixed amount up to this.
    pub skew: u64,
}

/// In which order the reports reach the monitor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each takes up to 5 ms, and each side's stay in order.
    Prompt,
    /// Each side's stay in order, and the sides take turns in bursts of any length.
    Interleaved,
    /// Any order at all, exits before their entries included.
    Shuffled,
}

#[derive(Clone, Copy, Debug)]
pub enum Report {
    Enter(usize),
    Exit(usize),
}

pub fn draw(seed: u64, shape: Shape, order: Order) -> (Vec<Stay>, Vec<Report>) {
    let mut rng = StdRng::seed_from_u64(seed);
    let stays = stays(&mut rng, shape);
    let reports = reports(&mut rng, &stays, shape.sides, order);
    (stays, reports)
}

fn stays(rng: &mut StdRng, shape: Shape) -> Vec<Stay> {
    let offsets: Vec<u64> = (0..shape.sides).map(|_| rng.random_range(0..=shape.skew)).collect();
    let mut stays: Vec<Stay> = Vec::new();
    for _ in 0..shape.sections {
        let side = rng.random_range(0..shape.sides);
        let own = stays.iter().rfind(|stay| stay.section.side == side);
        let all_ended = stays.iter().map(|stay| stay.end).max().unwrap_or(100 * MS);
        let start = match stays.last() {
            Some(last) if rng.random_bool(shape.broken) => rng.random_range(last.start..last.end),
            _ => all_ended + rng.random_range(0..50 * MS),
        };
        let start = start.max(own.map_or(0, |own| own.end));
        let end = start + rng.random_range(MS..20 * MS);

        let done = own.map_or(0, |own| own.section.n);
        let restarted = rng.random_bool(0.02);
        let n = if restarted { ((done >> 32) + 1) << 32 | 1 } else { done + 1 };
        let lag = if rng.random_bool(shape.stale) { rng.random_range(0..50 * MS) } else { 0 };
        let finished = stays.iter().rfind(|it| it.section.side != side && it.end <= start - lag);
        let seen = finished.map_or(0, |stay| stay.section.n);
        let section = Section { edge: (1, 2), side, n, seen };
        stays.push(Stay { section, start, end, offset: offsets[usize::from(side)] });
    }
    stays
}

fn reports(rng: &mut StdRng, stays: &[Stay], sides: u8, order: Order) -> Vec<Report> {
    let mut arrivals = Vec::new();
    for side in 0..sides {
        let mut at = 0;
        for (index, stay) in stays.iter().enumerate().filter(|(_, it)| it.section.side == side) {
            for (sent, report) in
                [(stay.start, Report::Enter(index)), (stay.end, Report::Exit(index))]
            {
                at = match order {
                    Order::Prompt => at.max(sent + rng.random_range(0..5 * MS)),
                    _ => at + (1 << rng.random_range(0..12)) * rng.random_range(1..MS),
                };
                arrivals.push((at, report));
            }
        }
    }
    arrivals.sort_by_key(|&(at, _)| at);
    if order == Order::Shuffled {
        arrivals.shuffle(rng);
    }
    arrivals.into_iter().map(|(_, report)| report).collect()
}
