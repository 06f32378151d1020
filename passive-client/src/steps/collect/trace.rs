//! Every move of a run with what it read, from the clients' journals.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::records::Move;
use crate::{Graph, NodeId};

/// Gives a node's name in the user's input.
pub type NameOf<'a> = &'a (dyn Fn(NodeId) -> String + Sync);

/// One change of a node, as a line of `trace.jsonl`. States are the text of their records.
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
}

fn text(value: &[u8]) -> String {
    String::from_utf8_lossy(value).into_owned()
}

fn text_unless_missing(value: &[u8]) -> Option<String> {
    (!value.is_empty()).then(|| text(value))
}

/// Each of `moves` comes with its client.
pub fn of(graph: &Graph, mut moves: Vec<(Option<u32>, Move)>, name: NameOf<'_>) -> Vec<TraceLine> {
    moves.sort_by_key(|(_, write)| (write.nanos, write.version));
    let mut latest = vec![None; graph.node_count()];
    let mut trace = Vec::with_capacity(moves.len());
    for at_once in moves.chunk_by(|(_, a), (_, b)| a.nanos == b.nanos) {
        for (client, write) in at_once {
            latest[write.node as usize] = Some((client.is_none(), write));
        }
        for (client, write) in at_once {
            let reads =
                graph.neighbours(write.node).iter().zip(&write.read).zip(&write.read_states);
            let read = reads.map(|((&node, &version), state)| {
                // A fault leaves the owner's counter as it was.
                let newer = latest[node as usize].filter(|&(is_fault, theirs)| {
                    theirs.version + u64::from(is_fault) > version && theirs.value != state
                });
                ReadState {
                    node: name(node),
                    state: text_unless_missing(state),
                    stale: newer.is_some(),
                    current: newer.map(|(_, theirs)| text(&theirs.value)),
                }
            });
            trace.push(TraceLine {
                time_s: Duration::from_nanos(write.nanos).as_secs_f64(),
                client: *client,
                node: name(write.node),
                old: text_unless_missing(&write.old),
                new: text(&write.value),
                read: read.collect(),
            });
        }
    }
    trace
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_is_stale_if_a_newer_and_other_state_was_acknowledged() {
        let write = |nanos, node, version, value: &'static str, read: (u64, &'static str)| Move {
            nanos,
            node,
            version,
            value: value.into(),
            read: vec![read.0],
            read_states: vec![read.1.into()],
            ..Move::default()
        };
        let fault = Move { nanos: 50, node: 0, version: 3, value: "x".into(), ..Move::default() };
        let moves = vec![
            (Some(0), write(10, 0, 2, "b", (1, "a"))),
            (Some(1), write(20, 1, 2, "b", (1, "a"))),
            // It read a write that was acknowledged only later.
            (Some(1), write(30, 1, 3, "d", (3, "c"))),
            (Some(0), write(40, 0, 3, "c", (2, "b"))),
            (None, fault),
            (Some(1), write(60, 1, 4, "e", (3, "c"))),
            (Some(1), write(70, 1, 5, "f", (3, "x"))),
        ];
        let trace = of(&Graph::from_edges(2, &[(0, 1)]), moves, &|node| node.to_string());
        let reads = trace.iter().flat_map(|traced| &traced.read);
        let stale: Vec<_> = reads.map(|read| read.current.as_deref()).collect();
        assert_eq!(stale, [None, Some("b"), None, Some("d"), Some("x"), None]);
    }
}
