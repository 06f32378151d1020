//! Keeping track of the roles, and telling them what to do.

use std::time::Duration;

use super::livelock::LivelockWatch;
use super::{Board, DetectorReport, Progress};
use crate::run::lab::to_json;
use crate::run::roles::{Clock, Command, Phase, Presence, Report, Roster, Termination};
use crate::run::signal::{Signal, lock};
use crate::run::store::{Need, Patience, Writer};
use crate::run::{Attendance, Ending, Mode, Role, Run, RunError};

pub struct Conductor<'a> {
    run: &'a Run,
    board: &'a Signal<Board>,
    presence: Presence,
    writer: Writer,
    roles: Vec<Role>,
    roster: Roster,
    command: Command,
    report: DetectorReport,
    /// The readings and repairs of earlier detectors.
    inherited: (u64, u64),
    livelock: LivelockWatch,
    patience: Patience,
    began: Duration,
    moves_changed_at: Duration,
    next_beat: Duration,
}

impl<'a> Conductor<'a> {
    pub async fn new(
        run: &'a Run,
        board: &'a Signal<Board>,
        presence: Presence,
    ) -> Result<Self, RunError> {
        let report = match presence.report() {
            Report::Detector(previous) => previous.clone(),
            _ => DetectorReport::default(),
        };
        let barrier = Writer::base(presence.incarnation());
        board.update(|board| board.barrier_asked = barrier);
        let now = run.env().now();
        Ok(Self {
            writer: Writer::new(presence.incarnation()),
            roles: run.needed_roles(),
            roster: Roster::new(run),
            command: Command { termination: None, ..run.expect_command().await? },
            inherited: (report.readings, report.repairs),
            livelock: LivelockWatch::new(run.settings().mode),
            patience: run.patiently(),
            began: now,
            moves_changed_at: now,
            next_beat: now,
            run,
            board,
            presence,
            report,
        })
    }

    fn now(&self) -> Duration {
        self.run.env().now()
    }

    fn elapsed(&self) -> Option<Duration> {
        Some(self.board.read(|board| board.clock)?.elapsed(self.now()))
    }

    /// Returns only if the run ends some other way than by terminating.
    pub async fn conduct(
        &mut self,
        mut on_progress: impl FnMut(&Progress),
    ) -> Result<Ending, RunError> {
        let settings = self.run.settings();
        loop {
            let unreachable = match self.roster.refresh(self.run, &self.roles).await {
                Err(error) if !error.is_transient() => return Err(error),
                read => read.err().map(|error| format!("the store: {error}")),
            };
            if let Some(ending) = self.reason_to_end() {
                return Ok(ending);
            }
            self.take_stock(unreachable)?;
            on_progress(&self.report.progress);
            self.advance().await?;

            let elapsed = self.elapsed().unwrap_or_default();
            let to_limit =
                settings.time_limit.map_or(Duration::MAX, |limit| limit.saturating_sub(elapsed));
            let waiting = if self.command.phase == Phase::Waiting {
                self.now() - self.began
            } else {
                elapsed
            };
            let asked = self.board.read(|board| board.barrier_asked);
            let new_barrier =
                self.board.wait_for(|board| (board.barrier_asked > asked).then_some(()));
            let _ = self
                .run
                .env()
                .timeout(settings.poll_interval(waiting).min(to_limit), new_barrier)
                .await;
        }
    }

    fn reason_to_end(&self) -> Option<Ending> {
        if self.roster.is_cleaned {
            return Some(Ending::Stopped);
        }
        let failure =
            self.roles.iter().find_map(|&role| match (role, self.roster.attendance(role)) {
                (Role::Client(_), Attendance::Failed(why)) => {
                    Some(Ending::Failed(format!("{role}: {why}")))
                }
                _ => None,
            });
        let limit = self.run.settings().time_limit;
        let late = self.elapsed().zip(limit).is_some_and(|(elapsed, limit)| elapsed >= limit);
        let stopped = self.roster.command().and_then(|command| command.ending.clone());
        stopped.or(failure).or(late.then_some(Ending::TimeLimit))
    }

    /// Sums up the clients' reports for the search and for the user.
    fn take_stock(&mut self, unreachable: Option<String>) -> Result<(), RunError> {
        let (settings, now, elapsed) = (self.run.settings(), self.now(), self.elapsed());
        let clients = || self.roster.clients().map(|(_, report)| report);
        let moves = clients().map(|client| client.counters.moves).sum();
        if moves != self.report.progress.moves || elapsed.is_none() {
            self.moves_changed_at = now;
        }
        let quiet_clients = clients().filter(|client| client.is_quiet).count() as u32;
        let is_quiet = quiet_clients == settings.clients;
        let lull = 3 * settings.report_interval(elapsed.unwrap_or_default());
        let (enabled, search_blocked) = self.board.update(|board| {
            (board.is_quiet, board.is_calm) =
                (is_quiet, is_quiet || now - self.moves_changed_at >= lull);
            if clients().count() == settings.clients as usize {
                board.barrier_answered = clients().map(|client| client.barrier).min().unwrap_or(0);
            }
            board.last_change =
                clients().filter_map(|client| client.last_change).max().unwrap_or_default();
            (board.enabled, board.search_blocked.clone())
        });

        let blocked = unreachable
            .or(search_blocked.map(|why| format!("every replica, to detect termination: {why}")));
        let (mut waiting_for, is_held_up) = self.missing();
        let is_held_up = is_held_up || blocked.is_some();
        waiting_for.extend(blocked);
        let livelock = self.livelock.is_livelocked(clients()) || self.report.progress.livelock;
        self.report.progress = Progress {
            elapsed,
            moves,
            operations: clients().map(|client| client.counters.gets + client.counters.puts).sum(),
            sweeps: clients().filter(|c| c.nodes > 0).map(|c| c.counters.sweeps).min().unwrap_or(0),
            quiet_clients,
            enabled,
            waiting_for,
            livelock,
        };
        if is_held_up {
            self.patience.wait_for(|| self.report.progress.waiting_for.join("; "))?;
        } else {
            self.patience.succeeded();
        }
        Ok(())
    }

    /// Names who is missing, and says whether the run cannot end without them.
    fn missing(&self) -> (Vec<String>, bool) {
        let (mut names, mut is_held_up) = (Vec::new(), false);
        let spares_monitors =
            self.command.phase == Phase::Running && self.run.settings().mode == Mode::Rollback;
        for &role in &self.roles {
            names.push(match self.roster.attendance(role) {
                Attendance::Live => continue,
                Attendance::Absent => format!("{role} (not started)"),
                Attendance::Silent => format!("{role} (silent)"),
                Attendance::Left => format!("{role} (has exited)"),
                Attendance::Failed(why) => format!("{role} (failed: {why})"),
            });
            is_held_up |= !(spares_monitors && matches!(role, Role::Monitor(_)));
        }
        let live = self.roster.clients().filter(|&(id, _)| self.roster.is_live(Role::Client(id)));
        let mut stuck = live.filter_map(|(id, report)| Some((id, report.waiting_for.as_ref()?)));
        if let Some((id, why)) = stuck.next() {
            names.push(match stuck.count() {
                0 => format!("client {id}, which is held up: {why}"),
                more => format!("client {id} and {more} more, which are held up: {why}"),
            });
            is_held_up = true;
        }
        (names, is_held_up)
    }

    /// Takes the next step toward the start, or passes on a barrier or a sign of life.
    async fn advance(&mut self) -> Result<(), RunError> {
        let all_there = self.roles.iter().all(|&role| self.roster.is_live(role));
        let all = |holds: fn(&crate::run::ClientReport) -> bool| {
            all_there && self.roster.clients().all(|(_, r)| holds(r))
        };
        let before = (self.command.phase, self.command.barrier);
        match self.command.phase {
            Phase::Waiting if all(|client| client.is_ready) => self.command.phase = Phase::Arming,
            Phase::Arming if all(|client| client.is_armed) => return self.start().await,
            Phase::Running if self.elapsed().is_none() => self.recover_clock(),
            _ => {}
        }
        let asked = self.board.read(|board| board.barrier_asked);
        if asked > Writer::base(self.presence.incarnation()) {
            self.command.barrier = asked;
        }
        // Followers would set their clocks by the time in a command, so it must be right.
        let knows_time = self.command.phase != Phase::Running || self.elapsed().is_some();
        let is_due = self.now() >= self.next_beat;
        if knows_time && (is_due || before != (self.command.phase, self.command.barrier)) {
            forgive(self.publish().await)?;
        }
        if is_due {
            self.next_beat = self.now() + self.run.settings().heartbeat / 2;
            let report = self.report();
            self.presence.beat(report).await?;
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<(), RunError> {
        let began = self.now();
        self.command.phase = Phase::Running;
        self.board
            .update(|board| board.clock = Some(Clock::new(began, Duration::ZERO, Duration::ZERO)));
        forgive(self.publish().await)?;
        self.report.start_write = self.now() - began;
        Ok(())
    }

    /// A restarted detector takes the time from the next report of a client that has it.
    fn recover_clock(&mut self) {
        let fresh =
            self.roster.clients().filter(|&(id, _)| self.roster.has_moved(Role::Client(id)));
        let mut elapsed = fresh.filter_map(|(_, report)| report.elapsed).max();
        if elapsed.is_none() && self.now() - self.began >= self.run.settings().lease() {
            self.report.used_wall_clock = true;
            elapsed = Some(
                self.command.elapsed
                    + self.run.env().unix_time().saturating_sub(self.command.unix_time),
            );
        }
        let clock = elapsed.map(|elapsed| Clock::new(self.now(), elapsed, Duration::ZERO));
        self.board.update(|board| board.clock = clock);
    }

    async fn publish(&mut self) -> Result<(), RunError> {
        if let Some(elapsed) = self.elapsed() {
            (self.command.elapsed, self.command.unix_time) = (elapsed, self.run.env().unix_time());
        }
        let key = self.run.keys.command();
        let version = self.writer.fresh(&key, to_json(&key, &self.command)?)?;
        self.run.replicas().write(&key, &version, Need::Reachable).await.map(drop)
    }

    fn report(&mut self) -> Report {
        let (readings, repairs) = self.board.read(|board| (board.readings, board.repairs));
        (self.report.readings, self.report.repairs) =
            (self.inherited.0 + readings, self.inherited.1 + repairs);
        Report::Detector(self.report.clone())
    }

    /// Publishes what was found, and waits for the other roles' last reports.
    pub async fn finish(mut self, found: Result<Termination, Ending>) -> Result<Ending, RunError> {
        let ending = found.clone().err().unwrap_or(Ending::Terminated);
        if self.roster.is_cleaned {
            let report = self.report();
            return self.presence.leave(report, Ok(ending)).await;
        }
        let stays_up = found.is_ok() && self.run.settings().watch;
        self.command.termination = found.ok();
        self.command.ending = (!stays_up).then(|| ending.clone());

        let mut patience = self.run.lab.briefly();
        let published = loop {
            match self.publish().await {
                Ok(()) => break Ok(()),
                Err(error) => {
                    if let Err(error) = patience.endure(error).await {
                        break Err(error);
                    }
                }
            }
        };
        self.roster.assume(self.command.clone());
        *lock(&self.run.last_seen) = Some(self.roster.clone());
        published?;
        let report = self.report();
        self.presence.leave(report, Ok(())).await?;
        if !stays_up {
            self.run.await_departure(&self.roles).await?;
        }
        Ok(ending)
    }
}

/// The next heartbeat carries the command again, so an unreachable store is no error yet.
fn forgive(outcome: Result<(), RunError>) -> Result<(), RunError> {
    outcome.or_else(|error| if error.is_transient() { Ok(()) } else { Err(error) })
}
