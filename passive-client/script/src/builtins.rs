//! The functions that a script can call. None reaches a file, a socket or a clock, and each pays
//! for its arguments before it runs.

use std::fmt;
use std::io::Write;
use std::sync::LazyLock;

use allocative::Allocative;
use smallvec::SmallVec;
use starlark::any::ProvidesStaticType;
use starlark::environment::{Globals, GlobalsBuilder, LibraryExtension};
use starlark::eval::{Arguments, Evaluator};
use starlark::values::list::AllocList;
use starlark::values::none::NoneType;
use starlark::values::tuple::UnpackTuple;
use starlark::values::{
    FrozenValue, Heap, NoSerialize, StarlarkValue, Trace, Value, starlark_value,
};
use starlark::{starlark_module, starlark_simple_value};

use super::{bools, meter};

/// The standard names whose cost does not grow with an argument.
const FREE: &[&str] = &["None", "True", "False", "bool", "len", "type"];
/// `getattr` is left out, since it would hand out a method that does not pay.
const METERED: &[&str] = &[
    "abs",
    "all",
    "any",
    "chr",
    "dict",
    "dir",
    "enumerate",
    "fail",
    "float",
    "hasattr",
    "hash",
    "int",
    "list",
    "max",
    "min",
    "ord",
    "range",
    "repr",
    "reversed",
    "set",
    "sorted",
    "str",
    "tuple",
    "zip",
];

pub static GLOBALS: LazyLock<Globals> = LazyLock::new(|| {
    let standard = Globals::extended_by(&[LibraryExtension::SetType]);
    let mut globals = GlobalsBuilder::new().with(additions).with(payments);
    globals.frozen_heap().add_reference(standard.heap());
    for (name, function) in standard.iter() {
        if FREE.contains(&name) {
            globals.set(name, function);
        } else if METERED.contains(&name) {
            globals.set(name, Builtin { function, parses_numbers: name == "int" });
        }
    }
    globals.build()
});

#[starlark_module]
fn additions(builder: &mut GlobalsBuilder) {
    fn sum<'v>(
        #[starlark(require = pos)] items: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        meter::weigh(items, heap)?;
        items.iterate(heap)?.try_fold(heap.alloc(0), |total, item| {
            meter::weigh(total, heap)?;
            total.add(bools::as_number(item, heap), heap)
        })
    }

    fn print<'v>(
        #[starlark(args)] values: UnpackTuple<Value<'v>>,
        heap: Heap<'v>,
    ) -> starlark::Result<NoneType> {
        let mut words = Vec::new();
        for value in values.items {
            meter::weigh(value, heap)?;
            words.push(value.to_str().replace(char::is_control, " "));
        }
        _ = writeln!(std::io::stderr(), "{}", words.join(" "));
        Ok(NoneType)
    }
}

/// The calls that [`rewrite`](super::rewrite) puts into a script.
#[starlark_module]
fn payments(builder: &mut GlobalsBuilder) {
    fn __vlab_weigh<'v>(
        #[starlark(require = pos)] value: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        meter::weigh(value, heap)?;
        Ok(value)
    }

    fn __vlab_equal<'v>(
        #[starlark(require = pos)] left: Value<'v>,
        #[starlark(require = pos)] right: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<bool> {
        // A comparison ends with the smaller operand, so either may pay for it.
        meter::weigh(right, heap)?;
        bools::equal(left, right, heap)
    }

    fn __vlab_in<'v>(
        #[starlark(require = pos)] item: Value<'v>,
        #[starlark(require = pos)] items: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<bool> {
        meter::weigh(item, heap)?;
        if !matches!(items.get_type(), "dict" | "set" | "range") {
            meter::weigh(items, heap)?;
        }
        bools::is_in(item, items, heap)
    }

    /// The right side of `+=` and `|=`, which change a list or a dict in place and copy the rest.
    fn __vlab_added<'v>(
        #[starlark(require = pos)] target: Value<'v>,
        #[starlark(require = pos)] value: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        if !matches!(target.get_type(), "list" | "dict") {
            meter::weigh(target, heap)?;
        }
        meter::weigh(value, heap)?;
        Ok(value)
    }

    fn __vlab_times<'v>(
        #[starlark(require = pos)] left: Value<'v>,
        #[starlark(require = pos)] right: Value<'v>,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        for (factor, other) in [(left, right), (right, left)] {
            let weight = meter::weigh(factor, heap)?;
            if matches!(factor.get_type(), "string" | "list" | "tuple") {
                let copies = other.unpack_i32().map_or(0, |copies| copies.max(0) as u64);
                meter::charge(copies.saturating_mul((weight - 1).max(1)), heap)?;
            }
        }
        left.mul(right, heap)
    }

    fn __vlab_method<'v>(
        #[starlark(require = pos)] receiver: Value<'v>,
        #[starlark(require = pos)] name: &str,
        heap: Heap<'v>,
    ) -> starlark::Result<Value<'v>> {
        let function = receiver.get_attr_error(name, heap)?;
        let cost = match (receiver.get_type(), name) {
            ("string", _) => Cost::TimesArguments,
            ("list", "index" | "remove") => Cost::Whole,
            (_, "add" | "append" | "extend" | "get" | "setdefault" | "update") => Cost::Nothing,
            ("dict", "pop") | ("set", "remove") => Cost::Removal,
            (_, "discard" | "insert" | "pop" | "popitem") => Cost::Shift,
            _ => Cost::Length,
        };
        Ok(heap.alloc_complex_no_freeze(Method { function, receiver, cost }))
    }
}

/// Calls `function`, once its arguments are weighed and `also` has charged what follows from
/// their weight.
fn call<'v>(
    function: Value<'v>,
    arguments: &Arguments<'v, '_>,
    eval: &mut Evaluator<'v, '_, '_>,
    also: impl FnOnce(u64) -> starlark::Result<()>,
) -> starlark::Result<Value<'v>> {
    let heap = eval.heap();
    let positional: SmallVec<[_; 4]> = arguments.positions(heap)?.collect();
    let mut named: Vec<_> =
        arguments.names_map()?.into_iter().map(|(name, value)| (name.as_str(), value)).collect();
    let mut weight = 0;
    for &value in positional.iter().chain(named.iter().map(|(_, value)| value)) {
        weight += meter::weigh(value, heap)?;
    }
    also(weight)?;
    for (name, value) in &mut named {
        if *name == "key" && value.get_type() == "function" {
            *value = heap.alloc_complex_no_freeze(SortKey { function: *value });
        }
    }
    meter::allow_extra_poll();
    eval.eval_function(function, &positional, &named)
}

/// A standard function that pays.
#[derive(Debug, ProvidesStaticType, NoSerialize, Allocative)]
struct Builtin {
    function: FrozenValue,
    parses_numbers: bool,
}

starlark_simple_value!(Builtin);

#[starlark_value(type = "function")]
impl<'v> StarlarkValue<'v> for Builtin {
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let heap = eval.heap();
        call(self.function.to_value(), arguments, eval, |weight| {
            let digits = if self.parses_numbers { weight } else { 0 };
            meter::charge((digits / 16).saturating_pow(2), heap)
        })
    }
}

/// What a method costs on account of the value that it belongs to.
#[derive(Clone, Copy, Debug, Trace, Allocative)]
enum Cost {
    Nothing,
    /// It moves the items along by one.
    Shift,
    /// It shifts too. If the item is missing, its error prints all the others.
    Removal,
    Length,
    Whole,
    /// As `join`, `replace` and `format` can.
    TimesArguments,
}

/// A bound method that pays.
#[derive(Debug, Trace, ProvidesStaticType, NoSerialize, Allocative)]
struct Method<'v> {
    function: Value<'v>,
    receiver: Value<'v>,
    cost: Cost,
}

impl<'v> Method<'v> {
    /// Whether the only argument is missing from the receiver.
    fn lacks_item(&self, arguments: &Arguments<'v, '_>, heap: Heap<'v>) -> starlark::Result<bool> {
        let positional: SmallVec<[_; 2]> = arguments.positions(heap)?.collect();
        Ok(positional.len() == 1 && !self.receiver.is_in(positional[0])?)
    }
}

#[starlark_value(type = "function")]
impl<'v> StarlarkValue<'v> for Method<'v> {
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        const ITEMS_SHIFTED_PER_STEP: u64 = 256;
        let heap = eval.heap();
        let length = || self.receiver.length().unwrap_or(0) as u64;
        let result = call(self.function, arguments, eval, |weight| {
            let steps = match self.cost {
                Cost::Nothing => 0,
                Cost::Removal if self.lacks_item(arguments, heap)? => {
                    meter::weigh(self.receiver, heap).map(|_| 0)?
                }
                Cost::Shift | Cost::Removal => length() / ITEMS_SHIFTED_PER_STEP,
                Cost::Length => length(),
                Cost::Whole => meter::weigh(self.receiver, heap).map(|_| 0)?,
                Cost::TimesArguments => meter::weigh(self.receiver, heap)?.saturating_mul(weight),
            };
            meter::charge(steps, heap)
        })?;
        // A string's iterator would hide its length from the meter.
        if result.get_type() == "iterator" {
            return Ok(heap.alloc(AllocList(result.iterate(heap)?)));
        }
        Ok(result)
    }
}

/// The `key` of `sorted`, `min` or `max`. Its results are compared, so they pay.
#[derive(Debug, Trace, ProvidesStaticType, NoSerialize, Allocative)]
struct SortKey<'v> {
    function: Value<'v>,
}

#[starlark_value(type = "function")]
impl<'v> StarlarkValue<'v> for SortKey<'v> {
    fn invoke(
        &self,
        _: Value<'v>,
        arguments: &Arguments<'v, '_>,
        eval: &mut Evaluator<'v, '_, '_>,
    ) -> starlark::Result<Value<'v>> {
        let key = call(self.function, arguments, eval, |_| Ok(()))?;
        meter::weigh(key, eval.heap())?;
        Ok(key)
    }
}

impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.function.fmt(f)
    }
}

impl fmt::Display for Method<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<method>")
    }
}

impl fmt::Display for SortKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<key>")
    }
}
