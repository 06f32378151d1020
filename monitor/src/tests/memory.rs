//! Detection's memory does not follow the length of the run.

use std::time::Duration;

use crate::Section;
use crate::detect::{Conjunction, MutualExclusion, Owner, Property, Verdict};

const LONG: u64 = 20_000;

fn both() -> [Box<dyn Property>; 2] {
    [Box::new(MutualExclusion::default()), Box::new(Conjunction::new(2, Duration::ZERO))]
}

/// Reports a section that lasts 1 ns.
fn visit(property: &mut dyn Property, side: u8, n: u64, seen: u64, time: u64) -> Verdict {
    let section = Section { edge: (1, 2), side, n, seen };
    let owner = Owner { client: side.into(), incarnation: 0, attempt: n };
    let verdict = property.enter(&section, owner, time, &mut Vec::new());
    property.exit(&section, time + 1);
    verdict
}

#[test]
fn sides_that_take_turns_leave_one_record_each() {
    for mut property in both() {
        for n in 1..LONG {
            assert_eq!(visit(&mut *property, 0, n, n - 1, 4 * n), Verdict::Clear);
            assert_eq!(visit(&mut *property, 1, n, n, 4 * n + 2), Verdict::Clear);
            assert!(property.retained() <= 2);
        }
    }
}

#[test]
fn a_side_that_runs_alone_is_one_range_and_still_judged_exactly() {
    let mut property = MutualExclusion::default();
    (1..=LONG).for_each(|n| assert_eq!(visit(&mut property, 0, n, 0, 0), Verdict::Clear));
    assert_eq!(property.retained(), 1);
    assert_eq!(visit(&mut property, 1, 1, LONG - 3, 0), Verdict::Conflicts(3));
    assert_eq!(visit(&mut property, 1, 2, LONG, 0), Verdict::Clear);
}

#[test]
fn a_side_whose_reports_are_held_up_costs_a_bounded_list() {
    for mut property in both() {
        (1..=LONG)
            .for_each(|n| assert_eq!(visit(&mut *property, 0, n, n - 1, 4 * n), Verdict::Clear));
        assert_eq!(property.retained(), 64);
        // Too old to be judged exactly, so it must not pass as clear.
        assert_ne!(visit(&mut *property, 1, 5, 4, 20), Verdict::Clear);
        assert_eq!(visit(&mut *property, 1, LONG, LONG, 4 * LONG + 2), Verdict::Clear);
        assert!(property.retained() <= 2);
    }
}

#[test]
fn extreme_numbers_do_not_overflow() {
    for mut property in both() {
        visit(&mut *property, 0, u64::MAX, 0, u64::MAX - 1);
        visit(&mut *property, 0, 0, 0, 0);
        assert_ne!(visit(&mut *property, 1, u64::MAX, 0, 0), Verdict::Clear);
        visit(&mut *property, 1, u64::MAX, u64::MAX, u64::MAX - 1);
    }
}
