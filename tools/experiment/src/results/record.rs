//! `result.json`. Fields may be added, never renamed; what was not measured is null.

use passive_client::run::{Counts, Figures, Verdict};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value, json};
use vlab_console::exit::Exit;

use super::distortion;
use crate::spec::Experiment;

const FORMAT: u64 = 1;

/// The fields that every result has, and begins with.
const HEAD: &[&str] = &[
    "format",
    "verdict",
    "backend",
    "program",
    "mode",
    "route",
    "seed",
    "nodes",
    "edges",
    "convergence_s",
    "wall_s",
    "gets",
    "puts",
    "moves",
    "overlaps",
    "aborts",
];

#[derive(Clone, Debug)]
pub struct RunResult {
    pub spec: Experiment,
    /// As the release that made the result worked it out; `None` in older results. Compare runs by
    /// [`is_run_of`](Self::is_run_of), since a release with more settings hashes more.
    pub identity: Option<String>,
    pub outcome: Figures,
}

impl RunResult {
    pub fn from_json(fields: &Value) -> anyhow::Result<Self> {
        if let Some(format) = fields["format"].as_u64().filter(|&format| format > FORMAT) {
            anyhow::bail!("it has format {format}, and this release reads up to {FORMAT}");
        }
        let is_optional = |name: &str| matches!(name, "convergence_s" | "overlaps");
        if let Some(name) = HEAD.iter().find(|&&name| fields[name].is_null() && !is_optional(name))
        {
            anyhow::bail!("it has no field `{name}`");
        }
        let spec = Experiment::from_fields(fields)?;
        let mut outcome =
            Figures { whole_run: Counts::deserialize(fields)?, ..Figures::deserialize(fields)? };
        // An older result has the counters, and not the judgement.
        if fields.get("distorted").is_none() {
            distortion::judge(&spec, &mut outcome);
        }
        Ok(Self { spec, identity: Option::deserialize(&fields["identity"])?, outcome })
    }

    /// What was measured, by its names in `result.json`.
    pub fn measured(&self) -> Map<String, Value> {
        Map::deserialize(json!(self.outcome)).expect("a struct is written as an object")
    }

    /// Every number that was measured. One inside an object goes by a name like `time_share.locks`.
    pub fn counters(&self) -> Vec<(String, f64)> {
        fn add(counters: &mut Vec<(String, f64)>, name: String, value: &Value) {
            counters.extend(value.as_f64().map(|number| (name.clone(), number)));
            for (inner, value) in value.as_object().into_iter().flatten() {
                add(counters, format!("{name}.{inner}"), value);
            }
        }
        let mut counters = Vec::new();
        for (name, value) in self.measured().into_iter().filter(|(name, _)| name != "until_ci") {
            add(&mut counters, name, &value);
        }
        counters
    }

    /// A result without an identity did not record enough to tell.
    pub fn is_run_of(&self, wanted: &Experiment) -> bool {
        self.identity.is_some() && self.spec.identity() == wanted.identity()
    }

    /// Whether running it again could only repeat the experiment, and not complete it.
    pub fn is_finished(&self) -> bool {
        match self.outcome.verdict {
            Verdict::Converged | Verdict::Timeout => !self.outcome.distorted,
            // A wrong answer is a finding, however late the proxies were.
            Verdict::Wrong => true,
            _ => false,
        }
    }

    pub fn exit(&self) -> Exit {
        match self.outcome.verdict {
            Verdict::Converged => Exit::Done,
            Verdict::Timeout => Exit::TimeLimit,
            Verdict::Wrong => Exit::WrongAnswer,
            Verdict::Interrupted => Exit::Interrupted,
            _ => Exit::Failed,
        }
    }
}

impl Serialize for RunResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // A field that is set again keeps its place.
        let mut fields: Map<_, _> =
            HEAD.iter().map(|&name| (name.to_owned(), Value::Null)).collect();
        fields["format"] = json!(FORMAT);
        fields.extend(self.spec.to_fields());
        fields.insert("identity".to_owned(), json!(self.identity));
        fields.extend(self.measured());
        fields.serialize(serializer)
    }
}
