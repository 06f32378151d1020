//! Keeping track of the roles, and telling them what to do.

use std::time::Duration;

use super::hold::Holds;
use super::livelock::LivelockWatch;
use super::shared::{Handle, Shared};
use crate::NodeId;
use crate::error::RunError;
use crate::membership::{Clock, Lease, Liveness, Members};
use crate::records::{
    ClientReport, Command, DetectorReport, Ending, Incident, LastChange, Phase, Progress, Report,
    Termination, Writer, to_json,
};
use crate::signal::Signal;
use crate::spec::{Monitoring, Role};
use crate::store::{ControlStore, Need, Retry, unless_transient};

pub struct Coordinator<'a> {
    control: &'a ControlStore,
    shared: &'a Signal<Shared>,
    holds: &'a Holds,
    lease: Lease,
    writer: Writer,
    roles: Vec<Role>,
    members: Members,
    command: Command,
    report: DetectorReport,
    /// The readings and repairs of earlier detectors.
    inherited: (u64, u64),
    livelock: LivelockWatch,
    stuck_nodes: Vec<NodeId>,
    waits_answered: u64,
    held_up: Retry,
    began: Duration,
    moves_changed_at: Duration,
    next_beat: Duration,
}

impl<'a> Coordinator<'a> {
    pub async fn new(
        control: &'a ControlStore,
        shared: &'a Signal<Shared>,
        holds: &'a Holds,
        lease: Lease,
    ) -> Result<Self, RunError> {
        let report = match lease.report() {
            Report::Detector(previous) => previous.clone(),
            _ => DetectorReport::default(),
        };
        let barrier = Writer::base(lease.incarnation());
        shared.update(|shared| shared.barrier_asked = barrier);
        let now = control.env().now();
        Ok(Self {
            writer: Writer::new(lease.incarnation()),
            roles: control.spec().needed_roles(),
            members: Members::new(control),
            command: Command { termination: None, ..control.expect_command().await? },
            inherited: (report.readings, report.repairs),
            livelock: LivelockWatch::new(control.spec()),
            stuck_nodes: Vec::new(),
            waits_answered: 0,
            held_up: control.retry(),
            began: now,
            moves_changed_at: now,
            next_beat: now,
            control,
            shared,
            holds,
            lease,
            report,
        })
    }

    fn now(&self) -> Duration {
        self.control.env().now()
    }

    fn elapsed(&self) -> Option<Duration> {
        Some(self.shared.read(|shared| shared.clock)?.elapsed(self.now()))
    }

    /// Returns only if the run ends some other way than by terminating.
    pub async fn coordinate(
        &mut self,
        mut on_progress: impl FnMut(&Progress),
    ) -> Result<Ending, RunError> {
        let spec = self.control.spec();
        loop {
            let unreachable = match self.members.refresh(self.control, &self.roles).await {
                Err(error) if !error.is_transient() => return Err(error),
                read => read.err().map(|error| format!("the store: {error}")),
            };
            if let Some(ending) = self.reason_to_end() {
                return Ok(ending);
            }
            self.note_incidents(unreachable.is_some());
            self.note_last_change();
            self.take_stock(unreachable)?;
            on_progress(&self.report.progress);
            self.advance().await?;

            let elapsed = self.elapsed().unwrap_or_default();
            let to_limit =
                spec.deadline().map_or(Duration::MAX, |limit| limit.saturating_sub(elapsed));
            let is_waiting = self.command.phase == Phase::Waiting;
            let age = if is_waiting { self.now() - self.began } else { elapsed };
            let pause = spec.poll_interval(age).min(to_limit);
            let asked = self.shared.read(|shared| shared.barrier_asked);
            let new_barrier =
                self.shared.wait_for(|shared| (shared.barrier_asked > asked).then_some(()));
            let _ = self.control.env().timeout(pause, new_barrier).await;
        }
    }

    fn reason_to_end(&self) -> Option<Ending> {
        if self.members.is_cleaned {
            return Some(Ending::Stopped);
        }
        let failure =
            self.roles.iter().find_map(|&role| match (role, self.members.liveness(role)) {
                (Role::Client(_), Liveness::Failed(why)) => {
                    Some(Ending::Failed(format!("{role}: {why}")))
                }
                _ => None,
            });
        let limit = self.control.spec().deadline();
        let late = self.elapsed().zip(limit).is_some_and(|(elapsed, limit)| elapsed >= limit);
        let stopped = self.members.command().and_then(|command| command.ending.clone());
        if self.control.spec().observe.is_some() {
            let is_full = self.members.clients().any(|(_, client)| client.journal_end.is_some());
            return stopped.or(failure).or((late || is_full).then_some(Ending::Observed));
        }
        let stops_livelock = limit.is_none() && !self.control.spec().runs_on_in_livelock;
        let livelock = (stops_livelock && !self.stuck_nodes.is_empty())
            .then(|| Ending::Livelock(self.stuck_nodes.clone()));
        stopped.or(failure).or(late.then_some(Ending::TimeLimit)).or(livelock)
    }

    fn note_incidents(&mut self, is_store_down: bool) {
        let Some(now) = self.elapsed() else { return };
        let mut seen = Vec::new();
        if is_store_down {
            seen.push("the store did not answer".to_owned());
        } else {
            let servers = self.members.silent_servers.iter();
            seen.extend(servers.map(|id| format!("server {id} did not answer")));
        }
        let emptied = self.shared.update(|shared| std::mem::take(&mut shared.emptied_servers));
        seen.extend(emptied.iter().map(|id| format!("server {id} had lost its data")));
        let silent =
            self.roles.iter().filter(|&&role| self.members.liveness(role) == Liveness::Silent);
        seen.extend(silent.copied().map(Incident::silence_of));
        for what in seen {
            match self.report.incidents.iter_mut().find(|known| known.what == what) {
                Some(known) => known.last = now,
                None => self.report.incidents.push(Incident { what, first: now, last: now }),
            }
        }
    }

    /// The clients and monitors keep their counts for that moment.
    fn note_last_change(&mut self) {
        let clients = || self.members.clients().map(|(_, report)| report);
        if clients().count() == self.control.spec().clients as usize {
            let at = clients().filter_map(|client| client.last_change).max();
            let none_until = clients().map(|client| client.elapsed).min().flatten();
            let known = self.command.last_change;
            self.command.last_change = LastChange {
                at: known.at.max(at.unwrap_or_default()),
                none_until: known.none_until.max(none_until.unwrap_or_default()),
            };
        }
    }

    /// Sums up the clients' reports for the search and for the user.
    fn take_stock(&mut self, unreachable: Option<String>) -> Result<(), RunError> {
        let spec = self.control.spec();
        let now = self.now();
        let elapsed = self.elapsed();
        let clients = || self.members.clients().map(|(_, report)| report);
        let moves = clients().map(|client| client.counters.moves).sum();
        if moves != self.report.progress.moves || elapsed.is_none() {
            self.moves_changed_at = now;
        }
        let quiet_clients = clients().filter(|client| client.is_quiet).count() as u32;
        let is_quiet = quiet_clients == spec.clients;
        let lull = 3 * spec.report_interval(elapsed.unwrap_or_default());
        let (enabled, search_blocked) = self.shared.update(|shared| {
            shared.is_quiet = is_quiet;
            shared.is_calm = is_quiet || now - self.moves_changed_at >= lull;
            if clients().count() == spec.clients as usize {
                shared.barrier_answered = clients().map(|client| client.barrier).min().unwrap_or(0);
                let working = clients().filter(|client| client.nodes > 0);
                shared.graph_changes =
                    working.map(|client| client.graph_changes).min().unwrap_or(0);
            }
            shared.last_change =
                clients().filter_map(|client| client.last_change).max().unwrap_or_default();
            (shared.enabled, shared.search_blocked.clone())
        });

        let blocked = unreachable
            .or(search_blocked.map(|why| format!("every replica, to detect termination: {why}")));
        let (mut waiting_for, is_held_up) = self.missing();
        let is_held_up = is_held_up || blocked.is_some();
        waiting_for.extend(blocked);
        if let Some(elapsed) = elapsed.filter(|_| spec.observe.is_none()) {
            // A fault that waits for a stable system does nothing until it is told of one.
            let holds = self.holds.counts();
            let has_struck =
                std::mem::replace(&mut self.waits_answered, holds.answered) < holds.answered;
            if has_struck || holds.holds > holds.waiting() {
                self.livelock.faults_go_on(elapsed);
            }
            if !waiting_for.is_empty() || !self.members.silent_servers.is_empty() {
                self.livelock.start_over();
            }
            self.stuck_nodes = self.livelock.stuck_nodes(elapsed, &clients().collect::<Vec<_>>());
        }
        let livelock = !self.stuck_nodes.is_empty() || self.report.progress.livelock;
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
            self.held_up.wait_for(|| self.report.progress.waiting_for.join("; "))?;
        } else {
            self.held_up.succeeded();
        }
        Ok(())
    }

    /// Names who is missing, and says whether the run cannot end without them.
    fn missing(&self) -> (Vec<String>, bool) {
        let mut names = Vec::new();
        let mut is_held_up = false;
        let spares_monitors = self.command.phase == Phase::Running
            && self.control.spec().plan().monitoring != Monitoring::Grants;
        for &role in &self.roles {
            names.push(match self.members.liveness(role) {
                Liveness::Live => continue,
                Liveness::Absent => format!("{role} (not started)"),
                Liveness::Silent => format!("{role} (silent)"),
                Liveness::Left => format!("{role} (has exited)"),
                Liveness::Failed(why) => format!("{role} (failed: {why})"),
            });
            is_held_up |= !(spares_monitors && matches!(role, Role::Monitor(_)));
        }
        let live = self.members.clients().filter(|&(id, _)| self.members.is_live(Role::Client(id)));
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
        let all_there = self.roles.iter().all(|&role| self.members.is_live(role));
        let all = |holds: fn(&ClientReport) -> bool| {
            all_there && self.members.clients().all(|(_, r)| holds(r))
        };
        let before = (self.command.phase, self.command.barrier);
        match self.command.phase {
            Phase::Waiting if all(|client| client.is_ready) => self.command.phase = Phase::Arming,
            Phase::Arming if all(|client| client.is_armed) => return self.start().await,
            Phase::Running if self.elapsed().is_none() => self.recover_clock(),
            _ => {}
        }
        let asked = self.shared.read(|shared| shared.barrier_asked);
        if asked > Writer::base(self.lease.incarnation()) {
            self.command.barrier = asked;
        }
        // Followers would set their clocks by the time in a command, so it must be right.
        let knows_time = self.command.phase != Phase::Running || self.elapsed().is_some();
        let is_due = self.now() >= self.next_beat;
        if knows_time && (is_due || before != (self.command.phase, self.command.barrier)) {
            self.publish().await?;
        }
        if is_due {
            self.next_beat = self.now() + self.control.spec().heartbeat / 2;
            let report = self.report();
            self.lease.beat(report).await?;
        }
        Ok(())
    }

    async fn start(&mut self) -> Result<(), RunError> {
        let began = self.now();
        self.command.phase = Phase::Running;
        self.shared.update(|shared| {
            shared.clock = Some(Clock::new(began, Duration::ZERO, Duration::ZERO))
        });
        self.publish().await?;
        self.report.start_write = self.now() - began;
        Ok(())
    }

    /// A restarted detector takes the time from the next report of a client that has it.
    fn recover_clock(&mut self) {
        let fresh =
            self.members.clients().filter(|&(id, _)| self.members.has_moved(Role::Client(id)));
        let mut elapsed = fresh.filter_map(|(_, report)| report.elapsed).max();
        if elapsed.is_none() && self.now() - self.began >= self.control.spec().lease() {
            self.report.used_wall_clock = true;
            elapsed = Some(
                self.command.elapsed
                    + self.control.env().unix_time().saturating_sub(self.command.unix_time),
            );
        }
        let clock = elapsed.map(|elapsed| Clock::new(self.now(), elapsed, Duration::ZERO));
        self.shared.update(|shared| shared.clock = clock);
    }

    fn stamp_time(&mut self) {
        if let Some(elapsed) = self.elapsed() {
            self.command.elapsed = elapsed;
            self.command.unix_time = self.control.env().unix_time();
        }
    }

    async fn write_command(&self) -> Result<(), RunError> {
        let key = self.control.keys.command();
        let version = self.writer.fresh(&key, to_json(&key, &self.command)?)?;
        self.control.replicas().write(&key, &version, Need::Reachable).await.map(drop)
    }

    /// The next heartbeat carries the command again, so an unreachable store is no error yet.
    async fn publish(&mut self) -> Result<(), RunError> {
        self.stamp_time();
        unless_transient(self.write_command().await)
    }

    fn report(&mut self) -> Report {
        let (readings, repairs) = self.shared.read(|shared| (shared.readings, shared.repairs));
        self.report.readings = self.inherited.0 + readings;
        self.report.repairs = self.inherited.1 + repairs;
        Report::Detector(self.report.clone())
    }

    /// Publishes what was found, and waits for the other roles' last reports.
    pub async fn finish(
        mut self,
        found: Result<Termination, Ending>,
        handle: &Handle,
    ) -> Result<Ending, RunError> {
        let ending = found.clone().err().unwrap_or(Ending::Terminated);
        if self.members.is_cleaned {
            let report = self.report();
            return self.lease.leave(report, Ok(ending)).await;
        }
        let stays_up = found.is_ok() && self.control.spec().watch;
        self.report.progress.livelock &= found.is_err();
        self.note_incidents(false);
        self.command.termination = found.ok();
        self.command.ending = (!stays_up).then(|| ending.clone());

        self.stamp_time();
        let published = self.control.lab.brief_retry().run(|| self.write_command()).await;
        self.members.assume(self.command.clone());
        handle.remember(self.members.clone());
        published?;
        let report = self.report();
        self.lease.leave(report, Ok(())).await?;
        if stays_up {
            Self::await_snapshots(self.control, &self.command).await?;
        } else {
            Members::watch(self.control, &self.roles, |members| members.have_left(&self.roles))
                .await?;
        }
        Ok(ending)
    }

    /// Roles that stay up give their counts at the last change with their next sign of life.
    async fn await_snapshots(control: &ControlStore, command: &Command) -> Result<(), RunError> {
        let mut roles = control.spec().needed_roles();
        roles.retain(|role| !matches!(role, Role::Proxy(_)));
        let at = Some(command.last_change().at);
        let all_have_it = |members: &Members| {
            members.statuses().all(|(_, status)| status.report.snapshot_time() == at)
        };
        let wait = Members::watch(control, &roles, all_have_it);
        control.env().timeout(control.spec().lease(), wait).await.ok().transpose().map(drop)
    }
}
