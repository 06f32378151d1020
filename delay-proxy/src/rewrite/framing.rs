//! Finds where a message ends, without keeping it.

use voldemort_proto::native::Scanner;

/// The size of the length that starts a pb0 or ad1 frame.
pub(super) const LENGTH_BYTES: usize = 4;

/// The bytes do not follow the protocol.
#[derive(Clone, Copy)]
pub(super) struct Lost;

#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation for each message")]
pub(super) enum Framer {
    /// Inside the `i32` length of a pb0 or ad1 frame.
    Length {
        value: i32,
        bytes_left: u8,
    },
    Remaining(usize),
    Native(Scanner),
}

impl Framer {
    pub fn length_prefixed() -> Self {
        Self::Length { value: 0, bytes_left: LENGTH_BYTES as u8 }
    }

    /// The framer of the reply to the request that this one has framed.
    pub fn of_reply(&self) -> Result<Self, Lost> {
        match self {
            Self::Native(request) => {
                Ok(Self::Native(Scanner::reply(request.operation().ok_or(Lost)?)))
            }
            Self::Length { .. } | Self::Remaining(_) => Ok(Self::length_prefixed()),
        }
    }

    /// `Some(n)` says that the message ends after `n` of these bytes.
    pub fn feed(&mut self, bytes: &[u8]) -> Result<Option<usize>, Lost> {
        let mut used = 0;
        loop {
            match self {
                Self::Native(scanner) => return scanner.feed(bytes).map_err(|_| Lost),
                // A length of -1 ends an admin stream, and has no body.
                Self::Length { value, bytes_left: 0 } => {
                    *self = Self::Remaining((*value).max(0) as usize)
                }
                Self::Length { value, bytes_left } => {
                    let Some(&byte) = bytes.get(used) else { return Ok(None) };
                    *value = *value << 8 | i32::from(byte);
                    *bytes_left -= 1;
                    used += 1;
                }
                Self::Remaining(count) => {
                    let taken = (*count).min(bytes.len() - used);
                    *count -= taken;
                    return Ok((*count == 0).then_some(used + taken));
                }
            }
        }
    }
}
