//! Finding the consistency violating faults: moves that the program could not have made in the
//! true state.
//!
//! Only the clients' writes are held against a move. An injected fault takes no lock, so no mode
//! could keep it from falling between a move's reads and its write.

use passive_program::{Legality, Stored};
use serde::{Deserialize, Serialize};

use super::order::{Order, Read, Write};
use crate::records::GraphChange;
use crate::store::Topology;

/// Why a read did not give the true state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    /// The replica lacked a write that had been acknowledged before the read began.
    StaleReplica,
    /// The read raced with a write, which a lock would have prevented.
    Overtaken,
}

/// A read that differs from the true state at the time of its move.
pub struct Miss<'a> {
    /// Its place among the move's reads.
    pub read: usize,
    pub truth: &'a [u8],
    pub cause: Cause,
    /// Whether clock skew could reverse the order of the move and the write that it missed.
    pub is_close: bool,
}

/// What is known of one write.
#[derive(Default)]
pub struct Finding<'a> {
    pub misses: Vec<Miss<'a>>,
    /// Of a cvf, the cause. A stale read outweighs any that were overtaken.
    pub cvf: Option<Cause>,
}

/// One for each of the order's writes, or why they cannot be told.
pub fn find<'a>(
    order: &Order<'a>,
    first: &Topology,
    changes: &[GraphChange],
) -> Result<Vec<Finding<'a>>, String> {
    let mut findings: Vec<_> = order.writes.iter().map(|_| Finding::default()).collect();
    let mut latest_moves = vec![None; order.sources.first_states.len()];
    let mut graphs = Graphs { first, changes, last_used: None };
    let mut view: Vec<Stored<'_>> = Vec::new();
    for &at in &order.in_effect {
        let write = &order.writes[at];
        if write.client.is_none() {
            continue;
        }
        let Some(reading) = &write.entry.reading else {
            return Err("the journals do not say what each move read".to_owned());
        };
        let finding = &mut findings[at];
        view.clear();
        for (place, read) in order.reads(write).enumerate() {
            let miss = miss(order, write, place, &read, latest_moves[read.node as usize]);
            view.push(miss.as_ref().map_or(read.state, |miss| Some(miss.truth)));
            finding.misses.extend(miss);
        }
        latest_moves[write.entry.node as usize] = Some(write);

        // A move that read the true state is one that the program could make.
        let Some(cause) = finding.misses.iter().map(|miss| miss.cause).min() else { continue };
        let topology = graphs.after(reading.graph_changes as usize)?;
        if !is_legal(topology, write, &view)? {
            finding.cvf = Some(cause);
        }
    }
    Ok(findings)
}

/// `latest` is the last move of the node that was read, before `write`.
fn miss<'a>(
    order: &Order<'a>,
    write: &Write<'a>,
    place: usize,
    read: &Read<'a>,
    latest: Option<&Write<'a>>,
) -> Option<Miss<'a>> {
    let Some(latest) = latest else {
        // Only a replica that has lost its data can miss the state that was loaded.
        let truth = &order.sources.first_states[read.node as usize][..];
        let lost = Miss { read: place, truth, cause: Cause::StaleReplica, is_close: false };
        return read.state.is_none().then_some(lost);
    };
    let truth = &latest.entry.value[..];
    if latest.entry.first_version() <= read.version || read.state == Some(truth) {
        return None;
    }
    // Until both clients have heard of a new edge, no lock guards it.
    let node = write.entry.node;
    if node != read.node && order.neighbours(latest).binary_search(&node).is_err() {
        return None;
    }
    let writes = order.writes_of(read.node);
    let newer =
        &writes[writes.partition_point(|other| other.entry.first_version() <= read.version)..];
    let first_missed = newer.iter().find(|other| other.client.is_some())?;
    let skew = order.skew_between(write, latest);
    let is_stale =
        read.state.is_none() || first_missed.acknowledged() + skew.unwrap_or(0) <= read.began;
    Some(Miss {
        read: place,
        truth,
        cause: if is_stale { Cause::StaleReplica } else { Cause::Overtaken },
        is_close: skew.is_some_and(|skew| write.landed - latest.landed <= skew),
    })
}

/// `view` has the true states of the node and of those that it reads.
fn is_legal(topology: &Topology, write: &Write<'_>, view: &[Stored<'_>]) -> Result<bool, String> {
    let place = topology.place(write.entry.node);
    let written = &write.entry.value[..];
    if view.len() != 1 + place.neighbours.len() {
        return Err("a journal does not fit the graph".to_owned());
    }
    if view[0] == Some(written) {
        return Ok(true);
    }
    match topology.rules.could_write(place, view[0], &view[1..], written) {
        Ok(Legality::Legal) => Ok(true),
        Ok(Legality::Illegal) => Ok(false),
        Ok(Legality::Unknown) => Err("the program's dice can fall in too many ways".to_owned()),
        Err(error) => Err(format!("a rule fails in the true state: {error}")),
    }
}

/// A move is judged on the graph that its client knew.
struct Graphs<'a> {
    first: &'a Topology,
    changes: &'a [GraphChange],
    last_used: Option<Topology>,
}

impl Graphs<'_> {
    fn after(&mut self, count: usize) -> Result<&Topology, String> {
        if count == 0 {
            return Ok(self.first);
        }
        let topology = match self.last_used.take() {
            Some(last) if last.changes as usize == count => last,
            _ => {
                let changes =
                    self.changes.get(..count).ok_or("a change of the graph is missing")?;
                self.first.after(changes).map_err(|error| error.to_string())?
            }
        };
        Ok(self.last_used.insert(topology))
    }
}

#[cfg(test)]
mod tests {
    //! Two neighbours start with the colour 0, and each takes the least free one. Times are in ms.

    use std::time::Duration;

    use passive_program::{Pick, Value};

    use super::super::order::Sources;
    use super::*;
    use crate::records::{Chunk, ClockStart, Move, Reading};
    use crate::spec::RunSpec;
    use crate::{Graph, Registry};

    const MS: u64 = 1_000_000;

    /// It reads its node and then the other for 2 ms each from `began`, and puts `during` a time.
    fn moved(node: u32, value: &'static str, read: [u64; 2], began: u64, put: [u64; 2]) -> Move {
        let marks = [began, began + 2, began + 4, put[0]].map(|mark| (put[1] - mark) * MS);
        Move {
            nanos: put[1] * MS,
            node,
            value: value.into(),
            version: read[0] + 1,
            reading: Some(Box::new(Reading {
                versions: read.into(),
                marks: marks.into(),
                ..Default::default()
            })),
            ..Move::default()
        }
    }

    /// Each node is one client's. Gives the moves in order: node, cvf, and whether it is close.
    fn judge(moves: Vec<Move>, skew: Option<u64>) -> Vec<(u32, Option<Cause>, bool)> {
        let spec = RunSpec { pick: Pick::Least, ..RunSpec::default() };
        let program = spec.prepare(&Registry::standard()).unwrap();
        let pair = Topology::new(program.into(), Graph::from_edges(2, &[(0, 1)]), None).unwrap();
        let clients = [0, 1].map(|id| {
            let process = if skew.is_some() { id.into() } else { 0 };
            let moves = moves.iter().filter(|entry| entry.node == id).cloned().collect();
            (id, Chunk { moves, clock: Some(ClockStart { process, nanos: 0 }), ..Chunk::default() })
        });
        let first_states = [Value::from_slice(b"0"), Value::from_slice(b"0")];
        let faults = Chunk::default();
        let order = Order::of(Sources {
            clients: &clients,
            faults: &faults,
            first_states: &first_states,
            reach: pair.reach(),
            changes_graph: false,
            waits_for_replicas: false,
            skew: Duration::from_millis(skew.unwrap_or(0)),
        });
        let findings = find(&order, &pair, &[]).unwrap();
        let judged = order.in_effect.iter().map(|&at| {
            let is_close = findings[at].misses.iter().any(|miss| miss.is_close);
            (order.writes[at].entry.node, findings[at].cvf, is_close)
        });
        judged.collect()
    }

    #[test]
    fn of_two_racing_moves_the_one_that_lands_later_is_the_cvf() {
        // Node 1's write lands at 20 and is acknowledged at 30. Node 0's lands at 23, and at 24.
        let race = vec![moved(0, "1", [1, 1], 0, [22, 24]), moved(1, "1", [1, 1], 0, [10, 30])];
        let overtaken = Some(Cause::Overtaken);
        assert_eq!(judge(race.clone(), None), [(1, None, false), (0, overtaken, false)]);
        assert_eq!(judge(race.clone(), Some(2))[1], (0, overtaken, false));
        assert_eq!(judge(race, Some(3))[1], (0, overtaken, true));
    }

    #[test]
    fn a_read_is_stale_only_if_it_began_after_the_held_write_was_acknowledged() {
        for (began, cause) in [(9, Cause::StaleReplica), (7, Cause::Overtaken)] {
            let moves =
                vec![moved(0, "1", [1, 1], 0, [6, 10]), moved(1, "1", [1, 1], began, [20, 22])];
            assert_eq!(judge(moves, None)[1].1, Some(cause));
        }
    }

    #[test]
    fn a_move_follows_a_write_that_it_read_before_that_was_acknowledged() {
        // Node 0's acknowledgement is held until 100, so its put looks half done only at 53.
        let moves = vec![
            moved(1, "1", [1, 1], 0, [4, 6]),
            moved(0, "1", [1, 1], 0, [6, 100]),
            moved(1, "0", [2, 2], 20, [26, 28]),
        ];
        let expected = [(1, None, false), (0, Some(Cause::Overtaken), false), (1, None, false)];
        assert_eq!(judge(moves, None), expected);
    }

    #[test]
    fn a_move_follows_a_write_whose_first_try_it_read() {
        // Node 0's first put lands at once, but its answer is lost. The second has version 3.
        let mut repeated = moved(0, "1", [1, 1], 0, [6, 100]);
        repeated.version = 3;
        repeated.reading.as_mut().unwrap().first_try = Some(2);
        let moves = vec![repeated, moved(1, "2", [1, 2], 20, [26, 28])];
        assert_eq!(judge(moves, None), [(0, None, false), (1, None, false)]);
    }

    #[test]
    fn a_write_that_leaves_the_true_state_as_it_was_is_no_cvf() {
        let mut again = moved(0, "1", [1, 1], 20, [26, 28]);
        again.version = 3;
        let moves = vec![moved(0, "1", [1, 1], 0, [6, 10]), again];
        assert_eq!(judge(moves, None), [(0, None, false); 2]);
    }
}
