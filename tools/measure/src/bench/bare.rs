//! The limit for any client: the same requests, written straight to sockets.

use std::collections::BTreeMap;

use anyhow::{Context, ensure};
use bytes::BufMut;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use voldemort_proto::frame::wire::{self, Fields, field_size};
use voldemort_proto::frame::{kind, write_request};
use voldemort_proto::{Client, Ring, VectorClock};

/// One caller's connection to each node.
pub struct Sockets {
    ring: Ring,
    store: String,
    nodes: BTreeMap<u16, Socket>,
    request: Vec<u8>,
}

struct Socket {
    stream: TcpStream,
    reply: Vec<u8>,
    /// Whether the acknowledgement of a trailing put is still to be read.
    owed: bool,
}

impl Sockets {
    pub async fn open(client: &Client, store: &str) -> anyhow::Result<Self> {
        let mut nodes = BTreeMap::new();
        for node in client.cluster().nodes() {
            let address = client.address_of(node.id()).context("a node has left the cluster")?;
            let stream = TcpStream::connect((address.host(), address.port())).await;
            let mut stream = stream.with_context(|| format!("node {} at {address}", node.id()))?;
            stream.set_nodelay(true)?;
            stream.write_all(b"pb0").await?;
            stream.read_exact(&mut [0; 2]).await?;
            nodes
                .insert(node.id(), Socket { stream, reply: Vec::with_capacity(1024), owed: false });
        }
        let ring = Ring::new(client.cluster(), &client.raw_store(store)?.definition());
        Ok(Self { ring, store: store.to_owned(), nodes, request: Vec::new() })
    }

    pub async fn get(&mut self, key: &[u8], value: &[u8]) -> anyhow::Result<()> {
        frame(&mut self.request, &self.store, kind::GET, field_size(key.len()), |out| {
            wire::put_bytes(1, key, out);
        });
        let master = self.ring.placement(key).nodes.first().and_then(|id| self.nodes.get_mut(id));
        let master = master.context("the key has no replica")?;
        master.send(&self.request).await?;
        let reply = master.receive().await?;
        let has_version = Fields::of(reply).next_tag()? == Some(1);
        ensure!(has_version && reply.len() > value.len(), "a get returned no value");
        Ok(())
    }

    /// Waits for the master only. The other acknowledgements are read when their socket is next used.
    pub async fn put(
        &mut self,
        key: &[u8],
        value: &[u8],
        clock: &mut VectorClock,
    ) -> anyhow::Result<()> {
        let replicas = &self.ring.placement(key).nodes;
        *clock = clock.incremented(*replicas.first().context("the key has no replica")?)?;
        let length = field_size(key.len()) + field_size(wire::versioned_length(value, clock));
        frame(&mut self.request, &self.store, kind::PUT, length, |out| {
            wire::put_bytes(1, key, out);
            wire::put_versioned(2, value, clock, out);
        });
        for (index, id) in replicas.iter().enumerate() {
            let socket = self.nodes.get_mut(id).context("a replica is not in the cluster")?;
            socket.send(&self.request).await?;
            socket.owed = true;
            if index == 0 {
                socket.settle().await?;
            }
        }
        Ok(())
    }

    pub async fn flush(&mut self) -> anyhow::Result<()> {
        for socket in self.nodes.values_mut() {
            socket.settle().await?;
        }
        Ok(())
    }
}

impl Socket {
    async fn send(&mut self, request: &[u8]) -> anyhow::Result<()> {
        self.settle().await?;
        Ok(self.stream.write_all(request).await?)
    }

    async fn settle(&mut self) -> anyhow::Result<()> {
        if std::mem::take(&mut self.owed) {
            ensure!(self.receive().await?.is_empty(), "a put was refused");
        }
        Ok(())
    }

    async fn receive(&mut self) -> anyhow::Result<&[u8]> {
        let is_whole = |bytes: &[u8]| {
            bytes
                .split_first_chunk()
                .is_some_and(|(length, body)| body.len() >= u32::from_be_bytes(*length) as usize)
        };
        self.reply.clear();
        while !is_whole(&self.reply) {
            ensure!(
                self.stream.read_buf(&mut self.reply).await? > 0,
                "a node closed the connection"
            );
        }
        Ok(&self.reply[4..])
    }
}

fn frame(
    out: &mut Vec<u8>,
    store: &str,
    kind: i32,
    body_length: usize,
    write_body: impl FnOnce(&mut Vec<u8>),
) {
    out.clear();
    out.put_u32(0);
    write_request(out, store.as_bytes(), kind, body_length, write_body);
    let length = out.len() as u32 - 4;
    out[..4].copy_from_slice(&length.to_be_bytes());
}
