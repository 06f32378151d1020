//! Reading and writing the replicas of many keys, for `check` and `restore`.

use std::collections::BTreeMap;
use std::sync::Once;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use vlab_console::connect::explain;
use vlab_console::exit::{Failure, Outcome};
use vlab_console::output;
use voldemort_proto::admin::Admin;
use voldemort_proto::{Client, Copies, Error, ErrorCode, RawStore, StoreDefinition, Versioned};

use super::survey::{Survey, listed};

const BATCH_KEYS: usize = 1000;
const BATCH_BYTES: usize = 4 << 20;
const PUTS_IN_FLIGHT: usize = 48;

/// A node may pause for a moment. These are the waits between attempts.
const RETRY_PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_secs(2)];

/// A node judges its quota by the rate over the last minute or so, and refuses every request until
/// a burst has passed out of that. Only a quota of next to nothing refuses one for longer than this.
const QUOTA_PATIENCE: Duration = Duration::from_secs(300);
const QUOTA_PAUSE: Duration = Duration::from_millis(250);

/// A store on the nodes that the command acts on.
pub struct Replicas {
    pub definition: StoreDefinition,
    store: RawStore,
    nodes: Vec<u16>,
}

/// One version for one node.
pub struct Put {
    pub node: u16,
    pub key: Bytes,
    pub version: Versioned,
}

impl Replicas {
    /// Fails unless every node is up and has the store.
    pub async fn open(client: &Client, admin: &Admin, name: &str, writes: bool) -> Outcome<Self> {
        let survey = Survey::take(admin).await;
        let definition = survey.store_with_data(name)?.clone();
        if writes && definition.is_read_only() {
            return Err(Failure::bad_input(Error::ReadOnly(name.to_owned())));
        }
        let lacking = survey.lacking(name);
        if !lacking.is_empty() {
            return Err(Failure::failed(format!(
                "store {name:?} is missing on node {}; `vlab store add --if-missing` adds it there",
                listed(lacking)
            )));
        }
        // Plain, so that copies keep their timestamps and the ring stays as it is.
        let store = client.raw_store(name).map_err(explain)?.plain();
        Ok(Self { definition, store, nodes: survey.holders(name) })
    }

    /// The nodes acted on that should hold `key`.
    pub fn of(&self, key: &[u8]) -> impl Iterator<Item = u16> + use<'_> {
        self.store.replicas(key).into_iter().filter(|node| self.nodes.contains(node))
    }

    /// The copies of each key, in the order of the keys.
    pub async fn read(&self, keys: &[Bytes]) -> Outcome<Vec<Copies>> {
        let mut by_node: BTreeMap<u16, Vec<Bytes>> = BTreeMap::new();
        for key in keys {
            self.of(key).for_each(|node| by_node.entry(node).or_default().push(key.clone()));
        }
        let reads = by_node.into_iter().map(async |(node, keys)| {
            let found =
                retried(async || self.store.replica(node).get_all(keys.clone()).await).await;
            found.map(|found| (node, found))
        });
        let mut found = BTreeMap::from_iter(try_join_all(reads).await.map_err(explain)?);
        let copies = keys.iter().map(|key| {
            let held = |node| {
                (node, found.get_mut(&node).and_then(|it| it.remove(key)).unwrap_or_default())
            };
            self.of(key).map(held).collect()
        });
        Ok(copies.collect())
    }

    pub async fn write(&self, puts: Vec<Put>) -> Outcome<()> {
        let writes = stream::iter(puts).map(async |Put { node, key, version }| {
            let replica = self.store.replica(node);
            match retried(async || replica.put(key.clone(), version.clone()).await).await {
                // The node has got this version or a later one since it was read.
                Err(error) if error.is_obsolete() => Ok(()),
                outcome => outcome,
            }
        });
        writes.buffer_unordered(PUTS_IN_FLIGHT).try_collect().await.map_err(explain)
    }
}

impl Put {
    /// The puts that give each of `versions` to the nodes that lack it.
    pub fn filling(key: &Bytes, copies: &Copies, versions: &[Versioned]) -> Vec<Self> {
        let puts = versions.iter().flat_map(|version| {
            copies.lacking(version).map(|node| Self {
                node,
                key: key.clone(),
                version: version.clone(),
            })
        });
        puts.collect()
    }
}

async fn retried<T>(call: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    static TOLD_OF_QUOTA: Once = Once::new();
    let start = Instant::now();
    let mut pauses = RETRY_PAUSES.into_iter();
    loop {
        let error = match call().await {
            Err(error) if error.is_transient() => error,
            outcome => return outcome,
        };
        let pause = if is_over_quota(&error) && start.elapsed() < QUOTA_PATIENCE {
            TOLD_OF_QUOTA
                .call_once(|| output::note("Slowing down to keep within the store's quota."));
            QUOTA_PAUSE
        } else {
            pauses.next().ok_or(error)?
        };
        tokio::time::sleep(pause).await;
    }
}

fn is_over_quota(error: &Error) -> bool {
    error.failures().iter().any(|failure| failure.cause.code() == Some(ErrorCode::QUOTA_EXCEEDED))
}

/// Keys to be handled together, few and small enough for their replies to fit in memory.
#[derive(Default)]
pub struct Batch {
    entries: BTreeMap<Bytes, Vec<Versioned>>,
    bytes: usize,
}

impl Batch {
    pub fn add(&mut self, key: Bytes, versions: Vec<Versioned>) {
        self.bytes += key.len() + versions.iter().map(|it| it.value.len()).sum::<usize>();
        self.entries.entry(key).or_default().extend(versions);
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() >= BATCH_KEYS || self.bytes >= BATCH_BYTES
    }

    /// Empties it into its keys, and the versions of each.
    pub fn take(&mut self) -> (Vec<Bytes>, Vec<Vec<Versioned>>) {
        std::mem::take(self).entries.into_iter().unzip()
    }
}
