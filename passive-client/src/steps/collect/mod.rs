//! Reading a run's outcome back from the store.

mod audit;
mod collected;
mod curves;
mod cvfs;
mod figures;
mod journals;
mod legitimacy;
mod order;
mod relapse;
mod replay;
mod steady;
mod timeline;
mod totals;
mod trace;
mod violations;

use passive_program::rules::Answers;

pub use collected::{Collected, Strike};
pub use cvfs::Cause;
pub use figures::{Counts, Figures, TimeShare, Verdict};
pub use relapse::{Relapse, RelapseCause};
pub use steady::SteadyFault;
pub use timeline::{Recovery, Timeline, spread};
pub use trace::{FirstState, NameOf, ReadState, Sight, Trace, TraceLine, TracedSection};
pub use violations::{PredicateReport, Violation};

use self::journals::Journals;
use crate::error::RunError;
use crate::membership::{self, Liveness, Members};
use crate::records::{Command, Ending, Record, fingerprint};
use crate::spec::Role;
use crate::store::{ControlStore, Topology};
use crate::{Answer, Check, Column, ProgramError, Registry};

const UNMONITORED: &str = "no client ever reached a monitor, so nothing was monitored; check the \
                           address that each monitor advertises";

/// `last_seen` stands in for the roles' records if the store has died.
pub async fn collect(
    control: &ControlStore,
    registry: &Registry,
    name: NameOf<'_>,
    last_seen: Option<Members>,
) -> Result<Collected, RunError> {
    control.program(registry)?;
    let roles = control.spec().every_role();
    let (members, store_failure) = match Members::watch(control, &roles, |_| true).await {
        Ok(members) => (members, None),
        Err(error) => match last_seen {
            Some(remembered) => (remembered, Some(error)),
            None => return Err(error),
        },
    };
    let command = members.command().ok_or_else(|| control.not_loaded())?;
    let mut figures = totals::add_up(control.spec(), &members);
    let elapsed = command.termination.as_ref().map_or(command.elapsed, |found| found.detected);
    figures.elapsed_s = elapsed.as_secs_f64();
    figures.wall_s = figures.elapsed_s;
    match (&command.termination, &command.ending) {
        (Some(_), _) | (_, Some(Ending::Terminated | Ending::Observed)) => {}
        (_, Some(Ending::TimeLimit)) => {
            figures.judge(Verdict::Timeout, "the time limit was reached")
        }
        (_, Some(Ending::Livelock(nodes))) => {
            let reason = "it is in livelock: the same nodes stay enabled, and reach no new states";
            let reason = ProgramError::new(reason).at(nodes.iter().copied());
            figures.judge(Verdict::Timeout, reason.describe(name));
        }
        (_, Some(Ending::Stopped)) => figures.judge(Verdict::Interrupted, "the run was stopped"),
        (_, Some(Ending::Failed(why))) => figures.judge(Verdict::Failed, why),
        (None, None) if is_going(control).await? => {
            return Err(RunError::StillGoing(control.id.to_string()));
        }
        (None, None) => {
            figures.judge(Verdict::Interrupted, "nothing is running, yet the run never ended")
        }
    }
    let mut outcome = Collected { figures, ..Collected::default() };
    let read = match store_failure {
        Some(error) => Err(error),
        None => read_records(control, registry, name, &members, command, &mut outcome).await,
    };
    let figures = &mut outcome.figures;
    match read {
        Err(error) if figures.verdict == Verdict::Failed && figures.reason.is_none() => {
            figures.judge(Verdict::Failed, format!("the answer could not be read: {error}"));
        }
        // Replaying the moves meets the failure that ended the run again.
        Err(RunError::Program(_)) if figures.verdict == Verdict::Failed => {}
        Err(error) => figures.warnings.push(format!("the journals could not be read: {error}")),
        Ok(()) => {}
    }
    if figures.relapses.is_some() && totals::was_unmonitored(&members) {
        figures.judge(Verdict::Failed, UNMONITORED);
    }
    if figures.cvfs.is_none() {
        figures.cvfs_unknown.get_or_insert_with(|| "the journals could not be read".to_owned());
    }
    Ok(outcome)
}

async fn is_going(control: &ControlStore) -> Result<bool, RunError> {
    let roles = membership::status(control).await?.roles;
    Ok(roles.iter().any(|(role, liveness)| *role != Role::Owner && *liveness == Liveness::Live))
}

async fn read_records(
    control: &ControlStore,
    registry: &Registry,
    name: NameOf<'_>,
    members: &Members,
    command: &Command,
    outcome: &mut Collected,
) -> Result<(), RunError> {
    let figures = &mut outcome.figures;
    let first = control.first_topology(control.program(registry)?).await?;
    let mut changes = control.lab.brief_retry().run(|| control.read_graph_changes(0)).await?;
    changes.retain(|change| change.time() <= figures.elapsed());
    let last_change = command.termination.as_ref().map(|found| found.last_change);
    // An answer needs no journals, and a trace is of most use where there is no answer.
    let mut journals = Journals::read(control, &first, members, last_change.is_some()).await;
    let observed = control.spec().observe.filter(|_| command.ending == Some(Ending::Observed));
    if let Ok(journals) = &mut journals {
        outcome.trace = journals.judge_moves(control, &first, &changes, observed, name, figures)?;
    }
    let changed = (!changes.is_empty()).then(|| first.after(&changes)).transpose()?;
    let Topology { graph, rules, .. } = changed.as_ref().unwrap_or(&first);
    if control.spec().changes_graph {
        figures.final_edges = Some(graph.edge_count());
        outcome.final_graph = Some(graph.clone());
    }
    if figures.relapses.is_some() {
        let records = control.read_states().await?;
        let stored: Vec<_> = records.iter().map(Record::stored).collect();
        outcome.columns = columns(rules.answers(&stored)?, name);
    }
    if let Some(termination) = &command.termination {
        let records = control.read_states().await?;
        let stored: Vec<_> = records.iter().map(Record::stored).collect();
        let answers = rules.answers(&stored)?;
        let check = rules.check(graph, &stored)?;
        match &check {
            Check::Passed | Check::Absent if totals::was_unmonitored(members) => {
                figures.judge(Verdict::Failed, UNMONITORED);
            }
            Check::Passed | Check::Absent => {
                figures.verdict = Verdict::Converged;
                figures.convergence_s = Some(termination.last_change.as_secs_f64());
                figures.at_convergence =
                    totals::up_to(termination.last_change, control.spec(), members, figures);
            }
            Check::Failed(_) if fingerprint(stored.iter().copied()) != termination.states => {
                figures.judge(
                    Verdict::Failed,
                    "the nodes' records have changed since the run terminated",
                );
                return Ok(());
            }
            Check::Failed(flaw) => figures.judge(Verdict::Wrong, flaw.describe(name)),
        }
        figures.checked = Some(check != Check::Absent);
        figures.termination_delay_s =
            Some(termination.detected.saturating_sub(termination.last_change).as_secs_f64());
        outcome.columns = columns(answers, name);
    }
    journals?.replay(control, &first, &changes, last_change, outcome)
}

fn columns(answers: Answers, name: NameOf<'_>) -> Vec<Column> {
    match answers.values {
        Some(values) if answers.columns.is_empty() => vec![value_column(&values, name)],
        _ => answers.columns,
    }
}

/// The answer of a program that names no columns.
fn value_column(values: &[Answer], name: NameOf<'_>) -> Column {
    let cells = values.iter().map(|answer| match *answer {
        Answer::Number(number) => number.to_string(),
        Answer::Node(node) => name(node),
        _ => String::new(),
    });
    Column { name: "value".to_owned(), cells: cells.collect() }
}

pub async fn strikes(control: &ControlStore) -> Result<Vec<Strike>, RunError> {
    let journal = control.read_whole_journal(control.fault_journal()).await?;
    Ok(journal.strikes.iter().map(Strike::of).collect())
}
