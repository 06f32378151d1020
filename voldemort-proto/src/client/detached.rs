//! Futures that outlive their caller, and waiting for several at once.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_util::FutureExt;
use smallvec::SmallVec;

use crate::env::Env;

/// Runs in its caller while it is awaited, and in the background if it is dropped unfinished.
pub struct Detached<'a, F: Future + Unpin + Send + 'static> {
    env: &'a Env,
    future: Option<F>,
}

impl<'a, F: Future + Unpin + Send + 'static> Detached<'a, F> {
    pub fn new(env: &'a Env, future: F) -> Self {
        Self { env, future: Some(future) }
    }
}

impl<F: Future + Unpin + Send + 'static> Future for Detached<'_, F> {
    type Output = F::Output;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<F::Output> {
        let Some(future) = &mut self.future else { return Poll::Pending };
        let output = ready!(future.poll_unpin(context));
        self.future = None;
        Poll::Ready(output)
    }
}

impl<F: Future + Unpin + Send + 'static> Drop for Detached<'_, F> {
    fn drop(&mut self) {
        if let Some(future) = self.future.take()
            && !std::thread::panicking()
        {
            self.env.spawn(future.map(drop));
        }
    }
}

/// The open requests of one call, each with a tag. They are polled in the order they were added.
pub struct Legs<T, F>(SmallVec<[(T, F); 3]>);

impl<T, F: Future + Unpin> Legs<T, F> {
    pub fn new() -> Self {
        Self(SmallVec::new())
    }

    pub fn push(&mut self, tag: T, leg: F) {
        self.0.push((tag, leg));
    }

    pub fn tags(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(tag, _)| tag)
    }

    /// Runs the legs, and discards their outcomes, until each has ended or `can_leave`.
    pub async fn run_until(&mut self, can_leave: impl Fn(&T) -> bool) {
        poll_fn(|context| {
            self.0.retain(|(_, leg)| leg.poll_unpin(context).is_pending());
            if self.tags().all(&can_leave) { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }

    /// The next leg to finish, or `None` if there are none.
    pub async fn next(&mut self) -> Option<(T, F::Output)> {
        poll_fn(|context| {
            for index in 0..self.0.len() {
                if let Poll::Ready(output) = self.0[index].1.poll_unpin(context) {
                    return Poll::Ready(Some((self.0.remove(index).0, output)));
                }
            }
            if self.0.is_empty() { Poll::Ready(None) } else { Poll::Pending }
        })
        .await
    }
}
