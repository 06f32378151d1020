//! One request to one node, from taking a connection to giving it back.
//!
//! Every request passes through here, so its steps are written out as a state machine. As nested
//! `async fn`s they made a future of a kilobyte, which had to be boxed and copied for each request.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::connection::Connection;
use super::pool::{Pool, Seat};
use super::request::{Reply, Request};
use crate::Cause;
use crate::env::Sleep;

/// How far a request has come.
#[derive(Default)]
pub struct Progress<'a> {
    /// The copies of it that were sent and got no clear answer.
    pub unanswered: u32,
    /// Set once a copy is on its socket.
    pub sent: Option<&'a AtomicBool>,
}

pub struct Exchange {
    /// While there is none, the exchange is `dialling`.
    connection: Option<Box<Connection>>,
    dialling: Option<BoxFuture<'static, Result<Box<Connection>, Cause>>>,
    /// Whether the connection has carried a request before.
    is_reused: bool,
    /// How many bytes of the request the connection has taken, once it has been offered any.
    written: Option<usize>,
    deadline: Sleep,
    /// The node's count of replies when this began.
    replies_before: u64,
    seat: Seat,
}

impl Exchange {
    pub fn new(seat: Seat) -> Self {
        let Pool { context, health, .. } = &**seat.pool();
        let connection = seat.pool().idle_connection();
        Self {
            is_reused: connection.is_some(),
            connection,
            dialling: None,
            written: None,
            deadline: context.config.env.sleep(context.config.request_timeout),
            replies_before: health.replies.get(),
            seat,
        }
    }

    /// It must be given the same `request` each time.
    pub fn poll<R: Reply>(
        &mut self,
        context: &mut Context<'_>,
        request: &Request<R>,
        progress: &mut Progress<'_>,
    ) -> Poll<Result<R, Cause>> {
        let mut connection = ready!(self.poll_in_time(context, request.frame(), progress))?;
        let outcome = connection.decode();
        if matches!(outcome, Ok(_) | Err(Cause::Server { .. })) {
            progress.unanswered -= 1;
            self.seat.pool().take_back(connection);
        }
        Poll::Ready(outcome)
    }

    /// As `poll_reply`, with the deadline. A failure counts against the node's health.
    fn poll_in_time(
        &mut self,
        context: &mut Context<'_>,
        frame: &[u8],
        progress: &mut Progress<'_>,
    ) -> Poll<Result<Box<Connection>, Cause>> {
        let cause = match self.poll_reply(context, frame, progress) {
            Poll::Ready(Err(cause)) => cause,
            Poll::Ready(answered) => return Poll::Ready(answered),
            Poll::Pending => {
                ready!(self.deadline.poll_unpin(context));
                let client = &self.seat.pool().context;
                client.counters.timeouts.raise();
                Cause::Timeout(client.config.request_timeout)
            }
        };
        self.connection = None;
        self.dialling = None;
        self.seat.pool().suspect(&cause, self.replies_before);
        Poll::Ready(Err(cause))
    }

    /// Gives the connection once it holds the whole reply.
    fn poll_reply(
        &mut self,
        context: &mut Context<'_>,
        frame: &[u8],
        progress: &mut Progress<'_>,
    ) -> Poll<Result<Box<Connection>, Cause>> {
        loop {
            let mut connection = match self.connection.take() {
                Some(connection) => connection,
                None => ready!(self.poll_dial(context))?,
            };
            match self.poll_on(&mut connection, context, frame, progress) {
                Poll::Pending => {
                    self.connection = Some(connection);
                    return Poll::Pending;
                }
                // The server may have closed it while it was idle, with the news still under way.
                Poll::Ready(Err(Cause::Lost(_))) if self.is_reused => {
                    self.is_reused = false;
                    self.written = None;
                }
                Poll::Ready(outcome) => return Poll::Ready(outcome.map(|()| connection)),
            }
        }
    }

    #[cold]
    fn poll_dial(&mut self, context: &mut Context<'_>) -> Poll<Result<Box<Connection>, Cause>> {
        let dialling = self.dialling.get_or_insert_with(|| {
            let pool = Arc::clone(self.seat.pool());
            Box::pin(async move { pool.connect().await })
        });
        let dialled = ready!(dialling.poll_unpin(context));
        self.dialling = None;
        Poll::Ready(dialled)
    }

    fn poll_on(
        &mut self,
        connection: &mut Connection,
        context: &mut Context<'_>,
        frame: &[u8],
        progress: &mut Progress<'_>,
    ) -> Poll<Result<(), Cause>> {
        let written = self.written.get_or_insert_with(|| {
            self.seat.pool().context.counters.requests.raise();
            progress.unanswered += 1;
            0
        });
        if *written < frame.len() {
            ready!(connection.poll_send(context, frame, written))?;
            if let Some(sent) = progress.sent {
                sent.store(true, Relaxed);
            }
        }
        connection.poll_receive(context)
    }
}

/// An exchange that owns its request, and so can outlive its caller.
pub struct Read<R> {
    exchange: Exchange,
    request: Request<R>,
    progress: Progress<'static>,
}

impl<R> Read<R> {
    pub fn new(seat: Seat, request: Request<R>) -> Self {
        Self { exchange: Exchange::new(seat), request, progress: Progress::default() }
    }
}

impl<R: Reply> Future for Read<R> {
    type Output = Result<R, Cause>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { exchange, request, progress } = self.get_mut();
        exchange.poll(context, request, progress)
    }
}
