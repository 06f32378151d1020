//! `vlab store dump`.

use serde_json::{Map, Value, json};
use voldemort_proto::admin::Admin;
use voldemort_proto::{SerializerDefinition, StoreDefinition, Versioned};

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
    let mut lines = Vec::new();
    loop {
        let next = dump.next().await;
        if let Ok(Some((key, versions))) = &next {
            serde_json::to_writer(&mut lines, &entry(store, key, versions, args.hex))?;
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

fn entry(store: &StoreDefinition, key: &[u8], versions: &[Versioned], hex: bool) -> Value {
    let versions = versions.iter().map(|version| {
        let mut fields = field("value", &store.value_serializer, &version.value, hex);
        fields.insert("clock".into(), json!(version.clock.entries()));
        fields.insert("timestamp".into(), json!(version.clock.timestamp()));
        Value::Object(fields)
    });
    let mut fields = field("key", &store.key_serializer, key, hex);
    fields.insert("versions".into(), versions.collect());
    Value::Object(fields)
}

/// `name` with the decoded bytes, or `name_hex` with the stored ones.
fn field(
    name: &str,
    serializer: &SerializerDefinition,
    bytes: &[u8],
    hex: bool,
) -> Map<String, Value> {
    let plain = *serializer == SerializerDefinition::new("string");
    Map::from_iter([match str::from_utf8(bytes) {
        Ok(text) if plain && !hex => (name.to_owned(), text.into()),
        _ => (format!("{name}_hex"), hex::encode(bytes).into()),
    }])
}
