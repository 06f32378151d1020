//! From what was collected to a result: adding what only the experiment knows.

use std::time::Duration;

use passive_client::run::{Collected, Figures, Pick, Run, RunSpec, Verdict};

use super::record::RunResult;
use super::{distortion, recovery};
use crate::spec::{Backend, Experiment};

pub const SINGLE_REPLICA_WARNING: &str =
    "the store keeps one replica of each key (N=1), so the modes cannot differ in consistency";

/// The real time that the steps took, which only `vlab run` can know.
#[derive(Clone, Copy, Debug)]
pub struct RealTimes {
    pub loading: Duration,
    pub running: Duration,
    pub total: Duration,
}

pub fn livelock_advice(spec: &RunSpec) -> &'static str {
    let can_tie = matches!(spec.pick, Pick::Least | Pick::Random | Pick::Greedy);
    if spec.program == "coloring" && can_tie {
        "--pick by-id breaks the tie between neighbours that move together"
    } else if spec.plan().locks || spec.clients == 1 {
        "neighbours take turns in this run, so look for the cause in the program, with \
         `vlab program check`; --time-limit lets a run go on"
    } else {
        "`vlab program check` shows whether the program ends when neighbours take turns, as they \
         do under --mode seq; --time-limit lets a run go on"
    }
}

impl RunResult {
    pub fn of(spec: Experiment, run: &Run, collected: &Collected) -> Self {
        let manifest = run.manifest();
        let mut figures = Figures {
            run: run.id().to_owned(),
            vlab_version: crate::release::VERSION.to_owned(),
            vlab_commit: crate::release::commit().map(str::to_owned),
            nodes: manifest.nodes,
            edges: manifest.edges,
            max_degree: manifest.max_degree,
            cut_edges: manifest.cut_edges,
            ..collected.figures.clone()
        };
        recovery::measure(&spec, collected, &mut figures);
        explain_livelock(&spec.run, &mut figures);
        if spec.setup.replicas == 1 {
            figures.warnings.push(SINGLE_REPLICA_WARNING.to_owned());
        }
        distortion::judge(&spec, &mut figures);
        Self { identity: Some(spec.identity()), spec, outcome: figures }
    }

    pub fn add_real_times(&mut self, times: RealTimes) {
        self.outcome.load_s = Some(times.loading.as_secs_f64());
        self.outcome.total_s = Some(times.total.as_secs_f64());
        if self.spec.setup.backend == Backend::Sim {
            self.outcome.wall_s = times.running.as_secs_f64();
        }
    }
}

fn explain_livelock(spec: &RunSpec, figures: &mut Figures) {
    if !figures.livelock || figures.verdict == Verdict::Converged {
        return;
    }
    let advice = livelock_advice(spec);
    let was_stopped_for_it = figures.verdict == Verdict::Timeout && spec.time_limit.is_none();
    match &mut figures.reason {
        Some(reason) if was_stopped_for_it => *reason += &format!("; {advice}"),
        _ => figures.warnings.push(format!(
            "nodes stay enabled and the run gets no closer, which looks like a livelock; {advice}"
        )),
    }
}
