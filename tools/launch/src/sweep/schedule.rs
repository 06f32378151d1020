//! Handing the planned runs to workers, beside other commands that may want the same runs.

use std::collections::VecDeque;

use parking_lot::Mutex;
use passive_client::run::Verdict;
use vlab_console::exit::{Failure, Outcome};
use vlab_experiment::results::{Claim, Reserved, RunResult, StudyFolder, print_result};

use super::progress::SweepProgress;
use super::{BUSY_POLL, Job, Layout, Plan, PlannedRun, Sweep, Swept};

/// What the workers share.
struct Queue<'q, 'a> {
    /// Places in the plan.
    waiting: VecDeque<usize>,
    has_started: bool,
    plan: &'q mut Plan<'a>,
    study: &'q StudyFolder,
    progress: &'q mut SweepProgress,
    swept: &'q mut Swept,
}

enum Next {
    Make(usize, Box<Job>, Reserved),
    /// Other commands are at work on all that is left.
    Wait,
    Done,
}

impl Sweep<'_> {
    /// Brings `swept` up to the length of `plan`.
    pub(super) fn make_missing(
        &self,
        plan: &mut Plan<'_>,
        study: &mut StudyFolder,
        progress: &mut SweepProgress,
        swept: &mut Swept,
    ) {
        let has_started = !swept.results.is_empty();
        let added = swept.results.len()..plan.runs.len();
        swept.results.resize(plan.runs.len(), None);
        progress.expect(plan.runs.len());
        let finished: Vec<_> =
            added.map(|place| (place, study.take_finished(&plan.runs[place].spec))).collect();
        let mut queue =
            Queue { waiting: VecDeque::new(), has_started, plan, study, progress, swept };
        for (place, earlier) in finished {
            match earlier {
                Some((_, result)) => queue.reuse(place, result, self.json),
                None => queue.waiting.push_back(place),
            }
        }
        let workers = self.jobs.min(queue.waiting.len());
        let queue = Mutex::new(queue);
        std::thread::scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|| self.work(&queue));
            }
        });
    }

    fn work(&self, queue: &Mutex<Queue<'_, '_>>) {
        loop {
            let next = self.take_next(&mut queue.lock());
            let worked = next.and_then(|next| match next {
                Next::Make(place, job, folder) => {
                    let result = self.maker.make(&job, &folder, |result| {
                        queue.lock().print(place, result, self.json)
                    })?;
                    queue.lock().record(place, result, job.hosts.is_some()).map(|()| true)
                }
                Next::Wait => {
                    std::thread::sleep(BUSY_POLL);
                    Ok(true)
                }
                Next::Done => Ok(false),
            });
            match worked {
                Ok(true) => {}
                Ok(false) => return,
                Err(failure) => queue.lock().fail(failure),
            }
        }
    }

    fn take_next(&self, queue: &mut Queue<'_, '_>) -> Outcome<Next> {
        for _ in 0..queue.waiting.len() {
            // Even after Ctrl-C the first run starts, to leave a result that says so.
            let is_stopped = self.maker.stop.is_cancelled() && queue.has_started;
            if is_stopped || queue.swept.failure.is_some() {
                return Ok(Next::Done);
            }
            let Some(place) = queue.waiting.pop_front() else { break };
            queue.has_started = true;
            match self.claim(queue, &queue.plan.runs[place])? {
                Claim::Ours(folder) => {
                    return Ok(Next::Make(place, queue.job(place)?.into(), folder));
                }
                Claim::Made(result) => queue.reuse(place, *result, self.json),
                Claim::Busy => queue.waiting.push_back(place),
            }
        }
        if queue.waiting.is_empty() {
            return Ok(Next::Done);
        }
        queue.progress.await_others();
        Ok(Next::Wait)
    }

    fn claim(&self, queue: &Queue<'_, '_>, run: &PlannedRun) -> Outcome<Claim> {
        match self.layout {
            Layout::Single { resume: false } => self.out.reserve().map(Claim::Ours),
            Layout::Single { resume: true } => self.out.resume(&run.spec),
            Layout::Subfolders => {
                queue.study.claim(&run.spec, !queue.plan.cases[run.case].name().is_empty())
            }
        }
    }
}

impl Queue<'_, '_> {
    fn job(&mut self, place: usize) -> Outcome<Job> {
        let plan = &mut *self.plan;
        let run = &plan.runs[place];
        let case = &plan.cases[run.case];
        let input = plan.inputs.get(&case.flags, run.spec.run.seed, plan.registry)?;
        input.check_is_of(&run.spec)?;
        Ok(Job {
            name: plan.name_of(run),
            spec: run.spec.clone(),
            input,
            cluster: case.cluster.clone(),
            hosts: case.environment.hosts.clone(),
            until_ci: plan.seeds.until_ci,
        })
    }

    fn reuse(&mut self, place: usize, result: RunResult, json: bool) {
        let run = &self.plan.runs[place];
        let name = self.plan.name_of(run);
        self.progress.say(|| tracing::info!("{name} has a result already"));
        self.print(place, &result, json);
        self.progress.count_reused();
        self.swept.results[place] = Some(result);
    }

    /// A failure to print ends the sweep, once the runs under way have been saved and cleaned.
    fn print(&mut self, place: usize, result: &RunResult, json: bool) {
        let name = self.plan.name_of(&self.plan.runs[place]);
        if let Err(failure) = self.progress.say(|| print_result(&name, result, json)) {
            self.fail(failure);
        }
    }

    fn record(&mut self, place: usize, result: RunResult, is_on_hosts: bool) -> Outcome<()> {
        let reason = result.outcome.reason.clone().unwrap_or_default();
        // A host that was lost would fail every later run too.
        let ends_sweep = is_on_hosts && result.outcome.verdict == Verdict::Failed;
        self.swept.results[place] = Some(result);
        self.progress.count_made();
        if ends_sweep { Err(Failure::failed(reason)) } else { Ok(()) }
    }

    fn fail(&mut self, failure: Failure) {
        self.swept.failure.get_or_insert(failure);
    }
}
