//! A union's value in JSON: plain where that tells its branch, and otherwise `{"branch": value}`.

use serde_json::{Value, json};

use super::schema::{Schema, Type, TypeId};
use crate::serializer::value::{bytes_of, float, widened};

/// How `value`, which is of the branch at `index`, is shown.
pub fn show(schema: &Schema, branches: &[TypeId], index: usize, value: Value) -> Value {
    let is_rival = |other: usize| other != index && could_show(&schema[branches[other]], &value);
    if (0..branches.len()).any(is_rival) || named(schema, branches, &value).is_some() {
        return json!({ schema[branches[index]].name(): value });
    }
    value
}

/// The branches that `value` may be meant for, the likeliest first, each with what it would take.
pub fn candidates<'a>(
    schema: &Schema,
    branches: &[TypeId],
    value: &'a Value,
) -> Vec<(usize, &'a Value)> {
    let mut plain: Vec<_> = (0..branches.len()).map(|index| (index, value)).collect();
    plain.sort_by_cached_key(|&(index, _)| misfit(&schema[branches[index]], value));
    named(schema, branches, value).into_iter().chain(plain).collect()
}

/// The branch that `{"branch": value}` names, with or without its namespace, and that value.
fn named<'a>(schema: &Schema, branches: &[TypeId], value: &'a Value) -> Option<(usize, &'a Value)> {
    let (name, inner) = value.as_object().filter(|object| object.len() == 1)?.iter().next()?;
    let exact = branches.iter().position(|&id| schema[id].name() == name);
    let index = exact.or_else(|| branches.iter().position(|&id| schema[id].short_name() == name));
    Some((index?, inner))
}

/// Whether some value of this type looks like `value`, leaving aside what it has inside.
fn could_show(kind: &Type, value: &Value) -> bool {
    match (kind, value) {
        (Type::Null, Value::Null)
        | (Type::Boolean, Value::Bool(_))
        | (Type::String, Value::String(_))
        | (Type::Array(_), Value::Array(_))
        | (Type::Map(_), Value::Object(_)) => true,
        // Many tools turn 7.0 into 7.
        (Type::Int, _) => whole(value).is_some_and(|number| f64::from(number as i32) == number),
        (Type::Long, _) => whole(value).is_some_and(|number| number.abs() <= i64::MAX as f64),
        (Type::Float | Type::Double, _) if value.is_i64() => false,
        (Type::Float, _) => float(value).is_ok_and(|it| it.is_nan() || widened(it as f32) == it),
        (Type::Double, _) => float(value).is_ok(),
        (Type::Enum(_, symbols), Value::String(symbol)) => symbols.contains(symbol),
        (Type::Bytes, _) => bytes_of(value).is_ok(),
        (Type::Fixed(_, size), _) => bytes_of(value).is_ok_and(|bytes| bytes.len() == *size),
        (Type::Record(_, fields), Value::Object(given)) => {
            fields.len() == given.len() && fields.iter().all(|it| given.contains_key(&it.name))
        }
        _ => false,
    }
}

fn whole(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| number.fract() == 0.0)
}

/// Low for a branch that gives `value` back just as it is, and next for one that could take it.
fn misfit(kind: &Type, value: &Value) -> u8 {
    match (kind, value) {
        // A float would round what a double keeps, and a map takes any record.
        (Type::Float | Type::Map(_), _) if could_show(kind, value) => 1,
        _ if could_show(kind, value) => 0,
        (Type::Record(_, fields), Value::Object(given))
            if given.keys().all(|name| fields.iter().any(|field| field.name == *name)) =>
        {
            2
        }
        (Type::Record(..), Value::Object(_)) | (Type::Double, Value::Number(_)) => 3,
        (Type::Null, _) => 5,
        _ => 4,
    }
}
