//! Scripted faults, restarts and limits, seen on the wire.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use voldemort_proto::ErrorCode;
use voldemort_proto::env::sim::Sim;
use voldemort_proto::env::{Env, Stream};
use voldemort_proto::standin::{Fault, Gate, Options, StandIn, StartError};

use crate::replay::exchange;

/// In vp0, which needs no handshake: put `v` under `k` in `test`, with an empty clock.
const PUT: &[u8] = b"\x02\0\x04test\0\0\0\x01k\0\0\0\x0c\0\0\x01\0\0\0\0\0\0\0\0v";

fn simulate(test: impl AsyncFnOnce(&Env, StandIn, Stream)) {
    let sim = Sim::new(1);
    let env = sim.host("lab");
    sim.block_on(async {
        let standin = StandIn::start(&env, 3).await.unwrap();
        let stream = env.dial(&standin.bootstrap()[1]).await.unwrap();
        test(&env, standin, stream).await;
    });
}

#[test]
fn each_fault_has_its_outcome_and_its_effect() {
    let cases: [(Fault, &str, &[u8], bool); 7] = [
        (Fault::Serve, "reply", &[0, 0], true),
        (Fault::Delay(Duration::from_secs(2)), "reply", &[0, 0], true),
        (Fault::Lose, "reply", &[0, 0], false),
        (Fault::Ignore, "silent", &[], false),
        (Fault::Close, "closed", &[], false),
        (Fault::ApplyAndClose, "closed", &[], true),
        (Fault::Error(ErrorCode::QUOTA_EXCEEDED), "reply", b"\0\x11\0\x0escripted fault", false),
    ];
    for (fault, outcome, reply, applied) in cases {
        simulate(async |env, standin, mut stream| {
            standin.set_faults(move |call| {
                assert_eq!(
                    (call.node, call.store, call.key, call.value),
                    (1, "test", &b"k"[..], &b"v"[..])
                );
                fault.clone()
            });
            assert_eq!(exchange(env, &mut stream, PUT).await, (reply.to_vec(), outcome));
            assert_eq!(standin.node(1).keys("test") == ["k"], applied);
            assert!(standin.node(0).keys("test").is_empty());
        });
    }
}

#[test]
fn a_held_write_lands_after_its_sender_has_gone() {
    let gate = Gate::new();
    for fault in [Fault::Hold(gate.clone()), Fault::Delay(Duration::from_secs(10))] {
        simulate(async |env, standin, mut stream| {
            standin.set_faults(move |_| fault.clone());
            assert_eq!(exchange(env, &mut stream, PUT).await.1, "silent");
            drop(stream);
            env.sleep(Duration::from_secs(1)).await;
            assert!(standin.node(1).get("test", "k").is_empty());
            gate.open();
            env.sleep(Duration::from_secs(7)).await;
            assert_eq!(standin.node(1).get("test", "k")[0].value, "v");
        });
    }
}

#[test]
fn a_request_that_promises_too_much_is_refused_at_once() {
    simulate(async |env, _standin, mut stream| {
        assert_eq!(exchange(env, &mut stream, b"\x01\0\x04test\x7f\0\0\0").await.1, "closed");
    });
}

#[tokio::test]
async fn a_node_restarts_on_its_ports_with_its_data() {
    let env = Env::real();
    let mut standin = StandIn::start(&env, 1).await.unwrap();
    let address = standin.bootstrap().remove(0);
    let put = async || {
        let mut stream = env.dial(&address).await.unwrap();
        stream.write_all(PUT).await.unwrap();
        (stream.read_i16().await.unwrap(), stream)
    };
    let (code, mut stream) = put().await;
    assert_eq!(code, 0);
    standin.restart_node(0).await.unwrap();
    assert!(stream.read_u8().await.is_err());
    assert_eq!(put().await.0, 4);
    standin.node(0).clear();
    assert_eq!(put().await.0, 0);
    standin.stop_node(0).await;
    assert!(env.dial(&address).await.is_err());
}

#[test]
fn nodes_take_two_ports_each_and_must_fit() {
    simulate(async |env, _standin, _| {
        let mut options = Options::new(2);
        options.port = 65532;
        let standin = StandIn::start_with(env, options.clone()).await.unwrap();
        assert_eq!(standin.cluster().nodes()[1].admin_address().port(), 65535);
        let taken = StandIn::start_with(env, options.clone()).await;
        assert!(matches!(taken, Err(StartError::Listen { .. })));
        options.port += 1;
        assert!(matches!(StandIn::start_with(env, options).await, Err(StartError::Ports { .. })));
    });
}
