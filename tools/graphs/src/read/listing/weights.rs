//! The weights of the listed edges.

use passive_program::Graph;

use crate::error::{Parsed, Problem, excerpt};
use crate::loaded::Edge;

/// The weights that were found, if any are wanted.
pub struct Weights {
    are_wanted: bool,
    found: Vec<Weight>,
    /// The line of the first edge that has none.
    missing: Option<u64>,
}

#[derive(Clone, Copy)]
struct Weight {
    value: f64,
    line: u64,
}

impl Weights {
    pub fn new(are_wanted: bool) -> Self {
        Self { are_wanted, found: Vec::new(), missing: None }
    }

    #[inline]
    pub fn push<'a>(&mut self, text: impl FnOnce() -> Option<&'a str>, line: u64) -> Parsed<()> {
        if !self.are_wanted {
            return Ok(());
        }
        match text().unwrap_or_default().trim() {
            "" => self.missing = self.missing.or(Some(line)),
            text => {
                let value = parse(text).map_err(|message| Problem::at(line, message))?;
                self.found.push(Weight { value, line });
            }
        }
        Ok(())
    }

    /// As [`attach`](Self::attach), but the file may have no weights, unless `other_numbers` could
    /// be them.
    pub fn attach_if_any(
        self,
        graph: Graph,
        edges: &[Edge],
        other_numbers: Option<String>,
    ) -> Parsed<Graph> {
        // Several formats write 1 for an edge without a weight.
        if self.found.iter().any(|weight| weight.value != 1.0) {
            return self.attach(graph, edges).map_err(|mut problem| {
                problem.message += "; --weights none gives every edge the weight 1";
                problem
            });
        }
        let Some(name) = other_numbers else { return Ok(graph) };
        Err(Problem::new(format!(
            "the program reads weights, and it is unclear whether the edges' numbers are those; \
             name them, as in --weights {}, or pass --weights none",
            name.escape_debug()
        )))
    }

    /// Puts the weights on the `graph` that was made of these `edges`.
    pub fn attach(self, graph: Graph, edges: &[Edge]) -> Parsed<Graph> {
        if !self.are_wanted {
            return Ok(graph);
        }
        if let Some(line) = self.missing {
            return Err(Problem::at(line, "this edge has no weight"));
        }
        let ordered = edges.iter().map(|&(a, b)| (a.min(b), a.max(b)));
        let mut listed: Vec<(Edge, Weight)> = ordered.zip(self.found).collect();
        listed.retain(|((a, b), _)| a != b);
        listed.sort_unstable_by_key(|&(edge, weight)| (edge, weight.line));
        let clashes = listed.array_windows().filter(|[(edge, first), (again, second)]| {
            edge == again && first.value != second.value
        });
        if let Some([((a, b), first), (_, second)]) = clashes.min_by_key(|pair| pair[1].1.line) {
            let [a, b] = [a, b].map(|&node| excerpt(&graph.name(node)));
            let message = format!(
                "the edge {a} -- {b} has the weight {}, but {} on line {}",
                second.value, first.value, first.line
            );
            return Err(Problem::at(second.line, message));
        }
        listed.dedup_by_key(|(edge, _)| *edge);
        let mut values = listed.into_iter().map(|(_, weight)| weight.value);
        Ok(graph.with_weights(|_, _| values.next().expect("both list the edges in order")))
    }
}

fn parse(text: &str) -> Result<f64, String> {
    let value = match text.split_once(',') {
        None => text.parse(),
        Some((whole, rest)) if rest.len() == 3 && !matches!(whole, "0" | "-0") => {
            return Err(format!(
                "the comma in the weight {} may mark decimals or thousands; save it without one",
                excerpt(text)
            ));
        }
        Some((whole, decimals)) => format!("{whole}.{decimals}").parse(),
    };
    let finite = value.ok().filter(|value: &f64| value.is_finite());
    finite.ok_or_else(|| format!("the weight {} is no finite number", excerpt(text)))
}
