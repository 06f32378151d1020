//! The description of one run: a [`RunSpec`], and what an experiment adds to it.
//!
//! To add a setting, give [`RunSpec`] or [`Setup`] a field, `settings.rs` a row for it, and
//! [`RunFlags`] a flag that sets it.

mod delays;
pub mod faults;
mod fields;
mod flags;
mod hosts;
mod identity;
mod input;
mod program;
mod run_id;
mod servers;
mod settings;
mod start;

use std::time::Duration;

pub use delays::Delays;
pub use faults::Fault;
pub use flags::RunFlags;
pub use hosts::{Host, Hosts};
pub use identity::Setting;
pub use input::{Input, Inputs, NamedGraph};
pub use passive_client::Names;
use passive_client::run::{Run, RunSpec};
pub use program::{ProgramFlags, ProgramName, program_names, read_script};
use serde::{Deserialize, Serialize};
pub use servers::{USUAL_SERVER_TIME, USUAL_SERVERS};
use settings::SETTINGS;
pub use start::StartRows;
use vlab_console::exit::{Failure, Outcome};

use crate::release;

/// What plays the part of the servers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    Voldemort,
    #[default]
    Standin,
    Sim,
}

impl Backend {
    /// Asks a cluster what it is.
    pub async fn of(cluster: &voldemort_proto::Client) -> Result<Self, voldemort_proto::Error> {
        Ok(if cluster.is_standin().await? { Self::Standin } else { Self::Voldemort })
    }
}

/// Everything that describes one run.
#[derive(Clone, Debug, Default)]
pub struct Experiment {
    /// What the roles need.
    pub run: RunSpec,
    /// What the launcher and the report need besides.
    pub setup: Setup,
}

/// It travels in the manifest, as the `notes` of the [`RunSpec`].
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Setup {
    pub backend: Backend,
    /// As the flag gave it.
    pub graph: String,
    /// In place of the run's seed, for drawing the graph.
    pub graph_seed: Option<u64>,
    pub nodes: usize,
    pub graph_checksum: String,
    /// Where the edges' weights come from, as the flag gave it.
    pub weights: Option<String>,
    /// The checksum without the weights, if those are random. It is the same for every seed.
    pub unweighted_checksum: Option<String>,
    /// `None` if each node is named by its number.
    pub names_checksum: Option<String>,
    /// As the flag gave it.
    pub partition: String,
    /// `None` unless a file gave the partition.
    pub partition_checksum: Option<String>,
    /// `None` for a program in Rust.
    pub script_checksum: Option<String>,
    /// The path as the flag gave it, and a checksum of the rows, if the run starts from an answer.
    pub start_file: Option<String>,
    pub start_checksum: Option<String>,
    pub delays: Delays,
    pub faults: Vec<Fault>,
    pub servers: usize,
    pub replicas: usize,
    /// The store's name, on a cluster of the user's.
    pub store: Option<String>,
    /// That cluster, as [`ClusterFacts::description`] gives it.
    pub cluster: Option<String>,
    /// In real time, the machine on which the command ran.
    pub host: Option<String>,
    /// The vlab that made the run, since another may measure differently.
    pub vlab_version: String,
    pub vlab_commit: Option<String>,
    /// Where the roles run, unless they all share one process.
    pub hosts: Option<String>,
    /// What a request costs a simulated server; `None` in real time.
    pub server_time: Option<Duration>,
    /// `None` if simulated requests never wait for one another.
    pub server_threads: Option<u32>,
    /// The part of `server_time` that holds a thread, unless it is all.
    pub thread_time: Option<Duration>,
    /// What each further key of a batch adds to that.
    pub key_time: Option<Duration>,
    /// An id of the user's choice. It is part of every key, and so decides where each key lives.
    pub run_id: Option<String>,
    /// Whether the run's keys stay in the store afterwards.
    pub keep: bool,
}

impl Default for Setup {
    fn default() -> Self {
        Self {
            backend: Backend::default(),
            graph: String::new(),
            graph_seed: None,
            nodes: 0,
            graph_checksum: String::new(),
            weights: None,
            unweighted_checksum: None,
            names_checksum: None,
            partition: vlab_graphs::PartitionSpec::default().to_string(),
            partition_checksum: None,
            script_checksum: None,
            start_file: None,
            start_checksum: None,
            delays: Delays::default(),
            faults: Vec::new(),
            servers: USUAL_SERVERS,
            replicas: USUAL_SERVERS,
            store: None,
            cluster: None,
            host: None,
            vlab_version: String::new(),
            vlab_commit: None,
            hosts: None,
            server_time: None,
            server_threads: None,
            thread_time: None,
            key_time: None,
            run_id: None,
            keep: false,
        }
    }
}

/// What the flags of a run leave to the place where it runs.
#[derive(Clone, Debug)]
pub struct Environment {
    pub backend: Backend,
    /// `None` if the run starts servers of its own.
    pub cluster: Option<ClusterFacts>,
    pub hosts: Option<Hosts>,
    /// How long a server may take over one request.
    pub timeout: Duration,
}

/// A store on a cluster of the user's.
#[derive(Clone, Debug)]
pub struct ClusterFacts {
    pub store: String,
    /// The cluster's name and the address at which each node is reached, whichever was the bootstrap.
    pub description: String,
    pub nodes: Vec<u16>,
    pub replicas: usize,
}

impl Experiment {
    /// Gives each setting that the run does not use its default.
    fn new(run: RunSpec, setup: Setup) -> Self {
        let mut spec = Self { run, setup };
        let plain = Self::default();
        for setting in SETTINGS.iter() {
            if !setting.is_used_by(&spec) {
                (setting.read)(&mut spec, &(setting.write)(&plain)).expect("a default is readable");
            }
        }
        spec.completed()
    }

    /// Works out what the roles must know of the setup.
    fn completed(self) -> Self {
        let Self { mut run, mut setup } = self;
        if setup.backend == Backend::Sim {
            setup.run_id.take_if(|id| *id == run_id::simulated(run.seed));
        }
        if let Some(script) = &run.script {
            setup.script_checksum = Some(checksum(script));
        }
        run.proxied = setup.delays.adds_any() || setup.faults.iter().any(Fault::needs_proxy);
        run.changes_graph = setup.faults.iter().any(Fault::changes_graph);
        run.times_recovery = !setup.faults.is_empty();
        (run.near_rtt, run.far_rtt) = setup.delays.mean_range();
        Self { run, setup }
    }

    /// The same run, made by this vlab on this machine.
    pub fn made_here(mut self) -> Self {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        self.setup.host = (self.setup.backend != Backend::Sim).then_some(host);
        self.setup.vlab_version = release::VERSION.to_owned();
        self.setup.vlab_commit = release::commit().map(str::to_owned);
        self
    }

    /// The description of a run in the store. Older manifests leave the backend to the caller.
    pub fn of_run(run: &Run) -> Outcome<Self> {
        let notes = Option::<Setup>::deserialize(&run.settings().notes).map_err(|error| {
            Failure::failed(format_args!("the run's manifest is damaged: {error}"))
        })?;
        let setup = Setup {
            nodes: run.manifest().nodes,
            graph_checksum: run.manifest().graph_checksum.clone(),
            servers: run.lab().client().cluster().nodes().len(),
            replicas: run.lab().replica_count(),
            ..notes.unwrap_or_default()
        };
        Ok(Self { run: run.settings().clone(), setup })
    }

    /// Gives a description from `result.json` the script that it names by a checksum.
    pub fn with_script(mut self, script: Option<String>) -> Outcome<Self> {
        if script.as_ref().map(checksum) != self.setup.script_checksum {
            return Err(Failure::bad_input("the folder's program.star is missing or has changed"));
        }
        self.run.script = script;
        Ok(self)
    }

    /// The whole description, as the manifest holds it.
    pub fn for_manifest(&self) -> serde_json::Result<RunSpec> {
        let mut spec = self.run.clone();
        spec.notes = serde_json::to_value(&self.setup)?;
        Ok(spec)
    }

    /// The id that the user chose, or else one that places the keys as the seed says.
    pub fn new_run_id(&self) -> String {
        match (&self.setup.run_id, self.setup.backend) {
            (Some(id), _) => id.clone(),
            (None, Backend::Sim) => run_id::simulated(self.run.seed),
            (None, _) => run_id::real(self.run.seed),
        }
    }
}

impl Setup {
    /// A simulated run lasts for hours, and its polls cost as much as its program's requests. The
    /// time to rejoin after a fault depends on the heartbeat, though.
    fn usual_heartbeat(&self) -> Duration {
        let is_sparing = self.backend == Backend::Sim && self.faults.is_empty();
        Duration::from_secs(if is_sparing { 10 } else { 1 })
    }
}

/// A hash of contents, in 32 hexadecimal digits.
fn checksum(contents: impl AsRef<[u8]>) -> String {
    use sha2::{Digest, Sha256};
    hex::encode(&Sha256::digest(contents)[..16])
}
