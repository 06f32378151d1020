//! Polling the metadata.

use voldemort_proto::standin::layout;
use voldemort_proto::{StoreDefinition, Stores};

use crate::lab::{STORE, address, cluster, key_on, lab, ms};

#[test]
fn a_replaced_host_is_noticed_within_the_interval() {
    lab(async |mut lab| {
        let (client, store) = lab.open().await;
        let key = key_on(&store, &[2]);
        store.get(key).await.unwrap();
        let moved = layout([0, 1, 7].map(|host| (address(host), 6667))).unwrap();
        lab.deploy(&moved, &Stores::from_iter([StoreDefinition::new(STORE, 3).with_quorum(1, 1)]))
            .await;
        lab.env.sleep(ms(4900)).await;
        assert_eq!(client.address_of(2), Some(address(2)));
        lab.env.sleep(ms(200)).await;
        assert_eq!(client.address_of(2), Some(address(7)));
        assert_eq!(store.put(key, "v").await.unwrap().to_string(), "{2:1}");
    });
}

#[test]
fn a_plain_store_or_no_interval_sends_no_poll() {
    lab(async |lab| {
        let (plain_client, store) = lab.open().await;
        store.plain().get("k").await.unwrap();
        let (unpolled_client, store) = lab.open_with(lab.config().metadata_interval(None)).await;
        store.get("k").await.unwrap();
        lab.env.sleep(ms(60_000)).await;
        assert_eq!(plain_client.stats().refreshes, 0);
        assert_eq!(unpolled_client.stats().refreshes, 0);
    });
}

#[test]
fn a_poll_of_a_node_that_lacks_an_open_store_leaves_it_open() {
    lab(async |mut lab| {
        let (client, store) = lab.open().await;
        store.get("k").await.unwrap();
        lab.deploy(&cluster(3), &Stores::from_iter([StoreDefinition::new("other", 3)])).await;
        lab.env.sleep(ms(6000)).await;
        client.raw_store("other").unwrap();
        client.raw_store(STORE).unwrap();
    });
}
