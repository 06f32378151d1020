use std::collections::{BTreeMap, BTreeSet};

use passive_program::{Check, Dice, Graph, InMemory, Legitimacy, ProgramError};
use proptest::prelude::*;

/// Lyon - Dijon - Metz, with the root in the middle.
fn roads() -> Graph {
    let graph = Graph::from_edges(3, &[(0, 1), (1, 2)]);
    let graph = graph.with_weights(|a, _| if a == 0 { 190.0 } else { 2.5 });
    graph.with_names(["Lyon", "Dijon", "Metz"].map(String::from))
}

fn load_with(text: &str, params: &[(&str, &str)]) -> Result<InMemory, ProgramError> {
    let given: BTreeMap<_, _> =
        params.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    InMemory::new(&crate::prepare("t.star", text, &given)?, &roads(), Some("Dijon"))
}

/// `body` begins on line 2, as that of `step`.
fn script(body: &str) -> String {
    let body = body.replace('\n', "\n    ");
    format!(
        "def step(node, dice):\n    {body}\ndef start(node): return 7\ndef enabled(node): return True\n"
    )
}

fn step_from(text: &str, state: &str) -> Result<String, String> {
    let visited = load_with(text, &[]).and_then(|rules| {
        let state_of = |node| if node == 0 { state } else { "1" };
        rules.visit(0, state_of, &mut Dice::new(1, "test", 0))
    });
    visited.map(Option::unwrap).map_err(|error| error.to_string())
}

fn step(body: &str) -> Result<String, String> {
    step_from(&script(body), "0")
}

#[track_caller]
fn assert_says(outcome: Result<String, String>, parts: &[&str]) {
    let message = outcome.expect_err(&format!("{parts:?}"));
    assert!(parts.iter().all(|part| message.contains(part)), "{message} lacks one of {parts:?}");
}

#[test]
fn a_node_knows_its_place() {
    let own =
        step("return (node.id, node.name, node.is_root, node.n, node.max_degree, node.state)");
    assert_eq!(own.unwrap(), r#"(0, "Lyon", False, 3, 2, 0)"#);
    let near =
        step("return [(o.id, o.name, o.is_root, o.weight, o.state) for o in node.neighbors]");
    assert_eq!(near.unwrap(), r#"[(1, "Dijon", True, 190, 1)]"#);
}

#[test]
fn only_radius_2_sees_two_hops_and_nothing_sees_three() {
    let two =
        script("return [(far.name, far.weight, far.state) for far in node.neighbors[0].neighbors]");
    assert_says(step_from(&two, "0"), &["t.star:2", "radius = 2", "node Lyon"]);
    let seen = step_from(&(two + "radius = 2"), "0");
    assert_eq!(seen.unwrap(), r#"[("Lyon", 190, 0), ("Metz", 2.5, 1)]"#);
    for first in [0, 1] {
        let three = script(&format!("return len(node.neighbors[0].neighbors[{first}].neighbors)"));
        assert_says(step_from(&(three + "radius = 2"), "0"), &["never further"]);
    }
}

#[test]
fn the_metered_script_means_what_was_written() {
    let cases = [
        ("return 2 + 3 * 4 - -1 - (5 - 2)", "12"),
        ("return (7 // 2, -7 % 3, 1 << 4 | 1, 6 & 3 ^ 1, ~5, 1 / 4)", "(3, 2, 17, 3, -6, 0.25)"),
        ("return (1 if 2 not in [1] and not 0 else 2, 0 or 5, 1 < 2)", "(1, 5, True)"),
        ("a = [1]\nb = a\nb += [2]\nreturn a", "[1, 2]"),
        ("a = {'k': [3]}\na['k'][0] *= 2\na['k'][0] -= 1\nreturn a", r#"{"k": [5]}"#),
        ("a = [0, 0, 1]\na[a.pop()] += 4\nreturn a", "[0, 4]"),
        ("a, (b, c) = 1, (2, 3)\nreturn [a, b, c][::-1][:2]", "[3, 2]"),
        ("return sorted([1, 3, 2], key = lambda n: -n) + [sum(range(5))]", "[3, 2, 1, 10]"),
        ("n = 4\nreturn f'{n}!' + '%s' % 'x' + '-'.join('ab'.elems()) * 2", r#""4!xa-ba-b""#),
        (
            "def f(a, *rest, b = 2, **more): return (a, rest, b, more)\nreturn f(*[1, 5], **{'c': 3})",
            r#"(1, (5,), 2, {"c": 3})"#,
        ),
        ("for n in range(9):\n  if n < 2: continue\n  elif n == 4: break\nreturn n", "4"),
        ("return {str(n): n for n in set([1, 2]) if n > 1}", r#"{"2": 2}"#),
        ("def f(a: list[int]) -> int: return a[0]\nb: int = f([3])\nreturn b", "3"),
        ("return '''a\nb'''[0]", r#""a""#),
    ];
    for (body, expected) in cases {
        assert_eq!(step(body).as_deref(), Ok(expected), "{body}");
    }
}

#[test]
fn work_and_memory_are_bounded_with_the_place_named() {
    let steps = "steps";
    // Without optimization, a million entries can take longer than the steps allow for.
    let steps_or_time = "this call needs more than";
    let cases = [
        (
            "pass\nfor a in range(2000000000):\n  for b in range(2000000000): pass",
            "t.star:4",
            steps,
        ),
        ("return 'x' * 2000000000", "t.star:2", steps),
        ("return [0] * 2000000000", "t.star:2", steps),
        ("return list(range(2000000000))", "t.star:2", steps),
        ("a = 'x'\nfor _ in range(99): a += a", "t.star:3", steps),
        ("a = [0]\nfor _ in range(99): a.extend(list(a))", "t.star:3", steps),
        ("a = 3\nfor _ in range(99): a = a * a", "t.star:3", steps),
        ("a = 'x' * 9000\nreturn a.replace('x', a)", "t.star:3", steps),
        ("a = []\nfor _ in range(30): a = [a, a]\nreturn str(a)", "t.star:4", steps),
        ("a = {}\nfor n in range(2000000000): a[n] = n", "t.star:3", steps_or_time),
        ("a = []\na.append(a)\nreturn a == [a]", "t.star:4", "contains itself"),
        ("return step(node, dice)", "t.star:2", "nested more than 100"),
        ("return max([1], key = lambda _: step(node, dice))", "t.star:2", "nested more than 100"),
        ("return 'x' * 70000", "t.star:1", "more than 65536 bytes"),
        ("a = []\nfor _ in range(30): a = [a, a]\nreturn a", "t.star:1", "more than 65536 bytes"),
    ];
    for (body, place, cause) in cases {
        assert_says(step(body), &[place, cause, "node Lyon"]);
        assert_eq!(step("return 1").unwrap(), "1");
    }
}

#[test]
fn no_error_prints_a_value_that_is_too_large() {
    let huge = "x = (1,)\nfor _ in range(31): x = (x, x, x, x)\n";
    let uses = [
        "x()",
        "[x][0]()",
        "(lambda f: f())(x)",
        "(lambda *f: f())(x)",
        "[f() for f in [x]]",
        "(x if x else len)()",
        "{'a': x}.pop('b')",
        "[x].remove(1)",
        "[1][x]",
        "{}[x]",
        "x.append(1)",
        "dice.chance(x)",
        "len(x, x)",
        "x == x",
        "1 in x",
        "x < 1",
        "node.params.get(x)",
    ];
    for used in uses {
        assert_says(step(&format!("{huge}return {used}")), &["t.star:4"]);
    }
    assert_says(step(&format!("{huge}node.neighbors.append(x)\nnode.neighbors()")), &["t.star:5"]);
    let defined_later = format!("def call(): return x()\n{huge}return call()");
    assert_says(step(&defined_later), &["t.star:2", "steps"]);
    assert_eq!(step(&format!("{huge}return {{'a': x}}.pop('b', 5)")).unwrap(), "5");
}

#[test]
fn a_habit_of_python_works_or_is_told_what_to_write() {
    let mixed = "write int(x)";
    let refused = [
        ("0 <= node.id < 5", "0 <= x and x < 5"),
        ("{1, 2}", "set([1, 2])"),
        ("{1}", "set([1, 2])"),
        ("'%.2f' % 0.5", "int(x * 100) / 100"),
        ("'{:.2f}'.format(0.5)", "int(x * 100) / 100"),
        ("f'{node:.2f}'", "int(x * 100) / 100"),
        ("[1].count(1)", "len([x for x in xs"),
        ("[1].sort()", "sorted(xs)"),
        ("round(0.5)", "int((x + 0.5) // 1)"),
        ("True + 1", mixed),
        ("[5, 6][True]", mixed),
        ("True == 1", mixed),
        ("node.state != False", mixed),
        ("(2, [1.0]) == (2, [True])", mixed),
        ("{'a': True} == {'a': 1}", mixed),
        ("1 in [False, True]", mixed),
        ("True not in {1: 2}", mixed),
        ("0 in set([False])", mixed),
    ];
    for (habit, advice) in refused {
        assert_says(step(&format!("return {habit}")), &["t.star:2", advice]);
    }
    let working = [
        ("sum([True, False, 2 > 1, 0.5])", "2.5"),
        ("(True == 2, (1, 2) != (True, 3), [1] == (True,))", "(False, True, False)"),
        ("(1 in [True, 1], 1 in range(3, 5), 'a' not in 'b')", "(True, False, True)"),
        ("('%s' % (int(0.256 * 100) / 100), int((-1.7 + 0.5) // 1))", r#"("0.25", -2)"#),
    ];
    for (habit, value) in working {
        assert_eq!(step(&format!("return {habit}")).as_deref(), Ok(value), "{habit}");
    }
}

#[test]
fn admit_refuses_a_graph_in_its_own_words() {
    let with = |most| {
        let admit = format!("def admit(nodes): return 'too many' if len(nodes) > {most} else None");
        load_with(&(script("pass") + &admit), &[]).map(drop)
    };
    assert_eq!([with(2), with(3)], [Err(ProgramError::new("too many")), Ok(())]);
}

#[test]
fn a_script_that_does_not_load_is_refused_with_its_line() {
    let deep = format!("x = {}1{}", "(-".repeat(5000), ")".repeat(5000));
    let cases = [
        ("x = = 1", &["t.star:5:5"][..]),
        ("while True: pass", &["t.star:5:1", "use for with range"]),
        ("load('other.star', 'x')", &["t.star:5", "cannot load"]),
        ("x = open('a')", &["t.star:5", "open"]),
        ("for n in range(2000000000): pass", &["t.star:5", "steps"]),
        ("radius = 3", &["t.star:5", "1 or 2"]),
        ("def random(node): return 1", &["t.star:5", "random(node, dice)"]),
        ("params = {'a': [1]}", &["t.star:5", "params must be"]),
        (&deep, &["t.star:5"]),
        (&"#".repeat(70_000), &["65536 bytes"]),
    ];
    for (line, parts) in cases {
        assert_says(step_from(&(script("return 1") + line), "0"), parts);
    }
    assert_says(step_from("def start(node): return 0", "0"), &["must define enabled(node)"]);
}

#[test]
fn a_wrong_kind_of_result_is_an_error() {
    assert_says(step("return set([1])"), &["t.star:1", "type set"]);
    assert_says(step("return node.parent"), &["t.star:2", "a node has id"]);
    assert_says(step("return dice.randint(0, 1)"), &["t.star:2", "below(n)"]);
    assert_says(step("return {1: 2}"), &["keys must be strings"]);
    assert_says(step("return dice.below(0)"), &["t.star:2", "dice.below"]);
    let silent = script("return 1").replace("return True", "pass");
    assert_says(step_from(&silent, "0"), &["t.star:4", "True or False"]);
}

#[test]
fn no_call_leaves_a_trace_for_the_next() {
    assert_says(
        step_from(&(script("seen.append(1)") + "seen = []"), "0"),
        &["t.star:2", "mmutable"],
    );
    let changing = script("node.state.append(2)\nreturn node.state")
        .replace("return True", "return node.state.append(9) == None");
    assert_eq!(step_from(&changing, "[1]").unwrap(), "[1, 2]");
}

#[test]
fn an_unreadable_record_stands_for_the_start_state() {
    assert_eq!(step_from(&script("return node.state + 1"), "junk").unwrap(), "8");
    let quiet = script("return 1").replace("True", "False");
    assert_eq!(step_from(&quiet, "(1, ").unwrap(), "7");
}

#[test]
fn a_parameter_has_the_type_of_its_default() {
    let defaults = "params = {'n': 1, 'p': 0.5, 'on': False, 'word': ''}\nTWICE = 2 * params['n']";
    let text = script("return (node.params, TWICE)") + defaults;
    let given = [("n", "21"), ("p", "1"), ("on", "TRUE"), ("word", "a\"\\\u{1}é")];
    let state = load_with(&text, &given).unwrap().visit(0, |_| "0", &mut Dice::new(1, "test", 0));
    let expected = r#"({"n": 21, "p": 1.0, "on": True, "word": "a\"\\\u0001é"}, 42)"#;
    assert_eq!(state.unwrap().unwrap(), expected);
    let refusal = |given| load_with(&text, &[given]).unwrap_err().to_string();
    assert!(refusal(("n", "1.5")).contains("takes a whole number"));
    assert!(refusal(("m", "1")).contains("it has n, on, p, word"));
}

#[test]
fn an_answer_has_columns_and_a_check_has_three_outcomes() {
    let plain = load_with(&script("return 1"), &[]).unwrap();
    let states = ["None", "\"a b\"", "(1, 2)"];
    assert_eq!(plain.columns(&states).unwrap()[0].cells, ["", "a b", "(1, 2)"]);
    assert_eq!(plain.check(&states), Ok(Check::Absent));
    for (cell, state) in ["", "a b", "(1, 2)"].into_iter().zip(states) {
        assert_eq!(plain.restore(0, &[("value", cell)]).unwrap(), state);
    }

    let look_alikes = [r#""0""#, r#""""#, r#""None""#];
    assert_eq!(plain.columns(&look_alikes).unwrap()[0].cells, look_alikes);
    for state in look_alikes {
        assert_eq!(plain.restore(0, &[("value", state)]).unwrap(), state);
    }

    let more = "def answer(node): return {'next': node.neighbors[-1], 'id': node.id}\n\
                def check(nodes): return None if nodes[2].state == 1 else 'not ' + nodes[2].name";
    let rules = load_with(&(script("return 1") + more), &[]).unwrap();
    let columns = rules.columns(&states).unwrap();
    assert_eq!([&columns[0].name, &columns[1].name], ["next", "id"]);
    assert_eq!(columns[0].cells, ["Dijon", "Metz", "Dijon"]);
    assert_eq!(rules.check(&states), Ok(Check::Failed(ProgramError::new("not Metz"))));
    assert_eq!(rules.check(&["1"; 3]), Ok(Check::Passed));
}

#[test]
fn legitimate_says_which_states_it_read() {
    let hook =
        "def legitimate(nodes): return nodes[1].state == 1 and nodes[1].neighbors[0].state == 2";
    let rules = load_with(&(script("return 1") + hook), &[]).unwrap();
    let judge = |states: [&str; 3]| {
        let Legitimacy { holds, rests_on } = rules.legitimate(&states).unwrap().unwrap();
        (holds, rests_on)
    };
    assert!(rules.has_legitimate());
    assert_eq!(judge(["2", "1", "0"]), (true, vec![0, 1]));
    assert_eq!(judge(["2", "0", "0"]), (false, vec![1]));

    let forgetful = load_with(&(script("return 1") + "def legitimate(nodes): pass"), &[]).unwrap();
    assert!(forgetful.legitimate(&["1"; 3]).unwrap_err().to_string().contains("t.star:5"));
    let constants = load_with(&(script("return 1") + "legitimate = 1\nstates = [1]"), &[]).unwrap();
    assert!(!constants.has_legitimate());
}

#[test]
fn states_stands_in_for_random() {
    let with = |list| load_with(&format!("{}def states(node): return {list}", script("pass")), &[]);
    let rules = with("range(node.id, 3)").unwrap();
    assert_eq!(rules.states(1).unwrap().unwrap(), ["1", "2"]);
    let dice = &mut Dice::new(1, "test", 0);
    let drawn: BTreeSet<_> = (0..40).map(|_| rules.random(1, dice).unwrap()).collect();
    assert_eq!(Vec::from_iter(drawn), ["1", "2"]);
    for unfit in ["[]", "3", "range(2000000000)"] {
        let refusal = with(unfit).unwrap().states(0).unwrap_err().to_string();
        assert!(refusal.contains("t.star:5: states must return a list"), "{refusal}");
    }
}

#[test]
fn a_scripts_dice_are_listed_with_their_probabilities() {
    let rules =
        load_with(&script("return 9 if dice.chance(0.25) else dice.choice([1, 2, 2])"), &[]);
    let outcomes = rules.unwrap().outcomes(0, |_| "0").unwrap().unwrap();
    assert_eq!(outcomes, [("1", 0.25), ("2", 0.5), ("9", 0.25)].map(|(s, p)| (s.to_owned(), p)));
}

/// Records as they are written.
fn states() -> impl Strategy<Value = String> {
    let quoted = |text: String| serde_json::Value::from(text).to_string();
    let leaf = prop_oneof![
        "None|True|False",
        any::<i128>().prop_map(|number| number.to_string()),
        any::<i32>().prop_map(|number| number.to_string()),
        any::<f64>().prop_map(|number| format!("{number:?}")),
        any::<String>().prop_map(quoted),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        let items = prop::collection::vec(inner, 0..4);
        let entry = |(key, item): (usize, &String)| format!("\"{key}\": {item}");
        (items, 0..3).prop_map(move |(items, kind)| match (kind, &items[..]) {
            (0, [only]) => format!("({only},)"),
            (0, _) => format!("({})", items.join(", ")),
            (1, _) => format!("[{}]", items.join(", ")),
            _ => format!(
                "{{{}}}",
                items.iter().enumerate().map(entry).collect::<Vec<_>>().join(", ")
            ),
        })
    })
}

proptest! {
    #[test]
    fn a_state_comes_back_as_it_was_written(state in states()) {
        prop_assert_eq!(step_from(&script("return [node.state]"), &state), Ok(format!("[{state}]")));
    }

    #[test]
    fn any_record_is_a_state_or_stands_for_the_start(record in r#"[-0-9.e(),:"\[\]{} a]{0,12}"#) {
        let state = step_from(&script("return [node.state]"), &record).unwrap();
        let again = step_from(&script("return [node.state[0]]"), &state);
        prop_assert_eq!(again, Ok(state));
    }
}
