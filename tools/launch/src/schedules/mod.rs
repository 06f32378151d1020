//! Seeded random fault schedules in virtual time, judged from outside the code under test.
//!
//! `VLAB_SCHEDULES=FIRST..END` chooses other seeds than the quick sample.

mod draw;
mod oracle;
mod replicas;
mod watch;

use std::ops::Range;
use std::panic::catch_unwind;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use draw::{FIRST_LARGE, Schedule};
use passive_client::Registry;
use passive_client::planted::{Bug, PLANTED};
use passive_client::run::{Figures, Monitoring, Relapse, RelapseCause, Start, Verdict};
use tokio_util::sync::CancellationToken;
use vlab_console::exit::{Outcome, describe};
use vlab_experiment::spec::{Backend, Environment, Experiment, Inputs};
use voldemort_proto::env::sim::Sim;
use watch::Watched;

use crate::{Launch, Simulated};

const QUICK_SAMPLE: Range<u64> = 0..200;
/// Seeds that once broke an invariant.
const FINDINGS: &[u64] = &[
    299,       // Two clients abort for ever, each on a lock whose last release was lost.
    1_013_515, // A restarted client hears only from an emptied replica, and thinks itself the first.
    1_017_960, // A move reads the first try of a put that is acknowledged only when repeated.
    1_024_511, // A move reads a write whose client crashes before it can journal it.
    1_080_212, // A client restarts while every server is down.
];
/// Longer than any write is held.
const AFTERMATH: Duration = Duration::from_secs(30);

/// The invariants that the schedule breaks.
fn play(schedule: &Schedule) -> Outcome<Vec<String>> {
    let flags = schedule.parse();
    let registry = Registry::standard();
    let input = Inputs::default().get(&flags, flags.seed, &registry)?;
    let environment = Environment {
        backend: Backend::Sim,
        cluster: None,
        hosts: None,
        timeout: Duration::from_secs(5),
    };
    let spec = flags.describe(flags.mode[0], flags.seed, &input, &environment, &registry)?;
    let launch = Launch {
        id: spec.new_run_id(),
        spec: &spec,
        input: &input,
        registry: &registry,
        on_mended: &drop,
    };
    let sim = Sim::new(flags.seed);
    sim.block_on(async {
        let testbed = Simulated::with_own_servers(&sim, &spec.setup).await?;
        let watched = Watched::new(testbed, &launch, schedule).await;
        let stop = CancellationToken::new();
        let figures =
            launch.run(&watched, &stop, |_| (), |finished| Ok(finished.collected.figures)).await?;
        sim.host("bystander").sleep(AFTERMATH).await;

        let mut broken = watched.findings();
        if forbids_cvfs(&spec)
            && let Some(count @ 1..) = figures.cvfs
        {
            broken.push(format!("{count} moves were cvfs"));
        }
        match figures.verdict {
            _ if spec.run.observe.is_some() => broken.extend(judge_observation(&spec, &figures)),
            Verdict::Converged if watched.saw_termination() => {}
            Verdict::Converged => broken.push("converged, yet no termination was published".into()),
            other => broken
                .push(format!("the verdict is {other:?}: {}", figures.reason.unwrap_or_default())),
        }
        Ok(broken)
    })
}

/// The observation may be too short for the states to become legitimate, but it must have been
/// judged, and each relapse must have a cause that the schedule allows.
fn judge_observation(spec: &Experiment, figures: &Figures) -> Option<String> {
    let has_fault =
        |verbs: &[&str]| spec.setup.faults.iter().any(|fault| verbs.contains(&fault.kind_name()));
    let is_allowed = |relapse: &&Relapse| match relapse.cause {
        RelapseCause::StaleReplica | RelapseCause::Overtaken => !forbids_cvfs(spec),
        RelapseCause::Fault => has_fault(&["corrupt", "add"]),
        RelapseCause::Program | RelapseCause::Unknown => false,
    };
    if let Some(relapse) = figures.first_relapses.iter().find(|relapse| !is_allowed(relapse)) {
        return Some(format!("it had {relapse:?}"));
    }
    let may_be_unseen = spec.run.start == Start::Random;
    let is_judged = figures.observed_s.is_some() && (figures.relapses.is_some() || may_be_unseen);
    (!is_judged).then(|| format!("the verdict is {:?}: {:?}", figures.verdict, figures.reason))
}

/// A serializable mode promises to have none, as long as the replicas keep what they acknowledge.
fn forbids_cvfs(spec: &Experiment) -> bool {
    let plan = spec.run.plan();
    let mut faults = spec.setup.faults.iter().map(ToString::to_string);
    (plan.writes_to_all || plan.monitoring == Monitoring::Grants)
        && !faults.any(|fault| fault.contains("lose") || fault.contains("empty"))
}

/// What went wrong with one seed, and how to see it again.
fn judge(seed: u64) -> Option<String> {
    let schedule = Schedule::draw(seed);
    let broken = match catch_unwind(|| play(&schedule)) {
        Ok(Ok(broken)) => broken.into_iter().next()?,
        Ok(Err(failure)) => format!("the run failed: {}", describe(&failure.error)),
        Err(_) => "it panicked".to_owned(),
    };
    Some(format!(
        "schedule {seed}: {broken}\n  replay: VLAB_SCHEDULES={seed}..{} cargo test -p vlab-launch --lib no_schedule\n  the same run: {schedule}",
        seed + 1
    ))
}

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("VLAB_SCHEDULES") else { return QUICK_SAMPLE };
    let range = text.split_once("..").and_then(|(a, b)| Some(a.parse().ok()?..b.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("VLAB_SCHEDULES must be FIRST..END")
}

#[test]
fn no_schedule_breaks_an_invariant() {
    let seeds = chosen_seeds();
    let next = AtomicU64::new(seeds.start);
    let failures = Mutex::new(Vec::new());
    let work = || {
        let taken = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        for failure in taken.take_while(|&seed| seed < seeds.end).filter_map(judge) {
            failures.lock().unwrap().push(failure);
        }
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn nor_do_a_few_on_large_graphs() {
    assert_eq!((FIRST_LARGE..FIRST_LARGE + 3).find_map(judge), None);
}

#[test]
fn earlier_findings_stay_mended() {
    assert_eq!(FINDINGS.iter().copied().find_map(judge), None);
}

#[test]
fn sections_overlap_only_when_the_lock_is_taken_away() {
    for route in ["master", "fanout"] {
        let findings = |mode| {
            let flags = format!(
                "--graph regular:60 --program matching --rtt 5ms/20ms --route {route} {mode}"
            );
            play(&Schedule::without_faults(&flags)).unwrap()
        };
        assert_eq!(findings("--mode seq"), [""; 0]);
        assert!(
            findings("--mode eve-as --quorum 1,3").iter().any(|what| what.contains("overlapped"))
        );
    }
}

/// Plants `bug`, and searches the schedules with these words until one is judged as `expected`.
fn catches(bug: Bug, words: &[&str], expected: &str) {
    let is_relevant = |&seed: &u64| {
        let command = Schedule::draw(seed).to_string();
        words.iter().all(|word| command.contains(word))
    };
    PLANTED.set(Some(bug));
    let is_caught = |&seed: &u64| judge(seed).is_some_and(|why| why.contains(expected));
    let caught = (0..10_000).filter(is_relevant).find(is_caught);
    PLANTED.set(None);
    let seed = caught.expect("no schedule caught the bug");
    println!("{bug:?} is caught by schedule {seed}");
    assert_eq!(judge(seed), None, "it fails without the bug too");
}

#[test]
fn a_detector_without_its_barrier_is_caught() {
    catches(Bug::NoBarrier, &["--mode eve-as", "at 0ms hold"], "after termination");
}

#[test]
fn a_lock_released_before_its_write_is_acknowledged_is_caught() {
    catches(Bug::EarlyRelease, &["--mode seq"], "was in its critical section");
}

#[test]
fn a_grant_that_ignores_versions_is_caught() {
    catches(Bug::BlindGrant, &["--mode rollback-strict", "color-once"], "wrong");
}
