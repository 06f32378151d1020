//! How much sooner one series is done than another, seed by seed.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use passive_client::run::{Mode, MonitorView, Monitoring, Verdict};
use vlab_experiment::stats::Estimate;

use super::caveats::Caveats;
use super::study::fields::{CONVERGENCE, FAULTS};
use super::study::{Case, Family, Measure, Role, Run, Series, Study, Summary};
use super::units::Unit;

/// With so few values of a setting, each is set against each other, and not only the first.
const FEW_VALUES: usize = 3;

/// Two series to compare.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub series: &'a Series,
    pub baseline: &'a Series,
    /// The setting in which they differ, if they belong to different cases.
    pub setting: Option<usize>,
}

/// What a run took for something.
#[derive(Clone, Copy)]
struct Time {
    seconds: f64,
    /// Whether the run was stopped then, and would have taken longer.
    is_cut_short: bool,
}

/// A mean of the baseline's time over the series', or a bound on it.
pub struct Benefit {
    pub speedup: Summary,
    pub bound: Option<Bound>,
    /// The seeds that either side ran.
    seeds: usize,
    unit: Unit,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    Lower,
    Upper,
}

impl Case {
    /// `series` against the variant of `mode` that shares the most of its departures and has no
    /// others, or else against that mode's first.
    pub fn pair<'a>(&'a self, series: &'a Series, mode: Mode) -> Option<Pair<'a>> {
        let of_mode = || self.series.iter().filter(|other| other.mode == mode);
        let is_other = |other: &&Series| !std::ptr::eq(*other, series);
        let plainer = of_mode().filter(is_other).filter(|other| other.is_plainer_than(series));
        let closest = plainer.min_by_key(|other| Reverse(other.variant.len()));
        let baseline = closest.or(of_mode().next().filter(is_other))?;
        Some(Pair { series, baseline, setting: None })
    }

    /// Each series against the first mode, and against the modes that differ from it in less.
    pub fn pairs(&self) -> Vec<Pair<'_>> {
        let base = self.series[0].mode;
        let mut pairs = Vec::new();
        for series in &self.series {
            let with_locks =
                Mode::ALL.iter().copied().find(|&mode| only_adds_locks(mode, series.mode));
            let nearer = [Some(series.mode), with_locks].into_iter().flatten();
            let modes = nearer.filter(|&mode| mode != base).chain([base]);
            pairs.extend(modes.filter_map(|mode| self.pair(series, mode)));
        }
        pairs
    }
}

fn only_adds_locks(mode: Mode, to: Mode) -> bool {
    let mut locked = to.plan();
    locked.locks = true;
    locked.title = mode.plan().title;
    mode != to && mode.plan() == locked
}

impl Series {
    pub fn is_plainer_than(&self, other: &Self) -> bool {
        self.variant.iter().all(|choice| other.variant.contains(choice))
    }
}

impl<'a> Family<'a> {
    /// Each mode against itself with another value of the setting.
    fn pairs(&self) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for members in self.rows.values() {
            let baselines = if members.len() <= FEW_VALUES { members.len() } else { 1 };
            for (at, &(_, series)) in members.iter().enumerate() {
                let earlier = &members[..at.min(baselines)];
                let setting = Some(self.setting);
                pairs.extend(earlier.iter().map(|&(_, baseline)| Pair {
                    series,
                    baseline,
                    setting,
                }));
            }
        }
        pairs
    }
}

impl Study {
    /// The pairs within each case, under its name.
    pub(super) fn pairs_of_modes(&self) -> Vec<(String, Vec<Pair<'_>>)> {
        self.cases.iter().map(|case| (self.name(&case.choices), case.pairs())).collect()
    }

    /// One line on the modes whose monitors had nothing to do. Their times would otherwise pass for
    /// the cost of a rollback.
    pub(super) fn note_on_idle_monitors(&self) -> Option<String> {
        let mut names = Vec::new();
        let mut has_grants = false;
        for &mode in Mode::ALL {
            let of_mode = || self.series().filter(|series| series.mode == mode);
            let all = of_mode().count();
            let idle =
                of_mode().filter(|series| series.runs.iter().all(Run::saw_no_conflict)).count();
            if idle > 0 {
                let part = (idle < all).then(|| format!(" ({idle} of its {all} series)"));
                names.push(format!("{mode}{}", part.unwrap_or_default()));
                has_grants |= mode.plan().monitoring == Monitoring::Grants;
            }
        }
        names.first()?;
        let is_as_published =
            self.runs().any(|run| run.result.spec.run.monitor_view == MonitorView::Replicas);
        Some(format!(
            "The monitors saw no conflict in {}, which therefore did what eve-s does{}. For conflicts, try {}--route fanout.",
            names.join(" and "),
            if has_grants { ", apart from waiting for grants" } else { "" },
            if is_as_published { "unequal round trips or " } else { "--as-published or " },
        ))
    }

    /// False if every fault came after the first convergence, which is then the same whatever
    /// the faults are.
    pub(super) fn faults_delay_convergence(&self) -> bool {
        self.runs().any(|run| run.caveats_of(CONVERGENCE).contains(Caveats::UNSTABLE))
    }

    /// The pairs across each setting in which cases differ, under the name of what they share.
    pub(super) fn pairs_of_cases(&self) -> Vec<(String, Vec<Pair<'_>>)> {
        let settings = self.settings.varying().filter(|&setting| {
            let variable = &self.settings.all()[setting];
            variable.role == Role::Case
                && (variable.name != FAULTS || self.faults_delay_convergence())
        });
        let families = settings.flat_map(|setting| self.families(setting)).filter(Family::varies);
        families.map(|family| (self.name(&family.rest), family.pairs())).collect()
    }
}

impl Run {
    /// The time to converge, or for a run that timed out the time to its last change, unless a
    /// fault may have caused that.
    fn time(&self) -> Option<Time> {
        if self.outcome().verdict != Verdict::Timeout
            || !self.faults.is_empty()
            || self.is_left_out()
        {
            return Some(Time { seconds: self.counter(CONVERGENCE)?, is_cut_short: false });
        }
        let limit = self.result.spec.run.time_limit.map(|limit| limit.as_secs_f64());
        let seconds = self.outcome().last_change_s.or(limit).unwrap_or(self.outcome().elapsed_s);
        (seconds > 0.0).then_some(Time { seconds, is_cut_short: true })
    }

    /// One for each strike.
    fn times_to_recover(&self, fault: &str) -> Vec<Option<Time>> {
        let times = self.faults.strikes_of(fault).map(|strike| strike.recovery_s);
        let time = |seconds| self.is_averaged().then_some(Time { seconds, is_cut_short: false });
        times.map(|seconds| time(seconds?)).collect()
    }
}

impl<'a> Pair<'a> {
    /// As in `EVE-S vs. SEQ` or `EVE-S: partition metis vs. random`.
    pub fn name(&self, study: &Study, name: fn(&Series) -> String) -> String {
        let choices =
            self.setting.and_then(|at| self.series.choice(at).zip(self.baseline.choice(at)));
        let Some((ours, theirs)) = choices else {
            return format!("{} vs. {}", name(self.series), name(self.baseline));
        };
        let theirs = &study.settings.value(theirs).text;
        format!("{}: {} vs. {theirs}", name(self.series), study.settings.show(ours))
    }

    /// The paper gives percentages between modes with locks, and factors for doing without.
    pub fn unit(&self) -> Unit {
        let both_lock = self.series.mode.plan().locks && self.baseline.mode.plan().locks;
        let is_variant = self.series.mode == self.baseline.mode;
        if self.setting.is_none() && (both_lock || is_variant) {
            Unit::Percent
        } else {
            Unit::Factor
        }
    }

    /// In the time to converge.
    pub fn benefit(&self) -> Benefit {
        let caveats = self.sides().map(|side| side.summary(CONVERGENCE).caveats);
        self.benefit_in(|run| vec![run.time()], caveats)
    }

    /// In the time to recover from a fault, strike by strike.
    pub fn recovery(&self, fault: &str) -> Benefit {
        let caveats = self.sides().map(|side| side.recovery(fault, Measure::TIME).caveats);
        self.benefit_in(|run| run.times_to_recover(fault), caveats)
    }

    /// False if both sides always start converged, as a token ring does from its zero state.
    pub fn takes_time(&self) -> bool {
        let is_instant = |run: &Run| run.counter(CONVERGENCE) == Some(0.0);
        !self.sides().iter().all(|side| side.runs.iter().all(is_instant))
    }

    fn sides(&self) -> [&'a Series; 2] {
        [self.series, self.baseline]
    }

    /// Those that both sides have.
    pub fn faults(self) -> impl Iterator<Item = &'a str> {
        let theirs = self.baseline.faults();
        self.series.faults().into_iter().filter(move |fault| theirs.contains(fault))
    }

    /// Which of them the fault found not yet stable, if either.
    pub fn unstable_sides(
        &self,
        study: &Study,
        fault: &str,
        name: fn(&Series) -> String,
    ) -> Option<String> {
        let is_unstable = |side: &&Series| {
            side.recovery(fault, Measure::TIME).caveats.contains(Caveats::UNSTABLE)
        };
        match self.sides().into_iter().filter(is_unstable).collect::<Vec<_>>()[..] {
            [] => None,
            [side] => Some(match self.setting.and_then(|setting| side.choice(setting)) {
                Some(choice) => study.settings.show(choice),
                None => name(side),
            }),
            _ => Some("both".to_owned()),
        }
    }

    /// `times` gives a run's times for some things, in an order that both sides share. A seed's
    /// ratio is over the things that both sides timed. `caveats` are those of each side's own mean.
    fn benefit_in(
        &self,
        times: impl Fn(&Run) -> Vec<Option<Time>>,
        caveats: [Caveats; 2],
    ) -> Benefit {
        let (ours, we_lack_some) = by_seed(self.series, &times);
        let (theirs, they_lack_some) = by_seed(self.baseline, &times);
        let unlike = self.seeds_of_unlike_input();
        let mut totals = BTreeMap::<u64, [Vec<Time>; 2]>::new();
        for (key @ (seed, _), &time) in ours.iter().filter(|((seed, _), _)| !unlike.contains(seed))
        {
            if let Some(&base) = theirs.get(key) {
                let [our_times, their_times] = totals.entry(*seed).or_default();
                our_times.push(time);
                their_times.push(base);
            }
        }
        let ratios =
            totals.values().filter_map(|[ours, theirs]| ratio(average(theirs), average(ours)));
        let mut ratios: Vec<_> = ratios.collect();

        let bounds: BTreeSet<Bound> = ratios.iter().filter_map(|(_, bound)| *bound).collect();
        // Bounds from both sides say nothing of the mean.
        let bound = bounds.first().copied().filter(|_| bounds.len() == 1);
        ratios.retain(|(_, own)| own.is_none() || *own == bound);
        let ratios: Vec<f64> = ratios.into_iter().map(|(ratio, _)| ratio).collect();

        let seeds = self.series.seeds().union(&self.baseline.seeds()).count();
        let is_partial = ratios.len() < seeds || we_lack_some || they_lack_some;
        let caveats = (caveats[0] | caveats[1]) - Caveats::PARTIAL - Caveats::FEW_SEEDS;
        let mut speedup = Summary::new(Estimate::of_ratios(&ratios), is_partial, caveats);
        if let (Some(estimate), Some(_)) = (&mut speedup.estimate, bound) {
            estimate.ci95 = None;
            let is_loose = |run: &Run| {
                run.outcome().verdict == Verdict::Timeout && run.outcome().last_change_s.is_none()
            };
            let has_loose = self.sides().iter().any(|side| side.runs.iter().any(is_loose));
            speedup.caveats |= Caveats::BOUND | Caveats::LOOSE_BOUND.when(has_loose);
        }
        Benefit { speedup, bound, seeds, unit: self.unit() }
    }

    /// A result from before files were known by their contents shows an edited one only so.
    fn seeds_of_unlike_input(&self) -> BTreeSet<u64> {
        let runs =
            self.series.runs.iter().chain(&self.baseline.runs).filter(|_| self.setting.is_none());
        let inputs: BTreeSet<_> = runs.map(|run| (run.seed(), run.outcome().cut_edges)).collect();
        let seeds: Vec<u64> = inputs.into_iter().map(|(seed, _)| seed).collect();
        seeds.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0]).collect()
    }
}

/// One time for each seed and thing, and whether any is missing.
fn by_seed(
    series: &Series,
    times: impl Fn(&Run) -> Vec<Option<Time>>,
) -> (BTreeMap<(u64, usize), Time>, bool) {
    let mut found = BTreeMap::<_, Vec<Time>>::new();
    let mut lacks_some = false;
    for run in &series.runs {
        for (thing, time) in times(run).into_iter().enumerate() {
            match time {
                Some(time) => found.entry((run.seed(), thing)).or_default().push(time),
                None => lacks_some = true,
            }
        }
    }
    (found.into_iter().map(|(key, times)| (key, average(&times))).collect(), lacks_some)
}

fn average(times: &[Time]) -> Time {
    Time {
        seconds: times.iter().map(|time| time.seconds).sum::<f64>() / times.len() as f64,
        is_cut_short: times.iter().any(|time| time.is_cut_short),
    }
}

fn ratio(baseline: Time, other: Time) -> Option<(f64, Option<Bound>)> {
    let bound = match (baseline.is_cut_short, other.is_cut_short) {
        (false, false) => None,
        (true, false) => Some(Bound::Lower),
        (false, true) => Some(Bound::Upper),
        (true, true) => return None,
    };
    // A run that starts converged takes no time, and has no ratio.
    let ratio = baseline.seconds / other.seconds;
    ratio.is_normal().then_some((ratio, bound))
}

impl Benefit {
    /// As in `2 of 3`.
    pub fn paired_seeds(&self) -> String {
        let pairs = self.speedup.estimate.map_or(0, |speedup| speedup.samples);
        format!("{pairs} of {}", self.seeds)
    }

    /// The speed-up or the time saved, and how to show it.
    pub fn in_its_unit(&self) -> (Summary, Unit) {
        let estimate = self.speedup.estimate.map(|found| found.map(|it| self.unit.of_speedup(it)));
        let lowest = estimate.map_or(0.0, |it| it.ci95.map_or(it.min, |(low, _)| low.min(it.min)));
        (Summary { estimate, ..self.speedup }, self.unit.readable_down_to(lowest))
    }

    /// What goes before the figure.
    pub fn sign(&self) -> &'static str {
        match self.bound {
            None => "",
            Some(Bound::Lower) => "> ",
            Some(Bound::Upper) => "< ",
        }
    }
}
