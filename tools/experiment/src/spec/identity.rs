//! What makes two runs the same: the contents of their settings, never a path.

use std::collections::BTreeMap;

use passive_client::run::RunSpec;
use serde_json::{Value, json};
use vlab_graphs::{GraphSpec, PartitionSpec};

use super::delays::Rtt;
use super::flags::{USUAL_SERVER_TIME, usual_clients};
use super::{Backend, Experiment, Setup, USUAL_SERVERS, checksum};

/// Fields that only spell out the contents of a setting.
const CONTENTS: &[&str] = &[
    "nodes",
    "unweighted_checksum",
    "partition_checksum",
    "script_checksum",
    "start_file",
    "start_checksum",
    "rtt_samples",
    "required_reads",
    "required_writes",
];
/// It decides whether a run fails, and changes no figure of one that does not.
const NO_SETTING: &str = "give_up_after_s";
/// They tell runs apart, but vary with the seed or leave a run comparable with others.
const IDENTITY_ONLY: &[&str] = &["graph_checksum", "names_checksum", "run_id"];
/// What a result without an `identity` did not record, and what has no default to assume.
const ONCE_UNRECORDED: &[&str] =
    &["store", "hosts", "names_checksum", "run_id", "runs_on_in_livelock"];

/// One setting of one run.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// Its name in `result.json`.
    pub name: String,
    /// Its flag, without the dashes in front.
    pub flag: String,
    /// As it is shown.
    pub value: Value,
    /// Equal exactly when two runs had the same thing. For a file it is a checksum.
    pub contents: Value,
    /// For order and axes: the number, the seconds, the far round trip's mean, a graph's nodes.
    pub magnitude: Option<f64>,
    /// Whether a run of this mode has it without the flag.
    pub is_default: bool,
    /// False if the mode ignores it.
    pub is_heeded: bool,
}

impl Experiment {
    /// Every setting that can change a figure, the mode and the seed included.
    pub fn settings(&self) -> Vec<Setting> {
        let plain = self.without_flags();
        let unheeded = self.run.unheeded();
        let defaults = plain.fields_without(&unheeded);
        let fields = self.to_fields().into_iter();
        let settings = fields.filter(|(name, _)| is_setting(name)).map(|(name, value)| {
            let field = name.strip_suffix("_s").unwrap_or(&name);
            let contents = self.contents(&name, &value);
            let file = self.setup.start_file.as_ref().filter(|_| name == "start");
            let value = file.map_or(value, |path| json!(path));
            let is_unheeded = unheeded.contains(&field)
                || (field == "monitor_rtt" && self.run.monitor_count() == 0);
            Setting {
                flag: match field {
                    "faults" => "fault".to_owned(),
                    "params" => "param".to_owned(),
                    "predicates" => "predicate".to_owned(),
                    _ => field.replace('_', "-"),
                },
                magnitude: self.magnitude(&name, &value),
                is_default: is_unheeded || contents == plain.contents(&name, &defaults[&name]),
                is_heeded: !is_unheeded,
                name,
                value,
                contents,
            }
        });
        settings.collect()
    }

    /// A hash of all that can change a figure, defaults included.
    pub fn identity(&self) -> String {
        checksum(json!(self.identifying()).to_string())
    }

    /// The same without what older results did not record, to find those by.
    pub fn recorded_identity(&self) -> String {
        let mut contents = self.identifying();
        contents.retain(|name, _| !ONCE_UNRECORDED.contains(&name.as_str()));
        if self.setup.backend == Backend::Voldemort {
            contents.remove("servers");
        }
        checksum(json!(contents).to_string())
    }

    /// In words, the first thing that makes this run another than the one `there`.
    pub fn difference_from(&self, there: &Self) -> Option<String> {
        let ours = self.identifying();
        let theirs = there.identifying();
        let differing = ours.keys().filter(|&name| ours[name] != theirs[name]);
        let name = differing.min_by_key(|name| ONCE_UNRECORDED.contains(&name.as_str()))?;
        let [here, there] = [self, there].map(|spec| spec.to_fields()[name].take());
        Some(if here == there {
            format!("{name} is {here} there too, but not with the contents that it has now")
        } else {
            format!("{name} is {there} there and {here} here")
        })
    }

    /// False for an older result that names a part file or a delay file by its path alone.
    pub fn knows_its_files(&self) -> bool {
        let knows_parts = self.setup.partition_checksum.is_some() || !self.has_part_file();
        knows_parts && self.setup.delays.rtt.as_ref().is_none_or(|rtt| rtt.contents().is_some())
    }

    fn identifying(&self) -> BTreeMap<String, Value> {
        let fields = self.to_fields().into_iter();
        let counted =
            fields.filter(|(name, _)| is_setting(name) || IDENTITY_ONLY.contains(&name.as_str()));
        counted.map(|(name, value)| (name.clone(), self.contents(&name, &value))).collect()
    }

    fn contents(&self, name: &str, value: &Value) -> Value {
        let Self { run, setup } = self;
        let checked = match name {
            "graph" if !self.is_generated() && !setup.graph_checksum.is_empty() => {
                Some(setup.unweighted_checksum.as_ref().unwrap_or(&setup.graph_checksum).clone())
            }
            "program" => setup.script_checksum.clone(),
            "start" => setup.start_checksum.clone(),
            "partition" => setup.partition_checksum.clone(),
            "rtt" => setup.delays.rtt.as_ref().and_then(Rtt::contents).map(checksum),
            // Unless they are given, these two follow from other settings.
            "monitor_rtt" => return json!(setup.delays.departing_monitor_rtt()),
            "quorum" => {
                let own = self.without_flags().run.quorum_for(setup.replicas);
                return json!(run.quorum.filter(|&quorum| quorum != own));
            }
            _ => None,
        };
        checked.map_or_else(|| value.clone(), Value::String)
    }

    fn magnitude(&self, name: &str, value: &Value) -> Option<f64> {
        let delays = &self.setup.delays;
        match name {
            "graph" => Some(self.setup.nodes as f64),
            "params" if self.run.params.len() == 1 => {
                self.run.params.values().next()?.parse().ok().filter(|n: &f64| n.is_finite())
            }
            "rtt" => delays.far_mean().map(|mean| mean.as_secs_f64()),
            "monitor_rtt" if !value.is_null() => Some(delays.to_monitor().rtt.mean().as_secs_f64()),
            _ => value.as_f64(),
        }
    }

    pub fn is_generated(&self) -> bool {
        self.setup.graph.parse::<GraphSpec>().is_ok_and(|graph| graph.is_generated())
    }

    pub fn has_part_file(&self) -> bool {
        matches!(self.setup.partition.parse(), Ok(PartitionSpec::File(_)))
    }

    /// The run that no flag but the mode would give, on a graph of this size.
    fn without_flags(&self) -> Self {
        let mut run = RunSpec::default();
        run.mode = self.run.mode;
        run.clients = usual_clients(self.setup.nodes);
        run.machines = run.machines.min(self.run.clients);
        run.heartbeat = self.setup.usual_heartbeat();
        let setup = Setup {
            replicas: self.setup.servers.min(USUAL_SERVERS),
            server_time: self.setup.server_time.and(Some(USUAL_SERVER_TIME)),
            ..Setup::default()
        };
        Self { run, setup }
    }
}

fn is_setting(name: &str) -> bool {
    !CONTENTS.contains(&name) && !IDENTITY_ONLY.contains(&name) && name != NO_SETTING
}
