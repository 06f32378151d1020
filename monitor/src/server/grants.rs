//! Strict mode: which writes rest on their neighbours' newest versions.

use std::collections::HashMap;

use crate::report::Announcement;
use crate::{Edge, Intent, Refusal};

/// The highest version that each side of each edge has announced to this process.
#[derive(Debug, Default)]
pub(super) struct Grants {
    edges: HashMap<Edge, [Option<u64>; 2]>,
}

impl Grants {
    /// Versions only rise, so a repeated or late announcement does no harm.
    pub fn announce(&mut self, Announcement { edge, side, version }: Announcement) {
        let highest = &mut self.edges.entry(edge).or_default()[usize::from(side)];
        *highest = (*highest).max(Some(version));
    }

    /// Grants all intents or none.
    ///
    /// A refusal announces nothing. If it did, two refused neighbours would make each other's
    /// next read stale, for ever.
    pub fn decide(&mut self, intents: &[Intent]) -> Result<(), Refusal> {
        let mut stale = None;
        for &Intent { edge, side, read, .. } in intents {
            let Some(&[Some(low), Some(high)]) = self.edges.get(&edge) else {
                // This outranks a stale read, since reading again would not help.
                return Err(Refusal::Unannounced { edge });
            };
            let announced = if side == 0 { high } else { low };
            if read < announced {
                stale.get_or_insert(Refusal::Stale { edge, announced });
            }
        }
        stale.map_or(Ok(()), Err)?;
        for &Intent { edge, side, write, .. } in intents {
            self.announce(Announcement { edge, side, version: write });
        }
        Ok(())
    }
}
