//! A space-time diagram of a traced run. This file chooses what it shows, and `draw` lays it out.

mod draw;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use passive_client::run::{Cause, Trace, TraceLine, TracedSection};

/// The diagram of a cvf has more lanes only if the cvf missed the writes of more nodes.
const LANES_OF_A_CVF: usize = 4;
const MOST_REPAIRS: usize = 3;
/// Beyond these a diagram cannot be read.
const MOST_LANES: usize = 16;
const MOST_MARKS: usize = 300;

pub struct Diagram<'a> {
    trace: &'a Trace,
    /// The first sentence is the title.
    caption: Vec<String>,
    /// The nodes, from the top.
    lanes: Vec<&'a str>,
    /// By their places in the trace.
    moves: BTreeMap<usize, Part>,
    sections: Vec<&'a TracedSection>,
    /// The lines before this one are over when the diagram begins.
    first_line: usize,
}

/// What a move is in the diagram.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Cvf,
    /// A write that the cvf did not see.
    Missed,
    Repair,
    Plain,
    /// It is there only because it changes a lane's state.
    Background,
}

impl<'a> Diagram<'a> {
    /// The cvf `number`, counted from 1, with the writes that it missed and the moves that repair it.
    pub fn of_cvf(trace: &'a Trace, number: usize) -> Option<Self> {
        let at = trace.cvfs().nth(number.checked_sub(1)?)?;
        let cvf = &trace.lines[at];
        let mut moves = BTreeMap::from([(at, Part::Cvf)]);
        let mut lanes = Vec::new();
        for (node, _, sight) in cvf.reads().filter(|(_, _, sight)| sight.missed.is_some()) {
            let unseen = sight.saw_line.unwrap_or(0)..at;
            let missed = unseen.filter(|&line| trace.lines[line].node == node);
            moves.extend(missed.map(|line| (line, Part::Missed)));
            if node != cvf.node {
                lanes.push(node);
            }
        }
        lanes.insert(lanes.len().min(1), &cvf.node);
        for line in repairs(trace, at, &lanes) {
            moves.insert(line, Part::Repair);
        }
        let spans: Vec<_> =
            moves.keys().map(|&line| (&trace.lines[line], span(&trace.lines[line]))).collect();
        let from = spans.iter().map(|(_, span)| *span.start()).fold(f64::MAX, f64::min);
        let until = spans.iter().map(|(_, span)| *span.end()).fold(0.0, f64::max);
        // A client visits a node again and again, and most of those sections tell nothing.
        let sections = trace.sections.iter().filter(|section| {
            let has_a_move = spans
                .iter()
                .any(|(line, span)| line.node == section.node && overlaps(section, span));
            let is_eventful = section.aborted || section.alarm_s.is_some();
            has_a_move
                || (is_eventful
                    && lanes.contains(&&*section.node)
                    && overlaps(section, &(from..=until)))
        });
        let sections = sections.collect();

        let others = cvf.read.iter().filter(|read| read.sight.missed.is_none());
        let room = LANES_OF_A_CVF.saturating_sub(lanes.len());
        lanes.extend(others.map(|read| &*read.node).take(room));
        let mut caption = explain(trace, at, number);
        let left_out = cvf.reads().filter(|(node, ..)| !lanes.contains(node)).count();
        if left_out > 0 {
            caption.push(format!("It read {left_out} more nodes rightly, which are not drawn."));
        }
        let mut diagram = Self { trace, caption, lanes, moves, sections, first_line: 0 };
        diagram.add_moves(&(from..=until), |_| Part::Background);
        Some(diagram)
    }

    /// What `nodes` did `during` a time. One node comes with those that it read, and without any
    /// the diagram has all that moved.
    pub fn of_window(
        trace: &'a Trace,
        during: &RangeInclusive<f64>,
        nodes: &'a [String],
    ) -> Result<Self, String> {
        let lines = trace.lines.iter().filter(|line| during.contains(&line.landed_s()));
        let mut lanes: Vec<&str> = nodes.iter().map(String::as_str).collect();
        match nodes {
            [] => lanes.extend(lines.map(|line| &*line.node)),
            [only] => {
                let own = lines.filter(|line| line.node == *only);
                lanes.extend(own.flat_map(|line| &line.read).map(|read| &*read.node));
            }
            _ => {}
        }
        let mut seen = BTreeSet::new();
        lanes.retain(|&node| seen.insert(node));
        let sections = trace.sections.iter();
        let sections =
            sections.filter(|it| seen.contains(&*it.node) && overlaps(it, during)).collect();
        let moves = BTreeMap::new();
        let mut diagram =
            Self { trace, caption: Vec::new(), lanes, moves, sections, first_line: 0 };
        let lanes = diagram.lanes.len();
        if lanes > MOST_LANES {
            return Err(format!("that is {lanes} nodes, and a diagram holds {MOST_LANES}"));
        }
        diagram.add_moves(during, |line| if line.cvf.is_some() { Part::Cvf } else { Part::Plain });
        let marks = diagram.moves.len() + diagram.sections.len();
        if !(1..=MOST_MARKS).contains(&marks) {
            return Err(format!(
                "that is {marks} moves and sections, and a diagram holds 1 to {MOST_MARKS}"
            ));
        }
        let until = match *during.end() {
            end if end.is_finite() => format!("{end} s"),
            _ => "the end".to_owned(),
        };
        diagram.caption.push(format!("Moves from {} s to {until}", during.start()));
        Ok(diagram)
    }

    /// The sentences that stand above the drawing.
    pub fn caption(&self) -> &[String] {
        &self.caption
    }

    /// The moves that it is about, in order.
    pub fn lines(&self) -> impl Iterator<Item = &'a TraceLine> {
        let shown = self.moves.iter().filter(|(_, part)| **part != Part::Background);
        shown.map(|(&at, _)| &self.trace.lines[at])
    }

    /// Adds every other write on the lanes, so that their states are right throughout.
    fn add_moves(&mut self, during: &RangeInclusive<f64>, part: fn(&TraceLine) -> Part) {
        let lines = &self.trace.lines;
        self.first_line = lines.partition_point(|line| line.landed_s() < *during.start());
        for (at, line) in lines.iter().enumerate().skip(self.first_line) {
            if during.contains(&line.landed_s()) && self.lanes.contains(&&*line.node) {
                self.moves.entry(at).or_insert(part(line));
            }
        }
    }
}

/// From a move's first read until its write landed.
fn span(line: &TraceLine) -> RangeInclusive<f64> {
    line.own_read.at_s.unwrap_or(line.landed_s())..=line.landed_s()
}

fn overlaps(section: &TracedSection, during: &RangeInclusive<f64>) -> bool {
    section.entered_s <= *during.end() && *during.start() <= section.left_s
}

/// The next moves of the `involved` nodes that read what the cvf wrote, until that is replaced.
fn repairs(trace: &Trace, cvf: usize, involved: &[&str]) -> Vec<usize> {
    let mut found = Vec::new();
    for (at, line) in trace.lines.iter().enumerate().skip(cvf + 1) {
        let saw_it = line.reads().any(|(_, _, sight)| sight.saw_line == Some(cvf + 1));
        if saw_it && involved.contains(&&*line.node) {
            found.push(at);
        }
        if line.node == trace.lines[cvf].node || found.len() == MOST_REPAIRS {
            break;
        }
    }
    found
}

fn explain(trace: &Trace, at: usize, number: usize) -> Vec<String> {
    let cvf = &trace.lines[at];
    let mut sentences = vec![format!(
        "cvf {number} of {}: node {} wrote {}, which its rules do not allow in the true state",
        trace.cvfs().count(),
        cvf.node,
        cvf.new
    )];
    for (node, state, sight) in cvf.reads() {
        let (Some(cause), Some(truth)) = (sight.missed, &sight.true_state) else { continue };
        let state = state.unwrap_or("nothing");
        sentences.push(match cause {
            Cause::StaleReplica => format!(
                "It read {state} at node {node} from a replica that lacked an acknowledged write. The true state was {truth}."
            ),
            Cause::Overtaken => format!(
                "It read {state} at node {node}, but a write of {truth} there overtook it and landed first."
            ),
        });
    }
    sentences
}
