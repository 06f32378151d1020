//! Noticing a run in which the same nodes stay enabled and reach no new states.

use std::time::Duration;

use crate::NodeId;
use crate::records::ClientReport;
use crate::spec::{Engine, RunSpec};

/// Sweeps that every client must make without progress.
const SWEEPS: u64 = 100;
/// In `fast`, the rounds that a client with cycling nodes must make. Most do less than a sweep.
const ROUNDS: u64 = 1000;
/// There, the rounds that every client must make. Those of an idle one are far apart.
const IDLE_ROUNDS: u64 = 20;
/// Sweeps for which a node may leave it to the dice whether it moves.
const SWEEPS_OF_CHANCE: u64 = 10_000;
/// Far round trips for which a node may wait for a move to reach the replica that it reads.
const LAG_ROUND_TRIPS: u32 = 20;
/// A run with faults gets this many times as long as its timetable took.
const TIMETABLES: u32 = 10;

#[derive(Debug)]
pub struct LivelockWatch {
    engine: Engine,
    replica_lag: Duration,
    judges_from: Duration,
    /// A move to a new state, or a sweep with fewer moves than any since the last such move.
    last_progress: Option<Totals>,
    last_move: Lull,
    last_novel_move: Lull,
}

/// The time since a count last rose.
#[derive(Debug, Default)]
struct Lull {
    /// `None` if the lull is to begin anew.
    count: Option<u64>,
    began: Duration,
    /// By client.
    sweeps_before: Vec<u64>,
}

impl Lull {
    /// Each client's sweeps in the lull so far. Clients report at different times, so only their
    /// own counts show that each has been heard from since.
    fn sweeps(&mut self, count: u64, elapsed: Duration, sweeps: &[u64]) -> Vec<u64> {
        if self.count != Some(count) || self.sweeps_before.len() != sweeps.len() {
            *self = Self { count: Some(count), began: elapsed, sweeps_before: sweeps.to_vec() };
        }
        sweeps
            .iter()
            .zip(&self.sweeps_before)
            .map(|(now, &then)| now.saturating_sub(then))
            .collect()
    }
}

#[derive(Clone, Copy, Debug)]
struct Totals {
    elapsed: Duration,
    sweeps: u64,
    moves: u64,
    novel_moves: u64,
    moves_per_sweep: u64,
}

impl LivelockWatch {
    pub fn new(spec: &RunSpec) -> Self {
        Self {
            engine: spec.plan().engine,
            replica_lag: LAG_ROUND_TRIPS * spec.far_rtt,
            judges_from: Duration::ZERO,
            last_progress: None,
            last_move: Lull::default(),
            last_novel_move: Lull::default(),
        }
    }

    /// Moves that a fault or an outage causes are no livelock.
    pub fn start_over(&mut self) {
        self.last_progress = None;
        self.last_move.count = None;
        self.last_novel_move.count = None;
    }

    pub fn faults_go_on(&mut self, elapsed: Duration) {
        self.judges_from = elapsed * TIMETABLES;
    }

    /// Some of the nodes that are in livelock, in ascending order. Empty if the run is not.
    pub fn stuck_nodes(&mut self, elapsed: Duration, clients: &[&ClientReport]) -> Vec<NodeId> {
        if elapsed < self.judges_from {
            self.start_over();
            return Vec::new();
        }
        let working: Vec<_> = clients.iter().copied().filter(|client| client.nodes > 0).collect();
        let now = Totals {
            elapsed,
            sweeps: working.iter().map(|client| client.counters.sweeps).min().unwrap_or(0),
            moves: working.iter().map(|client| client.counters.moves).sum(),
            novel_moves: working.iter().map(|client| client.novel_moves).sum(),
            moves_per_sweep: working.iter().map(|client| client.last_sweep_moves).sum(),
        };
        let sweeps: Vec<_> = working.iter().map(|client| self.sweeps_of(client)).collect();
        let since_move = self.last_move.sweeps(now.moves, elapsed, &sweeps);
        let since_novel_move = self.last_novel_move.sweeps(now.novel_moves, elapsed, &sweeps);

        let mut nodes = Vec::new();
        if self.engine == Engine::Paper {
            nodes = self.cycling_in_sweeps(now, &working);
        }
        if self.is_long_for_all(&since_novel_move) {
            let is_standstill = self.is_long_for_all(&since_move)
                && elapsed.saturating_sub(self.last_move.began) >= self.replica_lag
                && working.iter().all(|client| !client.last_sweep_stays.by_chance);
            for (client, sweeps) in working.iter().zip(since_novel_move) {
                if is_standstill || sweeps >= SWEEPS_OF_CHANCE {
                    nodes.extend(&client.last_sweep_stays.nodes);
                }
                // In `fast` most rounds have no move even in a livelock, so their moves say nothing.
                if self.engine == Engine::Fast && sweeps >= ROUNDS {
                    nodes.extend(cycling_lately(client, self.last_novel_move.began, elapsed));
                }
            }
        }
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }

    /// A round of `fast` that visits each node many times counts as that many more.
    fn sweeps_of(&self, client: &ClientReport) -> u64 {
        match self.engine {
            Engine::Fast => client.counters.sweeps + client.counters.visits / client.nodes as u64,
            Engine::Paper => client.counters.sweeps,
        }
    }

    fn is_long_for_all(&self, sweeps: &[u64]) -> bool {
        let allowed = if self.engine == Engine::Fast { IDLE_ROUNDS } else { SWEEPS };
        sweeps.iter().all(|&sweeps| sweeps >= allowed)
    }

    fn cycling_in_sweeps(&mut self, now: Totals, working: &[&ClientReport]) -> Vec<NodeId> {
        if now.moves_per_sweep == 0 {
            return Vec::new();
        }
        let is_no_further = |then: &Totals| {
            now.novel_moves == then.novel_moves && now.moves_per_sweep >= then.moves_per_sweep
        };
        let Some(then) = self.last_progress.filter(is_no_further) else {
            self.last_progress = Some(now);
            return Vec::new();
        };
        let sweeps = now.sweeps.saturating_sub(then.sweeps);
        // Late moves after a long silence are a recovery.
        if sweeps < SWEEPS || now.moves.saturating_sub(then.moves) < sweeps / 2 {
            return Vec::new();
        }
        working
            .iter()
            .flat_map(|client| cycling_lately(client, then.elapsed, now.elapsed))
            .collect()
    }
}

/// The client's cycling nodes that have moved in the second half of this time.
fn cycling_lately(
    client: &ClientReport,
    from: Duration,
    until: Duration,
) -> impl Iterator<Item = NodeId> {
    let lately = until - until.saturating_sub(from) / 2;
    client.cycling.iter().filter(move |(_, at)| *at >= lately).map(|&(node, _)| node)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first sweep at which a livelock is seen. A sweep takes a second, and unless `vary` says
    /// otherwise, it takes node 7 to an earlier state.
    fn seen_at(vary: impl Fn(u64, &mut ClientReport, &mut LivelockWatch)) -> Option<u64> {
        let mut watch = LivelockWatch::new(&RunSpec::default());
        let mut client = ClientReport { nodes: 1, ..ClientReport::default() };
        (1..20_000).find(|&sweep| {
            let elapsed = Duration::from_secs(sweep);
            client.counters.sweeps = sweep;
            client.last_sweep_moves = 1;
            client.cycling = vec![(7, elapsed)];
            vary(sweep, &mut client, &mut watch);
            client.counters.moves += client.last_sweep_moves;
            watch.stuck_nodes(elapsed, &[&client]) == [7]
        })
    }

    #[test]
    fn a_hundred_sweeps_without_progress_are_a_livelock() {
        assert_eq!(seen_at(|_, _, _| ()), Some(101));
        assert_eq!(seen_at(|sweep, client, _| client.novel_moves = sweep.min(50)), Some(150));
    }

    #[test]
    fn slow_progress_is_none() {
        assert_eq!(seen_at(|sweep, client, _| client.novel_moves = sweep / 90), None);
        assert_eq!(seen_at(|sweep, client, _| client.last_sweep_moves = 300 - sweep / 90), None);
    }

    #[test]
    fn a_wave_that_passes_each_node_once_is_none() {
        assert_eq!(seen_at(|_, client, _| client.cycling = vec![(7, Duration::ZERO)]), None);
    }

    #[test]
    fn moves_after_a_long_silence_are_none() {
        let is_busy = |sweep| sweep < 5 || (800..820).contains(&sweep);
        assert_eq!(
            seen_at(|sweep, client, _| client.last_sweep_moves = is_busy(sweep).into()),
            None
        );
    }

    #[test]
    fn a_node_that_stays_enabled_without_moving_is_one_and_dice_get_longer() {
        for (by_chance, seen) in [(false, 101), (true, 10_001)] {
            let stay = |_, client: &mut ClientReport, _: &mut LivelockWatch| {
                client.last_sweep_moves = 0;
                client.last_sweep_stays.add(7, by_chance);
            };
            assert_eq!(seen_at(stay), Some(seen));
        }
    }

    #[test]
    fn a_node_that_waits_while_others_get_on_is_none() {
        let wait = |sweep, client: &mut ClientReport, _: &mut LivelockWatch| {
            client.novel_moves = sweep / 90;
            client.last_sweep_stays.add(7, false);
        };
        assert_eq!(seen_at(wait), None);
    }

    #[test]
    fn faults_put_the_judgement_off() {
        let until_30_s = |sweep: u64, _: &mut ClientReport, watch: &mut LivelockWatch| {
            watch.faults_go_on(Duration::from_secs(sweep.min(30)));
        };
        assert_eq!(seen_at(until_30_s), Some(400));
    }
}
