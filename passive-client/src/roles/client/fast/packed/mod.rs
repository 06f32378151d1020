//! The fast engine on packed records: rounds that read blocks, move locally and write pages.

mod boundary;
mod local;
mod pages;

use std::convert::Infallible;
use std::time::Duration;

use boundary::Boundary;
use futures_util::future::try_join;
use local::Local;
use pages::Pages;
pub use pages::take_over;
use passive_program::Value;

use super::counting::CountingStore;
use super::rounds::IDLE_ROUNDS;
use super::session::Session;
use crate::Dice;
use crate::error::RunError;
use crate::records::Record;
use crate::records::packed::{Packing, Paging};

/// After this many visits or moves, a round lets the other tasks of its process run.
const BURST: usize = 4096;

struct Engine<'a> {
    store: &'a CountingStore,
    session: &'a Session,
    local: Local<'a>,
    boundary: Boundary,
    pages: Pages<'a>,
    dice: &'a mut Dice,
}

/// The first engine is laid out before `start`, since on a large share that takes long enough for
/// the client to look silent. A change of the graph changes the sections, and so takes a new one.
pub async fn run(
    store: &CountingStore,
    packing: &Packing,
    paging: &Paging,
    start: impl Future<Output = ()>,
) -> Result<Infallible, RunError> {
    let session = &*store.session;
    let mut dice = session.dice();
    let mut own: Vec<Record> = Vec::new();
    let mut start = Some(start);
    loop {
        let part = session.part();
        let mut local = Local::new(&part, packing, paging, session.id);
        own.iter().enumerate().for_each(|(index, record)| local.set_own(index, record.entry()));
        let mut engine = Engine {
            store,
            session,
            boundary: Boundary::of(&local, packing, session.id),
            pages: Pages::new(store, packing, paging, &part.share),
            local,
            dice: &mut dice,
        };
        if let Some(start) = start.take() {
            start.await;
        }
        engine.run_until_graph_changes().await?;
        let entries = (0..session.nodes.len()).map(|index| engine.local.entry(index));
        own = entries
            .map(|(version, state)| Record { version, value: state.map(Value::from_slice) })
            .collect();
    }
}

impl Engine<'_> {
    async fn run_until_graph_changes(&mut self) -> Result<(), RunError> {
        let session = self.session;
        let mut mending_due = Duration::ZERO;
        let mut mended_in_epoch = 0;
        let mut idle_rounds = 0;
        while !session.follow_graph() {
            let began = session.now();
            let reading = session.timing(|counters| &mut counters.read_ns);
            // That keeps the engine self-stabilizing, whatever becomes of the records or the copy.
            if began >= mending_due {
                mended_in_epoch = session.epoch();
                self.boundary.forget();
                self.pages.mend(&mut self.local).await?;
                let took = session.now() - began;
                mending_due = session.now() + session.spec().heartbeat.max(20 * took);
            }
            let boundary = self.boundary.read(self.store, &mut self.local);
            let ((), is_tampered) = try_join(boundary, self.pages.were_tampered_with()).await?;
            drop(reading);
            if is_tampered {
                mending_due = Duration::ZERO;
            }

            let has_work = self.local.any_enabled()? || self.pages.has_outdated();
            if has_work {
                match session.begin_writing(mended_in_epoch).await {
                    Some(_no_barrier) => self.move_and_write().await?,
                    None => mending_due = Duration::ZERO,
                }
            }
            idle_rounds = if has_work || is_tampered { 0 } else { idle_rounds + 1 };
            session.end_sweep(idle_rounds > 0);
            if idle_rounds >= IDLE_ROUNDS {
                session.rest(Duration::ZERO).await;
            }
        }
        Ok(())
    }

    async fn move_and_write(&mut self) -> Result<(), RunError> {
        let session = self.session;
        let local = &mut self.local;
        let mut round = local.begin_round(session.spec().trace);
        while local.fire_rules(&mut round, self.dice, BURST)? {
            tokio::task::yield_now().await;
        }
        let moved = local.end_round(&mut round);
        session.count(|counters| counters.visits += round.visits);
        for &index in &moved {
            let version = &mut local.versions[index];
            version.counter = session.writer.next_counter().max(version.counter + 1);
        }

        let writing = session.timing(|counters| &mut counters.write_ns);
        self.pages.note_moves(&moved);
        self.pages.write_outdated(local).await?;
        drop(writing);
        for burst in moved.chunks(BURST) {
            for &index in burst {
                let (version, state) = local.entry(index);
                let read = || local.around(index).map(|at| local.entry(at).0.counter).collect();
                let basis = round.bases.as_mut().and_then(|bases| bases.remove(&index));
                session.note_move(index, version, state.unwrap_or_default(), read, basis);
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
