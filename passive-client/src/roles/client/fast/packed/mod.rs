//! The packed layout: a round reads other clients' blocks, and writes its own pages and blocks.

mod boundary;
mod pages;

use boundary::Boundary;
use futures_util::future::try_join;
use pages::Pages;
pub use pages::take_over;

use super::layout::{Layout, Mending};
use super::local::{Local, Round, Sight};
use crate::error::RunError;
use crate::records::packed::{Packing, Paging};
use crate::roles::client::counting::CountingStore;
use crate::roles::client::part::Part;
use crate::roles::client::session::Session;

pub struct Packed<'a> {
    session: &'a Session,
    boundary: Boundary<'a>,
    pages: Pages<'a>,
}

impl<'a> Packed<'a> {
    pub fn lay_out(
        store: &'a CountingStore,
        part: &'a Part,
        packing: &'a Packing,
        paging: &Paging,
    ) -> (Self, Local<'a>) {
        let (boundary, local) = Boundary::lay_out(store, part, packing, paging);
        let pages = Pages::new(store, packing, paging, &part.share);
        (Self { session: &store.session, boundary, pages }, local)
    }
}

impl Sight for Packed<'_> {
    const BURST: usize = 4096;
    const RETRIES: bool = true;

    fn has_read(&self, position: usize) -> bool {
        self.boundary.has_read(position)
    }
}

impl Layout for Packed<'_> {
    async fn read(&mut self, local: &mut Local<'_>, mending: &mut Mending) -> Result<(), RunError> {
        let session = self.session;
        let _reading = session.timing(|counters| &mut counters.read_ns);
        let began = session.now();
        if mending.is_due(began) {
            let epoch = session.epoch();
            self.boundary.forget();
            self.pages.mend(local).await?;
            mending.note_done(session, began, epoch);
        }
        let ((), is_tampered) =
            try_join(self.boundary.read(local), self.pages.were_tampered_with()).await?;
        if is_tampered {
            mending.ask_for_one();
        }
        Ok(())
    }

    fn has_lost_writes(&self) -> bool {
        self.pages.has_outdated()
    }

    async fn write(
        &mut self,
        local: &mut Local<'_>,
        round: &Round,
        moved: Vec<usize>,
    ) -> Result<(), RunError> {
        let session = self.session;
        moved.iter().for_each(|&index| local.raise_version(index, &session.writer));
        let writing = session.timing(|counters| &mut counters.write_ns);
        self.pages.note_moves(&moved);
        self.pages.write_outdated(local).await?;
        drop(writing);
        for burst in moved.chunks(Self::BURST) {
            for &index in burst {
                local.report_move(session, round, index, local.versions[index]);
            }
            tokio::task::yield_now().await;
        }
        Ok(())
    }
}
