//! Keys and values as the Java client writes them.

mod charset;
mod convert;
mod gzip;
mod json;
mod schema;

use bytes::Bytes;
use serde_json::Value;

pub use convert::{Decode, Encode, Json};

use crate::SerializerDefinition;
use charset::Charset;
use json::Schemas;

/// A serializer that this client lacks, or data that does not fit one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SerializerError {
    /// The store's data can be reached only as raw bytes.
    #[error("{0} is not supported; the data can still be read and written as raw bytes")]
    Unsupported(String),
    /// What was to be written does not fit the serializer.
    #[error("cannot serialize: {0}")]
    Encode(String),
    /// The stored bytes are not what the serializer writes, or do not fit the type asked for.
    #[error("cannot deserialize: {0}")]
    Decode(String),
}

type Result<T> = std::result::Result<T, SerializerError>;

/// Turns keys or values into bytes and back: `identity`, `string` or `json`, with or without gzip.
///
/// ```
/// use voldemort_proto::{Serializer, SerializerDefinition};
///
/// let mut definition = SerializerDefinition::new("json");
/// definition.schemas.push((Some(0), r#"["int16"]"#.to_owned()));
/// let serializer = Serializer::new(&definition)?;
/// let bytes = serializer.encode(&serde_json::json!([7, 8]))?;
/// assert_eq!(bytes[..], [0, 0, 2, 0, 7, 0, 8]);
/// assert_eq!(serializer.decode::<serde_json::Value>(&bytes)?[1], 8);
/// # Ok::<(), voldemort_proto::SerializerError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Serializer {
    format: Format,
    gzip: bool,
}

#[derive(Clone, Debug)]
enum Format {
    Identity,
    String(Charset),
    Json(Schemas),
}

impl Serializer {
    /// The serializer for a store's values.
    pub fn new(definition: &SerializerDefinition) -> Result<Self> {
        let unsupported = |what| Err(SerializerError::Unsupported(what));
        let newest_schema = definition.schemas.iter().max_by_key(|(version, _)| *version);
        let format = match definition.kind.as_str() {
            "identity" => Format::Identity,
            "string" => {
                Format::String(Charset::named(newest_schema.map_or("UTF-8", |schema| &schema.1))?)
            }
            "json" => Format::Json(Schemas::parse(&definition.schemas)?),
            other => return unsupported(format!("the serializer {other:?}")),
        };
        match definition.compression.as_deref() {
            None => Ok(Self { format, gzip: false }),
            Some("gzip") => Ok(Self { format, gzip: true }),
            Some(other) => unsupported(format!("{other:?} compression")),
        }
    }

    /// The serializer for a store's keys, which must match Java's byte for byte.
    pub fn for_keys(definition: &SerializerDefinition) -> Result<Self> {
        let serializer = Self::new(definition)?;
        if serializer.gzip && !cfg!(feature = "gzip-keys") {
            let what = "without the feature gzip-keys, compressing keys";
            return Err(SerializerError::Unsupported(what.to_owned()));
        }
        Ok(serializer)
    }

    /// The bytes to store for `data`.
    pub fn encode(&self, data: &(impl Encode + ?Sized)) -> Result<Bytes> {
        data.encode(self)
    }

    /// The data in stored `bytes`.
    pub fn decode<T: Decode>(&self, bytes: &Bytes) -> Result<T> {
        T::decode(self, bytes)
    }

    /// Data as a person types it: JSON where the schema wants more than a string, or else itself.
    pub fn parse(&self, text: &str) -> Result<Value> {
        match &self.format {
            Format::Json(schemas) if !schemas.takes_text() => {
                serde_json::from_str(text).map_err(|error| {
                    SerializerError::Encode(format!("the schema wants JSON: {error}"))
                })
            }
            _ => Ok(text.into()),
        }
    }

    fn encode_text(&self, text: &str) -> Result<Bytes> {
        self.pack(match &self.format {
            Format::Identity => text.as_bytes().to_vec(),
            Format::String(charset) => charset.encode(text)?,
            Format::Json(schemas) => schemas.encode(&text.into())?,
        })
    }

    fn encode_bytes(&self, bytes: &[u8]) -> Result<Bytes> {
        match &self.format {
            Format::Identity => self.pack(bytes.to_vec()),
            Format::Json(schemas) if let Some(encoded) = schemas.encode_bytes(bytes) => {
                self.pack(encoded?)
            }
            _ => self.encode_text(str::from_utf8(bytes).map_err(cannot_encode)?),
        }
    }

    fn encode_value(&self, value: &Value) -> Result<Bytes> {
        match (&self.format, value) {
            (Format::Json(schemas), _) => self.pack(schemas.encode(value)?),
            (_, Value::String(text)) => self.encode_text(text),
            (Format::Identity, _) => self.pack(json::bytes_of(value).map_err(cannot_encode)?),
            (Format::String(_), _) => Err(cannot_encode(json::mismatch("a string", value))),
        }
    }

    fn decode_bytes(&self, stored: &Bytes) -> Result<Bytes> {
        let bytes = self.unpack(stored)?;
        match &self.format {
            Format::Identity => Ok(bytes),
            Format::String(charset) => Ok(charset.decode(&bytes)?.into()),
            Format::Json(schemas) => Ok(bytes.slice_ref(schemas.decode_bytes(&bytes)?)),
        }
    }

    fn decode_value(&self, stored: &Bytes) -> Result<Value> {
        let bytes = self.unpack(stored)?;
        match &self.format {
            Format::Identity => {
                str::from_utf8(&bytes).map(Value::from).or_else(|_| json::byte_list(&bytes))
            }
            Format::String(charset) => Ok(charset.decode(&bytes)?.into()),
            Format::Json(schemas) => schemas.decode(&bytes),
        }
    }

    fn pack(&self, bytes: Vec<u8>) -> Result<Bytes> {
        Ok(if self.gzip { gzip::compress(&bytes)? } else { bytes }.into())
    }

    fn unpack(&self, stored: &Bytes) -> Result<Bytes> {
        if self.gzip { gzip::expand(stored).map(Bytes::from) } else { Ok(stored.clone()) }
    }
}

fn cannot_encode(problem: impl ToString) -> SerializerError {
    SerializerError::Encode(problem.to_string())
}

fn cannot_decode(problem: impl ToString) -> SerializerError {
    SerializerError::Decode(problem.to_string())
}
