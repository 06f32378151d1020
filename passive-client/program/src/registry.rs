//! Programs by name.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::builtin::{ColorOnce, Coloring, Matching, PlanarColoring};
use super::encoded::Encoded;
use super::guarded::Guarded;
use super::param::{self, Params};
use super::{Instance, Param, Pick, Program, ProgramError, Rules};
use crate::Graph;

/// The most pairs of nodes that radius 2 may add to the edges that are read and locked.
const MAX_TWO_HOP_PATHS: u64 = 50_000_000;

type Factory = Arc<dyn Fn(Pick, &Params) -> Prepared + Send + Sync>;

/// The programs that `--program` can name.
#[derive(Clone)]
pub struct Registry(Vec<Entry>);

#[derive(Clone)]
struct Entry {
    name: String,
    defaults: Params,
    factory: Factory,
}

/// A program that lacks only its graph.
pub struct Prepared {
    /// How many hops away the rules read.
    pub radius: u8,
    /// Whether it can draw an arbitrary state.
    pub has_random: bool,
    /// Whether it says which states are legitimate, and so need not fall silent.
    pub has_legitimate: bool,
    /// The rules of a program that needs no more than a client's share of the graph.
    pub local_rules: Option<Arc<dyn Rules>>,
    /// Its parameters, with the given values in place of the defaults.
    pub params: Params,
    /// Makes the rules for one graph.
    pub bind: Box<dyn Fn(Arc<Instance>) -> Arc<dyn Rules> + Send + Sync>,
}

impl Registry {
    /// `coloring`, `planar-coloring`, `matching` and `color-once`.
    pub fn standard() -> Self {
        const START_AT_ID: &str = "start_at_id";
        const TO_LOWER: &str = "to_lower";
        let switches = |names: &[&str]| -> Params {
            names.iter().map(|&name| (name.to_owned(), Param::Bool(false))).collect()
        };
        let is_on = |params: &Params, name: &str| params[name] == Param::Bool(true);
        Self(Vec::new())
            .with_factory("coloring", switches(&[START_AT_ID]), move |pick, params| {
                Prepared::local(Coloring { pick, starts_at_id: is_on(params, START_AT_ID) })
            })
            .with_factory(
                "planar-coloring",
                switches(&[START_AT_ID, TO_LOWER]),
                move |_, params| {
                    Prepared::local(PlanarColoring {
                        starts_at_id: is_on(params, START_AT_ID),
                        points_to_lower: is_on(params, TO_LOWER),
                    })
                },
            )
            .with_factory("matching", switches(&[TO_LOWER]), move |_, params| {
                Prepared::local(Matching { proposes_to_lower: is_on(params, TO_LOWER) })
            })
            .with_factory("color-once", Params::new(), |_, _| Prepared::local(ColorOnce))
    }

    /// Adds a program, in place of any other of that name.
    pub fn with(self, name: &str, program: impl Program) -> Self {
        let program = Arc::new(program);
        let defaults = program.params().into_iter().map(|(name, value)| (name.to_owned(), value));
        self.with_factory(name, defaults.collect(), move |_, _| Prepared::of(Arc::clone(&program)))
    }

    fn with_factory(
        mut self,
        name: &str,
        defaults: Params,
        factory: impl Fn(Pick, &Params) -> Prepared + Send + Sync + 'static,
    ) -> Self {
        self.0.retain(|entry| entry.name != name);
        self.0.push(Entry { name: name.to_owned(), defaults, factory: Arc::new(factory) });
        self
    }

    /// The names, in the order in which they were added.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|entry| entry.name.as_str())
    }

    /// The program `name`, if there is one, with the `given` parameters.
    pub fn find(
        &self,
        name: &str,
        pick: Pick,
        given: &BTreeMap<String, String>,
    ) -> Result<Option<Prepared>, ProgramError> {
        let Some(entry) = self.0.iter().find(|entry| entry.name == name) else { return Ok(None) };
        let params = param::settle(name, entry.defaults.clone(), given)?;
        let prepared = (entry.factory)(pick, &params);
        if !matches!(prepared.radius, 1 | 2) {
            return Err(ProgramError::new(format!("{name}'s radius must be 1 or 2")));
        }
        Ok(Some(Prepared { params, ..prepared }))
    }
}

impl std::fmt::Debug for Registry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

impl Prepared {
    fn of<P: Program>(program: Arc<P>) -> Self {
        Self {
            radius: program.radius(),
            has_random: true,
            has_legitimate: program.legitimate().is_some(),
            local_rules: None,
            params: Params::new(),
            bind: Box::new(move |instance| {
                Arc::new(Guarded(Encoded::<P>::new(Arc::clone(&program), Some(instance))))
            }),
        }
    }

    fn local<P: Program>(program: P) -> Self {
        let program = Arc::new(program);
        let rules = Encoded::<P>::new(Arc::clone(&program), None);
        Self { local_rules: Some(Arc::new(Guarded(rules))), ..Self::of(program) }
    }

    /// The rules on `graph`, unless they refuse it. `root` is a name; without one it is node 0.
    pub fn on(&self, graph: Graph, root: Option<&str>) -> Result<Arc<dyn Rules>, ProgramError> {
        let root = match root {
            None => 0,
            Some(name) => graph.nodes().find(|&node| graph.name(node) == name).ok_or_else(|| {
                let first: Vec<_> = graph.nodes().take(3).map(|node| graph.name(node)).collect();
                ProgramError::new(format!(
                    "the root {name:?} is not a node of the graph, whose first nodes are {first:?}"
                ))
            })?,
        };
        if self.radius == 2 && graph.two_hop_paths() > MAX_TWO_HOP_PATHS {
            return Err(ProgramError::new(format!(
                "at radius 2 a graph may have {MAX_TWO_HOP_PATHS} paths of two edges, and this \
                 one has {}",
                graph.two_hop_paths()
            )));
        }
        let mut instance = Instance::new(graph, root);
        instance.params = self.params.clone();
        let instance = Arc::new(instance);
        let rules = (self.bind)(Arc::clone(&instance));
        rules.admit(instance.graph())?;
        Ok(rules)
    }
}
