//! What is worked out from the journals: the cvfs, the trace, the curves, the audit,
//! the violations and the timeline.

use std::time::Duration;

use passive_program::Value;

use super::audit::Audit;
use super::collected::{Collected, Strike};
use super::curves;
use super::cvfs::{self, Cause, Finding};
use super::figures::Figures;
use super::legitimacy::{Observation, Observer};
use super::order::{Order, Sources, since_start};
use super::replay::Events;
use super::steady::SteadyFault;
use super::timeline::Timeline;
use super::trace::{NameOf, Trace};
use super::violations::Evidence;
use crate::error::RunError;
use crate::membership::{Liveness, Members};
use crate::records::{Chunk, GraphChange, Manifest};
use crate::spec::{Engine, Monitoring, Role, RunSpec};
use crate::store::{ControlStore, Topology};

/// The clients' journals together.
#[derive(Default)]
pub struct Journals {
    clients: Vec<(u32, Chunk)>,
    faults: Chunk,
    /// Empty if the run journals no moves.
    first_states: Vec<Value>,
    /// From when moves may be missing, because a client died or a chunk was lost.
    gap: Option<Duration>,
    /// When the first of them was full.
    full: Option<Duration>,
    /// The first gap or end in the journals of the nodes that a predicate names.
    terms_known_until: Option<Duration>,
    /// Of a program that never falls silent, once its moves have been judged.
    observation: Option<Observation>,
}

impl Journals {
    pub async fn read(
        control: &ControlStore,
        first_topology: &Topology,
        members: &Members,
        has_terminated: bool,
    ) -> Result<Self, RunError> {
        let is_watched = control.spec().watch && has_terminated;
        let mut all = Self::default();
        let earlier = |a: Option<Duration>, b: Option<Duration>| a.into_iter().chain(b).min();
        for (id, report) in members.clients() {
            let journal = control.read_whole_journal(id).await?;
            let saw_the_end = match members.liveness(Role::Client(id)) {
                Liveness::Left => true,
                Liveness::Live => is_watched,
                _ => false,
            };
            let gap = match report.journal_gap {
                Some(gap) => Some(gap),
                None if !saw_the_end => Some(report.journal_stored_until),
                None if report.has_rejoined => Some(Duration::ZERO),
                None => {
                    (journal.moves.len() as u64 != report.journaled_moves).then_some(Duration::ZERO)
                }
            };
            all.gap = earlier(all.gap, gap);
            all.full = earlier(all.full, report.journal_end);
            if report.has_terms {
                all.terms_known_until =
                    earlier(all.terms_known_until, earlier(gap, report.journal_end));
            }
            all.clients.push((id, journal));
        }
        all.faults = control.read_whole_journal(control.fault_journal()).await?;
        if control.manifest.journals_moves() {
            all.first_states = first_states(control, first_topology, &all.faults)?;
        }
        Ok(all)
    }

    /// Counts the cvfs into `figures`, and gives the trace if the run asks for one. A run that has
    /// been `observed` for so long also gets its verdict.
    pub fn judge_moves(
        &mut self,
        control: &ControlStore,
        first_topology: &Topology,
        changes: &[GraphChange],
        observed: Option<Duration>,
        name: NameOf<'_>,
        figures: &mut Figures,
    ) -> Result<Option<Trace>, RunError> {
        let spec = control.spec();
        let hindrance = self.why_cvfs_cannot_be_counted(spec, figures);
        figures.cvfs_unknown = hindrance.map(str::to_owned);
        if hindrance.is_some() && !spec.trace && observed.is_none() {
            return Ok(None);
        }
        let order = Order::of(Sources {
            clients: &self.clients,
            faults: &self.faults,
            first_states: &self.first_states,
            reach: first_topology.reach(),
            changes_graph: spec.changes_graph,
            waits_for_replicas: spec.quorum_for(control.lab.replica_count()).1 > 1,
            skew: figures.start_skew(),
        });
        let mut findings = Vec::new();
        // Even with a hindrance, those before the end of the observation explain its relapses.
        if hindrance.is_none() || observed.is_some() {
            match cvfs::find(&order, first_topology, changes) {
                Ok(found) => findings = found,
                Err(why) => figures.cvfs_unknown = figures.cvfs_unknown.take().or(Some(why)),
            }
        }
        if let Some(span) = observed {
            let observer = Observer {
                order: &order,
                findings: &findings,
                first_topology,
                changes,
                has_faults: spec.times_recovery,
                name,
            };
            self.observation = Some(self.judge_observation(spec, &observer, span, figures)?);
        }
        match figures.cvfs_unknown {
            None => count_cvfs(&findings, figures),
            Some(_) => findings.clear(),
        }
        Ok(spec.trace.then(|| Trace::of(&order, &findings, name)))
    }

    fn why_cvfs_cannot_be_counted(
        &self,
        spec: &RunSpec,
        figures: &Figures,
    ) -> Option<&'static str> {
        if spec.plan().engine == Engine::Fast {
            Some("`fast` makes many moves for one write, and journals only the write")
        } else if self.gap.is_some() || !figures.counters_complete {
            Some("a client's journal has a gap")
        } else if self.full.is_some() && spec.observe.is_some() {
            Some("a client's journal was full")
        } else if self.full.is_some() {
            Some("a client's journal was full; --audit lifts that limit")
        } else {
            None
        }
    }

    /// Judges as much of `span` as the journals cover.
    fn judge_observation(
        &self,
        spec: &RunSpec,
        observer: &Observer<'_>,
        span: Duration,
        figures: &mut Figures,
    ) -> Result<Observation, RunError> {
        // With grants, a client also writes a state again under a new version, which is no move.
        let unjournaled = match spec.plan().monitoring {
            Monitoring::Grants => None,
            _ => observer.order.first_unjournaled_read().map(since_start),
        };
        let end =
            [self.gap, self.full, unjournaled].into_iter().flatten().fold(span, Duration::min);
        let has_gap = [self.gap, unjournaled].contains(&Some(end));
        let observation = observer.observe(end)?;
        observation.judge(has_gap, figures);
        if end < span {
            let trouble = if has_gap { "has a gap" } else { "was full" };
            let seconds = end.as_secs_f64();
            figures.warnings.push(format!(
                "a client's journal {trouble} at {seconds:.1} s, so only the time before is judged"
            ));
        }
        Ok(observation)
    }

    /// `last_change` is that of a run that has terminated. A journal with a hole would falsify the
    /// curves and the audit, so they are then left out.
    pub fn replay(
        self,
        control: &ControlStore,
        first_topology: &Topology,
        changes: &[GraphChange],
        last_change: Option<Duration>,
        outcome: &mut Collected,
    ) -> Result<(), RunError> {
        let spec = control.spec();
        let figures = &mut outcome.figures;
        let elapsed = figures.elapsed();
        let end = last_change.unwrap_or(elapsed);
        let Self { clients, faults, first_states, gap, full, terms_known_until, observation } =
            self;
        let (mut moves, mut samples, mut alarms) = (Vec::new(), Vec::new(), Vec::new());
        for (_, journal) in clients {
            moves.extend(journal.moves);
            samples.push(journal.samples);
            alarms.extend(journal.alarms);
        }
        outcome.strikes = faults.strikes.iter().map(Strike::of).collect();
        let is_whole = gap.is_none() && figures.counters_complete;
        if is_whole {
            outcome.throughput = curves::throughput(&samples, end);
            if spec.audit
                && let Some(audit) = Audit::of(first_topology.reach(), &moves, figures.start_skew())
            {
                figures.stale_writes = Some(audit.stale_writes);
                figures.write_conflicts = Some(audit.conflicts);
                figures.close_conflicts = Some(audit.close_conflicts);
            }
        } else if !elapsed.is_zero() {
            let warning = "a client's journal has a gap, so there are no curves and no audit";
            figures.warnings.push(warning.to_owned());
        }

        if !control.manifest.journals_moves() {
            return Ok(());
        }
        let mut writes: Vec<_> = moves.into_iter().map(|write| (write, false)).collect();
        writes.extend(faults.moves.into_iter().map(|write| (write, true)));
        writes.sort_by_key(|(write, _)| (write.nanos, write.version));
        let events = Events { first_topology, first_states, writes, changes };
        if is_whole {
            outcome.enabled = curves::enabled(events.replay(), full.unwrap_or(end).min(end))?;
        }
        let cut_short = last_change.is_none().then_some(elapsed);
        // A run that never started has watched nothing.
        if !elapsed.is_zero() {
            let skew = figures.start_skew();
            let evidence = Evidence { alarms, known_until: terms_known_until, cut_short, skew };
            report_violations(&evidence, &control.manifest, &events, figures);
        }
        if !spec.times_recovery {
            return Ok(());
        }

        let (calm, known_until) = match observation {
            Some(Observation { periods, end, .. }) => (periods, Some(end)),
            // An observed run that was cut short has not been judged.
            None if spec.observe.is_some() => return Ok(()),
            None => {
                if let Some(seconds) = full.as_ref().map(Duration::as_secs_f64) {
                    figures.warnings.push(format!(
                        "a client's journal was full at {seconds:.1} s, so later recoveries are not measured"
                    ));
                }
                let known_until = [gap, full, cut_short].into_iter().flatten().min();
                (curves::calm_periods(events.replay())?, known_until)
            }
        };
        for strike in &faults.strikes {
            let Some(lasting) = strike.steady_nanos.filter(|&nanos| nanos > 0) else { continue };
            let began = Duration::from_nanos(strike.began_nanos);
            let ended = began + Duration::from_nanos(lasting);
            if known_until.is_none_or(|known| ended <= known) {
                outcome
                    .steady
                    .push((strike.fault, SteadyFault::shares(began..ended, &events, &calm)?));
            }
        }
        let moves = events.writes.iter().filter(|(_, is_fault)| !is_fault);
        outcome.timeline = Some(Timeline {
            calm,
            moves: moves
                .map(|(write, _)| (Duration::from_nanos(write.nanos), write.node))
                .collect(),
            falls_silent: spec.observe.is_none(),
            known_until,
            first_graph: first_topology.graph.clone(),
            changes: changes.to_vec(),
        });
        Ok(())
    }
}

fn count_cvfs(findings: &[Finding<'_>], figures: &mut Figures) {
    let cvfs: Vec<_> = findings.iter().filter(|finding| finding.cvf.is_some()).collect();
    let stale = cvfs.iter().filter(|finding| finding.cvf == Some(Cause::StaleReplica)).count();
    let close = cvfs.iter().filter(|finding| finding.misses.iter().any(|miss| miss.is_close));
    figures.close_cvfs = Some(close.count() as u64);
    figures.cvfs = Some(cvfs.len() as u64);
    figures.cvfs_stale_replica = Some(stale as u64);
    figures.cvfs_overtaken = Some((cvfs.len() - stale) as u64);
}

fn report_violations(
    evidence: &Evidence,
    manifest: &Manifest,
    events: &Events<'_>,
    figures: &mut Figures,
) {
    match evidence.reports(manifest, events) {
        Ok(reports) => figures.watched_predicates = reports,
        Err(error) => figures.warnings.push(format!("the predicates cannot be judged: {error}")),
    }
    let reports = &figures.watched_predicates;
    if let Some(known) = evidence.known_until {
        let seconds = known.as_secs_f64();
        figures.warnings.push(format!(
            "a client's journal is full or has a gap at {seconds:.1} s, so later violations are not known"
        ));
    } else if !reports.is_empty() {
        figures.violations = Some(reports.iter().map(|it| it.violations.len() as u64).sum());
    }
}

fn first_states(
    control: &ControlStore,
    topology: &Topology,
    faults: &Chunk,
) -> Result<Vec<Value>, RunError> {
    let graph = topology.reach();
    if faults.first_states.len() == graph.node_count() {
        return Ok(faults.first_states.iter().map(|state| Value::from_slice(state)).collect());
    }
    let states =
        graph.nodes().map(|node| control.manifest.first_state(&*topology.rules, graph, node));
    Ok(states.collect::<Result<_, _>>()?)
}
