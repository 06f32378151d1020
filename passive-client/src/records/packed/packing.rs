//! Which page and which block holds what.

use serde::{Deserialize, Serialize};

use crate::NodeId;
use crate::records::Slot;

/// A node's place in its page fits in 16 bits.
pub const PAGE_NODES: usize = 1 << 16;
/// Readers share a block until it has about this many entries, which saves puts on small graphs.
const BLOCK_ENTRIES: usize = 4096;

/// What the manifest says of a packed run. The keys of its pages and blocks follow from it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Packing {
    /// The client of each page. A client's pages are consecutive.
    pub page_owners: Vec<u32>,
    pub readers_per_block: u32,
    pub blocks_per_page: u32,
    /// Whether blocks carry each node's version, as pages do.
    pub has_versions: bool,
}

/// The page of each node.
#[derive(Debug)]
pub struct Paging(Vec<u16>);

impl Packing {
    /// `owners` has each node's client, and `cut_edges` counts the pairs that read across clients.
    pub fn new(owners: &[u32], clients: u32, cut_edges: usize, has_versions: bool) -> Self {
        let mut sizes = vec![0usize; clients as usize];
        owners.iter().for_each(|&owner| sizes[owner as usize] += 1);
        let pages_of = |(client, size): (u32, usize)| vec![client; size.div_ceil(PAGE_NODES)];
        let page_owners: Vec<_> = (0..).zip(sizes).flat_map(pages_of).collect();
        let entries_per_page = 2 * cut_edges / page_owners.len().max(1);
        let blocks = entries_per_page.div_ceil(BLOCK_ENTRIES).clamp(1, clients as usize);
        let readers_per_block = clients.div_ceil(blocks as u32);
        let blocks_per_page = clients.div_ceil(readers_per_block);
        Self { page_owners, readers_per_block, blocks_per_page, has_versions }
    }

    pub fn suits(&self, clients: u32) -> bool {
        self.readers_per_block > 0
            && self.blocks_per_page == clients.div_ceil(self.readers_per_block)
            && self.page_owners.is_sorted()
            && self.page_owners.iter().all(|&owner| owner < clients)
    }

    pub fn page_count(&self) -> u32 {
        self.page_owners.len() as u32
    }

    pub fn first_page_of(&self, client: u32) -> u32 {
        self.page_owners.partition_point(|&owner| owner < client) as u32
    }

    /// The block of `page` that has the section of `reader`.
    pub fn block_for(&self, page: u32, reader: u32) -> Slot {
        Slot::Block(page, reader / self.readers_per_block)
    }

    /// `page`, and then its blocks.
    pub fn slots_of(&self, page: u32) -> impl Iterator<Item = Slot> + use<> {
        let blocks = (0..self.blocks_per_page).map(move |block| Slot::Block(page, block));
        [Slot::Page(page)].into_iter().chain(blocks)
    }
}

impl Paging {
    pub fn new(packing: &Packing, owners: impl Iterator<Item = u32>) -> Option<Self> {
        let clients = 0..=packing.page_owners.last().copied().unwrap_or(0);
        let first_place = |client| packing.first_page_of(client) as usize * PAGE_NODES;
        let mut next_place: Vec<_> = clients.map(first_place).collect();
        let page_of_next = |owner: u32| {
            let place = next_place.get_mut(owner as usize)?;
            let page = *place / PAGE_NODES;
            *place += 1;
            u16::try_from(page).ok().filter(|_| packing.page_owners.get(page) == Some(&owner))
        };
        owners.map(page_of_next).collect::<Option<_>>().map(Self)
    }

    /// The record from which [`decode`](Self::decode) works the pages out. It has two bytes a node.
    pub fn encode(owners: &[u32]) -> Vec<u8> {
        owners.iter().flat_map(|&owner| (owner as u16).to_be_bytes()).collect()
    }

    pub fn encoded_length(nodes: usize) -> usize {
        2 * nodes
    }

    pub fn decode(packing: &Packing, stored: &[u8], nodes: usize) -> Option<Self> {
        let owners = stored.as_chunks().0.iter().map(|&owner| u16::from_be_bytes(owner).into());
        Self::new(packing, owners).filter(|paging| paging.0.len() == nodes)
    }

    pub fn page_of(&self, node: NodeId) -> u32 {
        self.0[node as usize].into()
    }

    /// Each page's nodes, in ascending order.
    pub fn nodes_by_page(&self, packing: &Packing) -> Vec<Vec<NodeId>> {
        let mut pages = vec![Vec::new(); packing.page_owners.len()];
        (0..).zip(&self.0).for_each(|(node, &page)| pages[page as usize].push(node));
        pages
    }
}
