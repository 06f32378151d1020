//! Following the detector's commands, and taking the run's clock from them.
//!
//! No role compares wall clocks. A follower that sees the command change between two polls knows
//! that it was written just now, and sets its own monotonic clock by the time that it carries.

use std::time::Duration;

use crate::error::RunError;
use crate::records::{Command, Ending, Phase, Rank};
use crate::store::{ControlStore, Retry};

const WAITING_POLL: Duration = Duration::from_millis(50);
/// This bounds how far the clients' starts differ.
const CLOCK_POLL: Duration = Duration::from_millis(2);

/// The run's clock, as one process has it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// A moment on the process's own clock, and the run's time then.
    set_at: Duration,
    read: Duration,
    /// By how much the clock may be behind, leaving aside how long the command took to write.
    pub lag: Duration,
}

impl Clock {
    pub fn new(now: Duration, elapsed: Duration, lag: Duration) -> Self {
        Self { set_at: now, read: elapsed, lag }
    }

    pub fn elapsed(&self, now: Duration) -> Duration {
        self.read + now.saturating_sub(self.set_at)
    }
}

pub struct Follower {
    control: ControlStore,
    pub command: Command,
    pub clock: Option<Clock>,
    /// Whether the run's keys have been deleted, so that nothing more may be written.
    pub cleaned: bool,
    rank: Option<Rank>,
    last_poll: Duration,
    turn: usize,
    store_outage: Retry,
    /// When the command last changed, or the detector was last not needed.
    heard_at: Duration,
    detector_absence: Retry,
}

/// Tells `on_start` the run's time once its clock has started, and returns when it has ended.
pub async fn follow(
    control: &ControlStore,
    on_start: impl FnOnce(Duration),
) -> Result<(), RunError> {
    let mut follower = Follower::new(control).await?;
    let mut on_start = Some(on_start);
    while follower.command.ending.is_none() {
        follower.poll().await?;
        if let Some(elapsed) = follower.elapsed()
            && let Some(on_start) = on_start.take()
        {
            on_start(elapsed);
        }
    }
    Ok(())
}

impl Follower {
    pub async fn new(control: &ControlStore) -> Result<Self, RunError> {
        Ok(Self {
            command: control.expect_command().await?,
            clock: None,
            cleaned: false,
            rank: None,
            last_poll: control.env().now(),
            turn: 0,
            store_outage: control.retry(),
            heard_at: control.env().now(),
            detector_absence: control.retry(),
            control: control.clone(),
        })
    }

    pub fn elapsed(&self) -> Option<Duration> {
        Some(self.clock?.elapsed(self.control.env().now()))
    }

    /// Waits a little and reads the command again.
    pub async fn poll(&mut self) -> Result<(), RunError> {
        let pause = match (self.elapsed(), self.command.phase) {
            (Some(elapsed), _) => self.control.spec().poll_interval(elapsed),
            (None, Phase::Arming | Phase::Running) => {
                // A detector that is away must not keep its followers spinning.
                (self.last_poll.saturating_sub(self.heard_at) / 200).clamp(CLOCK_POLL, WAITING_POLL)
            }
            (None, _) => WAITING_POLL,
        };
        self.control.env().sleep(pause).await;
        let asked = self.control.env().now();
        match self.read().await {
            Ok(Some((rank, command))) => self.accept(rank, command),
            Ok(None) => {
                self.cleaned = true;
                self.command.ending.get_or_insert(Ending::Stopped);
            }
            Err(error) => return self.store_outage.endure(error).await,
        }
        self.last_poll = asked;
        self.store_outage.succeeded();
        if self.command.phase == Phase::Waiting || self.command.termination.is_some() {
            self.heard_at = asked;
        }
        // The pause between two signs of life is no wait.
        if asked.saturating_sub(self.heard_at) > self.control.spec().lease() {
            self.detector_absence.wait_for(|| "the detector".to_owned())?;
        } else {
            self.detector_absence.succeeded();
        }
        Ok(())
    }

    async fn read(&mut self) -> Result<Option<(Rank, Command)>, RunError> {
        // Once the clock is set, hearing news one poll late does no harm, so one replica will do.
        if self.clock.is_some() {
            self.turn += 1;
            let key = self.control.keys.command();
            if let Ok(versions) = self.control.replicas().read_in_turn(key.clone(), self.turn).await
                && let Some(newest) = Command::newest(&key, &versions)?
            {
                return Ok(Some(newest));
            }
        }
        self.control.read_command().await
    }

    fn accept(&mut self, rank: Rank, command: Command) {
        let is_news = self.rank.is_some_and(|known| rank > known);
        if is_news {
            self.heard_at = self.control.env().now();
        }
        // Under `watch` the detector has left, and nothing is timed any more.
        let sets_clock = is_news || command.termination.is_some();
        if self.clock.is_none() && command.phase == Phase::Running && sets_clock {
            let now = self.control.env().now();
            self.clock = Some(Clock::new(now, command.elapsed, now - self.last_poll));
        }
        if is_news || self.rank.is_none() {
            self.rank = Some(rank);
            self.command = command;
        }
    }
}

#[cfg(test)]
mod tests {
    use voldemort_proto::env::sim::Sim;
    use voldemort_proto::standin::StandIn;
    use voldemort_proto::{Client, ClientConfig};

    use super::*;
    use crate::records::{Writer, to_json};
    use crate::run::{Lab, RunSpec};
    use crate::{Graph, Registry};

    const SECOND: Duration = Duration::from_secs(1);

    /// A follower of a run whose detector the test plays. Its lease is 32 s.
    async fn follower(sim: &Sim) -> (StandIn, Follower) {
        let env = sim.host("host");
        let standin = StandIn::start(&env, 3).await.unwrap();
        let config = ClientConfig::new(standin.bootstrap()).env(env.clone());
        let lab = Lab::new(&env, Client::connect(config).await.unwrap(), "vlab").unwrap();
        let spec = RunSpec {
            heartbeat: 10 * SECOND,
            give_up_after: Some(4 * SECOND),
            ..RunSpec::default()
        };
        let graph = Graph::from_edges(1, &[]);
        let run = lab.create(&Registry::standard(), "test", spec, &graph, &[0], &[]).await.unwrap();
        run.load(&Registry::standard(), &graph, &[0], &[], None).await.unwrap();
        let control = ControlStore::open(&lab, "test").await.unwrap();
        (standin, Follower::new(&control).await.unwrap())
    }

    async fn publish(control: &ControlStore, incarnation: u32, elapsed: Duration) {
        let key = control.keys.command();
        let command = Command { phase: Phase::Running, elapsed, ..Command::default() };
        let version = Writer::new(incarnation).fresh(&key, to_json(&key, &command).unwrap());
        control.replicas().write(&key, &version.unwrap(), crate::store::Need::All).await.unwrap();
    }

    #[test]
    fn only_a_command_that_it_saw_change_sets_its_clock() {
        let sim = Sim::new(1);
        sim.block_on(async {
            let (_standin, mut follower) = follower(&sim).await;
            publish(&follower.control, 1, 5 * SECOND).await;
            follower.poll().await.unwrap();
            assert_eq!(follower.elapsed(), None);
            publish(&follower.control, 2, 70 * SECOND).await;
            follower.poll().await.unwrap();
            assert_eq!(follower.elapsed(), Some(70 * SECOND));
            assert!(follower.clock.unwrap().lag < 2 * CLOCK_POLL);
        });
    }

    #[test]
    fn it_gives_up_on_the_detector_only_after_its_lease_and_the_limit() {
        let sim = Sim::new(1);
        sim.block_on(async {
            let (_standin, mut follower) = follower(&sim).await;
            follower.poll().await.unwrap();
            publish(&follower.control, 1, Duration::ZERO).await;
            while follower.poll().await.is_ok() {}
            assert!((36 * SECOND..42 * SECOND).contains(&follower.elapsed().unwrap()));
        });
    }

    #[test]
    fn a_deleted_command_ends_the_run() {
        let sim = Sim::new(1);
        sim.block_on(async {
            let (_standin, mut follower) = follower(&sim).await;
            follower.control.lab.clean("test").await.unwrap();
            follower.poll().await.unwrap();
            assert_eq!((follower.cleaned, follower.command.ending), (true, Some(Ending::Stopped)));
        });
    }
}
