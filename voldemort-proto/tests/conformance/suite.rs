//! What the client and a server must agree on. The store has N=3, R=1, W=1 unless adjusted.

use bytes::Bytes;
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use voldemort_proto::admin::Admin;
use voldemort_proto::{
    Client, Error, ErrorCode, Json, Quorum, RawStore, Route, RoutingStrategy, SerializerDefinition,
    StoreDefinition, VectorClock, Versioned, resolve,
};

fn version(value: impl Into<Bytes>, entries: &[(u16, u64)]) -> Versioned {
    Versioned::new(value, VectorClock::from_entries(entries.iter().copied()).unwrap())
}

fn everywhere(store: &RawStore) -> RawStore {
    store.with_quorum(Quorum::new(3, 3)).unwrap()
}

async fn copies(store: &RawStore, key: &str) -> Vec<Vec<Versioned>> {
    let nodes = store.replicas(key.as_bytes()).into_iter();
    join_all(nodes.map(async |node| store.replica(node).get(key.to_owned()).await.unwrap())).await
}

pub async fn every_call_on_every_route_and_quorum(client: &Client, store: RawStore) {
    for route in [Route::Master, Route::Fanout] {
        for (reads, writes) in [(1, 3), (2, 2), (3, 1)] {
            let store = store.with_route(route).with_quorum(Quorum::new(reads, writes)).unwrap();
            let key = Bytes::from(format!("{route}/{reads}"));
            assert_eq!(store.get(key.clone()).await.unwrap(), []);
            store.put(key.clone(), "one").await.unwrap();
            let clock = store.put(key.clone(), "two").await.unwrap();
            assert_eq!(clock.entries(), [(store.replicas(&key)[0], 2)]);
            let found = store.get(key.clone()).await.unwrap();
            assert_eq!(found, [Versioned::new("two", clock.clone())]);
            assert_eq!(found[0].clock.timestamp(), clock.timestamp());
            let next = Versioned::new("three", clock.incremented(32767).unwrap());
            store.put_exact(key.clone(), next.clone()).await.unwrap();
            assert_eq!(
                store.get_versions(key.clone()).await.unwrap(),
                std::slice::from_ref(&next.clock)
            );
            let all = store.get_all([key.clone(), "absent".into(), key.clone()]).await.unwrap();
            assert_eq!(Vec::from_iter(all), [(key.clone(), vec![next])]);
            assert!(store.delete(key.clone()).await.unwrap());
            client.flush().await;
            assert!(!store.delete(key).await.unwrap());
        }
    }
}

pub async fn obsolete_versions_are_refused(_: &Client, store: RawStore) {
    let store = everywhere(&store);
    store.put_exact("k", version("kept", &[(7, 2)])).await.unwrap();
    for route in [Route::Master, Route::Fanout] {
        for stale in [&[(7, 2)][..], &[(7, 1)], &[]] {
            let refused = store.with_route(route).put_exact("k", version("lost", stale)).await;
            assert!(refused.unwrap_err().is_obsolete());
        }
    }
    assert_eq!(copies(&store, "k").await, vec![[version("kept", &[(7, 2)])]; 3]);
}

pub async fn siblings_resolve_alike_on_every_replica(_: &Client, store: RawStore) {
    let mut siblings = [version("a", &[(10, 1)]), version("b", &[(11, 1)])];
    for sibling in &mut siblings {
        sibling.clock = sibling.clock.clone().with_timestamp(5);
    }
    for node in store.replicas(b"k") {
        siblings.reverse();
        for sibling in &siblings {
            store.replica(node).put("k", sibling.clone()).await.unwrap();
        }
    }
    for copy in copies(&store, "k").await {
        assert_eq!(copy.len(), 2);
        assert_eq!(resolve(copy), Some(version("b", &[(10, 1), (11, 1)])));
    }
    let typed = everywhere(&store).typed::<String>().unwrap();
    let joined = typed.with_resolver(|all| all.into_iter().map(|sibling| sibling.value).collect());
    assert_eq!(typed.get_siblings("k").await.unwrap().len(), 2);
    assert_eq!(joined.update("k", |old| old.unwrap() + "!").await.unwrap().value, "ba!");
    assert!(copies(&store, "k").await.iter().all(|copy| copy.len() == 1));
}

pub async fn a_delete_removes_only_what_its_clock_covers(_: &Client, store: RawStore) {
    let store = everywhere(&store);
    let a = version("a", &[(10, 2)]);
    let b = version("b", &[(11, 1)]);
    store.put_exact("k", a.clone()).await.unwrap();
    store.put_exact("k", b.clone()).await.unwrap();
    assert!(!store.delete_version("k", VectorClock::new()).await.unwrap());
    assert!(store.delete_version("k", a.clock).await.unwrap());
    assert_eq!(store.get("k").await.unwrap(), [b]);
    // There is no tombstone.
    store.put_exact("k", version("older", &[(10, 1)])).await.unwrap();
}

pub async fn sizes_and_clocks_at_their_limits(_: &Client, store: RawStore) {
    let wide: Vec<_> = (1..=VectorClock::MAX_ID).map(|id| (id, 1)).collect();
    let bytes = |length: usize| (0..length).map(|index| (index % 251) as u8).collect::<Bytes>();
    for (key, put) in [
        (bytes(0), version("", &[])),
        (bytes(70_000), version(bytes(3 << 20), &[(0, 1)])),
        (bytes(1), version("v", &[(VectorClock::MAX_ID, VectorClock::MAX_COUNTER)])),
        (bytes(2), version("v", &wide)),
    ] {
        everywhere(&store).put_exact(key.clone(), put.clone()).await.unwrap();
        assert!(everywhere(&store).get(key).await.unwrap() == [put]);
    }
}

pub async fn concurrent_updates_lose_nothing(client: &Client, store: RawStore) {
    let name = store.definition().name;
    let writers = (0..4).map(async |_| {
        let client = Client::connect(client.config().clone()).await.unwrap();
        let store = client.store::<String>(&name).unwrap();
        for _ in 0..25 {
            store.update("k", |old| old.unwrap_or_default() + "x").await.unwrap();
        }
        client.flush().await;
    });
    join_all(writers).await;
    assert!(
        copies(&store, "k").await.iter().all(|copy| copy.len() == 1 && copy[0].value.len() == 100)
    );
}

pub async fn trailing_puts_do_not_revive_a_deleted_key(client: &Client, store: RawStore) {
    let keys: Vec<_> = (0..200).map(|number| Bytes::from(format!("k{number}"))).collect();
    let writers = keys.iter().zip([Route::Master, Route::Fanout].iter().cycle()).map(
        async |(key, &route)| {
            let store = store.with_route(route);
            for counter in 1..=3 {
                store.put_exact(key.clone(), version("v", &[(9, counter)])).await.unwrap();
            }
            store.delete_version(key.clone(), version("", &[(9, 3)]).clock).await.unwrap();
        },
    );
    join_all(writers).await;
    client.flush().await;
    assert_eq!(everywhere(&store).get_all(keys).await.unwrap().len(), 0);
}

pub async fn an_update_drops_no_sibling(_: &Client, store: RawStore) {
    let store = everywhere(&store);
    store.put_exact("k", version("old,B", &[(0, 1), (1, 1)])).await.unwrap();
    store.put_exact("k", version("old,C", &[(0, 2)])).await.unwrap();
    let typed = store.typed::<String>().unwrap();
    let refused = typed.update("k", |old| old.unwrap() + ",D").await.unwrap_err();
    assert!(matches!(refused, Error::Siblings(2)) && !refused.may_have_landed(), "{refused}");
    assert!(copies(&store, "k").await.iter().all(|copy| copy.len() == 2));
}

pub async fn a_program_that_puts_and_ends_reaches_every_replica(client: &Client, store: RawStore) {
    for number in 0..30 {
        let key = format!("k{number}");
        let (config, name, put) = (client.config().clone(), store.definition().name, key.clone());
        // A runtime that is dropped takes its tasks and sockets with it, as a program's end does.
        let program = tokio::task::spawn_blocking(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime.unwrap().block_on(async {
                Client::connect(config).await?.store::<String>(&name)?.put(put, "v").await
            })
        });
        program.await.unwrap().unwrap();
        // A server tells nobody when it has read the last request of a closed connection.
        let arrival = async { while copies(&store, &key).await.iter().any(Vec::is_empty) {} };
        let limit = std::time::Duration::from_secs(10);
        tokio::time::timeout(limit, arrival).await.expect("a replica never got the put");
    }
}

pub async fn reads_repair_and_coalesce(client: &Client, store: RawStore) {
    let keys: Vec<_> = (0..1200).map(|number| Bytes::from(format!("k{number}"))).collect();
    for key in &keys[..50] {
        let last = store.replica(store.replicas(key)[2]);
        last.put(key.clone(), version(key.clone(), &[(9, 1)])).await.unwrap();
    }
    assert_eq!(store.get_all(keys.clone()).await.unwrap().len(), 0);
    assert_eq!(everywhere(&store).get_all(keys.clone()).await.unwrap().len(), 50);
    client.flush().await;
    let store = store.coalescing();
    let before = client.stats().requests;
    let found = join_all(keys[..50].iter().map(|key| store.get(key.clone()))).await;
    assert!(keys.iter().zip(found).all(|(key, versions)| versions.unwrap()[0].value == key));
    assert!(client.stats().requests - before < 10);
}

pub fn two_replicas(store: &mut StoreDefinition) {
    store.replication_factor = 2;
}

pub async fn the_ring_agrees_with_the_servers(client: &Client, store: RawStore) {
    for key in (0..100).map(|number| Bytes::from(format!("é{number}"))) {
        for node in client.cluster().nodes() {
            let refusal = store.replica(node.id()).get(key.clone()).await.err();
            let expected =
                (!store.replicas(&key).contains(&node.id())).then_some(ErrorCode::INVALID_METADATA);
            assert_eq!(refusal.map(|error| error.failures()[0].cause.code().unwrap()), expected);
        }
    }
}

pub fn all_routing(store: &mut StoreDefinition) {
    store.strategy = RoutingStrategy::All;
}

pub async fn all_routing_reaches_every_node(client: &Client, store: RawStore) {
    let clock = store.put("k", "v").await.unwrap();
    client.flush().await;
    assert_eq!(
        copies(&store, "k").await,
        vec![[Versioned::new("v", clock)]; client.cluster().nodes().len()]
    );
}

pub fn server_routing(store: &mut StoreDefinition) {
    store.server_routed = true;
}

pub async fn a_server_routed_store_works(_: &Client, store: RawStore) {
    assert!(store.definition().server_routed);
    let clock = everywhere(&store).put("k", "v").await.unwrap();
    assert_eq!(copies(&store, "k").await, vec![[Versioned::new("v", clock)]; 3]);
}

pub fn compressed_json(store: &mut StoreDefinition) {
    let json = |schema: &str| {
        let mut serializer = SerializerDefinition::new("json");
        serializer.schemas.push((Some(1), schema.to_owned()));
        serializer
    };
    store.key_serializer = json("'int32'");
    store.value_serializer = json("{'name':'string', 'scores':['float32']}");
    store.value_serializer.compression = Some("gzip".to_owned());
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Player {
    name: Option<String>,
    scores: Vec<f32>,
}

pub async fn typed_values_come_back(_: &Client, store: RawStore) {
    let players = store.typed::<Json<Player>>().unwrap();
    let player = Json(Player { name: None, scores: vec![0.1, -2.0] });
    players.put(7, &player).await.unwrap();
    let found = players.get_all([8, 7]).await.unwrap();
    assert_eq!(
        found.into_iter().map(|found| found.map(|found| found.value)).collect::<Vec<_>>(),
        [None, Some(player)]
    );
    assert!(store.get(&[1, 0, 0, 0, 7][..]).await.unwrap()[0].value.starts_with(&[0x1f, 0x8b]));
    assert!(
        players.put(7, "a string").await.unwrap_err().to_string().contains("expected an object")
    );
}

pub async fn an_exact_put_is_dated_unless_it_has_a_time(client: &Client, store: RawStore) {
    let before = store.put("other", "v").await.unwrap().timestamp();
    store.put_exact("k", version("v", &[(100, 1)])).await.unwrap();
    let mut copied = version("v", &[(100, 1)]);
    copied.clock = copied.clock.with_timestamp(7);
    store.put_exact("copied", copied).await.unwrap();
    client.flush().await;
    assert!(store.get("k").await.unwrap()[0].clock.timestamp() >= before);
    assert_eq!(store.get("copied").await.unwrap()[0].clock.timestamp(), 7);
}

pub fn small_numbers(store: &mut StoreDefinition) {
    store.value_serializer = SerializerDefinition::new("json");
    store.value_serializer.schemas.push((Some(0), r#""int8""#.to_owned()));
}

pub async fn a_typed_store_learns_a_new_schema(client: &Client, store: RawStore) {
    let numbers = store.typed::<i32>().unwrap();
    numbers.put("k", 1000).await.unwrap_err();
    let mut grown = StoreDefinition::clone(&store.definition());
    grown.value_serializer.schemas.push((Some(1), r#""int32""#.to_owned()));
    let admin = Admin::from(client);
    let mut reports = admin.delete_store(&grown.name).await;
    reports.extend(admin.add_store(&grown).await.unwrap());
    reports.into_iter().for_each(|report| report.outcome.unwrap());

    let other = Client::connect(client.config().clone()).await.unwrap();
    other.store::<i32>(&grown.name).unwrap().put("k", 1000).await.unwrap();
    other.flush().await;
    assert_eq!(numbers.get("k").await.unwrap().unwrap().value, 1000);
    numbers.put("k", 2000).await.unwrap();
}
