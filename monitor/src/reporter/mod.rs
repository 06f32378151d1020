//! The client's end: reports sections, hears notices, and asks for grants.

mod dial;
mod link;
mod settings;
mod state;
mod stats;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use dial::Shared;
use parking_lot::{Mutex, MutexGuard};
pub use settings::ReporterSettings;
use state::State;
pub use stats::{LinkStats, ReporterStats};
use tokio::sync::Notify;
use voldemort_proto::env::{Address, Env, Task};

use crate::{Answer, Intent, Notice, OwnNode, Section};

/// One client's connections to all monitors of its run.
///
/// Clones share them, and dropping the last closes them. No call waits for a monitor beyond the
/// timeout that it is given, and a lost monitor is dialled again in the background.
#[derive(Clone)]
pub struct Reporter {
    shared: Arc<Shared>,
    tasks: Arc<Mutex<Vec<Option<Task<()>>>>>,
}

impl fmt::Debug for Reporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reporter").field("settings", &self.shared.settings).finish_non_exhaustive()
    }
}

impl Reporter {
    /// A reporter that knows no monitor's address yet.
    pub fn new(env: Env, mut settings: ReporterSettings) -> Self {
        settings.shards = settings.shards.max(1);
        let tasks = Arc::new(Mutex::new((0..settings.shards).map(|_| None).collect()));
        let state = Mutex::new(State::new(settings.shards, settings.keeps_notices));
        Self { shared: Arc::new(Shared { env, settings, state, changed: Notify::new() }), tasks }
    }

    /// Says where a shard's monitor listens. The same address again changes nothing; another one
    /// replaces the connection.
    ///
    /// # Panics
    /// If `shard` is not below [`ReporterSettings::shards`].
    pub fn set_address(&self, shard: u32, address: Address) {
        let shard = shard as usize;
        let mut tasks = self.tasks.lock();
        let dial = {
            let mut state = self.state();
            let link = &mut state.links[shard];
            if link.address.as_ref() == Some(&address) {
                return;
            }
            if link.outbox.is_some() {
                link.stats.last_error = Some(format!("the monitor moved to {address}"));
            }
            link.address = Some(address.clone());
            state.disconnect(shard)
        };
        let maintain = dial::maintain(self.shared.clone(), shard, address, dial);
        tasks[shard] = Some(self.shared.env.start(maintain));
        self.shared.changed.notify_waiters();
    }

    /// Whether every monitor is connected now.
    pub fn is_connected(&self) -> bool {
        self.state().links.iter().all(|link| link.outbox.is_some())
    }

    /// Waits until every monitor is connected, and says whether that happened in time.
    pub async fn wait_connected(&self, timeout: Duration) -> bool {
        let connected = self.wait_for(|| self.is_connected().then_some(()));
        self.shared.env.timeout(timeout, connected).await.is_ok()
    }

    /// Reports that `attempt` now holds these sections, in one frame per monitor concerned.
    ///
    /// Give each attempt a higher number than the last, and end it with [`exit`](Self::exit). A monitor
    /// that is away hears of the attempt if it connects before then.
    pub fn enter(&self, attempt: u64, sections: &[Section]) {
        self.state().enter(&self.shared.env, attempt, sections);
    }

    /// Reports that `attempt` has left its sections. Does nothing if it is not open.
    pub fn exit(&self, attempt: u64) {
        self.state().exit(&self.shared.env, attempt);
    }

    /// Whether `attempt` or a later one has got a notice.
    pub fn noticed_since(&self, attempt: u64) -> bool {
        self.state().highest_noticed >= Some(attempt)
    }

    /// The notices received so far, late ones included.
    pub fn notices(&self) -> u64 {
        self.state().stats.notices
    }

    #[cfg(test)]
    pub(crate) async fn wait_noticed(&self, attempt: u64) {
        self.wait_for(|| self.noticed_since(attempt).then_some(())).await;
    }

    /// The notices since the last call, under [`ReporterSettings::keeps_notices`].
    pub fn take_notices(&self) -> Vec<Notice> {
        self.state().kept_notices.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Strict mode: records these nodes' cut edges and versions, and announces them now and on
    /// every later connection. Versions never fall.
    ///
    /// A restarted client rewrites its nodes under its new incarnation and announces those versions.
    pub fn announce(&self, nodes: impl IntoIterator<Item = OwnNode>) {
        let nodes = nodes.into_iter().collect();
        self.state().own(nodes);
    }

    /// Strict mode: records a write made without a request, for later connections to announce.
    pub fn wrote(&self, node: u32, version: u64) {
        self.state().raise(node, version);
    }

    /// Strict mode: asks all monitors concerned, in parallel, whether a write may go ahead.
    ///
    /// Whatever the answer, and also if the future is dropped, the version in `intents` may have
    /// been announced, and neighbours then wait for it. So it must be written: with the new value
    /// after [`Answer::Granted`], and with the **old** value otherwise.
    ///
    /// No intents are granted at once. A monitor that is not connected means
    /// [`Answer::NoAnswer`] at once, so pause before asking again.
    pub async fn request_grant(&self, intents: &[Intent], timeout: Duration) -> Answer {
        let request = self.state().ask(intents);
        let mut asked = Asked { reporter: self, request, answer: Answer::NoAnswer };
        let answered = self.wait_for(|| self.state().answer(request));
        if let Ok(answer) = self.shared.env.timeout(timeout, answered).await {
            asked.answer = answer;
        }
        asked.answer
    }

    /// Waits until the monitors have handled every frame queued so far, and the notices that
    /// this caused here have arrived. Says whether every monitor confirmed that in time.
    pub async fn flush(&self, timeout: Duration) -> bool {
        // The second round carries the latencies measured on the notices of the first.
        let rounds = async { self.confirm().await & self.confirm().await };
        self.shared.env.timeout(timeout, rounds).await.unwrap_or(false)
    }

    /// The counters as they are now.
    pub fn stats(&self) -> ReporterStats {
        let state = self.state();
        let monitors = state.links.iter().map(|link| LinkStats {
            address: link.address.as_ref().map(Address::to_string),
            connected: link.outbox.is_some(),
            ..link.stats.clone()
        });
        ReporterStats { monitors: monitors.collect(), ..state.stats.clone() }
    }

    async fn confirm(&self) -> bool {
        let mut marks = Vec::new();
        for link in &self.state().links {
            if link.settled < link.queued {
                link.ping();
            }
            marks.push((link.queued, link.stats.losses));
        }
        self.wait_for(|| {
            let state = self.state();
            let mut unbroken = true;
            for (link, &(queued, losses)) in state.links.iter().zip(&marks) {
                if link.settled < queued {
                    return None;
                }
                unbroken &= link.outbox.is_some() && link.stats.losses == losses;
            }
            Some(unbroken)
        })
        .await
    }

    async fn wait_for<T>(&self, check: impl Fn() -> Option<T>) -> T {
        loop {
            let changed = self.shared.changed.notified();
            if let Some(found) = check() {
                return found;
            }
            changed.await;
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.shared.state.lock()
    }
}

/// Retires a request even if its future is dropped.
struct Asked<'a> {
    reporter: &'a Reporter,
    request: u64,
    answer: Answer,
}

impl Drop for Asked<'_> {
    fn drop(&mut self) {
        self.reporter.state().retire(self.request, self.answer);
    }
}
