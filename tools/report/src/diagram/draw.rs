//! A diagram as SVG.
//!
//! A race takes milliseconds and its repair may come seconds later, so the events are spaced by
//! their order, and not to scale.

use passive_client::run::{Cause, Sight, TraceLine, TracedSection};

use super::{Diagram, Part, span};
use crate::escape::xml;
use crate::wrap::{ems, wrap};

const LEFT: f64 = 110.0;
const LANE_HEIGHT: f64 = 92.0;
/// Half the height of a lane's bar of states.
const BAR: f64 = 11.0;
const LINE_HEIGHT: f64 = 18.0;
const NARROWEST: f64 = 720.0;
const LONGEST_LABEL: usize = 14;

const INK: &str = "#222";
const GREY: &str = "#777";
const RED: &str = "#c8300a";
const BLUE: &str = "#0072b2";
const GREEN: &str = "#007a58";
const AMBER: &str = "#9a6400";
/// Equal states have equal fills.
const FILLS: [&str; 8] =
    ["#e6e6e6", "#fbe7a6", "#c9e4f6", "#d3ecd0", "#ecd3e8", "#f8d5c2", "#d8d6f3", "#cdeeea"];

/// A read that is drawn.
struct Arrow<'a> {
    reader: usize,
    source: &'a str,
    state: &'a str,
    at_s: f64,
    sight: &'a Sight,
}

struct Sheet<'a> {
    diagram: &'a Diagram<'a>,
    /// Each moment with an event, and where it stands.
    columns: Vec<(f64, f64)>,
    top: f64,
    right: f64,
    states: Vec<&'a str>,
    shapes: String,
    /// They go on top of every shape.
    labels: String,
}

impl Part {
    fn color(self) -> &'static str {
        match self {
            Self::Cvf => RED,
            Self::Missed => BLUE,
            Self::Repair => GREEN,
            Self::Plain | Self::Background => INK,
        }
    }

    fn label(self) -> &'static str {
        match self {
            Self::Cvf => "cvf",
            Self::Missed => "missed write",
            Self::Repair => "repair",
            Self::Plain | Self::Background => "",
        }
    }
}

fn short(text: &str) -> String {
    if text.chars().count() <= LONGEST_LABEL {
        return text.to_owned();
    }
    text.chars().take(LONGEST_LABEL - 1).chain(['…']).collect()
}

fn width_of(label: &str) -> f64 {
    13.0 * ems(&short(label))
}

impl<'a> Diagram<'a> {
    /// How the file of a diagram begins.
    pub const SIGNATURE: &'static str = "<svg class=\"vlab-diagram\"";

    pub fn svg(&self) -> String {
        let arrows = self.arrows();
        let (columns, end) = self.columns(&arrows);
        let right = end.max(NARROWEST);
        let mut sheet = Sheet {
            diagram: self,
            columns,
            top: 0.0,
            right,
            states: Vec::new(),
            shapes: String::new(),
            labels: String::new(),
        };
        sheet.caption();
        self.sections.iter().for_each(|section| sheet.section(section));
        self.lanes.iter().for_each(|node| sheet.lane(node));
        arrows.iter().for_each(|arrow| sheet.arrow(arrow));
        self.moves.iter().for_each(|(&at, &part)| sheet.write(&self.trace.lines[at], part));
        let height = sheet.axis();
        let width = right + 16.0;
        let heads = [GREY, RED, BLUE, GREEN].map(|color| {
            format!(
                "<marker id=\"head-{}\" viewBox=\"0 0 8 8\" refX=\"8\" refY=\"4\" markerWidth=\"9\" \
                 markerHeight=\"9\" markerUnits=\"userSpaceOnUse\" orient=\"auto\">\
                 <path d=\"M0 0L8 4L0 8z\" fill=\"{color}\"/></marker>",
                &color[1..]
            )
        });
        format!(
            "{} xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" font-family=\"Helvetica, Arial, sans-serif\" font-size=\"12\" role=\"img\">\n\
             <title>{}</title>\n<defs>{}</defs>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}{}</svg>\n",
            Self::SIGNATURE,
            xml(&self.caption[0]),
            heads.concat(),
            sheet.shapes,
            sheet.labels
        )
    }

    /// Of a missed write or a repair, only the read of the cvf's node matters.
    fn arrows(&self) -> Vec<Arrow<'a>> {
        let lines = &self.trace.lines;
        let cvf = self.moves.iter().find(|(_, part)| **part == Part::Cvf);
        let cvf_node = cvf.map(|(&at, _)| &*lines[at].node);
        let mut arrows = Vec::new();
        for (&reader, part) in &self.moves {
            for (source, state, sight) in lines[reader].reads() {
                let is_drawn = match part {
                    Part::Background => false,
                    _ if source == lines[reader].node => sight.missed.is_some(),
                    Part::Missed | Part::Repair => Some(source) == cvf_node,
                    Part::Cvf | Part::Plain => self.lanes.contains(&source),
                };
                if is_drawn && let Some(at_s) = sight.at_s {
                    let state = state.unwrap_or("nothing");
                    arrows.push(Arrow { reader, source, state, at_s, sight });
                }
            }
        }
        arrows
    }

    /// Also gives the right edge.
    fn columns(&self, arrows: &[Arrow<'_>]) -> (Vec<(f64, f64)>, f64) {
        // Each event's time, and the room that its label needs behind it.
        let mut events = Vec::new();
        for (&at, &part) in &self.moves {
            let line = &self.trace.lines[at];
            events.push((line.landed_s(), (26.0 + width_of(&line.new)).max(46.0)));
            if part != Part::Background {
                events.push((*span(line).start(), 20.0));
            }
        }
        events.extend(arrows.iter().map(|arrow| (arrow.at_s, 48.0 + width_of(arrow.state))));
        for section in &self.sections {
            events.extend([(section.entered_s, 16.0), (section.left_s, 16.0)]);
            events.extend(section.alarm_s.map(|time| (time, 30.0)));
        }
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let first_states = self.lanes.iter().map(|node| width_of(self.first_state(node)));
        let mut x = LEFT + 44.0 + first_states.fold(0.0, f64::max);
        let mut columns = Vec::new();
        for at_once in events.chunk_by(|a, b| a.0 == b.0) {
            columns.push((at_once[0].0, x));
            x += at_once.iter().map(|(_, room)| *room).fold(0.0, f64::max);
        }
        (columns, x + 30.0)
    }

    /// The state of `node` where the diagram begins.
    fn first_state(&self, node: &str) -> &'a str {
        let written = self.trace.lines[..self.first_line].iter().rfind(|line| line.node == node);
        let loaded = || self.trace.first_states.iter().find(|first| first.node == node);
        written.map(|line| &line.new).or_else(|| Some(&loaded()?.state)).map_or("?", String::as_str)
    }

    fn writes_of(&self, node: &str) -> impl Iterator<Item = (usize, &'a TraceLine)> {
        let writes = self.moves.keys().map(|&at| (at, &self.trace.lines[at]));
        writes.filter(move |(_, line)| line.node == node)
    }
}

impl<'a> Sheet<'a> {
    fn x(&self, time: f64) -> f64 {
        let column = self.columns.partition_point(|&(at, _)| at < time);
        self.columns.get(column).map_or(self.right, |&(_, x)| x)
    }

    fn y(&self, node: &str) -> f64 {
        let lane = self.diagram.lanes.iter().position(|&lane| lane == node).unwrap_or_default();
        self.top + (lane as f64 + 0.5) * LANE_HEIGHT
    }

    fn text(&mut self, (x, y): (f64, f64), color: &str, attributes: &str, text: &str) {
        self.labels += &format!(
            "<text x=\"{x:.0}\" y=\"{y:.0}\" fill=\"{color}\" {attributes}>{}</text>\n",
            xml(text)
        );
    }

    /// Text with a white rim, which stays legible on top of arrows.
    fn note(&mut self, at: (f64, f64), color: &str, attributes: &str, text: &str) {
        let rim = format!("stroke=\"#fff\" stroke-width=\"3\" paint-order=\"stroke\" {attributes}");
        self.text(at, color, &rim, text);
    }

    fn caption(&mut self) {
        let ems = self.right.min(1.3 * NARROWEST) / 14.5;
        self.top = 6.0;
        for (index, sentence) in self.diagram.caption.iter().enumerate() {
            let style = if index == 0 {
                "font-size=\"14\" font-weight=\"bold\""
            } else {
                "font-size=\"13\""
            };
            for line in wrap(sentence, ems) {
                self.top += LINE_HEIGHT;
                self.text((12.0, self.top), INK, style, &line);
            }
        }
        self.top += 8.0;
    }

    fn section(&mut self, section: &TracedSection) {
        let (left, right) = (self.x(section.entered_s), self.x(section.left_s));
        let y = self.y(&section.node);
        self.shapes += &format!(
            "<rect x=\"{left:.0}\" y=\"{:.0}\" width=\"{:.0}\" height=\"{:.0}\" rx=\"6\" fill=\"#fff8e8\" \
             stroke=\"{AMBER}\" stroke-dasharray=\"4 3\"><title>Critical section</title></rect>\n",
            y - 2.7 * BAR,
            right - left,
            5.4 * BAR
        );
        if right - left > 70.0 {
            self.note(
                (left + 3.0, y - 2.7 * BAR - 3.0),
                AMBER,
                "font-size=\"10\"",
                "critical section",
            );
        }
        let below = y + 2.7 * BAR + 12.0;
        if let Some(alarm) = section.alarm_s {
            let x = self.x(alarm);
            self.labels +=
                &format!("<path d=\"M{x:.0} {:.0}l6 12h-12z\" fill=\"{AMBER}\"/>\n", y + BAR + 7.0);
            self.note((x + 8.0, below), AMBER, "text-anchor=\"end\" font-weight=\"bold\"", "alarm");
        }
        if section.aborted {
            self.note((right - 5.0, y - 2.7 * BAR + 5.0), RED, "font-weight=\"bold\"", "✕ abort");
        }
    }

    fn lane(&mut self, node: &'a str) {
        let diagram = self.diagram;
        let y = self.y(node);
        self.text((12.0, y), INK, "font-weight=\"bold\"", &short(&format!("node {node}")));
        let mut own = diagram.trace.lines.iter().filter(|line| line.node == node);
        if let Some(client) = own.find_map(|line| line.client) {
            self.text((12.0, y + 14.0), GREY, "font-size=\"11\"", &format!("client {client}"));
        }
        let mut since = (LEFT, diagram.first_state(node));
        for (_, line) in diagram.writes_of(node) {
            let x = self.x(line.landed_s());
            self.state(since, x, y);
            since = (x, &line.new);
        }
        self.state(since, self.right, y);
    }

    fn state(&mut self, (left, state): (f64, &'a str), right: f64, y: f64) {
        let number = self.states.iter().position(|&known| known == state).unwrap_or_else(|| {
            self.states.push(state);
            self.states.len() - 1
        });
        self.shapes += &format!(
            "<rect x=\"{left:.0}\" y=\"{:.0}\" width=\"{:.0}\" height=\"{:.0}\" fill=\"{}\"><title>{}</title></rect>\n",
            y - BAR,
            right - left,
            2.0 * BAR,
            FILLS[number % FILLS.len()],
            xml(state)
        );
        self.text((left + 12.0, y + 4.5), INK, "font-size=\"13\"", &short(state));
    }

    fn arrow(&mut self, arrow: &Arrow<'_>) {
        let diagram = self.diagram;
        let end = self.x(arrow.at_s);
        let seen = arrow.sight.saw_line.and_then(|line| line.checked_sub(1));
        let start = match seen.filter(|at| diagram.moves.contains_key(at)) {
            Some(at) => self.x(diagram.trace.lines[at].landed_s()),
            // That write is off the page, so the arrow leaves from the state that it gave.
            None => {
                let replaced = diagram.writes_of(arrow.source).next();
                replaced.map_or(end, |(_, line)| self.x(line.landed_s()).min(end)) - 24.0
            }
        };
        let from = self.y(arrow.source);
        let to = self.y(&diagram.trace.lines[arrow.reader].node);
        let (color, width) = match diagram.moves[&arrow.reader] {
            _ if arrow.sight.missed.is_some() => (RED, 2.0),
            part @ (Part::Missed | Part::Repair) => (part.color(), 1.3),
            _ => (GREY, 1.0),
        };
        // The edge of the reader's bar at which the arrow arrives.
        let side = if from > to { BAR } else { -BAR };
        let path = if from == to {
            format!(
                "M{start:.0} {:.0}Q{:.0} {:.0} {end:.0} {0:.0}",
                to + side,
                start.midpoint(end),
                to + 4.0 * side
            )
        } else {
            format!("M{start:.0} {:.0}L{end:.0} {:.0}", from - side, to + side)
        };
        self.shapes += &format!(
            "<path d=\"{path}\" fill=\"none\" stroke=\"{color}\" stroke-width=\"{width}\" marker-end=\"url(#head-{})\"/>\n",
            &color[1..]
        );
        let beside = (end + 4.0, to + side * 2.0 + 4.0);
        self.note(beside, color, "", &format!("reads {}", short(arrow.state)));
        if let Some(cause) = arrow.sight.missed {
            let word = if cause == Cause::StaleReplica { "stale" } else { "overtaken" };
            self.note((beside.0, beside.1 + 1.2 * side), color, "font-weight=\"bold\"", word);
        }
    }

    /// A dot where the write lands, and a line back to the move's first read.
    fn write(&mut self, line: &TraceLine, part: Part) {
        let (x, y) = (self.x(line.landed_s()), self.y(&line.node));
        let color = part.color();
        if part != Part::Background {
            self.shapes += &format!(
                "<path d=\"M{:.0} {:.0}H{x:.0}V{y:.0}\" fill=\"none\" stroke=\"{color}\" stroke-width=\"2\"/>\n",
                self.x(*span(line).start()),
                y + BAR
            );
        }
        let radius = if part == Part::Cvf { 8 } else { 5 };
        self.shapes +=
            &format!("<circle cx=\"{x:.0}\" cy=\"{y:.0}\" r=\"{radius}\" fill=\"{color}\"/>\n");
        let label = if line.client.is_none() { "injected fault" } else { part.label() };
        if !label.is_empty() {
            self.note((x - 6.0, y - BAR - 5.0), color, "font-weight=\"bold\"", label);
        }
    }

    /// Gives the height of the whole.
    fn axis(&mut self) -> f64 {
        let y = self.top + self.diagram.lanes.len() as f64 * LANE_HEIGHT + 6.0;
        let mut ticks = format!("M{LEFT} {y:.0}H{:.0}", self.right);
        let mut free_from = 0.0;
        for (time, x) in self.columns.clone() {
            if x >= free_from {
                ticks += &format!("M{x:.0} {y:.0}v5");
                self.text(
                    (x, y + 17.0),
                    GREY,
                    "font-size=\"11\" text-anchor=\"middle\"",
                    &format!("{time:.4}"),
                );
                free_from = x + 56.0;
            }
        }
        self.shapes += &format!("<path d=\"{ticks}\" stroke=\"{GREY}\" fill=\"none\"/>\n");
        self.text((12.0, y + 17.0), GREY, "font-size=\"11\"", "time (s)");
        let note = "Bars are true states, and dots are writes as they land. Events are in order, not to scale.";
        self.text((LEFT, y + 36.0), GREY, "font-size=\"11\"", note);
        y + 48.0
    }
}
