//! Traffic recorded from real Voldemort and its Java client, played from both ends.

use std::collections::BTreeMap;
use std::net::TcpStream;

use delay_proxy::model::Conditions;
use delay_proxy::{Options, Proxy};
use serde_json::Value;
use voldemort_proto::Cluster;

use crate::support::*;

fn recording(name: &str) -> Vec<Value> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../voldemort-proto/tests/recorded");
    let text = std::fs::read_to_string(format!("{folder}/{name}.jsonl")).unwrap();
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn bytes(line: &Value, part: &str) -> Vec<u8> {
    let decode = |text: &Value| hex::decode(text.as_str().unwrap_or_default()).unwrap();
    let repeat = |run: &Value| decode(&run[0]).repeat(run[1].as_u64().unwrap() as usize);
    match line[format!("{part}_runs")].as_array() {
        Some(runs) => runs.iter().flat_map(repeat).collect(),
        None => decode(&line[format!("{part}_hex")]),
    }
}

/// Where `cluster.xml` is in a reply.
fn xml_in(reply: &[u8]) -> Option<std::ops::Range<usize>> {
    let find = |tag: &[u8]| reply.windows(tag.len()).position(|window| window == tag);
    Some(find(b"<cluster>")?..find(b"</cluster>")? + b"</cluster>".len())
}

/// Plays a recording through a proxy on which node `i` has a round trip of `i + 1` times `step`.
fn replay(name: &str, step: std::time::Duration) -> Proxy {
    let mut lines = recording(name);
    lines.retain(|line| {
        line["conn"].is_string() && line["withheld"] != true && line["tier"] != "quirk"
    });
    let recorded_xml = lines.iter().find_map(|line| {
        let reply = bytes(line, "reply");
        String::from_utf8(reply[xml_in(&reply)?].to_vec()).ok()
    });
    let recorded_xml = recorded_xml.unwrap();
    let recorded = Cluster::from_xml(&recorded_xml).unwrap();
    let servers: Vec<_> =
        recorded.nodes().iter().map(|_| [Server::start(), Server::start()]).collect();
    let cluster = recorded.readdressed(|node| {
        let [socket, admin] = &servers[usize::from(node.id())];
        (socket.address(), admin.address().port())
    });
    let proxy = Proxy::start(Options::default(), []).unwrap();
    let conditions = |id| Conditions::with_rtt((step * (u32::from(id) + 1)).into());
    let advertised = proxy.add_cluster(&cluster, &any_port(), "localhost", conditions).unwrap();

    let mut expected_xml = recorded_xml.replace("127.0.0.1", "localhost");
    for (old, new) in recorded.nodes().iter().zip(advertised.nodes()) {
        for (old, new) in
            [(old.address(), new.address()), (old.admin_address(), new.admin_address())]
        {
            expected_xml = expected_xml
                .replace(&format!("port>{}<", old.port()), &format!("port>{}<", new.port()));
        }
    }

    let mut connections: BTreeMap<&str, (TcpStream, TcpStream)> = BTreeMap::new();
    let mut rewritten = 0;
    for line in &lines {
        let id = line["node"].as_u64().unwrap_or(0) as u16;
        let (client, server) =
            connections.entry(line["conn"].as_str().unwrap()).or_insert_with(|| {
                let node = advertised.node(id).unwrap();
                let admin = line["port"] == "admin";
                let port = if admin { node.admin_address() } else { node.address() }.port();
                (dial(("127.0.0.1", port)), servers[usize::from(id)][usize::from(admin)].accept())
            });
        assert!(pass(client, server, &bytes(line, "request")) >= step * (u32::from(id) + 1) / 2);
        let reply = bytes(line, "reply");
        let Some(xml) = xml_in(&reply).filter(|_| !name.ends_with("ad1")) else {
            pass(server, client, &reply);
            continue;
        };
        send(server, &reply);
        let seen = receive(client, reply.len() - xml.len() + expected_xml.len());
        assert_eq!(String::from_utf8_lossy(&seen[xml_in(&seen).unwrap()]), expected_xml);
        assert!(seen.ends_with(&reply[xml.end..]));
        rewritten += 1;
    }
    assert_eq!(rewritten, u32::from(!name.ends_with("ad1")));
    proxy
}

#[test]
fn the_java_client_reaches_each_node_with_its_own_delay() {
    for protocol in ["pb0", "vp1", "vp3"] {
        let stats = replay(&format!("java-client-{protocol}"), ms(2)).stats().unwrap();
        assert_eq!(stats.links.len(), 3);
        for (link, one_way) in stats.links.iter().zip([1.0, 2.0, 3.0]) {
            for direction in [&link.up, &link.down] {
                assert_eq!(direction.asked_ms.mean, one_way);
                assert!(direction.bytes > 0 && direction.achieved_ms.min >= one_way);
            }
        }
    }
}

#[test]
fn the_server_transcripts_pass_unchanged_but_for_the_addresses() {
    for protocol in ["pb0", "vp3", "ad1"] {
        replay(&format!("transcript-{protocol}"), ms(0));
    }
}
