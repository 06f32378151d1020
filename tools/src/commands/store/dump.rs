//! `vlab store dump`.

use bytes::Bytes;
use serde_json::{Map, Value, json};
use voldemort_proto::admin::Admin;
use voldemort_proto::{Serializer, SerializerDefinition, Versioned};

use super::survey::{Survey, failure, listed};
use crate::exit::{Exit, Failure, Outcome};
use crate::output;

/// Lines are written in pieces of about this many bytes.
const CHUNK: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// The store's name.
    name: String,
    /// Print keys and values as their stored bytes, in hex.
    #[arg(long)]
    hex: bool,
}

pub async fn run(admin: &Admin, args: Args) -> Outcome {
    let name = &args.name;
    let survey = Survey::take(admin).await;
    survey.require_all()?;
    survey.require_store(name)?;
    let Some(&(store, _)) = survey.definitions(name).first() else {
        return Err(Failure::failed(format!("the definition of store {name:?} cannot be read")));
    };
    let lacking = survey.lacking(name);
    if !lacking.is_empty() {
        tracing::warn!("store {name:?} is missing on node {}", listed(lacking));
    }
    let mut dump = admin.only(&survey.holders(name))?.dump(store);
    let keys = Field::new("key", &store.key_serializer, args.hex);
    let values = Field::new("value", &store.value_serializer, args.hex);
    let mut lines = Vec::new();
    loop {
        let next = dump.next().await;
        if let Ok(Some((key, versions))) = &next {
            serde_json::to_writer(&mut lines, &entry(&keys, &values, key, versions))?;
            lines.push(b'\n');
            if lines.len() < CHUNK {
                continue;
            }
        }
        output::stream(|out| out.write_all(&lines))?;
        lines.clear();
        if next.map_err(|error| failure(&[error]))?.is_none() {
            return Ok(Exit::Done);
        }
    }
}

/// How keys or values are printed: under `name` once decoded, or else in hex under `name_hex`.
struct Field {
    name: &'static str,
    serializer: Option<Serializer>,
}

impl Field {
    fn new(name: &'static str, definition: &SerializerDefinition, hex: bool) -> Self {
        let warn = |error: &_| tracing::warn!("each {name} is printed in hex: {error}");
        let serializer =
            if hex { None } else { Serializer::new(definition).inspect_err(warn).ok() };
        Self { name, serializer }
    }

    fn holding(&self, stored: &Bytes) -> Map<String, Value> {
        let decoded = self.serializer.as_ref().and_then(|it| it.decode::<Value>(stored).ok());
        Map::from_iter([match decoded {
            Some(data) => (self.name.to_owned(), data),
            None => (format!("{}_hex", self.name), hex::encode(stored).into()),
        }])
    }
}

fn entry(keys: &Field, values: &Field, key: &Bytes, versions: &[Versioned]) -> Value {
    let versions = versions.iter().map(|version| {
        let mut fields = values.holding(&version.value);
        fields.insert("clock".into(), json!(version.clock.entries()));
        fields.insert("timestamp".into(), json!(version.clock.timestamp()));
        Value::Object(fields)
    });
    let mut fields = keys.holding(key);
    fields.insert("versions".into(), versions.collect());
    Value::Object(fields)
}
