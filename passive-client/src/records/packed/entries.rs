//! A list of states, for nodes that its writer and its reader both know.

use passive_program::Stored;
use prost::encoding::{decode_varint, encode_varint};

use crate::NodeId;
use crate::records::Version;

/// Which nodes a list is for. Its checksum starts from this, so a list for another graph is
/// refused just as a damaged one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub count: usize,
    checksum: u32,
}

impl Shape {
    pub fn of(nodes: impl IntoIterator<Item = NodeId>) -> Self {
        let bytes: Vec<_> = nodes.into_iter().flat_map(NodeId::to_le_bytes).collect();
        Self { count: bytes.len() / size_of::<NodeId>(), checksum: crc32fast::hash(&bytes) }
    }

    fn checksum_of(self, entries: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new_with_initial(self.checksum);
        hasher.update(entries);
        hasher.finalize().to_be_bytes()
    }

    pub(super) fn encode<'a>(
        self,
        has_versions: bool,
        entries: impl Iterator<Item = (Version, Stored<'a>)>,
    ) -> Vec<u8> {
        let mut list = Vec::with_capacity(3 * self.count);
        for (version, state) in entries {
            if has_versions {
                encode_varint(version.counter, &mut list);
                encode_varint(version.outside, &mut list);
            }
            encode_varint(state.map_or(0, |state| state.len() as u64 + 1), &mut list);
            list.extend_from_slice(state.unwrap_or_default());
        }
        list.extend(self.checksum_of(&list));
        list
    }

    /// Gives `take` each entry with its place. `None` if the list is damaged.
    pub(super) fn decode<'a>(
        self,
        has_versions: bool,
        list: &'a [u8],
        mut take: impl FnMut(usize, Version, Stored<'a>),
    ) -> Option<()> {
        let (mut rest, checksum) = list.split_last_chunk()?;
        if *checksum != self.checksum_of(rest) {
            return None;
        }
        for place in 0..self.count {
            let mut version = Version::default();
            if has_versions {
                version.counter = decode_varint(&mut rest).ok()?;
                version.outside = decode_varint(&mut rest).ok()?;
            }
            let state = match decode_varint(&mut rest).ok()?.checked_sub(1) {
                Some(length) => Some(rest.split_off(..usize::try_from(length).ok()?)?),
                None => None,
            };
            take(place, version, state);
        }
        Some(())
    }
}
