//! Bytes through real sockets.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::thread;
use std::time::Instant;

use delay_proxy::model::{Change, Fault};
use delay_proxy::{Error, LinkSpec, Options, Stats, TimerKind};

use crate::support::*;

#[test]
fn a_long_message_draws_one_delay() {
    let rig = Rig::new(rtt("uniform:100ms:200ms"));
    // All of it waits in the kernel's buffers, so that no pause of this thread can split it.
    let (client, server) = rig.connect();
    rig.proxy.change(None, serde_json::from_str(r#"{"bandwidth":"1MB"}"#).unwrap()).unwrap();
    pass(&client, &server, &noise(20_000));
    let up = rig.wait_for(|link| link.up.bytes == 20_000).up;
    assert!(up.chunks >= 10 && up.asked_ms.max / up.asked_ms.min < 1.002, "{up:?}");
}

#[test]
fn neither_timer_is_ever_early() {
    for timer in [TimerKind::Native, TimerKind::Portable] {
        let mut options = Options::default();
        options.timer = timer;
        let mut conditions = rtt("3ms");
        conditions.down = Some("250us".parse().unwrap());
        let rig = Rig::with(options, conditions);
        let (client, server) = rig.connect();
        for _ in 0..50 {
            assert!(pass(&client, &server, b"ping") >= ms(3) / 2);
            assert!(pass(&server, &client, b"pong!") >= ms(1) / 4);
        }
        let link = rig.stats();
        assert_eq!((link.connections, link.open, link.up.bytes, link.down.bytes), (1, 1, 200, 250));
        assert_eq!((link.up.asked_ms.p50, link.down.asked_ms.p50), (1.5, 0.25));
        assert!(link.up.achieved_ms.min >= 1.5 && link.down.achieved_ms.min >= 0.25);
        assert_eq!(link.up.chunks + link.up.held_chunks, 50);
    }
}

#[test]
fn a_near_deadline_is_not_stuck_behind_a_far_one() {
    for timer in [TimerKind::Native, TimerKind::Portable] {
        let mut options = Options::default();
        options.timer = timer;
        let mut conditions = rtt("2ms");
        conditions.up = Some("1h".parse().unwrap());
        let rig = Rig::with(options, conditions);
        let (client, server) = rig.connect();
        send(&client, b"slow");
        for _ in 0..3 {
            pass(&server, &client, b"quick");
        }
        assert_eq!(rig.proxy.stop(ms(0)).unwrap().links[0].up.lost_bytes, 4);
        assert_reset(&server);
    }
}

#[test]
fn jitter_keeps_the_order() {
    let rig = Rig::new(rtt("exponential:10ms"));
    let (client, server) = rig.connect();
    let bytes = noise(4 << 20);
    thread::scope(|scope| {
        scope.spawn(|| bytes.chunks(997).for_each(|piece| send(&client, piece)));
        assert!(receive(&server, bytes.len()) == bytes);
    });
}

#[test]
fn a_seed_repeats_the_delays() {
    let asked = |seed| {
        let rig = Rig::with(Options::seeded(seed), rtt("uniform:0ms:2ms"));
        let (client, server) = rig.connect();
        // The first chunk may be held up by the dial, and left out.
        pass(&server, &client, b"hello");
        for _ in 0..10 {
            pass(&client, &server, b"ping");
        }
        rig.stats().up.asked_ms
    };
    assert_eq!(asked(5), asked(5));
    assert_ne!(asked(5), asked(6));
}

#[test]
fn half_close_works_from_either_end() {
    let rig = Rig::new(rtt("10ms"));
    for client_first in [true, false] {
        let (client, server) = rig.connect();
        let (first, second) = if client_first { (client, server) } else { (server, client) };
        send(&first, b"question");
        let closed = Instant::now();
        first.shutdown(Shutdown::Write).unwrap();
        assert_eq!(receive_all(&second), b"question");
        assert!(closed.elapsed() >= ms(5), "a close takes the delay too");
        send(&second, b"answer");
        drop(second);
        assert_eq!(receive_all(&first), b"answer");
    }
    rig.wait_for(|link| link.open == 0);
}

#[test]
fn queued_bytes_arrive_after_a_close() {
    let rig = Rig::new(rtt("40ms"));
    let (client, server) = rig.connect();
    let bytes = noise(3 << 20);
    thread::scope(|scope| {
        scope.spawn(|| {
            send(&client, &bytes);
            drop(client);
        });
        assert!(receive_all(&server) == bytes);
    });
}

#[test]
fn a_reply_arrives_though_the_client_writes_to_a_server_that_has_gone() {
    let mut conditions = rtt("0ms");
    conditions.down = Some("100ms".parse().unwrap());
    let rig = Rig::new(conditions);
    let (mut client, server) = rig.connect();
    send(&server, b"goodbye");
    drop(server);
    eventually(|| (client.write(b"more").is_err() || rig.stats().up.lost_bytes > 0).then_some(()));
    assert_eq!(receive(&client, 7), b"goodbye");
    rig.wait_for(|link| link.open == 0);
}

#[test]
fn a_peers_reset_is_passed_on_after_its_bytes() {
    let rig = Rig::new(rtt("20ms"));
    let (client, server) = rig.connect();
    pass(&client, &server, b"hello");
    send(&server, b"last words");
    rustix::net::sockopt::set_socket_linger(&server, Some(ms(0))).unwrap();
    drop(server);
    assert_eq!(receive(&client, 10), b"last words");
    assert_reset(&client);
}

#[test]
fn a_slow_reader_holds_back_the_sender_and_nobody_else() {
    let rig = Rig::new(rtt("2ms"));
    let (client, server) = rig.connect();
    let sent = fill(&client, || rig.stats().up.pauses > 0);
    assert!(sent - (rig.stats().up.bytes as usize) < 48 << 20);
    rig.proxy.change(None, Change::rtt(ms(4).into())).unwrap();
    let (other_client, other_server) = rig.connect();
    assert!(pass(&other_client, &other_server, b"not stuck") >= ms(2));
    drop(client);
    assert_eq!(receive_all(&server).len(), sent);
    assert!(rig.stats().up.held_chunks > 0);
}

#[test]
fn every_sender_that_is_held_back_is_counted() {
    // Only now and then is the write that blocks the last thing to happen on a connection.
    for _ in 0..60 {
        let rig = Rig::new(rtt("0ms"));
        let (client, server) = rig.connect();
        pass(&client, &server, b"the last that it reads");
        let sent = fill(&client, || rig.stats().up.pauses > 0);
        assert!(rig.stats().up.bytes < sent as u64);
        rig.fault(Fault::Cut);
    }
}

#[test]
fn a_long_delay_queues_no_more_than_the_bound() {
    let rig = Rig::new(rtt("1h"));
    let (client, _server) = rig.connect();
    fill(&client, || rig.stats().up.pauses > 0);
    let queued = rig.proxy.stop(ms(0)).unwrap().links[0].up.lost_bytes;
    assert!((16 << 20..=(32 << 20) + (64 << 10)).contains(&queued), "{queued}");
}

#[test]
fn a_refused_upstream_closes_the_client_and_can_be_redirected() {
    let rig = Rig::new(rtt("1h"));
    // The port is taken, and nothing listens on it.
    let (taken, _server) = rig.connect();
    rig.proxy.redirect("0", &taken.local_addr().unwrap().into()).unwrap();
    assert_eq!(dial(rig.address).read(&mut [0]).unwrap(), 0);
    assert_eq!(rig.stats().upstream_failures, 1);

    let moved = Server::start();
    rig.proxy.redirect("0", &moved.address()).unwrap();
    rig.proxy.change(None, Change::rtt(ms(0).into())).unwrap();
    pass(&dial(rig.address), &moved.accept(), b"found you");
}

#[test]
fn stopping_delivers_requests_and_their_replies() {
    let rig = Rig::new(rtt("40ms"));
    let (client, server) = rig.connect();
    let (_idle, _never_closed) = rig.connect();
    rig.fault(Fault::Stall);
    send(&client, b"question");
    let stats = thread::scope(|scope| {
        let stopping = scope.spawn(|| rig.proxy.stop(2 * PATIENCE).unwrap());
        assert_eq!(receive_all(&server), b"question");
        send(&server, b"answer");
        drop(server);
        assert_eq!(receive_all(&client), b"answer");
        stopping.join().unwrap()
    });
    assert_eq!(
        (stats.links[0].open, stats.links[0].up.bytes, stats.links[0].down.bytes),
        (0, 8, 6)
    );
    assert!(stats.uptime_s < PATIENCE.as_secs_f64(), "a silent server held it up");
    assert!(matches!(rig.proxy.stats(), Err(Error::Stopped)));
    assert_eq!(
        serde_json::from_value::<Stats>(serde_json::to_value(&stats).unwrap()).unwrap(),
        stats
    );
}

#[test]
fn many_connections_keep_their_own_bytes() {
    let rig = Rig::new(rtt("4ms"));
    let pairs: Vec<(TcpStream, TcpStream)> = (0..50).map(|_| rig.connect()).collect();
    for (number, (client, _)) in (0u8..).zip(&pairs) {
        send(client, &[number; 9]);
    }
    for (number, (_, server)) in (0u8..).zip(&pairs) {
        assert_eq!(receive(server, 9), [number; 9]);
    }
    drop(pairs);
    assert_eq!(rig.wait_for(|link| link.open == 0).connections, 50);
}

#[test]
fn mistakes_are_named() {
    let rig = Rig::new(rtt("0ms"));
    let own = || rig.address.into();
    let add = |name, listen, upstream| {
        rig.proxy.add(LinkSpec::new(name, listen, upstream, rtt("0ms"))).unwrap_err().to_string()
    };
    assert!(
        add("1", own(), rig.server.address())
            .contains(&format!("cannot listen on {}", rig.address))
    );
    assert!(add("0", any_port(), rig.server.address()).contains("already a link `0`"));
    assert!(matches!(rig.proxy.redirect("0", &own()), Err(Error::Loop(_))));
    let unknown = rig.proxy.change(Some("9"), Change::fault(Fault::Cut)).unwrap_err();
    assert_eq!(unknown.to_string(), "there is no link `9`; the links are 0");
}
