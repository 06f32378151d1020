//! Graphviz's DOT.
//!
//! The grammar is written with winnow. The crates that parse DOT whole refuse or misread valid
//! files, such as `a -- {b c}` and `007`, and have no limit on nesting.

mod tokens;

use std::borrow::Cow;

use passive_program::NodeId;
use rustc_hash::FxHashMap;
use tokens::Token;

use super::attributes::{is_label, is_weight, may_be_weight};
use super::place::{LineFinder, check_nesting, second_graph};
use crate::error::{Parsed, Problem};
use crate::limits::EDGES;
use crate::read::args::ReadArgs;
use crate::read::listing::{Declared, Listing};

pub fn resembles(start: &str) -> bool {
    Reader::new(start, &ReadArgs::default()).heading().is_ok()
}

pub fn read(text: &str, args: &ReadArgs) -> Parsed<Listing> {
    let mut reader = Reader::new(text, args);
    reader.heading()?;
    reader.statements(&mut Scope { depth: 1, ..Scope::default() })?;
    match reader.token {
        Token::End => reader.graph.finish(),
        Token::Keyword(_) => Err(second_graph(reader.line())),
        _ => Err(reader.expected("the end of the file")),
    }
}

struct Reader<'a> {
    args: &'a ReadArgs,
    lines: LineFinder<'a>,
    token: Token<'a>,
    /// The text from `token` on, and the text after it.
    at_token: &'a str,
    rest: &'a str,
    graph: Declared,
}

/// The graph or a subgraph.
#[derive(Default)]
struct Scope<'a> {
    depth: usize,
    default_weight: Option<Cow<'a, str>>,
    /// The nodes that a subgraph mentions, since it can be the end of an edge.
    nodes: Vec<NodeId>,
    /// A subgraph that is named again goes on where it left off.
    subgraphs: FxHashMap<Cow<'a, str>, Self>,
}

/// The attributes that matter here.
#[derive(Default)]
struct Attributes<'a> {
    label: Option<Cow<'a, str>>,
    weight: Option<Cow<'a, str>>,
    other_number: Option<String>,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str, args: &'a ReadArgs) -> Self {
        let mut rest = text;
        let (token, at_token) = tokens::next(&mut rest);
        let graph = Declared::new(args.weight_column().is_some());
        Self { args, lines: LineFinder::new(text), token, at_token, rest, graph }
    }

    /// `strict digraph NAME {`.
    fn heading(&mut self) -> Parsed<()> {
        self.skip(Token::Keyword("strict"));
        if !(self.skip(Token::Keyword("graph")) || self.skip(Token::Keyword("digraph"))) {
            return Err(self.expected("`graph` or `digraph`"));
        }
        self.name_and_brace().map(drop)
    }

    fn name_and_brace(&mut self) -> Parsed<Option<Cow<'a, str>>> {
        let name = matches!(self.token, Token::Id(_)).then(|| self.id("a name")).transpose()?;
        if self.skip(Token::Mark('{')) { Ok(name) } else { Err(self.expected("`{`")) }
    }

    /// Reads up to and including the closing brace.
    fn statements(&mut self, scope: &mut Scope<'a>) -> Parsed<()> {
        while !self.skip(Token::Mark('}')) {
            match self.token {
                Token::Mark(';') => drop(self.advance()),
                Token::Keyword(kind @ ("graph" | "node" | "edge")) => {
                    self.advance();
                    if self.token != Token::Mark('[') {
                        return Err(self.expected(&format!("`[` after `{kind}`")));
                    }
                    let weight = self.attributes()?.weight.filter(|_| kind == "edge");
                    scope.default_weight = weight.or(scope.default_weight.take());
                }
                Token::Id(_) if tokens::next(&mut { self.rest }).0 == Token::Mark('=') => {
                    self.advance();
                    self.advance();
                    self.id("a value")?;
                }
                _ => self.nodes_or_edges(scope)?,
            }
        }
        Ok(())
    }

    /// `a [label=x]`, or `a -- b -- {c d} [weight=2]`.
    fn nodes_or_edges(&mut self, scope: &mut Scope<'a>) -> Parsed<()> {
        let line = self.line();
        let mut groups = vec![self.group(scope)?];
        while self.skip(Token::Link) {
            groups.push(self.group(scope)?);
        }
        let Attributes { label, weight, other_number } = self.attributes()?;
        if let ([nodes], Some(label)) = (&groups[..], label) {
            nodes.iter().for_each(|&node| self.graph.label(node, &label));
        }
        let weight = weight.as_deref().or(scope.default_weight.as_deref());
        let listing = &mut self.graph.listing;
        if groups.len() > 1 && listing.other_numbers.is_none() {
            listing.other_numbers = other_number;
        }
        for [tails, heads] in groups.array_windows() {
            let total = listing.edges.len() + tails.len() * heads.len();
            EDGES.check(total as u64).map_err(|message| Problem::at(line, message))?;
            for &tail in tails {
                heads.iter().try_for_each(|&head| listing.push((tail, head), || weight, line))?;
            }
        }
        if scope.depth > 1 {
            scope.nodes.extend(groups.into_iter().flatten());
        }
        Ok(())
    }

    /// A subgraph, or nodes with commas between them.
    fn group(&mut self, scope: &mut Scope<'a>) -> Parsed<Vec<NodeId>> {
        if self.skip(Token::Keyword("subgraph")) || self.token == Token::Mark('{') {
            let depth = scope.depth + 1;
            check_nesting(depth, self.line())?;
            let name = self.name_and_brace()?;
            let earlier = name.as_ref().and_then(|name| scope.subgraphs.remove(name));
            let default_weight = scope.default_weight.clone();
            let mut inner = earlier.unwrap_or(Scope { depth, default_weight, ..Scope::default() });
            self.statements(&mut inner)?;
            inner.nodes.sort_unstable();
            inner.nodes.dedup();
            let nodes = inner.nodes.clone();
            scope.subgraphs.extend(name.map(|name| (name, inner)));
            return Ok(nodes);
        }
        let mut nodes = vec![self.node()?];
        while self.skip(Token::Mark(',')) {
            nodes.push(self.node()?);
        }
        Ok(nodes)
    }

    fn node(&mut self) -> Parsed<NodeId> {
        let line = self.line();
        let id = self.id("a node or `}`")?;
        while self.skip(Token::Mark(':')) {
            self.id("a port")?;
        }
        self.graph.node(&id, line)
    }

    fn attributes(&mut self) -> Parsed<Attributes<'a>> {
        let mut found = Attributes::default();
        while self.skip(Token::Mark('[')) {
            while !self.skip(Token::Mark(']')) {
                let name = self.id("an attribute or `]`")?;
                let value = self.skip(Token::Mark('=')).then(|| self.id("a value")).transpose()?;
                if is_weight(&name, self.args) {
                    found.weight.clone_from(&value);
                }
                if may_be_weight(&name, value.as_deref().unwrap_or_default()) {
                    found.other_number = Some(name.to_string());
                }
                if is_label(&name) {
                    found.label = found.label.or(value);
                }
                let _ = self.skip(Token::Mark(',')) || self.skip(Token::Mark(';'));
            }
        }
        Ok(found)
    }

    fn id(&mut self, what: &str) -> Parsed<Cow<'a, str>> {
        let at_token = self.at_token;
        match self.advance() {
            Token::Id(id) => Ok(id),
            _ => Err(self.lines.expected(what, at_token)),
        }
    }

    fn advance(&mut self) -> Token<'a> {
        let (token, at_token) = tokens::next(&mut self.rest);
        self.at_token = at_token;
        std::mem::replace(&mut self.token, token)
    }

    /// Passes over the token if it is this one.
    fn skip(&mut self, token: Token) -> bool {
        let found = self.token == token;
        if found {
            self.advance();
        }
        found
    }

    fn line(&mut self) -> u64 {
        self.lines.of(self.at_token)
    }

    fn expected(&mut self, what: &str) -> Problem {
        self.lines.expected(what, self.at_token)
    }
}
