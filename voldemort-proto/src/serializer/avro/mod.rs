//! `avro-generic` and `avro-generic-versioned`, as JSON: bytes are lists of numbers, and a union's
//! value is wrapped only where it would be ambiguous.

mod read;
mod schema;
mod union;
mod write;

use schema::{Schema, Type};
use serde_json::Value;

use super::{Result, cannot_decode, cannot_encode};

/// Below the depth at which `serde_json` stops parsing, so that what is printed can be read back.
const MAX_DEPTH: usize = 120;

/// The versions of a schema, oldest first.
#[derive(Debug)]
pub struct Schemas {
    versions: Vec<(u8, Schema)>,
    /// Whether stored bytes start with their schema's version.
    is_versioned: bool,
}

impl Schemas {
    pub fn parse(
        texts: &[(Option<u32>, String)],
        is_versioned: bool,
    ) -> std::result::Result<Self, String> {
        let mut versions = Vec::new();
        for (version, text) in texts {
            let version =
                i8::try_from(version.unwrap_or(0)).map_err(|_| "a version is over 127")?;
            let schema = Schema::parse(text).map_err(|why| format!("version {version}: {why}"))?;
            versions.push((version.cast_unsigned(), schema));
        }
        if versions.is_empty() {
            return Err("it needs a schema-info".to_owned());
        }
        versions.sort_by_key(|(version, _)| *version);
        Ok(Self { versions, is_versioned })
    }

    fn newest(&self) -> &(u8, Schema) {
        &self.versions[self.versions.len() - 1]
    }

    fn root(&self) -> &Type {
        let (_, schema) = self.newest();
        &schema[schema.root()]
    }

    fn version(&self, wanted: u8) -> Option<&Schema> {
        self.versions.iter().find(|(version, _)| *version == wanted).map(|(_, schema)| schema)
    }

    pub fn lacks_schema_of(&self, bytes: &[u8]) -> bool {
        self.is_versioned && bytes.first().is_some_and(|&version| self.version(version).is_none())
    }

    pub fn takes_text(&self) -> bool {
        matches!(self.root(), Type::String | Type::Enum(..))
    }

    pub fn takes_bytes(&self) -> bool {
        matches!(self.root(), Type::Bytes | Type::Fixed(..))
    }

    pub fn has_map(&self) -> bool {
        self.newest().1.has_map()
    }

    pub fn encode(&self, value: &Value) -> Result<Vec<u8>> {
        let (version, schema) = self.newest();
        let mut out = Vec::from_iter(self.is_versioned.then_some(*version));
        write::write(&mut out, schema, value).map_err(cannot_encode)?;
        Ok(out)
    }

    /// Data in an older schema comes back in the newest, as it does in Java.
    pub fn decode(&self, bytes: &[u8]) -> Result<Value> {
        let (_, newest) = self.newest();
        if !self.is_versioned {
            return read::read(newest, newest, bytes).map_err(cannot_decode);
        }
        let (&version, bytes) =
            bytes.split_first().ok_or_else(|| cannot_decode("the value is empty"))?;
        let unknown = || cannot_decode(format_args!("no schema has version {version}"));
        read::read(self.version(version).ok_or_else(unknown)?, newest, bytes).map_err(cannot_decode)
    }
}
