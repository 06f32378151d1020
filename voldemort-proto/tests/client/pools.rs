//! Bounded pools, trailing writes, dropped futures and coalescing.

use std::sync::{Arc, Mutex};

use futures_util::FutureExt;
use futures_util::future::join_all;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use voldemort_proto::standin::{Fault, Gate, Operation};
use voldemort_proto::{ClientStats, Route};

use crate::lab::{key_on, lab, ms, text, version};

#[test]
fn a_dropped_read_leaves_no_reply_for_the_next_caller() {
    lab(async |lab| {
        let (client, store) = lab.open_with(lab.config().pool_size(1)).await;
        lab.plant(0, "a", &version("a", 1));
        lab.plant(0, "b", &version("b", 1));
        assert!(store.replica(0).get("a").now_or_never().is_none());
        assert_eq!(text(&store.replica(0).get("b").await.unwrap()), "b");
        assert_eq!((client.stats().connections, client.stats().pool_waits), (3, 1));
    });
}

#[test]
fn a_dropped_write_still_reaches_every_replica() {
    for route in [Route::Master, Route::Fanout] {
        lab(async |lab| {
            let (client, store) = lab.open().await;
            assert!(
                store.with_route(route).put_exact("k", version("v", 1)).now_or_never().is_none()
            );
            drop((client, store));
            lab.env.sleep(ms(10)).await;
            assert_eq!(lab.values("k"), ["v", "v", "v"]);
        });
    }
}

/// Puts and deletes of a few keys at W=1, while nodes dawdle at random. Returns how it went.
fn shuffled_writes(seed: u64, route: Route, plain: bool) -> (u128, ClientStats) {
    lab(async |lab| {
        let (client, store) = lab.open_with(lab.config().route(route)).await;
        let store = if plain { store.plain() } else { store };
        let arrivals = Arc::new(Mutex::new(Vec::new()));
        let log = Arc::clone(&arrivals);
        let mut random = StdRng::seed_from_u64(seed);
        lab.faults(move |call| {
            let step = (call.clock.counter(100), call.operation == Operation::Delete);
            log.lock().unwrap().push(((call.node, call.key.to_vec()), step));
            Fault::Delay(ms(random.random_range(0..30)))
        });
        let writers = (0..8).map(async |writer| {
            let key = format!("k{writer}");
            for counter in 1..=20 {
                let put = version(&counter.to_string(), counter);
                store.put_exact(key.clone(), put.clone()).await.unwrap();
                if (counter + writer) % 4 == 0 {
                    store.delete_version(key.clone(), put.clock).await.unwrap();
                }
            }
        });
        join_all(writers).await;
        client.flush().await;
        for writer in 0..8 {
            assert_eq!(
                lab.values(&format!("k{writer}")),
                [if writer % 4 == 0 { "" } else { "20" }; 3]
            );
        }
        let mut arrivals = arrivals.lock().unwrap();
        arrivals.sort_by(|a, b| a.0.cmp(&b.0));
        // Elsewhere puts may pass each other, and only the values above count.
        assert!(!plain || arrivals.is_sorted(), "seed {seed} on {route}");
        (lab.env.now().as_nanos(), client.stats())
    })
}

#[test]
fn writes_to_one_key_reach_each_replica_in_order_and_a_seed_repeats() {
    for route in [Route::Master, Route::Fanout] {
        for seed in 0..4 {
            assert_eq!(shuffled_writes(seed, route, true), shuffled_writes(seed, route, true));
            shuffled_writes(seed, route, false);
        }
    }
}

#[test]
fn a_far_replica_of_a_busy_key_lags_by_two_round_trips_at_most() {
    lab(async |lab| {
        let (client, store) = lab.open().await;
        let store = store.plain();
        let key = key_on(&store, &[0]);
        lab.set_rtt(2, ms(50));
        for counter in 1..=500 {
            store.put_exact(key, version(&counter.to_string(), counter)).await.unwrap();
        }
        assert!(lab.timed(client.flush()).await.1 <= 100);
        assert_eq!(lab.values(key), ["500", "500", "500"]);
        assert!(client.stats().superseded_writes > 400);
    });
}

#[test]
fn trailing_writes_are_bounded() {
    lab(async |lab| {
        let (client, store) = lab.open_with(lab.config().route(Route::Fanout)).await;
        let store = store.plain();
        let gate = Gate::new();
        let held = gate.clone();
        lab.faults(
            move |call| if call.node == 2 { Fault::Hold(held.clone()) } else { Fault::Serve },
        );
        let writes = async {
            for number in 0..1000 {
                store.put_exact(format!("k{number}"), version("v", 1)).await.unwrap();
            }
            client.flush().await;
        };
        let release = async {
            lab.env.sleep(ms(3000)).await;
            assert_eq!(lab.nodes[0].keys("test").len(), 256);
            gate.open();
        };
        tokio::join!(biased; writes, release);
        assert_eq!(lab.nodes[2].keys("test").len(), 1000);
        let stats = client.stats();
        assert!(stats.write_waits > 0 && stats.failed_writes == 0 && stats.connections <= 3 * 64);
    });
}

#[test]
fn surplus_reads_are_skipped_and_never_slow_the_caller() {
    for (pool_size, skips) in [(4, true), (32, false)] {
        lab(async |lab| {
            let (client, store) =
                lab.open_with(lab.config().route(Route::Fanout).pool_size(pool_size)).await;
            client.warm(pool_size).await;
            lab.set_rtt(1, ms(50));
            lab.set_rtt(2, ms(50));
            for _ in 0..200 {
                assert_eq!(lab.timed(store.get("k")).await.1, 2);
            }
            let stats = client.stats();
            assert_eq!((stats.skipped_reads > 300, stats.skipped_reads > 0), (skips, skips));
            assert_eq!(stats.requests + stats.skipped_reads, 600);
        });
    }
}

#[test]
fn concurrent_gets_share_one_request_for_each_node() {
    lab(async |mut lab| {
        let (client, store) = lab.open().await;
        for number in 0..20 {
            store.put(format!("k{number}"), format!("k{number}")).await.unwrap();
        }
        client.flush().await;
        lab.seen();
        let store = store.coalescing();
        let check = async || {
            let gets = (0..60).map(|number| number % 30).map(async |number| {
                let key = format!("k{number}");
                assert_eq!(
                    text(&store.get(key.clone()).await.unwrap()),
                    if number < 20 { &key } else { "" }
                );
            });
            join_all(gets).await;
        };
        assert!(store.get("k0").now_or_never().is_none());
        check().await;
        let seen = lab.seen();
        assert!(seen.len() == 3 && seen.iter().all(|seen| seen.operation == Operation::GetAll));
        lab.stop(1).await;
        check().await;
    });
}

#[test]
fn a_coalesced_get_never_joins_a_batch_that_left_before_it() {
    lab(async |lab| {
        let (_, store) = lab.open().await;
        let store = store.coalescing();
        let key = key_on(&store, &[0]);
        lab.set_rtt(0, ms(20));
        let late = async {
            lab.env.sleep(ms(15)).await;
            lab.plant(0, key, &version("new", 1));
            store.get(key).await
        };
        let (early, late) = tokio::join!(biased; store.get(key), late);
        assert_eq!([text(&early.unwrap()), text(&late.unwrap())], ["", "new"]);
    });
}
