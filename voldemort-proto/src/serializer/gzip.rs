//! gzip, with the header that Java 8 writes.

use std::io::{Read, Write};

use flate2::bufread::MultiGzDecoder;
use flate2::{Compression, GzBuilder};

use super::{Result, cannot_decode, cannot_encode};

/// A few kilobytes can expand to gigabytes.
const MAX_EXPANDED: usize = 256 << 20;

pub fn compress(bytes: &[u8]) -> Result<Vec<u8>> {
    if bytes.len() > MAX_EXPANDED {
        return Err(cannot_encode(format_args!("over {MAX_EXPANDED} bytes before compression")));
    }
    let mut encoder = GzBuilder::new().operating_system(0).write(Vec::new(), Compression::new(6));
    encoder.write_all(bytes).and_then(|()| encoder.finish()).map_err(cannot_encode)
}

pub fn expand(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut expanded = Vec::new();
    let read = MultiGzDecoder::new(bytes).take(MAX_EXPANDED as u64 + 1).read_to_end(&mut expanded);
    if read.map_err(|error| cannot_decode(format_args!("gzip: {error}")))? > MAX_EXPANDED {
        return Err(cannot_decode(format_args!("gzip: it expands to over {MAX_EXPANDED} bytes")));
    }
    Ok(expanded)
}
