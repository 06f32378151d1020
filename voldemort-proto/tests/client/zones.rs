//! Zone routing: nodes 0 and 1 are in zone 0, 2 and 3 in zone 1, 4 and 5 in zone 2.

use voldemort_proto::{Client, Cluster, RoutingStrategy, StoreDefinition, Zone};

use crate::lab::{Lab, STORE, cluster, key_on, lab_with, ms, version};

fn zoned(zone_count: usize, test: impl AsyncFnOnce(Lab)) {
    let nodes =
        cluster(6).nodes().iter().map(|node| node.clone().with_zone(node.id() / 2)).collect();
    let zones = vec![Zone::new(0, vec![1, 2]), Zone::new(1, vec![2, 0]), Zone::new(2, vec![1, 0])];
    let mut store = StoreDefinition::new(STORE, 5).with_quorum(1, 1);
    store.strategy = RoutingStrategy::Zone;
    store.zone_replication = vec![(0, 2), (1, 2), (2, 1)];
    store.zone_count_reads = Some(zone_count);
    store.zone_count_writes = Some(zone_count);
    lab_with(Cluster::new("zoned", nodes, zones).unwrap(), store, test);
}

#[test]
fn a_client_asks_its_own_zone_first_and_then_the_nearest() {
    zoned(0, async |mut lab| {
        let (_, store) = lab.open_with(lab.config().zone(1)).await;
        let key = key_on(&store, &[0, 1, 2, 3, 4]);
        assert_eq!(store.put(key, "v").await.unwrap().to_string(), "{2:1}");
        lab.stop(2).await;
        lab.stop(3).await;
        lab.env.sleep(ms(10)).await;
        lab.seen();
        store.get(key).await.unwrap();
        assert_eq!(lab.asked(), [4]);
        let error = Client::connect(lab.config().zone(7)).await.unwrap_err();
        assert_eq!(error.to_string(), "the cluster has no zone 7");
    });
}

#[test]
fn a_zone_count_needs_answers_from_other_zones() {
    zoned(1, async |mut lab| {
        let (client, store) = lab.open_with(lab.config().zone(0)).await;
        let key = key_on(&store, &[0, 1, 2, 3, 4]);
        (2..6).for_each(|node| lab.set_rtt(node, ms(40)));
        assert_eq!(lab.timed(store.put_exact(key, version("v", 1))).await.1, 42);
        client.flush().await;
        lab.seen();
        assert_eq!(lab.timed(store.get(key)).await.1, 40);
        assert_eq!(lab.asked(), [0, 2]);

        lab.stop(2).await;
        lab.stop(3).await;
        store.get(key).await.unwrap();
        assert_eq!(lab.asked().last(), Some(&4));
        lab.stop(4).await;
        for error in [
            store.get(key).await.unwrap_err(),
            store.put_exact(key, version("w", 2)).await.unwrap_err(),
        ] {
            assert!(error.to_string().contains("needed 2 zones and got 1"), "{error}");
        }
    });
}

#[test]
fn a_client_without_a_zone_is_in_the_first() {
    zoned(0, async |lab| {
        let (_, store) = lab.open().await;
        let key = key_on(&store, &[2, 3, 4, 0, 1]);
        assert_eq!(store.put(key, "v").await.unwrap().to_string(), "{0:1}");
    });
}
