//! The framing of pb0 and ad1: a big-endian `i32` length, then that many bytes of protobuf.

use std::io;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use tokio_util::codec::{Decoder, Encoder};

#[doc(hidden)]
pub use crate::pb::{kind, request_tag, wire, write_request};

/// The longest frame that a server reads.
pub const MAX_FRAME: usize = 64 << 20;

/// A server puts no limit on its replies. This one only catches what is not a length at all.
const MAX_REPLY: usize = 1 << 30;

/// The size of the length that starts a frame.
pub(crate) const HEADER: usize = 4;

/// Frames up to this size are copied out, so that a kept value does not pin the read buffer.
pub(crate) const COPIED: usize = 4096;

/// Why bytes are not a frame.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FrameError {
    /// The length is negative or too great. An ad1 stream ends with the length -1.
    #[error("a frame length of {0} is outside 0..={MAX_FRAME} (for a reply, 0..={MAX_REPLY})")]
    Length(i64),
    /// The connection closed inside a frame.
    #[error("the connection closed inside a frame")]
    Truncated,
    /// The connection failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Splits bytes into frames and writes messages as frames. It never allocates for a length
/// that it has only been promised.
#[derive(Clone, Copy, Debug, Default)]
pub struct FrameCodec;

/// As [`FrameCodec`], for replies, which may be longer than any request.
pub(crate) struct ReplyCodec;

impl ReplyCodec {
    pub fn decode(&self, source: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        split_frame(source, MAX_REPLY)
    }

    /// The end of the frame that `source` starts with, once all of it is there.
    pub fn frame_end(&self, source: &[u8]) -> Result<Option<usize>, FrameError> {
        frame_end(source, MAX_REPLY)
    }

    #[cfg(feature = "standin")]
    pub fn encode(&self, message: &impl Message, target: &mut Vec<u8>) -> Result<(), FrameError> {
        self.encode_with(target, |target| message.encode_raw(target))
    }

    /// Makes a frame of what `write` appends.
    #[cfg(feature = "standin")]
    pub fn encode_with(
        &self,
        target: &mut Vec<u8>,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> Result<(), FrameError> {
        let start = target.len();
        target.extend_from_slice(&[0; HEADER]);
        write(target);
        let header = header(target.len() - start - HEADER, MAX_REPLY)?;
        target[start..start + HEADER].copy_from_slice(&header);
        Ok(())
    }
}

impl Decoder for FrameCodec {
    type Item = Bytes;
    type Error = FrameError;

    fn decode(&mut self, source: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        split_frame(source, MAX_FRAME)
    }

    fn decode_eof(&mut self, source: &mut BytesMut) -> Result<Option<Bytes>, FrameError> {
        match self.decode(source)? {
            None if !source.is_empty() => Err(FrameError::Truncated),
            frame => Ok(frame),
        }
    }
}

impl<M: Message> Encoder<&M> for FrameCodec {
    type Error = FrameError;

    fn encode(&mut self, message: &M, target: &mut BytesMut) -> Result<(), FrameError> {
        let length = message.encoded_len();
        let header = header(length, MAX_FRAME)?;
        target.reserve(HEADER + length);
        target.put_slice(&header);
        message.encode_raw(target);
        Ok(())
    }
}

/// The end of the frame that `source` starts with, once all of it is there.
#[inline]
pub(crate) fn frame_end(source: &[u8], limit: usize) -> Result<Option<usize>, FrameError> {
    let Some(header) = source.first_chunk::<HEADER>() else { return Ok(None) };
    let promised = i32::from_be_bytes(*header);
    match usize::try_from(promised) {
        Ok(length) if length <= limit => {
            Ok(Some(HEADER + length).filter(|&end| end <= source.len()))
        }
        _ => Err(FrameError::Length(promised.into())),
    }
}

fn split_frame(source: &mut BytesMut, limit: usize) -> Result<Option<Bytes>, FrameError> {
    let Some(end) = frame_end(source, limit)? else { return Ok(None) };
    let length = end - HEADER;
    source.advance(HEADER);
    if length > COPIED {
        return Ok(Some(source.split_to(length).freeze()));
    }
    let frame = Bytes::copy_from_slice(&source[..length]);
    source.advance(length);
    Ok(Some(frame))
}

/// What starts a frame of `length` bytes.
#[inline]
pub(crate) fn header(length: usize, limit: usize) -> Result<[u8; HEADER], FrameError> {
    if length > limit {
        return Err(FrameError::Length(length as i64));
    }
    Ok((length as u32).to_be_bytes())
}
