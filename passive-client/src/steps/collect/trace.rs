//! Every move of a run with what it read, from the clients' journals.
//!
//! `time_s` is on the writer's own clock. The other times are on one clock for all the clients of
//! a process, and so can be compared exactly.

use std::collections::HashMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::cvfs::{Cause, Finding};
use super::order::{Alignment, Moment, Order, Write};
use crate::NodeId;
use crate::records::Chunk;

/// Gives a node's name in the user's input.
pub type NameOf<'a> = &'a (dyn Fn(NodeId) -> String + Sync);

/// All that a run under `trace` records. States are the text of their records.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// One for each node, in the order of their numbers.
    pub first_states: Vec<FirstState>,
    /// In the order in which the writes took effect.
    pub lines: Vec<TraceLine>,
    /// In order of time.
    pub sections: Vec<TracedSection>,
}

/// The state with which a node was loaded.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(missing_docs)]
pub struct FirstState {
    pub node: String,
    pub state: String,
}

/// One change of a node, as a line of `trace.jsonl`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TraceLine {
    /// When the write was acknowledged.
    pub time_s: f64,
    /// Who wrote it; `None` for an injected fault.
    pub client: Option<u32>,
    /// The node that changed.
    pub node: String,
    /// Its state as the client read it; `None` for a fault, or if the record was missing.
    pub old: Option<String>,
    /// The state that was written.
    pub new: String,
    /// The other nodes that the client read.
    pub read: Vec<ReadState>,
    /// If the move is a cvf, its cause.
    pub cvf: Option<Cause>,
    /// When the write reached its first replica. An older trace lacks it.
    landed_s: Option<f64>,
    /// What is known of the read that gave `old`.
    #[serde(default)]
    pub own_read: Sight,
}

/// What a move read of another node.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReadState {
    /// That node.
    pub node: String,
    /// Its state as read; `None` if the record was missing.
    pub state: Option<String>,
    /// Whether a newer write, acknowledged no later than this move, had given it another state.
    pub stale: bool,
    /// That other state.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub current: Option<String>,
    /// When it was read, and whether it still held.
    #[serde(flatten)]
    pub sight: Sight,
}

/// How a read stands to the writes. It is empty in `fast` and in an older trace.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sight {
    /// Halfway through the read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_s: Option<f64>,
    /// The line with the write that it saw, counted from 1. `None` for the first state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub saw_line: Option<usize>,
    /// If it differs from the true state at the time of the move, why.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missed: Option<Cause>,
    /// That true state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub true_state: Option<String>,
}

/// A visit to a node, for as long as it held its locks.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
#[expect(missing_docs)]
pub struct TracedSection {
    pub node: String,
    pub client: u32,
    pub entered_s: f64,
    pub left_s: f64,
    /// When the client had a monitor's first notice of a conflict with it.
    pub alarm_s: Option<f64>,
    pub aborted: bool,
}

impl TraceLine {
    /// When the write took effect, as well as that is known.
    pub fn landed_s(&self) -> f64 {
        self.landed_s.unwrap_or(self.time_s)
    }

    /// Each node that the move read, its own first, with the state that it read there.
    pub fn reads(&self) -> impl Iterator<Item = (&str, Option<&str>, &Sight)> {
        let own = (&*self.node, self.old.as_deref(), &self.own_read);
        let others = self.read.iter().map(|read| (&*read.node, read.state.as_deref(), &read.sight));
        [own].into_iter().chain(others)
    }
}

fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value).into_owned()
}

fn text_unless_missing(value: &[u8]) -> Option<String> {
    (!value.is_empty()).then(|| text(value))
}

fn seconds(moment: Moment) -> f64 {
    moment.max(0) as f64 / 1e9
}

impl Trace {
    /// `findings` has one for each of the order's writes, or none if the cvfs are not known.
    pub(super) fn of(order: &Order<'_>, findings: &[Finding<'_>], name: NameOf<'_>) -> Self {
        let mut line_of = vec![0; order.writes.len()];
        for (line, &at) in (1..).zip(&order.in_effect) {
            line_of[at] = line;
        }
        let mut by_acknowledgement = Vec::new();
        for node in order.sources.reach.nodes() {
            let mut writes: Vec<_> = order.writes_of(node).iter().collect();
            writes.sort_by_key(|write| write.entry.nanos);
            by_acknowledgement.push(writes);
        }
        let lines = order.in_effect.iter().map(|&at| {
            let write = &order.writes[at];
            let finding = findings.get(at);
            let mut sights = sights(order, write, finding, &line_of).into_iter();
            TraceLine {
                time_s: Duration::from_nanos(write.entry.nanos).as_secs_f64(),
                client: write.client,
                node: name(write.entry.node),
                old: text_unless_missing(&write.entry.old),
                new: text(&write.entry.value),
                cvf: finding.and_then(|finding| finding.cvf),
                landed_s: Some(seconds(write.landed)),
                own_read: sights.next().unwrap_or_default(),
                read: read_states(order, &by_acknowledgement, write, sights, name),
            }
        });
        let first_states = (0..).zip(order.sources.first_states);
        let first_states =
            first_states.map(|(node, state)| FirstState { node: name(node), state: text(state) });
        Self {
            first_states: first_states.collect(),
            lines: lines.collect(),
            sections: sections(order.sources.clients, name),
        }
    }

    /// The places in `lines` of the cvfs.
    pub fn cvfs(&self) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).filter(|&at| self.lines[at].cvf.is_some())
    }
}

fn sights<'a>(
    order: &Order<'a>,
    write: &Write<'a>,
    finding: Option<&Finding<'_>>,
    line_of: &[usize],
) -> Vec<Sight> {
    let sights = order.reads(write).map(|read| Sight {
        at_s: Some(seconds(read.began.midpoint(read.ended))),
        saw_line: read.seen.map(|seen| line_of[seen]),
        ..Sight::default()
    });
    let mut sights: Vec<_> = sights.collect();
    for miss in finding.into_iter().flat_map(|finding| &finding.misses) {
        sights[miss.read].missed = Some(miss.cause);
        sights[miss.read].true_state = Some(text(miss.truth));
    }
    sights
}

fn read_states<'a>(
    order: &Order<'a>,
    by_acknowledgement: &[Vec<&Write<'a>>],
    write: &Write<'a>,
    mut sights: impl Iterator<Item = Sight>,
    name: NameOf<'_>,
) -> Vec<ReadState> {
    let entry = write.entry;
    let reads = order.neighbours(write).iter().zip(&entry.read).zip(&entry.read_states);
    let states = reads.map(|((&node, &version), state)| {
        let writes = &by_acknowledgement[node as usize];
        let acknowledged = &writes[..writes.partition_point(|it| it.entry.nanos <= entry.nanos)];
        // A fault leaves the owner's counter as it was.
        let newer = acknowledged.last().filter(|theirs| {
            theirs.entry.version + u64::from(theirs.client.is_none()) > version
                && theirs.entry.value != state
        });
        ReadState {
            node: name(node),
            state: text_unless_missing(state),
            stale: newer.is_some(),
            current: newer.map(|theirs| text(&theirs.entry.value)),
            sight: sights.next().unwrap_or_default(),
        }
    });
    states.collect()
}

fn sections(clients: &[(u32, Chunk)], name: NameOf<'_>) -> Vec<TracedSection> {
    let mut all = Vec::new();
    for ((client, journal), clock) in clients.iter().zip(Alignment::of_all(clients)) {
        // Of several notices for one attempt, the first stays.
        let notices = journal.notices.iter().rev().map(|notice| (notice.attempt, notice.nanos));
        let notices: HashMap<_, _> = notices.collect();
        all.extend(journal.sections.iter().map(|section| {
            TracedSection {
                node: name(section.node),
                client: *client,
                entered_s: seconds(clock.moment(section.entered_nanos)),
                left_s: seconds(clock.moment(section.left_nanos)),
                alarm_s: (section.first_attempt..section.next_attempt)
                    .filter_map(|attempt| notices.get(&attempt))
                    .min()
                    .map(|&nanos| seconds(clock.moment(nanos))),
                aborted: section.is_aborted,
            }
        }));
    }
    all.sort_by(|a, b| a.entered_s.total_cmp(&b.entered_s));
    all
}
