use bytes::Bytes;
use proptest::prelude::*;

use super::*;
use crate::records::{Record, Version};
use crate::{Graph, NodeId};

const NODES: u32 = 20;
const CLIENTS: u32 = 4;

fn any_records() -> impl Strategy<Value = Vec<Record>> {
    let state = prop::option::of(prop::collection::vec(any::<u8>(), 0..20));
    let record = (1..u64::MAX, 0..3u64, state).prop_map(|(counter, outside, state)| Record {
        version: Version { counter, outside },
        value: state.map(Into::into),
    });
    prop::collection::vec(record, NODES as usize)
}

fn page_of(records: &[Record]) -> Bytes {
    encode_page(Shape::of(0..NODES), |place| records[place].entry())
}

proptest! {
    #[test]
    fn each_reader_finds_exactly_its_neighbours_in_the_blocks(
        edges in prop::collection::vec((0..NODES, 0..NODES), 0..60),
        owners in prop::collection::vec(0..CLIENTS, NODES as usize),
        records in any_records(),
        claimed_cut in 0..40_000usize,
    ) {
        let graph = Graph::from_edges(NODES as usize, &edges);
        let packing = Packing::new(&owners, CLIENTS, claimed_cut, true);
        prop_assert!(packing.suits(CLIENTS));
        let paging = Paging::decode(&packing, &Paging::encode(&owners), owners.len()).unwrap();
        for (page, nodes) in paging.nodes_by_page(&packing).iter().enumerate() {
            let blocks = Block::all_of(&packing, &paging, nodes, |at| graph.neighbours(nodes[at]));
            for reader in (0..CLIENTS).filter(|&reader| reader != packing.page_owners[page]) {
                let is_readers = |other: &NodeId| owners[*other as usize] == reader;
                let mut wanted = nodes.clone();
                wanted.retain(|&node| graph.neighbours(node).iter().any(is_readers));
                let block = &blocks[(reader / packing.readers_per_block) as usize];
                let block = block.encode(&packing, |at| records[nodes[at] as usize].entry());
                let mut found = Vec::new();
                let shape = Shape::of(wanted.iter().copied());
                read_section(&packing, &block, reader, shape, |_, version, state| {
                    found.push((version, state));
                });
                let wanted = wanted.iter().map(|&node| records[node as usize].entry());
                prop_assert_eq!(found, wanted.collect::<Vec<_>>());
            }
        }
    }

    #[test]
    fn siblings_merge_node_by_node_in_any_order(ours in any_records(), theirs in any_records()) {
        let newer = |(a, b): (&Record, &Record)| if a.entry() > b.entry() { a } else { b }.clone();
        let expected: Vec<_> = ours.iter().zip(&theirs).map(newer).collect();
        let pages = [page_of(&ours), page_of(&theirs)];
        prop_assert_eq!(&merge_pages(Shape::of(0..NODES), pages.iter()), &expected);
        prop_assert_eq!(&merge_pages(Shape::of(0..NODES), pages.iter().rev()), &expected);
    }

    #[test]
    fn a_damaged_page_or_one_for_other_nodes_reads_as_missing(
        records in any_records(),
        place: prop::sample::Index,
        flipped in 1..=u8::MAX,
    ) {
        let missing = vec![Record::default(); records.len()];
        let page = page_of(&records);
        prop_assert_eq!(&merge_pages(Shape::of(1..=NODES), [&page].into_iter()), &missing);
        let mut damaged = page.to_vec();
        *place.get_mut(&mut damaged) ^= flipped;
        prop_assert_eq!(&merge_pages(Shape::of(0..NODES), [&damaged.into()].into_iter()), &missing);
    }
}

#[test]
fn a_large_share_fills_one_page_after_another() {
    let owners: Vec<_> = (0..2 * PAGE_NODES as u32 + 1).map(|node| 2 * (node % 2)).collect();
    let packing = Packing::new(&owners, 3, 0, false);
    assert_eq!(packing.page_owners, [0, 0, 2]);
    let paging = Paging::new(&packing, owners.into_iter()).unwrap();
    let sizes: Vec<_> = paging.nodes_by_page(&packing).iter().map(Vec::len).collect();
    assert_eq!(sizes, [PAGE_NODES, 1, PAGE_NODES]);
    assert!(Paging::new(&packing, [1].into_iter()).is_none());
}

#[test]
fn a_record_that_no_server_would_take_is_refused_with_the_way_out() {
    assert!(fitting(vec![0; 63 << 20].into()).is_ok());
    let refusal = fitting(vec![0; 64 << 20].into()).unwrap_err().to_string();
    assert!(refusal.contains("--layout nodes"), "{refusal}");
}
