//! The share of stale reads against the time since the write returned, and what can be claimed of it.

use std::time::Duration;

/// The share of stale reads that is left at the 99.9th percentile.
const TAIL: f64 = 0.001;
/// Intervals have 95% confidence.
const Z: f64 = 1.959_964;
/// With fewer trials, even no stale read at all leaves more than [`TAIL`] possible.
pub const FEWEST_TRIALS: u64 = (Z * Z / TAIL) as u64;
/// Each time that is tried is 19% after the one before.
const POINTS_PER_DOUBLING: f64 = 4.0;
/// No delay is longer than an hour, and a write passes three.
const LATEST: Duration = Duration::from_secs(4 * 3600);
/// Where stale reads are common, a share of the trials is enough.
const COMMON: f64 = 0.02;
const THINNING: usize = 8;

/// The trials at one time after the write.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    pub planned: Duration,
    pub trials: u64,
    pub stale: u64,
    /// How many of the trials took a read, and by how much those began late in all.
    reads: u64,
    lateness: Duration,
}

impl Point {
    pub fn record_read(&mut self, began: Duration, is_stale: bool) {
        self.trials += 1;
        self.reads += 1;
        self.stale += u64::from(is_stale);
        self.lateness += began.saturating_sub(self.planned);
    }

    /// When its reads really began, on average.
    pub fn millis(&self) -> f64 {
        1e3 * (self.planned.as_secs_f64() + self.lateness.as_secs_f64() / self.reads.max(1) as f64)
    }

    pub fn stale_share(&self) -> f64 {
        self.stale as f64 / self.trials as f64
    }

    /// Wilson's interval, which also holds for shares near 0 and 1.
    pub fn stale_interval(&self) -> [f64; 2] {
        let (trials, stale) = (self.trials as f64, self.stale as f64);
        let reach = Z * (stale * (trials - stale) / trials + Z * Z / 4.0).sqrt();
        let [low, high] = [-reach, reach].map(|it| (stale + Z * Z / 2.0 + it) / (trials + Z * Z));
        [if self.stale == 0 { 0.0 } else { low }, if stale == trials { 1.0 } else { high }]
    }
}

/// Its first point is the moment at which the write returns.
#[derive(Debug, Default)]
pub struct Curve {
    pub at_commit: Point,
    pub later: Vec<Point>,
}

/// When 99.9% of reads see a write, in milliseconds.
#[derive(Debug, PartialEq)]
pub struct Horizon {
    pub estimate: f64,
    pub interval: [f64; 2],
}

impl Curve {
    /// Whether the reads at commit leave it open when 99.9% are fresh.
    pub fn needs_later_points(&self) -> bool {
        self.at_commit.stale > 0 && self.at_commit.stale_interval()[1] > TAIL
    }

    pub fn plan_later_points(&mut self, first: Duration) {
        let times = (0..).map(|step| first.mul_f64((f64::from(step) / POINTS_PER_DOUBLING).exp2()));
        let times = times.take_while(|&time| time < LATEST);
        self.later = times.map(|planned| Point { planned, ..Point::default() }).collect();
    }

    /// The later points that a trial is to try. It goes by earlier trials alone, so that the choice
    /// cannot favour an outcome.
    pub fn wanted_in(&self, trial: u64) -> Vec<usize> {
        let places = (0..self.later.len()).filter(|&place| {
            let Point { stale, trials, .. } = self.later[place];
            stale as f64 <= COMMON * trials as f64 || place % THINNING == trial as usize % THINNING
        });
        places.collect()
    }

    /// The points up to the first at which every write had reached all its replicas.
    pub fn points(&self) -> Vec<Point> {
        let with_reads =
            self.later.iter().rposition(|point| point.reads > 0).map_or(0, |at| at + 1);
        let later = self.later.iter().take(with_reads + 1).filter(|point| point.trials > 0);
        let mut points: Vec<_> = [&self.at_commit].into_iter().chain(later).copied().collect();
        points.sort_by(|a, b| a.millis().total_cmp(&b.millis()));
        points
    }

    /// `None` if the trials are too few to tell.
    pub fn horizon(&self) -> Option<Horizon> {
        let points = self.points();
        let last_where = |is_above: fn(&Point) -> bool| points.iter().rposition(is_above);
        let last_doubtful = last_where(|point| point.stale_interval()[1] > TAIL);
        let high = points.get(last_doubtful.map_or(0, |place| place + 1))?.millis();
        let last_certain = last_where(|point| point.stale_interval()[0] > TAIL);
        let low = last_certain.map_or(0.0, |place| points[place].millis());
        let estimate = match last_where(|point| point.stale_share() > TAIL) {
            Some(place) => crossing(&points[place], points.get(place + 1)?),
            None => 0.0,
        };
        Some(Horizon { estimate, interval: [low, high] })
    }
}

/// Where the share falls to [`TAIL`] between two points. A tail tends to fall by a steady factor.
fn crossing(above: &Point, below: &Point) -> f64 {
    let (from, to) = (above.stale_share(), below.stale_share());
    let part = if to > 0.0 { (from / TAIL).ln() / (from / to).ln() } else { 1.0 - TAIL / from };
    above.millis() + part * (below.millis() - above.millis())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With so many stale reads at 0, 10, 20, ... ms.
    fn curve(trials: u64, stale: &[u64]) -> Curve {
        let mut points = (0..).zip(stale).map(|(step, &stale)| {
            let planned = Duration::from_millis(10 * step);
            Point { planned, trials, stale, reads: trials, ..Point::default() }
        });
        Curve { at_commit: points.next().unwrap(), later: points.collect() }
    }

    #[test]
    fn the_interval_is_wilsons() {
        let [low, high] = curve(100, &[10]).at_commit.stale_interval();
        assert!((low - 0.0552).abs() < 1e-4 && (high - 0.1744).abs() < 1e-4, "{low} {high}");
    }

    #[test]
    fn the_percentile_lies_between_the_points_that_are_certain() {
        let horizon = curve(100_000, &[50_000, 1000, 10, 0]).horizon().unwrap();
        assert!((horizon.estimate - 15.0).abs() < 1e-9);
        assert_eq!(horizon.interval, [10.0, 20.0]);
        assert_eq!(curve(100_000, &[50_000, 105, 95, 0]).horizon().unwrap().interval, [0.0, 30.0]);
    }

    #[test]
    fn too_few_trials_give_no_percentile() {
        assert_eq!(curve(3000, &[0]).horizon(), None);
        assert_eq!(curve(3000, &[1500, 0, 0]).horizon(), None);
        let at_once = Horizon { estimate: 0.0, interval: [0.0, 0.0] };
        assert_eq!(curve(FEWEST_TRIALS, &[0]).horizon(), Some(at_once));
    }
}
