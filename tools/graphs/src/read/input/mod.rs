//! From a file's bytes to its text, whole or line by line.

mod decode;
mod lines;

use std::fs::File;
use std::path::Path;

pub use decode::Text;
pub use lines::{Line, Lines, Sample};

use crate::error::{Parsed, Problem};

pub fn open(path: &Path) -> Parsed<File> {
    File::open(path).map_err(|error| Problem::new(format!("cannot open it: {error}")))
}
