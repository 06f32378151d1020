//! `command.txt`: when a result was made, and by which command.
//!
//! It stands apart from `result.json`, which thus depends on the run alone.

use std::env;
use std::fmt;
use std::path::Path;
use std::time::SystemTime;

use vlab_console::output::shell_word;

/// The variables that stand in for flags.
const VARIABLES: [&str; 4] = ["VLAB_BOOTSTRAP", "VLAB_NODE_ADDR", "VLAB_STORE", "VLAB_TIMEOUT"];

#[derive(Clone, Debug)]
pub struct MadeBy {
    /// In RFC 3339, so that it sorts as text.
    pub time: String,
    /// As a shell takes it.
    pub command: String,
}

impl MadeBy {
    pub(super) fn this_process() -> Self {
        let mut words = Vec::new();
        for name in VARIABLES {
            words.extend(env::var(name).map(|value| format!("{name}={}", shell_word(&value))));
        }
        let mut arguments = env::args_os();
        let path = arguments.next().unwrap_or_default();
        let program = Path::new(&path).file_name().unwrap_or_default().to_owned();
        for word in [program].into_iter().chain(arguments) {
            words.push(shell_word(&word.to_string_lossy()).into_owned());
        }
        let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
        Self { time, command: words.join(" ") }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (time, command) = text.strip_prefix("# ")?.split_once('\n')?;
        Some(Self { time: time.trim().to_owned(), command: command.trim_end().to_owned() })
    }
}

impl fmt::Display for MadeBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "# {}\n{}", self.time, self.command)
    }
}
