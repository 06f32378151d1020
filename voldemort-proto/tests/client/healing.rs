//! Preferred counts, read repair, hints, and following a cluster that changes.

use voldemort_proto::standin::{Fault, Operation};
use voldemort_proto::{Cluster, Error, ErrorCode, Node, StoreDefinition, Stores};

use crate::lab::{STORE, address, cluster, key_on, lab, lab_with, ms, quorum, text, version};

fn preferring_all() -> StoreDefinition {
    let mut store = StoreDefinition::new(STORE, 3).with_quorum(1, 1);
    store.preferred_reads = Some(3);
    store.preferred_writes = Some(3);
    store
}

#[test]
fn preferred_counts_wait_for_live_replicas_only() {
    lab_with(cluster(3), preferring_all(), async |mut lab| {
        let (_, store) = lab.open().await;
        let key = key_on(&store, &[0]);
        lab.set_rtt(2, ms(50));
        assert_eq!(lab.timed(store.put_exact(key, version("a", 1))).await.1, 52);
        assert_eq!(lab.timed(store.get(key)).await.1, 50);
        assert_eq!(lab.timed(store.plain().get(key)).await.1, 2);
        lab.black_hole(2);
        store.get(key).await.unwrap();
        assert_eq!(lab.timed(store.get(key)).await.1, 2);
        lab.env.sleep(ms(1000)).await;
        assert_eq!(lab.timed(store.put_exact(key, version("b", 2))).await.1, 4);
        lab.stop(1).await;
        assert_eq!(text(&store.get(key).await.unwrap()), "b");
    });
}

#[test]
fn a_read_of_several_replicas_repairs_those_behind() {
    lab_with(cluster(3), preferring_all(), async |lab| {
        let (client, store) = lab.open().await;
        for key in ["one", "many"] {
            lab.plant(0, key, &version("old", 1));
            lab.plant(1, key, &version("new", 2));
        }
        quorum(&store, 3, 1).plain().get("one").await.unwrap();
        client.flush().await;
        assert_eq!(lab.values("one"), ["old", "new", ""]);
        assert_eq!(text(&store.get("one").await.unwrap()), "new");
        store.get_all(["many"]).await.unwrap();
        client.flush().await;
        assert_eq!([lab.values("one"), lab.values("many")], [["new"; 3]; 2]);
        assert_eq!(client.stats().repairs, 4);
    });
}

#[test]
fn read_repair_does_not_undo_our_own_trailing_delete() {
    lab(async |lab| {
        let (client, store) = lab.open().await;
        quorum(&store, 1, 3).put("k", "v").await.unwrap();
        lab.fault_once(2, Operation::Delete, Fault::Delay(ms(50)));
        assert!(store.with_partial_deletes().delete("k").await.unwrap());
        quorum(&store, 3, 1).get("k").await.unwrap();
        client.flush().await;
        assert_eq!(lab.values("k"), ["", "", ""]);
    });
}

#[test]
fn a_delete_finds_versions_that_the_master_lacks() {
    lab(async |lab| {
        let (client, store) = lab.open().await;
        let key = key_on(&store, &[0]);
        lab.plant(2, key, &version("stray", 1));
        assert!(store.delete(key).await.unwrap());
        client.flush().await;
        assert!(!store.delete(key).await.unwrap());
    });
}

#[test]
fn a_missed_write_leaves_a_hint_only_where_the_store_asks() {
    for (strategy, plain, hints) in
        [(Some("any-handoff"), false, 2), (Some("any-handoff"), true, 0), (None, false, 0)]
    {
        let mut definition = StoreDefinition::new(STORE, 3).with_quorum(1, 1);
        definition.hinted_handoff = strategy.map(String::from);
        lab_with(cluster(3), definition, async |mut lab| {
            let (client, store) = lab.open().await;
            let store = if plain { store.plain() } else { store };
            lab.stop(1).await;
            let clock = store.put("k", "value").await.unwrap();
            store.with_partial_deletes().delete("k").await.unwrap();
            client.flush().await;
            assert_eq!(client.stats().hints, hints);
            let left = |key: &[u8]| {
                lab.nodes.iter().flat_map(|node| node.get("slop", key)).collect::<Vec<_>>()
            };
            let puts = left(b"\0\0test\0\0\0\0\x01\0k");
            let deletes = left(b"\x01\0test\0\0\0\0\x01\0k");
            assert_eq!((puts.len() + deletes.len()) as u64, hints);
            for hint in puts {
                assert_eq!(hint.clock, clock);
                assert!(
                    hint.value[4..]
                        .starts_with(b"\x0a\x04test\x12\x03PUT\x1a\x01k\x22\x05value\x28\x01\x30")
                );
            }
        });
    }
}

#[test]
fn error_9_makes_the_client_follow_a_key_that_moved() {
    let ring = |owner: u16| {
        let nodes = (0..3)
            .map(|id| Node::new(id, address(id), 6667, Vec::from_iter((id == owner).then_some(0))));
        Cluster::new("moving", nodes.collect(), Vec::new()).unwrap()
    };
    let definition = StoreDefinition::new(STORE, 1);
    lab_with(ring(0), definition.clone(), async |mut lab| {
        let (client, store) = lab.open().await;
        let stores = Stores::from_iter([definition]);
        lab.deploy(&ring(1), &stores).await;
        store.put_exact("k", version("a", 1)).await.unwrap();
        assert_eq!(lab.values("k"), ["", "a", ""]);
        lab.deploy(&ring(2), &stores).await;
        lab.plant(2, "k", &version("b", 2));
        assert_eq!(text(&store.coalescing().get("k").await.unwrap()), "b");
        lab.deploy(&ring(0), &stores).await;
        lab.plant(0, "k", &version("c", 3));
        assert_eq!(store.get_all(["k"]).await.unwrap().len(), 1);
        assert_eq!(client.stats().refreshes, 3);

        lab.faults(|_| Fault::Error(ErrorCode::INVALID_METADATA));
        assert!(store.get("k").await.unwrap_err().to_string().contains("error 9"));
        lab.deploy(&ring(0), &Stores::from_iter([StoreDefinition::new("other", 1)])).await;
        client.refresh().await.unwrap();
        assert!(matches!(store.get("k").await, Err(Error::UnknownStore { .. })));
        client.raw_store("other").unwrap();
    });
}
