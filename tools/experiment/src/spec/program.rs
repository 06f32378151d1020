//! The flags that choose a program: one in Rust, one from the library, or a script file.

use std::convert::Infallible;
use std::fs::File;
use std::io::{self, Read};
use std::str::FromStr;

use encoding_rs_io::DecodeReaderBytes;
use passive_client::Registry;
use passive_client::run::{Pick, RunSpec};
use vlab_console::exit::{Failure, Outcome};
use vlab_graphs::ReadArgs;

use super::flags::one_of;
use crate::library;

/// Enough to show that a file is longer than any script, in any encoding.
const MOST_BYTES_READ: u64 = 1 << 20;

/// A name as it was typed. A file is read at once, so that all runs of a study get the same text.
#[derive(Clone)]
pub struct ProgramName {
    name: String,
    /// `None` unless the name looks like a path.
    file: Option<Result<String, String>>,
}

#[derive(Clone, clap::Args)]
pub struct ProgramFlags {
    /// A value for one of the program's parameters. Repeat it for several.
    #[arg(long, value_name = "NAME=VALUE", value_parser = name_and_value)]
    param: Vec<(String, String)>,
    /// The root, as the graph names it [default: the first node].
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub root: Option<String>,
    /// Which free colour `coloring` takes. Without locks, only by-id and coin cannot livelock.
    #[arg(long, default_value_t, value_parser = one_of::<Pick>(Pick::NAMES))]
    pick: Pick,
}

impl FromStr for ProgramName {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Infallible> {
        let read = || read_script(name).map_err(|error| format!("cannot read {name}: {error}"));
        Ok(Self { name: name.to_owned(), file: name.contains(['.', '/']).then(read) })
    }
}

pub fn read_script(path: impl AsRef<std::path::Path>) -> io::Result<String> {
    let mut text = String::new();
    DecodeReaderBytes::new(File::open(path)?.take(MOST_BYTES_READ)).read_to_string(&mut text)?;
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

impl ProgramName {
    pub fn as_str(&self) -> &str {
        &self.name
    }

    /// How to read a graph file for this program: with the file's weights, if it may read them.
    pub fn read_args(&self, given: &ReadArgs, registry: &Registry) -> Outcome<ReadArgs> {
        let mut read = given.clone();
        read.reads_weights = self.reads_weights(registry)?;
        Ok(read)
    }

    fn reads_weights(&self, registry: &Registry) -> Outcome<bool> {
        if let Some(text) = self.script(registry)? {
            let asks_by_name = text.contains("getattr") && text.contains("weight");
            return Ok(asks_by_name || text.contains(".weight"));
        }
        Ok(self.sees_instance(registry))
    }

    /// Whether it can read the root and the weights. Only the paper's programs are known not to.
    pub(super) fn sees_instance(&self, registry: &Registry) -> bool {
        let found = registry.find(&self.name, Pick::default(), &Default::default());
        !matches!(found, Ok(Some(program)) if program.local_rules.is_some())
    }

    /// `None` for a program in Rust.
    fn script(&self, registry: &Registry) -> Outcome<Option<String>> {
        let name = &self.name;
        if registry.names().any(|known| known == name) {
            return Ok(None);
        }
        match (&self.file, library::find(name)) {
            (Some(file), _) => file.clone().map(Some).map_err(Failure::bad_input),
            (None, Some(script)) => Ok(Some(script.text.to_owned())),
            (None, None) => Err(Failure::bad_input(format_args!(
                "there is no program {name:?}; this binary has {}, and runs a FILE.star",
                program_names(registry).join(", ")
            ))),
        }
    }
}

/// Those in Rust, then the library's.
pub fn program_names(registry: &Registry) -> Vec<&str> {
    let scripts = library::SCRIPTS.iter().map(|script| script.name);
    let scripts = scripts.filter(|&name| registry.names().all(|known| known != name));
    registry.names().chain(scripts.map(|name| -> &str { name })).collect()
}

impl ProgramFlags {
    /// The default run of `program` with these flags.
    pub fn spec(&self, program: &ProgramName, registry: &Registry) -> Outcome<RunSpec> {
        let mut spec = RunSpec::default();
        spec.program.clone_from(&program.name);
        spec.script = program.script(registry)?;
        spec.root.clone_from(&self.root);
        spec.pick = self.pick;
        for (name, value) in &self.param {
            if spec.params.insert(name.clone(), value.clone()).is_some() {
                return Err(Failure::bad_input(format_args!("--param sets {name} twice")));
            }
        }
        Ok(spec)
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write it as NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.to_owned()))
}
