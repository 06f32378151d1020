//! From a file's bytes to its text: gzip, byte-order marks and UTF-16.

use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::graph::limits::{GZIP_EXPANSION, GZIP_FREE_BYTES};

pub type Input<'a> = Box<dyn Read + 'a>;

/// Files that users may try, by the offset and the bytes that mark them.
const FOREIGN: [(usize, &[u8], &str); 9] = [
    (0, b"PK\x03\x04", "a zip archive or a workbook; unpack it, or save the sheet as CSV"),
    (0, b"\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"),
    (4, b"1AY&SY", "compressed with bzip2; pipe it through bzcat"),
    (0, b"\xfd7zXZ", "compressed with xz; pipe it through xzcat"),
    (0, b"\x28\xb5\x2f\xfd", "compressed with zstd; pipe it through zstdcat"),
    (0, b"\x1f\x8b", "compressed twice; pipe it through zcat"),
    (257, b"ustar\0", "a tar archive; unpack it"),
    (257, b"ustar  \0", "a tar archive; unpack it"),
    (0, b"\xff\xfe\0\0", "UTF-32; save it as UTF-8"),
];

/// The text, and the names of the layers that were taken off it.
pub fn text(input: Input<'_>) -> io::Result<(Input<'_>, Vec<String>)> {
    let mut layers = Vec::new();
    let (mut start, mut input) = peek(input)?;
    if start.starts_with(b"\x1f\x8b") {
        layers.push("gzip".to_owned());
        (start, input) = peek(Box::new(Gunzip::new(input)))?;
    }
    for (offset, mark, what) in FOREIGN {
        if start.get(offset..).is_some_and(|rest| rest.starts_with(mark)) {
            return Err(io::Error::other(format!("it is {what}")));
        }
    }
    let utf16 = utf16(&start);
    layers.extend(utf16.map(|encoding| encoding.name().to_owned()));
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.encoding(utf16).utf8_passthru(true).strip_bom(true);
    Ok((Box::new(decoder.build(input)), layers))
}

fn peek(mut input: Input<'_>) -> io::Result<(Vec<u8>, Input<'_>)> {
    let mut start = Vec::new();
    input.by_ref().take(512).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
}

/// Without a byte-order mark, UTF-16 shows in the zero halves of its ASCII characters.
fn utf16(start: &[u8]) -> Option<&'static Encoding> {
    let zeros = |half: usize| start.chunks_exact(2).filter(|unit| unit[half] == 0).count();
    match start {
        [0xff, 0xfe, ..] => Some(UTF_16LE),
        [0xfe, 0xff, ..] => Some(UTF_16BE),
        _ if zeros(1) > 4 * zeros(0) + start.len() / 16 + 1 => Some(UTF_16LE),
        _ if zeros(0) > 4 * zeros(1) + start.len() / 16 + 1 => Some(UTF_16BE),
        _ => None,
    }
}

/// Decompresses, within the limit on expansion.
struct Gunzip<'a> {
    decoder: MultiGzDecoder<Counted<'a>>,
    unpacked: u64,
}

impl<'a> Gunzip<'a> {
    fn new(input: Input<'a>) -> Self {
        let decoder = MultiGzDecoder::new(Counted { input, bytes: 0 });
        Self { decoder, unpacked: 0 }
    }
}

impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer).map_err(|error| {
            io::Error::new(error.kind(), format!("the gzip data is damaged or cut short: {error}"))
        })?;
        self.unpacked += count as u64;
        if self.unpacked > GZIP_FREE_BYTES.max(GZIP_EXPANSION * self.decoder.get_ref().bytes) {
            return Err(io::Error::other(format!(
                "the gzip data expands past the limit of {GZIP_EXPANSION} times its size"
            )));
        }
        Ok(count)
    }
}

struct Counted<'a> {
    input: Input<'a>,
    bytes: u64,
}

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.bytes += count as u64;
        Ok(count)
    }
}
