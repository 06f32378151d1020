//! Why a graph or a partition is refused.

/// A fault in the user's file or arguments.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum GraphError {
    /// A file that cannot be read, or not in one way only.
    #[error("{file}{}: {message}", line.map(|line| format!(", line {line}")).unwrap_or_default())]
    File {
        /// The path, or "standard input".
        file: String,
        /// Counted from 1.
        line: Option<u64>,
        /// The cause and, where there is one, the remedy.
        message: String,
    },
    /// A generator that is misspelt, or whose graph cannot exist.
    #[error("{spec}: {message}")]
    Generator {
        /// The generator as it was written.
        spec: String,
        /// The cause.
        message: String,
    },
    /// A partition that does not fit the graph.
    #[error("{0}")]
    Partition(String),
}

/// A [`GraphError::File`] that has yet to learn the file's name.
#[derive(Debug)]
pub(super) struct Problem {
    pub line: Option<u64>,
    pub message: String,
}

pub(super) type Parsed<T> = Result<T, Problem>;

impl Problem {
    pub fn new(message: impl ToString) -> Self {
        Self { line: None, message: message.to_string() }
    }

    pub fn at(line: u64, message: impl ToString) -> Self {
        Self { line: Some(line), message: message.to_string() }
    }

    pub fn in_file(self, file: impl ToString) -> GraphError {
        GraphError::File { file: file.to_string(), line: self.line, message: self.message }
    }
}

/// The start of a user's text, quoted and escaped for a message.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}
