//! Keeping a client's own pages and blocks in the store as its copy says.

use std::collections::{BTreeMap, BTreeSet};

use bytes::Bytes;
use futures_util::future::try_join_all;
use voldemort_proto::VectorClock;

use crate::error::RunError;
use crate::records::packed::{Block, PAGE_NODES, Packing, Paging, Shape, encode_page, fitting};
use crate::records::{Share, Slot, Version};
use crate::roles::client::counting::CountingStore;
use crate::roles::client::fast::local::Local;
use crate::store::{Access, Copies, in_parallel};

pub struct Pages<'a> {
    store: &'a CountingStore,
    packing: &'a Packing,
    first_page: u32,
    pages: Vec<Page>,
    /// The records that are to be written.
    outdated: BTreeSet<Slot>,
    /// The clocks of those that somebody else has written; a put must cover them.
    outside_clocks: BTreeMap<Slot, VectorClock>,
}

struct Page {
    shape: Shape,
    blocks: Vec<Block>,
}

impl<'a> Pages<'a> {
    pub fn new(
        store: &'a CountingStore,
        packing: &'a Packing,
        paging: &Paging,
        share: &Share,
    ) -> Self {
        let page = |(number, nodes): (usize, &[_])| {
            let neighbours_at = |place| share.neighbours_of(number * PAGE_NODES + place);
            Page {
                shape: Shape::of(nodes.iter().copied()),
                blocks: Block::all_of(packing, paging, nodes, neighbours_at),
            }
        };
        Self {
            store,
            packing,
            first_page: packing.first_page_of(store.session.id),
            pages: share.nodes.chunks(PAGE_NODES).enumerate().map(page).collect(),
            outdated: BTreeSet::new(),
            outside_clocks: BTreeMap::new(),
        }
    }

    fn numbers(&self) -> std::ops::Range<u32> {
        self.first_page..self.first_page + self.pages.len() as u32
    }

    /// The index of the first own node in `page`.
    fn start_of(&self, page: u32) -> usize {
        (page - self.first_page) as usize * PAGE_NODES
    }

    pub fn has_outdated(&self) -> bool {
        !self.outdated.is_empty()
    }

    fn encode(&self, slot: Slot, local: &Local<'_>) -> Bytes {
        let (Slot::Page(number) | Slot::Block(number, _)) = slot else {
            unreachable!("{slot:?} is of the other layout")
        };
        let page = &self.pages[(number - self.first_page) as usize];
        let start = self.start_of(number);
        let entry = |place| local.entry(start + place);
        match slot {
            Slot::Block(_, block) => page.blocks[block as usize].encode(self.packing, entry),
            _ => encode_page(page.shape, entry),
        }
    }

    /// Whether a page has a write from outside that [`mend`](Self::mend) has not seen yet.
    pub async fn were_tampered_with(&self) -> Result<bool, RunError> {
        let has_news = |slot| async move {
            let stored = Version::of(&self.store.read_version(slot, Access::Quorum).await?);
            let seen = self.outside_clocks.get(&slot).map(Version::of).unwrap_or_default();
            Ok::<_, RunError>(stored.outside > seen.outside)
        };
        Ok(try_join_all(self.numbers().map(Slot::Page).map(has_news)).await?.contains(&true))
    }

    /// Reads every own record from every replica. A node takes a newer state that its page has,
    /// and each record that then differs from the copy is outdated.
    pub async fn mend(&mut self, local: &mut Local<'_>) -> Result<(), RunError> {
        let session = &self.store.session;
        for page in self.numbers() {
            let slots: Vec<_> = self.packing.slots_of(page).collect();
            let keys: Vec<_> = slots.iter().map(|&slot| session.keys.slot(slot)).collect();
            let all = self.store.get_and_repair(&keys).await?;
            let start = self.start_of(page);
            let nodes = &session.nodes[start..session.nodes.len().min(start + PAGE_NODES)];
            for (index, stored) in (start..).zip(all[0].page(nodes)) {
                if stored.entry() > local.entry(index) {
                    session.note_read(session.nodes[index], &stored);
                    local.set(index, stored.entry());
                }
            }
            for (slot, copies) in slots.into_iter().zip(&all) {
                self.compare(slot, copies, local);
            }
        }
        local.mark_all_dirty();
        Ok(())
    }

    fn compare(&mut self, slot: Slot, copies: &Copies, local: &Local<'_>) {
        let has_siblings = copies.held.iter().any(|(_, siblings)| siblings.len() > 1);
        let stored = copies.newest().map(|newest| &newest.value);
        if has_siblings || stored != Some(&self.encode(slot, local)) {
            self.outdated.insert(slot);
        }
        let clock = copies.clock();
        if has_siblings || Version::of(&clock).outside > 0 {
            self.outside_clocks.insert(slot, clock);
        }
    }

    /// `moved` are own nodes in ascending order.
    pub fn note_moves(&mut self, moved: &[usize]) {
        for in_page in moved.chunk_by(|a, b| a / PAGE_NODES == b / PAGE_NODES) {
            let page = &self.pages[in_page[0] / PAGE_NODES];
            let number = self.first_page + (in_page[0] / PAGE_NODES) as u32;
            let mut has_moved = vec![false; page.shape.count];
            in_page.iter().for_each(|index| has_moved[index % PAGE_NODES] = true);
            self.outdated.insert(Slot::Page(number));
            for (block_number, block) in (0..).zip(&page.blocks) {
                if block.places().any(|place| has_moved[place]) {
                    self.outdated.insert(Slot::Block(number, block_number));
                }
            }
        }
    }

    pub async fn write_outdated(&mut self, local: &Local<'_>) -> Result<(), RunError> {
        let outdated = std::mem::take(&mut self.outdated);
        let this = &*self;
        let write = |slot| async move {
            let seen = this.outside_clocks.get(&slot).cloned().unwrap_or_default();
            this.store.put_beside(slot, fitting(this.encode(slot, local))?, &seen).await
        };
        in_parallel(outdated.into_iter().map(write).collect::<Vec<_>>()).await
    }
}

/// Puts a client's records above any write of a predecessor that is still under way.
pub async fn take_over(store: &CountingStore, packing: &Packing) -> Result<(), RunError> {
    let session = &store.session;
    let pages = packing.first_page_of(session.id)..;
    for (page, nodes) in pages.zip(session.nodes.chunks(PAGE_NODES)) {
        let slots: Vec<_> = packing.slots_of(page).collect();
        let all =
            store.inspect(slots.iter().map(|&slot| session.keys.slot(slot)).collect()).await?;
        let records = all[0].page(nodes);
        let mut rewrites = Vec::new();
        for (slot, copies) in slots.into_iter().zip(&all) {
            let value = match slot {
                Slot::Page(_) => {
                    encode_page(Shape::of(nodes.iter().copied()), |place| records[place].entry())
                }
                _ => copies.newest().map(|newest| newest.value.clone()).unwrap_or_default(),
            };
            let counter = session.writer.next_counter();
            let version = session.writer.stamp(&copies.key, value, &copies.clock(), counter)?;
            rewrites.push(store.overwrite(slot, version));
        }
        in_parallel(rewrites).await?;
    }
    Ok(())
}
