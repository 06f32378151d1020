//! The flags that define a store.

use vlab_console::exit::{OrBadInput, Outcome};
use voldemort_proto::{Cluster, SerializerDefinition, StoreDefinition};

const SERIALIZERS: [&str; 2] = ["string", "identity"];

#[derive(clap::Args)]
#[group(id = "settings")]
pub struct Settings {
    /// N: how many nodes hold each key [default: 3, or the node count if that is less].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    replicas: Option<u16>,
    /// R: how many replicas must answer a read [default: a majority].
    #[arg(long, value_name = "R")]
    reads: Option<usize>,
    /// W: how many replicas must acknowledge a write [default: a majority].
    #[arg(long, value_name = "W")]
    writes: Option<usize>,
    /// The storage engine.
    #[arg(long, value_name = "ENGINE", default_value = "bdb", value_parser = ["bdb", "memory"])]
    persistence: String,
    /// How clients turn keys into bytes.
    #[arg(long, value_name = "TYPE", default_value = "string", value_parser = SERIALIZERS)]
    key_serializer: String,
    /// How clients turn values into bytes.
    #[arg(long, value_name = "TYPE", default_value = "string", value_parser = SERIALIZERS)]
    value_serializer: String,
    /// Have clients compress values.
    #[arg(long)]
    gzip: bool,
}

impl Settings {
    pub fn definition(&self, name: &str, cluster: &Cluster) -> Outcome<StoreDefinition> {
        let replicas = self.replicas.map_or(cluster.nodes().len().min(3), usize::from);
        let mut store = StoreDefinition::new(name, replicas);
        store.persistence.clone_from(&self.persistence);
        store.required_reads = self.reads.unwrap_or(store.required_reads);
        store.required_writes = self.writes.unwrap_or(store.required_writes);
        store.key_serializer = SerializerDefinition::new(&self.key_serializer);
        store.value_serializer = SerializerDefinition::new(&self.value_serializer);
        store.value_serializer.compression = self.gzip.then(|| "gzip".to_owned());
        voldemort_proto::admin::check_store(&store, cluster).or_bad_input()?;
        Ok(store)
    }
}
