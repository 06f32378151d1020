//! One pb0 connection. It carries one request at a time, since servers lose pipelined ones.

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};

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
        let mut written = 0;
        poll_fn(|context| self.poll_send(context, request.frame(), &mut written)).await?;
        poll_fn(|context| self.poll_receive(context)).await?;
        self.decode()
    }

    /// Sends what is not yet `written` of `frame`. Once this is ready, the operating system
    /// delivers the request even if the program ends.
    pub fn poll_send(
        &mut self,
        context: &mut Context<'_>,
        frame: &[u8],
        written: &mut usize,
    ) -> Poll<io::Result<()>> {
        self.buffer.clear();
        while *written < frame.len() {
            match ready!(Pin::new(&mut self.stream).poll_write(context, &frame[*written..]))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                taken => *written += taken,
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Reads until the buffer holds one whole frame.
    pub fn poll_receive(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Cause>> {
        loop {
            // Grows with the bytes that have come, never with the length that they promise.
            if self.buffer.capacity() - self.buffer.len() < READ_SIZE / 2 {
                self.buffer.reserve(READ_SIZE.max(self.buffer.len()));
            }
            if ready!(pin!(self.stream.read_buf(&mut self.buffer)).poll(context))? == 0 {
                return Poll::Ready(Err(if self.buffer.is_empty() {
                    Cause::closed("closed without a reply")
                } else {
                    FrameError::Truncated.into()
                }));
            }
            match ReplyCodec.frame_end(&self.buffer)? {
                None => {}
                Some(end) if end == self.buffer.len() => return Poll::Ready(Ok(())),
                Some(_) => return Poll::Ready(Err(Cause::protocol("more bytes follow the reply"))),
            }
        }
    }

    /// The reply that has been received.
    pub fn decode<R: Reply>(&mut self) -> Result<R, Cause> {
        if self.buffer.len() - HEADER <= COPIED {
            return R::decode(Frame::Borrowed(&self.buffer[HEADER..]));
        }
        R::decode(Frame::Shared(&Bytes::from(std::mem::take(&mut self.buffer)).slice(HEADER..)))
    }
}
