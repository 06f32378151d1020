//! What makes two runs the same: the contents of their settings, never a path.

use std::collections::BTreeMap;

use passive_client::run::RunSpec;
use serde_json::{Value, json};
use vlab_graphs::{GraphSpec, PartitionSpec};

use super::flags::{usual_clients, usual_layout, usual_switch_after};
use super::servers::ServerFlags;
use super::settings::{Declared, Kind, SETTINGS};
use super::{Experiment, Setup, USUAL_SERVERS, checksum};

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
    /// False if the run ignores it.
    pub is_heeded: bool,
    /// Whether it changes how a mode works, and not the problem.
    pub is_variant: bool,
}

impl Experiment {
    /// Every setting that can change a figure, the mode and the seed included.
    pub fn settings(&self) -> Vec<Setting> {
        let plain = self.without_flags();
        let fields = self.to_fields();
        let rows = SETTINGS.iter().filter(|row| matches!(row.kind, Kind::Case | Kind::Variant));
        rows.map(|row| {
            let written = &fields[row.name];
            let contents = self.contents(row);
            let is_heeded = row.is_used_by(self);
            Setting {
                name: row.name.to_owned(),
                flag: row.flag.clone(),
                value: (row.shown)(self).unwrap_or_else(|| written.clone()),
                magnitude: (row.magnitude)(self).or(written.as_f64()),
                is_default: !is_heeded || contents == plain.contents(row),
                is_heeded,
                is_variant: row.kind == Kind::Variant,
                contents,
            }
        })
        .collect()
    }

    /// A hash of all that can change a figure, defaults included.
    pub fn identity(&self) -> String {
        let contents: BTreeMap<_, _> =
            identifying().map(|row| (row.name, self.identifying_contents(row))).collect();
        checksum(json!(contents).to_string())
    }

    /// In words, the first thing that makes this run another than the one `there`.
    pub fn difference_from(&self, there: &Self) -> Option<String> {
        let row = identifying()
            .find(|row| self.identifying_contents(row) != there.identifying_contents(row))?;
        let (name, here, there) = (row.name, (row.write)(self), (row.write)(there));
        Some(if here == there {
            format!("{name} is {here} there too, but not with the contents that it has now")
        } else {
            format!("{name} is {there} there and {here} here")
        })
    }

    /// Whether the flag, named without its dashes, does anything in this run.
    pub fn uses_flag(&self, flag: &str) -> bool {
        SETTINGS.iter().all(|row| row.flag != flag || row.is_used_by(self))
    }

    /// False for an older result that names a part file or a delay file by its path alone.
    pub fn knows_its_files(&self) -> bool {
        let knows_parts = self.setup.partition_checksum.is_some() || !self.has_part_file();
        knows_parts && self.setup.delays.rtt.as_ref().is_none_or(|rtt| rtt.contents().is_some())
    }

    fn contents(&self, row: &Declared) -> Value {
        (row.contents)(self).unwrap_or_else(|| (row.write)(self))
    }

    fn identifying_contents(&self, row: &Declared) -> Value {
        if row.is_used_by(self) { self.contents(row) } else { Value::Null }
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
        run.layout = usual_layout(&self.run);
        run.switch_after = usual_switch_after(&run);
        run.observe = self.run.observe.and(Some(self.run.usual_observation()));
        run.clients = usual_clients(self.setup.nodes);
        run.machines = run.machines.min(self.run.clients);
        run.heartbeat = self.setup.usual_heartbeat();
        let setup = Setup {
            replicas: self.setup.servers.min(USUAL_SERVERS),
            ..ServerFlags::default().setup(None).unwrap_or_default()
        };
        Self { run, setup }
    }
}

fn identifying() -> impl Iterator<Item = &'static Declared> {
    SETTINGS.iter().filter(|row| row.kind != Kind::Detail)
}
