//! How each kind of value is laid out. Numbers are big-endian.

use std::borrow::Cow;

use bytes::{Buf, BufMut, BytesMut};

use super::BadFrame;
use crate::report::Announcement;
use crate::{Edge, Intent, Section};

/// Who is calling, and for which monitor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Hello {
    pub client: u32,
    pub incarnation: u32,
    /// Rises with each connection that this incarnation tries.
    pub dial: u64,
    pub shard: u32,
    pub shards: u32,
    pub run: String,
}

pub(super) trait Field: Sized {
    fn put(&self, out: &mut BytesMut);
    fn get(input: &mut &[u8]) -> Result<Self, BadFrame>;
}

macro_rules! numbers {
    ($($number:ty),+) => {$(
        impl Field for $number {
            fn put(&self, out: &mut BytesMut) {
                out.extend_from_slice(&self.to_be_bytes());
            }

            fn get(input: &mut &[u8]) -> Result<Self, BadFrame> {
                let (bytes, rest) = input.split_first_chunk().ok_or(BadFrame::Short)?;
                *input = rest;
                Ok(Self::from_be_bytes(*bytes))
            }
        }
    )+};
}
numbers!(u8, u16, u32, u64);

/// Lays out a struct as its fields, in the order given.
macro_rules! record {
    ($record:ty: $($field:tt),+) => {
        impl Field for $record {
            fn put(&self, out: &mut BytesMut) {
                $(self.$field.put(out);)+
            }

            fn get(input: &mut &[u8]) -> Result<Self, BadFrame> {
                Ok(Self { $($field: Field::get(input)?),+ })
            }
        }
    };
}
record!(Section: edge, side, n, seen);
record!(Intent: edge, side, write, read);
record!(Announcement: edge, side, version);
record!(Hello: client, incarnation, dial, shard, shards, run);

impl Field for Edge {
    fn put(&self, out: &mut BytesMut) {
        self.0.put(out);
        self.1.put(out);
    }

    fn get(input: &mut &[u8]) -> Result<Self, BadFrame> {
        Ok((Field::get(input)?, Field::get(input)?))
    }
}

/// Text fills the rest of its frame.
impl Field for String {
    fn put(&self, out: &mut BytesMut) {
        out.put_slice(self.as_bytes());
    }

    fn get(input: &mut &[u8]) -> Result<Self, BadFrame> {
        let text = str::from_utf8(std::mem::take(input));
        text.map(str::to_owned).map_err(|_| BadFrame::Invalid("text"))
    }
}

/// A list fills the rest of its frame, so there is no count that could be wrong.
impl<T: Field + Clone> Field for Cow<'_, [T]> {
    fn put(&self, out: &mut BytesMut) {
        self.iter().for_each(|item| item.put(out));
    }

    fn get(input: &mut &[u8]) -> Result<Self, BadFrame> {
        let mut items = Vec::new();
        while input.has_remaining() {
            items.push(T::get(input)?);
        }
        Ok(items.into())
    }
}
