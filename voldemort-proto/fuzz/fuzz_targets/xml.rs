//! Metadata that is accepted can be routed on, and reads back the same once written.

#![no_main]

use std::sync::Arc;

use voldemort_proto::env::Address;
use voldemort_proto::standin::{default_stores, layout};
use voldemort_proto::{Cluster, Ring, StoreDefinition, Stores};

fn route(cluster: Cluster, stores: &Stores) {
    let cluster = Arc::new(cluster);
    for store in stores.iter() {
        let ring = Ring::new(Arc::clone(&cluster), store);
        assert!(ring.placement(b"key").nodes.iter().all(|&id| cluster.node(id).is_some()));
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(cluster) = Cluster::from_xml(text) {
        assert_eq!(Cluster::from_xml(&cluster.to_xml()).as_ref(), Ok(&cluster));
        route(cluster, &default_stores(3));
    }
    if let Ok(stores) = Stores::from_xml(text) {
        assert!(Stores::from_xml(&stores.to_xml()).unwrap().iter().eq(stores.iter()));
        route(layout(vec![(Address::new("lab", 1), 2); 3]).unwrap(), &stores);
    }
    if let Ok(store) = StoreDefinition::from_xml(text) {
        assert_eq!(StoreDefinition::from_xml(&store.to_xml()), Ok(store));
    }
});
