//! Programs by name.

use std::sync::Arc;

use crate::programs::{ColorOnce, Coloring, Matching, PlanarColoring};
use crate::rules::{Encoded, Rules};
use crate::run::{Pick, RunError, Settings};
use crate::{Graph, Program};

type Factory = Arc<dyn Fn(Pick) -> Arc<dyn Rules> + Send + Sync>;

/// The programs that `--program` can name.
#[derive(Clone)]
pub struct Registry(Vec<(String, Factory)>);

impl Registry {
    /// `coloring`, `planar-coloring`, `matching` and `color-once`.
    pub fn standard() -> Self {
        let coloring: Factory = Arc::new(|pick| Arc::new(Encoded(Coloring(pick))));
        Self(vec![("coloring".to_owned(), coloring)])
            .with("planar-coloring", PlanarColoring)
            .with("matching", Matching)
            .with("color-once", ColorOnce)
    }

    /// Adds a program, in place of any other of that name.
    pub fn with(mut self, name: &str, program: impl Program) -> Self {
        let rules: Arc<dyn Rules> = Arc::new(Encoded(program));
        self.0.retain(|(known, _)| known != name);
        self.0.push((name.to_owned(), Arc::new(move |_| Arc::clone(&rules))));
        self
    }

    /// The names, in the order in which they were added.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Whether the program of `settings` is known, and can end on `graph`.
    pub fn admit(&self, settings: &Settings, graph: &Graph) -> Result<(), RunError> {
        self.rules(settings)?.admit(graph).map_err(RunError::GraphRefused)
    }

    pub(crate) fn rules(&self, settings: &Settings) -> Result<Arc<dyn Rules>, RunError> {
        match self.0.iter().find(|(name, _)| *name == settings.program) {
            Some((_, make)) => Ok(make(settings.pick)),
            None => Err(RunError::UnknownProgram {
                name: settings.program.clone(),
                known: self.names().collect::<Vec<_>>().join(", "),
            }),
        }
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
