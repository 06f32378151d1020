//! JSON to Avro bytes.

use bytes::BufMut;
use serde_json::{Map, Value};

use super::schema::{Field, Schema, Type, TypeId};
use super::{MAX_DEPTH, union};
use crate::serializer::value::{MAX_ITEMS, Written, bytes_of, float, mismatch};

pub fn write(out: &mut Vec<u8>, schema: &Schema, value: &Value) -> Written {
    Writer { schema, is_default: false, depth: 0 }.write(out, schema.root(), value)
}

/// The bytes of a field's default.
pub fn default(schema: &Schema, id: TypeId, default: &Value) -> Written<Vec<u8>> {
    let mut out = Vec::new();
    Writer { schema, is_default: true, depth: 0 }.write(&mut out, id, default)?;
    Ok(out)
}

#[derive(Clone, Copy)]
struct Writer<'a> {
    schema: &'a Schema,
    /// Whether the value is a field's default, with which Java is lenient.
    is_default: bool,
    depth: usize,
}

impl Writer<'_> {
    fn write(self, out: &mut Vec<u8>, id: TypeId, value: &Value) -> Written {
        if self.depth > MAX_DEPTH {
            return Err(format!("the value nests more than {MAX_DEPTH} deep"));
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let kind = &self.schema[id];
        match (kind, value) {
            (Type::Null, Value::Null) => {}
            (Type::Boolean, Value::Bool(truth)) => out.put_u8((*truth).into()),
            (Type::Int, _)
                if let Some(number) = self.whole(value)
                    && i32::try_from(number).is_ok() =>
            {
                put_long(out, number);
            }
            (Type::Long, _) if let Some(number) = self.whole(value) => put_long(out, number),
            (Type::Float, _)
                if let Ok(exact) = float(value)
                    && (exact as f32).is_finite() == exact.is_finite() =>
            {
                out.put_f32_le(exact as f32);
            }
            (Type::Double, _) => out.put_f64_le(float(value)?),
            (Type::String, Value::String(text)) => put_blob(out, text.as_bytes()),
            (Type::Bytes, _) => put_blob(out, &bytes(value)?),
            (&Type::Fixed(_, size), _) => {
                let bytes = bytes(value)?;
                if bytes.len() != size && !(self.is_default && size <= MAX_ITEMS) {
                    return Err(format!("expected {size} bytes, found {}", bytes.len()));
                }
                out.extend(bytes.into_iter().chain(std::iter::repeat(0)).take(size));
            }
            (Type::Enum(_, symbols), Value::String(symbol)) => {
                let unknown = || format!("{symbol:?} is not one of {}", symbols.join(", "));
                let index = symbols.iter().position(|known| known == symbol);
                put_count(out, index.ok_or_else(unknown)?);
            }
            (&Type::Array(id), Value::Array(items)) => {
                put_block(out, items.iter().enumerate(), |out, (index, item)| {
                    inner.write(out, id, item).map_err(|why| format!("item {index}: {why}"))
                })?;
            }
            (&Type::Map(id), Value::Object(entries)) => {
                put_block(out, entries.iter(), |out, (name, entry)| {
                    put_blob(out, name.as_bytes());
                    inner.write(out, id, entry).map_err(|why| format!("{name:?}: {why}"))
                })?;
            }
            // To Java, a default of null is an empty array or map.
            (Type::Array(_) | Type::Map(_), Value::Null) if self.is_default => put_count(out, 0),
            (Type::Record(_, fields), Value::Object(given)) => inner.record(out, fields, given)?,
            (Type::Union(branches), _) => inner.union(out, branches, value)?,
            _ => return Err(mismatch(kind.name(), value)),
        }
        Ok(())
    }

    fn whole(self, value: &Value) -> Option<i64> {
        match value.as_f64() {
            Some(fraction) if self.is_default && value.is_f64() => Some(fraction as i64),
            _ => value.as_i64(),
        }
    }

    fn record(self, out: &mut Vec<u8>, fields: &[Field], given: &Map<String, Value>) -> Written {
        let is_unknown = |name: &&String| fields.iter().all(|field| field.name != **name);
        if let Some(extra) = given.keys().find(is_unknown)
            && !self.is_default
        {
            return Err(format!("the schema has no field {extra:?}"));
        }
        fields.iter().try_for_each(|Field { name, type_id, default, .. }| {
            let written = match (given.get(name), default) {
                (Some(value), _) => self.write(out, *type_id, value),
                (None, Some(default)) => {
                    Self { is_default: true, ..self }.write(out, *type_id, default)
                }
                // Java writes null for a field that was never set.
                (None, None) => {
                    let null = self.write(out, *type_id, &Value::Null);
                    return null.map_err(|_| format!("field {name:?} is missing"));
                }
            };
            written.map_err(|why| format!("field {name:?}: {why}"))
        })
    }

    fn union(self, out: &mut Vec<u8>, branches: &[TypeId], value: &Value) -> Written {
        // A default is of the first branch. Java fails on one that is not, and we try the others.
        let candidates = if self.is_default {
            (0..branches.len()).map(|index| (index, value)).collect()
        } else {
            union::candidates(self.schema, branches, value)
        };
        let start = out.len();
        let mut first_problem = None;
        for (index, value) in candidates {
            put_count(out, index);
            match self.write(out, branches[index], value) {
                Ok(()) => return Ok(()),
                Err(problem) => first_problem.get_or_insert(problem),
            };
            out.truncate(start);
        }
        Err(first_problem.unwrap_or_else(|| "the union has no branches".to_owned()))
    }
}

/// A list of numbers, or Avro's own spelling: a string in which each character is one byte.
fn bytes(value: &Value) -> Written<Vec<u8>> {
    let Value::String(text) = value else { return bytes_of(value) };
    let bytes = text.chars().map(|character| {
        u8::try_from(character)
            .map_err(|_| format!("{character:?} is no byte; write \\u0000 to \\u00ff, or a list"))
    });
    bytes.collect()
}

fn put_long(out: &mut Vec<u8>, number: i64) {
    let zigzag = (number << 1) ^ (number >> 63);
    prost::encoding::encode_varint(zigzag.cast_unsigned(), out);
}

fn put_count(out: &mut Vec<u8>, count: usize) {
    put_long(out, count as i64);
}

fn put_blob(out: &mut Vec<u8>, bytes: &[u8]) {
    put_count(out, bytes.len());
    out.put_slice(bytes);
}

/// All the items in one block, and then the empty block that ends an array or a map.
fn put_block<T>(
    out: &mut Vec<u8>,
    mut items: impl ExactSizeIterator<Item = T>,
    mut put: impl FnMut(&mut Vec<u8>, T) -> Written,
) -> Written {
    if items.len() > 0 {
        put_count(out, items.len());
    }
    items.try_for_each(|item| put(out, item))?;
    put_count(out, 0);
    Ok(())
}
