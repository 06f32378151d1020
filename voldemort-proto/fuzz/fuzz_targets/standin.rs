//! Whatever a connection sends, the stand-in does not panic and still serves the next client.

#![no_main]

use std::time::Duration;

use tokio::io::AsyncWriteExt;
use voldemort_proto::admin::Admin;
use voldemort_proto::env::sim::Sim;
use voldemort_proto::standin::StandIn;

// The input is a list of writes, each after a 16-bit length.
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let sim = Sim::new(1);
    let env = sim.host("lab");
    sim.block_on(async {
        let standin = StandIn::start(&env, 1).await.unwrap();
        // The admin port takes every protocol.
        let mut stream = env.dial(standin.node(0).advertised().admin_address()).await.unwrap();
        let mut rest = input;
        while let Some((length, tail)) = rest.split_first_chunk() {
            let write;
            (write, rest) = tail.split_at(tail.len().min(u16::from_be_bytes(*length).into()));
            let _ = stream.write_all(write).await;
            env.sleep(Duration::from_secs(1)).await;
        }
        let admin = Admin::new(&env, standin.cluster().clone());
        assert!(admin.stores().await.remove(0).outcome.unwrap().unreadable().is_empty());
    });
});
