//! What has been written stays written, and what has been deleted stays deleted.

use voldemort_proto::standin::Operation;
use voldemort_proto::{Error, Route, ServerState, StoreDefinition};

use crate::lab::{STORE, cluster, key_on, lab, lab_with, ms, quorum, version};

fn with_hints() -> StoreDefinition {
    let mut store = StoreDefinition::new(STORE, 3).with_quorum(1, 1);
    store.hinted_handoff = Some("any-handoff".to_owned());
    store
}

#[test]
fn a_put_is_sent_to_every_replica_within_the_time_of_its_quorum() {
    for route in [Route::Master, Route::Fanout] {
        lab(async |lab| {
            let (client, store) = lab.open_with(lab.config().route(route)).await;
            let key = key_on(&store, &[0]);
            lab.set_rtt(2, ms(50));
            assert_eq!(lab.timed(store.put_exact(key, version("a", 1))).await.1, 2);
            assert_eq!(client.stats().requests, 3);
        });
    }
}

#[test]
fn a_far_replica_does_not_slow_the_puts_of_a_busy_key() {
    lab(async |lab| {
        let (client, store) = lab.open().await;
        client.warm(32).await;
        let key = key_on(&store, &[0]);
        lab.set_rtt(2, ms(50));
        for counter in 1..=100 {
            let put = store.put_exact(key, version(&counter.to_string(), counter));
            assert_eq!(lab.timed(put).await.1, 2);
            assert_eq!(client.stats().requests, 3 * counter);
        }
        client.flush().await;
        assert_eq!(lab.values(key), ["100"; 3]);
    });
}

#[test]
fn a_hint_is_left_before_the_put_returns() {
    lab_with(cluster(3), with_hints(), async |mut lab| {
        lab.stop(2).await;
        let (client, store) = lab.open().await;
        // The first put finds the node down, and the second knows it.
        for counter in 1..=2 {
            store.put_exact(key_on(&store, &[0]), version("v", counter)).await.unwrap();
            assert_eq!(client.stats().hints, counter);
        }
    });
}

#[test]
fn a_restart_loses_no_update_under_the_default_quorum() {
    lab_with(cluster(3), StoreDefinition::new(STORE, 3), async |mut lab| {
        let (_, store) = lab.open().await;
        let key = key_on(&store, &[0]);
        let carts = store.typed::<String>().unwrap();
        carts.put(key, "old").await.unwrap();
        lab.stop(0).await;
        carts.put(key, "old,B").await.unwrap();
        lab.start(0).await;
        let (_, store) = lab.open().await;
        let carts = store.typed::<String>().unwrap();
        carts.update(key, |cart| cart.unwrap() + ",C").await.unwrap();
        quorum(&store, 3, 1).get(key).await.unwrap();
        let last = carts.update(key, |cart| cart.unwrap() + ",D").await.unwrap();
        assert_eq!(last.value, "old,B,C,D");
    });
}

#[test]
fn a_delete_changes_nothing_while_a_replica_is_down_or_rebalancing() {
    lab(async |mut lab| {
        let (_, store) = lab.open().await;
        let clock = quorum(&store, 1, 3).put("k", "v").await.unwrap();
        lab.nodes[1].set_state(ServerState::Rebalancing);
        assert!(matches!(store.delete("k").await, Err(Error::Rebalancing(1))));
        lab.nodes[1].set_state(ServerState::Normal);

        lab.stop(2).await;
        for refused in [store.delete_version("k", clock).await, store.delete("k").await] {
            let error = refused.unwrap_err();
            assert!(error.to_string().starts_with("delete needed 3 replicas and got 2"), "{error}");
            assert!(!error.may_have_landed());
        }
        assert!(lab.seen().iter().all(|seen| seen.operation != Operation::Delete));

        assert!(quorum(&store, 2, 2).with_partial_deletes().delete("k").await.unwrap());
        assert_eq!(lab.values("k"), ["", "", "v"]);
    });
}

#[test]
fn a_delete_withdraws_the_hints_that_would_bring_its_key_back() {
    lab_with(cluster(3), with_hints(), async |mut lab| {
        let (client, store) = lab.open().await;
        lab.stop(1).await;
        for key in ["deleted", "kept"] {
            store.put(key, "v").await.unwrap();
        }
        client.flush().await;
        lab.start(1).await;
        assert!(store.delete("deleted").await.unwrap());
        let hints: Vec<_> = lab.nodes.iter().flat_map(|node| node.keys("slop")).collect();
        assert!(matches!(&hints[..], [hint] if hint.ends_with(b"kept")), "{hints:?}");
    });
}
