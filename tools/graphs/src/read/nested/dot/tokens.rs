//! The tokens of the DOT language.

use std::borrow::Cow;

use winnow::Parser;
use winnow::combinator::{alt, delimited, dispatch, eof, not, opt, peek, preceded, repeat};
use winnow::error::EmptyError;
use winnow::token::{any, one_of, take_till, take_until, take_while};

type Lexed<T> = Result<T, EmptyError>;

const KEYWORDS: [&str; 6] = ["strict", "graph", "digraph", "subgraph", "node", "edge"];

#[derive(Clone, PartialEq)]
pub enum Token<'a> {
    /// In lower case.
    Keyword(&'static str),
    Id(Cow<'a, str>),
    /// `--` or `->`.
    Link,
    Mark(char),
    End,
    /// Text that is no token, such as a quote that is never closed.
    Bad,
}

/// Takes the next token. Returns it with the text from its start on.
pub fn next<'a>(rest: &mut &'a str) -> (Token<'a>, &'a str) {
    let _ = blanks(rest);
    let start = *rest;
    let token = dispatch! {peek(any);
        '"' => quoted.map(Token::Id),
        '<' => html.map(|text| Token::Id(text.into())),
        '{' | '}' | '[' | ']' | ';' | ',' | '=' | ':' => any.map(Token::Mark),
        _ => alt((alt(("--", "->")).value(Token::Link), word)),
    };
    (alt((token, eof.value(Token::End))).parse_next(rest).unwrap_or(Token::Bad), start)
}

fn blanks(rest: &mut &str) -> Lexed<()> {
    let line_comment = preceded(alt(("//", "#")), take_till(0.., ['\n', '\r']));
    let block_comment = delimited("/*", take_until(0.., "*/"), "*/");
    let space = take_while(1.., char::is_whitespace);
    repeat(0.., alt((space, line_comment, block_comment))).parse_next(rest)
}

/// A name, a number or a keyword. Graphviz would cut `a-1` in two, which nobody means.
fn word<'a>(rest: &mut &'a str) -> Lexed<Token<'a>> {
    let digits = || take_while(1.., ('0'..='9', '.'));
    let with_exponent = (digits(), one_of(['e', 'E']), one_of(['+', '-']), digits()).take();
    let is_letter = |c: char| {
        c.is_ascii_alphanumeric() || "_.".contains(c) || !(c.is_ascii() || c.is_whitespace())
    };
    let word =
        (opt('-'), alt((with_exponent, take_while(1.., is_letter)))).take().parse_next(rest)?;
    not(('-', one_of(is_letter))).parse_next(rest)?;
    let keyword = KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word));
    Ok(keyword.map_or(Token::Id(word.into()), Token::Keyword))
}

/// One string in quotes, or several joined by `+`.
fn quoted<'a>(rest: &mut &'a str) -> Lexed<Cow<'a, str>> {
    let mut text = one_quoted(rest)?;
    while let Some(more) = opt(preceded((blanks, '+', blanks), one_quoted)).parse_next(rest)? {
        text += more;
    }
    Ok(text)
}

fn one_quoted<'a>(rest: &mut &'a str) -> Lexed<Cow<'a, str>> {
    let escaped = alt((alt(("\\\r\n", "\\\n")).value(""), preceded('\\', alt(("\"", "\\"))), "\\"));
    let piece = alt((take_till(1.., ['"', '\\']), escaped));
    let pieces = repeat(0.., piece).fold(Cow::default, |text: Cow<str>, piece: &str| text + piece);
    delimited('"', pieces, '"').parse_next(rest)
}

/// What stands between `<` and its matching `>`.
fn html<'a>(rest: &mut &'a str) -> Lexed<&'a str> {
    let mut depth = 0;
    let end = rest.find(|c| {
        depth += i64::from(c == '<') - i64::from(c == '>');
        depth == 0
    });
    let (element, after) = rest.split_at(end.ok_or(EmptyError)? + 1);
    *rest = after;
    Ok(&element[1..element.len() - 1])
}
