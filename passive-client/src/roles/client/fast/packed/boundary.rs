//! Reading the blocks that other clients publish.

use futures_util::future::try_join;
use futures_util::stream::{self, StreamExt, TryStreamExt};

use super::local::Local;
use crate::error::RunError;
use crate::records::packed::Packing;
use crate::records::{Slot, Version, winner};
use crate::roles::client::counting::CountingStore;
use crate::store::Access;

/// A block up to this size is fetched without asking for its version first, which saves a round trip.
const SMALL_BYTES: usize = 8 * 1024;
const BLOCKS_PER_REQUEST: usize = 64;
const REQUESTS_IN_FLIGHT: usize = 32;

/// What is known of the block of each of the [`Local::sections`].
pub struct Boundary(Vec<Known>);

struct Known {
    slot: Slot,
    version: Option<Version>,
    /// Whether it is large, and had not changed when it was last read.
    asks_version_first: bool,
}

impl Boundary {
    pub fn of(local: &Local<'_>, packing: &Packing, client: u32) -> Self {
        let slots = local.sections.iter().map(|section| packing.block_for(section.page, client));
        Self(slots.map(|slot| Known { slot, version: None, asks_version_first: false }).collect())
    }

    /// The next read takes every block in anew.
    pub fn forget(&mut self) {
        for known in &mut self.0 {
            known.version = None;
            known.asks_version_first = false;
        }
    }

    /// Brings `local` up to what the store now gives.
    pub async fn read(
        &mut self,
        store: &CountingStore,
        local: &mut Local<'_>,
    ) -> Result<(), RunError> {
        let (asked, fetched): (Vec<_>, Vec<_>) =
            (0..self.0.len()).partition(|&index| self.0[index].asks_version_first);
        let asked: Vec<_> =
            asked.into_iter().map(|at| (at, self.0[at].slot, self.0[at].version)).collect();
        let if_changed = |(index, slot, known)| async move {
            let clock = store.read_version(slot, Access::Quorum).await?;
            Ok::<_, RunError>((Some(Version::of(&clock)) != known).then_some(index))
        };
        let changed = stream::iter(asked).map(if_changed).buffered(REQUESTS_IN_FLIGHT);
        let (changed, ()) =
            try_join(changed.try_collect::<Vec<_>>(), self.fetch(store, local, &fetched)).await?;
        self.fetch(store, local, &changed.into_iter().flatten().collect::<Vec<_>>()).await
    }

    async fn fetch(
        &mut self,
        store: &CountingStore,
        local: &mut Local<'_>,
        indices: &[usize],
    ) -> Result<(), RunError> {
        for batch in indices.chunks(BLOCKS_PER_REQUEST) {
            let keys: Vec<_> =
                batch.iter().map(|&index| store.session.keys.slot(self.0[index].slot)).collect();
            let found = store.get_all(&keys).await?;
            for (&index, key) in batch.iter().zip(&keys) {
                let newest = winner(found.get(key).into_iter().flatten());
                let version = newest.map(|newest| Version::of(&newest.clock));
                let known = &mut self.0[index];
                // An older version is taken too, since the store may have lost the newer one.
                let has_changed = version.is_none() || version != known.version;
                if has_changed {
                    local.learn(index, newest.map(|newest| &newest.value[..]));
                }
                known.version = version;
                known.asks_version_first =
                    !has_changed && newest.is_some_and(|newest| newest.value.len() > SMALL_BYTES);
            }
        }
        Ok(())
    }
}
