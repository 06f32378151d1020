//! How a dump says what its stored bytes mean.

use std::fmt;

use serde::{Deserialize, Serialize};
use voldemort_proto::{SerializerDefinition, StoreDefinition};

/// A dump of format 1 has neither a `begin` nor an `end`.
pub const FORMAT: u32 = 2;

/// What the first line of a dump says about the store that it came from.
#[derive(Deserialize, Serialize)]
pub struct Begin {
    pub format: u32,
    pub keys: Encoding,
    pub values: Encoding,
}

/// How data became a store's bytes.
#[derive(Deserialize, Serialize)]
pub struct Encoding {
    serializer: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    schemas: Vec<(Option<u32>, String)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compression: Option<String>,
}

impl Begin {
    pub fn of(store: &StoreDefinition) -> Self {
        let keys = Encoding::of(&store.key_serializer);
        Self { format: FORMAT, keys, values: Encoding::of(&store.value_serializer) }
    }
}

impl Encoding {
    fn of(definition: &SerializerDefinition) -> Self {
        let schemas = definition.schemas.iter();
        Self {
            serializer: definition.kind.clone(),
            schemas: schemas.map(|(id, text)| (*id, text.split_whitespace().collect())).collect(),
            compression: definition.compression.clone(),
        }
    }

    /// Whether bytes from `source` mean here what they meant there.
    pub fn includes(&self, source: &Self) -> bool {
        (&self.serializer, &self.compression) == (&source.serializer, &source.compression)
            && source.schemas.iter().all(|schema| self.schemas.contains(schema))
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.serializer)?;
        self.compression.iter().try_for_each(|compression| write!(f, "+{compression}"))?;
        self.schemas.iter().try_for_each(|(_, schema)| write!(f, " {schema}"))
    }
}
