//! Keys and values as the Java client writes them.

#[cfg(feature = "avro")]
mod avro;
mod charset;
mod compression;
mod convert;
mod json;
mod schema;
mod value;

use bytes::Bytes;
use charset::Charset;
use compression::Compression;
pub use convert::{Decode, Encode, Json};
use json::Schemas;
use serde_json::Value;

use crate::SerializerDefinition;

/// The serializers whose layout is in the store's definition.
const SELF_DESCRIBING: [&str; 5] = ["identity", "string", "json", "avro-generic", AVRO_VERSIONED];
const AVRO_VERSIONED: &str = "avro-generic-versioned";
/// Those whose layout only a Java class knows.
const BY_JAVA_CLASS: [&str; 5] =
    ["java-serialization", "protobuf", "thrift", "avro-specific", "avro-reflective"];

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
    /// The definition of a new store is one that no client could use.
    #[error("{0}")]
    Definition(String),
}

type Result<T> = std::result::Result<T, SerializerError>;

/// Turns keys or values into bytes and back: `identity`, `string`, `json`, `avro-generic` or
/// `avro-generic-versioned`, plain or compressed with gzip, lzf or snappy.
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
    compression: Option<Compression>,
    /// The most bytes that may go into the compression.
    longest: usize,
}

#[derive(Clone, Debug)]
enum Format {
    Identity,
    String(Charset),
    Json(Schemas),
    #[cfg(feature = "avro")]
    Avro(std::sync::Arc<avro::Schemas>),
}

impl Format {
    fn new(definition: &SerializerDefinition) -> Result<Self> {
        let kind = definition.kind.as_str();
        let newest_schema = definition.schemas.iter().max_by_key(|(version, _)| *version);
        let bad_schema = |why| SerializerError::Definition(format!("this {kind} schema ({why})"));
        Ok(match kind {
            "identity" => Self::Identity,
            "string" => Self::String(Charset::named(newest_schema.map_or("UTF-8", |it| &it.1))?),
            "json" => Self::Json(Schemas::parse(&definition.schemas).map_err(bad_schema)?),
            #[cfg(feature = "avro")]
            "avro-generic" | AVRO_VERSIONED => {
                let schemas = avro::Schemas::parse(&definition.schemas, kind == AVRO_VERSIONED);
                Self::Avro(schemas.map_err(bad_schema)?.into())
            }
            _ if SELF_DESCRIBING.contains(&kind) => {
                return Err(unsupported(format_args!("without the feature avro, {kind:?}")));
            }
            _ if BY_JAVA_CLASS.contains(&kind) => {
                let what = format_args!("the serializer {kind:?}, which needs a Java class,");
                return Err(unsupported(what));
            }
            _ => return Err(unsupported(format_args!("the unknown serializer {kind:?}"))),
        })
    }
}

impl Serializer {
    /// The serializer for a store's values.
    pub fn new(definition: &SerializerDefinition) -> Result<Self> {
        let format = Format::new(definition).map_err(|error| match error {
            SerializerError::Definition(schema) => unsupported(schema),
            error => error,
        })?;
        let compression = definition.compression.as_deref().map(Compression::named).transpose()?;
        Ok(Self { format, compression, longest: usize::MAX })
    }

    /// The serializer for a store's keys, which must match Java's byte for byte.
    pub fn for_keys(definition: &SerializerDefinition) -> Result<Self> {
        let serializer = Self::new(definition)?;
        if serializer.compression == Some(Compression::Gzip) && !cfg!(feature = "gzip-keys") {
            return Err(unsupported("without the feature gzip-keys, compressing keys"));
        }
        #[cfg(feature = "avro")]
        if matches!(&serializer.format, Format::Avro(schemas) if schemas.has_map()) {
            return Err(unsupported("a key with an Avro map, which Java writes in no set order,"));
        }
        let longest = serializer.compression.map_or(usize::MAX, Compression::longest_key);
        Ok(Self { longest, ..serializer })
    }

    /// Checks a new store's serializer. One that only Java has may pass.
    pub(crate) fn check(definition: &SerializerDefinition) -> Result<()> {
        let kind = definition.kind.as_str();
        let kinds = [SELF_DESCRIBING, BY_JAVA_CLASS].concat();
        let compression = definition.compression.as_deref();
        let needs_schema = !["identity", "string", "java-serialization"].contains(&kind);
        let problem = if !kinds.contains(&kind) {
            format!("the type is {kind:?}, not one of {}", kinds.join(", "))
        } else if let Some(name) = compression.filter(|name| !compression::NAMES.contains(name)) {
            format!("the compression is {name:?}, not one of {}", compression::NAMES.join(", "))
        } else if needs_schema && definition.schemas.is_empty() {
            format!("{kind} needs a schema-info")
        } else if let Err(SerializerError::Definition(schema)) = Format::new(definition) {
            format!("no client can use {schema}")
        } else {
            return Ok(());
        };
        Err(SerializerError::Definition(problem))
    }

    /// Whether `stored` names a version of the schema that this serializer does not have.
    pub(crate) fn lacks_schema_of(&self, stored: &Bytes) -> bool {
        match &self.format {
            Format::Identity | Format::String(_) => false,
            Format::Json(schemas) => {
                self.unpack(stored).is_ok_and(|it| schemas.lacks_schema_of(&it))
            }
            #[cfg(feature = "avro")]
            Format::Avro(schemas) => {
                self.unpack(stored).is_ok_and(|it| schemas.lacks_schema_of(&it))
            }
        }
    }

    /// The bytes to store for `data`.
    pub fn encode(&self, data: &(impl Encode + ?Sized)) -> Result<Bytes> {
        data.encode(self)
    }

    /// The data in stored `bytes`.
    pub fn decode<T: Decode>(&self, bytes: &Bytes) -> Result<T> {
        T::decode(self, bytes)
    }

    fn takes_text(&self) -> bool {
        match &self.format {
            Format::Identity | Format::String(_) => true,
            Format::Json(schemas) => schemas.takes_text(),
            #[cfg(feature = "avro")]
            Format::Avro(schemas) => schemas.takes_text(),
        }
    }

    /// Data as [`parse`](Self::parse) takes it back.
    pub fn show(&self, value: &Value) -> String {
        match value {
            Value::String(text) if self.takes_text() => text.clone(),
            _ => value.to_string(),
        }
    }

    /// Data as a person types it: JSON where the schema wants more than a string, or else itself.
    pub fn parse(&self, text: &str) -> Result<Value> {
        if self.takes_text() {
            return Ok(text.into());
        }
        serde_json::from_str(text)
            .map_err(|error| cannot_encode(format_args!("the schema wants JSON: {error}")))
    }

    fn encode_text(&self, text: &str) -> Result<Bytes> {
        self.pack(match &self.format {
            Format::Identity => text.as_bytes().to_vec(),
            Format::String(charset) => charset.encode(text)?,
            Format::Json(schemas) => schemas.encode(&text.into())?,
            #[cfg(feature = "avro")]
            Format::Avro(schemas) if schemas.takes_bytes() => {
                schemas.encode(&text.as_bytes().into())?
            }
            #[cfg(feature = "avro")]
            Format::Avro(schemas) => schemas.encode(&text.into())?,
        })
    }

    fn encode_bytes(&self, bytes: &[u8]) -> Result<Bytes> {
        match &self.format {
            Format::Identity => self.pack(bytes.to_vec()),
            Format::Json(schemas) if let Some(encoded) = schemas.encode_bytes(bytes) => {
                self.pack(encoded?)
            }
            #[cfg(feature = "avro")]
            Format::Avro(schemas) if schemas.takes_bytes() => self.encode_value(&bytes.into()),
            _ => self.encode_text(str::from_utf8(bytes).map_err(cannot_encode)?),
        }
    }

    fn encode_value(&self, value: &Value) -> Result<Bytes> {
        match (&self.format, value) {
            (Format::Json(schemas), _) => self.pack(schemas.encode(value)?),
            #[cfg(feature = "avro")]
            (Format::Avro(schemas), _) => self.pack(schemas.encode(value)?),
            (_, Value::String(text)) => self.encode_text(text),
            (Format::Identity, _) => self.pack(value::bytes_of(value).map_err(cannot_encode)?),
            (Format::String(_), _) => Err(cannot_encode(value::mismatch("a string", value))),
        }
    }

    fn decode_bytes(&self, stored: &Bytes) -> Result<Bytes> {
        let bytes = self.unpack(stored)?;
        match &self.format {
            Format::Identity => Ok(bytes),
            Format::String(charset) => Ok(charset.decode(&bytes)?.into()),
            Format::Json(schemas) => Ok(bytes.slice_ref(schemas.decode_bytes(&bytes)?)),
            #[cfg(feature = "avro")]
            Format::Avro(schemas) => match schemas.decode(&bytes)? {
                Value::String(text) => Ok(text.into()),
                data => value::bytes_of(&data).map(Bytes::from).map_err(cannot_decode),
            },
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
            #[cfg(feature = "avro")]
            Format::Avro(schemas) => schemas.decode(&bytes),
        }
    }

    fn pack(&self, bytes: Vec<u8>) -> Result<Bytes> {
        if bytes.len() > self.longest {
            return Err(unsupported(format_args!(
                "a key of over {} bytes, which Java may compress differently,",
                self.longest
            )));
        }
        Ok(match self.compression {
            Some(compression) => compression.compress(&bytes)?.into(),
            None => bytes.into(),
        })
    }

    fn unpack(&self, stored: &Bytes) -> Result<Bytes> {
        self.compression.map_or_else(|| Ok(stored.clone()), |it| it.expand(stored).map(Bytes::from))
    }
}

fn unsupported(what: impl ToString) -> SerializerError {
    SerializerError::Unsupported(what.to_string())
}

fn cannot_encode(problem: impl ToString) -> SerializerError {
    SerializerError::Encode(problem.to_string())
}

fn cannot_decode(problem: impl ToString) -> SerializerError {
    SerializerError::Decode(problem.to_string())
}
