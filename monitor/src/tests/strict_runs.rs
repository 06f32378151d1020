//! Seeded strict runs with faults: a clique of one-node clients over a store that lags.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::{Answer, Intent, OwnNode, Reporter};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use voldemort_proto::env::Env;
use voldemort_proto::env::sim::{Direction, crash};

use super::support::*;

const SHARDS: u32 = 2;
const WRITES: usize = 20;

/// A stored node. Its value is the number of granted writes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Record {
    version: u64,
    value: usize,
}

#[derive(Debug, Default, PartialEq)]
struct Store {
    /// Each node's puts in order, with the time from which others can read them.
    puts: Vec<Vec<(Duration, Record)>>,
    /// Each node's granted writes, as the values of all nodes that each had read.
    actions: Vec<Vec<Vec<usize>>>,
}

impl Store {
    fn read(&self, node: u32, now: Duration) -> Record {
        let visible = self.puts[node as usize].iter().rfind(|(from, _)| *from <= now);
        visible.map(|put| put.1).unwrap_or_default()
    }

    /// Of any two writes, the one or the other has read its rival.
    fn assert_serial(&self, seed: u64) {
        let all = || {
            let nodes = self.actions.iter().enumerate();
            nodes.flat_map(|(node, own)| own.iter().map(move |read| (node, read)))
        };
        for ((a, a_read), (b, b_read)) in all().flat_map(|a| all().map(move |b| (a, b))) {
            assert!(a == b || a_read[b] > b_read[b] || b_read[a] > a_read[a], "seed {seed}");
        }
    }
}

async fn work(env: Env, reporter: Reporter, store: Arc<Mutex<Store>>, own: OwnNode, seed: u64) {
    let mut rng = StdRng::seed_from_u64(seed);
    let id = own.id;
    let nodes = own.foreign_neighbours.len() as u32 + 1;
    let value = store.lock().unwrap().actions[id as usize].len();
    let mut record = Record { version: own.version, value };
    store.lock().unwrap().puts[id as usize].push((env.now(), record));
    reporter.announce([own.clone()]);
    while record.value < WRITES {
        env.sleep(ms(rng.random_range(1..30))).await;
        let mut read: Vec<_> =
            (0..nodes).map(|k| store.lock().unwrap().read(k, env.now())).collect();
        read[id as usize] = record;
        record.version += 1;
        let intents = own.foreign_neighbours.iter().map(|&other| Intent {
            edge: (id.min(other), id.max(other)),
            side: u8::from(id > other),
            write: record.version,
            read: read[other as usize].version,
        });
        let answer = reporter.request_grant(&intents.collect::<Vec<_>>(), ms(50)).await;
        let mut store = store.lock().unwrap();
        if answer == Answer::Granted {
            store.actions[id as usize].push(read.iter().map(|it| it.value).collect());
            record.value += 1;
        }
        // Mostly a moment, but at times long enough to outlast a monitor's restart.
        let lag = if rng.random_bool(0.2) { 200 } else { 5 };
        store.puts[id as usize].push((env.now() + ms(rng.random_range(0..lag)), record));
    }
}

fn run(seed: u64) -> Store {
    simulate(async |lab| {
        let mut rng = StdRng::seed_from_u64(seed);
        let nodes = rng.random_range(2..=4u32);
        let puts = vec![Vec::new(); nodes as usize];
        let store = Arc::new(Mutex::new(Store { puts, actions: vec![Vec::new(); nodes as usize] }));
        let mut servers = lab.monitors(SHARDS).await;
        let start = |id: u32, incarnation: u32, servers: &[Server]| {
            let env = lab.process(id);
            let reporter = reporter(env.clone(), id, incarnation, servers);
            let foreign_neighbours = (0..nodes).filter(|&other| other != id).collect();
            let own = OwnNode { id, version: u64::from(incarnation) << 32, foreign_neighbours };
            let seed = seed << 16 | u64::from(incarnation << 8 | id);
            env.spawn(work(env.clone(), reporter.clone(), store.clone(), own, seed));
            (env, reporter)
        };
        let mut clients: Vec<_> = (0..nodes).map(|id| start(id, 0, &servers)).collect();

        for round in 1..=20 {
            lab.env.sleep(ms(rng.random_range(0..100))).await;
            let id = rng.random_range(0..nodes);
            let shard = rng.random_range(0..SHARDS);
            let direction = [Direction::ToServer, Direction::ToClient][rng.random_range(0..2)];
            match rng.random_range(0..6) {
                0 => lab.disturb(id, direction, Trouble::Slow(ms(rng.random_range(0..100)))),
                1 => lab.disturb(id, direction, Trouble::Reset),
                2 => {
                    crash(&clients[id as usize].0);
                    clients[id as usize] = start(id, round, &servers);
                }
                3 => {
                    // Half of the time the old process lives on, and serves the stragglers.
                    if rng.random() {
                        crash(&servers[shard as usize].env);
                    }
                    servers[shard as usize] = lab
                        .monitor(|it| {
                            (it.shard, it.shards, it.generation) = (shard, SHARDS, round.into())
                        })
                        .await;
                    for (_, reporter) in &clients {
                        reporter.set_address(shard, servers[shard as usize].address.clone());
                        lab.env.sleep(ms(rng.random_range(0..20))).await;
                    }
                }
                _ => lab.heal(),
            }
        }
        lab.heal();
        while store.lock().unwrap().actions.iter().any(|own| own.len() < WRITES) {
            assert!(lab.env.now() < 5 * LONG, "seed {seed} starves");
            lab.env.sleep(ms(100)).await;
        }
        std::mem::take(&mut *store.lock().unwrap())
    })
}

#[test]
fn granted_writes_are_serial_and_nobody_starves() {
    (0..100).for_each(|seed| run(seed).assert_serial(seed));
}

#[test]
fn a_seed_repeats_exactly() {
    assert_eq!(run(7), run(7));
}
