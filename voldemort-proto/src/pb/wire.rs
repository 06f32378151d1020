//! Protobuf fields, read in place and written straight into a frame.
//!
//! Data requests and their replies go through here. As prost's messages, each of them would cost
//! several allocations and a reference count for every field.

use std::fmt::Display;

use prost::encoding::{DecodeContext, WireType, decode_varint, encoded_len_varint, skip_field};

use crate::clock::Entries;
use crate::{ClockError, VectorClock, Versioned};

/// Why bytes are not the message that was expected.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(Box<str>);

impl Malformed {
    #[cold]
    pub fn new(reason: impl Display) -> Self {
        Self(reason.to_string().into())
    }
}

/// The fields of one message. Each tag must be followed by one read or by a skip.
pub struct Fields<'a> {
    rest: &'a [u8],
    /// The tag and the wire type of the field at hand.
    key: u64,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn of(message: &'a [u8]) -> Self {
        Self { rest: message, key: 0 }
    }

    /// A tag has 29 bits. As a `u32` it would be packed into the result, at a third of a field's cost.
    #[inline(always)]
    pub fn next_tag(&mut self) -> Result<Option<u64>, Malformed> {
        if self.rest.is_empty() {
            return Ok(None);
        }
        self.key = self.varint()?;
        if self.key > u32::MAX.into() {
            return Err(Malformed::new("a tag is too large"));
        }
        Ok(Some(self.key >> 3))
    }

    #[inline(always)]
    pub fn number(&mut self) -> Result<i64, Malformed> {
        self.expect(WireType::Varint)?;
        self.varint().map(u64::cast_signed)
    }

    /// Bytes, or an embedded message.
    #[inline(always)]
    pub fn bytes(&mut self) -> Result<&'a [u8], Malformed> {
        self.expect(WireType::LengthDelimited)?;
        let length = self.varint()?;
        let bytes = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        bytes.ok_or_else(|| Malformed::new("a field is longer than its message"))
    }

    #[inline(always)]
    pub fn skip(&mut self) -> Result<(), Malformed> {
        self.rest = after_field(self.key, self.rest)?;
        Ok(())
    }

    #[inline(always)]
    fn expect(&self, wire_type: WireType) -> Result<(), Malformed> {
        if self.key & 7 != wire_type as u64 {
            return Err(Malformed::new("a field has the wrong wire type"));
        }
        Ok(())
    }

    #[inline(always)]
    fn varint(&mut self) -> Result<u64, Malformed> {
        if let [short @ ..0x80, rest @ ..] = self.rest {
            self.rest = rest;
            return Ok((*short).into());
        }
        let mut rest = self.rest;
        let number = decode_varint(&mut rest).map_err(Malformed::new)?;
        self.rest = rest;
        Ok(number)
    }
}

/// What follows a field of no interest. Only such fields can have tag 0 or an unknown wire type.
#[cold]
fn after_field(key: u64, mut rest: &[u8]) -> Result<&[u8], Malformed> {
    let wire_type = WireType::try_from(key & 7).map_err(Malformed::new)?;
    let tag = (key >> 3) as u32;
    if tag == 0 {
        return Err(Malformed::new("a field has the tag 0"));
    }
    skip_field(wire_type, tag, &mut rest, DecodeContext::default()).map_err(Malformed::new)?;
    Ok(rest)
}

/// A version as it is read. Protobuf merges an embedded message that comes twice.
#[derive(Default)]
pub struct VersionParts<'a> {
    value: &'a [u8],
    entries: Entries,
    timestamp: i64,
}

impl<'a> VersionParts<'a> {
    /// Reads a [`Versioned`](super::Versioned) message.
    pub fn merge_versioned(&mut self, message: &'a [u8]) -> Result<(), Malformed> {
        let mut fields = Fields::of(message);
        while let Some(tag) = fields.next_tag()? {
            match tag {
                1 => self.value = fields.bytes()?,
                2 => self.merge_clock(fields.bytes()?)?,
                _ => fields.skip()?,
            }
        }
        Ok(())
    }

    /// Reads a [`VectorClock`](super::VectorClock) message.
    pub fn merge_clock(&mut self, message: &[u8]) -> Result<(), Malformed> {
        let mut fields = Fields::of(message);
        while let Some(tag) = fields.next_tag()? {
            match tag {
                1 => self.entries.push(read_entry(fields.bytes()?)?),
                2 => self.timestamp = fields.number()?,
                _ => fields.skip()?,
            }
        }
        Ok(())
    }

    #[inline]
    pub fn finish(self) -> Versioned<&'a [u8]> {
        let clock = VectorClock::of_unchecked(self.entries).with_timestamp(self.timestamp);
        Versioned { value: self.value, clock }
    }
}

#[inline(always)]
fn read_entry(message: &[u8]) -> Result<(u16, u64), Malformed> {
    let mut id = 0;
    let mut counter = 0;
    let mut fields = Fields::of(message);
    while let Some(tag) = fields.next_tag()? {
        match tag {
            1 => id = fields.number()? as i32,
            2 => counter = fields.number()?,
            _ => fields.skip()?,
        }
    }
    clock_entry(id, counter).map_err(Malformed::new)
}

/// Takes any entry that can be represented, even if it is not safe to write.
#[inline]
pub fn clock_entry(id: i32, counter: i64) -> Result<(u16, u64), ClockError> {
    if !(0..=VectorClock::MAX_ID.into()).contains(&id) {
        return Err(ClockError::Id(id.into()));
    }
    Ok((id as u16, u64::try_from(counter).map_err(|_| ClockError::Counter(counter.into()))?))
}

/// The size of a field that holds `number`. Every tag of pb0 fits in one byte.
#[inline]
pub fn number_size(number: u64) -> usize {
    1 + encoded_len_varint(number)
}

/// The size of a field that holds `length` bytes.
#[inline]
pub fn field_size(length: usize) -> usize {
    number_size(length as u64) + length
}

#[inline(always)]
fn put_varint(tag: u8, wire_type: WireType, mut number: u64, out: &mut Vec<u8>) {
    let key = tag << 3 | wire_type as u8;
    if number < 0x80 {
        return out.extend_from_slice(&[key, number as u8]);
    }
    out.push(key);
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline]
pub fn put_number(tag: u8, number: u64, out: &mut Vec<u8>) {
    put_varint(tag, WireType::Varint, number, out);
}

/// Begins a field whose `length` bytes the caller writes next.
#[inline]
pub fn open_field(tag: u8, length: usize, out: &mut Vec<u8>) {
    put_varint(tag, WireType::LengthDelimited, length as u64, out);
}

#[inline]
pub fn put_bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    open_field(tag, bytes.len(), out);
    out.extend_from_slice(bytes);
}

fn entry_length(&(id, counter): &(u16, u64)) -> usize {
    number_size(id.into()) + number_size(counter)
}

pub fn clock_length(clock: &VectorClock) -> usize {
    let entries = clock.entries().iter().map(|entry| field_size(entry_length(entry)));
    entries.sum::<usize>() + number_size(clock.timestamp().cast_unsigned())
}

pub fn put_clock(tag: u8, clock: &VectorClock, out: &mut Vec<u8>) {
    open_field(tag, clock_length(clock), out);
    for entry @ &(id, counter) in clock.entries() {
        open_field(1, entry_length(entry), out);
        put_number(1, id.into(), out);
        put_number(2, counter, out);
    }
    put_number(2, clock.timestamp().cast_unsigned(), out);
}

pub fn versioned_length(value: &[u8], clock: &VectorClock) -> usize {
    field_size(value.len()) + field_size(clock_length(clock))
}

pub fn put_versioned(tag: u8, value: &[u8], clock: &VectorClock, out: &mut Vec<u8>) {
    open_field(tag, versioned_length(value, clock), out);
    put_bytes(1, value, out);
    put_clock(2, clock, out);
}
