//! A store whose keys and values pass through its serializers.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;

use super::RawStore;
use super::refresh::Unlisted;
use super::view::Serializers;
use crate::versioned::merged_clock;
use crate::{Decode, Encode, Error, Serializer, SerializerError, VectorClock, Versioned, latest};

type Resolver<V> = dyn Fn(Vec<Versioned<V>>) -> V + Send + Sync;

/// A store whose keys and values are serialized as its definition says, so that Java clients can
/// share it. `V` is the type that values are read as.
///
/// Each method does what its namesake on [`RawStore`] does. The serializers follow the
/// client's metadata, so a schema version that is added later is read and written.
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
    resolver: Option<Arc<Resolver<V>>>,
}

impl RawStore {
    /// This store through its serializers, with this handle's route, quorum and other settings.
    pub fn typed<V>(&self) -> Result<Store<V>, Error> {
        self.serializers()?;
        Ok(Store { raw: self.clone(), resolver: None })
    }

    fn serializers(&self) -> Result<Arc<Serializers>, SerializerError> {
        let view = self.last_view();
        let make = || {
            let keys = Serializer::for_keys(&view.definition.key_serializer)?;
            let values = Serializer::new(&view.definition.value_serializer)?;
            Ok(Arc::new(Serializers { keys, values }))
        };
        view.serializers.get_or_init(make).clone()
    }
}

impl<V: Decode> Store<V> {
    /// This store with `resolver` making one value out of siblings, in place of [`latest`].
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
        let siblings = self.raw.get(self.key(&key)?).await?;
        self.learn_schemas(&siblings).await?;
        self.resolved(siblings)
    }

    /// Every sibling of `key`, unresolved.
    pub async fn get_siblings(&self, key: impl Encode) -> Result<Vec<Versioned<V>>, Error> {
        let siblings = self.raw.get(self.key(&key)?).await?;
        self.learn_schemas(&siblings).await?;
        self.decoded(siblings)
    }

    /// The value of each key, in the order of the keys.
    pub async fn get_all(
        &self,
        keys: impl IntoIterator<Item = impl Encode>,
    ) -> Result<Vec<Option<Versioned<V>>>, Error> {
        let keys: Vec<Bytes> =
            keys.into_iter().map(|key| self.key(&key)).collect::<Result<_, _>>()?;
        let found = self.raw.get_all(keys.clone()).await?;
        for siblings in found.values() {
            self.learn_schemas(siblings).await?;
        }
        keys.iter().map(|key| self.resolved(found.get(key).cloned().unwrap_or_default())).collect()
    }

    /// Replaces whatever `key` holds.
    pub async fn put(&self, key: impl Encode, value: impl Encode) -> Result<VectorClock, Error> {
        self.raw.put(self.key(&key)?, self.value(&value)?).await
    }

    /// Replaces the version that `versioned.clock` names, unless somebody else has.
    pub async fn put_versioned(
        &self,
        key: impl Encode,
        versioned: Versioned<impl Encode>,
    ) -> Result<VectorClock, Error> {
        let versioned = Versioned::new(self.value(&versioned.value)?, versioned.clock);
        self.raw.put_versioned(self.key(&key)?, versioned).await
    }

    /// Reads, changes and writes `key`, starting again if somebody else wrote in between.
    ///
    /// A key with siblings needs a [resolver](Self::with_resolver). Without one this fails with
    /// [`Error::Siblings`], since to go on from one of them would drop the others' changes.
    pub async fn update(
        &self,
        key: impl Encode,
        mut change: impl FnMut(Option<V>) -> V,
    ) -> Result<Versioned<V>, Error>
    where
        V: Encode,
    {
        let key = self.key(&key)?;
        let mut has_learnt = false;
        loop {
            let mut unread = None;
            let change = |siblings: Vec<Versioned>| {
                if siblings.len() > 1 && self.resolver.is_none() {
                    return Err(Error::Siblings(siblings.len()));
                }
                let current =
                    self.resolved(siblings.clone()).inspect_err(|_| unread = Some(siblings))?;
                self.value(&change(current.map(|current| current.value)))
            };
            let written = self.raw.try_update(key.clone(), change).await;
            match unread {
                Some(siblings) if !has_learnt => self.learn_schemas(&siblings).await?,
                _ => return self.decode(written?),
            }
            has_learnt = true;
        }
    }

    /// Deletes `key`. False if it was absent.
    pub async fn delete(&self, key: impl Encode) -> Result<bool, Error> {
        self.raw.delete(self.key(&key)?).await
    }

    fn key(&self, key: &impl Encode) -> Result<Bytes, Error> {
        Ok(self.raw.serializers()?.keys.encode(key)?)
    }

    fn value(&self, value: &impl Encode) -> Result<Bytes, Error> {
        Ok(self.raw.serializers()?.values.encode(value)?)
    }

    /// Reads the metadata again if another client has written in a schema that this one lacks.
    async fn learn_schemas(&self, versions: &[Versioned]) -> Result<(), Error> {
        let values = &self.raw.serializers()?.values;
        if versions.iter().any(|version| values.lacks_schema_of(&version.value)) {
            self.raw.last_view().shared.refresh(Unlisted::Keep).await?;
        }
        Ok(())
    }

    fn resolved(&self, siblings: Vec<Versioned>) -> Result<Option<Versioned<V>>, Error> {
        match &self.resolver {
            Some(resolver) if siblings.len() > 1 => {
                let clock = merged_clock(&siblings).unwrap_or_default();
                Ok(Some(Versioned { value: resolver(self.decoded(siblings)?), clock }))
            }
            _ => latest(siblings).map(|winner| self.decode(winner)).transpose(),
        }
    }

    fn decoded(&self, versions: Vec<Versioned>) -> Result<Vec<Versioned<V>>, Error> {
        versions.into_iter().map(|version| self.decode(version)).collect()
    }

    fn decode(&self, version: Versioned) -> Result<Versioned<V>, Error> {
        Ok(Versioned {
            value: self.raw.serializers()?.values.decode(&version.value)?,
            clock: version.clock,
        })
    }
}

impl<V> Clone for Store<V> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), resolver: self.resolver.clone() }
    }
}

impl<V> fmt::Debug for Store<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.raw).finish()
    }
}
