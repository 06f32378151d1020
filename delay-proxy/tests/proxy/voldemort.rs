//! A routing client that is given only the proxy's URL.

use delay_proxy::model::Conditions;
use delay_proxy::{Options, Proxy};
use voldemort_proto::admin::Admin;
use voldemort_proto::env::Env;
use voldemort_proto::standin::StandIn;
use voldemort_proto::{Client, ClientConfig};

use crate::support::*;

async fn check_through_the_proxy(direct: ClientConfig) {
    let cluster = Client::connect(direct).await.unwrap().cluster();
    let proxy = Proxy::start(Options::default(), []).unwrap();
    let conditions = |id| Conditions::with_rtt(ms(2 * u64::from(id) + 2).into());
    let advertised = proxy.add_cluster(&cluster, &any_port(), "127.0.0.1", conditions).unwrap();
    let first = advertised.nodes()[0].address();
    let client = Client::connect(ClientConfig::new(vec![first.clone()])).await.unwrap();
    assert_eq!(*client.cluster(), advertised);

    for (place, node) in (0..).zip(advertised.nodes()) {
        assert_eq!(node.address().port(), first.port() + 2 * place);
        assert!(client.ping(node.id()).await.unwrap() >= ms(2 * u64::from(node.id()) + 2));
    }
    let reports = Admin::new(&Env::real(), advertised).stores().await;
    assert!(
        reports.len() == cluster.nodes().len()
            && reports.iter().all(|report| report.outcome.is_ok())
    );

    let store = client.raw_store("test").unwrap();
    store.update("cluster.xml", |_| cluster.to_xml()).await.unwrap();
    assert_eq!(store.get("cluster.xml").await.unwrap()[0].value, cluster.to_xml());
    client.flush().await;
    store.delete("cluster.xml").await.unwrap();
    client.flush().await;
    assert!(
        proxy
            .stats()
            .unwrap()
            .links
            .iter()
            .all(|link| link.connections >= 2 && link.down.bytes > 0)
    );
}

#[tokio::test]
async fn on_the_stand_in() {
    let standin = StandIn::start(&Env::real(), 3).await.unwrap();
    check_through_the_proxy(ClientConfig::new(standin.bootstrap())).await;
}

#[tokio::test]
#[ignore = "needs a cluster with the store `test` at VOLDEMORT_URL"]
async fn on_real_voldemort() {
    check_through_the_proxy(std::env::var("VOLDEMORT_URL").unwrap().parse().unwrap()).await;
}
