//! Reading the blocks that other clients publish.

use std::ops::Range;

use futures_util::future::try_join;
use futures_util::stream::{self, StreamExt, TryStreamExt};

use crate::NodeId;
use crate::error::RunError;
use crate::records::packed::{Packing, Paging, Shape, read_section};
use crate::records::{Slot, Version, winner};
use crate::roles::client::counting::CountingStore;
use crate::roles::client::fast::local::Local;
use crate::roles::client::part::Part;
use crate::store::Access;

/// A block up to this size is fetched without asking for its version first, which saves a round trip.
const SMALL_BYTES: usize = 8 * 1024;
const BLOCKS_PER_REQUEST: usize = 64;
const REQUESTS_IN_FLIGHT: usize = 32;

pub struct Boundary<'a> {
    store: &'a CountingStore,
    packing: &'a Packing,
    sections: Vec<Section>,
    /// The positions of the sections that are not sound.
    unknown: Vec<Range<usize>>,
}

/// The foreign nodes of one page that this client reads, and what it knows of their block.
struct Section {
    slot: Slot,
    positions: Range<usize>,
    shape: Shape,
    version: Option<Version>,
    /// False while the block is missing or damaged, or is for another graph.
    is_sound: bool,
    /// Whether the block is large, and had not changed when it was last read.
    asks_version_first: bool,
}

impl<'a> Boundary<'a> {
    /// The foreign nodes get their positions section by section.
    pub fn lay_out(
        store: &'a CountingStore,
        part: &'a Part,
        packing: &'a Packing,
        paging: &Paging,
    ) -> (Self, Local<'a>) {
        let client = store.session.id;
        let share = &part.share;
        let mut links = vec![0; share.neighbours.len()];
        let mut by_page: Vec<Vec<(NodeId, u32)>> = vec![Vec::new(); packing.page_owners.len()];
        for (link, &node) in (0..).zip(&share.neighbours) {
            by_page[paging.page_of(node) as usize].push((node, link));
        }

        let mut sections = Vec::new();
        let mut next = share.nodes.len();
        for ((page, mut pairs), &owner) in (0..).zip(by_page).zip(&packing.page_owners) {
            if owner == client {
                for (node, link) in pairs {
                    links[link as usize] = share.nodes.partition_point(|&own| own < node) as u32;
                }
            } else if !pairs.is_empty() {
                pairs.sort_unstable_by_key(|&(node, _)| node);
                let by_node = || pairs.chunk_by(|a, b| a.0 == b.0);
                for (position, to_node) in (next as u32..).zip(by_node()) {
                    to_node.iter().for_each(|&(_, link)| links[link as usize] = position);
                }
                let shape = Shape::of(by_node().map(|to_node| to_node[0].0));
                sections.push(Section {
                    slot: packing.block_for(page, client),
                    positions: next..next + shape.count,
                    shape,
                    version: None,
                    is_sound: false,
                    asks_version_first: false,
                });
                next += shape.count;
            }
        }
        let boundary = Self { store, packing, sections, unknown: Vec::new() };
        (boundary, Local::new(part, links, next, packing.has_versions))
    }

    pub fn has_read(&self, position: usize) -> bool {
        !self.unknown.iter().any(|positions| positions.contains(&position))
    }

    /// The next read takes every block in anew.
    pub fn forget(&mut self) {
        for section in &mut self.sections {
            section.version = None;
            section.asks_version_first = false;
        }
    }

    /// Brings `local` up to what the store now gives.
    pub async fn read(&mut self, local: &mut Local<'_>) -> Result<(), RunError> {
        let store = self.store;
        let sections = &self.sections;
        let (asked, fetched): (Vec<_>, Vec<_>) =
            (0..sections.len()).partition(|&index| sections[index].asks_version_first);
        let asked: Vec<_> =
            asked.into_iter().map(|at| (at, sections[at].slot, sections[at].version)).collect();
        let if_changed = |(index, slot, known)| async move {
            let clock = store.read_version(slot, Access::Quorum).await?;
            Ok::<_, RunError>((Some(Version::of(&clock)) != known).then_some(index))
        };
        let changed = stream::iter(asked).map(if_changed).buffered(REQUESTS_IN_FLIGHT);
        let mut news = News::default();
        let (changed, ()) =
            try_join(changed.try_collect::<Vec<_>>(), self.fetch(local, &fetched, &mut news))
                .await?;
        self.fetch(local, &changed.into_iter().flatten().collect::<Vec<_>>(), &mut news).await?;

        news.wake_neighbours(local);
        let unsound = self.sections.iter().filter(|section| !section.is_sound);
        self.unknown = unsound.map(|section| section.positions.clone()).collect();
        Ok(())
    }

    async fn fetch(
        &mut self,
        local: &mut Local<'_>,
        indices: &[usize],
        news: &mut News,
    ) -> Result<(), RunError> {
        let session = &self.store.session;
        for batch in indices.chunks(BLOCKS_PER_REQUEST) {
            let keys: Vec<_> =
                batch.iter().map(|&index| session.keys.slot(self.sections[index].slot)).collect();
            let found = self.store.get_all(&keys).await?;
            for (&index, key) in batch.iter().zip(&keys) {
                let newest = winner(found.get(key).into_iter().flatten());
                let version = newest.map(|newest| Version::of(&newest.clock));
                let block = newest.map_or(&[][..], |newest| &newest.value);
                let section = &mut self.sections[index];
                // An older version is taken too, since the store may have lost the newer one.
                let has_changed = version.is_none() || version != section.version;
                if has_changed {
                    let take = |place, version, state| {
                        let position = section.positions.start + place;
                        if local.set(position, (version, state)) {
                            news.add(position);
                        }
                    };
                    section.is_sound =
                        read_section(self.packing, block, session.id, section.shape, take)
                            .is_some();
                }
                section.version = version;
                section.asks_version_first = !has_changed && block.len() > SMALL_BYTES;
            }
        }
        Ok(())
    }
}

/// One bit for each position whose state a read has changed.
#[derive(Default)]
struct News(Vec<u64>);

impl News {
    fn add(&mut self, position: usize) {
        let word = position / 64;
        if self.0.len() <= word {
            self.0.resize(word + 1, 0);
        }
        self.0[word] |= 1 << (position % 64);
    }

    fn has(&self, position: u32) -> bool {
        self.0.get(position as usize / 64).is_some_and(|word| word >> (position % 64) & 1 == 1)
    }

    /// One pass over the links costs less than a table that leads back from each foreign node.
    fn wake_neighbours(&self, local: &mut Local<'_>) {
        if self.0.is_empty() {
            return;
        }
        for index in 0..local.own_count() {
            if local.around(index).iter().any(|&position| self.has(position)) {
                local.mark_dirty(index as u32);
            }
        }
    }
}
