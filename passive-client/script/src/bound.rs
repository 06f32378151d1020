//! The rules of a script on one graph.

mod answers;

use std::cell::RefCell;
use std::sync::Arc;

use passive_program::rules::{self, Action, Answers, Around, Check, Legitimacy, Rules, Stored};
use passive_program::{Dice, Graph, Instance, NodeId, Place, ProgramError};
use starlark::eval::Evaluator;
use starlark::values::dict::AllocDict;
use starlark::values::list::AllocList;
use starlark::values::{Value, ValueLike};

use super::compile::{Compiled, Function};
use super::meter::{self, Limits};
use super::values::{self, Known, Node, Scene, ScriptDice, Sight};
use super::{explain, interpreter, state};

const MAX_STATES: i32 = 100_000;

/// Some nodes' records, in ascending order of node.
type Records = Vec<(NodeId, Option<rules::Value>)>;

pub struct ScriptRules(Arc<Bound>);

struct Bound {
    script: Arc<Compiled>,
    instance: Arc<Instance>,
    rule_limits: Limits,
    check_limits: Limits,
}

impl ScriptRules {
    pub fn new(script: &Arc<Compiled>, instance: Arc<Instance>) -> Self {
        let graph = instance.graph();
        let seen_by = |node| match script.radius {
            1 => graph.degree(node),
            _ => graph.neighbours(node).iter().map(|&other| 1 + graph.degree(other)).sum(),
        };
        let most_seen = graph.nodes().map(seen_by).max().unwrap_or(0);
        let all_seen = graph.nodes().map(|node| 1 + seen_by(node) as u64).sum();
        Self(Arc::new(Bound {
            script: Arc::clone(script),
            rule_limits: Limits::for_rule(most_seen as u64),
            check_limits: Limits::for_check(all_seen),
            instance,
        }))
    }

    fn run<T: 'static>(
        &self,
        job: impl for<'v> FnOnce(&Bound, &mut Evaluator<'v, '_, '_>) -> T + 'static,
    ) -> T {
        let bound = Arc::clone(&self.0);
        interpreter::run(move |eval| job(&bound, eval))
    }

    /// As [`run`](Self::run), and `dice` moves on by what the job drew.
    fn run_with_dice<T: 'static>(
        &self,
        dice: &mut Dice,
        job: impl for<'v> FnOnce(&Bound, Value<'v>, &mut Evaluator<'v, '_, '_>) -> T + 'static,
    ) -> T {
        let lent = ScriptDice(RefCell::new(dice.clone()));
        let (result, returned) = self.run(move |bound, eval| {
            let lent = eval.heap().alloc_complex_no_freeze(lent);
            let result = job(bound, lent, eval);
            (result, lent.downcast_ref::<ScriptDice>().map(|lent| lent.0.borrow().clone()))
        });
        if let Some(returned) = returned {
            *dice = returned;
        }
        result
    }
}

fn records_of<'a>(
    node: NodeId,
    own: Stored<'_>,
    reads: &[NodeId],
    around: impl Iterator<Item = Stored<'a>>,
) -> Records {
    let owned = |stored: Stored<'_>| stored.map(rules::Value::from_slice);
    let mut records = Vec::with_capacity(reads.len() + 1);
    records.extend(reads.iter().copied().zip(around.map(owned)));
    records.insert(reads.partition_point(|&other| other < node), (node, owned(own)));
    records
}

fn records_of_all(all: &[Stored<'_>]) -> Records {
    (0..).zip(all.iter().map(|stored| stored.map(rules::Value::from_slice))).collect()
}

impl Rules for ScriptRules {
    fn start(&self, node: NodeId) -> Result<rules::Value, ProgramError> {
        self.run(move |bound, eval| bound.start(node, eval))
    }

    fn random(&self, place: &Place<'_>, dice: &mut Dice) -> Result<rules::Value, ProgramError> {
        let node = place.node;
        self.run_with_dice(dice, move |bound, dice, eval| bound.random(node, dice, eval))
    }

    fn is_enabled(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
    ) -> Result<bool, ProgramError> {
        let node = place.node;
        let records = records_of(node, own, place.neighbours, around);
        self.run(move |bound, eval| {
            let (known, is_readable) = bound.decode(&records, node, eval)?;
            Ok(!is_readable || bound.is_enabled(node, known, eval)?)
        })
    }

    fn act(
        &self,
        place: Place<'_>,
        own: Stored<'_>,
        around: Around<'_, '_>,
        dice: &mut Dice,
    ) -> Result<Action, ProgramError> {
        let node = place.node;
        let records = records_of(node, own, place.neighbours, around);
        self.run_with_dice(dice, move |bound, dice, eval| bound.act(node, &records, dice, eval))
    }

    fn answer(
        &self,
        node: NodeId,
        own: Stored<'_>,
    ) -> Result<Vec<(String, rules::Cell)>, ProgramError> {
        let records = records_of(node, own, &[], std::iter::empty());
        let row = self.run(move |bound, eval| bound.answer(node, &records, eval))?;
        Ok(row.into_iter().map(|(name, text)| (name, rules::Cell::Text(text))).collect())
    }

    fn answers(&self, all: &[Stored<'_>]) -> Result<Answers, ProgramError> {
        let graph = self.0.instance.graph();
        let mut answers = Answers::default();
        for node in graph.nodes() {
            let reads = graph.within(self.0.script.radius, node);
            let around = reads.iter().map(|&other| all[other as usize]);
            let records = records_of(node, all[node as usize], &reads, around);
            let row = self.run(move |bound, eval| bound.answer(node, &records, eval))?;
            answers.push_row(node == 0, row).map_err(|why| self.0.blame("answer", node, &why))?;
        }
        Ok(answers)
    }

    fn check(&self, _: &Graph, all: &[Stored<'_>]) -> Result<Check, ProgramError> {
        let records = records_of_all(all);
        self.run(move |bound, eval| bound.check(&records, eval))
    }

    fn restore(&self, node: NodeId, cells: &[(&str, &str)]) -> Result<rules::Value, ProgramError> {
        let cells: Vec<_> = cells.iter().map(|&(name, text)| (name.into(), text.into())).collect();
        self.run(move |bound, eval| bound.restore(node, &cells, eval))
    }

    fn admit(&self, _: &Graph) -> Result<(), ProgramError> {
        self.run(|bound, eval| {
            let Some(admit) = &bound.script.admit else { return Ok(()) };
            bound.complaint(admit, Vec::new(), eval)?.map_or(Ok(()), Err)
        })
    }

    fn legitimate(&self, all: &[Stored<'_>]) -> Result<Option<Legitimacy>, ProgramError> {
        let records = records_of_all(all);
        self.run(move |bound, eval| bound.legitimate(&records, eval))
    }

    fn states(&self, place: &Place<'_>) -> Result<Option<Vec<rules::Value>>, ProgramError> {
        let node = place.node;
        self.run(move |bound, eval| {
            let Some(states) = &bound.script.states else { return Ok(None) };
            let listed = bound.listed_states(states, node, eval)?;
            let listed = listed.iterate(eval.heap()).into_iter().flatten();
            listed.map(|state| bound.encode(states, node, state).map(Some)).collect()
        })
    }
}

impl Bound {
    fn scene<'v>(&self, known: Vec<Known<'v>>, eval: &Evaluator<'v, '_, '_>) -> Value<'v> {
        let heap = eval.heap();
        let params = match &self.script.params_dict {
            Some(params) => heap.access_owned_frozen_value(params),
            None => heap.alloc(AllocDict::EMPTY),
        };
        Scene::alloc(&self.instance, params, known, heap)
    }

    fn node<'v>(
        &self,
        id: NodeId,
        known: Vec<Known<'v>>,
        eval: &Evaluator<'v, '_, '_>,
    ) -> Value<'v> {
        Node::alloc(self.scene(known, eval), id, Sight::Hops(self.script.radius), eval.heap())
    }

    fn failure(&self, explained: &str, function: &str, node: NodeId) -> ProgramError {
        let name = self.instance.graph().name(node);
        ProgramError::new(format!("{explained} (in {function}, at node {name})"))
    }

    /// An error in what `function` returned.
    fn blame(&self, function: &str, node: NodeId, why: &str) -> ProgramError {
        self.failure(&format!("{}: {why}", self.script.origin.place_of(function)), function, node)
    }

    fn call<'v>(
        &self,
        function: &Function,
        node: NodeId,
        arguments: &[Value<'v>],
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Value<'v>, ProgramError> {
        self.call_within(self.rule_limits, function, arguments, eval)
            .map_err(|explained| self.failure(&explained, function.name, node))
    }

    fn call_within<'v>(
        &self,
        limits: Limits,
        function: &Function,
        arguments: &[Value<'v>],
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Value<'v>, String> {
        meter::begin(limits);
        let callee = eval.heap().access_owned_frozen_value(&function.value);
        let result = eval.eval_function(callee, arguments, &[]);
        result.map_err(|error| self.script.origin.explain(&error, Some(function.name)))
    }

    fn text(
        &self,
        function: &Function,
        node: NodeId,
        value: Value<'_>,
    ) -> Result<String, ProgramError> {
        let name = function.name;
        state::encode(value)
            .map_err(|what| self.blame(name, node, &format!("{name} returned {what}")))
    }

    fn encode(
        &self,
        function: &Function,
        node: NodeId,
        state: Value<'_>,
    ) -> Result<rules::Value, ProgramError> {
        Ok(rules::Value::from_slice(self.text(function, node, state)?.as_bytes()))
    }

    fn start(
        &self,
        node: NodeId,
        eval: &mut Evaluator<'_, '_, '_>,
    ) -> Result<rules::Value, ProgramError> {
        let start = &self.script.start;
        let arguments = [self.node(node, Vec::new(), eval)];
        self.encode(start, node, self.call(start, node, &arguments, eval)?)
    }

    fn random<'v>(
        &self,
        node: NodeId,
        dice: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<rules::Value, ProgramError> {
        match (&self.script.random, &self.script.states) {
            (Some(random), _) => {
                let arguments = [self.node(node, Vec::new(), eval), dice];
                self.encode(random, node, self.call(random, node, &arguments, eval)?)
            }
            (None, Some(states)) => {
                let listed = self.listed_states(states, node, eval)?;
                let state = values::choose(dice, listed, eval.heap())
                    .map_err(|error| self.blame("states", node, &error.to_string()))?;
                self.encode(states, node, state)
            }
            (None, None) => {
                let name = &self.script.origin.name;
                Err(ProgramError::new(format!("{name} has no random(node, dice)")))
            }
        }
    }

    fn listed_states<'v>(
        &self,
        states: &Function,
        node: NodeId,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Value<'v>, ProgramError> {
        let arguments = [self.node(node, Vec::new(), eval)];
        let listed = self.call(states, node, &arguments, eval)?;
        if !values::is_sequence(listed) || !matches!(listed.length(), Ok(1..=MAX_STATES)) {
            let why = format!("states must return a list of 1 to {MAX_STATES} states");
            return Err(self.blame("states", node, &why));
        }
        // A list may hold one large value many times.
        meter::weigh(listed, eval.heap())
            .map_err(|error| self.blame("states", node, &error.to_string()))?;
        Ok(listed)
    }

    /// The state that a record stands for, and whether it was readable.
    fn state_of<'v>(
        &self,
        node: NodeId,
        record: Stored<'_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<(Value<'v>, bool), ProgramError> {
        if let Some(state) = record.and_then(|record| state::decode(record, eval.heap())) {
            return Ok((state, true));
        }
        let start = state::decode(&self.start(node, eval)?, eval.heap());
        Ok((start.expect("what was encoded can be decoded"), false))
    }

    /// Fresh values, so that no call sees what another did to them, and whether the record of
    /// `own` was readable.
    fn decode<'v>(
        &self,
        records: &Records,
        own: NodeId,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<(Vec<Known<'v>>, bool), ProgramError> {
        let mut known = Vec::with_capacity(records.len());
        let mut is_own_readable = true;
        for (node, record) in records {
            let (state, is_readable) = self.state_of(*node, record.as_deref(), eval)?;
            is_own_readable &= is_readable || *node != own;
            known.push(Known::new(*node, state));
        }
        Ok((known, is_own_readable))
    }

    fn is_enabled<'v>(
        &self,
        node: NodeId,
        known: Vec<Known<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<bool, ProgramError> {
        let arguments = [self.node(node, known, eval)];
        let guard = self.call(&self.script.enabled, node, &arguments, eval)?;
        // A forgotten `return` would otherwise end the run before it began.
        guard.unpack_bool().ok_or_else(|| {
            let why = format!("enabled must return True or False, not {}", guard.get_type());
            self.blame("enabled", node, &why)
        })
    }

    fn act<'v>(
        &self,
        node: NodeId,
        records: &Records,
        dice: Value<'v>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Action, ProgramError> {
        let (known, is_readable) = self.decode(records, node, eval)?;
        if !self.is_enabled(node, known, eval)? {
            return Ok(if is_readable {
                Action::Quiet
            } else {
                Action::Write(self.start(node, eval)?)
            });
        }
        let step = &self.script.step;
        let (known, _) = self.decode(records, node, eval)?;
        let arguments = [self.node(node, known, eval), dice];
        let next = self.call(step, node, &arguments, eval)?;
        let record = self.encode(step, node, next)?;
        let (old, _) = self.state_of(node, own_record(records, node), eval)?;
        let is_unchanged = is_readable && next.equals(old).unwrap_or(false);
        Ok(if is_unchanged { Action::SitOut } else { Action::Write(record) })
    }

    /// What `function` returns for the list of all nodes, and their scene.
    fn call_on_all<'v>(
        &self,
        function: &Function,
        known: Vec<Known<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<(Value<'v>, Value<'v>), ProgramError> {
        let heap = eval.heap();
        let scene = self.scene(known, eval);
        let nodes =
            self.instance.graph().nodes().map(|id| Node::alloc(scene, id, Sight::Unlimited, heap));
        let arguments = [heap.alloc(AllocList(nodes))];
        let verdict = self.call_within(self.check_limits, function, &arguments, eval).map_err(
            |explained| ProgramError::new(format!("{explained} (in {})", function.name)),
        )?;
        Ok((verdict, scene))
    }

    fn legitimate(
        &self,
        records: &Records,
        eval: &mut Evaluator<'_, '_, '_>,
    ) -> Result<Option<Legitimacy>, ProgramError> {
        let Some(legitimate) = &self.script.legitimate else { return Ok(None) };
        let (known, _) = self.decode(records, 0, eval)?;
        let (verdict, scene) = self.call_on_all(legitimate, known, eval)?;
        let holds = verdict.unpack_bool().ok_or_else(|| {
            ProgramError::new(format!(
                "{}: legitimate must return True or False, not {}",
                self.script.origin.place_of("legitimate"),
                verdict.get_type()
            ))
        })?;
        Ok(Some(Legitimacy { holds, rests_on: Scene::nodes_read(scene) }))
    }

    fn check(
        &self,
        records: &Records,
        eval: &mut Evaluator<'_, '_, '_>,
    ) -> Result<Check, ProgramError> {
        let Some(check) = &self.script.check else { return Ok(Check::Absent) };
        let (known, _) = self.decode(records, 0, eval)?;
        Ok(self.complaint(check, known, eval)?.map_or(Check::Passed, Check::Failed))
    }

    /// What `check` or `admit` finds wrong.
    fn complaint<'v>(
        &self,
        function: &Function,
        known: Vec<Known<'v>>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> Result<Option<ProgramError>, ProgramError> {
        let (verdict, _) = self.call_on_all(function, known, eval)?;
        match verdict.unpack_str() {
            Some(flaw) => Ok(Some(ProgramError::new(explain::one_line(flaw)))),
            None if verdict.is_none() => Ok(None),
            None => Err(ProgramError::new(format!(
                "{}: {} must return None, or a string that says what is wrong, not {}",
                self.script.origin.place_of(function.name),
                function.name,
                verdict.get_type()
            ))),
        }
    }
}

fn own_record(records: &Records, node: NodeId) -> Stored<'_> {
    records.iter().find(|(other, _)| *other == node)?.1.as_deref()
}
