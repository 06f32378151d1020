//! The interpreter's errors, on one line and with the place in the script as its author wrote it.

use std::collections::BTreeMap;

use starlark::ErrorKind;

use super::meter::{self, MAX_CALL_DEPTH};

const MAX_MESSAGE_CHARS: usize = 400;

/// What a word of Python becomes in Starlark.
const PYTHON_HABITS: &[(&str, &str)] = &[
    ("while", "there is no while; use for with range and break"),
    ("is", "there is no is; use == or !="),
    ("import", "a script can import nothing"),
    ("from", "a script can import nothing"),
    ("raise", "use fail(\"why\")"),
    ("assert", "use if with fail(\"why\")"),
    ("global", "a function cannot change a global; keep it in the state"),
    ("del", "use the method pop"),
    ("**", "there is no power operator; use * or <<"),
    ("for", "there are no generators or set comprehensions; write [x for x in xs]"),
];

/// The same, for the habits that only the parser's words give away.
const PYTHON_SYNTAX: &[(&str, &str)] = &[
    ("not associative", "comparisons do not chain; write 0 <= x and x < 5"),
    ("',', expected symbol ':'", SET_LITERAL),
    ("'}', expected symbol ':'", SET_LITERAL),
    ("':', expected f-string", NUMBER_FORMAT),
];
const SET_LITERAL: &str = "braces make only dicts; for a set, write set([1, 2])";
const BOOL_AS_NUMBER: &str = "a bool is no number here; write int(x)";
const NUMBER_FORMAT: &str =
    "a format has no width or precision; for two decimals, write \"%s\" % (int(x * 100) / 100)";

/// Why a node may lack one of its fields.
const MISSING_FIELDS: &[(&str, &str)] = &[
    ("`node` has no attribute `state`", "admit, start, random, states and restore see no states"),
    ("`node` has no attribute `weight`", "only a neighbor has a weight"),
    (
        "`node` has no attribute `neighbors`",
        "a rule sees its neighbors' neighbors with radius = 2, and never further",
    ),
];

/// What to add to the interpreter's words.
const ADVICE: &[(&str, &str)] = &[
    ("on type `node`", "a node has id, name, state, neighbors, is_root, n, max_degree and params"),
    ("on type `dice`", "the dice have below(n), choice(list) and chance(p)"),
    ("`default`", "min and max take no default; add it to the list"),
    ("Unsupported format character", NUMBER_FORMAT),
    ("inside replacement field", NUMBER_FORMAT),
    ("`.count` not supported", "write len([x for x in xs if x == wanted])"),
    ("`.sort` not supported", "write xs = sorted(xs)"),
    ("`.reverse` not supported", "write xs = reversed(xs)"),
    ("`.copy` not supported", "write list(xs), dict(xs) or set(xs)"),
    ("`round` not found", "write int((x + 0.5) // 1)"),
    ("`bool` and `int`", BOOL_AS_NUMBER),
    ("`int` and `bool`", BOOL_AS_NUMBER),
    ("`bool` and `bool`", BOOL_AS_NUMBER),
    ("`int`, but got `bool", BOOL_AS_NUMBER),
];

/// Where the lines of a rewritten script came from.
pub struct Origin {
    pub name: String,
    pub lines: Vec<usize>,
    pub definitions: BTreeMap<String, usize>,
}

impl Origin {
    /// The file, and the line that defines `name` if one does.
    pub fn place_of(&self, name: &str) -> String {
        self.place(self.definitions.get(name))
    }

    fn place(&self, line: Option<&usize>) -> String {
        line.map_or_else(|| self.name.clone(), |line| format!("{}:{line}", self.name))
    }

    /// An error that has no line of its own gets that of `function`.
    pub fn explain(&self, error: &starlark::Error, function: Option<&str>) -> String {
        let line = error.span().and_then(|span| self.lines.get(span.resolve_span().begin.line));
        let place = self.place(line.or_else(|| self.definitions.get(function?)));
        let message = match (meter::exceeded(), error.kind()) {
            (Some(exceeded), _) => exceeded.to_string(),
            (None, ErrorKind::StackOverflow(_)) => {
                format!("calls are nested more than {MAX_CALL_DEPTH} deep")
            }
            (None, _) => error.without_diagnostic().to_string(),
        };
        let find = |table: &[(&str, &'static str)]| {
            table.iter().find(|(symptom, _)| message.contains(symptom)).map(|&(_, words)| words)
        };
        match (find(MISSING_FIELDS), find(ADVICE)) {
            (Some(cause), _) => format!("{place}: {cause}"),
            (None, Some(advice)) => format!("{place}: {}; {advice}", one_line(&message)),
            (None, None) => format!("{place}: {}", one_line(&message)),
        }
    }
}

pub fn syntax_error(name: &str, error: &starlark::Error) -> String {
    let message = one_line(&error.without_diagnostic().to_string());
    let Some(span) = error.span() else { return format!("{name}: {message}") };
    let begin = span.resolve_span().begin;
    let habit = PYTHON_HABITS.iter().find(|(word, _)| *word == span.source_span());
    let habit = habit.or_else(|| PYTHON_SYNTAX.iter().find(|(words, _)| message.contains(words)));
    let advice = habit.map_or_else(String::new, |(_, advice)| format!(" ({advice})"));
    format!("{name}:{}:{}: {message}{advice}", begin.line + 1, begin.column + 1)
}

/// A script's words, made fit for a terminal and a status record.
pub fn one_line(message: &str) -> String {
    let mut chars = message.chars().map(|c| if c.is_control() { ' ' } else { c });
    let line: String = chars.by_ref().take(MAX_MESSAGE_CHARS).collect();
    if chars.next().is_some() { line + "..." } else { line }
}
