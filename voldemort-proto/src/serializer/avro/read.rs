//! Avro bytes, written in one schema, to JSON in another.
//!
//! The two schemas are walked side by side, so a value never loses its type on the way.

use std::mem::discriminant;

use bytes::Buf;
use serde_json::{Map, Value};

use super::schema::{Field, Schema, Type, TypeId};
use super::{MAX_DEPTH, union, write};
use crate::serializer::value::{MAX_ITEMS, float_value, widened};

type Read<T = Value> = Result<T, String>;

const CUT_SHORT: &str = "the value ends before its schema does";

/// Like Java, it passes over any bytes after the value.
pub fn read(older: &Schema, newer: &Schema, bytes: &[u8]) -> Read {
    let mut input = Input { bytes, items: 0 };
    Reader { older, newer, depth: 0 }.read(&mut input, older.root(), newer.root())
}

struct Input<'a> {
    bytes: &'a [u8],
    /// How many values have been made. A null takes no bytes, so the input does not bound that.
    items: usize,
}

impl<'a> Input<'a> {
    fn count(&mut self, items: usize) -> Read<()> {
        self.items += items;
        if self.items > MAX_ITEMS {
            return Err(format!("the value has over {MAX_ITEMS} items"));
        }
        Ok(())
    }

    fn long(&mut self) -> Read<i64> {
        let zigzag = prost::encoding::decode_varint(&mut self.bytes).map_err(|_| CUT_SHORT)?;
        Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        Ok(self.bytes.split_off(..length).ok_or(CUT_SHORT)?)
    }

    fn blob(&mut self) -> Read<&'a [u8]> {
        let length = self.long()?.try_into().map_err(|_| "a length is negative")?;
        self.take(length)
    }

    fn text(&mut self) -> Read<&'a str> {
        str::from_utf8(self.blob()?).map_err(|error| format!("a string is not UTF-8: {error}"))
    }

    fn byte_list(&mut self, bytes: &[u8]) -> Read {
        self.count(bytes.len())?;
        Ok(bytes.into())
    }

    /// A union's branch, or an enum's symbol.
    fn one_of<'c, T>(&mut self, choices: &'c [T]) -> Read<&'c T> {
        let index = self.long()?;
        let choice = usize::try_from(index).ok().and_then(|index| choices.get(index));
        choice.ok_or_else(|| format!("there is no choice {index} among {}", choices.len()))
    }

    /// Has `read` take each item of an array or a map.
    fn blocks(&mut self, mut read: impl FnMut(&mut Self) -> Read<()>) -> Read<()> {
        loop {
            let count = self.long()?;
            if count == 0 {
                return Ok(());
            }
            // A negative count is followed by the block's size in bytes.
            if count < 0 {
                self.long()?;
            }
            (0..count.unsigned_abs()).try_for_each(|_| read(self))?;
        }
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    /// The schema that the bytes were written in.
    older: &'a Schema,
    newer: &'a Schema,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn read(self, input: &mut Input, from: TypeId, to: TypeId) -> Read {
        if self.depth > MAX_DEPTH {
            return Err(format!("the value nests more than {MAX_DEPTH} deep"));
        }
        let inner = Self { depth: self.depth + 1, ..self };
        let (old, new) = (&self.older[from], &self.newer[to]);
        if let Type::Union(branches) = old {
            let branch = *input.one_of(branches)?;
            return self.read(input, branch, to);
        }
        input.count(1)?;
        Ok(match (old, new) {
            (_, Type::Union(branches)) => {
                let index = self.branch_for(old, branches).ok_or_else(|| mismatch(old, new))?;
                union::show(self.newer, branches, index, inner.read(input, from, branches[index])?)
            }
            (Type::Null, Type::Null) => Value::Null,
            (Type::Boolean, Type::Boolean) => (input.take(1)? == [1]).into(),
            (Type::Int | Type::Long | Type::Float | Type::Double, _) => number(input, old, new)?,
            (Type::String, Type::String) => input.text()?.into(),
            (Type::Bytes, Type::Bytes) => {
                let bytes = input.blob()?;
                input.byte_list(bytes)?
            }
            (Type::Fixed(_, size), Type::Fixed(_, new_size))
                if size == new_size && self.is_renamed_to(old, new) =>
            {
                let bytes = input.take(*size)?;
                input.byte_list(bytes)?
            }
            (Type::Enum(_, symbols), Type::Enum(name, known)) if self.is_renamed_to(old, new) => {
                let symbol = input.one_of(symbols)?;
                if !known.contains(symbol) {
                    return Err(format!("the newest {name} has no symbol {symbol}"));
                }
                symbol.as_str().into()
            }
            (Type::Array(from), Type::Array(to)) => {
                let mut items = Vec::new();
                input.blocks(|input| inner.read(input, *from, *to).map(|item| items.push(item)))?;
                items.into()
            }
            (Type::Map(from), Type::Map(to)) => {
                let mut entries = Map::new();
                input.blocks(|input| {
                    let key = input.text()?.to_owned();
                    entries.insert(key, inner.read(input, *from, *to)?);
                    Ok(())
                })?;
                entries.into()
            }
            // Outside a union, Java does not ask that the records' names agree.
            (Type::Record(_, fields), Type::Record(_, new_fields)) => {
                inner.record(input, old, fields, new_fields)?
            }
            _ => return Err(mismatch(old, new)),
        })
    }

    fn record(self, input: &mut Input, old: &Type, fields: &[Field], new_fields: &[Field]) -> Read {
        let mut values = vec![None; new_fields.len()];
        for field in fields {
            let name = self.new_name_of(old, field);
            let read = match new_fields.iter().position(|new| new.name == name) {
                Some(place) => self
                    .read(input, field.type_id, new_fields[place].type_id)
                    .map(|value| values[place] = Some(value)),
                None => {
                    let skipper = Self { newer: self.older, ..self };
                    skipper.read(input, field.type_id, field.type_id).map(drop)
                }
            };
            read.map_err(|why| format!("field {name:?}: {why}"))?;
        }
        let entries = new_fields.iter().zip(values).map(|(field, value)| {
            let value = value.map_or_else(|| self.default_of(field, input), Ok);
            let value = value.map_err(|why| format!("field {:?}: {why}", field.name))?;
            Ok((field.name.clone(), value))
        });
        entries.collect::<Read<Map<_, _>>>().map(Value::Object)
    }

    /// A default is spelt otherwise than a value, so it is written and read back.
    fn default_of(self, field: &Field, input: &mut Input) -> Read {
        let default = field.default.as_ref().ok_or("it is new, and has no default")?;
        let bytes = write::default(self.newer, field.type_id, default)?;
        let mut written = Input { bytes: &bytes, items: input.items };
        let reader = Self { older: self.newer, ..self };
        let value = reader.read(&mut written, field.type_id, field.type_id);
        input.items = written.items;
        value
    }

    /// The type as the newer schema calls it. Within one schema, aliases play no part.
    fn successor_of(self, old: &'a Type) -> &'a Type {
        if std::ptr::eq(self.older, self.newer) {
            return old;
        }
        self.newer.successor_of(old).unwrap_or(old)
    }

    /// Java compares names without their namespaces.
    fn is_renamed_to(self, old: &Type, new: &Type) -> bool {
        self.successor_of(old).short_name() == new.short_name()
    }

    fn new_name_of(self, record: &'a Type, field: &'a Field) -> &'a str {
        let successor = self.successor_of(record);
        if let Type::Record(_, new_fields) = successor
            && !std::ptr::eq(successor, record)
            && let Some(heir) = new_fields.iter().find(|new| new.aliases.contains(&field.name))
        {
            return &heir.name;
        }
        &field.name
    }

    /// The branch of the same type, or else the first that a number can be promoted to.
    fn branch_for(self, old: &Type, branches: &[TypeId]) -> Option<usize> {
        let find =
            |fits: &dyn Fn(&Type) -> bool| branches.iter().position(|&id| fits(&self.newer[id]));
        let is_alike = |new: &Type| discriminant(old) == discriminant(new);
        let is_promotion = |new: &Type| {
            matches!(
                (old, new),
                (Type::Int, Type::Long) | (Type::Int | Type::Long | Type::Float, Type::Double)
            )
        };
        find(&|new| is_alike(new) && self.successor_of(old).name() == new.name())
            .or_else(|| find(&|new| is_alike(new) && self.is_renamed_to(old, new)))
            .or_else(|| find(&is_promotion))
    }
}

/// Avro 1.4 makes a double of any number, and a long of any but a float, which it would garble.
fn number(input: &mut Input, old: &Type, new: &Type) -> Read {
    let fraction = match old {
        Type::Float => f64::from(input.take(4)?.get_f32_le()),
        Type::Double => input.take(8)?.get_f64_le(),
        _ => {
            let whole = input.long()?;
            return match (old, new) {
                (Type::Int, _) if i32::try_from(whole).is_err() => {
                    Err("an int is too large".into())
                }
                (Type::Int, Type::Int) | (_, Type::Long) => Ok(whole.into()),
                (_, Type::Double) => Ok(float_value(whole as f64)),
                _ => Err(mismatch(old, new)),
            };
        }
    };
    match (old, new) {
        (Type::Float, Type::Float) => Ok(float_value(widened(fraction as f32))),
        (_, Type::Double) => Ok(float_value(fraction)),
        (Type::Double, Type::Long) => Ok((fraction as i64).into()),
        _ => Err(mismatch(old, new)),
    }
}

fn mismatch(old: &Type, new: &Type) -> String {
    format!("the stored {} does not fit the newest schema's {}", old.name(), new.name())
}
