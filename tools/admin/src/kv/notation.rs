//! How keys and values are written on the command line and printed.

use bytes::Bytes;
use serde_json::Value;
use vlab_console::exit::{Failure, Outcome};
use voldemort_proto::{Serializer, SerializerDefinition, SerializerError, StoreDefinition};

pub struct Notation {
    /// `key` or `value`, for messages.
    what: &'static str,
    /// `None` stands for hex.
    serializer: Option<Serializer>,
    binary: bool,
    /// Why bytes pass through in place of the store's own serializer, if they do.
    unsupported: Option<SerializerError>,
}

/// Where input comes from, and what for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Typed, to name a key that is only read.
    Lookup,
    /// Typed, for a write.
    Argument,
    Pipe,
}

type Constructor = fn(&SerializerDefinition) -> Result<Serializer, SerializerError>;

impl Notation {
    pub fn of_keys(store: &StoreDefinition, hex: bool) -> Self {
        Self::new("key", &store.key_serializer, Serializer::for_keys, hex)
    }

    pub fn of_values(store: &StoreDefinition, hex: bool) -> Self {
        Self::new("value", &store.value_serializer, Serializer::new, hex)
    }

    fn new(what: &'static str, store: &SerializerDefinition, make: Constructor, hex: bool) -> Self {
        let binary = store.kind == "identity";
        let error = match (!hex).then(|| make(store)).transpose() {
            Ok(serializer) => return Self { what, serializer, binary, unsupported: None },
            Err(error) => error,
        };
        tracing::warn!("each {what} passes through as bytes: {error}");
        // A compression that is known is still undone.
        let plain = SerializerDefinition::new("identity");
        let mut compressed = plain.clone();
        compressed.compression.clone_from(&store.compression);
        let serializer = make(&compressed).or_else(|_| make(&plain)).ok();
        Self { what, serializer, binary: true, unsupported: Some(error) }
    }

    /// Whether data is printed as its own bytes, which need not be text.
    pub fn is_binary(&self) -> bool {
        self.binary && self.serializer.is_some()
    }

    /// The bytes to store for what the user gave.
    pub fn read(&self, input: &[u8], origin: Origin) -> Outcome<Bytes> {
        let refuse = |why: &dyn std::fmt::Display| {
            Failure::bad_input(format_args!("the {}: {why}", self.what))
        };
        // Typed text is almost never what such a serializer writes, and Java could not read it.
        if self.unsupported.is_some() && origin == Origin::Argument {
            let pipe = if self.what == "value" { "pipe its bytes in, or " } else { "" };
            return Err(refuse(&format_args!("this store takes no text; {pipe}use --hex")));
        }
        let Some(serializer) = &self.serializer else {
            let bytes = hex::decode(input.trim_ascii());
            return bytes
                .map(Bytes::from)
                .map_err(|error| refuse(&format_args!("not hex: {error}")));
        };
        let encoded = match str::from_utf8(input) {
            Ok(text) => serializer.parse(text).and_then(|value| serializer.encode(&value)),
            Err(_) => serializer.encode(input),
        };
        encoded.map_err(|error| refuse(&error))
    }

    /// Stored bytes as a JSON value.
    pub fn value(&self, stored: &Bytes) -> Outcome<Value> {
        match &self.serializer {
            Some(serializer) => serializer.decode(stored).map_err(|error| self.unreadable(&error)),
            None => Ok(hex::encode(stored).into()),
        }
    }

    /// Stored bytes as they are printed: text and bytes as themselves, anything else as JSON.
    pub fn text(&self, stored: &Bytes) -> Outcome<Bytes> {
        if let (Some(serializer), true) = (&self.serializer, self.binary) {
            return serializer.decode(stored).map_err(|error| self.unreadable(&error));
        }
        Ok(match &self.serializer {
            Some(serializer) => serializer.show(&self.value(stored)?).into(),
            None => hex::encode(stored).into(),
        })
    }

    fn unreadable(&self, error: &SerializerError) -> Failure {
        Failure::failed(format_args!("the stored {}: {error}; --hex shows its bytes", self.what))
    }
}
