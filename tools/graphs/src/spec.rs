//! Where a graph comes from.

use std::fmt::{self, Display};
use std::io;
use std::path::PathBuf;
use std::str::FromStr;

use super::generate::Generator;
use super::{GraphError, LabelledGraph, ReadArgs, WeightSpec, read};

/// A file, `-` for standard input, or a generator such as `regular:300`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GraphSpec(Source);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Source {
    File(PathBuf),
    StandardInput,
    Generated(Generator),
}

impl GraphSpec {
    /// The generators, as a user writes them.
    pub const GENERATORS: &str = Generator::FORMS;

    /// Reads or generates the graph. Standard input can be loaded only once.
    pub fn load(&self, args: &ReadArgs, seed: u64) -> Result<LabelledGraph, GraphError> {
        let mut loaded = self.load_edges(args, seed)?;
        if let Some(weights @ WeightSpec::Random { low, high }) = &args.weights {
            loaded.graph = weights.draw(loaded.graph, seed);
            loaded.description += &format!(", random weights from {low} to {high}");
        }
        Ok(loaded)
    }

    fn load_edges(&self, args: &ReadArgs, seed: u64) -> Result<LabelledGraph, GraphError> {
        match &self.0 {
            Source::Generated(_) if matches!(args.weights, Some(WeightSpec::Column(_))) => {
                let message = "it has no column of weights; pass --weights random:LOW:HIGH".into();
                Err(GraphError::Generator { spec: self.to_string(), message })
            }
            Source::Generated(generator) => Ok(generator.generate(seed)),
            Source::StandardInput => read::graph(io::stdin().lock(), "", args)
                .map_err(|problem| problem.in_file("standard input")),
            Source::File(path) => {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                let file = read::open(path).map_err(|mut problem| {
                    if name.contains(':') {
                        problem.message += &format!("; the generators are {}", Generator::FORMS);
                    }
                    problem
                });
                file.and_then(|file| read::graph(file, &name, args))
                    .map_err(|problem| problem.in_file(path.display()))
            }
        }
    }

    /// Whether another seed gives other edges. For the weights, see [`ReadArgs::depends_on_seed`].
    pub fn depends_on_seed(&self) -> bool {
        matches!(self.0, Source::Generated(generator) if generator.is_random())
    }

    /// Whether the graph needs no file.
    pub fn is_generated(&self) -> bool {
        matches!(self.0, Source::Generated(_))
    }
}

impl FromStr for GraphSpec {
    type Err = GraphError;

    fn from_str(text: &str) -> Result<Self, GraphError> {
        let generator = Generator::parse(text)
            .map_err(|message| GraphError::Generator { spec: text.to_owned(), message })?;
        Ok(Self(match generator {
            Some(generator) => Source::Generated(generator),
            None if text == "-" => Source::StandardInput,
            None => Source::File(text.into()),
        }))
    }
}

impl Display for GraphSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Source::File(path) => path.display().fmt(f),
            Source::StandardInput => f.write_str("-"),
            Source::Generated(generator) => generator.fmt(f),
        }
    }
}
