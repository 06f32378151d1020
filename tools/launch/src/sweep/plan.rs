//! Expanding a study into its runs, each of them checked before the first one starts.

use std::collections::HashMap;

use passive_client::Registry;
use passive_client::run::Mode;
use vlab_console::cluster::ClusterAccess;
use vlab_console::exit::{Failure, Outcome};
use vlab_experiment::spec::{Backend, Environment, Experiment, Inputs, RunFlags};
use vlab_experiment::stats::FEWEST_FOR_INTERVAL;

use crate::OpenFiles;

/// One combination of the values that `--vary` lists.
pub struct Case {
    /// Each varied flag without its dashes, and its value here.
    pub varied: Vec<(String, String)>,
    pub flags: RunFlags,
    pub environment: Environment,
    /// `None` if each run starts servers of its own.
    pub cluster: Option<ClusterAccess>,
}

#[derive(Clone, Copy)]
pub struct Seeds {
    /// For each case, counting up from its `--seed`. With `until_ci`, this is the most.
    pub count: u64,
    /// The share of its mean that an interval may reach on each side.
    pub until_ci: Option<f64>,
}

pub struct PlannedRun {
    pub case: usize,
    pub spec: Experiment,
}

pub struct Plan<'a> {
    pub cases: Vec<Case>,
    pub seeds: Seeds,
    /// In the order in which they start. Two cases that describe the same run share it.
    pub runs: Vec<PlannedRun>,
    pub(super) inputs: Inputs,
    pub(super) registry: &'a Registry,
    by_identity: HashMap<String, usize>,
    /// For each case and each of its modes, the places in `runs`.
    by_case_and_mode: Vec<Vec<Vec<usize>>>,
    seeds_planned: u64,
}

impl Case {
    /// As in `graph social:600, rtt 5ms`. Modes and seeds are no part of it.
    pub fn name(&self) -> String {
        let settings =
            self.varied.iter().filter(|(flag, _)| !matches!(flag.as_str(), "mode" | "seed"));
        settings.map(|(flag, value)| format!("{flag} {value}")).collect::<Vec<_>>().join(", ")
    }
}

impl<'a> Plan<'a> {
    pub const MOST_RUNS: u64 = 100_000;

    pub fn new(cases: Vec<Case>, seeds: Seeds, registry: &'a Registry) -> Outcome<Self> {
        let runs_per_seed: u64 = cases.iter().map(|case| case.flags.mode.len() as u64).sum();
        Self::check_size(runs_per_seed.saturating_mul(seeds.count))?;
        let by_case_and_mode =
            cases.iter().map(|case| vec![Vec::new(); case.flags.mode.len()]).collect();
        let all_cases: Vec<usize> = (0..cases.len()).collect();
        let mut plan = Self {
            cases,
            seeds,
            runs: Vec::new(),
            inputs: Inputs::default(),
            registry,
            by_identity: HashMap::new(),
            by_case_and_mode,
            seeds_planned: 0,
        };
        let first_seeds = seeds.until_ci.map_or(seeds.count, |_| FEWEST_FOR_INTERVAL as u64);
        for _ in 0..first_seeds {
            plan.add_seed(&all_cases)?;
        }
        let flags: Vec<_> = plan.cases.iter().map(|case| &case.flags).collect();
        let specs: Vec<_> = plan.runs.iter().map(|run| &run.spec).collect();
        RunFlags::check_used(&flags, &specs)?;
        Ok(plan)
    }

    pub fn check_size(runs: u64) -> Outcome<()> {
        if runs <= Self::MOST_RUNS {
            return Ok(());
        }
        Err(Failure::bad_input(format_args!(
            "that is {runs} runs or more, and one command makes at most 100,000; \
             several commands can share one --out"
        )))
    }

    /// Plans the next seed for `cases`. False if there is no such case, or no seed is left.
    ///
    /// Seeds go on the outside, so that a sweep that is cut short has whole pairs to compare.
    pub(super) fn add_seed(&mut self, cases: &[usize]) -> Outcome<bool> {
        if cases.is_empty() || self.seeds_planned == self.seeds.count {
            return Ok(false);
        }
        let mut order: Vec<(usize, usize)> = Vec::new();
        for &case in cases {
            order.extend((0..self.cases[case].flags.mode.len()).map(|mode| (case, mode)));
        }
        // Every other seed goes backwards, so that a cluster's drift hits all cases alike.
        let can_drift = self.cases[0].environment.backend != Backend::Sim;
        if can_drift && self.cases.len() > 1 && self.seeds_planned % 2 == 1 {
            order.reverse();
        }
        for (case, mode) in order {
            let run = self.add_run(case, self.cases[case].flags.mode[mode]);
            let run = run.map_err(|failure| failure.in_case(&self.cases[case].name()))?;
            self.by_case_and_mode[case][mode].push(run);
        }
        self.seeds_planned += 1;
        Ok(true)
    }

    fn add_run(&mut self, case: usize, mode: Mode) -> Outcome<usize> {
        let Case { flags, environment, .. } = &self.cases[case];
        let seed = flags.seed.wrapping_add(self.seeds_planned);
        let input = self.inputs.get(flags, seed, self.registry)?;
        let spec = flags.describe(mode, seed, &input, environment, self.registry)?;
        OpenFiles::check_for_owner(&spec)?;
        // A program takes a graph in every mode or in none.
        if mode == flags.mode[0] {
            input.admit(self.registry, &spec)?;
        }
        Ok(*self.by_identity.entry(spec.identity()).or_insert_with(|| {
            self.runs.push(PlannedRun { case, spec });
            self.runs.len() - 1
        }))
    }

    pub(super) fn runs_by_mode(&self, case: usize) -> &[Vec<usize>] {
        &self.by_case_and_mode[case]
    }

    /// What tells a run from the others of its command, as in `seq, rtt 5ms, seed 2`.
    pub fn name_of(&self, run: &PlannedRun) -> String {
        let mut name = run.spec.run.mode.to_string();
        let case = self.cases[run.case].name();
        if !case.is_empty() {
            name += &format!(", {case}");
        }
        let varies_seed = self.cases[run.case].varied.iter().any(|(flag, _)| flag == "seed");
        if varies_seed || self.seeds.count > 1 {
            name += &format!(", seed {}", run.spec.run.seed);
        }
        name
    }
}
