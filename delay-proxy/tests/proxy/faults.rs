//! Faults on open connections.

use std::io::Read;
use std::net::TcpStream;
use std::time::Instant;

use delay_proxy::LinkSpec;
use delay_proxy::model::{Change, Fault, Timetable};

use crate::support::*;

fn timetable(event: &str) -> Timetable {
    Timetable::from_iter([event.parse().unwrap()])
}

#[test]
fn a_stall_holds_bytes_and_is_not_counted_as_lateness() {
    let rig = Rig::new(rtt("2ms"));
    let (client, server) = rig.connect();
    let start = Instant::now();
    rig.proxy.apply("0s stall for 300ms".parse().unwrap()).unwrap();
    let sent_in_time = start.elapsed() < ms(200);
    send(&client, b"held");
    assert_eq!(receive(&server, 4), b"held");
    assert!(start.elapsed() >= ms(300));
    assert!(rig.stats().up.held_chunks == 1 || !sent_in_time);
}

#[test]
fn a_long_stall_pushes_back_and_loses_nothing() {
    let rig = Rig::new(rtt("0ms"));
    let (client, server) = rig.connect();
    rig.fault(Fault::Stall);
    let sent = fill(&client, || rig.stats().up.pauses > 0);
    drop(client);
    assert_eq!(rig.stats().up.bytes, 0);
    rig.fault(Fault::None);
    assert_eq!(receive_all(&server).len(), sent);
}

#[test]
fn a_black_hole_swallows_bytes_and_then_resets_those_that_lost_some() {
    let rig = Rig::new(rtt("0ms"));
    let (client, server) = rig.connect();
    let (quiet_client, quiet_server) = rig.connect();
    rig.fault(Fault::BlackHole);
    send(&client, b"gone");
    let link = rig.wait_for(|link| link.up.lost_bytes == 4);
    assert_eq!((link.open, link.up.bytes), (2, 0));
    drop(rig.connect().0);
    rig.wait_for(|link| link.connections == 3 && link.open == 2);
    rig.fault(Fault::None);
    assert_reset(&client);
    assert_reset(&server);
    pass(&quiet_client, &quiet_server, b"unharmed");
}

#[test]
fn a_reset_ends_open_connections_only() {
    let rig = Rig::new(rtt("0ms"));
    let (client, server) = rig.connect();
    rig.fault(Fault::Reset);
    assert_reset(&client);
    assert_reset(&server);
    let (client, server) = rig.connect();
    pass(&client, &server, b"again");
    assert_eq!(rig.stats().resets, 1);
}

#[test]
fn a_cut_reaches_a_blocked_connection_and_refuses_until_healed() {
    let rig = Rig::new(rtt("0ms"));
    let (client, _deaf) = rig.connect();
    fill(&client, || rig.stats().up.pauses > 0);
    rig.fault(Fault::Cut);
    assert_eq!(rig.stats().open, 0);
    assert_reset(&client);
    assert!(
        TcpStream::connect(rig.address).and_then(|mut refused| refused.read(&mut [0])).is_err()
    );
    assert_eq!(rig.stats().refused, 1);
    rig.fault(Fault::None);
    let (client, server) = rig.connect();
    pass(&client, &server, b"healed");
}

#[test]
fn a_cap_slows_a_stream_until_it_is_lifted() {
    let rig = Rig::new(rtt("0ms"));
    let (client, server) = rig.connect();
    let cap = |text: &str| {
        let mut change = Change::default();
        change.bandwidth = Some(text.parse().unwrap());
        rig.proxy.change(None, change).unwrap();
    };
    cap("1MB");
    assert!(pass(&client, &server, &noise(200_000)) >= ms(200));
    // At this rate the rest would take far longer than the test waits.
    cap("100B");
    send(&client, &noise(50_000));
    receive(&server, 1);
    cap("none");
    receive(&server, 49_999);
}

#[test]
fn a_new_delay_reaches_open_connections_and_spares_queued_bytes() {
    let rig = Rig::new(rtt("200ms"));
    let (client, server) = rig.connect();
    let start = Instant::now();
    send(&client, b"old");
    rig.proxy.change(None, Change::rtt(ms(2).into())).unwrap();
    assert_eq!(receive(&server, 3), b"old");
    assert!(start.elapsed() >= ms(100));
    pass(&server, &client, b"new");
    assert_eq!(rig.stats().down.asked_ms.max, 1.0);
}

#[test]
fn a_timetable_runs_by_itself() {
    let rig = Rig::new(rtt("0ms"));
    let (client, _server) = rig.connect();
    let start = Instant::now();
    rig.proxy.follow(&timetable("50ms cut node 0 for 50ms"), start).unwrap();
    assert_reset(&client);
    assert!(start.elapsed() >= ms(50));
    rig.wait_for(|link| link.fault == "none");
    assert!(start.elapsed() >= ms(100));
}

#[test]
fn a_timetable_that_began_earlier_reaches_links_added_later() {
    let rig = Rig::new(rtt("0ms"));
    let earlier = Instant::now() - ms(3000);
    rig.proxy.follow(&timetable("1s cut for 1s"), earlier).unwrap();
    rig.proxy.follow(&timetable("2s stall node late for 1h"), earlier).unwrap();
    rig.proxy.add(LinkSpec::new("late", any_port(), rig.server.address(), rtt("0ms"))).unwrap();
    let faults: Vec<_> =
        rig.proxy.stats().unwrap().links.into_iter().map(|link| link.fault).collect();
    assert_eq!(faults, ["none", "stall"]);
}
