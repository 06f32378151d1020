//! A monitor: it watches one shard of the cut edges. Monitor 0 also watches the predicates.

use std::sync::Arc;

use monitor::detect::{Conjunction, Owner, Property, Verdict};
use monitor::{Monitor, Section, Test};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use voldemort_proto::env::{Address, Listener};

use crate::error::RunError;
use crate::membership::{self, Clock, Follower, History, Lease, Service};
use crate::records::{LastChange, MonitorReport, Report, Snapshot, predicates_token};
use crate::spec::{MonitorView, Predicate, Role, RunSpec};
use crate::store::ControlStore;

pub async fn serve(
    control: &ControlStore,
    id: u32,
    listener: Listener,
    advertised: &Address,
    stop: &CancellationToken,
    ready: impl FnOnce(),
) -> Result<(), RunError> {
    let control = &control.counted_apart();
    let follower = Follower::new(control).await?;
    let unmeasured = MonitorReport { address: advertised.to_string(), ..Default::default() };
    let claim = Lease::claim(control, Role::Monitor(id), |_| Report::Monitor(unmeasured.into()));
    let Some(lease) = stop.run_until_cancelled(claim).await.transpose()? else {
        return Ok(());
    };

    let mut settings = monitor::Settings::new(&*control.id);
    settings.shard = id;
    settings.shards = control.spec().monitors;
    settings.generation = lease.incarnation().into();
    if control.spec().clock_test {
        settings.test = Test::Clock { skew: control.spec().skew_bound };
    } else if control.spec().monitor_view == MonitorView::Replicas {
        settings.test = Test::Markers;
    }
    let mut monitor = Monitor::new(settings);
    if id == 0 && !control.spec().predicates.is_empty() {
        let mut settings = monitor::Settings::new(predicates_token(&control.id));
        settings.generation = lease.incarnation().into();
        monitor = monitor.also_watching(settings, Predicates::of(control.spec()));
    }
    let env = control.env();
    let counted = Arc::new(Mutex::new(Counted { clock: None, history: History::new([0; 4]) }));
    monitor.on_conflict({
        let env = env.clone();
        let counted = Arc::clone(&counted);
        move |stats| {
            let Counted { clock, history } = &mut *counted.lock();
            let elapsed = clock.map(|clock| clock.elapsed(env.now())).unwrap_or_default();
            history.record(
                elapsed,
                [stats.overlaps, stats.notices, stats.refusals, stats.false_alarms],
            );
        }
    });
    let _serving =
        env.start(monitor.clone().serve(env.clone(), listener, CancellationToken::new()));
    ready();
    let clients = (0..control.spec().clients).map(Role::Client).collect();
    let shard = Shard {
        monitor,
        address: advertised.to_string(),
        counted,
        last_change: LastChange::default(),
    };
    membership::serve(control, lease, follower, shard, clients, stop).await
}

/// A section's edge begins with the number of its predicate, and its side is that of its term.
struct Predicates(Vec<Conjunction>);

impl Predicates {
    fn of(spec: &RunSpec) -> Self {
        let watch = |one: &Predicate| Conjunction::new(one.terms.len() as u8, spec.skew_bound);
        Self(spec.predicates.iter().map(watch).collect())
    }

    fn of_section(&mut self, section: &Section) -> Option<&mut Conjunction> {
        self.0.get_mut(section.edge.0 as usize).filter(|one| section.side < one.sides())
    }
}

impl Property for Predicates {
    fn sides(&self) -> u8 {
        Predicate::MAX_TERMS
    }

    fn enter(
        &mut self,
        section: &Section,
        owner: Owner,
        time: u64,
        others: &mut Vec<Owner>,
    ) -> Verdict {
        self.of_section(section)
            .map_or(Verdict::Clear, |one| one.enter(section, owner, time, others))
    }

    fn exit(&mut self, section: &Section, time: u64) {
        if let Some(one) = self.of_section(section) {
            one.exit(section, time);
        }
    }

    fn retained(&self) -> usize {
        self.0.iter().map(Conjunction::retained).sum()
    }
}

struct Shard {
    monitor: Monitor,
    address: String,
    counted: Arc<Mutex<Counted>>,
    last_change: LastChange,
}

struct Counted {
    clock: Option<Clock>,
    history: History<4>,
}

impl Service for Shard {
    async fn work(&mut self, follower: &Follower) -> Result<bool, RunError> {
        self.counted.lock().clock = follower.clock;
        self.last_change = follower.command.last_change();
        Ok(false)
    }

    fn report(&mut self) -> Report {
        let mut report = MonitorReport {
            address: self.address.clone(),
            stats: self.monitor.stats(),
            ..MonitorReport::default()
        };
        if let Some(Snapshot { at, counts }) = self.counted.lock().history.at(self.last_change) {
            let [counts @ .., false_alarms] = counts;
            report.at_last_change = Some(Snapshot { at, counts });
            report.false_alarms_at_last_change = false_alarms;
        }
        Report::Monitor(report.into())
    }
}
