//! Loading a script: its text is parsed, rewritten and run once, and what it defines is frozen.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use passive_program::param::Params;
use passive_program::{Param, ProgramError};
use starlark::environment::{FrozenModule, Module};
use starlark::syntax::{AstModule, Dialect, DialectTypes};
use starlark::values::dict::DictRef;
use starlark::values::float::StarlarkFloat;
use starlark::values::{OwnedFrozenValue, UnpackValue, Value, ValueLike};

use super::builtins::GLOBALS;
use super::explain::{self, Origin};
use super::interpreter;
use super::meter::{self, Limits};
use super::rewrite::{self, RESERVED, Refusal};

const MAX_SCRIPT_BYTES: usize = 64 * 1024;
/// The parser recurses once for each bracket, and freezing once for each list in a list. Only
/// the pages that are touched take memory.
const STACK_BYTES: usize = 512 << 20;

const DIALECT: Dialect = Dialect {
    enable_top_level_stmt: true,
    enable_f_strings: true,
    enable_types: DialectTypes::ParseOnly,
    enable_keyword_only_arguments: true,
    ..Dialect::Standard
};

pub struct Function {
    pub name: &'static str,
    pub value: OwnedFrozenValue,
}

pub struct Compiled {
    pub origin: Origin,
    pub start: Function,
    pub enabled: Function,
    pub step: Function,
    pub random: Option<Function>,
    pub answer: Option<Function>,
    pub check: Option<Function>,
    pub restore: Option<Function>,
    pub legitimate: Option<Function>,
    pub states: Option<Function>,
    pub admit: Option<Function>,
    pub radius: u8,
    pub params: Params,
    pub params_dict: Option<OwnedFrozenValue>,
}

/// A script's name, its text, and the source of the parameters that it was given.
type Key = (String, String, Option<String>);

/// Scripts are kept for the life of the process. Every role of every run of a study then shares
/// one, and none is freed by an ending thread, whose starlark allocator may be gone by then.
static COMPILED: Mutex<BTreeMap<Key, Arc<Compiled>>> = Mutex::new(BTreeMap::new());

/// Loads a script, with `params` in place of its defaults.
pub fn compile(
    name: &str,
    text: &str,
    params: Option<&Params>,
) -> Result<Arc<Compiled>, ProgramError> {
    let params = params.map(dict_source);
    let key = (name.to_owned(), text.to_owned(), params.clone());
    let mut known = COMPILED.lock();
    if let Some(compiled) = known.get(&key) {
        return Ok(Arc::clone(compiled));
    }
    let loaded = std::thread::scope(|scope| {
        let loader = std::thread::Builder::new().stack_size(STACK_BYTES);
        let loading = loader.spawn_scoped(scope, || load(name, text, params.as_deref()));
        let loading = loading.map_err(|error| format!("{name} cannot be loaded: {error}"))?;
        loading.join().map_err(|_| format!("{name}: the interpreter failed to load it"))?
    });
    let compiled = Arc::new(loaded.map_err(ProgramError::new)?);
    known.insert(key, Arc::clone(&compiled));
    Ok(compiled)
}

fn dict_source(params: &Params) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    let entry = |(name, value): (&String, &Param)| {
        let value = match value {
            Param::Bool(true) => "True".to_owned(),
            Param::Bool(false) => "False".to_owned(),
            Param::Int(number) => number.to_string(),
            Param::Float(number) => format!("float(\"{number:?}\")"),
            Param::Text(text) => quoted(text),
        };
        format!("{}: {value}, ", quoted(name))
    };
    format!("{{{}}}", params.iter().map(entry).collect::<String>())
}

fn load(name: &str, text: &str, params: Option<&str>) -> Result<Compiled, String> {
    if text.len() > MAX_SCRIPT_BYTES {
        return Err(format!("{name} is longer than the {MAX_SCRIPT_BYTES} bytes of a script"));
    }
    if let Some(index) = text.lines().position(|line| line.contains(RESERVED)) {
        return Err(format!("{name}:{}: names with {RESERVED} are reserved", index + 1));
    }
    let parsed = AstModule::parse(name, text.to_owned(), &DIALECT)
        .map_err(|error| explain::syntax_error(name, &error))?;
    let rewritten = rewrite::rewrite(&parsed, params)
        .map_err(|Refusal(line, why)| format!("{name}:{line}: {why}"))?;
    let origin = Origin {
        name: name.to_owned(),
        lines: rewritten.lines,
        definitions: rewritten.definitions,
    };
    meter::begin(Limits::for_rule(0));
    let module = Module::with_temp_heap(|module| -> starlark::Result<_> {
        let metered = AstModule::parse(name, rewritten.source, &DIALECT)?;
        interpreter::bounded(&module).eval_module(metered, &GLOBALS)?;
        Ok(module.freeze()?)
    });
    let module = module.map_err(|error| origin.explain(&error, None))?;
    Definitions { module, origin }.read()
}

struct Definitions {
    module: FrozenModule,
    origin: Origin,
}

impl Definitions {
    fn read(self) -> Result<Compiled, String> {
        let params_dict = self.get("params");
        Ok(Compiled {
            start: self.required("start", &["node"])?,
            enabled: self.required("enabled", &["node"])?,
            step: self.required("step", &["node", "dice"])?,
            random: self.function("random", &["node", "dice"])?,
            answer: self.function("answer", &["node"])?,
            check: self.function("check", &["nodes"])?,
            restore: self.function("restore", &["node", "cells"])?,
            // These are also natural names for a constant or a helper, which is then no hook.
            legitimate: self.function("legitimate", &["nodes"]).unwrap_or(None),
            states: self.function("states", &["node"]).unwrap_or(None),
            admit: self.function("admit", &["nodes"]).unwrap_or(None),
            radius: match self.get("radius").map(|radius| radius.unpack_i32()) {
                None | Some(Some(1)) => 1,
                Some(Some(2)) => 2,
                Some(_) => return Err(self.refuse("radius", "radius must be 1 or 2")),
            },
            params: params_dict.as_ref().map_or(Ok(Params::new()), |d| self.params(d.value()))?,
            params_dict,
            origin: self.origin,
        })
    }

    fn get(&self, name: &str) -> Option<OwnedFrozenValue> {
        self.module.get_option(name).ok().flatten()
    }

    fn refuse(&self, name: &str, why: &str) -> String {
        format!("{}: {why}", self.origin.place_of(name))
    }

    fn function(&self, name: &'static str, arguments: &[&str]) -> Result<Option<Function>, String> {
        let Some(value) = self.get(name) else { return Ok(None) };
        let parameters = value.value().parameters_spec();
        if !parameters.is_some_and(|spec| spec.can_fill_with_args(arguments.len(), &[])) {
            let why = format!("{name} must be a function, {name}({})", arguments.join(", "));
            return Err(self.refuse(name, &why));
        }
        Ok(Some(Function { name, value }))
    }

    fn required(&self, name: &'static str, arguments: &[&str]) -> Result<Function, String> {
        self.function(name, arguments)?.ok_or_else(|| {
            self.refuse(name, &format!("a script must define {name}({})", arguments.join(", ")))
        })
    }

    fn params(&self, dict: Value<'_>) -> Result<Params, String> {
        let entry = |(name, default): (Value<'_>, Value<'_>)| {
            Some((name.unpack_str()?.to_owned(), param(default)?))
        };
        DictRef::from_value(dict).and_then(|dict| dict.iter().map(entry).collect()).ok_or_else(
            || {
                self.refuse(
                    "params",
                    "params must be a dict from names to bools, numbers or strings",
                )
            },
        )
    }
}

fn param(value: Value<'_>) -> Option<Param> {
    Some(match value.get_type() {
        "bool" => Param::Bool(value.unpack_bool()?),
        "int" => Param::Int(i64::unpack_value(value).ok()??),
        "float" => Param::Float(value.downcast_ref::<StarlarkFloat>()?.0),
        _ => Param::Text(value.unpack_str()?.to_owned()),
    })
}
