//! Frames spelled by hand from the table in `src/wire/mod.rs`, good and bad.

use crate::{Settings, Test};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use voldemort_proto::env::{Env, Stream};

use super::support::*;

fn frame(kind: u8, fields: &[&[u8]]) -> Vec<u8> {
    let fields = fields.concat();
    [&(fields.len() as u32 + 1).to_be_bytes()[..], &[kind], &fields].concat()
}

fn long(number: u64) -> [u8; 8] {
    number.to_be_bytes()
}

const EDGE_BYTES: &[u8] = b"\0\0\0\x01\0\0\0\x02";

/// Client 9, incarnation 0, dial 1, shard 0 of 1.
fn hello(format: u8) -> Vec<u8> {
    let caller = b"\0\0\0\x09\0\0\0\0";
    frame(1, &[b"VLMN\0", &[format], caller, &long(1), b"\0\0\0\0\0\0\0\x01", RUN.as_bytes()])
}

fn enter(attempt: u64, side: u8) -> Vec<u8> {
    frame(4, &[&long(attempt), &long(0), &long(77), EDGE_BYTES, &[side], &long(attempt), &long(0)])
}

async fn expect(stream: &mut Stream, expected: Vec<u8>) {
    let mut received = vec![0; expected.len()];
    stream.read_exact(&mut received).await.unwrap();
    assert_eq!(received, expected);
}

#[test]
fn the_documented_bytes_work_one_at_a_time() {
    simulate(async |lab| {
        let ([server], a, _b) = lab.pair(Test::Counter).await;
        a.enter(1, &section(0, 1, 0));
        let mut stream = lab.env.dial(&server.address).await.unwrap();
        let ask = |read| frame(6, &[&long(3), EDGE_BYTES, &[1], &long(9), &long(read)]);
        let announce = frame(3, &[EDGE_BYTES, &[0], &long(4), EDGE_BYTES, &[1], &long(0)]);
        let exit = frame(5, &[&long(5), &long(0)]);
        let talk = [
            (hello(1), frame(129, &[&long(0)])),
            (enter(5, 1), frame(132, &[&long(5), &long(77)])),
            (enter(5, 1), frame(131, &[&long(5)])),
            (ask(4), frame(135, &[&long(3), EDGE_BYTES])),
            ([announce, ask(3)].concat(), frame(134, &[&long(3), EDGE_BYTES, &long(4)])),
            (ask(4), frame(133, &[&long(3)])),
            ([exit, frame(8, &[&long(6)])].concat(), frame(136, &[&long(6)])),
        ];
        for (request, reply) in talk {
            for byte in request {
                stream.write_all(&[byte]).await.unwrap();
                lab.pause().await;
            }
            expect(&mut stream, reply).await;
        }
        assert_eq!(server.monitor.stats().open_sections, 1);
    });
}

#[test]
fn a_bad_frame_costs_only_its_connection() {
    let greeted = |bytes: &[u8]| [&hello(1), bytes].concat();
    let cases = [
        b"GET / HTTP/1.1\r\n\r\n".to_vec(),
        5000u32.to_be_bytes().to_vec(),
        hello(2),
        enter(1, 0),
        greeted(&hello(1)),
        greeted(&((4u32 << 20) + 1).to_be_bytes()),
        greeted(&[0; 4]),
        greeted(&frame(99, &[])),
        greeted(&frame(8, &[&[0; 7]])),
        greeted(&frame(8, &[&[0; 9]])),
        greeted(&enter(1, 2)),
        greeted(&frame(3, &[EDGE_BYTES, &[2], &long(0)])),
        greeted(&frame(6, &[&long(1), EDGE_BYTES, &[2], &long(0), &long(0)])),
        greeted(
            &(0..=crate::wire::MAX_OPEN_ATTEMPTS as u64)
                .flat_map(|attempt| enter(attempt, 0))
                .collect::<Vec<_>>(),
        ),
    ];
    for (case, bytes) in cases.iter().enumerate() {
        simulate(async |lab| {
            let ([server], a, b) = lab.pair(Test::Counter).await;
            let mut stream = lab.env.dial(&server.address).await.unwrap();
            stream.write_all(bytes).await.unwrap();
            let closed = lab.env.timeout(ms(10), stream.read_to_end(&mut Vec::new())).await;
            assert!(closed.is_ok(), "case {case}");
            assert_eq!(server.monitor.stats().bad_frames, 1, "case {case}");
            a.enter(1, &section(0, 200_000, 0));
            b.enter(1, &section(1, 1, 199_999));
            tokio::join!(a.wait_noticed(1), b.wait_noticed(1));
            assert!(a.stats().lost().is_empty() && b.stats().lost().is_empty());
        });
    }
}

#[test]
fn a_cut_frame_is_bad_and_a_mute_caller_is_dropped() {
    simulate(async |lab| {
        let server = lab.monitor(|_| {}).await;
        lab.env.dial(&server.address).await.unwrap().write_all(&hello(1)[..9]).await.unwrap();
        let mut mute = lab.env.dial(&server.address).await.unwrap();
        assert_eq!(mute.read(&mut [0]).await.unwrap(), 0);
        assert_eq!(server.monitor.stats().bad_frames, 1);
    });
}

// Over TCP, because simulated sockets never fill.
#[tokio::test]
async fn a_client_that_stops_reading_is_cut_off_and_stalls_nobody() {
    let env = Env::real();
    let servers = [Server::start(env.clone(), Settings::new(RUN)).await];
    let other = connect(env.clone(), 0, 0, &servers).await;
    let mut deaf = env.dial(&servers[0].address).await.unwrap();
    deaf.write_all(&hello(1)).await.unwrap();
    let pings = frame(8, &[&long(0)]).repeat(10_000);
    for n in 1..2000 {
        if deaf.write_all(&pings).await.is_err() {
            break;
        }
        other.enter(1, &section(0, n, 0));
        assert!(other.flush(LONG).await);
    }
    let stats = servers[0].monitor.stats();
    assert_eq!((stats.slow_clients, stats.clients), (1, 1));
}
