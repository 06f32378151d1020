//! An [`Experiment`] as the flat fields of `result.json`, and back.
//!
//! Each field of [`RunSpec`] and [`Setup`] is written under its own name, and a duration in
//! seconds under its name and `_s`. Only the exceptions are named here.

use std::sync::LazyLock;
use std::time::Duration;

use passive_client::run::RunSpec;
use serde::Deserialize;
use serde::de::Error as _;
use serde_json::{Error, Map, Value, json};

use super::delays::{Delays, Rtt};
use super::{Backend, Experiment, Setup};

pub type Fields = Map<String, Value>;

/// They follow from other fields, say nothing of the run, or are written in another form.
const UNWRITTEN: &[&str] = &[
    "proxied",
    "script",
    "near_rtt",
    "far_rtt",
    "times_recovery",
    "changes_graph",
    "notes",
    "keep",
    "delays",
    "quorum",
];

/// What the types of the fields are, which a null cannot tell.
struct FieldType {
    name: String,
    is_duration: bool,
    is_optional: bool,
}

static FIELD_TYPES: LazyLock<Vec<FieldType>> = LazyLock::new(|| {
    let accepts = |name: &str, value: Value| {
        let field = json!({ name: value });
        RunSpec::deserialize(&field).is_ok() && Setup::deserialize(&field).is_ok()
    };
    let names = Experiment::default().serialized().into_iter().map(|(name, _)| name);
    let field_type = |name: String| FieldType {
        is_duration: accepts(&name, json!(Duration::ZERO)),
        is_optional: accepts(&name, Value::Null),
        name,
    };
    names.filter(|name| !UNWRITTEN.contains(&name.as_str())).map(field_type).collect()
});

impl FieldType {
    fn written_name(&self) -> String {
        if self.is_duration { format!("{}_s", self.name) } else { self.name.clone() }
    }
}

impl Experiment {
    fn serialized(&self) -> Fields {
        let parts = [json!(self.run), json!(self.setup)].into_iter();
        parts.filter_map(|part| Fields::deserialize(part).ok()).flatten().collect()
    }

    /// A number that the run does not heed is null.
    pub fn to_fields(&self) -> Fields {
        self.fields_without(&self.run.unheeded())
    }

    pub(super) fn fields_without(&self, unheeded: &[&str]) -> Fields {
        let mut serialized = self.serialized();
        let mut fields = Fields::new();
        for field in FIELD_TYPES.iter() {
            let mut value = serialized[&field.name].take();
            if field.is_duration {
                value = json!(Duration::deserialize(&value).ok().map(|time| time.as_secs_f64()));
            }
            if value.is_number() && unheeded.contains(&field.name.as_str()) {
                value = Value::Null;
            }
            fields.insert(field.written_name(), value);
        }

        let delays = &self.setup.delays;
        let (reads, writes) = self.run.quorum_for(self.setup.replicas);
        let has_monitor_links = self.run.monitor_count() > 0 && self.run.proxied;
        let exceptions = [
            ("rtt", json!(delays.rtt.as_ref().map(Rtt::to_string))),
            ("rtt_samples", json!(delays.rtt.as_ref().and_then(Rtt::samples))),
            ("monitor_rtt", json!(has_monitor_links.then(|| delays.to_monitor().rtt))),
            ("quorum", json!(format!("{reads},{writes}"))),
            ("required_reads", json!(reads)),
            ("required_writes", json!(writes)),
        ];
        fields.extend(exceptions.map(|(name, value)| (name.to_owned(), value)));
        fields
    }

    /// It passes over fields that describe no run. A setting that is missing has its default.
    pub fn from_fields(fields: &Value) -> Result<Self, Error> {
        let mut serialized = Fields::new();
        for field in FIELD_TYPES.iter() {
            let value = match fields.get(field.written_name()) {
                None => continue,
                Some(Value::Null) if !field.is_optional => continue,
                Some(seconds @ Value::Number(_)) if field.is_duration => {
                    let time = Duration::try_from_secs_f64(f64::deserialize(seconds)?);
                    json!(time.map_err(Error::custom)?)
                }
                Some(value) => value.clone(),
            };
            serialized.insert(field.name.clone(), value);
        }
        let serialized = Value::Object(serialized);
        let mut run = RunSpec::deserialize(&serialized)?;
        let mut setup = Setup::deserialize(&serialized)?;

        let text = |name| fields.get(name).and_then(Value::as_str);
        let rtt = text("rtt").map(|rtt| Rtt::recorded(rtt, text("rtt_samples")));
        let monitor_rtt = text("monitor_rtt").map(|delay| Deserialize::deserialize(json!(delay)));
        setup.delays = Delays {
            rtt: rtt.transpose().map_err(Error::custom)?,
            monitor_rtt: monitor_rtt.transpose()?,
        };
        let count = |name| usize::deserialize(fields.get(name)?).ok();
        let quorum = count("required_reads").zip(count("required_writes"));
        run.quorum = quorum.filter(|&quorum| quorum != run.quorum_for(setup.replicas));
        if fields.get("heartbeat_s").is_none() {
            run.heartbeat = setup.usual_heartbeat();
        }
        if fields.get("run_id").is_none() && setup.backend == Backend::Sim {
            setup.run_id = text("run").filter(|id| !id.is_empty()).map(str::to_owned);
        }
        Ok(Self::new(run, setup))
    }
}
