//! Finds the program that a run's settings name.

use passive_program::{Graph, InMemory, Prepared, ProgramError, Registry};

use crate::error::RunError;
use crate::records::Condition;
use crate::spec::{RunSpec, Start};

impl RunSpec {
    /// Whether the program is known and can end on `graph`, and its predicates fit both.
    pub fn admit(&self, registry: &Registry, graph: &Graph) -> Result<(), RunError> {
        let program = self.prepare(registry)?;
        let admitted = match &program.local_rules {
            Some(rules) if self.root.is_none() => rules.admit(graph),
            _ => program.on(graph.clone(), self.root.as_deref()).map(drop),
        };
        admitted
            .and_then(|()| Condition::all_of(self, &program, graph).map(drop))
            .map_err(RunError::GraphRefused)
    }

    /// The program on `graph`, to fire its rules without a store.
    pub fn in_memory(&self, registry: &Registry, graph: &Graph) -> Result<InMemory, RunError> {
        InMemory::new(&self.find(registry)?, graph, self.root.as_deref())
            .map_err(RunError::GraphRefused)
    }

    /// Whether the program says which states are legitimate. Its runs then need
    /// [`observe`](Self::observe).
    pub fn never_falls_silent(&self, registry: &Registry) -> Result<bool, RunError> {
        Ok(self.find(registry)?.has_legitimate)
    }

    /// The program, for a run on a store.
    pub(crate) fn prepare(&self, registry: &Registry) -> Result<Prepared, RunError> {
        let program = self.find(registry)?;
        if program.has_legitimate != self.observe.is_some() {
            return Err(RunError::Settings(format!(
                "a run sets `observe` exactly if its program has `legitimate`, and {} has {}",
                self.program,
                if program.has_legitimate { "it" } else { "none" }
            )));
        }
        Ok(program)
    }

    fn find(&self, registry: &Registry) -> Result<Prepared, RunError> {
        let found = match &self.script {
            Some(script) => self.prepare_script(script).map(Some),
            None => registry.find(&self.program, self.pick, &self.params),
        };
        let unknown = || RunError::UnknownProgram {
            name: self.program.clone(),
            known: registry.names().collect::<Vec<_>>().join(", "),
        };
        let program = found.map_err(RunError::ProgramRefused)?.ok_or_else(unknown)?;
        if self.start == Start::Random && !program.has_random {
            let reason = format!(
                "{} must define random(node, dice) or states(node) for random states",
                self.program
            );
            return Err(RunError::ProgramRefused(ProgramError::new(reason)));
        }
        Ok(program)
    }

    #[cfg(feature = "scripts")]
    fn prepare_script(&self, script: &str) -> Result<Prepared, ProgramError> {
        passive_script::prepare(&self.program, script, &self.params)
    }

    #[cfg(not(feature = "scripts"))]
    fn prepare_script(&self, _: &str) -> Result<Prepared, ProgramError> {
        Err(ProgramError::new(format!(
            "{} is a script, and this binary lacks the feature `scripts`",
            self.program
        )))
    }
}
