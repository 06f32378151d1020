//! A store that holds runs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use voldemort_proto::Client;
use voldemort_proto::env::{Address, Env};

use super::{Need, Replicas, Retry};
use crate::error::RunError;
use crate::records::{RUN_LIST, check_id};

/// How long a step that somebody is waiting on retries a failing store.
const BRIEF_RETRY: Duration = Duration::from_secs(3);

/// A connection to the store that holds the runs. Its traffic does not go through a run's proxies.
#[derive(Clone, Debug)]
pub struct Lab {
    pub(crate) env: Env,
    client: Client,
    pub(super) store_name: Arc<str>,
    pub(crate) replicas: Replicas,
}

impl Lab {
    /// Uses `store` through `client`, which must have been made under `env`.
    pub fn new(env: &Env, client: Client, store: &str) -> Result<Self, RunError> {
        let replicas = Replicas::new(env.clone(), client.raw_store(store)?.plain(), Duration::ZERO);
        Ok(Self { env: env.clone(), client, store_name: store.into(), replicas })
    }

    /// The client underneath.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// How many copies of each key the store keeps.
    pub fn replica_count(&self) -> usize {
        self.replicas.store().replicas(&RUN_LIST).len()
    }

    /// The ids of the runs in the store, sorted.
    pub fn runs(&self) -> BoxFuture<'_, Result<Vec<String>, RunError>> {
        Box::pin(async move {
            let copies = self.replicas.read(RUN_LIST, Need::Reachable).await?;
            let ids = copies.versions().filter_map(|entry| str::from_utf8(&entry.value).ok());
            let mut ids: Vec<_> =
                ids.filter(|id| check_id(id).is_ok()).map(str::to_owned).collect();
            ids.sort();
            ids.dedup();
            Ok(ids)
        })
    }

    /// Each node with the address at which this process reaches it.
    pub(crate) fn node_addresses(&self) -> Vec<(u16, Address)> {
        let ids: Vec<_> = self.client.cluster().nodes().iter().map(|node| node.id()).collect();
        ids.into_iter().filter_map(|id| Some((id, self.client.address_of(id)?))).collect()
    }

    pub(crate) fn brief_retry(&self) -> Retry {
        Retry::new(&self.env, Some(BRIEF_RETRY))
    }
}
