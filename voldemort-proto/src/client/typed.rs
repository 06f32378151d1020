//! A store whose keys and values pass through its serializers.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use super::RawStore;
use crate::versioned::merged_clock;
use crate::{Decode, Encode, Error, Serializer, VectorClock, Versioned, resolve};

type Resolver<V> = dyn Fn(Vec<Versioned<V>>) -> V + Send + Sync;

/// A store whose keys and values are serialized as its definition says, so that Java clients can
/// share it. `V` is the type that values are read as.
///
/// Each method does what its namesake on [`RawStore`] does.
///
/// ```
/// # use voldemort_proto::{Client, ClientConfig, env::Env, standin::StandIn};
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let cluster = StandIn::start(&Env::real(), 3).await?;
/// # let client = Client::connect(ClientConfig::new(cluster.bootstrap())).await?;
/// let carts = client.store::<String>("test")?.with_resolver(|siblings| {
///     siblings.into_iter().map(|cart| cart.value).collect::<Vec<_>>().join(",")
/// });
/// carts.put("ada", "tea").await?;
/// carts.update("ada", |cart| cart.unwrap_or_default() + ",milk").await?;
/// assert_eq!(carts.get("ada").await?.unwrap().value, "tea,milk");
/// # Ok(()) }
/// ```
pub struct Store<V> {
    raw: RawStore,
    keys: Arc<Serializer>,
    values: Arc<Serializer>,
    resolver: Option<Arc<Resolver<V>>>,
}

impl RawStore {
    /// This store through its serializers, with this handle's route, quorum and other settings.
    pub fn typed<V>(&self) -> Result<Store<V>, Error> {
        let definition = self.definition();
        Ok(Store {
            raw: self.clone(),
            keys: Arc::new(Serializer::for_keys(&definition.key_serializer)?),
            values: Arc::new(Serializer::new(&definition.value_serializer)?),
            resolver: None,
        })
    }
}

impl<V: Decode> Store<V> {
    /// This store with `resolver` making one value out of siblings, in place of [`resolve`].
    ///
    /// It is called only when there are several, and gets them in an order that all clients share.
    #[must_use]
    pub fn with_resolver(
        &self,
        resolver: impl Fn(Vec<Versioned<V>>) -> V + Send + Sync + 'static,
    ) -> Self {
        Self { resolver: Some(Arc::new(resolver)), ..self.clone() }
    }

    /// The same store as bytes.
    pub fn raw(&self) -> &RawStore {
        &self.raw
    }

    /// The value of `key`, with any siblings resolved, under a clock that covers them all.
    pub async fn get(&self, key: impl Encode) -> Result<Option<Versioned<V>>, Error> {
        self.resolved(self.raw.get(self.keys.encode(&key)?).await?)
    }

    /// Every sibling of `key`, unresolved.
    pub async fn get_siblings(&self, key: impl Encode) -> Result<Vec<Versioned<V>>, Error> {
        self.decoded(self.raw.get(self.keys.encode(&key)?).await?)
    }

    /// The value of each key, in the order of the keys.
    pub async fn get_all(
        &self,
        keys: impl IntoIterator<Item = impl Encode>,
    ) -> Result<Vec<Option<Versioned<V>>>, Error> {
        let keys: Vec<Bytes> =
            keys.into_iter().map(|key| self.keys.encode(&key)).collect::<Result<_, _>>()?;
        let found = self.raw.get_all(keys.clone()).await?;
        keys.iter().map(|key| self.resolved(found.get(key).cloned().unwrap_or_default())).collect()
    }

    /// Replaces whatever `key` holds.
    pub async fn put(&self, key: impl Encode, value: impl Encode) -> Result<VectorClock, Error> {
        self.raw.put(self.keys.encode(&key)?, self.values.encode(&value)?).await
    }

    /// Replaces the version that `versioned.clock` names, unless somebody else has.
    pub async fn put_versioned(
        &self,
        key: impl Encode,
        versioned: Versioned<impl Encode>,
    ) -> Result<VectorClock, Error> {
        let versioned = Versioned::new(self.values.encode(&versioned.value)?, versioned.clock);
        self.raw.put_versioned(self.keys.encode(&key)?, versioned).await
    }

    /// Reads, changes and writes `key`, starting again if somebody else wrote in between.
    pub async fn update(
        &self,
        key: impl Encode,
        mut change: impl FnMut(Option<V>) -> V,
    ) -> Result<Versioned<V>, Error>
    where
        V: Encode,
    {
        let change = |siblings| {
            let value = change(self.resolved(siblings)?.map(|current| current.value));
            Ok(self.values.encode(&value)?)
        };
        self.decode(self.raw.try_update(self.keys.encode(&key)?, change).await?)
    }

    /// Deletes `key`. False if it was absent.
    pub async fn delete(&self, key: impl Encode) -> Result<bool, Error> {
        self.raw.delete(self.keys.encode(&key)?).await
    }

    fn resolved(&self, siblings: Vec<Versioned>) -> Result<Option<Versioned<V>>, Error> {
        match &self.resolver {
            Some(resolver) if siblings.len() > 1 => {
                let clock = merged_clock(&siblings).unwrap_or_default();
                Ok(Some(Versioned { value: resolver(self.decoded(siblings)?), clock }))
            }
            _ => resolve(siblings).map(|winner| self.decode(winner)).transpose(),
        }
    }

    fn decoded(&self, versions: Vec<Versioned>) -> Result<Vec<Versioned<V>>, Error> {
        versions.into_iter().map(|version| self.decode(version)).collect()
    }

    fn decode(&self, version: Versioned) -> Result<Versioned<V>, Error> {
        Ok(Versioned { value: self.values.decode(&version.value)?, clock: version.clock })
    }
}

impl<V> Clone for Store<V> {
    fn clone(&self) -> Self {
        Self {
            raw: self.raw.clone(),
            keys: Arc::clone(&self.keys),
            values: Arc::clone(&self.values),
            resolver: self.resolver.clone(),
        }
    }
}

impl<V> fmt::Debug for Store<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.raw).finish()
    }
}
