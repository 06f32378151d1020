//! Puts the proxy's addresses into a `cluster.xml`, and recognises them in one.

use std::ops::Range;
use std::sync::Once;

use roxmltree::{Document, Node};
use voldemort_proto::Cluster;
use voldemort_proto::env::Address;

/// Where clients are to find each node.
pub(crate) struct Directory {
    advertised: Cluster,
    servers: Cluster,
    warning: Once,
    explanation: Once,
}

impl Directory {
    pub fn new(advertised: Cluster, servers: Cluster) -> Self {
        Self { advertised, servers, warning: Once::new(), explanation: Once::new() }
    }

    /// Whether a `<server>` anywhere in `bytes` has one of the proxy's addresses.
    ///
    /// It goes by the text, since a rebalance wraps its `cluster.xml` in protobuf or in JSON.
    pub fn is_named_in(&self, bytes: &[u8]) -> bool {
        String::from_utf8_lossy(bytes).split("<server").skip(1).any(|server| {
            let ports = texts(server, "<socket-port>").chain(texts(server, "<admin-port>"));
            ports.flat_map(str::parse).any(|port| self.is_own(server, port))
        })
    }

    /// A port that no server has is the proxy's, by whatever name its host now goes.
    fn is_own(&self, server: &str, port: u16) -> bool {
        let has_port = |address: &&Address| address.port() == port;
        let Some(own) = addresses(&self.advertised).find(has_port) else { return false };
        addresses(&self.servers).find(has_port).is_none()
            || texts(server, "<host>").any(|host| host.eq_ignore_ascii_case(own.host()))
    }

    /// Leaves every other byte alone. `None` if `xml` cannot be read.
    pub fn rewrite(&self, xml: &[u8]) -> Option<Vec<u8>> {
        let document = str::from_utf8(xml).ok().and_then(|text| Document::parse(text).ok());
        let Some(document) = document else {
            self.warn("a server sent a cluster.xml that cannot be read");
            return None;
        };
        let mut edits = Vec::new();
        for server in document.root_element().children().filter(|n| n.has_tag_name("server")) {
            match self.edits_to(server) {
                Some(more) => edits.extend(more),
                None => self.warn("cluster.xml has gained a node since the proxy started"),
            }
        }
        edits.sort_by_key(|(range, _)| range.start);
        let mut out = Vec::with_capacity(xml.len());
        let mut copied = 0;
        for (range, text) in edits {
            out.extend_from_slice(&xml[copied..range.start]);
            out.extend_from_slice(text.as_bytes());
            copied = range.end;
        }
        out.extend_from_slice(&xml[copied..]);
        Some(out)
    }

    fn edits_to(&self, server: Node) -> Option<Vec<(Range<usize>, String)>> {
        let child = |name| server.children().find(|node| node.has_tag_name(name));
        let node = self.advertised.node(child("id")?.text()?.trim().parse().ok()?)?;
        let host =
            node.address().host().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        // An admin port that is left out is the next after the socket port, here as well.
        let values = [
            ("host", host),
            ("socket-port", node.address().port().to_string()),
            ("admin-port", node.admin_address().port().to_string()),
        ];
        let edit =
            |(name, value)| Some((child(name)?.range(), format!("<{name}>{value}</{name}>")));
        Some(values.into_iter().filter_map(edit).collect())
    }

    /// The rebalancer's own message for this blames the cluster.
    pub fn explain_admin_view(&self) {
        self.explanation.call_once(|| {
            tracing::info!(
                "admin tools are given the servers' own addresses in cluster.xml, so a rebalance \
                 refuses to start through the proxy; give it a server's URL"
            );
        });
    }

    fn warn(&self, what: &str) {
        self.warning.call_once(|| tracing::warn!("{what}: clients may now walk around the proxy"));
    }
}

fn addresses(cluster: &Cluster) -> impl Iterator<Item = &Address> {
    cluster.nodes().iter().flat_map(|node| [node.address(), node.admin_address()])
}

/// The text that follows each `tag`.
fn texts<'a>(xml: &'a str, tag: &'a str) -> impl Iterator<Item = &'a str> {
    xml.split(tag).skip(1).filter_map(|rest| rest.split('<').next()).map(str::trim)
}
