//! Keeping a client's metadata up to date.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use futures_util::future::BoxFuture;

use super::bootstrap;
use super::topology::Topology;
use super::view::Shared;
use crate::env::Address;
use crate::{Error, Stores};

/// What a refresh makes of an open store that the answering node does not list.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unlisted {
    Forget,
    /// Nodes can disagree, and one that lacks a store must not end its use on the others.
    Keep,
}

impl Shared {
    /// Asks the bootstrap addresses, and then the nodes last known.
    pub(super) fn refresh(&self, unlisted: Unlisted) -> BoxFuture<'_, Result<(), Error>> {
        Box::pin(async move {
            if self.refresh_from(&self.context.config.bootstrap, unlisted).await.is_ok() {
                return Ok(());
            }
            let nodes: Vec<_> =
                self.topology().peers.iter().map(|peer| peer.address().clone()).collect();
            self.refresh_from(&nodes, unlisted).await
        })
    }

    pub(super) async fn refresh_from(
        &self,
        sources: &[Address],
        unlisted: Unlisted,
    ) -> Result<(), Error> {
        let refreshes = &self.context.counters.refreshes;
        let begun_before = refreshes.get();
        let mut last_success = self.refreshing.lock().await;
        // One that began after we asked is as good as our own.
        if *last_success > begun_before {
            return Ok(());
        }
        refreshes.raise();
        let (cluster, mut stores) = bootstrap::fetch(&self.context.config, sources).await?;
        *last_success = refreshes.get();
        if unlisted == Unlisted::Keep {
            self.keep_open_stores(&mut stores);
        }
        let mut topology = self.topology.lock();
        if cluster != *topology.cluster || stores != *topology.stores {
            topology.replaced.store(true, Relaxed);
            *topology = Topology::new(&self.context, cluster, stores, &topology.peers);
        }
        Ok(())
    }

    fn keep_open_stores(&self, stores: &mut Stores) {
        let known = self.topology();
        let views = self.views.lock();
        let open = views.iter().filter(|(_, view)| view.strong_count() > 0);
        for definition in open.filter_map(|(name, _)| known.stores.get(name)) {
            stores.add_if_missing(definition);
        }
    }

    /// From now on, reads the metadata at each interval for as long as the client lives.
    pub(super) fn start_polling(self: &Arc<Self>) {
        let config = &self.context.config;
        let Some(interval) = config.metadata_interval else { return };
        self.polling.get_or_init(|| {
            let env = config.env.clone();
            let client = Arc::downgrade(self);
            let mut due = self.connected_at.saturating_add(interval);
            config.env.start(async move {
                loop {
                    env.sleep_until(due).await;
                    let Some(shared) = Weak::upgrade(&client) else { return };
                    if let Err(error) = shared.refresh(Unlisted::Keep).await {
                        tracing::debug!("the metadata may be out of date: {error}");
                    }
                    due = env.now().saturating_add(interval);
                }
            })
        });
    }
}
