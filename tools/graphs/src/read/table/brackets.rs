//! Rows in brackets, as Python prints them: `(0, 1)` on each line, `[(0, 1), (1, 2)]`,
//! `tensor([[0, 1], [1, 2]])` or `{0: [1, 2], 1: [2]}`.
//!
//! They are rewritten with tabs, and then face the same questions as any other table.

use crate::error::{Parsed, Problem};
use crate::limits::NESTING;
use crate::read::nested::place::LineFinder;

pub const OPENERS: [char; 3] = ['(', '[', '{'];
pub const CLOSERS: [char; 3] = [')', ']', '}'];

/// Whether the first line is one thing in brackets, the start of one, or `NODE: [`.
pub fn resembles(start: &str) -> bool {
    let line = start.split(['\n', '\r']).next().unwrap_or_default();
    let mut items = Items(line);
    match (items.next(), items.next(), items.next()) {
        (Some(Ok(item)), None, _) => inside(item).is_some(),
        (Some(Ok(node)), Some(Ok(list)), None) => {
            node.ends_with(':') && list.starts_with(['[', '{'])
        }
        (Some(Err(rest)), ..) => rest.trim_start_matches(char::is_alphabetic).starts_with(OPENERS),
        _ => false,
    }
}

/// The rows, and the line of the file on which each stood.
pub fn unwrap(text: &str) -> Parsed<(String, Vec<u64>)> {
    let mut lines = LineFinder::new(text);
    let mut items = items_of(text, &mut lines)?;
    // Take off the brackets, and the calls, that go round all the rows.
    for depth in 1.. {
        NESTING.check(depth).map_err(|message| Problem::at(1, message))?;
        items.retain(|item| {
            !["dtype=", "device=", "shape="].iter().any(|key| item.starts_with(key))
        });
        let Some(inner) = items.first().filter(|_| items.len() == 1).and_then(|only| inside(only))
        else {
            break;
        };
        let inner = items_of(inner, &mut lines)?;
        if !inner.first().is_some_and(|first| first.ends_with(':') || inside(first).is_some()) {
            break;
        }
        items = inner;
    }
    let mut rows = String::new();
    let mut row_lines = Vec::new();
    let mut items = items.into_iter();
    while let Some(mut item) = items.next() {
        row_lines.push(lines.of(item));
        if let Some(node) = item.strip_suffix(':') {
            rows.extend([&field(node), ":\t"]);
            item = items.next().unwrap_or(item);
        }
        let row = inside(item).ok_or_else(|| lines.expected("a row in brackets", item))?;
        for cell in items_of(row, &mut lines)? {
            if cell.ends_with(':') || cell == "..." {
                return Err(lines.expected("a node's name", cell));
            }
            rows.extend([&field(cell), "\t"]);
        }
        rows.push('\n');
    }
    Ok((rows, row_lines))
}

fn items_of<'a>(text: &'a str, lines: &mut LineFinder) -> Parsed<Vec<&'a str>> {
    let items: Result<Vec<&str>, &str> = Items(text).collect();
    items.map_err(|rest| lines.expected("brackets and quotes that are closed", rest))
}

/// What stands between the brackets of `(..)` or `tensor(..)`.
fn inside(item: &str) -> Option<&str> {
    let call = item.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
    let is_call = call.starts_with("([") || call == "()";
    (if is_call { call } else { item }).strip_prefix(OPENERS)?.strip_suffix(CLOSERS)
}

/// A Python value as a field between tabs.
fn field(value: &str) -> String {
    let value = value
        .strip_prefix("np.")
        .and_then(|call| call.split_once('(')?.1.strip_suffix(')'))
        .unwrap_or(value);
    match value.strip_prefix(['\'', '"']).and_then(|rest| rest.strip_suffix(['\'', '"'])) {
        Some(text) => {
            format!("\"{}\"", text.replace("\\'", "'").replace("\\\"", "\"").replace('"', "\"\""))
        }
        None => value.replace(['\n', '\r', '\t'], " "),
    }
}

/// The values between commas or spaces, each with its brackets and quotes whole. An error holds
/// the text from a value that is not.
struct Items<'a>(&'a str);

impl<'a> Iterator for Items<'a> {
    type Item = Result<&'a str, &'a str>;

    fn next(&mut self) -> Option<Self::Item> {
        let is_separator = |c: char| c.is_whitespace() || c == ',' || c == ';';
        let mut text = self.0.trim_start_matches(is_separator);
        while text.starts_with(['#', '`']) {
            text = text
                .trim_start_matches(|c| c != '\n' && c != '\r')
                .trim_start_matches(is_separator);
        }
        let mut depth = 0;
        let mut quote = None;
        let mut previous = ' ';
        let end = text.find(|c| {
            let before = std::mem::replace(&mut previous, c);
            match quote {
                Some(_) if before == '\\' => previous = ' ',
                Some(open) => quote = quote.filter(|_| c != open),
                None if depth == 0
                    && (is_separator(c) || before == ':' && OPENERS.contains(&c)) =>
                {
                    return true;
                }
                None if matches!(c, '\'' | '"') && !before.is_alphanumeric() => quote = Some(c),
                None => depth += i64::from(OPENERS.contains(&c)) - i64::from(CLOSERS.contains(&c)),
            }
            false
        });
        let (item, rest) = text.split_at(end.unwrap_or(text.len()));
        self.0 = rest;
        (!item.is_empty()).then_some(if depth == 0 && quote.is_none() {
            Ok(item)
        } else {
            Err(item)
        })
    }
}
