//! Whether a store can take the keys of a run or a benchmark.

use voldemort_proto::{Client, Serializer, SerializerDefinition, StoreDefinition};

use crate::cluster::explain;
use crate::exit::{Failure, Outcome};
use crate::output;

/// Refuses a store that does not fit. Otherwise it names the store and its cluster, since a
/// variable may have chosen them.
pub fn admit_store(client: &Client, name: &str) -> Outcome<()> {
    let store = client.raw_store(name).map_err(explain)?.definition();
    let urls: Vec<_> = client.config().bootstrap().iter().map(|at| format!("tcp://{at}")).collect();
    let place =
        format!("store {name:?} of cluster {:?} at {}", client.cluster().name(), urls.join(","));
    if let Some(problem) = misfit(&store) {
        return Err(Failure::bad_input(format_args!(
            "{place} cannot be used: {problem}. Choose another with --store, or add one that fits \
             with `vlab store add NAME`"
        )));
    }
    output::note(format_args!("using {place}"));
    Ok(())
}

fn misfit(store: &StoreDefinition) -> Option<String> {
    if let Some(target) = store.view_of() {
        return Some(format!("it is a view of {target:?}, and so may change what is written"));
    }
    if store.is_read_only() {
        return Some("it is read-only".to_owned());
    }
    if store.persistence == "cache" {
        return Some("it is a cache, which drops keys when memory is short".to_owned());
    }
    if let Some(days) = store.retention_days() {
        return Some(format!(
            "it has retention-days {days}, and vlab's records carry no time, so the servers would \
             delete them as expired"
        ));
    }
    let serializers = [("keys", &store.key_serializer), ("values", &store.value_serializer)];
    let (what, serializer) = serializers.into_iter().find(|(_, it)| !keeps_bytes(it))?;
    let format = match (&serializer.compression, &serializer.schemas[..]) {
        (Some(compression), _) => format!("compressed with {compression}"),
        (None, [(_, charset)]) if serializer.kind == "string" => format!("in {charset}"),
        (None, _) => format!("in the format {}", serializer.kind),
    };
    Some(format!(
        "its {what} are {format}, and vlab writes plain bytes, on which its other readers would fail"
    ))
}

/// Whether text is stored as its own bytes, as by `identity` and by `string` in UTF-8.
fn keeps_bytes(definition: &SerializerDefinition) -> bool {
    const SAMPLE: &str = "vlab/";
    let stored = Serializer::new(definition).and_then(|serializer| serializer.encode(SAMPLE));
    stored.is_ok_and(|bytes| bytes == SAMPLE)
}
