//! Programs in Starlark.
//!
//! A script reaches every role through the store, which anybody can write to. So it runs with no
//! access to the host, and a meter bounds each call of it.

mod bools;
mod bound;
#[expect(unsafe_code, reason = "starlark's derive macros implement its unsafe marker traits")]
mod builtins;
mod compile;
mod explain;
mod interpreter;
mod meter;
mod rewrite;
mod state;
#[cfg(test)]
mod tests;
#[expect(unsafe_code, reason = "starlark's derive macros implement its unsafe marker traits")]
mod values;

use std::collections::BTreeMap;
use std::sync::Arc;

use passive_program::{Guarded, Prepared, ProgramError, param};

/// Loads the script `text`, which errors call `name`, with the `given` parameters.
pub fn prepare(
    name: &str,
    text: &str,
    given: &BTreeMap<String, String>,
) -> Result<Prepared, ProgramError> {
    let mut script = compile::compile(name, text, None)?;
    let params = param::settle(name, script.params.clone(), given)?;
    if params != script.params {
        script = compile::compile(name, text, Some(&params))?;
    }
    if params != script.params {
        let place = script.origin.place_of("params");
        return Err(ProgramError::new(format!("{place}: params must be set in one statement")));
    }
    Ok(Prepared {
        radius: script.radius,
        has_random: script.random.is_some() || script.states.is_some(),
        has_legitimate: script.legitimate.is_some(),
        local_rules: None,
        params,
        bind: Box::new(move |instance| {
            Arc::new(Guarded(bound::ScriptRules::new(&script, instance)))
        }),
    })
}
