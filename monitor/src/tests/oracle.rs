//! Detection against brute force over all pairs or triples.

use std::time::Duration;

use crate::detect::{Conjunction, MutualExclusion, Owner, Property, Verdict};
use proptest::prelude::*;

use super::history::{MS, Order, Report, Shape, Stay, draw};

const ORDERS: [Order; 3] = [Order::Prompt, Order::Interleaved, Order::Shuffled];

/// One entry's arrival, and what had arrived before it.
struct Arrival<'a> {
    stay: Stay,
    verdict: Verdict,
    notified: Vec<usize>,
    /// Indices into the history.
    entered: &'a [usize],
    exited: &'a [bool],
}

fn replay(
    property: &mut dyn Property,
    (stays, reports): &(Vec<Stay>, Vec<Report>),
    mut check: impl FnMut(Arrival),
) {
    let mut entered = Vec::new();
    let mut exited = vec![false; stays.len()];
    for &report in reports {
        match report {
            Report::Enter(index) => {
                let stay = stays[index];
                let mut others = Vec::new();
                let client = stay.section.side.into();
                let owner = Owner { client, incarnation: 0, attempt: index as u64 };
                let verdict =
                    property.enter(&stay.section, owner, stay.start + stay.offset, &mut others);
                let notified = others.iter().map(|other| other.attempt as usize).collect();
                check(Arrival { stay, verdict, notified, entered: &entered, exited: &exited });
                entered.push(index);
            }
            Report::Exit(index) => {
                property.exit(&stays[index].section, stays[index].end + stays[index].offset);
                exited[index] = true;
            }
        }
    }
}

fn clock(sides: u8, skew: u64) -> Conjunction {
    Conjunction::new(sides, Duration::from_nanos(skew))
}

fn shapes(sides: u8, sections: usize) -> impl Strategy<Value = Shape> {
    (1..=sections, 0.0..1.0, 0.0..1.0, prop_oneof![Just(0), 0..30 * MS]).prop_map(
        move |(sections, broken, stale, skew)| Shape { sections, sides, broken, stale, skew },
    )
}

fn exactly(conflicts: usize) -> Verdict {
    if conflicts == 0 { Verdict::Clear } else { Verdict::Conflicts(conflicts as u64) }
}

proptest! {
    // Long enough that a lagging side pushes the other's records into the summary.
    #[test]
    fn no_overlap_is_missed(seed: u64, shape in shapes(2, 400), order in 0..3usize) {
        let history = draw(seed, shape, ORDERS[order]);
        let stays = &history.0;
        for property in [&mut MutualExclusion::default() as &mut dyn Property, &mut clock(2, shape.skew)] {
            replay(property, &history, |arrival| {
                for &other in arrival.entered.iter().filter(|&&it| stays[it].overlaps(&arrival.stay)) {
                    assert_ne!(arrival.verdict, Verdict::Clear, "missed section {other}");
                    let running = !arrival.exited[other] && ORDERS[order] != Order::Shuffled;
                    assert!(!running || arrival.notified.contains(&other), "{other} got no notice");
                }
            });
        }
    }

    #[test]
    fn the_counter_test_counts_each_pair_once(seed: u64, shape in shapes(2, 64), order in 0..2usize) {
        let history = draw(seed, shape, ORDERS[order]);
        let sections = || history.0.iter().map(|stay| stay.section);
        let known = |stay: &Stay| {
            let so_far = sections().filter(|it| it.side == stay.section.side && it.n <= stay.section.n);
            so_far.map(|section| section.seen).max().unwrap()
        };
        replay(&mut MutualExclusion::default(), &history, |Arrival { stay: a, verdict, entered, .. }| {
            let others = entered.iter().map(|&it| history.0[it]).filter(|b| b.section.side != a.section.side);
            let pairs = others.filter(|b| known(&a) < b.section.n && known(b) < a.section.n);
            assert_eq!(verdict, exactly(pairs.count()));
        });
    }

    #[test]
    fn the_clock_test_counts_each_pair_once(seed: u64, shape in shapes(2, 64), order in 0..2usize) {
        let history = draw(seed, shape, ORDERS[order]);
        replay(&mut clock(2, shape.skew), &history, |Arrival { stay: a, verdict, entered, exited, .. }| {
            let pairs = entered.iter().filter(|&&index| {
                let b = history.0[index];
                b.section.side != a.section.side
                    && (!exited[index] || a.start + a.offset < b.end + b.offset + shape.skew)
            });
            assert_eq!(verdict, exactly(pairs.count()));
        });
    }

    #[test]
    fn a_conjunction_of_three_is_found_and_not_imagined(seed: u64, shape in shapes(3, 64), order in 0..3usize) {
        let history = draw(seed, shape, ORDERS[order]);
        let stays = &history.0;
        replay(&mut clock(3, shape.skew), &history, |arrival| {
            let a = arrival.stay;
            let side = |step| {
                let side = (a.section.side + step) % 3;
                arrival.entered.iter().copied().filter(move |&it| stays[it].section.side == side)
            };
            let pairs = || side(1).flat_map(|b| side(2).map(move |c| (b, c)));
            if pairs().any(|(b, c)| a.overlaps(&stays[b]) && a.overlaps(&stays[c]) && stays[b].overlaps(&stays[c])) {
                assert_ne!(arrival.verdict, Verdict::Clear);
            }
            if ORDERS[order] != Order::Shuffled {
                let start = |stay: &Stay| stay.start + stay.offset;
                let end = |it: usize| {
                    if arrival.exited[it] { stays[it].end + stays[it].offset + shape.skew } else { u64::MAX }
                };
                let possible = pairs().any(|(b, c)| {
                    start(&a).max(start(&stays[b])).max(start(&stays[c])) < end(b).min(end(c))
                });
                assert_eq!(matches!(arrival.verdict, Verdict::Conflicts(_)), possible);
            }
        });
    }
}

#[derive(Default)]
struct Tally {
    overlapping: u32,
    missed: u32,
    clean: u32,
    needless: u32,
}

fn tally(shape: Shape, order: Order, new: impl Fn() -> Box<dyn Property>) -> Tally {
    let mut tally = Tally::default();
    for seed in 0..200 {
        let history = draw(seed, shape, order);
        replay(&mut *new(), &history, |Arrival { stay, verdict, entered, .. }| {
            let noticed = verdict != Verdict::Clear;
            if entered.iter().any(|&other| history.0[other].overlaps(&stay)) {
                tally.overlapping += 1;
                tally.missed += u32::from(!noticed);
            } else {
                tally.clean += 1;
                tally.needless += u32::from(noticed);
            }
        });
    }
    tally
}

/// With `--nocapture`, this prints the rates in docs/figures.md.
#[test]
fn rate_of_notices_without_an_overlap() {
    let cases = [("counter, fresh", 0.0, None), ("counter, 10% stale", 0.1, None)];
    let clocks = [("clock, 1 ms", 0.0, Some(MS)), ("clock, 10 ms", 0.0, Some(10 * MS))];
    for (name, stale, skew) in cases.into_iter().chain(clocks) {
        let shape = Shape { sections: 100, sides: 2, broken: 0.1, stale, skew: skew.unwrap_or(0) };
        for order in ORDERS {
            let Tally { overlapping, missed, clean, needless } =
                tally(shape, order, || match skew {
                    Some(skew) => Box::new(clock(2, skew)),
                    None => Box::new(MutualExclusion::default()),
                });
            println!(
                "{name}, {order:?}: missed {missed} of {overlapping}; notices for {needless} of \
                 {clean} other sections ({:.1}%), {:.1}% of all notices",
                100.0 * f64::from(needless) / f64::from(clean),
                100.0 * f64::from(needless) / f64::from(needless + overlapping - missed),
            );
            assert!(overlapping > 500 && missed == 0);
            if skew.is_none() && stale == 0.0 && order != Order::Shuffled {
                assert_eq!(needless, 0, "on fresh reads the counter test is exact");
            }
        }
    }
}
