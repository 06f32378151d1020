//! From a file's bytes to its text: gzip, then the encoding.

use std::io::{self, Cursor, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use quick_xml::events::Event;

use crate::error::{Parsed, Problem};
use crate::limits::{GZIP_EXPANSION, GZIP_FREE_BYTES, WHOLE_TEXT_BYTES};

pub type Input<'a> = Box<dyn Read + 'a>;

const START_BYTES: u64 = 64 << 10;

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
    (0, b"version https://git-lfs", "a Git LFS pointer; fetch the file itself"),
];

/// A file's text, in UTF-8.
pub struct Text<'a> {
    pub input: Input<'a>,
    /// A copy of how it starts.
    pub start: String,
    /// The compression and the encoding that was asked for, for the description.
    pub packaging: Vec<String>,
}

impl<'a> Text<'a> {
    /// A byte-order mark goes before `encoding`, and that before what XML declares. Otherwise
    /// the text is UTF-8.
    pub fn new(input: impl Read + 'a, encoding: Option<&'static Encoding>) -> Parsed<Self> {
        let mut packaging = Vec::new();
        let (mut start, mut input) = peek(Box::new(input))?;
        if start.starts_with(b"\x1f\x8b") {
            packaging.push("gzip".to_owned());
            (start, input) = peek(Box::new(Gunzip::new(input)))?;
        }
        for (offset, mark, what) in FOREIGN {
            if start.get(offset..).is_some_and(|rest| rest.starts_with(mark)) {
                return Err(Problem::new(format!("it is {what}")));
            }
        }
        packaging.extend(encoding.map(|encoding| encoding.name().to_owned()));
        let decoded = DecodeReaderBytesBuilder::new()
            .encoding(encoding.or_else(|| declared_in_xml(&start)).or(Some(UTF_8)))
            .bom_override(true)
            .build(input);
        let (start, input) = peek(Box::new(decoded))?;
        Ok(Self { input, start: String::from_utf8_lossy(&start).into_owned(), packaging })
    }

    /// Text that is in memory already.
    pub fn of(text: String) -> Self {
        Self { input: Box::new(Cursor::new(text)), start: String::new(), packaging: Vec::new() }
    }

    pub fn into_string(self) -> Parsed<String> {
        let mut bytes = Vec::new();
        self.input.take(WHOLE_TEXT_BYTES).read_to_end(&mut bytes).map_err(Problem::new)?;
        if bytes.len() as u64 == WHOLE_TEXT_BYTES {
            let limit = WHOLE_TEXT_BYTES >> 30;
            return Err(Problem::new(format!("it is past this format's limit of {limit} GiB")));
        }
        String::from_utf8(bytes).map_err(Problem::new)
    }
}

fn declared_in_xml(start: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(start);
    let Ok(Event::Decl(declaration)) = quick_xml::Reader::from_str(&start).read_event() else {
        return None;
    };
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    Encoding::for_label(declaration.encoding()?.ok()?.as_bytes()).map(Encoding::output_encoding)
}

fn peek(mut input: Input<'_>) -> Parsed<(Vec<u8>, Input<'_>)> {
    let mut start = Vec::new();
    input.by_ref().take(START_BYTES).read_to_end(&mut start).map_err(Problem::new)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(input))))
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
