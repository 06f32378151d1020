use proptest::prelude::*;
use voldemort_proto::env::Address;
use voldemort_proto::{Cluster, Node};

use super::protocol::METADATA_STORE;
use super::replies::LONGEST_REPLY;
use super::*;
use voldemort_proto::frame::wire;

/// Node 0 has no admin port, and node 5 is not known to the proxy.
const BEFORE: &[u8] = b"<cluster><name>host</name>\r\n <server><socket-port>6666</socket-port>\
    <id> 0 </id><host>a</host><!-- <host>b</host> --></server><server><id>5</id><host>c</host>\
    </server></cluster>";
const AFTER: &[u8] = b"<cluster><name>host</name>\r\n <server><socket-port>16666</socket-port>\
    <id> 0 </id><host>a&amp;proxy</host><!-- <host>b</host> --></server><server><id>5</id>\
    <host>c</host></server></cluster>";

fn conversation() -> Conversation {
    between(("a&proxy", 16666), ("a", 6666))
}

fn between(proxy: (&str, u16), server: (&str, u16)) -> Conversation {
    let [proxy, server] = [proxy, server].map(|(host, port)| {
        let node = Node::new(0, Address::new(host, port), port + 1, vec![0]);
        Cluster::new("", vec![node], vec![]).unwrap()
    });
    Conversation::new(Arc::new(Directory::new(proxy, server)))
}

fn blob(parts: &[&[u8]]) -> Vec<u8> {
    [&(parts.concat().len() as u32).to_be_bytes()[..], &parts.concat()].concat()
}

fn field(number: u8, parts: &[&[u8]]) -> Vec<u8> {
    let mut out = Vec::new();
    wire::put_bytes(number, &parts.concat(), &mut out);
    out
}

/// A request for one key, and its reply.
fn exchange(protocol: &str, get_all: bool, store: &[u8], key: &[u8], value: &[u8]) -> [Vec<u8>; 2] {
    let version = [field(1, &[value]), field(2, &[b"\x10\x07"])].concat();
    let one = 1u32.to_be_bytes();
    match (protocol, get_all) {
        ("ad1", _) => {
            [blob(&[b"\x08\x00", &field(2, &[&field(1, &[key])])]), blob(&[&field(1, &[&version])])]
        }
        ("pb0", false) => [
            blob(&[b"\x08\x00\x10\x00", &field(3, &[store]), &field(4, &[&field(1, &[key])])]),
            blob(&[&field(1, &[&version])]),
        ],
        ("pb0", true) => [
            blob(&[b"\x08\x01\x10\x00", &field(3, &[store]), &field(5, &[&field(1, &[key])])]),
            blob(&[&field(1, &[&field(1, &[key]), &field(2, &[&version])])]),
        ],
        _ => {
            let (flags, tail): (&[u8], &[u8]) = match protocol {
                "vp1" => (&[0], &[]),
                "vp2" => (&[0, 0], &[]),
                "vp3" => (&[0, 0], &[0]),
                _ => (&[], &[]),
            };
            let keys = if get_all { [one.to_vec(), blob(&[key])].concat() } else { blob(&[key]) };
            let head = [if get_all { 4 } else { 1 }, 0, store.len() as u8];
            let versions = [one.to_vec(), blob(&[&[0, 0, 1], &[0; 8], value])].concat();
            [
                [&head, store, flags, &keys, tail].concat(),
                [&[0, 0][..], if get_all { &keys[..] } else { &[] }, &versions].concat(),
            ]
        }
    }
}

fn greeted(protocol: &str) -> Conversation {
    let mut conversation = conversation();
    if !protocol.is_empty() {
        assert_eq!(ask(&mut conversation, protocol.as_bytes(), 2).to_server, protocol.as_bytes());
        assert_eq!(conversation.server_sent(b"ok"), &b"ok"[..]);
    }
    conversation
}

fn ask(conversation: &mut Conversation, request: &[u8], piece: usize) -> Sorted {
    let mut all = Sorted::default();
    for sorted in request.chunks(piece).map(|piece| conversation.client_sent(piece)) {
        all.to_server.extend(sorted.to_server);
        all.to_client.extend(sorted.to_client);
    }
    all
}

fn relay(
    conversation: &mut Conversation,
    [request, reply]: &[Vec<u8>; 2],
    piece: usize,
) -> Vec<u8> {
    assert_eq!(&ask(conversation, request, piece).to_server, request);
    reply.chunks(piece).flat_map(|piece| conversation.server_sent(piece).into_owned()).collect()
}

#[test]
fn only_the_metadata_is_rewritten_however_it_is_split() {
    for protocol in ["pb0", "", "vp0", "vp1", "vp2", "vp3"] {
        let mut conversation = greeted(protocol);
        for (piece, get_all) in (1..300).flat_map(|piece| [(piece, false), (piece, true)]) {
            let with = |store, key, value| exchange(protocol, get_all, store, key, value);
            let seen = relay(&mut conversation, &with(METADATA_STORE, CLUSTER_KEY, BEFORE), piece);
            assert_eq!(seen, with(METADATA_STORE, CLUSTER_KEY, AFTER)[1], "{protocol}");

            let metadata_request = &with(METADATA_STORE, CLUSTER_KEY, b"")[0];
            let lookalikes = [
                with(METADATA_STORE, b"cluster.xml.old", BEFORE),
                with(METADATA_STORE, CLUSTER_KEY, b"<cluster"),
                with(b"test", metadata_request, BEFORE),
                with(b"metadata2", CLUSTER_KEY, BEFORE),
            ];
            for lookalike in lookalikes {
                assert_eq!(relay(&mut conversation, &lookalike, piece), lookalike[1], "{protocol}");
            }
        }
    }
}

#[test]
fn replies_are_paired_with_requests_that_ran_ahead() {
    for protocol in ["pb0", "vp1"] {
        let user = exchange(protocol, false, b"test", CLUSTER_KEY, BEFORE);
        let around = |xml| {
            let metadata = exchange(protocol, false, METADATA_STORE, CLUSTER_KEY, xml);
            [0, 1].map(|side| [&user[side][..], &metadata[side], &user[side]].concat())
        };
        for piece in [1, 100, 10_000] {
            assert_eq!(relay(&mut greeted(protocol), &around(BEFORE), piece), around(AFTER)[1]);
        }
    }
}

#[test]
fn an_admin_tool_reads_the_true_addresses_and_is_followed_past_a_stream() {
    let mut conversation = greeted("ad1");
    let stream = [blob(&[BEFORE]), blob(&[BEFORE]), vec![0xff; 4]].concat();
    for streamed in [[blob(&[b"\x08\x03"]), stream.clone()], [stream, blob(&[])]] {
        assert_eq!(relay(&mut conversation, &streamed, 7), streamed[1]);
        let with = |xml| exchange("ad1", false, b"", CLUSTER_KEY, xml);
        assert_eq!(relay(&mut conversation, &with(BEFORE), 7), with(BEFORE)[1]);
        assert!(ask(&mut conversation, &writes(AFTER)[0].1, 7).to_server.is_empty());
    }
}

/// Each way to store `xml` in a server's metadata, and how the reply's error begins.
fn writes(xml: &[u8]) -> Vec<(&'static str, Vec<u8>, &'static [u8])> {
    let pair = [field(1, &[CLUSTER_KEY]), field(2, &[&field(1, &[xml])])].concat();
    let in_json = serde_json::json!({"initialCluster": str::from_utf8(xml).unwrap()}).to_string();
    let steal_info = field(2, &[&field(1, &[in_json.as_bytes()])]);
    let native = [blob(&[CLUSTER_KEY]), blob(&[&[0, 0, 1], &[0; 8], xml])].concat();
    let store = field(3, &[METADATA_STORE]);
    vec![
        ("ad1", blob(&[b"\x08\x01", &field(3, &[&pair])]), b"\x0a"),
        ("ad1", blob(&[b"\x08\x01", &field(3, &[&steal_info])]), b"\x0a"),
        ("ad1", blob(&[b"\x08\x07", &field(9, &[&field(1, &[&field(4, &[xml])])])]), b"\x2a"),
        ("ad1", blob(&[b"\x08\x18\xd2\x01", &field(1, &[&field(2, &[xml])])[1..]]), b"\x0a"),
        ("ad1", blob(&[&field(1, &[METADATA_STORE]), &field(2, &[&pair])]), b"\x0a"),
        ("pb0", blob(&[b"\x08\x02\x10\x00", &store, &field(6, &[&pair])]), b"\x0a"),
        ("pb0", blob(&[&field(6, &[&pair]), &store, b"\x08\x02"]), b"\x0a"),
        ("", [&b"\x02\x00\x08metadata"[..], &native].concat(), b""),
        ("vp1", [&b"\x02\x00\x08metadata\x00"[..], &native].concat(), b""),
        ("vp3", [&b"\x02\x00\x08metadata\x00\x00"[..], &native, &[0]].concat(), b""),
    ]
}

#[test]
fn no_byte_of_a_write_with_the_proxys_addresses_reaches_the_server() {
    for ((protocol, bad, error), (_, good, _)) in writes(AFTER).into_iter().zip(writes(BEFORE)) {
        let mut conversation = greeted(protocol);
        for piece in [1, 7, 10_000] {
            let Sorted { to_server, to_client } = ask(&mut conversation, &bad, piece);
            assert!(to_server.is_empty() && to_client[4..].starts_with(error), "{protocol}");
            assert!(contains(&to_client, b"the proxy's own addresses"));
            assert_eq!(ask(&mut conversation, &good, piece).to_server, good, "{protocol}");
        }
        ask(&mut conversation, &bad[..bad.len() - 1], 7);
        assert_eq!(conversation.client_closed(), b"");
    }
}

#[test]
fn a_port_that_the_servers_have_too_is_told_by_its_host() {
    let directory = between(("proxy", 6666), ("a", 6666)).directory;
    let xml = |host| format!("<server><host>{host}</host><admin-port> 6667 </admin-port></server>");
    assert!(directory.is_named_in(xml("Proxy").as_bytes()));
    assert!(!directory.is_named_in(xml("a").as_bytes()));
}

#[test]
fn a_reply_that_is_cut_short_or_too_long_is_given_back() {
    let [request, reply] = exchange("pb0", false, METADATA_STORE, CLUSTER_KEY, BEFORE);
    let mut conversation = greeted("pb0");
    assert_eq!(relay(&mut conversation, &[request.clone(), reply[..50].to_vec()], 9), b"");
    assert_eq!(conversation.server_closed(), reply[..50]);

    let endless = [request, vec![0x7f; LONGEST_REPLY + 100_000]];
    assert!(relay(&mut greeted("pb0"), &endless, 1 << 16) == endless[1]);
}

proptest! {
    #[test]
    fn any_other_bytes_pass_unchanged(
        protocol in "pb0|ad1|vp0|vp3",
        asks_for_metadata: bool,
        traffic in prop::collection::vec((any::<bool>(), prop::collection::vec(prop_oneof![3 => 0..3u8, 1 => any::<u8>()], 1..40)), 0..12),
    ) {
        let mut conversation = greeted(&protocol);
        let mut asked = Vec::new();
        let mut passed = Vec::new();
        if asks_for_metadata {
            conversation.client_sent(&exchange(&protocol, false, METADATA_STORE, CLUSTER_KEY, b"")[0]);
        }
        let mut sent = Vec::new();
        let mut seen = Vec::new();
        for (from_client, bytes) in traffic {
            if from_client {
                passed.extend(conversation.client_sent(&bytes).to_server);
                asked.extend(bytes);
            } else {
                seen.extend_from_slice(&conversation.server_sent(&bytes));
                sent.extend(bytes);
            }
        }
        seen.extend(conversation.server_closed());
        passed.extend(conversation.client_closed());
        prop_assert_eq!((seen, passed), (sent, asked));
    }
}
