//! A block: for each of a few readers, the states in one page that this reader needs.

use bytes::Bytes;
use passive_program::Stored;
use prost::encoding::{decode_varint, encode_varint};

use super::{Packing, Paging, Shape, encode_page};
use crate::records::Version;
use crate::{Graph, NodeId};

/// What a block is to hold.
#[derive(Default)]
pub struct Block {
    sections: Vec<Section>,
}

struct Section {
    reader: u32,
    shape: Shape,
    /// Where its nodes stand in the page.
    places: Vec<u16>,
}

impl Block {
    /// The blocks of the page that has `nodes`. `neighbours_at` takes a place in that page.
    pub fn all_of<'a>(
        packing: &Packing,
        paging: &Paging,
        nodes: &[NodeId],
        neighbours_at: impl Fn(usize) -> &'a [NodeId],
    ) -> Vec<Self> {
        let client_of = |node| packing.page_owners[paging.page_of(node) as usize];
        let readers = packing.blocks_per_page * packing.readers_per_block;
        let mut places_by_reader = vec![Vec::new(); readers as usize];
        for (place, &node) in nodes.iter().enumerate() {
            let owner = client_of(node);
            for reader in neighbours_at(place).iter().map(|&other| client_of(other)) {
                let places = &mut places_by_reader[reader as usize];
                if reader != owner && places.last() != Some(&(place as u16)) {
                    places.push(place as u16);
                }
            }
        }
        let mut blocks: Vec<_> = (0..packing.blocks_per_page).map(|_| Self::default()).collect();
        for (reader, mut places) in (0..).zip(places_by_reader) {
            if !places.is_empty() {
                places.shrink_to_fit();
                let shape = Shape::of(places.iter().map(|&place| nodes[usize::from(place)]));
                let block = &mut blocks[(reader / packing.readers_per_block) as usize];
                block.sections.push(Section { reader, shape, places });
            }
        }
        blocks
    }

    /// Where the nodes that it repeats stand in the page.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.sections.iter().flat_map(|section| &section.places).map(|&place| place.into())
    }

    /// `entry` takes a place in the page.
    pub fn encode<'a>(
        &self,
        packing: &Packing,
        entry: impl Fn(usize) -> (Version, Stored<'a>),
    ) -> Bytes {
        let mut block = Vec::new();
        for Section { reader, shape, places } in &self.sections {
            let entries = places.iter().map(|&place| entry(place.into()));
            let list = shape.encode(packing.has_versions, entries);
            encode_varint((*reader).into(), &mut block);
            encode_varint(list.len() as u64, &mut block);
            block.extend(list);
        }
        block.into_boxed_slice().into()
    }
}

impl Packing {
    /// What [`slots_of`](Self::slots_of) hold for the page that has `nodes`. `entry` takes a place in that page.
    pub fn encode_with_blocks<'a>(
        &self,
        paging: &Paging,
        reach: &Graph,
        nodes: &[NodeId],
        entry: impl Fn(usize) -> (Version, Stored<'a>),
    ) -> Vec<Bytes> {
        let page = encode_page(Shape::of(nodes.iter().copied()), &entry);
        let blocks = Block::all_of(self, paging, nodes, |place| reach.neighbours(nodes[place]));
        [page].into_iter().chain(blocks.iter().map(|block| block.encode(self, &entry))).collect()
    }
}

/// Gives `take` each entry of the section of `reader`. `None` if the block has no such section.
pub fn read_section<'a>(
    packing: &Packing,
    mut block: &'a [u8],
    reader: u32,
    shape: Shape,
    take: impl FnMut(usize, Version, Stored<'a>),
) -> Option<()> {
    loop {
        let addressee = decode_varint(&mut block).ok()?;
        let length = usize::try_from(decode_varint(&mut block).ok()?).ok()?;
        let list = block.split_off(..length)?;
        if addressee == u64::from(reader) {
            return shape.decode(packing.has_versions, list, take);
        }
    }
}
