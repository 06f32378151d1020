//! Nodes that are down or misbehave, and requests that must not be sent.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use voldemort_proto::admin::{Admin, AdminError, Cause, InvalidRequest};
use voldemort_proto::env::sim::Sim;
use voldemort_proto::env::{Address, Env, Stream};
use voldemort_proto::standin::{StandIn, layout};
use voldemort_proto::{ServerState, StoreDefinition, VectorClock, Versioned};

const TIMEOUT: Duration = Duration::from_secs(2);

fn simulate<T>(test: impl AsyncFnOnce(&Env) -> T) -> T {
    let sim = Sim::new(1);
    let env = sim.host("lab");
    sim.block_on(test(&env))
}

#[test]
fn a_node_that_is_down_is_named_and_the_others_go_ahead() {
    simulate(async |env| {
        let mut standin = StandIn::start(env, 3).await.unwrap();
        let admin = Admin::new(env, standin.cluster().clone());
        let store = StoreDefinition::new("photos", 3);
        standin.stop_node(1).await;
        let reports = admin.add_store(&store).await.unwrap();
        let done: Vec<_> =
            reports.iter().map(|report| (report.node, report.outcome.is_ok())).collect();
        assert_eq!(done, [(0, true), (1, false), (2, true)]);
        let error = reports[1].outcome.as_ref().unwrap_err();
        assert!(!error.may_have_applied());
        let address = standin.cluster().nodes()[1].admin_address();
        assert!(error.to_string().starts_with(&format!("node 1 (admin port {address}): cannot")));
        let mut dump = admin.dump(&store);
        assert_eq!(dump.next().await.unwrap_err().node, 1);

        standin.restart_node(1).await.unwrap();
        let reports = admin.only(&[1]).unwrap().add_store(&store).await.unwrap();
        assert!(matches!(&reports[..], [report] if report.outcome.is_ok()));
        assert_eq!(dump.next().await.unwrap(), None);
    });
}

#[test]
fn unsafe_stores_are_refused_before_any_node_is_asked() {
    simulate(async |env| {
        let admin = Admin::new(env, layout([(Address::new("nowhere", 1), 2)]).unwrap());
        let add = async |name: &str, n| admin.add_store(&StoreDefinition::new(name, n)).await;
        for name in ["", "../x", "a/b", ".version", "-x", "a b", "<a>", "é", &"x".repeat(201)] {
            assert!(matches!(add(name, 1).await, Err(InvalidRequest::Name(_))), "{name}");
        }
        assert!(matches!(add("cluster.xml", 1).await, Err(InvalidRequest::ReservedName(_))));
        assert!(matches!(add("a", 2).await, Err(InvalidRequest::TooManyReplicas { .. })));
        assert!(matches!(add("a", 0).await, Err(InvalidRequest::Definition(_))));
        assert!(matches!(admin.only(&[5]), Err(InvalidRequest::UnknownNode(5))));
    });
}

/// The errors of a list, a truncate and a dump against a port that sends `greeting`, then `reply`,
/// and then closes or stays silent.
fn errors_from(greeting: &'static [u8], reply: &'static [u8], close: bool) -> [AdminError; 3] {
    simulate(async |env| {
        let listener = env.listen(&Address::new("lab", 2)).await.unwrap();
        let _peer = env.start(async move {
            let mut kept = Vec::new();
            while let Ok(mut stream) = listener.accept().await {
                for answer in [greeting, reply] {
                    let _ = stream.read(&mut [0; 512]).await;
                    let _ = stream.write_all(answer).await;
                }
                kept.extend((!close).then_some(stream));
            }
        });
        let admin = Admin::new(env, layout([(Address::new("lab", 1), 2)]).unwrap());
        let admin = admin.with_timeout(TIMEOUT);
        let errors = [
            admin.stores().await.remove(0).outcome.unwrap_err(),
            admin.truncate("test").await.remove(0).outcome.unwrap_err(),
            admin.dump(&StoreDefinition::new("test", 1)).next().await.unwrap_err(),
        ];
        assert!(env.now() < 3 * TIMEOUT + Duration::from_secs(1));
        errors
    })
}

#[test]
fn a_port_that_does_not_speak_ad1_is_unreachable() {
    for greeting in [&b""[..], b"o", b"HTTP/1.1 400 Bad Request\r\n"] {
        for error in errors_from(greeting, b"", false) {
            assert!(matches!(error.cause, Cause::Unreachable(_)), "{error}");
        }
    }
}

#[test]
fn broken_replies_are_typed_errors() {
    for error in errors_from(b"ok", b"\x03\0\0\0only a start", false) {
        assert!(matches!(error.cause, Cause::TimedOut(TIMEOUT)) && error.may_have_applied());
    }
    for error in errors_from(b"ok", b"\0\0\0\x09cut", true) {
        assert!(matches!(error.cause, Cause::Closed), "{error}");
    }
    for reply in [&b"\x7f\xff\xff\xff"[..], b"\xff\xff\xff\xfe", b"\0\0\0\x02\xff\xff"] {
        for error in errors_from(b"ok", reply, false) {
            assert!(matches!(error.cause, Cause::BadReply(_)), "{error}");
        }
    }
}

#[test]
fn a_change_that_fails_on_the_first_node_is_sent_to_no_other() {
    simulate(async |env| {
        let mut standin = StandIn::start(env, 3).await.unwrap();
        standin.stop_node(0).await;
        let listener = env.listen(standin.cluster().nodes()[0].admin_address()).await.unwrap();
        let _node_that_dies = env.start(async move {
            let mut stream = listener.accept().await.unwrap();
            stream.read_exact(&mut [0; 3]).await.unwrap();
            stream.write_all(b"ok").await.unwrap();
            stream.read_u32().await.unwrap();
        });
        let admin = Admin::new(env, standin.cluster().clone());
        let reports = admin.add_store(&StoreDefinition::new("photos", 3)).await.unwrap();
        let errors: Vec<_> = reports.into_iter().map(|it| it.outcome.unwrap_err()).collect();
        assert!(errors[0].may_have_applied());
        assert!(errors[1..].iter().all(|error| matches!(error.cause, Cause::Spared { after: 0 })));
        for report in admin.only(&[1, 2]).unwrap().stores().await {
            assert_eq!(report.outcome.unwrap().get("photos"), None);
        }
    });
}

#[test]
fn nothing_is_dumped_or_destroyed_during_a_rebalance() {
    simulate(async |env| {
        let standin = StandIn::start(env, 3).await.unwrap();
        let admin = Admin::new(env, standin.cluster().clone());
        standin.node(0).put("test", "k", &Versioned::new("v", VectorClock::new()));
        standin.node(2).set_state(ServerState::Rebalancing);
        let error = admin.dump(&StoreDefinition::new("test", 3)).next().await.unwrap_err();
        assert!(error.node == 2 && matches!(error.cause, Cause::Rebalancing), "{error}");
        let reports = [admin.truncate("test").await, admin.delete_store("test").await];
        for report in reports.into_iter().flatten() {
            assert!(matches!(report.outcome.unwrap_err().cause, Cause::Rebalancing));
        }
        assert_eq!(standin.node(0).keys("test"), ["k"]);
    });
}

#[test]
fn a_dump_fails_if_the_ring_has_changed_since_it_was_read() {
    simulate(async |env| {
        let standin = StandIn::start(env, 3).await.unwrap();
        let nodes = standin.cluster().nodes()[..2].iter();
        let earlier = layout(nodes.map(|it| (it.address().clone(), it.admin_address().port())));
        let mut dump = Admin::new(env, earlier.unwrap()).dump(&StoreDefinition::new("test", 1));
        assert!(matches!(dump.next().await.unwrap_err().cause, Cause::Rebalancing));
    });
}

/// Dumps one key through a relay that keeps each scan waiting for a minute, and that stops
/// accepting connections after `lifetime`.
fn slow_dump(lifetime: Duration) -> (Result<bool, AdminError>, Duration) {
    const FETCH: &[u8] = &[8, 3];
    simulate(async |env| {
        let standin = StandIn::start(env, 1).await.unwrap();
        standin.node(0).put("test", "k", &Versioned::new("v", VectorClock::new()));
        let node = standin.cluster().nodes()[0].admin_address().clone();
        let listener = env.listen(&Address::new("lab", 2)).await.unwrap();
        let relay = |env: Env, node: Address, mut client: Stream| async move {
            let mut server = env.dial(&node).await.unwrap();
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = client.read(&mut buffer).await {
                if buffer[..length].get(4..6) == Some(FETCH) {
                    env.sleep(Duration::from_secs(60)).await;
                }
                server.write_all(&buffer[..length]).await.unwrap();
                let length = server.read(&mut buffer).await.unwrap();
                let _ = client.write_all(&buffer[..length]).await;
            }
        };
        let host = env.clone();
        env.spawn(async move {
            while let Ok(Ok(client)) = host.timeout_at(lifetime, listener.accept()).await {
                host.spawn(relay(host.clone(), node.clone(), client));
            }
        });
        let admin = Admin::new(env, layout([(Address::new("lab", 1), 2)]).unwrap());
        let mut dump = admin.with_timeout(TIMEOUT).dump(&StoreDefinition::new("test", 1));
        (dump.next().await.map(|key| key.is_some()), env.now())
    })
}

#[test]
fn a_silent_scan_is_waited_for_while_its_node_is_alive() {
    assert!(slow_dump(Duration::from_secs(100)).0.unwrap());
    let (dumped, took) = slow_dump(Duration::from_secs(9));
    assert!(matches!(dumped.unwrap_err().cause, Cause::TimedOut(TIMEOUT)));
    assert_eq!(took.as_secs(), 10);
}
