//! Both directions of a connection, driven by one future.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::{Buf, BytesMut};
use parking_lot::Mutex;
use tokio::io::{AsyncReadExt, AsyncWrite};
use voldemort_proto::env::Stream;

use super::{BadFrame, Ended, Frame};

/// The room offered to each read.
const READ_SIZE: usize = 16 << 10;

/// A bounded queue of frames for one connection. Pushing never waits.
#[derive(Clone, Debug)]
pub(crate) struct Outbox(Arc<Mutex<Queue>>);

#[derive(Debug, Default)]
struct Queue {
    bytes: BytesMut,
    limit: usize,
    /// Extra room, for as long as bulk frames may be in the queue.
    allowance: usize,
    ended: Option<Ended>,
    pump: Option<Waker>,
}

impl Outbox {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Queue { limit, ..Queue::default() })))
    }

    /// Queues a frame, unless the queue is over its limit. That ends the connection: the peer
    /// can recover from a reconnection, but not from a gap that it does not know of.
    pub fn push(&self, frame: &impl Frame) -> bool {
        self.change(|queue| {
            let fits = queue.bytes.len() <= queue.limit.saturating_add(queue.allowance);
            if fits {
                frame.encode(&mut queue.bytes);
            } else {
                queue.ended.get_or_insert(Ended::Overflow);
            }
            fits
        })
    }

    /// Queues a frame that does not count against the limit, such as part of a large table.
    pub fn push_bulk(&self, frame: &impl Frame) {
        self.change(|queue| {
            let before = queue.bytes.len();
            frame.encode(&mut queue.bytes);
            queue.allowance += queue.bytes.len() - before;
        });
    }

    /// Makes the pump return `why`.
    pub fn end(&self, why: Ended) {
        self.change(|queue| queue.ended = Some(why));
    }

    fn change<T>(&self, change: impl FnOnce(&mut Queue) -> T) -> T {
        let mut queue = self.0.lock();
        let result = change(&mut queue);
        if let Some(pump) = queue.pump.take() {
            pump.wake();
        }
        result
    }

    /// Writes until the queue is empty or the stream is full.
    fn drain(&self, stream: &mut Stream, cx: &mut Context<'_>) -> Result<(), Ended> {
        let mut queue = self.0.lock();
        queue.ended.take().map_or(Ok(()), Err)?;
        while !queue.bytes.is_empty() {
            match Pin::new(&mut *stream).poll_write(cx, &queue.bytes)? {
                Poll::Ready(0) => return Err(Ended::Closed),
                Poll::Ready(written) => queue.bytes.advance(written),
                Poll::Pending => break,
            }
        }
        if queue.bytes.is_empty() {
            queue.allowance = 0;
        }
        queue.pump.get_or_insert_with(|| cx.waker().clone());
        Ok(())
    }
}

/// Sends what `outbox` holds and offers what arrives to `receive`, until the connection ends.
///
/// `receive` takes whole frames off the front of its argument and leaves the rest.
pub(crate) async fn pump(
    stream: &mut Stream,
    outbox: &Outbox,
    mut receive: impl FnMut(&mut &[u8]) -> Result<(), Ended>,
) -> Ended {
    let mut input = BytesMut::new();
    let mut turn = |cx: &mut Context<'_>| loop {
        input.reserve(READ_SIZE);
        let read = pin!(stream.read_buf(&mut input)).poll(cx)?;
        match read {
            Poll::Ready(0) if input.is_empty() => return Err(Ended::Closed),
            Poll::Ready(0) => return Err(BadFrame::Cut.into()),
            Poll::Ready(_) => {
                let mut rest = &input[..];
                receive(&mut rest)?;
                input.advance(input.len() - rest.len());
            }
            Poll::Pending => {}
        }
        outbox.drain(stream, cx)?;
        match read {
            Poll::Ready(bytes) if bytes < READ_SIZE / 2 => {}
            // A flood from one peer must leave the others their turn.
            Poll::Ready(_) => {
                cx.waker().wake_by_ref();
                return Ok(());
            }
            Poll::Pending => return Ok(()),
        }
    };
    poll_fn(|cx| turn(cx).map_or_else(Poll::Ready, |()| Poll::Pending)).await
}
