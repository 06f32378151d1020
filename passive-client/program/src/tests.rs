//! The parts of [`Program`] that have defaults, through a program that overrides them all.

use std::collections::BTreeMap;

use crate::*;

/// Each node counts the marked nodes within two hops. The root starts marked.
struct Census;

#[derive(Clone, Copy, PartialEq)]
struct Count {
    is_marked: bool,
    near: i64,
}

fn bonus(param: Option<&Param>) -> i64 {
    match param {
        Some(Param::Int(bonus)) => *bonus,
        other => panic!("the bonus is {other:?}"),
    }
}

fn counted(view: &View<'_, Count>) -> i64 {
    let marked = view.neighbours().chain(view.distant()).filter(|(_, count)| count.is_marked);
    marked.count() as i64 + bonus(view.place().param("bonus"))
}

impl Program for Census {
    type State = Count;

    fn start(&self, _: NodeId) -> Count {
        unreachable!("start_at stands in for it")
    }

    fn start_at(&self, place: &Place<'_>) -> Count {
        Count { is_marked: place.is_root(), near: place.node_count() as i64 }
    }

    fn random(&self, _: &Place<'_>, dice: &mut Dice) -> Count {
        Count { is_marked: dice.one_in(2), near: dice.below(u64::MAX) as i64 }
    }

    fn is_enabled(&self, view: &View<'_, Count>) -> bool {
        view.state().near != counted(view)
    }

    fn step(&self, view: &View<'_, Count>, _: &mut Dice) -> Result<Option<Count>, ProgramError> {
        Ok(Some(Count { near: counted(view), ..*view.state() }))
    }

    fn encode(&self, count: &Count) -> String {
        format!("{} {}", count.is_marked, count.near)
    }

    fn decode(&self, text: &str) -> Option<Count> {
        let (is_marked, near) = text.split_once(' ')?;
        Some(Count { is_marked: is_marked.parse().ok()?, near: near.parse().ok()? })
    }

    fn answer(&self, count: &Count) -> Answer {
        Answer::Number(count.near)
    }

    fn answer_columns(&self, count: &Count) -> Vec<(&str, Answer)> {
        let hub = if count.is_marked { Answer::Node(1) } else { Answer::Nothing };
        vec![("near", self.answer(count)), ("hub", hub)]
    }

    fn check(&self, _: &Graph, _: &[Answer]) -> Result<(), ProgramError> {
        unreachable!("check_states stands in for it")
    }

    fn check_states(&self, instance: &Instance, states: &[Count]) -> Result<(), ProgramError> {
        if states[instance.root() as usize].near == bonus(instance.param("bonus")) {
            return Ok(());
        }
        Err(ProgramError::new("the root sees a mark").at([instance.root()]))
    }

    fn params(&self) -> Vec<(&str, Param)> {
        vec![("bonus", Param::Int(0))]
    }

    fn radius(&self) -> u8 {
        2
    }

    fn legitimate(&self) -> Option<fn(&Instance, &[Count]) -> bool> {
        Some(|instance, states| states[instance.root() as usize].is_marked)
    }

    fn states(&self, place: &Place<'_>) -> Option<Vec<Count>> {
        place.is_root().then(|| vec![self.start_at(place)])
    }
}

/// On the path a - b - c - d, whose root is d.
fn load(name: &str, pick: Pick, given: &[(&str, &str)]) -> Result<InMemory, ProgramError> {
    let given: BTreeMap<_, _> =
        given.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    let program = Registry::standard().with("census", Census).find(name, pick, &given)?.unwrap();
    let path = Graph::from_edges(4, &[(0, 1), (1, 2), (2, 3)]);
    InMemory::new(&program, &path.with_names(["a", "b", "c", "d"].map(String::from)), Some("d"))
}

fn census(bonus: &str) -> InMemory {
    load("census", Pick::default(), &[("bonus", bonus)]).unwrap()
}

const START: [&str; 4] = ["false 4", "false 4", "false 4", "true 4"];

#[test]
fn the_start_may_depend_on_the_root_and_stands_for_an_unreadable_record() {
    let rules = census("0");
    assert_eq!([0, 1, 2, 3].map(|node| rules.start(node).unwrap()), START);
    let next = rules.visit(2, |_| "junk", &mut Dice::new(1, "test", 0));
    assert_eq!(next.unwrap().unwrap(), "false 1");
}

#[test]
fn the_rules_see_two_hops_and_the_given_parameter() {
    let rules = census("10");
    let dice = &mut Dice::new(1, "test", 0);
    let next =
        [0, 1, 2].map(|node| rules.visit(node, |n| START[n as usize], dice).unwrap().unwrap());
    assert_eq!(next, ["false 10", "false 11", "false 11"]);
    assert_eq!(rules.reads(0), [1, 2]);
    let refusal = |given| load("census", Pick::default(), &[given]).unwrap_err().to_string();
    assert!(refusal(("bonus", "x")).contains("takes a whole number"));
    assert!(refusal(("malus", "1")).contains("it has bonus"));
}

#[test]
fn the_answer_has_named_columns_and_the_check_knows_the_instance() {
    let columns = census("0").columns(&START).unwrap();
    assert_eq!([&columns[0].name, &columns[1].name], ["near", "hub"]);
    assert_eq!([&columns[0].cells[..], &columns[1].cells[..]], [["4"; 4], ["", "", "", "b"]]);
    assert_eq!(census("4").check(&START), Ok(Check::Passed));
    let flaw = ProgramError::new("the root sees a mark").at([3]);
    assert_eq!(census("0").check(&START), Ok(Check::Failed(flaw)));
}

#[test]
fn a_program_may_name_its_legitimate_states_and_list_a_nodes_states() {
    let rules = census("0");
    let holds = |states: [&str; 4]| rules.legitimate(&states).unwrap().unwrap().holds;
    assert!(rules.has_legitimate() && holds(START) && !holds(["false 0"; 4]));
    assert_eq!(rules.states(3).unwrap().unwrap(), ["true 4"]);
    assert_eq!(rules.states(0), Ok(None));

    let once = load("color-once", Pick::default(), &[]).unwrap();
    assert!(!once.has_legitimate());
    assert_eq!(once.states(0).unwrap().unwrap(), ["-", "0", "1"]);
}

#[test]
fn a_move_is_legal_if_some_fall_of_the_dice_gives_it() {
    let legal_at = |pick, node| {
        let rules = load("coloring", pick, &[]).unwrap();
        let judge = |next| rules.could_write(node, |_| "0", next).unwrap();
        assert_eq!(judge("3"), Legality::Illegal);
        ["1", "2"].map(|next| judge(next) == Legality::Legal)
    };
    assert_eq!(legal_at(Pick::ById, 0), [false, false]);
    assert_eq!(legal_at(Pick::ById, 1), [true, false]);
    assert_eq!(legal_at(Pick::Coin, 0), [true, false]);
    assert_eq!(legal_at(Pick::Coin, 1), [true, true]);
}

#[test]
fn falls_that_cannot_be_listed_are_known_to_be_left_out() {
    let count = |call: fn(&mut Dice)| {
        let mut falls = dice::Falls::new(100);
        let calls = std::iter::from_fn(|| falls.next(call)).count();
        (calls, falls.were_all())
    };
    assert_eq!(count(|_| ()), (1, true));
    assert_eq!(count(|dice| _ = dice.chance(1.0) && dice.one_in(3) && dice.one_in(2)), (4, true));
    assert_eq!(count(|dice| _ = dice.below(101)), (100, false));
    assert!(!count(|dice| while dice.one_in(2) {}).1);
}
