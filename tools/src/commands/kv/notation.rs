//! How keys and values are written on the command line and printed.

use bytes::Bytes;
use serde_json::Value;
use voldemort_proto::{Serializer, SerializerError, StoreDefinition};

use crate::exit::{Failure, Outcome};

pub struct Notation {
    /// `key` or `value`, for messages.
    what: &'static str,
    /// `None` stands for hex.
    serializer: Option<Serializer>,
    binary: bool,
}

impl Notation {
    pub fn of_keys(store: &StoreDefinition, hex: bool) -> Outcome<Self> {
        let serializer = (!hex).then(|| Serializer::for_keys(&store.key_serializer));
        Self::new("key", serializer, &store.key_serializer.kind)
    }

    pub fn of_values(store: &StoreDefinition, hex: bool) -> Outcome<Self> {
        let serializer = (!hex).then(|| Serializer::new(&store.value_serializer));
        Self::new("value", serializer, &store.value_serializer.kind)
    }

    fn new(
        what: &'static str,
        serializer: Option<Result<Serializer, SerializerError>>,
        kind: &str,
    ) -> Outcome<Self> {
        let refuse =
            |error| Failure::bad_input(format_args!("the store's {what}s: {error}, with --hex"));
        Ok(Self {
            what,
            serializer: serializer.transpose().map_err(refuse)?,
            binary: kind == "identity",
        })
    }

    /// The bytes to store for what the user gave.
    pub fn read(&self, input: &[u8]) -> Outcome<Bytes> {
        let refuse = |why: &dyn std::fmt::Display| {
            Failure::bad_input(format_args!("the {}: {why}", self.what))
        };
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
        if let Some(serializer) = self.serializer.as_ref().filter(|_| self.binary) {
            return serializer.decode(stored).map_err(|error| self.unreadable(&error));
        }
        Ok(match self.value(stored)? {
            Value::String(text) => text.into(),
            value => value.to_string().into(),
        })
    }

    fn unreadable(&self, error: &SerializerError) -> Failure {
        Failure::failed(format_args!("the stored {}: {error}; --hex shows its bytes", self.what))
    }
}
