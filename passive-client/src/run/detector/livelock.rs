//! Noticing a run that keeps moving nodes without getting closer.

use crate::run::{ClientReport, Mode};

/// Watches the moves that one sweep of every client makes.
#[derive(Debug)]
pub struct LivelockWatch {
    patience_sweeps: u64,
    /// The fewest moves in a sweep so far, and the slowest client's sweeps and all moves then.
    best: Option<(u64, u64, u64)>,
}

impl LivelockWatch {
    pub fn new(mode: Mode) -> Self {
        Self { patience_sweeps: if mode == Mode::Fast { 200 } else { 20 }, best: None }
    }

    pub fn is_livelocked<'a>(&mut self, clients: impl Iterator<Item = &'a ClientReport>) -> bool {
        let (mut sweeps, mut per_sweep, mut moves) = (u64::MAX, 0, 0);
        for client in clients.filter(|client| client.nodes > 0) {
            sweeps = sweeps.min(client.counters.sweeps);
            per_sweep += client.last_sweep_moves;
            moves += client.counters.moves;
        }
        if sweeps == 0 || per_sweep == 0 {
            return false;
        }
        let (fewest, sweeps_then, moves_then) =
            *self.best.get_or_insert((per_sweep, sweeps, moves));
        if per_sweep < fewest {
            self.best = Some((per_sweep, sweeps, moves));
            return false;
        }
        let waited = sweeps.saturating_sub(sweeps_then);
        // Late moves after a long silence are a recovery, not a livelock.
        waited >= self.patience_sweeps && moves.saturating_sub(moves_then) >= waited / 2
    }
}
