//! A store whose keys and values are bytes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use super::read::Readable;
use super::request::{self, Reply};
use super::view::{Options, View};
use super::write::{Intent, Written};
use super::{Quorum, Route};
use crate::versioned::merged_clock;
use crate::{Error, Placement, StoreDefinition, VectorClock, Versioned};

/// How often a call is made in all when the cluster keeps changing under it.
const BOOTSTRAP_ATTEMPTS: u32 = 3;
/// How often a read-modify-write is tried before its conflict is reported.
const CONFLICT_ATTEMPTS: u32 = 100;

/// A store whose keys and values are bytes, whatever its serializers say.
///
/// Clones are cheap and share the client's connections, so a setting is overridden for one call
/// by making it on a clone. Dropping any future is safe: a write that has begun runs to its end.
#[derive(Clone)]
pub struct RawStore {
    view: Arc<Mutex<Arc<View>>>,
    pub(super) options: Options,
}

impl std::fmt::Debug for RawStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = &self.last_view().name;
        f.debug_struct("RawStore").field("name", name).field("options", &self.options).finish()
    }
}

impl RawStore {
    pub(super) fn new(view: Arc<View>) -> Result<Self, Error> {
        let config = &view.shared.context.config;
        let route = config.route;
        let quorum = config.quorum;
        let options = Options {
            route,
            quorum: None,
            plain: false,
            coalesce: false,
            partial_deletes: false,
            only: None,
        };
        let store = Self { view: Arc::new(Mutex::new(view)), options };
        quorum.map_or(Ok(store.clone()), |quorum| store.with_quorum(quorum))
    }

    pub(super) fn with(&self, options: Options) -> Self {
        Self { view: Arc::clone(&self.view), options }
    }

    /// This store on another route.
    #[must_use]
    pub fn with_route(&self, route: Route) -> Self {
        self.with(Options { route, ..self.options })
    }

    /// This store with another quorum, which must fit its replication factor.
    pub fn with_quorum(&self, quorum: Quorum) -> Result<Self, Error> {
        let view = self.last_view();
        let quorum = quorum.check(&view.definition.name, view.replication_factor())?;
        Ok(self.with(Options { quorum: Some(quorum), ..self.options }))
    }

    /// This store doing only what each call says, for experiments that count requests.
    ///
    /// It has no hinted handoff, read repair, preferred counts or polling of the metadata. It goes
    /// by clocks alone: reads report no [`Conflict`](crate::Conflict), and exact puts get no time.
    /// A write, even a delete, returns as soon as W replicas have it, and may not have been sent
    /// to the others until [`flush`](crate::Client::flush).
    #[must_use]
    pub fn plain(&self) -> Self {
        self.with(Options { plain: true, ..self.options })
    }

    /// This store with concurrent gets gathered into one request per node.
    ///
    /// It raises the rate severalfold when many tasks read at once; in exchange a get may wait
    /// for the batch ahead of it. It applies at R=1 on the master route.
    #[must_use]
    pub fn coalescing(&self) -> Self {
        self.with(Options { coalesce: true, ..self.options })
    }

    /// This store with deletes that need only the quorum, as in the Java client.
    ///
    /// A replica that misses such a delete keeps the key, and a later read can bring it back.
    #[must_use]
    pub fn with_partial_deletes(&self) -> Self {
        self.with(Options { partial_deletes: true, ..self.options })
    }

    /// The store's settings, as the cluster gave them.
    pub fn definition(&self) -> StoreDefinition {
        self.last_view().definition.clone()
    }

    /// N: how many nodes hold each key.
    pub fn replication_factor(&self) -> usize {
        self.last_view().replication_factor()
    }

    /// The quorum in force.
    pub fn quorum(&self) -> Quorum {
        self.last_view().quorum(self.options)
    }

    /// The ids of the nodes that hold `key`, in order of preference.
    pub fn replicas(&self, key: &[u8]) -> Vec<u16> {
        self.placement(key).nodes
    }

    /// The partitions and nodes that hold `key`.
    pub fn placement(&self, key: &[u8]) -> Placement {
        self.last_view().ring.placement(key).clone()
    }

    /// The versions of `key` that no other supersedes, the [`latest`](crate::latest) first.
    ///
    /// There are none if the key is absent, and several after concurrent writes or if the replicas
    /// that were read are in [`Conflict`](crate::Conflict).
    pub async fn get(&self, key: impl Into<Bytes>) -> Result<Vec<Versioned>, Error> {
        let key = key.into();
        if self.options.coalesce
            && let Some(answer) = self.view()?.join_batch(&key, self.options)
            && let Ok(versions) = answer.await
        {
            return Ok(versions);
        }
        self.read(&key, self.options).await
    }

    /// As [`get`](Self::get), without the values.
    pub async fn get_versions(&self, key: impl Into<Bytes>) -> Result<Vec<VectorClock>, Error> {
        self.read(&key.into(), self.options).await
    }

    /// As [`get`](Self::get) for many keys, in few requests. Absent keys are left out.
    pub async fn get_all(
        &self,
        keys: impl IntoIterator<Item = impl Into<Bytes>>,
    ) -> Result<BTreeMap<Bytes, Vec<Versioned>>, Error> {
        self.read_all(keys.into_iter().map(Into::into).collect()).await
    }

    /// Replaces whatever `key` holds, and returns the new version.
    pub async fn put(
        &self,
        key: impl Into<Bytes>,
        value: impl Into<Bytes>,
    ) -> Result<VectorClock, Error> {
        let key = key.into();
        let value = value.into();
        let mut conflicts = 0;
        loop {
            let clocks: Vec<VectorClock> = self.read(&key, self.via_master()).await?;
            let put = Versioned::new(value.clone(), merged_clock(&clocks).unwrap_or_default());
            match self.put_versioned(key.clone(), put).await {
                Err(error) if error.is_obsolete() => self.back_off(&mut conflicts, error).await?,
                outcome => return outcome,
            }
        }
    }

    /// Replaces the version that `versioned.clock` names, and returns the new version.
    ///
    /// On either route, the key's master raises its counter and takes the put before the other
    /// replicas see it. If somebody else wrote first, the error [is obsolete](Error::is_obsolete).
    /// The empty clock stands for an absent key.
    pub async fn put_versioned(
        &self,
        key: impl Into<Bytes>,
        versioned: Versioned,
    ) -> Result<VectorClock, Error> {
        Ok(self.write(&key.into(), Intent::Increment(versioned)).await?.clock)
    }

    /// Puts under exactly the clock given, for writers that number their own versions.
    ///
    /// No two values may ever share a clock. After a failure, the same put may be made again:
    /// replicas that took it the first time count toward its quorum.
    ///
    /// Its timestamp, by which retention deletes, is the present, unless the clock was read from a
    /// node or has been [given one](VectorClock::with_timestamp) since its counters were set.
    pub async fn put_exact(
        &self,
        key: impl Into<Bytes>,
        mut versioned: Versioned,
    ) -> Result<(), Error> {
        if !self.options.plain {
            versioned.clock = versioned.clock.dated(self.view()?.timestamp());
        }
        self.write(&key.into(), Intent::Exact(versioned)).await.map(drop)
    }

    /// Reads `key`, passes its siblings to `change` and writes the result, starting again if
    /// somebody else wrote in between.
    ///
    /// A put that [may have landed](Error::may_have_landed) is reported rather than tried again.
    pub async fn update<V: Into<Bytes>>(
        &self,
        key: impl Into<Bytes>,
        mut change: impl FnMut(Vec<Versioned>) -> V,
    ) -> Result<Versioned, Error> {
        self.try_update(key.into(), |siblings| Ok(change(siblings).into())).await
    }

    pub(crate) async fn try_update(
        &self,
        key: Bytes,
        mut change: impl FnMut(Vec<Versioned>) -> Result<Bytes, Error>,
    ) -> Result<Versioned, Error> {
        let mut conflicts = 0;
        loop {
            let siblings: Vec<Versioned> = self.read(&key, self.via_master()).await?;
            let clock = merged_clock(&siblings).unwrap_or_default();
            let value = change(siblings)?;
            match self.put_versioned(key.clone(), Versioned::new(value.clone(), clock)).await {
                Err(error) if error.is_obsolete() && !error.may_have_landed() => {
                    self.back_off(&mut conflicts, error).await?;
                }
                outcome => return outcome.map(|clock| Versioned { value, clock }),
            }
        }
    }

    /// Deletes every version of `key`. False if there was none.
    ///
    /// It needs every replica, whatever the quorum, since one that kept the key would bring it back.
    /// If one is down or [rebalancing](Error::Rebalancing), it fails and changes nothing.
    pub async fn delete(&self, key: impl Into<Bytes>) -> Result<bool, Error> {
        let key = key.into();
        let view = self.writable_view()?;
        let options = if self.options.deletes_everywhere() {
            view.on_every_replica(&key, self.via_master())
        } else {
            let all_that_are_up = self.quorum().preferring(self.replication_factor(), 0);
            Options { quorum: Some(all_that_are_up), plain: false, ..self.via_master() }
        };
        let clocks: Vec<VectorClock> =
            self.read(&key, options).await.map_err(|error| error.during("delete"))?;
        let Some(clock) = merged_clock(&clocks) else { return Ok(false) };
        self.delete_version(key, clock).await.map(|_| true)
    }

    /// Deletes the versions that `clock` covers, on the same terms as [`delete`](Self::delete).
    /// True if a replica that was waited for had any.
    pub async fn delete_version(
        &self,
        key: impl Into<Bytes>,
        clock: VectorClock,
    ) -> Result<bool, Error> {
        Ok(self.write(&key.into(), Intent::Delete(clock)).await?.applied)
    }

    /// A version to write above must come from the master; the quickest replica may be behind.
    fn via_master(&self) -> Options {
        Options { route: Route::Master, ..self.options }
    }

    async fn read<I: Readable>(&self, key: &Bytes, options: Options) -> Result<Vec<I>, Error>
    where
        Vec<I>: Reply,
    {
        let mut attempts = 0;
        loop {
            let view = self.view()?;
            let mut first = None;
            if let Some(place) = view.sole_replica(key, options)
                && let Some(seat) = view.peer(place).pool.free_seat()
            {
                match view.peer(place).read_from(seat, request::get(&view.name, key)?).await {
                    Ok(versions) if versions.len() < 2 => return Ok(versions),
                    siblings_or_failure => first = Some((place, siblings_or_failure)),
                }
            }
            match I::read_by_plan(&view, key, options, first).await {
                Err(_) if cluster_changed(&view, &mut attempts) => {}
                outcome => return outcome,
            }
        }
    }

    fn read_all(
        &self,
        mut keys: Vec<Bytes>,
    ) -> BoxFuture<'_, Result<BTreeMap<Bytes, Vec<Versioned>>, Error>> {
        keys.sort_unstable();
        keys.dedup();
        Box::pin(async move {
            let mut attempts = 0;
            loop {
                let view = self.view()?;
                match view.get_all(&keys, self.options).await {
                    Err(_) if cluster_changed(&view, &mut attempts) => {}
                    outcome => return outcome,
                }
            }
        })
    }

    async fn write(&self, key: &Bytes, intent: Intent) -> Result<Written, Error> {
        let mut attempts = 0;
        let mut landed = false;
        loop {
            let view = self.writable_view()?;
            let written = match &intent {
                Intent::Delete(clock) if self.options.deletes_everywhere() => {
                    view.delete_everywhere(key, clock, self.options).await
                }
                _ => view.write(key, &intent, self.options).await,
            };
            let error = match written {
                Ok(written) => return Ok(written),
                Err(error) => error,
            };
            landed |= error.may_have_landed();
            // Raising the counter a second time would apply the put twice.
            let repeatable = !(landed && matches!(intent, Intent::Increment(_)));
            if error.is_obsolete() || !repeatable || !cluster_changed(&view, &mut attempts) {
                return Err(error.or_landed(landed));
            }
        }
    }

    /// Waits a random time that grows with the conflicts so far, or gives up with `error`.
    async fn back_off(&self, conflicts: &mut u32, error: Error) -> Result<(), Error> {
        *conflicts += 1;
        if *conflicts == CONFLICT_ATTEMPTS {
            return Err(error);
        }
        let env = self.last_view().env().clone();
        let longest_micros = 250 << (*conflicts).min(9);
        env.sleep(Duration::from_micros((env.unique() >> 32) % longest_micros)).await;
        Ok(())
    }

    /// A server closes the connection on a delete in a read-only store, as if it might have landed.
    fn writable_view(&self) -> Result<Arc<View>, Error> {
        let view = self.view()?;
        if view.is_read_only {
            Err(Error::ReadOnly(view.definition.name.clone()))
        } else {
            Ok(view)
        }
    }

    /// The view to make a call on.
    fn view(&self) -> Result<Arc<View>, Error> {
        let view = self.current_view()?;
        if !self.options.plain {
            view.shared.start_polling();
        }
        Ok(view)
    }

    fn current_view(&self) -> Result<Arc<View>, Error> {
        let mut view = self.view.lock();
        if !view.is_current() {
            *view = view.shared.view(&view.definition.name)?;
        }
        Ok(Arc::clone(&view))
    }

    /// The current view, or the last one if the store has since been deleted.
    pub(super) fn last_view(&self) -> Arc<View> {
        self.current_view().unwrap_or_else(|_| Arc::clone(&self.view.lock()))
    }
}

/// Whether a failed call should be made again, because it was routed by old metadata.
fn cluster_changed(view: &View, attempts: &mut u32) -> bool {
    *attempts += 1;
    !view.is_current() && *attempts < BOOTSTRAP_ATTEMPTS
}
