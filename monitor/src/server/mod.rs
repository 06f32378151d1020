//! The monitor: accepts reporters and feeds their frames to detection.

mod grants;
mod hub;
mod settings;
mod stats;

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::BytesMut;
use futures_util::StreamExt;
use futures_util::stream::{FuturesUnordered, repeat};
use hub::{Caller, Hub};
use parking_lot::Mutex;
pub use settings::{Settings, Test};
pub use stats::Stats;
use tokio::io::AsyncWriteExt;
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Env, Listener, Stream};

use crate::detect::{Conjunction, HandOvers, MutualExclusion, Property};
use crate::wire::{
    BadFrame, Ended, Frame, MAX_FRAME, MAX_SHORT_FRAME, Outbox, Reply, Request, pump, split_frame,
};

/// Bytes of replies that a client may leave unread, beyond what the sockets hold.
const REPLY_QUEUE: usize = 256 << 10;
const HELLO_TIMEOUT: Duration = Duration::from_secs(30);
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// One monitor. Clones share it: serve with one, and read live [`Stats`] from another.
#[derive(Clone)]
pub struct Monitor {
    hub: Arc<Mutex<Hub>>,
    /// For the reporters with another token.
    second_hub: Option<Arc<Mutex<Hub>>>,
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").finish_non_exhaustive()
    }
}

impl Monitor {
    /// A monitor of mutual exclusion.
    pub fn new(settings: Settings) -> Self {
        match settings.test {
            Test::Counter => Self::with_property(settings, MutualExclusion::default()),
            Test::Markers => {
                let monitor = Self::with_property(settings, MutualExclusion::default());
                monitor.hub.lock().hand_overs = Some(HandOvers::default());
                monitor
            }
            Test::Clock { skew } => Self::with_property(settings, Conjunction::new(2, skew)),
        }
    }

    /// A monitor of `property`, in place of `settings.test`.
    pub fn with_property(settings: Settings, property: impl Property) -> Self {
        Self { hub: Arc::new(Mutex::new(Hub::new(settings, Box::new(property)))), second_hub: None }
    }

    /// Also watches `property` on the same listener, for the reporters whose token is
    /// `settings.run`. Nothing of that shows in this monitor's [`Stats`] or reaches its other
    /// reporters. A second call replaces the first.
    #[must_use]
    pub fn also_watching(self, settings: Settings, property: impl Property) -> Self {
        Self { second_hub: Some(Self::with_property(settings, property).hub), ..self }
    }

    /// The counters as they are now. Takes time in proportion to the number of edges.
    pub fn stats(&self) -> Stats {
        self.hub.lock().stats()
    }

    /// Calls `listener` each time that `overlaps`, `false_alarms`, `notices` or `refusals` rises,
    /// in place of any earlier listener. It must not call this monitor, and the gauges that it sees
    /// are zero.
    pub fn on_conflict(&self, listener: impl FnMut(&Stats) + Send + 'static) {
        self.hub.lock().on_conflict = Box::new(listener);
    }

    /// Serves reporters until `stop` is cancelled or the future is dropped, which closes every
    /// connection. It all runs in the calling task.
    pub async fn serve(self, env: Env, listener: Listener, stop: CancellationToken) {
        let mut arrivals = pin!(repeat(()).then(|()| accept(&env, &listener)));
        let mut stopped = pin!(stop.cancelled());
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                biased;
                () = &mut stopped => break,
                Some(stream) = arrivals.next() => connections.push(self.converse(&env, stream)),
                Some(()) = connections.next() => {}
            }
        }
        self.hub.lock().hang_up_all();
    }

    async fn converse(&self, env: &Env, mut stream: Stream) {
        let outbox = Outbox::new(REPLY_QUEUE);
        let mut hub = &*self.hub;
        let mut caller = None;
        let greeted = AtomicBool::new(false);
        let why = {
            let mut talk = pin!(pump(&mut stream, &outbox, |input| {
                let result = self.receive(&mut hub, &mut caller, &outbox, input);
                greeted.store(caller.is_some(), Ordering::Relaxed);
                result
            }));
            match env.timeout(HELLO_TIMEOUT, &mut talk).await {
                Ok(why) => why,
                Err(_) if greeted.load(Ordering::Relaxed) => talk.await,
                Err(_) => Ended::Silent,
            }
        };
        hub.lock().hang_up(caller, &why);
        match why {
            Ended::Closed | Ended::Io(_) | Ended::Replaced => {
                tracing::debug!(?caller, "connection ended: {why}");
            }
            _ => tracing::warn!(?caller, "closing a connection: {why}"),
        }
        let reason = match why {
            Ended::Rejected(reason) => reason,
            // After a hello, half a reply may be on the wire, and nothing can follow that.
            Ended::BadFrame(cause) if caller.is_none() => cause.to_string(),
            _ => return,
        };
        let mut farewell = BytesMut::new();
        Reply::Rejected { reason }.encode(&mut farewell);
        // A courtesy: the peer may be gone already.
        let _ = env.timeout(FAREWELL_TIMEOUT, stream.write_all(&farewell)).await;
    }

    /// The hello decides which hub is `chosen`.
    fn receive<'a>(
        &'a self,
        chosen: &mut &'a Mutex<Hub>,
        caller: &mut Option<Caller>,
        outbox: &Outbox,
        input: &mut &[u8],
    ) -> Result<(), Ended> {
        let mut hub = chosen.lock();
        loop {
            let limit = if caller.is_some() { MAX_FRAME } else { MAX_SHORT_FRAME };
            let Some(body) = split_frame(input, limit)? else { return Ok(()) };
            match (*caller, Request::decode(body)?) {
                (Some(caller), request) => hub.handle(caller, outbox, request)?,
                (None, Request::Hello { hello, .. }) => {
                    if let Some(second) = self.second_hub.as_deref()
                        && second.lock().serves(&hello.run)
                    {
                        *chosen = second;
                        hub = second.lock();
                    }
                    *caller = Some(hub.admit(hello, outbox)?);
                }
                (None, _) => return Err(BadFrame::Greeting.into()),
            }
        }
    }
}

/// Accepting fails when descriptors run out, which passes as connections close.
async fn accept(env: &Env, listener: &Listener) -> Stream {
    loop {
        match listener.accept().await {
            Ok(stream) => return stream,
            Err(error) => tracing::warn!("cannot accept on {}: {error}", listener.address()),
        }
        env.sleep(ACCEPT_PAUSE).await;
    }
}
