//! One pb0 connection. It carries one request at a time, since servers lose pipelined ones.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Waker};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt, ReadBuf};

use super::ClientConfig;
use super::request::{Frame, Reply, Request};
use crate::env::{Address, Stream};
use crate::frame::{COPIED, FrameError, HEADER, ReplyCodec};
use crate::{Cause, pb};

const READ_SIZE: usize = 2048;

#[derive(Debug)]
pub struct Connection {
    stream: Stream,
    buffer: Vec<u8>,
}

impl Connection {
    /// Dials and shakes hands. The caller limits the time that the handshake takes.
    pub async fn open(config: &ClientConfig, address: &Address) -> Result<Self, Cause> {
        let limit = config.connect_timeout;
        let dialled = config.env.timeout(limit, config.env.dial(address)).await;
        let late =
            |_| Err(io::Error::new(io::ErrorKind::TimedOut, format!("timed out after {limit:?}")));
        let refused = |error| Cause::Connect(Arc::new(error));
        let mut stream = dialled.unwrap_or_else(late).map_err(refused)?;

        stream.write_all(pb::HANDSHAKE).await.map_err(refused)?;
        let mut answer = [0; pb::ACCEPTED.len()];
        stream.read_exact(&mut answer).await.map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                refused(io::Error::other("closed during the pb0 handshake"))
            }
            _ => refused(error),
        })?;
        if &answer != pb::ACCEPTED {
            return Err(Cause::protocol(format_args!(
                "the handshake got \"{}\", not \"ok\"; is this a Voldemort socket port?",
                answer.escape_ascii()
            )));
        }
        Ok(Self { stream, buffer: Vec::new() })
    }

    /// False if the server has closed it or has sent something unasked. Costs no system call.
    pub fn is_quiet(&mut self) -> bool {
        let mut context = Context::from_waker(Waker::noop());
        Pin::new(&mut self.stream).poll_read(&mut context, &mut ReadBuf::new(&mut [0])).is_pending()
    }

    /// After any failure but [`Cause::Server`], or if dropped midway, the connection is unusable.
    pub async fn ask<R: Reply>(&mut self, request: &Request<R>) -> Result<R, Cause> {
        self.send(request).await?;
        self.receive().await
    }

    /// Once this returns, the operating system delivers the request even if the program ends.
    pub async fn send<R>(&mut self, request: &Request<R>) -> Result<(), Cause> {
        Ok(self.stream.write_all(request.frame()).await?)
    }

    pub async fn receive<R: Reply>(&mut self) -> Result<R, Cause> {
        self.buffer.clear();
        let end = self.read_frame().await?;
        if end < self.buffer.len() {
            return Err(Cause::protocol("more bytes follow the reply"));
        }
        if end - HEADER <= COPIED {
            return R::decode(Frame::Borrowed(&self.buffer[HEADER..]));
        }
        R::decode(Frame::Shared(&Bytes::from(std::mem::take(&mut self.buffer)).slice(HEADER..)))
    }

    /// Reads until the buffer holds a whole frame, and returns its end.
    async fn read_frame(&mut self) -> Result<usize, Cause> {
        loop {
            // Grows with the bytes that have come, never with the length that they promise.
            if self.buffer.capacity() - self.buffer.len() < READ_SIZE / 2 {
                self.buffer.reserve(READ_SIZE.max(self.buffer.len()));
            }
            if self.stream.read_buf(&mut self.buffer).await? == 0 {
                return Err(if self.buffer.is_empty() {
                    Cause::closed("closed without a reply")
                } else {
                    FrameError::Truncated.into()
                });
            }
            if let Some(end) = ReplyCodec.frame_end(&self.buffer)? {
                return Ok(end);
            }
        }
    }
}
