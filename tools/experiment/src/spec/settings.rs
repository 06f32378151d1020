//! Every setting of a run, declared once.
//!
//! A row says where the value lives, what kind of setting it is and which runs use it. From that
//! follow its field in `result.json`, its part in the identity and in a report, and the refusal of
//! its flag where it would do nothing.

use std::sync::LazyLock;
use std::time::Duration;

use passive_client::run::{Engine, Skip};
use serde::de::{DeserializeOwned, Error as _};
use serde_json::{Error, Value, json};
use vlab_graphs::GraphSpec;

use super::delays::Rtt;
use super::{Backend, Experiment, checksum};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It changes the problem or its environment.
    Case,
    /// It changes how a mode works, as in the rows of the paper's Table 3.
    Variant,
    /// It tells runs apart, but varies with the seed or leaves them comparable.
    Identity,
    /// It is only recorded: it spells out another setting, or changes no figure.
    Detail,
}

/// What a run must have for a setting to do anything. It may look only at earlier rows.
#[derive(Clone, Copy)]
pub struct Need {
    /// They follow "--flag needs".
    pub words: &'static str,
    pub is_met: fn(&Experiment) -> bool,
    /// Whether the flag is let pass where it does nothing, so that a script can loop over
    /// programs and graphs with one set of flags.
    pub is_lenient: bool,
}

const fn need(words: &'static str, is_met: fn(&Experiment) -> bool) -> Need {
    Need { words, is_met, is_lenient: false }
}

const LOCKS: Need = need("a mode with locks", |spec| spec.run.plan().locks);
const ROLLBACK: Need = need("a rollback mode", |spec| spec.run.plan().is_monitored());
const SWITCH: Need = need("--mode adaptive or rollback", |spec| spec.run.plan().may_switch());
const FAST: Need = need("--mode fast", |spec| spec.run.plan().engine == Engine::Fast);
const NOT_FAST: Need = need("a mode other than fast", |spec| !(FAST.is_met)(spec));
const MONITORS: Need = need("a rollback mode or --predicate", |spec| spec.run.monitor_count() > 0);
const CLOCKS: Need = need("--clock-test, --skip or --predicate", |Experiment { run, .. }| {
    run.clock_test || run.skip != Skip::None || !run.predicates.is_empty()
});
const OBSERVED: Need =
    need("a program that defines legitimate(nodes)", |spec| spec.run.observe.is_some());
const SILENT: Need = need("a program that falls silent; give the others --observe", |spec| {
    spec.run.observe.is_none()
});
const SIM: Need = need("--sim", |spec| spec.setup.backend == Backend::Sim);
const QUEUES: Need =
    need("--sim and a number of --server-threads", |spec| spec.setup.server_threads.is_some());
const COLORING: Need = Need {
    words: "--program coloring",
    is_met: |spec| spec.run.program == "coloring",
    is_lenient: true,
};
const DRAWN_GRAPH: Need = Need {
    words: "a random graph or random weights",
    is_met: |Experiment { setup, .. }| {
        let graph = setup.graph.parse::<GraphSpec>();
        setup.unweighted_checksum.is_some() || graph.is_ok_and(|graph| graph.depends_on_seed())
    },
    is_lenient: true,
};

/// A field that is written as serde writes it.
macro_rules! field {
    ($part:ident . $field:ident, $kind:ident) => {
        Declared::new(stringify!($field), Kind::$kind, |spec| json!(spec.$part.$field))
            .read_by(|spec, value| read_plain(&mut spec.$part.$field, value))
    };
}

/// A duration, with or without `Option`. It is written in seconds, and its name ends in `_s`.
macro_rules! seconds {
    ($part:ident . $field:ident, $kind:ident) => {
        Declared::new(concat!(stringify!($field), "_s"), Kind::$kind, |spec| {
            json!(Option::<Duration>::from(spec.$part.$field).as_ref().map(Duration::as_secs_f64))
        })
        .read_by(|spec, value| read_seconds(&mut spec.$part.$field, value))
    };
}

pub static SETTINGS: LazyLock<Vec<Declared>> = LazyLock::new(|| {
    vec![
        field!(run.program, Case).contents(|spec| file(&spec.setup.script_checksum)),
        field!(run.params, Case).flag("param").magnitude(only_param),
        field!(run.root, Case),
        field!(run.mode, Case),
        field!(run.route, Case),
        field!(run.start, Case)
            .shown(|spec| file(&spec.setup.start_file))
            .contents(|spec| file(&spec.setup.start_checksum)),
        field!(run.pick, Variant).needs(COLORING),
        field!(run.seed, Case),
        field!(run.clients, Case),
        field!(run.machines, Case),
        field!(run.monitors, Case).needs(ROLLBACK),
        seconds!(run.timeout, Case),
        field!(run.markers, Case).needs(LOCKS),
        field!(run.monitor_view, Case).needs(ROLLBACK),
        field!(run.lock_uncolored, Case).needs(LOCKS),
        field!(run.switch_after, Case)
            .needs(SWITCH)
            .shown(|spec| spec.run.switch_after.is_none().then(|| "never".into())),
        field!(run.skip, Variant).needs(NOT_FAST),
        field!(run.clock_test, Case).needs(ROLLBACK),
        field!(run.predicates, Case).flag("predicate"),
        seconds!(run.skew_bound, Case).needs(CLOCKS),
        field!(run.audit, Variant),
        field!(run.trace, Variant),
        field!(run.in_flight, Case).needs(FAST),
        field!(run.layout, Case).needs(FAST),
        seconds!(run.observe, Case).needs(OBSERVED),
        field!(run.watch, Case).needs(SILENT),
        seconds!(run.time_limit, Variant).needs(SILENT),
        field!(run.runs_on_in_livelock, Case).needs(SILENT),
        field!(run.earliest_timing, Identity),
        seconds!(run.give_up_after, Detail),
        seconds!(run.heartbeat, Case),
        field!(setup.backend, Case),
        field!(setup.graph, Case)
            .contents(graph_file)
            .magnitude(|spec| Some(spec.setup.nodes as f64)),
        field!(setup.nodes, Detail),
        field!(setup.graph_checksum, Identity),
        field!(setup.weights, Case),
        field!(setup.unweighted_checksum, Detail),
        field!(setup.names_checksum, Identity),
        field!(setup.graph_seed, Case).needs(DRAWN_GRAPH),
        field!(setup.partition, Case).contents(|spec| file(&spec.setup.partition_checksum)),
        field!(setup.partition_checksum, Detail),
        field!(setup.script_checksum, Detail),
        field!(setup.start_file, Detail),
        field!(setup.start_checksum, Detail),
        field!(setup.faults, Case).flag("fault"),
        field!(setup.servers, Case),
        field!(setup.replicas, Case),
        field!(setup.store, Case),
        field!(setup.cluster, Case),
        field!(setup.hosts, Case),
        field!(setup.host, Case),
        field!(setup.vlab_version, Identity),
        field!(setup.vlab_commit, Identity),
        seconds!(setup.server_time, Case).needs(SIM),
        field!(setup.server_threads, Case)
            .needs(SIM)
            .shown(|spec| spec.setup.server_threads.is_none().then(|| json!("unlimited"))),
        seconds!(setup.thread_time, Case).needs(QUEUES),
        seconds!(setup.key_time, Case).needs(QUEUES),
        field!(setup.run_id, Identity),
        // The rest have no field of their own. Where a row cannot be read alone, `from_fields`
        // reads it together with the rows that spell it out.
        Declared::new("rtt", Kind::Case, |spec| json!(rtt(spec).map(Rtt::to_string)))
            .contents(|spec| Some(checksum(rtt(spec)?.contents()?).into()))
            .magnitude(|spec| Some(spec.setup.delays.far_mean()?.as_secs_f64())),
        Declared::new("rtt_samples", Kind::Detail, |spec| json!(rtt(spec).and_then(Rtt::samples))),
        Declared::new("monitor_rtt", Kind::Case, |spec| json!(monitor_rtt(spec)))
            .read_by(|spec, value| read_plain(&mut spec.setup.delays.monitor_rtt, value))
            .needs(MONITORS)
            .contents(|spec| Some(json!(spec.setup.delays.departing_monitor_rtt())))
            .magnitude(|spec| Some(monitor_rtt(spec)?.mean().as_secs_f64())),
        Declared::new("quorum", Kind::Variant, |spec| {
            json!(format!("{},{}", quorum(spec).0, quorum(spec).1))
        })
        .contents(|spec| Some(json!(departing_quorum(spec)))),
        Declared::new("required_reads", Kind::Detail, |spec| json!(quorum(spec).0)),
        Declared::new("required_writes", Kind::Detail, |spec| json!(quorum(spec).1)),
    ]
});

type Read = fn(&mut Experiment, &Value) -> Result<(), Error>;

pub struct Declared {
    /// In `result.json`.
    pub name: &'static str,
    /// Without the dashes in front.
    pub flag: String,
    pub kind: Kind,
    pub need: Option<Need>,
    pub write: fn(&Experiment) -> Value,
    pub read: Read,
    /// Where one of these three gives `None`, the written value stands in.
    pub shown: fn(&Experiment) -> Option<Value>,
    pub contents: fn(&Experiment) -> Option<Value>,
    pub magnitude: fn(&Experiment) -> Option<f64>,
}

impl Declared {
    fn new(name: &'static str, kind: Kind, write: fn(&Experiment) -> Value) -> Self {
        Self {
            name,
            flag: name.strip_suffix("_s").unwrap_or(name).replace('_', "-"),
            kind,
            need: None,
            write,
            read: |_, _| Ok(()),
            shown: |_| None,
            contents: |_| None,
            magnitude: |_| None,
        }
    }

    fn read_by(self, read: Read) -> Self {
        Self { read, ..self }
    }

    fn flag(self, flag: &str) -> Self {
        Self { flag: flag.to_owned(), ..self }
    }

    fn needs(self, need: Need) -> Self {
        Self { need: Some(need), ..self }
    }

    /// What a report calls the value.
    fn shown(self, shown: fn(&Experiment) -> Option<Value>) -> Self {
        Self { shown, ..self }
    }

    /// What is equal exactly when two runs had the same thing, such as a file's checksum.
    fn contents(self, contents: fn(&Experiment) -> Option<Value>) -> Self {
        Self { contents, ..self }
    }

    /// Its place on an axis.
    fn magnitude(self, magnitude: fn(&Experiment) -> Option<f64>) -> Self {
        Self { magnitude, ..self }
    }

    pub fn is_used_by(&self, spec: &Experiment) -> bool {
        self.need.is_none_or(|need| (need.is_met)(spec))
    }
}

fn read_plain<T: DeserializeOwned>(field: &mut T, value: &Value) -> Result<(), Error> {
    match T::deserialize(value) {
        Ok(value) => *field = value,
        // A number that the run did not use is written as null.
        Err(_) if value.is_null() => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

fn read_seconds<T: DeserializeOwned>(field: &mut T, value: &Value) -> Result<(), Error> {
    let seconds: Option<f64> = serde_json::from_value(value.clone())?;
    let time = seconds.map(Duration::try_from_secs_f64).transpose().map_err(Error::custom)?;
    read_plain(field, &json!(time))
}

fn file(name_or_checksum: &Option<String>) -> Option<Value> {
    name_or_checksum.as_deref().map(Value::from)
}

/// The names count, since a root, a fault or a predicate finds its node by name.
fn graph_file(spec: &Experiment) -> Option<Value> {
    let setup = &spec.setup;
    if spec.is_generated() || setup.graph_checksum.is_empty() {
        return None;
    }
    let shape = setup.unweighted_checksum.as_ref().unwrap_or(&setup.graph_checksum);
    Some(json!([shape, setup.names_checksum]))
}

fn only_param(spec: &Experiment) -> Option<f64> {
    let values: Vec<_> = spec.run.params.values().collect();
    let [value] = values[..] else { return None };
    value.parse().ok().filter(|number: &f64| number.is_finite())
}

fn rtt(spec: &Experiment) -> Option<&Rtt> {
    spec.setup.delays.rtt.as_ref()
}

fn monitor_rtt(spec: &Experiment) -> Option<delay_proxy::model::Delay> {
    let has_links = spec.run.monitor_count() > 0 && spec.run.proxied;
    has_links.then(|| spec.setup.delays.to_monitor().rtt)
}

fn quorum(spec: &Experiment) -> (usize, usize) {
    spec.run.quorum_for(spec.setup.replicas)
}

/// `None` for the mode's own, so that modes with different quorums share a case.
fn departing_quorum(spec: &Experiment) -> Option<(usize, usize)> {
    let mut plain = spec.run.clone();
    plain.quorum = None;
    spec.run.quorum.filter(|&quorum| quorum != plain.quorum_for(spec.setup.replicas))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A field without a row would be missing from the identity, and two runs would pass for one.
    #[test]
    fn every_field_has_a_row_or_follows_from_one() {
        let spec = Experiment::default();
        let parts = [json!(spec.run), json!(spec.setup)];
        let fields = parts.iter().flat_map(|part| part.as_object().unwrap().keys());
        let has_row = |field: &str| {
            SETTINGS.iter().any(|row| row.name.strip_suffix("_s").unwrap_or(row.name) == field)
        };
        let rest: Vec<_> = fields.filter(|field| !has_row(field)).map(String::as_str).collect();
        assert_eq!(
            rest.join(" "),
            "script proxied near_rtt far_rtt times_recovery changes_graph notes delays keep"
        );
    }
}
