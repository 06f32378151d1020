//! The fast engine: rounds of batched reads, local moves and parallel writes.

mod layout;
mod local;
mod nodes;
mod packed;

use std::convert::Infallible;
use std::time::Duration;

use layout::{Layout, Mending};
use local::{Local, Round};
use nodes::NodeKeys;
use packed::Packed;
pub use packed::take_over;

use super::counting::CountingStore;
use super::part::Part;
use super::session::Session;
use crate::Dice;
use crate::error::RunError;
use crate::records::Record;
use crate::records::packed::{Packing, Paging};

/// Without `packed`, each node has a key of its own.
///
/// The first copy is laid out before `start`, since on a large share that takes long enough for
/// the client to look silent.
pub async fn run(
    store: &CountingStore,
    packed: Option<(&Packing, &Paging)>,
    start: impl Future<Output = ()>,
) -> Result<Infallible, RunError> {
    let session = &*store.session;
    let mut engine = Engine { session, dice: session.dice(), own: Vec::new(), start: Some(start) };
    // A change of the graph changes the boundary, and so takes a new copy.
    loop {
        let part: &Part = &session.part();
        match packed {
            Some((packing, paging)) => {
                let (layout, local) = Packed::lay_out(store, part, packing, paging);
                engine.run_until_graph_changes(layout, local).await?;
            }
            None => {
                let (layout, local) = NodeKeys::lay_out(store, part);
                engine.run_until_graph_changes(layout, local).await?;
            }
        }
    }
}

struct Engine<'a, Start> {
    session: &'a Session,
    dice: Dice,
    /// The own nodes' records, on their way from one copy to the next.
    own: Vec<Record>,
    start: Option<Start>,
}

impl<Start: Future<Output = ()>> Engine<'_, Start> {
    async fn run_until_graph_changes(
        &mut self,
        mut layout: impl Layout,
        mut local: Local<'_>,
    ) -> Result<(), RunError> {
        let session = self.session;
        for (index, record) in std::mem::take(&mut self.own).into_iter().enumerate() {
            local.set(index, record.entry());
        }
        if let Some(start) = self.start.take() {
            start.await;
        }
        let mut mending = Mending::default();
        let mut idle_rounds = 0;
        while !session.follow_graph() {
            let began = session.now();
            layout.read(&mut local, &mut mending).await?;

            let has_work = local.any_enabled()? || layout.has_lost_writes();
            let mut round = None;
            if has_work {
                match session.begin_writing(mending.epoch).await {
                    Some(_no_barrier) => {
                        round = Some(self.move_nodes(&mut layout, &mut local).await?)
                    }
                    None => mending.ask_for_one(),
                }
            }
            let (stays, is_circle) = round.map(|it| (it.stays, it.is_circle)).unwrap_or_default();
            idle_rounds = if has_work || mending.is_asked_for() { 0 } else { idle_rounds + 1 };
            session.end_sweep(idle_rounds >= layout.rounds_to_read_all(), stays);
            if let Some(at_least) = layout.rest(idle_rounds, session.now() - began) {
                session.rest(at_least).await;
            } else if is_circle {
                // Only a neighbour's move can end that.
                session.rest(Duration::ZERO).await;
            }
        }
        self.own = (0..local.own_count()).map(|index| local.record(index)).collect();
        Ok(())
    }

    async fn move_nodes<L: Layout>(
        &mut self,
        layout: &mut L,
        local: &mut Local<'_>,
    ) -> Result<Round, RunError> {
        let mut round = Round::new(local.own_count(), self.session.spec().trace);
        while local.fire_rules(&mut round, layout, &mut self.dice)? {
            tokio::task::yield_now().await;
        }
        let moved = local.end_round(&mut round);
        self.session.count(|counters| counters.visits += round.visits);
        layout.write(local, &round, moved).await?;
        Ok(round)
    }
}
