//! A script's state as the text of its record: a Starlark literal, such as `(3, "a", [None])`.

use std::fmt::Write;

use num_bigint::BigInt;
use smallvec::SmallVec;
use starlark::values::dict::{AllocDict, DictRef};
use starlark::values::float::StarlarkFloat;
use starlark::values::list::{AllocList, ListRef};
use starlark::values::tuple::{AllocTuple, TupleRef};
use starlark::values::{Heap, Value, ValueLike};

use super::meter::MAX_NESTING;

pub const MAX_BYTES: usize = 64 * 1024;

/// Why a value is no state. It completes "step returned ...".
#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("a value of more than {MAX_BYTES} bytes")]
    TooLarge,
    #[error("a value that contains itself, or is nested more than {MAX_NESTING} deep")]
    TooDeep,
    #[error("a dict with a key of type {0}; the keys must be strings")]
    Key(&'static str),
    #[error("nan, which is not equal to itself")]
    NotANumber,
    #[error(
        "a value of type {0}, where only None, bools, numbers, strings, lists, tuples and dicts \
         can be stored"
    )]
    Type(&'static str),
}

pub fn encode(value: Value<'_>) -> Result<String, Unfit> {
    let mut text = String::new();
    write(value, &mut text, 0)?;
    Ok(text)
}

fn write(value: Value<'_>, text: &mut String, depth: usize) -> Result<(), Unfit> {
    if let Some(string) = value.unpack_str() {
        if string.len() > MAX_BYTES {
            return Err(Unfit::TooLarge);
        }
        _ = write!(text, "{}", serde_json::Value::from(string));
    } else if matches!(value.get_type(), "int" | "bool" | "NoneType") {
        value.collect_repr(text);
    } else if let Some(StarlarkFloat(number)) = value.downcast_ref() {
        if number.is_nan() {
            return Err(Unfit::NotANumber);
        }
        _ = write!(text, "{number:?}");
    } else if depth == MAX_NESTING {
        return Err(Unfit::TooDeep);
    } else if let Some(tuple) = TupleRef::from_value(value) {
        write_items("(", tuple.content(), text, depth)?;
        text.push_str(if tuple.len() == 1 { ",)" } else { ")" });
    } else if let Some(list) = ListRef::from_value(value) {
        write_items("[", list.content(), text, depth)?;
        text.push(']');
    } else if let Some(dict) = DictRef::from_value(value) {
        text.push('{');
        for (index, (key, item)) in dict.iter().enumerate() {
            key.unpack_str().ok_or(Unfit::Key(key.get_type()))?;
            text.push_str(if index == 0 { "" } else { ", " });
            write(key, text, depth + 1)?;
            text.push_str(": ");
            write(item, text, depth + 1)?;
        }
        text.push('}');
    } else {
        return Err(Unfit::Type(value.get_type()));
    }
    if text.len() > MAX_BYTES { Err(Unfit::TooLarge) } else { Ok(()) }
}

fn write_items(
    opening: &str,
    items: &[Value<'_>],
    text: &mut String,
    depth: usize,
) -> Result<(), Unfit> {
    text.push_str(opening);
    for (index, &item) in items.iter().enumerate() {
        text.push_str(if index == 0 { "" } else { ", " });
        write(item, text, depth + 1)?;
    }
    Ok(())
}

/// `None` if the record is no state.
pub fn decode<'v>(record: &[u8], heap: Heap<'v>) -> Option<Value<'v>> {
    if record.len() > MAX_BYTES {
        return None;
    }
    let mut reader = Reader { rest: str::from_utf8(record).ok()?, heap };
    let value = reader.value(0)?;
    reader.rest.trim_ascii().is_empty().then_some(value)
}

struct Reader<'a, 'v> {
    rest: &'a str,
    heap: Heap<'v>,
}

impl<'v> Reader<'_, 'v> {
    fn take(&mut self, sign: char) -> bool {
        self.rest = self.rest.trim_ascii_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value<'v>> {
        self.rest = self.rest.trim_ascii_start();
        let heap = self.heap;
        match self.rest.as_bytes().first()? {
            b'"' => self.string(),
            b'(' | b'[' | b'{' if depth == MAX_NESTING => None,
            b'(' => Some(heap.alloc(AllocTuple(self.items(')', |item| item.value(depth + 1))?))),
            b'[' => Some(heap.alloc(AllocList(self.items(']', |item| item.value(depth + 1))?))),
            b'{' => Some(heap.alloc(AllocDict(self.items('}', |entry| entry.entry(depth + 1))?))),
            _ => self.word(),
        }
    }

    fn items<T>(
        &mut self,
        closing: char,
        read: impl Fn(&mut Self) -> Option<T>,
    ) -> Option<SmallVec<[T; 4]>> {
        self.rest = &self.rest[1..];
        let mut items = SmallVec::new();
        while !self.take(closing) {
            items.push(read(self)?);
            if !self.take(',') {
                return self.take(closing).then_some(items);
            }
        }
        Some(items)
    }

    fn entry(&mut self, depth: usize) -> Option<(Value<'v>, Value<'v>)> {
        let key = self.string()?;
        self.take(':').then_some(())?;
        Some((key, self.value(depth)?))
    }

    fn string(&mut self) -> Option<Value<'v>> {
        let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
        let string = strings.next()?.ok()?;
        self.rest = &self.rest[strings.byte_offset()..];
        Some(self.heap.alloc(string))
    }

    fn word(&mut self) -> Option<Value<'v>> {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
        let (word, rest) = self.rest.split_at(self.rest.bytes().take_while(is_in_word).count());
        self.rest = rest;
        Some(match word {
            "None" => Value::new_none(),
            "True" => Value::new_bool(true),
            "False" => Value::new_bool(false),
            _ => match word.parse::<i64>() {
                Ok(number) => self.heap.alloc(number),
                Err(_) => match word.parse::<BigInt>() {
                    Ok(number) => self.heap.alloc(number),
                    Err(_) => self.heap.alloc(word.parse::<f64>().ok().filter(|n| !n.is_nan())?),
                },
            },
        })
    }
}
