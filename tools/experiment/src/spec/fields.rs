//! An [`Experiment`] as the flat fields of `result.json`, and back.

use passive_client::run::{Layout, Pick};
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::{Error, Map, Value};

use super::delays::Rtt;
use super::settings::SETTINGS;
use super::{Backend, Experiment};

impl Experiment {
    /// A number that the run does not use is null.
    pub fn to_fields(&self) -> Map<String, Value> {
        let mut fields = Map::new();
        for setting in SETTINGS.iter() {
            let value = (setting.write)(self);
            let is_blank = value.is_number() && !setting.is_used_by(self);
            fields.insert(setting.name.to_owned(), if is_blank { Value::Null } else { value });
        }
        fields
    }

    /// It passes over fields that describe no run.
    pub fn from_fields(fields: &Value) -> Result<Self, Error> {
        let mut spec = Self::default();
        // A result that lacks a setting had what came before it, whatever today's default is.
        spec.run.layout = Layout::Nodes;
        spec.run.pick = Pick::Least;
        spec.run.earliest_timing = fields.get("identity").is_none();
        for setting in SETTINGS.iter() {
            if let Some(value) = fields.get(setting.name) {
                (setting.read)(&mut spec, value)
                    .map_err(|why| Error::custom(format_args!("{}: {why}", setting.name)))?;
            }
        }

        let Self { run, setup } = &mut spec;
        let text = |name| fields.get(name).and_then(Value::as_str);
        let rtt = text("rtt").map(|rtt| Rtt::recorded(rtt, text("rtt_samples")));
        setup.delays.rtt = rtt.transpose().map_err(Error::custom)?;
        let count = |name| usize::deserialize(fields.get(name)?).ok();
        let quorum = count("required_reads").zip(count("required_writes"));
        run.quorum = quorum.filter(|&quorum| quorum != run.quorum_for(setup.replicas));
        if fields.get("heartbeat_s").is_none() {
            run.heartbeat = setup.usual_heartbeat();
        }
        if fields.get("run_id").is_none() && setup.backend == Backend::Sim {
            setup.run_id = text("run").filter(|id| !id.is_empty()).map(str::to_owned);
        }
        Ok(spec.completed())
    }
}
