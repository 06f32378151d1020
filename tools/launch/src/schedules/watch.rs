//! Looks over the clients' shoulders and into the replicas while a schedule runs.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use passive_client::run::{Lab, Layout, Run, SectionObserver};
use passive_client::{Graph, NodeId};
use vlab_console::exit::Outcome;
use voldemort_proto::env::{Address, Env};
use voldemort_proto::standin::{Call, Fault, Operation, StandIn};

use super::draw::Schedule;
use super::oracle;
use super::replicas::{Copies, Replicas, is_packed_key, places_in_pages};
use crate::{Launch, Simulated, SimulatedRelay, Testbed};

#[derive(Clone)]
pub struct Watched(Simulated, Arc<Watcher>);

struct Watcher {
    program: String,
    /// As the schedule's faults leave it.
    graph: Graph,
    owners: Vec<u32>,
    replicas: Replicas,
    scribbles: Vec<usize>,
    expects_exclusion: bool,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// Each node in its critical section, with its foreign neighbours' copies on entry.
    inside: BTreeMap<NodeId, Vec<Copies>>,
    at_termination: Option<Vec<Copies>>,
    packed_writes: usize,
    findings: Vec<String>,
}

impl Watched {
    pub async fn new(testbed: Simulated, launch: &Launch<'_>, schedule: &Schedule) -> Self {
        let owners = launch.input.owners.clone();
        let replicas = Replicas {
            run: launch.id.clone(),
            nodes: testbed.standin().unwrap().lock().await.nodes().to_vec(),
            places: (launch.spec.run.layout == Layout::Packed).then(|| places_in_pages(&owners)),
        };
        let watcher = Watcher {
            program: launch.spec.run.program.clone(),
            graph: schedule.final_graph(&launch.input.source.graph),
            owners,
            replicas,
            scribbles: schedule.scribbles.clone(),
            expects_exclusion: schedule.expects_exclusion,
            seen: Mutex::default(),
        };
        let watched = Self(testbed, Arc::new(watcher));
        watched.intercept(|_| Fault::Serve).await;
        watched
    }

    pub fn saw_termination(&self) -> bool {
        self.1.seen.lock().unwrap().at_termination.is_some()
    }

    /// Call it once every write that was under way has landed.
    pub fn findings(&self) -> Vec<String> {
        let seen = self.1.seen.lock().unwrap();
        let mut findings = seen.findings.clone();
        if seen.at_termination.as_ref().is_some_and(|then| *then != self.1.all_copies()) {
            findings.push("a write landed after termination was reported".to_owned());
        }
        findings
    }
}

impl Watcher {
    fn all_copies(&self) -> Vec<Copies> {
        self.graph.nodes().map(|node| self.replicas.copies(node)).collect()
    }

    fn foreign(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let is_foreign =
            move |&other: &NodeId| self.owners[other as usize] != self.owners[node as usize];
        self.graph.neighbours(node).iter().copied().filter(is_foreign)
    }

    fn tap(&self, call: &Call) {
        if call.operation != Operation::Put {
            return;
        }
        if call.key.ends_with(b"/command") {
            self.judge_termination(call);
        } else if is_packed_key(call.key) && self.replicas.is_news(call.key, call.clock) {
            // While a new write is under way the run cannot have ended, so the damage is fair.
            let seen = &mut *self.seen.lock().unwrap();
            seen.packed_writes += 1;
            if self.scribbles.contains(&seen.packed_writes) {
                self.replicas.scribble(7 * seen.packed_writes);
            }
        }
    }

    fn judge_termination(&self, call: &Call) {
        let command: serde_json::Value = serde_json::from_slice(call.value).unwrap();
        let seen = &mut *self.seen.lock().unwrap();
        if command["termination"].is_null() || seen.at_termination.is_some() {
            return;
        }
        let all = seen.at_termination.insert(self.all_copies());
        for replica in 0..self.replicas.nodes.len() {
            let records: Vec<_> = all.iter().map(|copies| copies[replica].clone()).collect();
            if let Some(node) = oracle::enabled_node(&self.program, &self.graph, &records) {
                seen.findings
                    .push(format!("termination was reported while node {node} was enabled"));
            } else if self.program == "color-once"
                && let Some(edge) = oracle::clash(&self.graph, &records)
            {
                seen.findings.push(format!("the answer is wrong on the edge {edge:?}"));
            }
        }
    }
}

impl SectionObserver for Watcher {
    fn entered(&self, _: u32, node: NodeId) {
        let seen = &mut *self.seen.lock().unwrap();
        if let Some(other) = self.foreign(node).find(|other| seen.inside.contains_key(other)) {
            seen.findings.push(format!("the sections of nodes {node} and {other} overlapped"));
        }
        seen.inside
            .insert(node, self.foreign(node).map(|other| self.replicas.copies(other)).collect());
    }

    fn left(&self, _: u32, node: NodeId) {
        let seen = &mut *self.seen.lock().unwrap();
        for (other, before) in self.foreign(node).zip(seen.inside.remove(&node).unwrap()) {
            if before.iter().chain(&self.replicas.copies(other)).any(|value| *value != before[0]) {
                seen.findings.push(format!(
                    "node {other} was being written while node {node} was in its critical section"
                ));
            }
        }
    }
}

impl Testbed for Watched {
    type Relay = SimulatedRelay;

    fn new_env(&self, name: &str) -> Env {
        self.0.new_env(name)
    }

    async fn lab(&self, env: &Env) -> Outcome<Lab> {
        self.0.lab(env).await
    }

    fn relay(&self, run: &Run, machine: u32) -> Outcome<SimulatedRelay> {
        self.0.relay(run, machine)
    }

    fn monitor_address(&self) -> Address {
        self.0.monitor_address()
    }

    fn standin(&self) -> Option<&tokio::sync::Mutex<StandIn>> {
        self.0.standin()
    }

    async fn intercept(&self, mut hook: impl FnMut(&Call) -> Fault + Send + 'static) {
        let watcher = Arc::downgrade(&self.1);
        let tapped = move |call: &Call| {
            watcher.upgrade().inspect(|watcher| watcher.tap(call));
            hook(call)
        };
        self.0.intercept(tapped).await;
    }

    fn observer(&self) -> Option<Arc<dyn SectionObserver>> {
        self.1.expects_exclusion.then(|| Arc::clone(&self.1) as _)
    }
}
