//! The weights of the listed edges.

use passive_program::Graph;

use super::Edge;
use crate::error::{Parsed, Problem, excerpt};

/// One weight for each listed edge, or none if the user did not ask for them.
pub struct Weights(Option<Vec<Weight>>);

#[derive(Clone, Copy)]
struct Weight {
    value: f64,
    line: u64,
}

impl Weights {
    pub fn new(wanted: bool) -> Self {
        Self(wanted.then(Vec::new))
    }

    #[inline]
    pub fn push<'a>(&mut self, text: impl FnOnce() -> Option<&'a str>, line: u64) -> Parsed<()> {
        if let Some(weights) = &mut self.0 {
            let text = text().unwrap_or_default().trim();
            let value = parse(text).map_err(|message| Problem::at(line, message))?;
            weights.push(Weight { value, line });
        }
        Ok(())
    }

    /// Puts the weights on the `graph` that was made of these `edges`.
    pub fn attach(self, graph: Graph, edges: &[Edge]) -> Parsed<Graph> {
        let Some(weights) = self.0 else { return Ok(graph) };
        let ordered = edges.iter().map(|&(a, b)| (a.min(b), a.max(b)));
        let mut listed: Vec<(Edge, Weight)> = ordered.zip(weights).collect();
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
        _ if text.is_empty() => return Err("this edge has no weight".into()),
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
