//! Published worst cases, and each method against the others.

use std::collections::BTreeMap;

use passive_program::{
    Answer, Dice, Graph, InMemory, Legality, NodeId, Pick, Place, Prepared, Program, ProgramError,
    Registry, View,
};

use crate::Schedule::{Central, Distributed, Random, Synchronous};
use crate::*;

const TOKEN_RING: &str = include_str!("../../programs/token-ring.star");
const THREE_STATE: &str = include_str!("../../programs/three-state.star");
const HERMAN: &str = include_str!("../../programs/herman.star");
const UNISON: &str = include_str!("../../programs/unison.star");

/// Hsu and Huang's maximal matching. A node that points to itself is single.
struct HsuHuang;

fn courted(view: &View<'_, NodeId>) -> Option<NodeId> {
    let (me, pointer) = (view.node(), *view.state());
    if let Some(&theirs) = view.neighbour(pointer) {
        return (theirs != me && theirs != pointer).then_some(me);
    }
    let suitor = view.neighbours().find(|&(_, &theirs)| theirs == me);
    suitor.or_else(|| view.neighbours().find(|&(other, &theirs)| theirs == other)).map(|it| it.0)
}

impl Program for HsuHuang {
    type State = NodeId;

    fn start(&self, node: NodeId) -> NodeId {
        node
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> NodeId {
        let drawn = dice.below(place.neighbours.len() as u64 + 1);
        place.neighbours.get(drawn as usize).copied().unwrap_or(place.node)
    }

    fn is_enabled(&self, view: &View<'_, NodeId>) -> bool {
        courted(view).is_some()
    }

    fn step(&self, view: &View<'_, NodeId>, _: &mut Dice) -> Result<Option<NodeId>, ProgramError> {
        Ok(courted(view))
    }

    fn encode(&self, pointer: &NodeId) -> String {
        pointer.to_string()
    }

    fn decode(&self, text: &str) -> Option<NodeId> {
        text.parse().ok()
    }

    fn answer(&self, &pointer: &NodeId) -> Answer {
        Answer::Node(pointer)
    }

    fn check(&self, _: &Graph, _: &[Answer]) -> Result<(), ProgramError> {
        unreachable!("a worst case judges no answer")
    }
}

fn ring(nodes: NodeId) -> Graph {
    Graph::from_edges(0, &Vec::from_iter((0..nodes).map(|node| (node, (node + 1) % nodes))))
}

fn complete(nodes: NodeId) -> Graph {
    Graph::from_edges(0, &Vec::from_iter((0..nodes).flat_map(|a| (0..a).map(move |b| (a, b)))))
}

fn subject(program: &Prepared, graph: Graph) -> Subject {
    Subject { name: String::new(), rules: InMemory::new(program, &graph, None).unwrap(), graph }
}

fn script(text: &str, graph: Graph) -> Subject {
    subject(&passive_script::prepare("t.star", text, &BTreeMap::new()).unwrap(), graph)
}

fn built_in(name: &str, pick: Pick, graph: Graph) -> Subject {
    let registry = Registry::standard().with("hsu-huang", HsuHuang);
    subject(&registry.find(name, pick, &BTreeMap::new()).unwrap().unwrap(), graph)
}

fn analysis(subject: &Subject) -> Analysis<'_> {
    let on_progress = &|_, _| ();
    Analysis { subject, limit: 1_000_000, effort: 20_000, seed: 1, prices_cvfs: false, on_progress }
}

fn exactly(subject: &Subject, daemon: Schedule) -> Worst {
    let worst = analysis(subject).worst(daemon).unwrap();
    assert!(worst.exact);
    assert_witness_is_a_run(subject, &worst);
    worst
}

fn by_search(subject: &Subject, daemon: Schedule) -> Worst {
    let worst = Analysis { limit: 0, ..analysis(subject) }.worst(daemon).unwrap();
    assert!(!worst.exact);
    assert_witness_is_a_run(subject, &worst);
    worst
}

/// Replays the witness on the rules themselves.
fn assert_witness_is_a_run(subject: &Subject, worst: &Worst) {
    let start: Vec<_> = worst.witness.start.iter().map(|(_, state)| state.as_str()).collect();
    let mut states = start.clone();
    for step in &worst.witness.steps {
        assert!(step.len() <= 1 || matches!(worst.daemon, Synchronous | Distributed));
        let before = states.clone();
        for one in step {
            let node = one.node.parse().unwrap();
            let legality =
                subject.rules.could_write(node, |other| before[other as usize], &one.new);
            assert_eq!(legality, Ok(Legality::Legal));
            states[node as usize] = &one.new;
        }
    }
    match worst.flaw {
        Some(Flaw::Livelock) => assert!(states == start && !worst.witness.steps.is_empty()),
        None if !worst.expected => assert_eq!(worst.steps, Some(worst.witness.steps.len() as f64)),
        _ => {}
    }
}

#[test]
fn dijkstras_rings_have_their_published_worst_cases() {
    for (nodes, steps) in [(3, 3.0), (4, 13.0), (5, 24.0)] {
        let worst = exactly(&script(TOKEN_RING, ring(nodes)), Distributed);
        assert_eq!((worst.steps, worst.flaw), (Some(steps), None));
        assert_eq!(worst.configurations, nodes.pow(nodes) as usize);
    }
    for (nodes, steps) in (3..).zip([2.0, 10.0, 22.0, 39.0]) {
        let worst = exactly(&script(THREE_STATE, ring(nodes)), Central);
        assert_eq!((worst.steps, worst.flaw), (Some(steps), None));
    }
    let ranks = [45, 6, 6, 9, 6, 6, 12, 18, 12, 12, 12, 12, 3, 3, 9, 15, 18, 12, 9, 6, 6, 3, 3];
    assert_eq!(exactly(&script(THREE_STATE, ring(5)), Central).ranks.unwrap(), ranks);
}

#[test]
fn hermans_ring_has_its_published_expected_steps() {
    for (nodes, steps) in [(3, 4.0 / 3.0), (5, 16.0 / 5.0), (7, 48.0 / 7.0), (9, 12.0)] {
        let worst = exactly(&script(HERMAN, ring(nodes)), Synchronous);
        assert!(worst.expected && worst.flaw.is_none());
        assert!((worst.steps.unwrap() - steps).abs() < 1e-8, "{nodes}: {:?}", worst.steps);
    }
    assert_eq!(exactly(&script(HERMAN, ring(5)), Central).steps, None);
}

#[test]
fn hsu_and_huangs_matching_takes_15_moves_on_five_nodes() {
    let matching = built_in("hsu-huang", Pick::default(), complete(5));
    assert_eq!(exactly(&matching, Central).steps, Some(15.0));
    assert_eq!(by_search(&matching, Central).steps, Some(15.0));
}

#[test]
fn unison_converges_and_never_stops_on_any_graph_of_three_nodes() {
    let stopped = format!("{UNISON}def check(nodes): return 'the clocks have stopped'");
    for graph in small_graphs(3) {
        assert_eq!(exactly(&script(UNISON, graph.clone()), Distributed).flaw, None);
        assert_eq!(first_flaw(&script(&stopped, graph), Daemon::Distributed), None);
    }
}

#[test]
fn the_daemon_makes_the_most_of_the_dice() {
    // Each node tosses until it gets a head: 2 + 2 tosses one by one, and 8/3 rounds together.
    let tossing = "def start(node): return 0
def states(node): return [0, 1]
\
                   def enabled(node): return node.state == 0
def step(node, dice): return dice.below(2)";
    let pair = script(tossing, complete(2));
    let steps = [Central, Synchronous, Distributed, Random].map(|it| exactly(&pair, it).steps);
    assert_eq!(steps, [4.0, 2.666666667, 4.0, 2.0].map(Some));
    let stuck = built_in("coloring", Pick::Random, complete(2));
    assert_eq!(exactly(&stuck, Distributed).flaw, Some(Flaw::Livelock));
}

#[test]
fn states_that_no_node_lists_are_followed_up_to_the_limit() {
    let counter = |top| {
        format!(
            "def start(node): return 0\ndef states(node): return [0]\n\
             def enabled(node): return node.state < {top}\ndef step(node, dice): return node.state + 1"
        )
    };
    let worst = exactly(&script(&counter(4), complete(2)), Central);
    assert_eq!((worst.steps, worst.configurations), (Some(8.0), 25));
    let endless = script(&counter(1_000_000), complete(2));
    let worst = Analysis { limit: 500, effort: 500, ..analysis(&endless) }.worst(Central).unwrap();
    assert!(!worst.exact && worst.cut_short && worst.steps > Some(30.0), "{:?}", worst.steps);
}

#[test]
fn the_search_reaches_the_exact_figures() {
    assert_eq!(by_search(&script(TOKEN_RING, ring(5)), Distributed).steps, Some(24.0));
    assert_eq!(by_search(&script(THREE_STATE, ring(6)), Central).steps, Some(39.0));
    let matching = built_in("matching", Pick::default(), ring(5));
    assert_eq!(by_search(&matching, Central).steps, exactly(&matching, Central).steps);
    let least = built_in("coloring", Pick::Least, ring(12));
    assert_eq!(by_search(&least, Distributed).flaw, Some(Flaw::Livelock));
}

#[test]
fn with_dice_the_search_comes_close_from_below() {
    let coin = built_in("coloring", Pick::Coin, ring(5));
    for daemon in [Synchronous, Random] {
        let exact = exactly(&coin, daemon).steps.unwrap();
        let found = by_search(&coin, daemon).steps.unwrap();
        assert!(0.85 * exact < found && found <= exact, "{found} of {exact}");
    }
}

fn first_flaw(subject: &Subject, daemon: Daemon) -> Option<Flaw> {
    let mut checker = Checker::new(&[daemon], 1, 1, Some(200));
    checker.try_out(subject);
    checker.search(subject, 1000);
    checker.shortest().map(|found| found.flaw)
}

#[test]
fn a_mistake_planted_in_each_program_is_found() {
    let mistakes = [
        (TOKEN_RING, "or node.n\n", "or node.n - 2\n", 4, Flaw::Livelock),
        (THREE_STATE, "[(node.state - 1) % 3]", "[above]", 5, Flaw::Livelock),
        (HERMAN, "dice.below(2) if", "1 - node.state if", 3, Flaw::Livelock),
        (HERMAN, "else before(node).state", "else dice.below(2)", 3, Flaw::Relapse),
        (UNISON, "lead in (0, 1) for", "lead != None for", 3, Flaw::Livelock),
        (UNISON, "and other.state <= 0", "and other.state < 0", 3, Flaw::Wrong),
    ];
    for (text, right, wrong, nodes, flaw) in mistakes {
        let daemons = match text {
            HERMAN => (Synchronous, Daemon::Synchronous),
            _ => (Central, Daemon::Central),
        };
        assert_eq!(first_flaw(&script(text, ring(nodes)), daemons.1), None);
        let planted = script(&text.replacen(right, wrong, 1), ring(nodes));
        assert_eq!(exactly(&planted, daemons.0).flaw, Some(flaw), "{wrong}");
        assert!(first_flaw(&planted, daemons.1).is_some(), "{wrong}");
    }
}

fn prices(subject: &Subject, daemon: Schedule) -> Prices {
    Analysis { prices_cvfs: true, ..analysis(subject) }.worst(daemon).unwrap().cvfs.unwrap()
}

/// The higher of two nodes copies the other's bit.
const COPY: &str = "
def start(node): return 0
def states(node): return [0, 1]
def enabled(node): return node.id > 0 and node.state != node.neighbors[0].state
def step(node, dice): return 1 - node.state
";

#[test]
fn a_cvf_is_priced_by_the_steps_that_it_adds() {
    // On two nodes, the only cvf is to flip a bit that was right, in either of two starts.
    let expected = Prices { count: 2, mean: Some(1.0), distribution: vec![(1, 2)] };
    assert_eq!(prices(&script(COPY, complete(2)), Central), expected);
    // On a path, the middle's flip costs 3 if the end agreed with it, since the end may follow it
    // there and back. Otherwise it turns 1 step into 2. The end's flip costs 1 if the middle was
    // right, and otherwise turns 2 steps into 3.
    let path = script(COPY, Graph::from_edges(3, &[(0, 1), (1, 2)]));
    assert_eq!(prices(&path, Central).distribution, [(1, 6), (3, 2)]);
}

#[test]
fn the_estimated_cost_of_a_cvf_covers_its_exact_price() {
    let expected_moves = |subject: &Subject, states: &[&str]| {
        let mut views = views::Views::new(subject, usize::MAX);
        worst::exact_rank(&mut views, Random, states)
    };
    let cases = [
        (built_in("matching", Pick::default(), ring(5)), ["1 m", "0 m", "-", "-", "3"], 1, "-"),
        (built_in("coloring", Pick::Coin, ring(5)), ["0", "1", "0", "2", "2"], 1, "0"),
        (script(THREE_STATE, ring(5)), ["0", "0", "1", "1", "1"], 3, "2"),
    ];
    for (subject, before, node, written) in cases {
        let mut after = before;
        after[node as usize] = written;
        let exact = expected_moves(&subject, &after) - expected_moves(&subject, &before);
        let cost = estimate_cost(&subject.rules, &before, node, written, 64, 1).unwrap().unwrap();
        assert!(0.0 < cost.low && cost.low <= exact && exact <= cost.high, "{exact}: {cost:?}");
    }
}

#[test]
fn moves_far_from_a_cvf_add_no_noise_to_its_cost() {
    let subject = built_in("coloring", Pick::Coin, ring(200));
    let mut before = vec!["0"; 200];
    (0..20).for_each(|node| before[node] = ["1", "2"][node % 2]);
    let cost = estimate_cost(&subject.rules, &before, 10, "7", 32, 1).unwrap().unwrap();
    assert_eq!(cost, Mean { mean: 1.0, low: 1.0, high: 1.0 });
}
