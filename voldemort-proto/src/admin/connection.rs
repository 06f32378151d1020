//! A connection to one node's admin port.

use std::fmt::Display;
use std::io;
use std::pin::pin;
use std::time::Duration;

use bytes::{Buf, Bytes, BytesMut};
use futures_util::FutureExt;
use futures_util::future::{Either, select};
use prost::Message;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_util::codec::Encoder;

use super::Cause;
use super::messages::{
    ChangeResponse, END_OF_STREAM, FetchItem, FetchRequest, FetchedEntry, HANDSHAKE, JobsRequest,
    JobsResponse, MetadataResponse, PurgeRequest, Request, Text, kind,
};
use crate::env::{Address, Env, Stream};
use crate::frame::{FrameCodec, ReplyCodec};
use crate::{Cluster, ErrorCode, ServerState, Stores, pb};

const READ_SIZE: usize = 64 << 10;
/// A probe may land on the very thread that is busy, but several in a row do not.
const PROBES: usize = 3;
/// How long a node that answers probes may work without a word, since a connection can also die
/// without one.
const LONGEST_WORK: Duration = Duration::from_secs(3600);
const JOB_POLL: Duration = Duration::from_millis(50);

/// An admin port, and how long it may take over a small request.
#[derive(Clone)]
pub struct Port {
    pub env: Env,
    pub address: Address,
    pub timeout: Duration,
}

impl Port {
    pub async fn open(&self) -> Result<Connection, Cause> {
        let Self { env, address, timeout } = self;
        let late =
            |_| io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {timeout:?}"));
        let greeted = env.timeout(*timeout, greet(env, address)).await.map_err(late).flatten();
        let stream = greeted.map_err(Cause::Unreachable)?;
        Ok(Connection { port: self.clone(), stream, input: BytesMut::new() })
    }

    /// Ends once the node stops answering other connections too. A healthy one sends nothing of a
    /// scan until it has gathered 10 MB, however long that takes.
    async fn falls_silent(&self) {
        loop {
            self.env.sleep(self.timeout).await;
            if !self.answers().await {
                return;
            }
        }
    }

    async fn answers(&self) -> bool {
        for _ in 0..PROBES {
            if let Ok(mut connection) = self.open().await
                && connection.state().await.is_ok()
            {
                return true;
            }
        }
        false
    }
}

pub struct Connection {
    port: Port,
    stream: Stream,
    input: BytesMut,
}

impl Connection {
    pub async fn stores(&mut self) -> Result<Stores, Cause> {
        let text = self.metadata("stores.xml").await?;
        Stores::from_xml(&String::from_utf8_lossy(&text)).map_err(bad_reply)
    }

    pub async fn state(&mut self) -> Result<ServerState, Cause> {
        let text = self.metadata(ServerState::KEY).await?;
        ServerState::read(&text).ok_or_else(|| bad_reply("its server.state is unknown"))
    }

    /// Fails unless the node is at rest, and places keys as `cluster` does.
    pub async fn require_settled(&mut self, cluster: &Cluster) -> Result<(), Cause> {
        if self.state().await? == ServerState::Rebalancing {
            return Err(Cause::Rebalancing);
        }
        let text = self.metadata("cluster.xml").await?;
        let theirs = Cluster::from_xml(&String::from_utf8_lossy(&text)).map_err(bad_reply)?;
        if owners(&theirs) == owners(cluster) { Ok(()) } else { Err(Cause::Rebalancing) }
    }

    pub async fn change(&mut self, request: &Request) -> Result<(), Cause> {
        self.send(request).await?;
        let response: ChangeResponse = self.after_work().await?.ok_or_else(early_end)?;
        refused(response.error)
    }

    /// Drops the hints that the node keeps for `store`, and waits until it has.
    pub async fn purge_hints(&mut self, store: &str) -> Result<(), Cause> {
        // The node does this in the background and does not say under which id.
        let others = self.running_jobs().await?;
        let purge_hints = Some(PurgeRequest { stores: vec![store.to_owned()] });
        self.change(&Request { kind: kind::PURGE_HINTS, purge_hints, ..Request::default() })
            .await?;
        let mut ours = self.running_jobs().await?;
        ours.retain(|id| !others.contains(id));
        while !ours.is_empty() {
            self.port.env.sleep(JOB_POLL).await;
            let running = self.running_jobs().await?;
            ours.retain(|id| running.contains(id));
        }
        Ok(())
    }

    /// Hands `take` every version that the node sends.
    pub async fn fetch(
        &mut self,
        fetch: FetchRequest,
        mut take: impl FnMut(FetchedEntry) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        self.send(&Request { kind: kind::FETCH, fetch: Some(fetch), ..Request::default() }).await?;
        while let Some(item) = self.after_work::<FetchItem>().await? {
            refused(item.error)?;
            take(item.entry.ok_or_else(|| bad_reply("an item holds no entry"))?)?;
        }
        Ok(())
    }

    async fn metadata(&mut self, key: &str) -> Result<Bytes, Cause> {
        let get_metadata = Some(Text { text: key.to_owned() });
        let request = Request { kind: kind::GET_METADATA, get_metadata, ..Request::default() };
        let response: MetadataResponse = self.call(&request).await?;
        refused(response.error)?;
        Ok(response.version.ok_or_else(|| bad_reply(format_args!("it holds no {key}")))?.value)
    }

    async fn running_jobs(&mut self) -> Result<Vec<i32>, Cause> {
        let list_jobs = Some(JobsRequest { with_finished: false });
        let request = Request { kind: kind::LIST_JOBS, list_jobs, ..Request::default() };
        let response: JobsResponse = self.call(&request).await?;
        refused(response.error).map(|()| response.ids)
    }

    /// A request that is no work for the node.
    async fn call<R: Message + Default>(&mut self, request: &Request) -> Result<R, Cause> {
        self.send(request).await?;
        let Port { env, timeout, .. } = self.port.clone();
        let received = env.timeout(timeout, self.receive()).await;
        received.map_err(|_| Cause::TimedOut(timeout))??.ok_or_else(early_end)
    }

    /// As [`receive`](Self::receive), waiting for as long as the node is alive.
    async fn after_work<R: Message + Default>(&mut self) -> Result<Option<R>, Cause> {
        // Most items of a scan have come already, and need no timer.
        if let Some(received) = self.receive().now_or_never() {
            return received;
        }
        let port = self.port.clone();
        let receiving = pin!(port.env.timeout(LONGEST_WORK, self.receive()));
        match select(receiving, pin!(port.falls_silent())).await {
            Either::Left((received, _)) => received.unwrap_or(Err(Cause::TimedOut(LONGEST_WORK))),
            Either::Right(_) => Err(Cause::TimedOut(port.timeout)),
        }
    }

    async fn send(&mut self, request: &Request) -> Result<(), Cause> {
        let mut frame = BytesMut::new();
        let unsent = |error| Cause::Unreachable(io::Error::other(error));
        FrameCodec.encode(request, &mut frame).map_err(unsent)?;
        let sent = self.port.env.timeout(self.port.timeout, self.stream.write_all(&frame)).await;
        sent.map_err(|_| Cause::TimedOut(self.port.timeout))?.map_err(|_| Cause::Closed)
    }

    /// The next message, or `None` at the end of a stream.
    async fn receive<R: Message + Default>(&mut self) -> Result<Option<R>, Cause> {
        loop {
            if self.input.starts_with(&END_OF_STREAM.to_be_bytes()) {
                self.input.advance(size_of_val(&END_OF_STREAM));
                return Ok(None);
            }
            if let Some(frame) = ReplyCodec.decode(&mut self.input).map_err(bad_reply)? {
                return R::decode(frame).map(Some).map_err(bad_reply);
            }
            self.input.reserve(READ_SIZE);
            if !matches!(self.stream.read_buf(&mut self.input).await, Ok(1..)) {
                return Err(Cause::Closed);
            }
        }
    }
}

async fn greet(env: &Env, address: &Address) -> io::Result<Stream> {
    let mut stream = env.dial(address).await?;
    stream.write_all(HANDSHAKE).await?;
    let mut answer = [0; 2];
    match stream.read_exact(&mut answer).await {
        Ok(_) if &answer == pb::ACCEPTED => Ok(stream),
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error),
        _ => Err(io::Error::other("it did not accept ad1, as a Voldemort admin port would")),
    }
}

fn owners(cluster: &Cluster) -> Vec<u16> {
    (0..cluster.partition_count()).map(|partition| cluster.owner(partition).id()).collect()
}

fn early_end() -> Cause {
    bad_reply("it is the end of a stream")
}

fn refused(error: Option<pb::Error>) -> Result<(), Cause> {
    error.map_or(Ok(()), |error| {
        Err(Cause::Refused { code: ErrorCode(error.code), message: error.message })
    })
}

pub fn bad_reply(problem: impl Display) -> Cause {
    Cause::BadReply(problem.to_string())
}
