//! In Python `True` is the number 1, and in Starlark it is not. Where the two languages would give
//! different answers to `==` or `in`, a script gets an error and neither answer.

use passive_program::ProgramError;
use starlark::values::dict::DictRef;
use starlark::values::list::ListRef;
use starlark::values::tuple::TupleRef;
use starlark::values::{Heap, Value};

pub fn as_number<'v>(value: Value<'v>, heap: Heap<'v>) -> Value<'v> {
    value.unpack_bool().map_or(value, |flag| heap.alloc(i32::from(flag)))
}

pub fn equal<'v>(left: Value<'v>, right: Value<'v>, heap: Heap<'v>) -> starlark::Result<bool> {
    let is_equal = left.equals(right)?;
    if !is_equal && is_equal_in_python(left, right, heap) {
        return Err(mixed());
    }
    Ok(is_equal)
}

pub fn is_in<'v>(item: Value<'v>, items: Value<'v>, heap: Heap<'v>) -> starlark::Result<bool> {
    if items.is_in(item)? {
        return Ok(true);
    }
    let is_in_python = match (sequence(items), item.unpack_bool(), item.unpack_i32()) {
        (Some(items), ..) => items.iter().any(|&other| is_equal_in_python(item, other, heap)),
        (None, Some(_), _) => items.is_in(as_number(item, heap))?,
        (None, None, Some(number @ (0 | 1))) => items.is_in(Value::new_bool(number == 1))?,
        _ => false,
    };
    if is_in_python { Err(mixed()) } else { Ok(false) }
}

fn sequence<'v>(value: Value<'v>) -> Option<&'v [Value<'v>]> {
    let tuple = TupleRef::from_value(value).map(TupleRef::content);
    tuple.or_else(|| ListRef::from_value(value).map(ListRef::content))
}

fn is_equal_in_python<'v>(left: Value<'v>, right: Value<'v>, heap: Heap<'v>) -> bool {
    if let (Some(lefts), Some(rights)) = (sequence(left), sequence(right)) {
        return left.get_type() == right.get_type()
            && lefts.len() == rights.len()
            && lefts.iter().zip(rights).all(|(&a, &b)| is_equal_in_python(a, b, heap));
    }
    if let (Some(lefts), Some(rights)) = (DictRef::from_value(left), DictRef::from_value(right)) {
        return lefts.len() == rights.len()
            && rights.iter().all(|(key, b)| {
                lefts.get(key).ok().flatten().is_some_and(|a| is_equal_in_python(a, b, heap))
            });
    }
    as_number(left, heap).equals(as_number(right, heap)).unwrap_or(false)
}

fn mixed() -> starlark::Error {
    starlark::Error::new_native(ProgramError::new(
        "this compares a bool with a number, and True is not 1 here; write int(x) or bool(x)",
    ))
}
