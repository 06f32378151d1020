//! The link model, on a pretend clock.

use std::time::Duration;

use delay_proxy::model::Direction::{Down, Up};
use delay_proxy::model::Fate::{Delivered, Lost, Reset};
use delay_proxy::model::{Fate, Link};
use proptest::prelude::*;

use crate::support::{ms, rtt};

fn planned(round_trip: &str, events: &[&str]) -> Link {
    let mut link = Link::new(rtt(round_trip));
    link.follow(&events.iter().map(|event| event.parse().unwrap()).collect(), "2", ms(0));
    link
}

/// What becomes of 1,000 bytes sent up one connection at each of `times`.
fn fates<const N: usize>(mut link: Link, times: [u64; N]) -> [Fate; N] {
    let mut connection = link.open(ms(0), 1).unwrap();
    times.map(|at| link.send(&mut connection, Up, ms(at), 1000))
}

fn arrival(fate: Fate) -> Duration {
    let Delivered(at) = fate else { panic!("{fate:?}") };
    at
}

#[test]
fn delays_do_not_pile_up() {
    assert_eq!(fates(planned("50ms", &[]), [0, 1, 2]).map(arrival), [25, 26, 27].map(ms));
}

#[test]
fn a_shorter_delay_does_not_overtake() {
    let link = planned("100ms", &["10ms rtt 2ms"]);
    assert_eq!(fates(link, [0, 20, 60]).map(arrival), [50, 50, 61].map(ms));
}

#[test]
fn a_round_trip_is_one_draw() {
    let mut link = planned("samples:10ms:30ms", &[]);
    let mut connection = link.open(ms(0), 1).unwrap();
    let mut now = ms(0);
    let mut trips = std::collections::BTreeSet::new();
    for _ in 0..100 {
        let there = arrival(link.send(&mut connection, Up, now, 1));
        let back = arrival(link.send(&mut connection, Down, there, 1));
        trips.insert(back - now);
        now = back;
    }
    assert_eq!(Vec::from_iter(trips), [ms(10), ms(30)]);
}

#[test]
fn a_one_way_delay_replaces_its_half() {
    let mut link = planned("50ms", &["0s up 250us"]);
    let mut connection = link.open(ms(0), 1).unwrap();
    assert_eq!(link.send(&mut connection, Up, ms(0), 1), Delivered(Duration::from_micros(250)));
    assert_eq!(link.send(&mut connection, Down, ms(0), 1), Delivered(ms(25)));
}

#[test]
fn connections_share_the_cap_and_directions_do_not() {
    let mut link = planned("2ms", &["0s bandwidth 100kB"]);
    let [mut one, mut two] = [1, 2].map(|seed| link.open(ms(0), seed).unwrap());
    assert_eq!(link.send(&mut one, Up, ms(0), 1000), Delivered(ms(11)));
    assert_eq!(link.send(&mut two, Up, ms(0), 1000), Delivered(ms(21)));
    assert_eq!(link.send(&mut two, Down, ms(0), 1000), Delivered(ms(11)));
    assert_eq!(link.send(&mut one, Up, ms(100), 1000), Delivered(ms(111)));
}

#[test]
fn a_stall_holds_bytes_until_it_ends() {
    let link = planned("20ms", &["100ms stall for 50ms"]);
    assert_eq!(fates(link, [80, 95, 120, 145]).map(arrival), [90, 150, 150, 155].map(ms));
    assert_eq!(fates(planned("20ms", &["100ms stall"]), [120]), [Lost]);
}

#[test]
fn a_black_hole_leaves_no_gap_in_a_stream() {
    let link = planned("20ms", &["100ms blackhole for 50ms"]);
    assert_eq!(fates(link.clone(), [80, 95, 120, 160]), [Delivered(ms(90)), Lost, Lost, Reset]);
    assert_eq!(fates(link, [80, 160]).map(arrival), [90, 170].map(ms));
}

#[test]
fn a_cut_resets_and_refuses_for_its_time() {
    let mut link = planned("20ms", &["100ms cut node 2 for 50ms", "50ms cut node 1"]);
    assert_eq!(fates(link.clone(), [80, 95, 200]), [Delivered(ms(90)), Reset, Reset]);
    assert_eq!(
        [99, 100, 149, 150].map(|at| link.open(ms(at), 1).is_some()),
        [true, false, false, true]
    );
}

#[test]
fn a_reset_spares_later_connections() {
    let mut link = planned("0ms", &["100ms reset"]);
    let [before, after] = [99, 100].map(|at| link.open(ms(at), 1).unwrap());
    assert!(link.has_reset(&before) && !link.has_reset(&after));
}

#[test]
fn overlapping_changes_unwind() {
    let events =
        ["10s rtt 2ms for 30s", "20s rtt 4ms for 5s", "30s rtt 6ms", "35s rtt 8ms for 10s"];
    let seconds = [5, 15, 22, 27, 32, 42, 50].map(|second| second * 1000);
    let arrivals = fates(planned("0ms", &events), seconds).map(arrival);
    let delays: Vec<_> = arrivals.iter().map(Duration::subsec_millis).collect();
    assert_eq!(delays, [0, 1, 2, 1, 3, 4, 3]);
}

proptest! {
    #[test]
    fn streams_stay_whole_in_order_and_never_early(
        events in prop::collection::vec(
            "[0-9]{1,3}ms (reset|heal|(stall|blackhole|cut|bandwidth 1MB|rtt 9ms)( for [0-9]{1,2}ms)?)", 0..5),
        gaps in prop::collection::vec((0..30u64, any::<bool>()), 1..60),
        seed: u64,
    ) {
        let mut link = planned("8ms+exponential:20ms", &events.iter().map(String::as_str).collect::<Vec<_>>());
        let Some(mut connection) = link.open(ms(0), seed) else { return Ok(()) };
        let mut now = ms(0);
        let mut latest = [ms(0); 2];
        let mut broken = [false; 2];
        for (gap, down) in gaps {
            now += ms(gap);
            let way = usize::from(down);
            match link.send(&mut connection, [Up, Down][way], now, 500) {
                Delivered(at) => {
                    prop_assert!(!broken[way] && at >= now + ms(4) && at >= latest[way]);
                    latest[way] = at;
                }
                Lost | Reset => broken[way] = true,
            }
        }
    }
}
