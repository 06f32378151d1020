//! A line of a dump: one key and its versions, in JSON.

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value, json};
use voldemort_proto::{Serializer, SerializerError, StoreDefinition, VectorClock, Versioned};

use super::format::Begin;

/// How one store's keys and values are written in a dump.
pub struct Lines {
    keys: Field,
    values: Field,
}

/// A line that has been read.
pub struct Line {
    pub key: Bytes,
    pub versions: Vec<Versioned>,
    /// Whether some replica lacked the key when it was dumped.
    pub unconfirmed: bool,
    pub begin: Option<Begin>,
    pub end: bool,
    pub key_form: Form,
    pub value_forms: Vec<Form>,
}

/// How a line gives a key or a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// As data, which has been put through this store's serializer.
    Data,
    /// Only as stored bytes, which this store's serializer can read.
    ReadableBytes,
    UnreadableBytes,
}

/// Data stands under `name`, and stored bytes in hex under `name_hex`.
struct Field {
    name: &'static str,
    serializer: Result<Serializer, SerializerError>,
    hex_only: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    #[serde(default, deserialize_with = "present")]
    key: Option<Value>,
    key_hex: Option<String>,
    versions: Vec<Version>,
    #[serde(default)]
    unconfirmed: bool,
    begin: Option<Begin>,
    #[serde(default)]
    end: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Version {
    #[serde(default, deserialize_with = "present")]
    value: Option<Value>,
    value_hex: Option<String>,
    clock: Vec<(u16, u64)>,
    timestamp: i64,
}

/// Null is data like any other.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

impl Lines {
    pub fn new(store: &StoreDefinition, hex_only: bool) -> Self {
        let keys = Serializer::for_keys(&store.key_serializer);
        let values = Serializer::new(&store.value_serializer);
        Self {
            keys: Field { name: "key", serializer: keys, hex_only },
            values: Field { name: "value", serializer: values, hex_only },
        }
    }

    pub fn warn_of_hex(&self) {
        for field in [&self.keys, &self.values].into_iter().filter(|field| !field.hex_only) {
            if let Err(error) = &field.serializer {
                tracing::warn!("each {} is printed in hex: {error}", field.name);
            }
        }
    }

    /// The fields that name a key.
    pub fn key(&self, key: &Bytes) -> Map<String, Value> {
        self.keys.write(key)
    }

    /// A key as a person reads it.
    pub fn key_text(&self, key: &Bytes) -> String {
        let fields = self.key(key);
        fields.get("key").map_or_else(|| format!("(hex) {}", hex::encode(key)), Value::to_string)
    }

    pub fn write(&self, key: &Bytes, versions: &[Versioned]) -> Value {
        let versions = versions.iter().map(|version| {
            let mut fields = self.values.write(&version.value);
            fields.insert("clock".into(), json!(version.clock.entries()));
            fields.insert("timestamp".into(), json!(version.clock.timestamp()));
            Value::Object(fields)
        });
        let mut fields = self.key(key);
        fields.insert("versions".into(), versions.collect());
        Value::Object(fields)
    }

    pub fn read(&self, line: &str) -> anyhow::Result<Line> {
        let entry: Entry = serde_json::from_str(line).map_err(|error| {
            // Its own count of lines is always 1.
            anyhow::anyhow!(error.to_string().replace(" at line 1 column ", " at column "))
        })?;
        ensure!(!entry.versions.is_empty(), "it has no versions");
        let versions = entry.versions.into_iter().map(|version| {
            let ids = version.clock.len();
            let clock = VectorClock::from_entries(version.clock)?;
            ensure!(clock.entries().len() == ids, "a clock names an id twice");
            let (value, form) = self.values.read(version.value, version.value_hex)?;
            Ok((Versioned::new(value, clock.with_timestamp(version.timestamp)), form))
        });
        let (versions, value_forms) = versions.collect::<anyhow::Result<_>>()?;
        let (key, key_form) = self.keys.read(entry.key, entry.key_hex)?;
        let Entry { unconfirmed, begin, end, .. } = entry;
        Ok(Line { key, versions, unconfirmed, begin, end, key_form, value_forms })
    }
}

impl Field {
    /// The bytes come too unless the data gives them back exactly, as an older schema does not.
    fn write(&self, stored: &Bytes) -> Map<String, Value> {
        let mut fields = Map::new();
        if let (Ok(serializer), false) = (&self.serializer, self.hex_only)
            && let Ok(data) = serializer.decode::<Value>(stored)
        {
            let is_exact = serializer.encode(&data).is_ok_and(|bytes| bytes == stored);
            fields.insert(self.name.to_owned(), data);
            if is_exact {
                return fields;
            }
        }
        fields.insert(format!("{}_hex", self.name), hex::encode(stored).into());
        fields
    }

    fn read(&self, data: Option<Value>, hex: Option<String>) -> anyhow::Result<(Bytes, Form)> {
        let name = self.name;
        let stored = hex.map(hex::decode).transpose().with_context(|| format!("{name}_hex"))?;
        let Some(data) = data else {
            let stored = stored.map(Bytes::from).with_context(|| format!("it has no {name}"))?;
            let readable =
                self.serializer.as_ref().is_ok_and(|it| it.decode::<Value>(&stored).is_ok());
            return Ok((
                stored,
                if readable { Form::ReadableBytes } else { Form::UnreadableBytes },
            ));
        };
        let serializer = self.serializer.as_ref().map_err(Clone::clone).context(name)?;
        let Some(stored) = stored.map(Bytes::from) else {
            return Ok((serializer.encode(&data).context(name)?, Form::Data));
        };
        // A schema that has grown since the dump gives both more fields than the line shows.
        let as_stored =
            serializer.encode(&data).and_then(|bytes| serializer.decode::<Value>(&bytes));
        match serializer.decode::<Value>(&stored) {
            Ok(held) if held == data || as_stored.is_ok_and(|data| held == data) => {
                Ok((stored, Form::Data))
            }
            _ => bail!("{name} and {name}_hex differ in this store; remove the one that is wrong"),
        }
    }
}
