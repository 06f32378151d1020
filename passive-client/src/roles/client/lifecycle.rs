//! One client from its claim to its last report.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use monitor::Reporter;
use tokio_util::sync::CancellationToken;

use super::counting::CountingStore;
use super::journal::JournalWriter;
use super::machine::{Machine, Polled};
use super::part::Part;
use super::session::Session;
use super::{fast, paper, rejoin, rollback};
use crate::error::RunError;
use crate::membership::Lease;
use crate::records::{ClientReport, Counters, Phase, Report, Snapshot, Stays, nanos};
use crate::spec::{Engine, Monitoring, Role};
use crate::store::ControlStore;

struct Client {
    control: ControlStore,
    session: Arc<Session>,
    machine: Arc<Machine>,
    reporter: Option<Reporter>,
    store: OnceLock<CountingStore>,
    journal: JournalWriter,
}

pub async fn live(
    control: ControlStore,
    id: u32,
    machine: Arc<Machine>,
    over: CancellationToken,
) -> Result<(), RunError> {
    let claim = Client::claim(control, id, machine);
    let Some((mut lease, client)) = over.run_until_cancelled(claim).await.transpose()? else {
        return Ok(());
    };
    let client = Arc::new(client);
    let halt = over.child_token();
    // The engine has a task to itself, so that each of its requests wakes nothing else.
    let mut working = client.session.env.start({
        let client = Arc::clone(&client);
        let halt = halt.clone();
        async move {
            let outcome = halt.run_until_cancelled(client.work()).await.transpose().map(drop);
            outcome.and(client.wind_down().await)
        }
    });
    let interruption = tokio::select! {
        biased;
        outcome = &mut working => Ok(outcome),
        Err(error) = client.keep_reporting(&mut lease) => Err(error),
        Err(error) = client.answer_barriers() => Err(error),
        never = client.journal.keep_storing(&client.control, &client.session) => match never {},
        never = client.follow_monitors() => match never {},
    };
    let outcome = match interruption {
        Ok(outcome) => outcome,
        // The journal is the successor's now.
        Err(error @ RunError::RoleTaken(_)) => Err(error),
        Err(error) => {
            halt.cancel();
            (&mut working).await.ok();
            Err(error)
        }
    };
    drop(working);
    lease.leave_share(&client.session.part().share, client.report(), outcome).await
}

impl Client {
    async fn claim(
        control: ControlStore,
        id: u32,
        machine: Arc<Machine>,
    ) -> Result<(Lease, Self), RunError> {
        let share = control.read_share(id).await?;
        let mut report = ClientReport { nodes: share.nodes.len(), ..ClientReport::default() };
        let lease = Lease::claim(&control, Role::Client(id), |previous| {
            if let Some(Report::Client(previous)) = previous {
                report.counters = previous.counters;
                report.last_change = previous.last_change;
                report.switched_at = previous.switched_at;
                report.journal_gap = previous.journal_gap.or(Some(previous.journal_stored_until));
            }
            Report::Client(report.clone().into())
        });
        let lease = lease.await?;
        let incarnation = lease.incarnation();
        // A predecessor that was gone before the start has done nothing.
        report.has_rejoined =
            incarnation > 1 && control.expect_command().await?.phase == Phase::Running;
        report.journal_gap.take_if(|_| !report.has_rejoined);
        let part = Part {
            share,
            rules: Arc::clone(&machine.rules),
            max_degree: control.manifest.max_degree,
        };
        let changing_graph = machine.changing_graph.clone();
        let session =
            Arc::new(Session::new(&control, id, incarnation, part, changing_graph, report));
        let is_monitored = control.spec().plan().is_monitored();
        let client = Self {
            reporter: is_monitored.then(|| rollback::new_reporter(&control.id, &session)),
            store: OnceLock::new(),
            journal: JournalWriter::default(),
            control,
            session,
            machine,
        };
        Ok((lease, client))
    }

    async fn work(&self) -> Result<Infallible, RunError> {
        let session = &self.session;
        let plan = session.spec().plan();
        let machine = Arc::clone(&self.machine);
        let store =
            CountingStore::connect(self.control.clone(), Arc::clone(session), machine).await?;
        let store = self.store.get_or_init(|| store);
        let has_rejoined = session.measured().report.has_rejoined;
        let needs_grants = plan.monitoring == Monitoring::Grants;
        let mut own = Vec::new();
        let mut packed = None;
        if let Some(packing) = &session.manifest.packing {
            packed = Some((packing, self.control.paging(packing).await?));
            if has_rejoined {
                fast::take_over(store, packing).await?;
            }
        } else if has_rejoined || needs_grants {
            own = rejoin::take_over_nodes(store, has_rejoined).await?;
        }
        if has_rejoined && plan.locks {
            rejoin::release_every_lock(store).await?;
        }
        if let Some(reporter) = &self.reporter {
            if needs_grants {
                rollback::announce(reporter, session, &own);
            }
            if !reporter.wait_connected(session.spec().request_timeout()).await {
                tracing::debug!(
                    "client {} starts without having reached every monitor",
                    session.id
                );
            }
        }
        let mut first_states = Vec::new();
        if let Some(terms) = &session.terms {
            first_states = terms.prepare(&self.control).await?;
        }
        let start = async {
            self.await_start(has_rejoined).await;
            first_states.iter().for_each(|(node, record)| session.note_read(*node, record));
            if session.nodes.is_empty() {
                session.end_sweep(true, Stays::default());
                std::future::pending().await
            }
        };
        match plan.engine {
            Engine::Fast => {
                let packed = packed.as_ref().map(|(packing, paging)| (*packing, &**paging));
                fast::run(store, packed, start).await
            }
            Engine::Paper => {
                start.await;
                let observer = self.machine.observer.as_deref();
                paper::Engine::new(store, self.reporter.as_ref(), observer, own).run().await
            }
        }
    }

    async fn await_start(&self, has_rejoined: bool) {
        let session = &self.session;
        session.announce(|report| report.is_ready = true);
        self.machine
            .polled
            .wait_for(|known| (known.command.phase >= Phase::Arming).then_some(()))
            .await;
        session.announce(|report| report.is_armed = true);
        let clock = self.machine.polled.wait_for(|known| known.clock).await;
        let mut measured = session.measured();
        measured.clock = Some(clock);
        let now = session.now();
        measured.journal.add_clock_start(nanos(now.saturating_sub(clock.elapsed(now))));
        measured.report.clock_lag = clock.lag;
        if has_rejoined {
            // The predecessor may have moved a node after its last report, at any time until now.
            measured.report.last_change = Some(clock.elapsed(session.now()));
        }
    }

    /// Lets the last writes and reports land, so that nothing revives a key after cleaning.
    async fn wind_down(&self) -> Result<(), RunError> {
        let session = &self.session;
        {
            let mut measured = session.measured();
            if measured.clock.is_some() {
                measured.sample(session.now());
            }
            measured.report.waiting_for = None;
        }
        if let Some(reporter) = &self.reporter {
            reporter.flush(session.spec().request_timeout()).await;
        }
        if let Some(terms) = &session.terms {
            terms.finish(session.spec().request_timeout()).await;
        }
        if let Some(store) = self.store.get() {
            store.program().flush().await;
        }
        let store_journal = || async {
            match self.control.read_command().await? {
                Some(_) => self.journal.store(&self.control, session, true).await,
                None => Ok(()),
            }
        };
        self.control.lab.brief_retry().run(store_journal).await
    }

    fn report(&self) -> Report {
        let last_change = self.machine.polled.read(|known| known.command.last_change());
        let mut report = {
            let mut measured = self.session.measured();
            let elapsed = measured.clock.map(|clock| clock.elapsed(self.session.now()));
            let named =
                |Snapshot { at, counts }| Snapshot { at, counts: Counters::from_array(counts) };
            let at_last_change = measured.history.at(last_change).map(named);
            ClientReport { elapsed, at_last_change, ..measured.report.clone() }
        };
        if let Some(program) = self.store.get().map(CountingStore::program) {
            program.traffic().add_to(&mut report.counters);
            report.server_outages += program.server_outages();
        }
        report.monitors = self.reporter.as_ref().map(Reporter::stats);
        Report::Client(report.into())
    }

    async fn keep_reporting(&self, lease: &mut Lease) -> Result<Infallible, RunError> {
        let session = &self.session;
        let spec = session.spec();
        loop {
            let interval = spec.report_interval(session.elapsed());
            let _ = session.env.timeout(interval, session.news.notified()).await;
            lease.beat(self.report()).await?;
            // However much news there is, reports stay a small share of the traffic.
            session.env.sleep(spec.poll_interval(session.elapsed()) / 2).await;
        }
    }

    async fn answer_barriers(&self) -> Result<Infallible, RunError> {
        let mut answered = 0;
        loop {
            let has_started = || self.session.measured().clock.is_some();
            let is_new = |known: &Polled| {
                Some(known.command.barrier).filter(|&asked| asked > answered && has_started())
            };
            answered = self.machine.polled.wait_for(is_new).await;
            self.session.begin_epoch().await;
            if let Some(store) = self.store.get() {
                store.settle_nodes().await?;
            }
            if self.session.spec().watch {
                let store_journal = || self.journal.store(&self.control, &self.session, true);
                self.control.retry().run(store_journal).await?;
            }
            self.session.announce(|report| report.barrier = answered);
        }
    }

    async fn follow_monitors(&self) -> Infallible {
        let session = &self.session;
        if self.reporter.is_none() && session.terms.is_none() {
            return std::future::pending().await;
        }
        let mut followed = None;
        loop {
            let moved = |known: &Polled| {
                known.links.clone().filter(|links| followed.as_ref() != Some(links))
            };
            let links = self.machine.polled.wait_for(moved).await;
            if let Some(reporter) = &self.reporter {
                rollback::point_at_monitors(reporter, &links, session.spec().monitors);
            }
            if let Some(terms) = &session.terms {
                rollback::point_at_monitors(&terms.reporter, &links, 1);
            }
            followed = Some(links);
        }
    }
}
