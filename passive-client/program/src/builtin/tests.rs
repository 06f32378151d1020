use std::fmt::Debug;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::planar::Label;
use super::*;
use crate::encoded::Encoded;
use crate::rules::{Action, Check, Rules, Value};
use crate::{Dice, Graph, NodeId, Pick, Place, Program, View};

#[derive(Clone, Copy, PartialEq)]
enum Daemon {
    /// One node at a time, on current states.
    Central,
    /// All nodes at once, on the states of the sweep before.
    Lockstep,
}

/// The states once no node is enabled, or `None` if that takes more than 2,000 sweeps.
fn settle(
    rules: &dyn Rules,
    graph: &Graph,
    mut states: Vec<Value>,
    daemon: Daemon,
    dice: &mut Dice,
) -> Option<Vec<Value>> {
    let max_degree = graph.max_degree();
    for _ in 0..2000 {
        let (before, mut silent) = (states.clone(), true);
        for node in graph.nodes() {
            let seen = if daemon == Daemon::Lockstep { &before } else { &states };
            let place = Place::new(node, graph.neighbours(node), max_degree);
            let around = || place.neighbours.iter().map(|&n| Some(&seen[n as usize][..]));
            let own = Some(&seen[node as usize][..]);
            let action = rules.act(place, own, &mut around(), dice).unwrap();
            assert_eq!(
                rules.is_enabled(place, own, &mut around()).unwrap(),
                action != Action::Quiet
            );
            silent &= action == Action::Quiet;
            if let Action::Write(value) = action {
                states[node as usize] = value;
            }
        }
        if silent {
            return Some(states);
        }
    }
    None
}

fn assert_stabilizes(program: impl Program, graph: &Graph, daemon: Daemon, seed: u64) {
    let rules = Encoded::new(program, None);
    let dice = &mut Dice::new(seed, "test", 0);
    let arbitrary = |node| match dice.below(10) {
        0 => Value::from_slice(b"\xff junk"),
        _ => rules
            .random(&Place::new(node, graph.neighbours(node), graph.max_degree()), dice)
            .unwrap(),
    };
    let states = graph.nodes().map(arbitrary).collect();
    let states = settle(&rules, graph, states, daemon, dice).expect("it falls silent");
    let records: Vec<_> = states.iter().map(|state| Some(&state[..])).collect();
    assert_eq!(rules.check(graph, &records), Ok(Check::Passed));
}

fn assert_round_trips<P: Program<State: PartialEq + Debug>>(program: P, seed: u64) {
    let state = program.random(&Place::new(2, &[0, 7], 9), &mut Dice::new(seed, "test", 0));
    assert_eq!(program.decode(&program.encode(&state)), Some(state));
}

fn graphs() -> impl Strategy<Value = Graph> {
    prop::collection::vec((0..24u32, 0..24u32), 0..120).prop_map(|e| Graph::from_edges(24, &e))
}

fn coloring(pick: Pick) -> Coloring {
    Coloring { pick, ..Coloring::default() }
}

fn complete(nodes: NodeId) -> Graph {
    let edges: Vec<_> = (0..nodes).flat_map(|a| (0..a).map(move |b| (a, b))).collect();
    Graph::from_edges(nodes as usize, &edges)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn coloring_stabilizes(graph in graphs(), seed: u64) {
        for pick in [Pick::ById, Pick::Least, Pick::Random, Pick::Coin, Pick::Greedy] {
            assert_stabilizes(coloring(pick), &graph, Daemon::Central, seed);
        }
        assert_stabilizes(coloring(Pick::Coin), &graph, Daemon::Lockstep, seed);
        assert_stabilizes(Coloring::default(), &graph, Daemon::Lockstep, seed);
    }

    #[test]
    fn matching_stabilizes(graph in graphs(), seed: u64, proposes_to_lower: bool) {
        assert_stabilizes(Matching { proposes_to_lower }, &graph, Daemon::Central, seed);
        assert_stabilizes(Matching { proposes_to_lower }, &graph, Daemon::Lockstep, seed);
    }

    #[test]
    fn planar_coloring_stabilizes_on_what_it_admits(graph in graphs(), seed: u64, points_to_lower: bool) {
        let planar = || PlanarColoring { points_to_lower, ..PlanarColoring::default() };
        prop_assume!(PlanarColoring::default().admit(&graph).is_ok());
        assert_stabilizes(planar(), &graph, Daemon::Central, seed);
        assert_stabilizes(planar(), &graph, Daemon::Lockstep, seed);
    }

    #[test]
    fn states_survive_their_encoding(seed: u64) {
        assert_round_trips(coloring(Pick::Least), seed);
        assert_round_trips(PlanarColoring::default(), seed);
        assert_round_trips(Matching::default(), seed);
        assert_round_trips(ColorOnce, seed);
    }

    #[test]
    fn core_numbers_agree_with_repeated_pruning(graph in graphs()) {
        let cores = graph.core_numbers();
        for k in 0..=graph.max_degree() as u32 + 1 {
            let mut kept: Vec<_> = graph.nodes().collect();
            for _ in graph.nodes() {
                let before = kept.clone();
                let degree = |n| graph.neighbours(n).iter().filter(|m| before.contains(m)).count();
                kept.retain(|&node| degree(node) >= k as usize);
            }
            let in_core: Vec<_> = graph.nodes().filter(|&n| cores[n as usize] >= k).collect();
            prop_assert_eq!(kept, in_core);
        }
    }
}

#[test]
fn only_ids_or_the_coin_get_two_neighbours_out_of_lockstep() {
    let ends = |pick| {
        let rules = Encoded::new(coloring(pick), None);
        let states = vec![rules.start(0).unwrap(), rules.start(1).unwrap()];
        settle(&rules, &complete(2), states, Daemon::Lockstep, &mut Dice::new(1, "test", 0))
            .is_some()
    };
    let picks = [Pick::Least, Pick::Random, Pick::Coin, Pick::ById];
    assert_eq!(picks.map(ends), [false, false, true, true]);
}

#[test]
fn planar_coloring_takes_k6_and_refuses_k7() {
    assert_eq!(PlanarColoring::default().admit(&complete(6)), Ok(()));
    assert_stabilizes(PlanarColoring::default(), &complete(6), Daemon::Central, 1);
    let refusal = PlanarColoring::default().admit(&complete(7)).unwrap_err().to_string();
    assert!(refusal.contains("degeneracy 6") && refusal.contains("#6"), "{refusal}");
}

#[test]
fn a_height_at_the_top_is_an_error() {
    let around = [Label { height: u64::MAX, color: 0 }; 6];
    let own = PlanarColoring::default().start(0);
    let view = View::new(Place::new(0, &[1, 2, 3, 4, 5, 6], 6), &own, &around);
    assert!(PlanarColoring::default().step(&view, &mut Dice::new(1, "test", 0)).is_err());
}

#[test]
fn the_authors_tie_breaks_look_to_the_lower_ids() {
    let dice = &mut Dice::new(1, "test", 0);
    let place = Place::new(5, &[1, 3, 7, 9], 4);
    let singles = [Matching::default().start(0); 4];
    let proposals = [false, true].map(|proposes_to_lower| {
        let view = View::new(place, &singles[0], &singles);
        Matching { proposes_to_lower }.step(&view, dice).unwrap().unwrap().points_to
    });
    assert_eq!(proposals, [Some(9), Some(3)]);

    let around = [0, 1, 0, 2].map(|color| Label { height: 0, color });
    let colors = [false, true].map(|points_to_lower| {
        let planar = PlanarColoring { points_to_lower, ..PlanarColoring::default() };
        planar.step(&View::new(place, &around[0], &around), dice).unwrap().unwrap().color
    });
    assert_eq!(colors, [1, 2]);
    assert_eq!(Coloring { pick: Pick::Least, starts_at_id: true }.start(5), 5);
}
